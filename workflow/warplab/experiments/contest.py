"""Sets rewritten kernels against baselines: verify each, pick the best of each side, then time all afresh."""

import time
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace

from warplab.backends.base import Device, Plan
from warplab.errors import BadInput, Refusal, WarplabError, WrongResult
from warplab.experiments.ahead import compile_ahead
from warplab.experiments.prepare import Launches, raise_own_errors
from warplab.experiments.task import Task, ok, unmeasured
from warplab.measure.bench import Bench
from warplab.measure.child import note_stage
from warplab.measure.statistics import median, ratio
from warplab.measure.timing import Samples
from warplab.results.records import Row
from warplab.workload.model import Array

_SEARCH_ROUNDS = 10


class Contest:
    """Creating one makes the rewrites and runs the first baseline, the original, which defines the outputs.

    `comparisons` name rewrites that are timed with the others, but are on neither side.
    """

    def __init__(
        self,
        task: Task,
        device: Device,
        arrays: Mapping[str, Array],
        baselines: Mapping[str, Plan],
        rewrites: Mapping[str, Callable[[], Launches]],
        comparisons: Collection[str] = (),
    ) -> None:
        self._roles = dict.fromkeys(baselines, "baseline")
        self._roles |= {name: "comparison" if name in comparisons else "rewritten" for name in rewrites}
        self._errors: dict[str, WarplabError] = {}
        # Those that are still in the running.
        self.plans = dict(baselines)
        # The time to make each rewrite, with what can be built of it on the host.
        self.rewrite_s: dict[str, float] = {}
        # After `run`: the rewrites, fastest in the search first, and the samples that the rows are from.
        self.ranking: list[str] = []
        self.final_ns: dict[str, list[int]] = {}
        original = next(iter(baselines.values()))
        for name, rewrite in rewrites.items():
            try:
                started = time.perf_counter()
                plan = (rewrite(),)
                device.build_ahead(plan)
                self.plans[name] = plan
                self.rewrite_s[name] = self.rewrite_s.get(self._first_with(plan), time.perf_counter() - started)
            except (Refusal, BadInput) as error:
                self._errors[name] = error
        if not self._running("rewritten"):
            raise_own_errors(original[0], device)
            raise next(iter(self._errors.values()))
        compile_ahead(device, (), (launch.kernel for plan in self.plans.values() for lane in plan for launch in lane))
        self.bench = Bench(device, original, arrays, task.settings)

    def run(self) -> tuple[list[Row], list[Row], Plan]:
        """A row for each variant, the raw samples, and the best rewrite."""
        self._verify()
        note_stage("while timing")
        raw: list[Row] = []
        sides = [self._running("baseline"), self._running("rewritten")]
        if any(len({self.plans[name] for name in side}) > 1 for side in sides):
            search = self._time([*sides[0], *sides[1]], _SEARCH_ROUNDS)
            raw += search.rows("search")
            sides = [sorted(side, key=lambda name: median(search.elapsed_ns[name]).value) for side in sides]
        best_baseline, best_rewrite = (side[0] for side in sides)
        final = self._time([best_baseline, *self.plans])
        self.ranking, self.final_ns = sides[1], final.elapsed_ns
        rows = []
        for name, role in self._roles.items():
            row: Row = {"variant": name, "role": role, "best": name in (best_baseline, best_rewrite)}
            if name in self._errors:
                row |= unmeasured(self._errors[name])
            else:
                speedup = ratio(final.elapsed_ns[best_baseline], final.elapsed_ns[name])
                row |= speedup.columns("speedup") | final.columns(name) | ok(self.bench.warnings)
            rows.append(row)
        return rows, raw + final.rows("final"), self.plans[best_rewrite]

    def _running(self, role: str) -> list[str]:
        return [name for name in self.plans if self._roles[name] == role]

    def _first_with(self, plan: Plan) -> str:
        return next(name for name, other in self.plans.items() if other == plan)

    def _time(self, names: list[str], max_rounds: int | None = None) -> Samples:
        """Variants that came out the same share their samples."""
        firsts = {name: self._first_with(self.plans[name]) for name in names}
        samples = self.bench.time({first: self.plans[first] for first in firsts.values()}, max_rounds)
        return replace(samples, elapsed_ns={name: samples.elapsed_ns[first] for name, first in firsts.items()})

    def _verify(self) -> None:
        first_rewrite = self._running("rewritten")[0]
        for name, plan in list(self.plans.items())[1:]:
            note_stage(f"the variant '{name}', though not the original")
            try:
                if self._first_with(plan) == name:
                    self.bench.verify(plan)
            except (Refusal, BadInput, WrongResult) as error:
                self._errors[name] = error
                del self.plans[name]
        if not self._running("rewritten"):
            raise self._errors[first_rewrite]
