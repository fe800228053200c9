"""Runs the generic kernel and a variant on copies of one launch's memory, and compares their times and outputs."""

import time
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any

import numpy as np

from warplab.backends.live import Copies, Layout
from warplab.errors import Refusal

FULL_ROUNDS = 3
# How long a trial holds up a program that waits after every launch, as measured on an H100 and on PoCL: to allocate
# the copies, to fill one, and to fetch and compare both beside the program's launches.
_SETUP_S = 5e-3
_GPU_BYTES_PER_S, _CPU_BYTES_PER_S = 300e9, 3e9
_COMPARED_BYTES_PER_S = 15e9
_POLL_S = 2e-3
_CHUNK_BYTES = 4 << 20

Guard = AbstractContextManager[Any]


def trial_costs_s(layout: Layout, kernel_s: float, is_cpu: bool) -> tuple[float, float]:
    """Of a trial as such, and of each round in it."""
    nbytes = sum(nbytes for _, nbytes in layout.regions)
    copy_s = nbytes / (_CPU_BYTES_PER_S if is_cpu else _GPU_BYTES_PER_S)
    return _SETUP_S + nbytes / _COMPARED_BYTES_PER_S, 2 * (kernel_s + copy_s)


class Trial:
    """Creating one queues all its device work, between the program's own launches so that nothing runs beside it."""

    def __init__(self, copies: Copies, layout: Layout, generic: Any, variant: Any, rounds: int) -> None:
        self._copies = copies
        self._sizes = [nbytes for _, nbytes in layout.regions]
        self._pointers = layout.pointers
        try:
            self._rounds = [(copies.run(generic, 0), copies.run(variant, 1)) for _ in range(rounds)]
        finally:
            copies.close_queue()

    def speedup(self, guard: Guard) -> float:
        """Waits for the device."""
        while True:
            with guard:
                if self._rounds[-1][1]() is not None:
                    times = [[stopwatch() or 1e-9 for stopwatch in side] for side in zip(*self._rounds, strict=True)]
                    generic, variant = (sorted(side)[(len(side) - 1) // 2] for side in times)
                    return generic / variant
            time.sleep(_POLL_S)

    def compare(self, float_types: Sequence[tuple[str, float] | None], guard: Guard) -> None:
        """Raises Refusal unless both kernels left the same in all memory, inputs too."""
        chunks = np.empty((2, _CHUNK_BYTES), np.uint8)
        for region, nbytes in enumerate(self._sizes):
            users = [index for index, (own, _) in self._pointers.items() if own == region]
            kinds = {float_types[index] for index in users}
            for start in range(0, nbytes, _CHUNK_BYTES):
                expected, actual = chunks[:, : min(_CHUNK_BYTES, nbytes - start)]
                with guard:
                    self._copies.read(0, region, start, expected)
                    self._copies.read(1, region, start, actual)
                if not agree(actual, expected, next(iter(kinds)) if len(kinds) == 1 else None):
                    raise Refusal(
                        f"the variant's output differs in argument {users[0]}, within {len(actual)} bytes of byte "
                        f"{start}; the kernel may not repeat its own results"
                    )

    def release(self) -> None:
        self._rounds = []
        self._copies.release()


def agree(actual: np.ndarray, expected: np.ndarray, floats: tuple[str, float] | None) -> bool:
    """Bytes must be equal. Floats may differ by a share of their own size, or of the typical size of those that do."""
    if np.array_equal(actual, expected):
        return True
    if floats is None:
        return False
    dtype, rtol = np.dtype(floats[0]), floats[1]
    end = len(actual) - len(actual) % dtype.itemsize
    got, want = actual[:end].view(dtype), expected[:end].view(dtype)
    with np.errstate(all="ignore"):
        differs = (got != want) & ((got == got) | (want == want))
        got, want = got[differs].astype(float), want[differs].astype(float)
        sizes = np.abs(want)
        typical = np.partition(sizes, len(sizes) // 4)[len(sizes) // 4] if len(sizes) else 0.0
        is_close = np.isfinite(want) & (np.abs(got - want) <= rtol * (sizes + typical))
    return bool(is_close.all()) and np.array_equal(actual[end:], expected[end:])
