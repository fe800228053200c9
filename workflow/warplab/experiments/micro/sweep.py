"""Finds the levels of a hierarchy with few points: a coarse sweep, and then more around each edge."""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace

from warplab.errors import Unresolved
from warplab.experiments.micro.report import Curve, Reading, Report
from warplab.experiments.micro.rig import Rig
from warplab.inference.levels import GPU_RULES, Level, Rules, find_levels, sizes_to_refine
from warplab.measure.statistics import Estimate

_REFINEMENTS = {"GPU": 5, "CPU": 2, "other": 2}
_FEWEST_POINTS = 3
# Other threads share a CPU's nearer caches for seconds at a time. So sizes are measured in several passes, and the
# quickest counts.
_CPU_PASSES = 3


def sweep(
    rig: Rig,
    curve: Curve,
    read: Callable[[int], Reading],
    sizes: Iterable[float],
    granule: int,
    rules: Rules = GPU_RULES,
    floor_share: float = 0.0,
    max_repeated: float = math.inf,
) -> list[Level]:
    """Sizes are rounded to multiples of `granule`. Taking off `floor_share` of the least time lifts small steps."""
    latencies: dict[int, float] = {}
    for _ in range(1 + _REFINEMENTS[rig.info.kind]):
        new = sorted({max(round(size / granule), 1) * granule for size in sizes} - latencies.keys())
        readings = {size: [read(size)] for size in new}
        for size in new * (_CPU_PASSES - 1) if rig.info.kind == "CPU" else ():
            if size <= max_repeated:
                readings[size].append(read(size))
        for size in new:
            quickest, *others = sorted(readings[size], key=lambda reading: reading.each)
            latencies[size] = rig.report.point(curve, size, quickest).value
            for other in others:
                rig.report.keep(f"{curve.name}, {size} B, a slower pass", other)
        if len(latencies) < _FEWEST_POINTS:
            raise Unresolved(f"the sweep has fewer than {_FEWEST_POINTS} sizes")
        floor = floor_share * min(latencies.values())
        lifted = [latency - floor for latency in latencies.values()]
        sizes = sizes_to_refine(list(latencies), lifted, rules)
    levels = find_levels(list(latencies), lifted, rules)
    return [replace(level, latency=Estimate(*(bound + floor for bound in level.latency))) for level in levels]


def tell_level(
    report: Report, name: str, level: Level, curve: Curve, unit: str, reported_bytes: int | None = None
) -> None:
    with report.about(name, "latency", "capacity", curve=curve) as topic:
        if level.first_bytes == level.last_bytes:
            raise Unresolved("the sweep ends before its plateau")
        topic.value("latency", level.latency, unit)
        if level.capacity_bytes:
            topic.value("capacity", level.capacity_bytes, "B", reported_bytes)
        elif not name.endswith("DRAM"):
            raise Unresolved("no edge before the end of the sweep")
