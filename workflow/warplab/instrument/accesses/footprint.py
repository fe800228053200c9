"""Which sectors of a workload's arrays a launch has read, and which it has written.

The arrays are laid end to end, and each sector has two bits there. A probe counts the bits that it is the first to set.
"""

from collections.abc import Mapping
from itertools import accumulate

from warplab.workload.model import Array, Pointer

SECTOR_BYTES = 32
# The totals of a probe that count those bits.
FIRST_TOUCHES = ("first_reads", "first_writes")
# So that the marks of each array fill whole cache lines.
_ALIGNMENT = 128 * 4 * SECTOR_BYTES


class Footprint:
    def __init__(self, arrays: Mapping[str, Array]) -> None:
        self._sizes = {name: array.nbytes for name, array in arrays.items()}
        *starts, end = accumulate((-(-size // _ALIGNMENT) * _ALIGNMENT for size in self._sizes.values()), initial=0)
        self._starts = dict(zip(self._sizes, starts, strict=True))
        self.marks_bytes = max(end, _ALIGNMENT) // (4 * SECTOR_BYTES)

    def place(self, pointer: Pointer) -> tuple[int, int, int]:
        """Its offset into its array, the array's size, and where the array starts among all."""
        assert pointer.buffer is not None
        return pointer.offset_bytes, self._sizes[pointer.buffer], self._starts[pointer.buffer]
