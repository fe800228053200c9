"""Checks one workload in one mode."""

from dataclasses import replace

from warplab.backends.base import Device, Plan
from warplab.experiments.check.options import CheckOptions
from warplab.experiments.prepare import Launches, compile_workload
from warplab.instrument.check.checker import Checker, Limits
from warplab.instrument.check.findings import Report
from warplab.instrument.check.model import Checks
from warplab.measure.memory import INITIAL, DeviceArrays, needs_files, total_bytes
from warplab.measure.utilities import Utilities
from warplab.workload.model import Workload

_MAX_SHADOW_BYTES = {"GPU": 16 << 30, "CPU": 2 << 30, "other": 2 << 30}
# Of what the arrays and their copies leave.
_SHADOW_SHARE = 0.5
_COPIES = 3


class Inspection:
    """Making one compiles and instruments, which needs no device in CUDA."""

    def __init__(self, device: Device, workload: Workload, launches: Launches, options: CheckOptions) -> None:
        self._device, self._options = device, options
        self.build = "optimized" if device.info.api == "cuda" else "source"
        if launches[0].kernel.source.path.suffix.lower() == ".ptx":
            self.build = "as given"
        elif options.mode == "all" and device.info.api == "cuda":
            self.build = "unoptimized"
            workload, launches = compile_workload(_unoptimized(workload), device)
        self.workload, self._launches = workload, launches
        self._checker = Checker(device, launches, workload.arrays, _checks(options))

    @property
    def passes(self) -> list[Plan]:
        return self._checker.passes

    @property
    def shadow_bytes(self) -> int:
        return self._checker.shadow_bytes

    def run(self, memory: DeviceArrays | None = None, utilities: Utilities | None = None) -> Report:
        """On `memory`, which has its initial copies, or else on arrays of its own."""
        info, arrays, options = self._device.info, self.workload.arrays, self._options
        if memory is None:
            utilities = utilities or Utilities(self._device)
            memory = DeviceArrays(self._device, utilities, self._launches, needs_files(arrays, info))
        for name in arrays.keys() - memory.buffers.keys():
            memory.add(name, arrays[name])
            memory.snapshot(INITIAL, [name])
        free_bytes = max(info.memory_bytes - _COPIES * total_bytes(arrays), info.memory_bytes // 10)
        max_bytes = options.max_bytes or min(_MAX_SHADOW_BYTES[info.kind], int(_SHADOW_SHARE * free_bytes))
        limits = Limits(min(max_bytes, info.max_buffer_bytes), options.loop_limit_s, options.watched_thread)
        return self._checker.run(memory, limits)


def _checks(options: CheckOptions) -> Checks:
    is_all = options.mode == "all"
    return Checks(options.mode != "bounds", is_all, is_all, is_all, options.non_finite, options.watched_line)


def _unoptimized(workload: Workload) -> Workload:
    """The optimizer merges private arrays and lines, and drops accesses that it can prove undefined."""
    steps = (
        replace(step, source=replace(step.source, options=(*step.source.options, "-G"))) for step in workload.steps
    )
    return replace(workload, steps=tuple(steps))
