"""A workload's arrays on the device, with the copies that undo and check a launch."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from warplab.backends.base import Buffer, Device, DeviceInfo, Launch
from warplab.errors import BadKey
from warplab.measure.utilities import WORD_BYTES, Utilities, padded
from warplab.workload.model import Array, Pointer

# Each array is kept as launched, as it was at first, and as the original kernel left it.
COPIES_ON_DEVICE = 3

# The harness's own buffers have names that no argument can have.
FLAG = "\0flag"
INITIAL = "\0initial "
EXPECTED = "\0expected "


def check_fits(arrays: Mapping[str, Array], device: DeviceInfo) -> None:
    for name, array in arrays.items():
        if array.nbytes > device.max_buffer_bytes:
            raise BadKey(
                f"args: '{name}' needs {_gib(array.nbytes)}, but a buffer on {device.name} may have "
                f"{_gib(device.max_buffer_bytes)}"
            )
    total = sum(array.nbytes for array in arrays.values())
    if total * COPIES_ON_DEVICE > device.memory_bytes:
        raise BadKey(
            f"args: the arrays need {_gib(total)}, and measuring keeps {COPIES_ON_DEVICE} copies of them, but "
            f"{device.name} has {_gib(device.memory_bytes)}"
        )


def _gib(nbytes: int) -> str:
    return f"{nbytes / 2**30:.3g} GiB"


class DeviceArrays:
    def __init__(self, device: Device, utilities: Utilities, launches: Sequence[Launch]) -> None:
        self._device = device
        self._utilities = utilities
        self._pointers = [arg for launch in launches for arg in launch.args if isinstance(arg, Pointer)]
        self._layouts: dict[str, tuple[np.dtype, tuple[int, ...], int]] = {}
        self.buffers: dict[str, Buffer] = {FLAG: device.allocate(WORD_BYTES)}

    def add(self, name: str, contents: np.ndarray) -> None:
        self.add_zeroed(name, contents.dtype, contents.shape)
        self._device.upload(self.buffers[name], contents)

    def add_zeroed(self, name: str, dtype: np.dtype, shape: tuple[int, ...]) -> None:
        self._layouts[name] = (dtype, shape, padded(int(np.prod(shape)) * dtype.itemsize))
        self.buffers[name] = self._allocate_like(name)
        self._device.enqueue(self.zeroing(name), self.buffers)

    def _allocate_like(self, name: str) -> Buffer:
        offsets = [pointer.offset_bytes for pointer in self._pointers if pointer.buffer == name]
        return self._device.allocate(self._layouts[name][2], offsets)

    def dtype(self, name: str) -> np.dtype:
        return self._layouts[name][0]

    def zeroing(self, name: str) -> Launch:
        return self._utilities.zero(name, self._layouts[name][2])

    def snapshot(self, copy: str, names: Iterable[str]) -> None:
        for name in names:
            self.buffers[copy + name] = self._allocate_like(name)
            self._device.copy(self.buffers[copy + name], self.buffers[name], self._layouts[name][2])

    def restore(self, names: Iterable[str]) -> None:
        for name in names:
            self._device.copy(self.buffers[name], self.buffers[INITIAL + name], self._layouts[name][2])

    def differs_from(self, copy: str, name: str) -> bool:
        """Compares bit for bit on the device, which is far quicker than fetching both."""
        flag = np.zeros(1, np.uint32)
        self._device.upload(self.buffers[FLAG], flag)
        self._device.enqueue(self._utilities.differs(name, copy + name, self._layouts[name][2], FLAG), self.buffers)
        self._device.download(self.buffers[FLAG], flag)
        return bool(flag[0])

    def read(self, name: str, copy: str = "", max_elements: int | None = None) -> np.ndarray:
        dtype, shape, _ = self._layouts[name]
        array = np.empty(shape if max_elements is None else min(max_elements, int(np.prod(shape))), dtype)
        self._device.download(self.buffers[copy + name], array)
        return array
