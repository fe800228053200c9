"""Asks `check` whether results differ because the user's kernel has no defined one."""

from contextlib import suppress
from dataclasses import replace

from warplab.errors import UNREPEATABLE, Refusal, WarplabError, WrongResult
from warplab.experiments.check.options import CheckOptions
from warplab.experiments.task import Outcome, Task, unmeasured
from warplab.measure.child import Child
from warplab.results.records import Row

# The tables whose only wrong results are rewrites that differ from the original.
REWRITING = ("specialize", "fuse", "fuse_ratios", "fuse_alone", "trace", "profile")


def blame_kernel(task: Task, outcome: Outcome) -> Refusal | None:
    """If a kernel has an error of its own, its wrong rows become refusals that name it, as do those that say only that
    its result changes. Returns the first refusal."""
    rows = [row for rows in outcome.tables.values() for row in rows]
    failed = [row for row in rows if row.get("status") == WrongResult.status or _says_unrepeatable(row, "reason")]
    uncounted = [row for row in rows if _says_unrepeatable(row, "verdict")]
    finding = _first_error(task) if failed or uncounted else None
    if finding is None:
        return None
    cause = (
        f"{finding['file']}:{finding['line']}: {finding['kind']}: {finding['message']}. That leaves the kernel's "
        "result undefined (`warplab check` says more)"
    )
    for row in uncounted:
        row["verdict"] += f" {cause}."
    refusals = []
    for row in failed:
        link = "this rewrite gives another: " if row["status"] == WrongResult.status else ""
        refusals.append(Refusal(f"{cause}, and {link}{row['reason']}"))
        row |= unmeasured(refusals[-1])
    return next(iter(refusals), None)


def _says_unrepeatable(row: Row, column: str) -> bool:
    return UNREPEATABLE in (row.get(column) or "")


def _first_error(task: Task) -> Row | None:
    for subject in task.subjects:
        own = replace(task, subjects=(subject,), check=CheckOptions(), save=None)
        with suppress(WarplabError):
            for finding in Child(_findings, own, time_limit_s=task.settings.time_limit_s).run():
                if finding["severity"] == "error":
                    return finding
    return None


def _findings(task: Task) -> list[Row]:
    # Imported here: only the child needs the checker.
    from warplab.experiments.check.experiment import measure

    return measure(task).tables["check_findings"]
