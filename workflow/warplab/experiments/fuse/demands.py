"""The least time that a kernel needs of DRAM and of each issue pipe, from its arrays and its counted instructions.

Hardware counters would say more, but clusters often withhold them.
"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from warplab.backends.base import Device, Kernel, Launch, in_order
from warplab.experiments.device_model import DeviceModel
from warplab.experiments.prepare import Launches
from warplab.instrument.counts.counters import BlockCounters
from warplab.measure.bench import Bench
from warplab.results.records import Row
from warplab.rewrite.editors import open_editor
from warplab.rewrite.ptx.accesses import PointerFlow
from warplab.rewrite.ptx.costs import PIPES, block_costs
from warplab.rewrite.ptx.program import Program
from warplab.workload.model import Array, Geometry, Pointer

RESOURCES = ("dram_us", *(f"issue_{pipe}_us" for pipe in PIPES))
# A kernel is bound by memory or by computing if it needs this many times as much of one as of the other.
_CLEAR_LEAD = 1.5


def estimate_demands(
    launches: Launches, arrays: Mapping[str, Array], device: Device, bench: Bench, model: DeviceModel
) -> Row:
    """Empty without PTX, or without the rates that `micro` measures."""
    if not (device.info.runs_ptx and model.dram_gb_s and model.clock_mhz and model.rates.keys() >= set(PIPES)):
        return {}
    launches = tuple(replace(launch, kernel=device.as_ptx(launch.kernel)) for launch in launches)
    issued = _count_instructions(launches, device, bench)
    per_us = model.clock_mhz * device.info.compute_units
    issue_us = {f"issue_{pipe}_us": issued[pipe] / model.rates[pipe] / per_us for pipe in PIPES}
    nbytes = min(sum(_array_bytes(launch, arrays) for launch in launches), issued["bytes"])
    dram_us, busiest_us = nbytes / model.dram_gb_s / 1e3, max(issue_us.values())
    bound = "memory" if dram_us >= _CLEAR_LEAD * busiest_us else "mixed"
    return {"dram_us": dram_us, **issue_us, "bound": "compute" if busiest_us >= _CLEAR_LEAD * dram_us else bound}


def _array_bytes(launch: Launch, arrays: Mapping[str, Array]) -> int:
    """Every array that the kernel reads is read once, and every one that it writes is written once."""
    buffers = {i: arg.buffer for i, arg in enumerate(launch.parameters) if isinstance(arg, Pointer) and arg.buffer}
    flow = PointerFlow(Program(launch.kernel), buffers, set(range(len(launch.parameters))) - buffers.keys())
    used = [{buffers[index] for index in indices} for indices in (flow.parameters_read(), flow.memory_use().written)]
    return sum(arrays[name].nbytes for names in used for name in names)


def _count_instructions(launches: Launches, device: Device, bench: Bench) -> Counter[str]:
    """In threads' instructions. A warp takes the time of all its lanes, however few are active."""
    counters: dict[tuple[Kernel, Geometry], tuple[BlockCounters, str]] = {}
    plan = []
    for launch in launches:
        key = (launch.kernel, launch.geometry)
        if key not in counters:
            repeats = sum((other.kernel, other.geometry) == key for other in launches)
            own = BlockCounters(open_editor(launch.kernel, device), launch, range(launch.geometry.blocks), repeats)
            counters[key] = (own, f"\0demands{len(counters)}")
            bench.memory.add_zeroed(counters[key][1], np.dtype(np.uint64), own.table_shape)
        own, buffer = counters[key]
        plan.append(launch.instrumented(own.kernel, buffer))
    device.build_ahead(in_order(*plan))
    bench.verify(in_order(*plan))
    issued: Counter[str] = Counter()
    for (kernel, _), (own, buffer) in counters.items():
        for count, costs in zip(own.block_counts(bench.memory.read(buffer)), block_costs(Program(kernel)), strict=True):
            lanes = 32 * (count.warps or 0)
            issued.update({pipe: cost * (count.threads if pipe == "bytes" else lanes) for pipe, cost in costs.items()})
    return issued
