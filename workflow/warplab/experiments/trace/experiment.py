"""Counts basic blocks and source lines, and times the counting kernel against the original."""

from collections import Counter
from dataclasses import replace

import numpy as np

from warplab.backends.base import Device, Plan, in_order
from warplab.errors import Refusal, WrongResult
from warplab.experiments.prepare import Launches, compile_workload, prepare
from warplab.experiments.sequences import add_kernel_rows
from warplab.experiments.task import Outcome, Task, ok
from warplab.instrument.counters import CountingKernel, count_blocks
from warplab.measure.bench import Bench
from warplab.measure.child import note_stage
from warplab.measure.statistics import median, ratio
from warplab.results.files import write_arrays
from warplab.results.records import Row
from warplab.rewrite.base import Location
from warplab.rewrite.editors import open_editor


def measure(task: Task) -> Outcome:
    device = task.open_device()
    workload, launches = prepare(task, device, task.subjects[0])
    # Optimized PTX has lost lines, so CUDA C++ has its lines counted in a second, unoptimized build.
    is_cuda = task.device.api == "cuda"
    has_debug_build = is_cuda and launches[0].kernel.source.path.suffix.lower() != ".ptx"
    build = "optimized" if has_debug_build else "ptx" if is_cuda else "source"
    timed = for_lines = _Counting(launches, device, "\0counts")
    if has_debug_build:
        workload, unoptimized = compile_workload(workload, device, for_line_counts=True)
        for_lines = _Counting(unoptimized, device, "\0line counts")

    bench = Bench(device, (launches,), workload.arrays, task.settings)
    note_stage("with counters, though not without")
    plans = {"original": (launches,), "counts": timed.plan(bench)}
    bench.verify(plans["counts"])
    timed.check(bench)
    blocks = timed.block_rows(bench, build)
    if has_debug_build:
        _run_unoptimized(bench, device, for_lines)
        for_lines.check(bench)
    lines = for_lines.line_rows(bench, "unoptimized" if has_debug_build else build)
    samples = bench.time(plans)
    if task.save:
        write_arrays(task.save, bench.outputs(plans["counts"]))

    row = {
        "build": build,
        "basic_blocks": len(blocks),
        **ratio(samples.elapsed_ns["counts"], samples.elapsed_ns["original"]).columns("slowdown"),
        "original_us": median(samples.elapsed_ns["original"]).value / 1e3,
        **samples.columns("counts"),
        **ok(bench.warnings),
    }
    tables = {"trace": [row], "trace_blocks": blocks, "trace_lines": lines}
    outcome = Outcome(tables, samples.rows("final"), {workload.name: dict(workload.params)})
    add_kernel_rows(outcome, "trace_kernels", bench, plans)
    return outcome


class _Counting:
    """Launches with counters. All launches of one kernel add to the same table."""

    def __init__(self, launches: Launches, device: Device, buffer: str) -> None:
        self.originals = launches
        self._kernels: dict[object, CountingKernel] = {}
        self._launches = []
        for launch in launches:
            key = (launch.kernel, launch.geometry.block)
            if key not in self._kernels:
                try:
                    self._kernels[key] = count_blocks(launch, device, f"{buffer}{len(self._kernels)}")
                except Refusal:
                    # If the user's own kernel does not compile, that is the cause to report.
                    device.build(launch.kernel)
                    raise
            self._launches.append(self._kernels[key].in_place_of(launch))
        device.build_ahead(in_order(*self._launches))

    def plan(self, bench: Bench) -> Plan:
        """Counting needs its tables cleared each time, so that is timed with it."""
        for counting in self._kernels.values():
            bench.memory.add_zeroed(counting.buffer, np.dtype(np.uint64), counting.table_shape)
        return in_order(
            *(bench.memory.zeroing(counting.buffer) for counting in self._kernels.values()), *self._launches
        )

    def check(self, bench: Bench) -> None:
        """Every thread begins its kernel once. Comparing outputs would not show counts that are wrong."""
        for counting in self._kernels.values():
            entry = next((block for block in counting.blocks if block.function == counting.kernel.name), None)
            geometries = [launch.geometry for launch in self._launches if launch.args[-1].name == counting.buffer]
            threads = sum(geometry.blocks * geometry.block_threads for geometry in geometries)
            if entry and not entry.repeats:
                counted = counting.block_counts(bench.memory.read(counting.buffer))[entry.index]
                if counted != threads:
                    raise WrongResult(f"the counters saw {counted} threads begin {entry.function}, but {threads} did")

    def block_rows(self, bench: Bench, build: str) -> list[Row]:
        return [
            {"build": build, "kernel": counting.kernel.source.kernel, "function": block.function, "block": block.index}
            | (block.location._asdict() if block.location else {})
            | {"count": count}
            for counting in self._kernels.values()
            for block, count in zip(
                counting.blocks, counting.block_counts(bench.memory.read(counting.buffer)), strict=True
            )
        ]

    def line_rows(self, bench: Bench, build: str) -> list[Row]:
        counts: Counter[Location] = Counter()
        for counting in self._kernels.values():
            counts.update(counting.line_counts(bench.memory.read(counting.buffer)))
        return [{"build": build, **location._asdict(), "count": count} for location, count in sorted(counts.items())]


def _run_unoptimized(bench: Bench, device: Device, counting: _Counting) -> None:
    plan = counting.plan(bench)
    try:
        bench.verify(plan)
    except WrongResult as error:
        # Without fused multiply-adds a kernel may round otherwise. It must still agree with the same build, uncounted.
        kernels = {
            kernel: open_editor(kernel, device).finish() for kernel in {launch.kernel for launch in counting.originals}
        }
        bench.verify_against(plan, in_order(*(replace(old, kernel=kernels[old.kernel]) for old in counting.originals)))
        bench.warnings.append(f"the unoptimized build, whose lines are counted, gives other values: {error}")
