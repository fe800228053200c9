"""A GPU whose schedule and clocks are known, so that the trace's probes are tested without a real one."""

import numpy as np
from ptx_machine import PtxMachine

SMS = 3
CYCLES_PER_NS = 2
TIMER_TICK_NS = 32
# Each counter wraps around early in a launch: two of the clocks at 44 and 32 bits, and the timer at 32.
_CLOCK_STARTS = (2**44 - 300, 2**32 - 500, 7 << 40)
_TIMER_START = 2**60 - 256


class EmulatedGpu(PtxMachine):
    """One warp runs at a time, an instruction a cycle, and its earliest threads first: so no thread may spin.

    With a `seed`, threads that have diverged run in a random order, and meet again only by chance.
    """

    def __init__(self, seed=None):
        super().__init__(seed, compute_units=SMS)
        # When each thread block of the last launch began and ended.
        self.block_ns = {}

    def enqueue(self, launch, buffers):
        # The harness's own kernels have no name in their source.
        if not launch.kernel.source.kernel:
            return super().enqueue(launch, buffers)
        cycles = np.zeros((launch.geometry.blocks, 2), np.uint64)
        self._run(
            launch,
            buffers,
            block_cycles=cycles,
            clock_starts=np.array(_CLOCK_STARTS, np.uint64),
            timer_start=_TIMER_START,
            timer_tick_ns=TIMER_TICK_NS,
            cycles_per_ns=CYCLES_PER_NS,
        )
        self.block_ns = dict(enumerate((cycles / CYCLES_PER_NS).tolist()))
