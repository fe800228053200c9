"""Sets rows of text as LaTeX floats with booktabs' rules."""

from collections.abc import Sequence

from warplab.figures.latex import escape

# What a page holds under a caption. A longer table continues in another float.
_MAX_ROWS = 54
_FLOAT = r"""\begin{{{environment}}}
  \centering\footnotesize\setlength{{\tabcolsep}}{{4pt}}
  {caption}
  \begin{{tabular}}{{@{{}}{columns}@{{}}}}
    \toprule
{body}
    \bottomrule
  \end{{tabular}}
\end{{{environment}}}
"""

Cells = Sequence[str]


def booktabs(
    caption: str, label: str, columns: str, heading: Cells, rows: Sequence[Cells], last: Cells = (), wide: bool = False
) -> str:
    """`columns` are LaTeX's own, and all else is text. `last` is a row under a rule of its own."""
    parts = [rows[start : start + _MAX_ROWS] for start in range(0, max(len(rows), 1), _MAX_ROWS)]
    floats = []
    for number, part in enumerate(parts):
        lines = [_line(heading), r"\midrule", *map(_line, part)]
        lines += [r"\midrule", _line(last)] if last and number == len(parts) - 1 else []
        if number:
            # Not \ContinuedFloat, which IEEEtran lacks.
            own = rf"Table~\ref{{{label}}}, continued\par\smallskip"
        else:
            own = rf"\caption{{{escape(caption)}}}\label{{{label}}}"
        body = "\n".join(f"    {line}" for line in lines)
        floats.append(_FLOAT.format(environment="table*" if wide else "table", caption=own, columns=columns, body=body))
    return "\n".join(floats)


def _line(cells: Cells) -> str:
    return " & ".join(map(escape, cells)) + r" \\"
