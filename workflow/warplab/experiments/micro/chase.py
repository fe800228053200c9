"""The latency of dependent loads: one thread follows a cycle of pointers."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from warplab.backends.base import Kernel
from warplab.errors import WrongResult
from warplab.experiments.micro.report import Reading
from warplab.experiments.micro.rig import Loop, entry
from warplab.experiments.micro.routes import Route

_LOADS_PER_TURN = 32
_TIMED_TURNS = 256
# Nearer caches do not outlast a launch, so a chain that could fit in one gets a whole lap in every launch.
_MAX_NEAR_BYTES, _MAX_NEAR_NODES = 512 << 10, 4096
_WARM_TURNS_OF_A_LONG_CHAIN = 64
_DEFINES = {"LOADS_PER_TURN": _LOADS_PER_TURN}


def table_of(offsets: np.ndarray, nbytes: int = 0) -> np.ndarray:
    """The 32-bit words of at least `nbytes`, in which each node holds the next one's offset."""
    # A compiler would fold a table of zeros.
    words = np.full(max(nbytes, offsets.max() + 8) // 4, 4, np.uint32)
    words[offsets // 4] = np.roll(offsets, -1)
    return words


class Chase:
    def __init__(self, route: Route) -> None:
        self.route, self.rig = route, route.rig
        self._offsets = np.array([0, 8])
        claims = [route.claim("chase", _LOADS_PER_TURN)]
        self._kernel = route.build("chase.cl", "chase", claims, _DEFINES, table_of(self._offsets, 1024))
        route.allocate()
        self._max_nodes = 0

    def link(self, offsets: np.ndarray, reader: Kernel | None = None) -> None:
        """Makes a cycle of the nodes, for the chase or another `reader`, and leaves the caches as two laps would."""
        rig, route, self._offsets = self.rig, self.route, offsets
        assert offsets.max() < route.nbytes
        rig.put("state", np.array([offsets[0], 0], np.uint64))
        if route.is_compiled_in:
            self._kernel = route.build("chase.cl", "chase", (), _DEFINES, table_of(offsets, 1024))
            return
        if len(offsets) > self._max_nodes:
            self._max_nodes = 2 * len(offsets)
            rig.allocate("offsets", 8 * self._max_nodes)
        rig.put("offsets", offsets)
        route.write(entry(self._kernel, "link_nodes"), "nodes", "offsets", count=len(offsets))
        route.hand_to(reader or self._kernel)
        args, threads = ("clocks", route.source, "offsets", len(offsets)), rig.block_threads(512)
        for _ in range(0 if reader else 2):
            rig.enqueue(rig.launch(entry(self._kernel, "touch"), *args, threads=threads, symbols=route.symbols))

    def latency(self, offsets: np.ndarray, afresh: Callable[[int], np.ndarray] | None = None) -> Reading:
        """`afresh` gives a chain of the same length for each sample, by its number."""
        self.link(offsets)
        is_near = len(offsets) <= _MAX_NEAR_NODES or offsets.max() < _MAX_NEAR_BYTES
        warm = -(-len(offsets) // _LOADS_PER_TURN) if is_near else _WARM_TURNS_OF_A_LONG_CHAIN
        args, symbols = (self.route.source, "state"), self.route.symbols
        self._loop = Loop(self._kernel, args, _LOADS_PER_TURN, _TIMED_TURNS, warm, symbols=symbols)
        if afresh:

            def relink(sample: int) -> None:
                self._verify()
                self.link(afresh(sample))

            self._loop = replace(self._loop, before_sample=relink)
        reading = self.rig.time(self._loop)
        self._verify()
        return reading

    def again_by_events(self) -> Reading:
        reading = self.rig.nanoseconds(self._loop)
        self._verify()
        return reading

    def _verify(self) -> None:
        offset, turns = self.rig.get("state", np.uint64, 2).tolist()
        if offset != self._offsets[turns * _LOADS_PER_TURN % len(self._offsets)]:
            raise WrongResult(f"the chase through {len(self._offsets)} nodes did not end at the node that it should")
