"""Where the blocks of several launches lie in one merged launch."""

from collections.abc import Sequence
from dataclasses import dataclass

from warplab.errors import Refusal
from warplab.workload.model import Geometry

# CUDA's limits on a grid's first and second dimension; block numbers are 32-bit.
_MAX_SLOTS = 2**31 - 1
MAX_ROUNDS = 65535
# A thread has at most 255 registers, so a block of this size can be launched however an edit has grown the kernel.
THREADS_THAT_ALWAYS_FIT = 256


@dataclass(frozen=True)
class Share:
    """One part's columns of the merged grid. Its block number is `round * slots + slot - first_slot`."""

    geometry: Geometry
    first_slot: int
    slots: int


@dataclass(frozen=True)
class BlockLayout:
    """A grid of slots by rounds, so that a block finds its part with one comparison and no division.

    One round puts the parts one after another; many rounds interleave them. Where the parts' blocks differ in shape,
    the merged block is a flat one of the largest size, and the threads that a part does not need leave at once.

    A part's sizes are computed from the merged launch's own, never written as constants: the compiler would
    specialize on those, and that gain is not fusion's.
    """

    shares: tuple[Share, ...]
    geometry: Geometry

    @classmethod
    def of(cls, parts: Sequence[Geometry], rounds: int) -> "BlockLayout":
        shares, first_slot = [], 0
        for part in parts:
            shares.append(Share(part, first_slot, slots=-(-part.blocks // rounds)))
            first_slot += shares[-1].slots
        if first_slot * rounds > _MAX_SLOTS:
            raise Refusal(f"the kernels have {first_slot * rounds} blocks together, and one grid holds {_MAX_SLOTS}")
        same_shape = len({part.block for part in parts}) == 1
        block = parts[0].block if same_shape else (max(part.block_threads for part in parts), 1, 1)
        return cls(tuple(shares), Geometry((first_slot, rounds, 1), block))
