"""Which units share a cache: those whose reads evict what the first thread has just put there."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from warplab.errors import Unresolved
from warplab.experiments.micro.report import Curve, Topic
from warplab.experiments.micro.rig import ROUNDS, Loop, Rig

QUANTITIES = ("SMs that share it", "warps that share it")
_WARP_THREADS = 32
# Two for each of an SM's four schedulers.
_WARPS = 8
_EVICTED_SHARE = 0.5


@dataclass(frozen=True)
class Duel:
    """A kernel of turns.h. `loop(block, thread, acts)` has that thread as its rival, which else only answers."""

    rig: Rig
    loop: Callable[[int, int, bool], Loop]
    # What a miss adds to one operation.
    miss_cycles: float

    def evicts(self, curve: Curve, x: int, series: str, block: int, warp: int, undisturbed: float) -> bool:
        return self.cycles(curve, x, series, block, warp) > undisturbed + _EVICTED_SHARE * self.miss_cycles

    def cycles(self, curve: Curve, x: int, series: str, block: int, warp: int, acts: bool = True) -> float:
        self.rig.put("flags", np.zeros(ROUNDS + 1, np.uint32))
        loop = self.loop(block, warp * _WARP_THREADS, acts)
        reading = self.rig.cycles(replace(loop, blocks=self.rig.info.compute_units, threads=_WARPS * _WARP_THREADS))
        if not all(reading.samples):
            raise Unresolved(f"warp {warp} of block {block} did not answer within the bounded spin, or shared an SM")
        return self.rig.report.point(curve, x, reading, series).value

    def undisturbed(self, curve: Curve) -> float:
        return self.cycles(curve, 0, "no rival", 0, 1, acts=False)


def tell_sharers(topic: Topic, duel: Duel, curve: Curve) -> None:
    undisturbed = duel.undisturbed(curve)
    warps = [warp for warp in range(1, _WARPS) if duel.evicts(curve, warp, "warp", 0, warp, undisturbed)]
    if not warps:
        raise Unresolved("not even the other warps of its block evict what a thread has read")
    blocks = range(1, duel.rig.info.compute_units)
    topic.count(QUANTITIES[0], 1 + sum(duel.evicts(curve, b, "block", b, 0, undisturbed) for b in blocks), "SMs")
    some = f"of the first {_WARPS}: {', '.join(map(str, [0, *warps]))}"
    topic.finding(QUANTITIES[1], "all of an SM" if len(warps) == _WARPS - 1 else some)
