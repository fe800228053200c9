"""Sets rows of text as LaTeX floats with booktabs' rules."""

from collections.abc import Sequence

from warplab.figures.latex import escape

# What a page holds under a caption. A longer table continues in another float.
_MAX_ROWS = 50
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
    """`columns` are LaTeX's own, and all else is text. A row of one cell is a subheading; `last` is a row of means."""
    parts = [rows[start : start + _MAX_ROWS] for start in range(0, max(len(rows), 1), _MAX_ROWS)]
    floats = []
    for number, part in enumerate(parts):
        lines = [
            _line(heading),
            r"\midrule",
            *(_line(row) if len(row) > 1 else _across(row[0], columns) for row in part),
        ]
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


def _across(text: str, columns: str) -> str:
    return rf"\addlinespace[2pt]\multicolumn{{{len(columns)}}}{{@{{}}l}}{{\itshape {escape(text)}}} \\"
