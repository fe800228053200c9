"""Warp width, and what happens when the threads of a warp take different paths."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from warplab.experiments.micro import patterns
from warplab.experiments.micro.audit import Claim
from warplab.experiments.micro.report import Curve, Topic
from warplab.experiments.micro.rig import Loop, Rig, entry
from warplab.inference.steps import first_after, halfway, step_down
from warplab.measure.statistics import Estimate

_PATHS = 32
_STEPS_PER_ROUND, _ROUNDS_PER_PATH = 32, 16
_BLOCK_THREADS = 256
_MIN_DIVERGENCE_COST = 1.4
_MAX_SPINS = 1 << 14
_COST, _ORDER, _TOKEN = f"cost of {_PATHS} paths", "order of paths", "waiting for a thread of the same warp"


def measure(rig: Rig) -> None:
    by_run, by_paths = Curve("warp width", "threads"), Curve("divergence", "paths")
    with rig.report.about("warp", "width", _COST, _ORDER, "reconvergence", _TOKEN):
        rig.need_gpu("runs no threads in lockstep")
        claim = Claim("divergence", "diverge", r"mad\.|mul\.", "IMAD|XMAD", _PATHS * _STEPS_PER_ROUND)
        kernel = rig.build("divergence.cl", "diverge", {"STEPS_PER_ROUND": _STEPS_PER_ROUND}, [claim])
        threads, warp = rig.block_threads(_BLOCK_THREADS), rig.info.warp_size or _PATHS
        rig.allocate("stamps", 3 * 8 * threads)

        def loop(paths: int, run: int, threads: int) -> Loop:
            args = (paths, run, _ROUNDS_PER_PATH, "stamps")
            return Loop(kernel, args, _ROUNDS_PER_PATH * _STEPS_PER_ROUND, 8, threads=threads)

        with rig.report.about("warp", "width", curve=by_run) as topic:
            runs = patterns.powers_of_two(1, threads // 2)
            times = {run: rig.report.point(by_run, run, rig.time(loop(2, run, threads))).value for run in runs}
            step = step_down(times, halfway(times, _MIN_DIVERGENCE_COST))
            topic.value("width", first_after(step), "threads", rig.info.warp_size)
        with rig.report.about("warp", _COST, curve=by_paths) as topic:
            costs = [rig.report.point(by_paths, n, rig.time(loop(n, 1, warp))) for n in range(1, _PATHS + 1)]
            one, every = costs[0], costs[-1]
            topic.value(
                _COST, Estimate(every.value / one.value, every.low / one.high, every.high / one.low), "times one"
            )
        with rig.report.about("warp", _ORDER, "reconvergence") as topic:
            rig.need_ptx("a cycle counter and the mask of active threads")
            _tell_order(rig, topic, loop)
        with rig.report.about("warp", _TOKEN) as topic:
            rig.enqueue(rig.launch(entry(kernel, "pass_token"), "stamps", _MAX_SPINS, threads=warp))
            served = int(rig.get("stamps", np.uint32, warp).sum())
            stuck = f"deadlocks: {warp - served} of {warp} threads gave up after {_MAX_SPINS} spins"
            topic.finding(_TOKEN, f"works: all {warp} threads got their turn" if served == warp else stuck)


def _tell_order(rig: Rig, topic: Topic, loop: Callable[[int, int, int], Loop]) -> None:
    rig.enqueue(rig.launch_of(loop(_PATHS, 1, _PATHS), 1))
    entered, left, masks = rig.get("stamps", np.uint64, 3 * _PATHS).reshape(-1, 3).T.tolist()
    topic.finding(_ORDER, describe_order(entered, left))
    for lane in range(_PATHS):
        start = entered[lane] - min(entered)
        span = Estimate(start, start, left[lane] - min(entered))
        rig.report.plot(Curve("order of paths", "lane"), lane, span, "cycles")
    together = min(mask.bit_count() for mask in masks)
    apart = f"none: as few as {together} threads go on together after the branch"
    topic.finding("reconvergence", "at the end of the branch" if together == _PATHS else apart)


def describe_order(entered: list[int], left: list[int]) -> str:
    lanes = sorted(range(len(entered)), key=entered.__getitem__)
    how = "one after the other" if all(left[a] <= entered[b] for a, b in pairwise(lanes)) else "overlapping"
    known = {"lowest lane first": sorted(lanes), "highest lane first": sorted(lanes, reverse=True)}
    order = next((name for name, other in known.items() if other == lanes), f"lanes {' '.join(map(str, lanes))}")
    return f"{how}, {order}"
