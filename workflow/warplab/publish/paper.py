"""Writes what belongs to the whole study: results/paper/ and the pages in results/report/."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from warplab.figures import latex
from warplab.figures.catalog import across_figures
from warplab.figures.devices import Run, across_devices
from warplab.figures.formats import Style
from warplab.figures.metrics import METRIC_TABLES, metric_rows
from warplab.figures.render import write_figure
from warplab.figures.style import device_caption, identity, styled
from warplab.publish.claims import claims_table, typeset_claims
from warplab.publish.numbers import headline_numbers, macros
from warplab.publish.pages import figure_page, table_page, write_page
from warplab.publish.provenance import facts_of
from warplab.results.files import write_text
from warplab.results.folders import EXPERIMENT_OF
from warplab.results.layout import is_recorded, table_path
from warplab.results.records import FORMAT_VERSION
from warplab.results.schemas import tables_of
from warplab.results.tables import read_rows, read_table, take_provenance, write_table

_STUDY = "all devices"


def write_paper(results: Path, experiments: Mapping[str, Sequence[str]], extras: Sequence[Path], style: Style) -> None:
    """`experiments` are by folder under `results`. `extras` are the study's figures, and its tables of two APIs.

    Only these are read: results/ may also hold what an earlier study left.
    """
    paper, report = results / "paper", results / "report"
    runs = [_read_run(results, folder, own, report) for folder, own in experiments.items()]
    numbers = headline_numbers(runs)
    claims = claims_table(runs, numbers)
    write_text(paper / "macros.tex", macros(numbers, list(experiments), style))
    write_text(paper / "tables/claims.tex", typeset_claims(claims))
    for name, table in (("numbers", numbers), ("claims", claims)):
        table.attrs = {"format_version": FORMAT_VERSION}
        write_table(paper / "tables", name, table)
        table_page(table_path(paper, name), report / _STUDY / "tables" / f"{name}.html")
    for name in across_figures(experiments):
        with styled():
            write_figure(across_devices(name, runs), paper, name, style)
        figure_page(paper / f"figures/{name}.png", report / _STUDY / "figures" / f"{name}.html")
    summary = (results / "summary.txt").read_text(encoding="utf-8")
    write_page(report / _STUDY / "summary" / "summary.html", "Summary", text=summary)
    for path in extras:
        page = _pages(report, str(path.parents[1].relative_to(results))) / path.parent.name / f"{path.stem}.html"
        (figure_page if path.suffix == ".png" else table_page)(path, page)


def _read_run(results: Path, folder: str, experiments: Sequence[str], report: Path) -> Run:
    """Its tables and provenance get their pages on the way."""
    tables: dict[str, pd.DataFrame] = {}
    pages = _pages(report, folder)
    for experiment in experiments:
        paths = {name: table_path(results / folder, name) for name in tables_of(experiment)}
        first = read_table(next(iter(paths.values())))
        facts = facts_of(take_provenance(first).values())
        rows = [("", "value"), *((name, ", ".join(values)) for name, values in facts.items())]
        caption = f"{device_caption(first)}. A line has several values where the jobs differ."
        write_page(pages / "provenance" / f"{experiment}.html", experiment, caption=caption, rows=rows)
        for name, path in paths.items():
            table_page(path, pages / "tables" / f"{name}.html", device_caption(first))
    for name in (name for name in (*METRIC_TABLES, "micro_latency") if EXPERIMENT_OF[name] in experiments):
        tables[name] = read_rows(table_path(results / folder, name))
    return Run(folder, dict(identity(first)), tables, metric_rows(tables))


def _pages(report: Path, folder: str) -> Path:
    """Its name becomes a heading of the report, and passes through reStructuredText and JavaScript."""
    name = latex.key(Path(folder).name)
    return report / (f"{name} recorded" if is_recorded(Path(folder)) else name)
