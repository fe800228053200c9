"""Checks one workload in one mode."""

from dataclasses import replace

from warplab.backends.base import Device, Kernel, Plan
from warplab.experiments.check.hangs import blaming_kernel
from warplab.experiments.check.options import CheckOptions
from warplab.experiments.prepare import Launches, compile_workload
from warplab.instrument.check.checker import Checker, Limits
from warplab.instrument.check.findings import Report
from warplab.instrument.check.model import Checks
from warplab.instrument.check.screening import run_screen, screened_launches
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
        self._arrays, self._launches = workload.arrays, launches
        self._screened = None
        if options.mode == "bounds" and device.info.runs_ptx:
            self._screened = screened_launches(device, launches, workload.arrays)
        if self._screened:
            device.build_ahead((tuple(self._screened),))
            self.build = "optimized" if self.build == "source" else self.build
        # What the last run needed: the plans on the device, and their shadow memory.
        self.passes: list[Plan] = []
        self.shadow_bytes = 0
        self._checker = None if self._screened else self._exact_checker()

    @property
    def kernels(self) -> list[Kernel]:
        """Those of the exact check, if it is certain to run."""
        return self._checker.kernels if self._checker else []

    def _exact_checker(self) -> Checker:
        return Checker(self._device, self._launches, self._arrays, _checks(self._options))

    def run(self, memory: DeviceArrays | None = None) -> Report:
        """On `memory`, which has its initial copies, or else on arrays of its own."""
        info, arrays, options = self._device.info, self._arrays, self._options
        memory = memory or DeviceArrays(
            self._device, Utilities(self._device), self._launches, needs_files(arrays, info)
        )
        for name in arrays.keys() - memory.buffers.keys():
            memory.add(name, arrays[name])
            memory.snapshot(INITIAL, [name])
        if self._screened:
            with blaming_kernel(self._launches[0].kernel.source):
                plan, is_clean = run_screen(self._screened, memory, arrays)
            self.passes = [plan]
            if is_clean:
                return Report()
        free_bytes = max(info.memory_bytes - _COPIES * total_bytes(arrays), info.memory_bytes // 10)
        max_bytes = options.max_bytes or min(_MAX_SHADOW_BYTES[info.kind], int(_SHADOW_SHARE * free_bytes))
        limits = Limits(min(max_bytes, info.max_buffer_bytes), options.loop_limit_s, options.watched_thread)
        checker = self._checker = self._checker or self._exact_checker()
        # First, or a slow compiler would be taken for an endless loop.
        checker.compile()
        with blaming_kernel(self._launches[0].kernel.source):
            report = checker.run(memory, limits)
        self.passes, self.shadow_bytes = self.passes[: bool(self._screened)] + checker.passes, checker.shadow_bytes
        return report

    def release(self, memory: DeviceArrays) -> None:
        if self._checker:
            self._checker.release(memory)


def _checks(options: CheckOptions) -> Checks:
    is_all = options.mode == "all"
    return Checks(options.mode != "bounds", is_all, is_all, is_all, options.non_finite, options.watched_line)


def _unoptimized(workload: Workload) -> Workload:
    """The optimizer merges private arrays and lines, and drops accesses that it can prove undefined."""
    steps = (
        replace(step, source=replace(step.source, options=(*step.source.options, "-G"))) for step in workload.steps
    )
    return replace(workload, steps=tuple(steps))
