"""Draws an experiment's figures from its tables, and writes each with its data and its caption."""

import importlib
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from warplab.figures import latex
from warplab.figures.captions import CAPTIONS
from warplab.figures.catalog import FIGURE_FORMATS, FIGURES, TYPESET_TABLES, drawn_from
from warplab.figures.fitting import is_page_wide, lay_out
from warplab.figures.formats import Style
from warplab.figures.micro.apis import micro_apis
from warplab.figures.style import Sheet, device_caption, styled
from warplab.figures.sweeps import sweep_figure
from warplab.figures.typesetting import typeset
from warplab.results.files import write_text, writing
from warplab.results.layout import RECORDED, is_recorded, table_path
from warplab.results.tables import read_rows, write_csv

_FLOAT = r"""\begin{{{environment}}}
  \centering
  \includegraphics{{{name}.pdf}}
  \caption{{{caption}}}
  \label{{fig:{folder}:{name}}}
  \ifdefined\Description\Description{{{description}}}\fi
\end{{{environment}}}
"""
_FIRST_COLUMNS = ("table", "device", "series", "workload", "point")


def render_figures(experiment: str, folder: Path, style: Style) -> None:
    """`folder` holds tables/, and gets figures/ and the typeset tables."""
    module = importlib.import_module(f"{__package__}.{experiment}")
    for name in FIGURES[experiment]:
        tables = {table: _table(folder, table) for table in drawn_from(name)}
        _render(getattr(module, name), tables, folder, name, style)
    for name in TYPESET_TABLES.get(experiment, ()):
        write_text(folder / "tables" / f"{name}.tex", typeset(name, _table(folder, name), folder_key(folder)))


def render_sweep(experiment: str, folder: Path, style: Style) -> None:
    tables = {experiment: _table(folder, experiment)}
    _render(partial(sweep_figure, experiment), tables, folder, f"{experiment}_sweep", style)


def render_apis(folder: Path, cuda: Path, opencl: Path, style: Style) -> None:
    curves = {f"micro_latency of {own.name}": _table(own, "micro_latency") for own in (cuda, opencl)}
    _render(micro_apis, {"micro_apis": _table(folder, "micro_apis"), **curves}, folder, "micro_apis", style)


def folder_key(folder: Path) -> str:
    """What LaTeX calls a folder of results/."""
    return latex.key(f"{RECORDED}/" * is_recorded(folder) + folder.name)


def _table(folder: Path, name: str) -> pd.DataFrame:
    return read_rows(table_path(folder, name))


def _render(
    draw: Callable[..., Figure], tables: Mapping[str, pd.DataFrame], folder: Path, name: str, style: Style
) -> None:
    with styled():
        figure = draw(*tables.values())
        assert isinstance(figure, Sheet)
        figure.notes.insert(0, f"{device_caption(next(iter(tables.values())))}.")
        if not figure.rows:
            figure.rows = [own.assign(table=table) if len(tables) > 1 else own for table, own in tables.items()]
        write_figure(figure, folder, name, style)


def write_figure(figure: Sheet, folder: Path, name: str, style: Style) -> None:
    """Call it within `styled`."""
    lay_out(figure, style)
    stem = folder / "figures" / name
    for suffix in FIGURE_FORMATS:
        with writing(stem.with_suffix(f".{suffix}")) as file:
            # With no date in it, the same table gives the same file.
            figure.savefig(file, format=suffix, metadata={"CreationDate": None} if suffix == "pdf" else None)
    write_csv(stem.with_suffix(".csv"), _joined(figure.rows))
    description = CAPTIONS["sweep" if name.endswith("_sweep") else name]
    caption = " ".join([description, *figure.notes])
    write_text(stem.with_suffix(".txt"), caption + "\n")
    fields = {"caption": latex.escape(caption), "description": latex.escape(description)}
    environment = "figure*" if is_page_wide(figure) else "figure"
    write_text(
        stem.with_suffix(".tex"), _FLOAT.format(environment=environment, name=name, folder=folder_key(folder), **fields)
    )


def _joined(parts: list[pd.DataFrame]) -> pd.DataFrame:
    if not any(map(len, parts)):
        return parts[0] if parts else pd.DataFrame(columns=["workload"])
    rows = pd.concat([part.dropna(axis="columns", how="all") for part in parts if len(part)])
    first = [column for column in _FIRST_COLUMNS if column in rows]
    return rows[[*first, *rows.columns.drop(first)]]
