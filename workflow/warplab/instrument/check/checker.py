"""Runs instrumented launches: with shadows for the memory that they are known to use, and again if they use more."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import psutil

from warplab.backends.base import Device, DeviceInfo, Launch, Plan, images_of
from warplab.instrument.check.builds import Build, make_builds
from warplab.instrument.check.findings import Report, read_report
from warplab.instrument.check.layout import Header, Seen, Use
from warplab.instrument.check.layout import Plan as PlanWord
from warplab.instrument.check.model import Checks
from warplab.instrument.check.shadows import Shadows, Usage, plan_shadows
from warplab.measure.memory import DeviceArrays
from warplab.workload.model import Array

_WORD = np.dtype(np.uint64)
# A racy kernel may use its memory in another way each time.
_MAX_PASSES = 4
# Where the CPU does not say how fast its time stamp counter runs.
_TYPICAL_MHZ = 3000


@dataclass(frozen=True)
class Limits:
    max_shadow_bytes: int
    loop_s: float
    # Its place in the whole grid, in threads.
    watched_thread: tuple[int, ...] = (0, 0, 0)


class Checker:
    def __init__(self, device: Device, launches: Sequence[Launch], arrays: Mapping[str, Array], checks: Checks) -> None:
        self._device, self._launches, self._arrays, self._checks = device, launches, arrays, checks
        self._builds = make_builds(device, launches, arrays, checks)
        self._distinct = list(dict.fromkeys(self._builds))
        self.kernels = [build.kernel for build in self._distinct]
        device.build_ahead((tuple(Launch(kernel, launches[0].geometry, ()) for kernel in self.kernels),))
        # What a check runs on the device, the zeroing of its buffers included.
        self.passes: list[Plan] = []
        self.shadow_bytes = 0
        self._prefix = f"\0check {id(self)} "

    def compile(self) -> None:
        for build in self._distinct:
            build.compile(self._device)

    def run(self, memory: DeviceArrays, limits: Limits) -> Report:
        """Each pass starts from the initial arrays, and the last leaves its outputs in them."""
        self.compile()
        uses = {build: {n: Usage(own) for n, own in build.request.catalog.uses.items()} for build in self._distinct}
        report, self.passes = Report(), []
        for number in range(_MAX_PASSES):
            marks = self._marked_buffers(uses)
            max_words = (limits.max_shadow_bytes - sum(self._arrays[name].nbytes for name in marks)) // _WORD.itemsize
            shadows = {build: plan_shadows(build, uses[build], max_words) for build in self._distinct}
            if number and not marks and not any(own.planes or own.gaps for own in shadows.values()):
                return report
            controls = self._run_pass(memory, limits, uses, shadows, marks)
            is_settled = True
            for build, words in controls.items():
                report.add(read_report(build, words, shadows[build].gaps, self._arrays))
                is_settled &= not _learns_more(uses[build], build, words)
            if any(finding.kind == "timeout" for finding in report.findings):
                return report.cut_short(self._builds[0].name, "what would have followed the endless loop")
            if is_settled:
                return report
        return report.cut_short(self._builds[0].name, "accesses that differ from run to run")

    def release(self, memory: DeviceArrays) -> None:
        for name in [name for name in memory.buffers if name.startswith(self._prefix)]:
            del memory.buffers[name]

    def _marked_buffers(self, uses: Mapping[Build, Mapping[int, Usage]]) -> list[str]:
        """Those that start unset and are read. An image's writes are not seen."""
        if not self._checks.uninitialized or any(build.request.catalog.has_unseen_writes for build in uses):
            return []
        read = {
            build.request.catalog.region_numbered(number).buffer
            for build, own in uses.items()
            for number, use in own.items()
            if use.uses & (Use.LOAD | Use.ATOMIC)
        } - {image.buffer for image in images_of((tuple(self._launches),))}
        return [name for name, array in self._arrays.items() if array.is_unset and name in read]

    def _run_pass(
        self,
        memory: DeviceArrays,
        limits: Limits,
        uses: Mapping[Build, Mapping[int, Usage]],
        shadows: Mapping[Build, Shadows],
        marks: Sequence[str],
    ) -> dict[Build, np.ndarray]:
        # The marks outlast a launch, so they lie behind all that is zeroed before each.
        whole = Shadows(max(own.words for own in shadows.values()))
        mark_starts = {name: whole.take(-(-self._arrays[name].nbytes // _WORD.itemsize)) for name in marks}
        shadow = f"{self._prefix}shadow {min(len(self.passes), 1)}"
        memory.buffers.pop(shadow, None)
        memory.add_unset(shadow, _WORD, (whole.words,))
        self.shadow_bytes = whole.words * _WORD.itemsize
        names = {build: f"{self._prefix}control {id(build)} {len(self.passes)}" for build in self._distinct}
        lane = []
        for build, name in names.items():
            memory.add(name, Array.of(self._control(build, limits, uses[build], shadows[build], mark_starts)))
            lane.append(memory.zeroing(name, build.layout.header * _WORD.itemsize))
        for index, (launch, build) in enumerate(zip(self._launches, self._builds, strict=True)):
            lane.append(memory.zeroing(shadow, (shadows[build] if index else whole).words * _WORD.itemsize))
            lane.append(launch.instrumented(build.kernel, names[build]).instrumented(build.kernel, shadow))
        self.passes.append((tuple(lane),))
        memory.run_afresh(self.passes[-1], self._arrays)
        return {build: memory.read(name) for build, name in names.items()}

    def _control(
        self, build: Build, limits: Limits, uses: Mapping[int, Usage], shadows: Shadows, marks: Mapping[str, int]
    ) -> np.ndarray:
        words = np.zeros(build.layout.words, _WORD)
        header = words[build.layout.header :]
        header[Header.WATCHED_X : Header.WATCHED_Z + 1] = limits.watched_thread
        header[Header.LOOP_TICKS] = limits.loop_s * _ticks_per_s(self._device.info)
        header[Header.BLOCKS] = shadows.blocks
        header[Header.BLOCK_STATES] = shadows.block_states
        header[Header.RELEASES] = shadows.releases
        plans = words[build.layout.plans :].reshape(-1, len(PlanWord))
        for number, use in uses.items():
            plan, written = plans[number], marks.get(build.request.catalog.region_numbered(number).buffer or "", 0)
            plan[PlanWord.USES], plan[PlanWord.MIXED], plan[PlanWord.WRITTEN] = use.uses, use.mixed_phases, written
            # Any start but 0 makes an access look further.
            plan[[PlanWord.START, PlanWord.CELLS, PlanWord.PLANES]] = shadows.planes.get(number, (written, 0, 0))
        return words


def _learns_more(known: dict[int, Usage], build: Build, words: np.ndarray) -> bool:
    """Adds what a pass saw to `known`. Whether that changes what a pass checks."""
    seen = words[build.layout.seen :][: len(Seen) * (len(build.request.catalog.regions) + 1)].reshape(-1, len(Seen))
    is_more = False
    for number in map(int, np.flatnonzero(seen.any(axis=1))):
        old = known.get(number, Usage())
        new = known[number] = Usage(*(bits | int(more) for bits, more in zip(old, seen[number], strict=True)))
        is_more |= (new.uses, new.mixed_phases) != (old.uses, old.mixed_phases)
    return is_more


def _ticks_per_s(info: DeviceInfo) -> float:
    if info.kind != "CPU":
        return 1e9
    frequency = psutil.cpu_freq()
    return 1e6 * ((frequency.current if frequency else 0) or _TYPICAL_MHZ)
