"""The address map, and the pool that buffers come from."""

from typing import NamedTuple

import numpy as np

POOL_START = 0x7F20_0000_0000
GRANULE_BYTES = 512
# The generic address of each space's address 0.
WINDOWS = {"shared": 0x7F40_0100_0000, "local": 0x7F50_0200_0000, "const": 0x7F60_0000_0000, "param": 0x7F70_0000_0000}
WINDOW_BYTES = 1 << 24
# As on sm_90, where the system keeps the first KiB.
SHARED_START = 1024
_GARBAGE = np.random.default_rng(0).integers(1, 256, 4099, np.uint8)


def aligned(offset, alignment):
    return -(-offset // alignment) * alignment


def aligned_bytes(nbytes):
    """Zeros that a 128-bit access of the host may use."""
    return np.zeros(aligned(nbytes, 16) // 16, np.complex128).view(np.uint8)[:nbytes]


class Allocation(NamedTuple):
    ptr: int
    nbytes: int


class Pool:
    """Nothing is ever freed."""

    def __init__(self):
        self.used = 0
        self.contents = aligned_bytes(1 << 20)
        # How many bytes of each granule belong to an allocation.
        self.granule_bytes = np.zeros(0, np.uint16)

    def allocate(self, nbytes):
        start, size = self.used, aligned(nbytes, GRANULE_BYTES)
        self.used += size
        if self.used > len(self.contents):
            old, self.contents = self.contents, aligned_bytes(2 * self.used)
            self.contents[:start] = old[:start]
        self.contents[start : self.used] = np.resize(_GARBAGE, size)
        own = np.minimum(np.arange(nbytes, 0, -GRANULE_BYTES), GRANULE_BYTES).astype(np.uint16)
        self.granule_bytes = np.concatenate([self.granule_bytes, own])
        return Allocation(POOL_START + start, nbytes)

    def view(self, allocation):
        """Good until the next allocation."""
        return self.contents[allocation.ptr - POOL_START :][: allocation.nbytes]
