"""Sets rewritten kernels against baselines: verify each, pick the best of each side, then time all afresh."""

from collections.abc import Callable, Mapping

from warplab.backends.base import Device, Plan
from warplab.errors import BadInput, Refusal, WarplabError, WrongResult
from warplab.experiments.prepare import Launches
from warplab.experiments.task import Task, ok, unmeasured
from warplab.measure.bench import Bench
from warplab.measure.child import note_stage
from warplab.measure.statistics import median, ratio
from warplab.results.records import Row
from warplab.workload.model import Array

_SEARCH_ROUNDS = 10


class Contest:
    """Creating one makes the rewrites and runs the first baseline, the original, which defines the outputs."""

    def __init__(
        self,
        task: Task,
        device: Device,
        arrays: Mapping[str, Array],
        baselines: Mapping[str, Plan],
        rewrites: Mapping[str, Callable[[], Launches]],
    ) -> None:
        self._sides = [list(baselines), list(rewrites)]
        self._errors: dict[str, WarplabError] = {}
        # Those that are still in the running.
        self.plans = dict(baselines)
        original = next(iter(baselines.values()))
        for name, rewrite in rewrites.items():
            try:
                plan = (rewrite(),)
                device.build_ahead(plan)
                self.plans[name] = plan
            except (Refusal, BadInput) as error:
                self._errors[name] = error
        if self._errors.keys() == rewrites.keys():
            # If the user's own kernel does not compile, that is the cause to report.
            for launch in original[0]:
                device.build(launch.kernel)
            raise next(iter(self._errors.values()))
        self.bench = Bench(device, original, arrays, task.settings)

    def run(self) -> tuple[list[Row], list[Row], Plan]:
        """A row for each variant, the raw samples, and the best rewrite."""
        self._verify()
        note_stage("while timing")
        raw: list[Row] = []
        sides = [[name for name in side if name in self.plans] for side in self._sides]
        if len(self.plans) > len(sides):
            search = self.bench.time(self.plans, _SEARCH_ROUNDS)
            raw += search.rows("search")
            sides = [sorted(side, key=lambda name: median(search.elapsed_ns[name]).value) for side in sides]
        best_baseline, best_rewrite = (side[0] for side in sides)
        final = self.bench.time({best_baseline: self.plans[best_baseline], **self.plans})
        rows = []
        for role, side in zip(("baseline", "rewritten"), self._sides, strict=True):
            for name in side:
                row: Row = {"variant": name, "role": role, "best": name in (best_baseline, best_rewrite)}
                if name in self._errors:
                    row |= unmeasured(self._errors[name])
                else:
                    speedup = ratio(final.elapsed_ns[best_baseline], final.elapsed_ns[name])
                    row |= speedup.columns("speedup") | final.columns(name) | ok(self.bench.warnings)
                rows.append(row)
        return rows, raw + final.rows("final"), self.plans[best_rewrite]

    def _verify(self) -> None:
        rewrites = [name for name in self._sides[1] if name in self.plans]
        for name, plan in list(self.plans.items())[1:]:
            note_stage(f"the variant '{name}', though not the original")
            try:
                self.bench.verify(plan)
            except (Refusal, BadInput, WrongResult) as error:
                self._errors[name] = error
                del self.plans[name]
        if not self.plans.keys() & rewrites:
            raise self._errors[rewrites[0]]
