"""What a specialized kernel costs: its size, and the time to compile it."""

import math
import time
import uuid
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from warplab.backends.base import Device, Kernel, Plan
from warplab.measure.bench import Bench
from warplab.results.records import Row


def size_columns(device: Device, plans: Sequence[Plan]) -> list[Row]:
    """For each plan, the most registers of its kernels, and all their instructions."""
    kernels = list({kernel for plan in plans for kernel in _kernels(plan)})
    with ThreadPoolExecutor() as pool:
        sizes = dict(zip(kernels, pool.map(device.code_size, kernels), strict=True))
    rows: list[Row] = []
    for plan in plans:
        own = [size for kernel in _kernels(plan) if (size := sizes[kernel])]
        rows.append({})
        if len(own) == len(_kernels(plan)):
            rows[-1] = {"registers": max(s.registers for s in own), "instructions": sum(s.instructions for s in own)}
    return rows


def compile_columns(device: Device, bench: Bench, plan: Plan, rewrite_s: float, saving_us: float) -> Row:
    """`rewrite_s` is what was spent on the plan before the device had a part in it."""
    warm_s = _load_s(device, bench, plan)
    cold_s = rewrite_s + (warm_s if device.builds_on_host else _load_s(device, bench, _never_seen(plan)))
    row: Row = {}
    for name, seconds in (("cold", cold_s), ("warm", warm_s)):
        row[f"compile_{name}_ms"] = seconds * 1e3
        row[f"break_even_{name}"] = max(math.ceil(seconds * 1e6 / saving_us), 1) if saving_us > 0 else None
    return row


def _kernels(plan: Plan) -> set[Kernel]:
    return {launch.kernel for lane in plan for launch in lane}


def _load_s(device: Device, bench: Bench, plan: Plan) -> float:
    """Some drivers compile only at the first launch, so this is how much longer that takes than the second."""
    for kernel in _kernels(plan):
        device.unload(kernel)
    times = [time.perf_counter()]
    for _ in range(2):
        bench.launch(plan)
        times.append(time.perf_counter())
    return max((times[1] - times[0]) - (times[2] - times[1]), 0.0)


def _never_seen(plan: Plan) -> Plan:
    """The same OpenCL kernels under new names, which no cache of the driver's can hold."""
    renamed = {}
    for kernel in _kernels(plan):
        name = f"warplab_{uuid.uuid4().hex}"
        renamed[kernel] = replace(kernel, name=name, code=f"#define {kernel.name} {name}\n{kernel.code}")
    return tuple(tuple(replace(launch, kernel=renamed[launch.kernel]) for launch in lane) for lane in plan)
