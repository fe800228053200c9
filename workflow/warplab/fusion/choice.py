"""Searches the fusions of recorded launches on copies of their arrays, and chooses what the program is to launch."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from warplab.backends.base import Device, Graph, Launch, Plan, in_order
from warplab.errors import BadInput, Refusal, WarplabError, WrongResult
from warplab.experiments.device_model import DeviceModel
from warplab.experiments.fuse.contest import FusionContest
from warplab.experiments.prepare import naming, prepare
from warplab.experiments.specialize.promises import pointer_parameters
from warplab.experiments.task import Subject, Task
from warplab.fusion import independence
from warplab.fusion.independence import Access
from warplab.fusion.launches import Recorded, buffer_names
from warplab.measure.bench import Bench
from warplab.measure.statistics import ratio
from warplab.results.variants import GENERIC
from warplab.rewrite.editors import open_editor
from warplab.workload.dtypes import is_float
from warplab.workload.model import Array

# What specialization takes for granted of an allocation's address.
_ASSUMED_ALIGNMENT = 16


@dataclass
class Report:
    strategy: str
    reason: str
    setting: str = ""
    fused: bool = False
    specialized: bool = False
    speedup: float | None = None
    speedup_low: float | None = None
    speedup_high: float | None = None
    fusion_speedup: float | None = None
    warnings: list[str] = field(default_factory=list)


class Choice(NamedTuple):
    report: Report
    # None for the program's own kernels, in the way that the report's strategy says.
    plan: Plan | None = None
    # The buffers that a launch may write.
    written: frozenset[str] = frozenset()


class _Option(NamedTuple):
    search_ns: float
    form: str
    strategy: str
    is_fused: bool
    setting: str
    plan: Plan

    @property
    def label(self) -> str:
        return f"{self.form} {self.strategy}"


def choose(task: Task, recordings: Sequence[Recorded], specialize: bool, always: bool) -> Choice:
    with naming(""):
        return _Chooser(task, recordings, always).choose(specialize)


class _Chooser:
    def __init__(self, task: Task, recordings: Sequence[Recorded], always: bool) -> None:
        self._task, self._always = task, always
        self._device: Device = task.open_device()
        self._names = buffer_names(recordings)
        self._launches: list[Launch] = []
        self._arrays: dict[str, Array] = {}
        self._accesses: list[Access] = []
        self._untracked: list[str] = []
        for recorded in recordings:
            self._add(recorded)
        independence.refuse_dependence(self._accesses)

    def _add(self, recorded: Recorded) -> None:
        workload, (launch,) = prepare(self._task, self._device, Subject(recorded.path))
        independence.refuse_grid_sync(recorded.label, launch)
        use = open_editor(launch.kernel, self._device).memory_use(pointer_parameters([launch]))
        if use.untracked:
            self._untracked.append(f"it is unknown what memory {recorded.label} reaches: {use.untracked}")
        self._accesses += independence.accesses_of(recorded, launch, use)
        buffers = {name: self._names[place] for name, place in recorded.allocations.items()}
        for name, buffer in buffers.items():
            # Where the launches see different types, a float's tolerance must not apply to integers.
            if buffer not in self._arrays or is_float(self._arrays[buffer].dtype):
                self._arrays[buffer] = workload.arrays[name]
        self._launches.append(launch.with_buffers(buffers))

    def choose(self, specialize: bool) -> Choice:
        if self._untracked:
            # The copies may hold addresses of the program, so nothing can be run here.
            return self._unfused("serial", Refusal(self._untracked[0]))
        task, lanes, warnings = self._task, tuple((launch,) for launch in self._launches), []
        if specialize and any(own.allocation.start % _ASSUMED_ALIGNMENT for own in self._accesses):
            specialize = False
            warnings.append(f"not specialized: an allocation is not aligned to {_ASSUMED_ALIGNMENT} bytes")
        model, is_quick = DeviceModel.of(task.device), task.preset == "quick"
        try:
            contest = FusionContest(
                lanes, self._arrays, self._device, model, task.settings, is_quick=is_quick, with_specialized=specialize
            )
        except (Refusal, BadInput) as error:
            # This raises if the fault is in the launches themselves.
            bench = Bench(self._device, in_order(*self._launches), self._arrays, task.settings)
            self._refuse_order_dependence(bench)
            return self._unfused(self._safe_strategy(bench, lanes), error)
        self._refuse_order_dependence(contest.bench)
        if not contest.bench.can_verify:
            cause = f"no fused kernel can be checked: {'; '.join(contest.bench.warnings)}"
            return self._unfused(self._safe_strategy(contest.bench, lanes), Refusal(cause))
        try:
            contest.run()
        except (Refusal, BadInput, WrongResult) as error:
            return self._unfused(self._safe_strategy(contest.bench, lanes), error)
        warnings += [f"not specialized: {error}" for error in contest.failures.values()]
        return self._fastest(contest, warnings)

    def _refuse_order_dependence(self, bench: Bench) -> None:
        if bench.can_verify and (pair := independence.neighbours(self._accesses)):
            try:
                bench.verify(in_order(*self._launches[::-1]))
            except WrongResult:
                cause = f"their order changes the result, and {pair[0]} is a view of the same array as {pair[1]}"
                raise Refusal(f"the launches depend on each other: {cause}") from None

    def _safe_strategy(self, bench: Bench, lanes: Plan) -> str:
        if not bench.can_verify:
            return "serial" if independence.neighbours(self._accesses) else "streams"
        with suppress(WrongResult):
            bench.verify(lanes)
            return "streams"
        return "serial"

    def _unfused(self, strategy: str, error: WarplabError) -> Choice:
        if self._always:
            raise error
        return Choice(Report(strategy, f"no fusion is possible: {error}"))

    def _fastest(self, contest: FusionContest, warnings: list[str]) -> Choice:
        options = _options(contest)
        fused = next(own for own in options if own.is_fused)
        chosen = fused if self._always else options[0]
        unfused = {own.form: own for own in options[::-1] if not own.is_fused}
        timed = {own.label: own.plan for own in (unfused[GENERIC], unfused[fused.form], fused, chosen)}
        elapsed_ns = contest.bench.time(timed, self._task.settings.min_samples).elapsed_ns
        speedup = ratio(elapsed_ns[unfused[GENERIC].label], elapsed_ns[chosen.label])
        reason = "it was the fastest in the search" if chosen is options[0] else "`always` asks for a fused kernel"
        report = Report(
            chosen.strategy,
            reason if chosen.is_fused else f"no fused kernel was faster in the search; '{fused.strategy}' came closest",
            chosen.setting,
            chosen.is_fused,
            chosen.form != GENERIC,
            speedup.value,
            speedup.low,
            speedup.high,
            fusion_speedup=ratio(elapsed_ns[unfused[fused.form].label], elapsed_ns[fused.label]).value,
            warnings=warnings + contest.bench.warnings,
        )
        if not (report.fused or report.specialized):
            return Choice(report)
        if any(launch.symbols for launch in self._launches):
            report.warnings.append("each call also copies the kernels' variables, which is not in the speedup")
        written = frozenset(self._names[own.allocation] for own in self._accesses if own.is_written)
        return Choice(report, chosen.plan, written)


def _options(contest: FusionContest) -> list[_Option]:
    """The fastest first. A graph is left out, as the program may be capturing one of its own."""
    options = [
        _Option(entry.best_ns, form, name, entry.role == "rewritten", entry.best.setting, entry.best.plan)
        for form, search in contest.searches.items()
        for name, entry in search.entries.items()
        if entry.candidates and entry.role != "control" and not isinstance(entry.best.plan, Graph)
    ]
    return sorted(options, key=lambda own: own.search_ns)
