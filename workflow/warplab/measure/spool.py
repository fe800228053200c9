"""Keeps an array in a temporary file instead of in memory."""

import os
import tempfile
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from warplab.errors import WarplabError
from warplab.workload.model import Array, chunk_ranges


def spooled(array: Array) -> Array:
    """A copy of `array` as it is now. Its file has no name, and goes when the copy does."""
    dtype, size = array.dtype, array.size
    try:
        file = tempfile.TemporaryFile()  # noqa: SIM115
        file.writelines(np.ascontiguousarray(chunk).view(np.uint8).data for chunk in array.chunks())
        file.flush()
    except OSError as error:
        raise WarplabError(f"cannot keep a copy of an array in {tempfile.gettempdir()}; set TMPDIR: {error}") from None

    def chunks() -> Iterator[np.ndarray]:
        for part in chunk_ranges(size, dtype):
            chunk = np.empty(len(part), dtype)
            os.preadv(file.fileno(), [chunk.view(np.uint8).data], part.start * dtype.itemsize)
            yield chunk

    return replace(array, chunks=chunks)
