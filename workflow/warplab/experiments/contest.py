"""Sets rewritten kernels against baselines: verify each, pick the best of each side, then time all afresh."""

from collections.abc import Callable, Mapping

from warplab.backends.base import Device, Launch, Plan, in_order
from warplab.errors import BadInput, Refusal, WarplabError, WrongResult
from warplab.experiments.task import Task, ok, unmeasured
from warplab.measure.bench import Bench
from warplab.measure.child import note_stage
from warplab.measure.statistics import median, ratio
from warplab.results.files import write_arrays
from warplab.results.records import Row
from warplab.workload.model import Array

_SEARCH_ROUNDS = 10


def run_contest(
    task: Task,
    device: Device,
    arrays: Mapping[str, Array],
    baselines: Mapping[str, Plan],
    rewrites: Mapping[str, Callable[[], Launch]],
) -> tuple[list[Row], list[Row]]:
    """A row for each variant, and the raw samples. The first baseline is the original, which defines the outputs."""
    original = next(iter(baselines.values()))
    candidates: dict[str, Plan] = {}
    errors: dict[str, WarplabError] = {}
    for name, rewrite in rewrites.items():
        try:
            candidates[name] = in_order(rewrite())
            if device.builds_on_host:
                device.build(candidates[name][0][0].kernel)
        except (Refusal, BadInput) as error:
            errors[name] = error
    if errors.keys() == rewrites.keys():
        # If the user's own kernel does not compile, that is the cause to report.
        for launch in original[0]:
            device.build(launch.kernel)
        raise next(iter(errors.values()))

    bench = Bench(device, original, arrays, task.settings)
    plans = {name: plan for name, plan in {**baselines, **candidates}.items() if name not in errors}
    for name, plan in list(plans.items())[1:]:
        note_stage(f"the variant '{name}', though not the original")
        try:
            bench.verify(plan)
        except (Refusal, BadInput, WrongResult) as error:
            errors[name] = error
            del plans[name]
    sides = [[name for name in side if name in plans] for side in (baselines, rewrites)]
    if not sides[1]:
        raise next(errors[name] for name in candidates)

    note_stage("while timing")
    raw: list[Row] = []
    if len(plans) > len(sides):
        search = bench.time(plans, _SEARCH_ROUNDS)
        raw += search.rows("search")
        sides = [sorted(side, key=lambda name: median(search.elapsed_ns[name]).value) for side in sides]
    best_baseline, best_rewrite = (side[0] for side in sides)
    final = bench.time({best_baseline: plans[best_baseline], **plans})
    if task.save:
        write_arrays(task.save, bench.outputs(plans[best_rewrite]))

    rows = []
    for name in [*baselines, *rewrites]:
        row: Row = {"variant": name, "role": "baseline" if name in baselines else "rewritten"}
        row["best"] = name in (best_baseline, best_rewrite)
        if name in errors:
            row |= unmeasured(errors[name])
        else:
            speedup = ratio(final.elapsed_ns[best_baseline], final.elapsed_ns[name])
            row |= speedup.columns("speedup") | final.columns(name) | ok(bench.warnings)
        rows.append(row)
    return rows, raw + final.rows("final")
