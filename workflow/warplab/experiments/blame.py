"""Asks `check` whether a rewrite gave another result because the user's kernel has no defined one."""

from contextlib import suppress
from dataclasses import replace

from warplab.errors import Refusal, WarplabError, WrongResult
from warplab.experiments.check.options import CheckOptions
from warplab.experiments.task import Outcome, Task, unmeasured
from warplab.measure.child import Child
from warplab.results.records import Row

# The tables whose only wrong results are rewrites that differ from the original.
REWRITING = ("specialize", "fuse", "fuse_ratios", "fuse_alone", "trace", "profile")


def blame_kernel(task: Task, outcome: Outcome) -> Refusal | None:
    """If a kernel has an error of its own, its wrong rows become refusals that name it. Returns the first of those."""
    wrong = [row for rows in outcome.tables.values() for row in rows if row.get("status") == WrongResult.status]
    finding = _first_error(task) if wrong else None
    if finding is None:
        return None
    cause = (
        f"{finding['file']}:{finding['line']}: {finding['kind']}: {finding['message']}. That leaves the kernel's "
        "result undefined (`warplab check` says more), and this rewrite gives another"
    )
    refusals = [Refusal(f"{cause}: {row['reason']}") for row in wrong]
    for row, refusal in zip(wrong, refusals, strict=True):
        row |= unmeasured(refusal)
    return refusals[0]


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
