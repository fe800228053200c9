"""`warplab compare` and `warplab export`"""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from warplab.cli.options import AsJson
from warplab.cli.output import print_table
from warplab.results.records import FORMAT_VERSION

if TYPE_CHECKING:
    from warplab.publish.compare import Comparison

_RUN_HELP = "A study, its results/, one device's folder, results/published, or an export's submitted/."


def compare(
    a: Annotated[Path, typer.Argument(metavar="A", help=_RUN_HELP)],
    b: Annotated[Path, typer.Argument(metavar="B", help="The run to hold against it.")],
    as_json: AsJson = False,
    show_all: Annotated[bool, typer.Option("--all", help="List every result, not only those that differ.")] = False,
    spread: Annotated[
        float | None,
        typer.Option(
            min=0,
            max=100,
            metavar="PERCENT",
            help="The standard deviation of a result's change between two runs of the same code.",
            show_default="by result, from H100s",
        ),
    ] = None,
) -> None:
    """Tell which results moved between two runs. The status is 1 if any did."""
    # Imported here, as pandas and matplotlib would slow down every other command.
    from warplab.publish.compare import compare_runs

    comparison = compare_runs(a, b, None if spread is None else spread / 100)
    if as_json:
        result = {"format_version": FORMAT_VERSION, "status": "ok", "reproduced": comparison.differing.empty}
        rows = json.loads(comparison.rows.to_json(orient="records"))
        print(json.dumps(result | {"notes": comparison.notes, "results": rows}))
    else:
        _print_comparison(comparison, show_all)
    raise typer.Exit(0 if comparison.differing.empty else 1)


def _print_comparison(comparison: "Comparison", show_all: bool) -> None:
    shown = comparison.rows if show_all else comparison.differing
    if len(shown):
        headers = ["device", "result", "of", "A", "B", "unit", "change", "margin", ""]
        print_table(headers, [_cells(row) for row in shown.to_dict("records")])
    for note in comparison.notes:
        print(f"note: {note}")
    count = comparison.rows["verdict"].value_counts().to_dict()
    same, moved, lost = (count.get(verdict, 0) for verdict in ("same", "moved", "lost"))
    if moved or lost:
        print(f"B does not reproduce A: {moved} of {same + moved} results moved, and B failed at {lost} more.")
    else:
        print(f"B reproduces the {same} results that it shares with A: none moved by more than its margin.")
    for side in ("A", "B"):
        if alone := count.get(f"only in {side}"):
            print(f"{alone} results are only in {side}, and were not compared; --all lists them.")


def _cells(row: dict[Any, Any]) -> list[str]:
    def text(name: str, form: str) -> str:
        return "-" if row[name] != row[name] else format(row[name], form)

    numbers = [text("a", ".5g"), text("b", ".5g"), row["unit"], text("change", "+.1%"), text("margin", ".1%")]
    return [row["device"], row["result"], row["item"], *numbers, row["verdict"]]


def export(
    archive: Annotated[Path, typer.Argument(metavar="[OUT.zip]")] = Path("artifact.zip"),
    study: Annotated[Path, typer.Option(metavar="DIR", help="The study's folder.")] = Path(),
    hosts: Annotated[
        list[str] | None,
        typer.Option("--host", metavar="NAME", help="Another host's name to take out. May be given again."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Bundle a finished study for artifact review, without host names or home folders."""
    from warplab.publish.export import export_study

    done = export_study(study, archive, hosts or ())
    for warning in done.warnings:
        print(f"warning: {warning}", file=sys.stderr)
    if as_json:
        print(json.dumps({"format_version": FORMAT_VERSION, "status": "ok", "archive": str(archive), **done._asdict()}))
    else:
        print(f"{archive}: {done.files} files, {archive.stat().st_size / 1e6:.1f} MB")
