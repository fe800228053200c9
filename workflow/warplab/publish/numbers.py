"""Every headline number of a study, as a table and as LaTeX macros."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd
from jinja2 import Template

from warplab.figures import latex
from warplab.figures.devices import Run
from warplab.figures.formats import PAPER_FORMATS, Style
from warplab.figures.metrics import COUNTS
from warplab.figures.quantities import TIMES, number_text, size_text
from warplab.figures.rows import mean_of_workloads, workload_means
from warplab.figures.style import API_NAMES

_TEMPLATE = Path(__file__).with_name("macros.tex.jinja")
# Ratios that differ from 1 by less than two decimals show.
_THREE_DECIMALS = ("run self ratio",)

Number = tuple[str, float | None, str, str]


def headline_numbers(runs: Sequence[Run]) -> pd.DataFrame:
    rows = []
    for run in runs:
        taken: set[str] = set()
        for name, value, text, unit in _numbers(run):
            macro = latex.macro_name(name)
            # Users' own operations may differ only in what a macro's name cannot hold.
            while macro in taken:
                macro += "X"
            taken.add(macro)
            rows.append([run.folder, name, macro, value, text, unit])
    table = pd.DataFrame(rows, columns=["device", "number", "macro", "value", "text", "unit"])
    return table.astype(dict.fromkeys(table.columns, "string") | {"value": "float64"})


def _numbers(run: Run) -> Iterator[Number]:
    name = run.identity["device_name"] + " (a CPU)" * (run.identity["device_kind"] == "CPU")
    yield "device name", None, name, ""
    yield "device api", None, API_NAMES[run.identity["api"]], ""
    for name, (table, count) in COUNTS.items():
        if len(run.tables.get(table, ())):
            yield name, (value := int(count(run.tables[table]))), f"{value:,}", ""
    for result, rows in run.results[run.results["status"] == "ok"].groupby("result", sort=False):
        first, name = rows.iloc[0], str(result)
        if not first["is_mean"]:
            yield _number(name, first["value"], first["unit"])
            continue
        means = workload_means(rows, "value")
        yield _number(name, mean_of_workloads(rows, "value"), first["unit"])
        statistics = {"min": rows["value"].min(), "max": rows["value"].max(), "median": means.median()}
        for statistic, value in (statistics | {"arithmetic mean": means.mean()}).items():
            yield _number(f"{name} {statistic}", value, first["unit"])
        yield f"{name} count", len(means), f"{len(means):,}", ""


def _number(name: str, value: float, unit: str) -> Number:
    """A size's text has its unit, as that depends on the value."""
    if unit == TIMES and value < 100:
        return name, value, f"{value:.{3 if name.startswith(_THREE_DECIMALS) else 2}f}", unit
    return name, value, size_text(value) if unit == "B" else number_text(value), unit


def macros(numbers: pd.DataFrame, folders: Sequence[str], style: Style) -> str:
    """The first of `folders` is the default device."""
    rows = [
        (latex.key(device), macro, latex.escape(text))
        for device, macro, text in numbers[["device", "macro", "text"]].itertuples(index=False)
    ]
    units = {macro: latex.escape(unit) for macro, unit in zip(numbers["macro"], numbers["unit"], strict=True)}
    return Template(
        _TEMPLATE.read_text(), "<%", "%>", "<<", ">>", "<#", "#>", trim_blocks=True, keep_trailing_newline=True
    ).render(
        rows=rows,
        units=units,
        paths={latex.key(folder): _path(folder) for folder in [*folders, "paper"]},
        default=latex.key(next(iter(folders), "paper")),
        format=style.format,
        column_pt=PAPER_FORMATS[style.format].column_pt,
    )


def _path(folder: str) -> str:
    """So that it expands to its own characters."""
    special = {"%": r"\@percentchar ", "#": r"\warplab@hash ", "{": r"\@charlb ", "}": r"\@charrb "}
    return re.sub(r"[%#{}]|[&~$^]", lambda found: special.get(found[0], rf"\string{found[0]}"), folder)
