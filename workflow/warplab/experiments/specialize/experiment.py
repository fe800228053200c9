"""Times a kernel with one transformation after another added, and finds what the best of those variants costs."""

from functools import partial

from warplab.backends.base import Device
from warplab.experiments.contest import Contest
from warplab.experiments.prepare import Launches, prepare
from warplab.experiments.sequences import add_kernel_rows
from warplab.experiments.specialize.costs import compile_columns, size_columns
from warplab.experiments.specialize.transform import Note, Transformations, specialize_with_notes
from warplab.experiments.task import Outcome, Task
from warplab.measure.statistics import ratio
from warplab.results.files import write_arrays
from warplab.results.records import Row
from warplab.results.variants import COARSENED

# What a programmer gets by writing `restrict` wherever that is safe.
_RESTRICT = "restrict"
_VARIANTS = {
    _RESTRICT: Transformations(arguments=False, geometry=False, unroll=False, alignment=False),
    "arguments": Transformations(geometry=False, unroll=False, no_alias=False, alignment=False),
    "with geometry": Transformations(unroll=False, no_alias=False, alignment=False),
    "with unroll": Transformations(no_alias=False, alignment=False),
    "with no-alias": Transformations(alignment=False),
    "with alignment": Transformations(),
    COARSENED: Transformations(coarsen=True),
}
_QUICK_VARIANTS = (_RESTRICT, "with alignment", COARSENED)


def measure(task: Task) -> Outcome:
    device = task.open_device()
    workload, launches = prepare(task, device, task.subjects[0])
    notes: dict[str, tuple[Note, ...]] = {}

    def rewrite(name: str) -> Launches:
        rewritten, notes[name] = specialize_with_notes(launches, device, _VARIANTS[name])
        return rewritten

    rewrites = {name: partial(rewrite, name) for name in (_QUICK_VARIANTS if task.preset == "quick" else _VARIANTS)}
    contest = Contest(task, device, workload.arrays, {"original": (launches,)}, rewrites, comparisons=[_RESTRICT])
    rows, samples, best = contest.run()
    if task.save:
        write_arrays(task.save, contest.bench.outputs(best))
    _add_columns(rows, contest, device)
    note_rows = [
        {
            "kernel": note.kernel,
            "transformation": note.transformation,
            "applied": note.is_applied,
            "detail": note.detail,
        }
        for note in list(notes.values())[-1]
    ]
    tables = {"specialize": rows, "specialize_notes": note_rows}
    outcome = Outcome(tables, samples, {workload.name: dict(workload.params)})
    add_kernel_rows(outcome, "specialize_kernels", contest.bench, contest.plans)
    return outcome


def _add_columns(rows: list[Row], contest: Contest, device: Device) -> None:
    elapsed_ns = contest.final_ns
    for row in rows:
        if row["status"] == "ok" and row["role"] == "rewritten":
            row["rank"] = contest.ranking.index(row["variant"]) + 1
            if _RESTRICT in elapsed_ns:
                row |= ratio(elapsed_ns[_RESTRICT], elapsed_ns[row["variant"]]).columns("over_restrict")
    original, best = (row for row in rows if row["best"])
    plans = [contest.plans[row["variant"]] for row in (original, best)]
    for row, sizes in zip((original, best), size_columns(device, plans), strict=True):
        row |= sizes
    # A saving that the interval does not set apart from none would break even by chance.
    saving_us = original["time_us"] - best["time_us"] if best["speedup_low"] > 1 else 0.0
    best |= compile_columns(device, contest.bench, plans[1], contest.rewrite_s[best["variant"]], saving_us)
