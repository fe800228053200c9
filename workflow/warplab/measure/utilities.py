"""Launches of the harness's own kernels."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from warplab.backends.base import Device, Launch
from warplab.workload.model import Argument, Geometry, Pointer, Scalar, Source

# The kernels work in 16-byte words, so every buffer is padded to whole ones.
WORD_BYTES = 16
_BLOCK_THREADS = 256


def padded(nbytes: int) -> int:
    return max(1, -(-nbytes // WORD_BYTES)) * WORD_BYTES


class Utilities:
    def __init__(self, device: Device) -> None:
        suffix = {"cuda": "cu", "opencl": "cl"}[device.info.api]
        source = Source(Path(__file__).parent / "device_code" / f"harness.{suffix}", device.info.api, "gate")
        # With no name in its source, a kernel is left out of the times by kernel.
        self._module = replace(device.compile(source), source=replace(source, kernel=""))
        self._block_threads = min(_BLOCK_THREADS, device.info.max_block_threads)
        device.build(self._module)

    def gate(self, sink: str, steps: int) -> Launch:
        return Launch(
            self._module, Geometry.of([1], [1]), (Pointer("sink", sink), Scalar.of("steps", np.uint32(steps)))
        )

    def evict(self, buffer: str, nbytes: int, sink: str) -> Launch:
        return self._per_word("evict", [buffer], nbytes, Pointer("sink", sink))

    def zero(self, buffer: str, nbytes: int) -> Launch:
        return self._per_word("zero", [buffer], nbytes)

    def differs(self, first: str, second: str, nbytes: int, flag: str) -> Launch:
        return self._per_word("differs", [first, second], nbytes, Pointer("flag", flag))

    def _per_word(self, name: str, buffers: list[str], nbytes: int, *rest: Argument) -> Launch:
        words = padded(nbytes) // WORD_BYTES
        args = (*(Pointer(buffer, buffer) for buffer in buffers), Scalar.of("count", np.uint64(words)), *rest)
        geometry = Geometry.of([-(-words // self._block_threads)], [self._block_threads])
        return Launch(replace(self._module, name=name), geometry, args)
