"""The cache levels behind the global, read-only, texture and constant paths."""

from collections.abc import Sequence
from dataclasses import asdict
from functools import partial

import numpy as np

from warplab.errors import Unresolved, Unsupported
from warplab.experiments.micro import patterns, sharing
from warplab.experiments.micro.cache_shape import Cache
from warplab.experiments.micro.chase import Chase, table_of
from warplab.experiments.micro.report import Curve, Reading, Report, pooled, rounded
from warplab.experiments.micro.rig import Loop, Rig
from warplab.experiments.micro.routes import CONSTANT_BYTES, Route
from warplab.experiments.micro.sizes import past_the_caches
from warplab.experiments.micro.stream import bandwidth
from warplab.experiments.micro.sweep import sweep, tell_level
from warplab.experiments.task import ok
from warplab.inference.levels import CPU_RULES, GPU_RULES, Level
from warplab.measure.conditions import Watch
from warplab.results.records import Row

_PREFIX = {"global": "", "readonly": "read-only ", "texture": "texture ", "constant": "constant "}
# Past their first level these are in the global path's caches, and only their latency is their own.
_INTO_THE_L2 = ("readonly", "texture")
_SHAPE = ("line", "sector", "ways", "bandwidth")
_CONSTANT_MIN_BYTES, _CONSTANT_STRIDE = 256, 64
_WITHIN_ANY_L1 = 8 << 10
_FAR = "L2 far"
# Where a larger working set lies in physical memory moves the edge of the L2 by several percent,
# so a GPU takes many samples, each at another place.
_MIN_MOVED_BYTES, _MOVED_READINGS = 4 << 20, 3
# A larger chain takes long to link, and is past the caches that a CPU's threads fight over.
_MAX_REPEATED_BYTES = 8 << 20
# Of a capacity. Past the first level, the working set must also overflow the level before.
_FIRST_STREAMED_SHARE, _STREAMED_SHARE = 0.5, 0.75
# More than any L1.
_RIVAL_BYTES = 1 << 20
_DUEL_LOADS_PER_TURN = 8


def measure(rig: Rig, path: str) -> None:
    sizes, prefix = rig.sizes, _PREFIX[path]
    first, last, stride = sizes["latency_min_bytes"], sizes["latency_max_bytes"], sizes["latency_stride_bytes"]
    if path == "constant":
        first, last, stride = _CONSTANT_MIN_BYTES, CONSTANT_BYTES, _CONSTANT_STRIDE
    curve = Curve(f"{prefix}latency", "B")
    with rig.report.about(f"{prefix}L1", "latency", "capacity", *_SHAPE, *sharing.QUANTITIES, curve=curve):
        if path != "global":
            rig.need_gpu("has only one path to memory")
        if path == "readonly":
            rig.need_ptx("a choice of load instruction")
        nbytes = last if path == "constant" else last + stride
        chase = Chase(Route(rig, path, nbytes))
        wanted = patterns.geometric(first, last, sizes["latency_points_per_octave"])
        rules = CPU_RULES if rig.info.kind == "CPU" else GPU_RULES
        levels = sweep(
            rig, curve, partial(_latency, chase, stride), wanted, stride, rules, max_repeated=_MAX_REPEATED_BYTES
        )
        names = [prefix + name for name in _level_names(rig, path, levels)]
        for index, (name, level) in enumerate(zip(names, levels, strict=True)):
            if index and path in _INTO_THE_L2:
                with rig.report.about(name, curve=curve) as topic:
                    topic.value("latency", level.latency, rig.unit)
                continue
            is_last_cache = path == "global" and names[index + 1 :] == ["DRAM"]
            tell_level(rig.report, name, level, curve, rig.unit, rig.info.last_cache_bytes if is_last_cache else None)
        caches = [Cache(name, chase, *pair) for name, *pair in zip(names, levels, levels[1:], strict=False)]
        for index, cache in enumerate(caches[:1] if path in _INTO_THE_L2 else caches):
            _tell_shape(cache, caches[0] if index else None)
        if caches:
            caches[0].stride_families(Curve(f"{caches[0].name} strides", "B"))
            _tell_sharing(caches[0], stride)
        if names[-1] != f"{prefix}DRAM":
            _tell_open_ended(chase, names[-1], levels[-1])


def _latency(chase: Chase, stride: int, span: int) -> Reading:
    rig = chase.rig
    watch = Watch(rig.info)
    offsets, route = patterns.shuffled(span, stride, rig.rng), chase.route
    places = (route.nbytes - span) // route.alignment + 1
    # A working set that fills much of the buffer is far past the last edge.
    if rig.info.kind == "GPU" and route.path == "global" and _MIN_MOVED_BYTES <= span <= route.nbytes / 4:

        def moved(_sample: int) -> np.ndarray:
            return offsets + rig.rng.integers(places) * route.alignment

        reading = pooled([chase.latency(offsets, moved) for _ in range(_MOVED_READINGS if rig.has_ptx else 1)])
    else:
        reading = chase.latency(offsets)
    if chase.route.path == "global":
        # Both ways of timing, so that every run on NVIDIA tests the one that other devices rely on.
        by_events = reading
        if rig.has_ptx:
            by_events = rig.report.keep(f"latency, {span} B", chase.again_by_events())
        watch.look()
        row = {"working_set_bytes": span, "stride_bytes": stride, "samples": len(reading.samples)}
        row |= rounded(by_events.each, "latency_ns") | rounded(reading.each, f"latency_{reading.unit}")
        _add_row(rig.report, row | asdict(watch.finish()) | ok([]))
    return reading


def _add_row(report: Report, row: Row) -> None:
    """In order of size, and only the quickest of each."""
    rows = sorted([*report.tables.get("micro_latency", []), row], key=lambda row: -row["latency_ns"])
    by_size = {row["working_set_bytes"]: row for row in rows}
    report.tables["micro_latency"] = [by_size[size] for size in sorted(by_size)]


def _level_names(rig: Rig, path: str, levels: Sequence[Level]) -> list[str]:
    """`L1` and `DRAM` only where the sweep is wide enough to have met them."""
    info, sizes = rig.info, rig.sizes
    starts_late = path != "constant" and sizes["latency_min_bytes"] > _WITHIN_ANY_L1
    names = [f"{'level ' if starts_late else 'L'}{number}" for number in range(1, len(levels) + 1)]
    if path == "constant":
        # As Jia et al. named it: constant misses go on to the L2 of all paths.
        return [{"L2": "L1.5", "L3": "L2"}.get(name, name) for name in names] if info.runs_ptx else names
    if len(levels) > 1 and sizes["latency_max_bytes"] >= past_the_caches(info) / 2:
        names[-1] = "DRAM"
        capacities = [level.capacity_bytes.value for level in levels if level.capacity_bytes]
        # NVIDIA has no L3: from the A100 on, an SM reaches the other half of a large L2 more slowly.
        if info.capability >= 80 and not starts_late and len(levels) == 4 and capacities[2] < 3 * capacities[1]:
            names[1:3] = "L2 near", _FAR
    return names


def _tell_shape(cache: Cache, first: Cache | None) -> None:
    """`first` is the nearest level, if this is another."""
    rig, name = cache.chase.rig, cache.name
    with rig.report.about(name, "bandwidth") as topic:
        if name == _FAR:
            raise Unsupported("an SM keeps a near copy of what it reads, so a stream that fits measures the near half")
        inside = cache.capacity * (_STREAMED_SHARE if first else _FIRST_STREAMED_SHARE)
        topic.rate("bandwidth", bandwidth(cache.chase.route, inside, first.capacity if first else None), "GB/s")
    if first:
        with rig.report.about(name, *sharing.QUANTITIES):
            raise Unsupported("too large to evict within a bounded spin; on NVIDIA, `partitions` maps the L2 by SM")
    if first and rig.info.kind == "CPU":
        with rig.report.about(name, "line", "sector", "ways"):
            raise Unresolved("past its first level, a CPU prefetches the neighbours of a line")
        return
    with rig.report.about(name, "line", "sector", curve=(curve := Curve(f"{name} line", "B"))) as topic:
        line = cache.line(curve)
        if rig.info.kind == "CPU" and cache.line(curve, "again") != line:
            raise Unresolved("two probes gave different lines")
        topic.value("line", line, "B", rig.info.cache_line_bytes if cache.chase.route.path == "global" else None)
        topic.curve = curve = Curve(f"{name} sector", "B")
        topic.value("sector", cache.sector(curve, int(line.value)), "B")
    with rig.report.about(name, "ways") as topic:
        if first:
            raise Unresolved("a few nodes stay in the nearer cache, and physical addresses choose this one's sets")
        topic.curve = curve = Curve(f"{name} ways", "nodes")
        topic.value("ways", cache.ways(curve), "ways")


def _tell_open_ended(chase: Chase, name: str, level: Level) -> None:
    """The last level of a sweep that does not reach memory."""
    with chase.rig.report.about(name, *_SHAPE, *sharing.QUANTITIES) as topic:
        if chase.route.path != "constant":
            raise Unresolved("the sweep does not overflow it")
        topic.rate("bandwidth", bandwidth(chase.route, level.last_bytes / 2), "GB/s")
        raise Unresolved("constant memory is too small to overflow it")


def _tell_sharing(cache: Cache, stride: int) -> None:
    chase, rig = cache.chase, cache.chase.rig
    curve, with_l1 = Curve(f"{cache.name} sharing", "rival"), "storage shared with L1"
    quantities = [*sharing.QUANTITIES, *([with_l1] if chase.route.path != "global" else [])]
    with rig.report.about(cache.name, *quantities, curve=curve) as topic:
        rig.need_ptx("a cycle counter and the SM's number")
        turns = max(int(cache.capacity / 2) // (stride * _DUEL_LOADS_PER_TURN), 1)
        own_bytes = turns * _DUEL_LOADS_PER_TURN * stride
        rival_bytes = min(int(2 * cache.capacity), chase.route.nbytes - own_bytes)
        offsets = patterns.shuffled(own_bytes, stride, rig.rng)
        words = table_of(offsets, own_bytes + rival_bytes)
        claim = chase.route.claim("contend", _DUEL_LOADS_PER_TURN)
        kernel = chase.route.build("contend.cl", "contend", [claim], words=words)
        chase.link(offsets, kernel)
        rig.allocate("other", own_bytes + _RIVAL_BYTES)

        def loop(seats: sharing.Seats, acts: bool, other: str | None = None) -> Loop:
            read_bytes = acts * (_RIVAL_BYTES if other else rival_bytes)
            args = ("flags", *seats, chase.route.source, own_bytes, read_bytes, other)
            return Loop(kernel, args, _DUEL_LOADS_PER_TURN, turns, turns, symbols=chase.route.symbols)

        miss_cycles = cache.latency_at(1) - cache.latency_at(0)
        sharing.tell_sharers(topic, sharing.Duel(rig, loop, miss_cycles), curve)
        if with_l1 in quantities:
            duel = sharing.Duel(rig, partial(loop, other="other"), miss_cycles)
            evicted = duel.evicts(curve, 1, "global loads", sharing.within(0, warp=1), duel.undisturbed(curve, 0))
            topic.finding(with_l1, "yes" if evicted else "no")
