"""Which units share a cache: those whose reads evict what a thread has just put there."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from warplab.errors import Unresolved
from warplab.experiments.micro.report import Curve, Topic
from warplab.experiments.micro.rig import ROUNDS, Loop, Rig

QUANTITIES = ("SMs that share it", "warps that share it")
_WARP_THREADS = 32
# Two for each of an SM's four schedulers.
_WARPS = 8
_EVICTED_SHARE = 0.5
# SMs are disabled by the pair, so only larger groups differ in size.
_PAIR = 2


class Seats(NamedTuple):
    """The arguments of turns.h's DUEL, after its flags."""

    victim_sm: int
    rival_sm: int
    rival_thread: int = 0


def within(sm: int, warp: int) -> Seats:
    return Seats(sm, sm, warp * _WARP_THREADS)


@dataclass(frozen=True)
class Duel:
    """A kernel of turns.h. In `loop(seats, acts)`, a rival that does not act only answers."""

    rig: Rig
    loop: Callable[[Seats, bool], Loop]
    # What a miss adds to one operation.
    miss_cycles: float

    def evicts(self, curve: Curve, x: int, series: str, seats: Seats, undisturbed: float) -> bool:
        return self.cycles(curve, x, series, seats) > undisturbed + _EVICTED_SHARE * self.miss_cycles

    def cycles(self, curve: Curve, x: int, series: str, seats: Seats, acts: bool = True) -> float:
        self.rig.put("flags", np.zeros(ROUNDS + 1, np.uint32))
        # They stay 0 unless both threads come.
        self.rig.put("clocks", np.zeros(ROUNDS + 1, np.uint64))
        loop = replace(self.loop(seats, acts), blocks=self.rig.info.compute_units, threads=_WARPS * _WARP_THREADS)
        reading = self.rig.cycles(loop)
        if not all(reading.samples):
            raise Unresolved(f"SMs {seats.victim_sm} and {seats.rival_sm} did not both come within the bounded spin")
        return self.rig.report.point(curve, x, reading, series).value

    def undisturbed(self, curve: Curve, sm: int) -> float:
        return self.cycles(curve, sm, "no rival", within(sm, warp=1), acts=False)


def tell_sharers(topic: Topic, duel: Duel, curve: Curve) -> None:
    undisturbed = duel.undisturbed(curve, 0)
    warps = [warp for warp in range(1, _WARPS) if duel.evicts(curve, warp, "warp", within(0, warp), undisturbed)]
    if not warps:
        raise Unresolved("not even the other warps of its block evict what a thread has read")
    sizes = _group_sizes(duel, curve, undisturbed)
    # The largest, because which group has lost SMs differs between cards of one model.
    topic.count(QUANTITIES[0], max(sizes), "SMs")
    if len(sizes) > 1:
        topic.finding("SMs by group", ", ".join(map(str, sizes)))
    some = f"of the first {_WARPS}: {', '.join(map(str, [0, *warps]))}"
    topic.finding(QUANTITIES[1], "all of an SM" if len(warps) == _WARPS - 1 else some)


def _group_sizes(duel: Duel, curve: Curve, undisturbed: float) -> list[int]:
    """In the order of each group's first SM. A first group of at most a pair stands for all."""
    left = list(range(duel.rig.info.compute_units))
    sizes: list[int] = []
    while left:
        victim, *rivals = left
        if sizes:
            undisturbed = duel.undisturbed(curve, victim)
        series = f"against SM {victim}"
        left = [sm for sm in rivals if not duel.evicts(curve, sm, series, Seats(victim, sm), undisturbed)]
        sizes.append(1 + len(rivals) - len(left))
        if sizes[0] <= _PAIR:
            break
    return sizes
