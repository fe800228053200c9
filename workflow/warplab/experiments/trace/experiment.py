"""Counts basic blocks and source lines, and times the counting kernel against the original."""

from dataclasses import replace

import numpy as np

from warplab.backends.base import Device, Launch, Plan, in_order
from warplab.errors import Refusal, WrongResult
from warplab.experiments.task import Outcome, Task, ok, prepare
from warplab.instrument.counters import CountingLaunch, count_blocks
from warplab.measure.bench import Bench
from warplab.measure.child import note_stage
from warplab.measure.statistics import median, ratio
from warplab.results.files import write_arrays
from warplab.results.records import Row
from warplab.rewrite.editors import open_editor


def measure(task: Task) -> Outcome:
    device = task.open_device()
    workload, launch = prepare(task, device, task.subjects[0])
    # Optimized PTX has lost lines, so CUDA C++ has its lines counted in a second, unoptimized build.
    has_debug_build = workload.source.path.suffix.lower() == ".cu"
    build = "source" if task.device.api == "opencl" else "optimized" if has_debug_build else "ptx"
    timed = for_lines = _instrument(launch, device, "\0counts")
    if has_debug_build:
        unoptimized = replace(launch, kernel=device.compile(workload.source, for_line_counts=True))
        for_lines = _instrument(unoptimized, device, "\0line counts")

    bench = Bench(device, in_order(launch), workload.arrays, task.settings)
    note_stage("with counters, though not without")
    plan = _plan(bench, timed)
    bench.verify(plan)
    block_table = line_table = bench.memory.read(timed.buffer)
    if has_debug_build:
        line_table = _count_unoptimized(bench, device, unoptimized, for_lines)
    samples = bench.time({"original": in_order(launch), "counts": plan})
    if task.save:
        write_arrays(task.save, bench.outputs(plan))

    row = {
        "build": build,
        "basic_blocks": len(timed.blocks),
        **ratio(samples.elapsed_ns["counts"], samples.elapsed_ns["original"]).columns("slowdown"),
        "original_us": median(samples.elapsed_ns["original"]).value / 1e3,
        **samples.columns("counts"),
        **ok(bench.warnings),
    }
    lines = [
        {"build": "unoptimized" if has_debug_build else build, **location._asdict(), "count": count}
        for location, count in for_lines.line_counts(line_table).items()
    ]
    tables = {"trace": [row], "trace_blocks": _block_rows(timed, block_table, build), "trace_lines": lines}
    return Outcome(tables, samples.rows("final"), {workload.name: dict(workload.params)})


def _instrument(launch: Launch, device: Device, buffer: str) -> CountingLaunch:
    try:
        counting = count_blocks(launch, device, buffer)
    except Refusal:
        # If the user's own kernel does not compile, that is the cause to report.
        device.build(launch.kernel)
        raise
    if device.builds_on_host:
        device.build(counting.launch.kernel)
    return counting


def _plan(bench: Bench, counting: CountingLaunch) -> Plan:
    """Counting needs its table cleared at each launch, so that is timed with it."""
    bench.memory.add_zeroed(counting.buffer, np.dtype(np.uint64), counting.table_shape)
    return in_order(bench.memory.zeroing(counting.buffer), counting.launch)


def _count_unoptimized(bench: Bench, device: Device, unoptimized: Launch, counting: CountingLaunch) -> np.ndarray:
    plan = _plan(bench, counting)
    try:
        bench.verify(plan)
    except WrongResult as error:
        # Without fused multiply-adds a kernel may round otherwise. It must still agree with the same build, uncounted.
        uncounted = replace(unoptimized, kernel=open_editor(unoptimized.kernel, device).finish())
        bench.verify_against(plan, in_order(uncounted))
        bench.warnings.append(f"the unoptimized build, whose lines are counted, gives other values: {error}")
    return bench.memory.read(counting.buffer)


def _block_rows(counting: CountingLaunch, table: np.ndarray, build: str) -> list[Row]:
    return [
        {"build": build, "function": block.function, "block": block.index, "count": count}
        | (block.location._asdict() if block.location else {})
        for block, count in zip(counting.blocks, counting.block_counts(table), strict=True)
    ]
