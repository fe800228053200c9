"""TLB reach and page size: a fixed number of cached lines, spread over more and more memory."""

from itertools import pairwise

import numpy as np

from warplab.errors import DeviceFault, Unresolved
from warplab.experiments.micro import patterns
from warplab.experiments.micro.chase import Chase
from warplab.experiments.micro.report import Curve, Reading, pooled
from warplab.experiments.micro.rig import Rig
from warplab.experiments.micro.routes import Route
from warplab.experiments.micro.sweep import sweep
from warplab.inference.levels import CPU_RULES, GPU_RULES, Level, Rules
from warplab.inference.steps import first_after, step_up
from warplab.measure.statistics import Estimate

# More than an L1 holds and fewer than an L2 does: the L1 of a GPU is reached with no translation.
_NODES = {"GPU": 8192, "CPU": 2048, "other": 2048}
_MIN_PAGE_BYTES, _MAX_PAGE_BYTES = 1024, 64 << 20
# A GPU's TLB miss adds only a few percent to an L2 hit.
_FLOOR_SHARE = {"GPU": 0.93}
# Some lines are nearer than others by more than a miss adds, so every sample draws new ones, and there are many.
_GPU_READINGS = 3
_PAIRED_SPAN = 8
_HALVINGS = 4


def measure(rig: Rig) -> None:
    curve, nodes, line = Curve("TLB latency", "B"), _NODES[rig.info.kind], rig.sizes["latency_stride_bytes"]
    with rig.report.about("TLB 1", "reach", "miss latency", "page", curve=curve):
        if rig.sizes["tlb_max_bytes"] < 4 * nodes * line:
            raise Unresolved(f"tlb_max_bytes is below {4 * nodes * line}")
        chase = _largest_chase(rig, rig.sizes["tlb_max_bytes"])
        last = chase.route.nbytes

        def latency_at(span: int) -> Reading:
            def draw(_sample: int = 0) -> np.ndarray:
                return patterns.scattered(span, span // nodes, line, rig.rng)

            if rig.info.kind != "GPU":
                return chase.latency(draw())
            return pooled([chase.latency(draw(), draw) for _ in range(_GPU_READINGS if rig.has_ptx else 1)])

        rules = Rules(CPU_RULES.min_ratio) if rig.info.kind == "CPU" else GPU_RULES
        # Closer together at the end, where an edge would else have one point past it, like an outlier.
        spans = [
            *patterns.geometric(nodes * line, last - nodes * line, 2),
            *np.linspace(0.85, 1, 6) * (last - nodes * line),
        ]
        levels = sweep(rig, curve, latency_at, spans, nodes * line, rules, _FLOOR_SHARE.get(rig.info.kind, 0))
        if len(levels) == 1:
            raise Unresolved(f"no edge up to {last} bytes")
        for number, (level, beyond) in enumerate(pairwise(levels), start=1):
            assert level.capacity_bytes
            name, hit, miss = f"TLB {number}", level.latency, beyond.latency
            with rig.report.about(name, "miss latency", curve=curve) as topic:
                topic.value("reach", level.capacity_bytes, "B")
                if beyond.first_bytes == beyond.last_bytes:
                    raise Unresolved("the sweep ends on the edge")
                penalty = Estimate(miss.value - hit.value, miss.low - hit.high, miss.high - hit.low)
                topic.value("miss latency", penalty, rig.unit)
            with rig.report.about(name, "page", curve=(pairs := Curve(f"{name} page", "B"))) as topic:
                topic.value("page", _page(chase, pairs, level, beyond), "B")


def _largest_chase(rig: Rig, nbytes: int, halvings: int = _HALVINGS) -> Chase:
    """Over less than `nbytes` where a display or another program holds some of the device's memory."""
    alignment = min(_MAX_PAGE_BYTES, 1 << (nbytes // 8).bit_length())
    try:
        chase = Chase(Route(rig, "bypass" if rig.has_ptx else "global", nbytes, alignment, large_pages=False))
        # OpenCL allocates at the first use.
        chase.link(patterns.in_sequence(2 * patterns.NODE_BYTES, patterns.NODE_BYTES))
        rig.device.finish()
    except DeviceFault:
        if not halvings:
            raise
        return _largest_chase(rig, nbytes // 2, halvings - 1)
    return chase


def _page(chase: Chase, curve: Curve, level: Level, beyond: Level) -> Estimate:
    """What one entry covers: the least distance from a load that missed at which the next load misses too."""
    rig, nodes, line = chase.rig, _NODES[chase.rig.info.kind], chase.rig.sizes["latency_stride_bytes"]
    span = 1 << int(min(_PAIRED_SPAN * level.last_bytes, beyond.last_bytes)).bit_length() - 1
    if span < 2 * level.last_bytes:
        raise Unresolved("the sweep ends too soon after the edge")
    latencies = {}
    for distance in patterns.powers_of_two(_MIN_PAGE_BYTES, min(span // 4, _MAX_PAGE_BYTES)):
        offsets = patterns.in_pairs(patterns.scattered(span, max(2 * span // nodes, line), line, rig.rng), distance)
        latencies[distance] = rig.report.point(curve, distance, chase.latency(offsets)).value
    return first_after(step_up(latencies, (level.latency.value + 3 * max(latencies.values())) / 4))
