"""A workload's arrays on the device, with the copies that undo and check a launch."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from warplab.backends.base import Buffer, Device, DeviceInfo, Launch, Plan
from warplab.errors import BadKey
from warplab.measure.spool import spooled
from warplab.measure.utilities import WORD_BYTES, Utilities, padded
from warplab.workload.model import Array, Pointer, chunk_ranges

# Each array is kept as launched, as it was at first, and as the original kernel left it.
_COPIES = 3
# The driver and the buffer that empties the caches need room too.
_USABLE_SHARE = 0.85
# A CPU's device memory is the host's, which a large workload must not need several times over.
_MAX_COPIED_BYTES_ON_A_CPU = 512 << 20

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
    if (total := total_bytes(arrays)) > _USABLE_SHARE * device.memory_bytes:
        raise BadKey(
            f"args: the arrays need {_gib(total)}, and may fill {_USABLE_SHARE:.0%} of the "
            f"{_gib(device.memory_bytes)} of {device.name}"
        )


def total_bytes(arrays: Mapping[str, Array]) -> int:
    return sum(array.nbytes for array in arrays.values())


def needs_files(arrays: Mapping[str, Array], device: DeviceInfo) -> bool:
    """Whether the copies go to temporary files instead of the device, which is slower."""
    limit = _USABLE_SHARE * device.memory_bytes / _COPIES
    return total_bytes(arrays) > (min(limit, _MAX_COPIED_BYTES_ON_A_CPU) if device.kind == "CPU" else limit)


def _gib(nbytes: int) -> str:
    return f"{nbytes / 2**30:.3g} GiB"


class DeviceArrays:
    def __init__(
        self, device: Device, utilities: Utilities, launches: Sequence[Launch], in_files: bool = False
    ) -> None:
        self._device = device
        self._utilities = utilities
        self._in_files = in_files
        self._pointers = {arg for launch in launches for arg in launch.args if isinstance(arg, Pointer)}
        self._layouts: dict[str, tuple[np.dtype, tuple[int, ...], int]] = {}
        self._files: dict[str, Array] = {}
        self.buffers: dict[str, Buffer] = {FLAG: device.allocate(WORD_BYTES)}

    def add(self, name: str, contents: Array) -> None:
        self.add_zeroed(name, contents.dtype, contents.shape)
        self._upload(name, contents)

    def add_unset(self, name: str, dtype: np.dtype, shape: tuple[int, ...]) -> None:
        self._layouts[name] = (dtype, shape, padded(int(np.prod(shape)) * dtype.itemsize))
        self.buffers[name] = self._allocate_like(name)

    def add_zeroed(self, name: str, dtype: np.dtype, shape: tuple[int, ...]) -> None:
        self.add_unset(name, dtype, shape)
        self._device.enqueue(self.zeroing(name), self.buffers)

    def _allocate_like(self, name: str) -> Buffer:
        offsets = [pointer.offset_bytes for pointer in self._pointers if pointer.buffer == name]
        return self._device.allocate(self._layouts[name][2], offsets)

    def _upload(self, name: str, contents: Array) -> None:
        offset_bytes = 0
        for chunk in contents.chunks():
            self._device.upload(self.buffers[name], np.ascontiguousarray(chunk), offset_bytes)
            offset_bytes += chunk.nbytes

    def zeroing(self, name: str, nbytes: int | None = None) -> Launch:
        """Of the whole buffer, or of its start."""
        return self._utilities.zero(name, nbytes or self._layouts[name][2])

    def snapshot(self, copy: str, names: Iterable[str]) -> None:
        for name in names:
            if self._in_files:
                self._files[copy + name] = spooled(self.array(name))
            else:
                self.buffers[copy + name] = self._allocate_like(name)
                self._device.copy(self.buffers[copy + name], self.buffers[name], self._layouts[name][2])

    def restore(self, names: Iterable[str]) -> None:
        for name in names:
            if self._in_files:
                self._upload(name, self.array(name, INITIAL))
            else:
                self._device.copy(self.buffers[name], self.buffers[INITIAL + name], self._layouts[name][2])

    def run_afresh(self, plan: Plan, names: Iterable[str]) -> None:
        """Once, after restoring these arrays."""
        self.restore(names)
        self._device.copy_in(plan, self.buffers)
        self._device.time(plan, self.buffers, self._utilities.gate(FLAG, 0))
        self._device.copy_out(plan, self.buffers)

    def differs_from(self, copy: str, name: str) -> bool:
        """Compares bit for bit, on the device if it can: that is far quicker than fetching both."""
        if self._in_files:
            pairs = zip(self.array(name).chunks(), self.array(name, copy).chunks(), strict=True)
            return any(not np.array_equal(now.view(np.uint8), then.view(np.uint8)) for now, then in pairs)
        flag = np.zeros(1, np.uint32)
        self._device.upload(self.buffers[FLAG], flag)
        self._device.enqueue(self._utilities.differs(name, copy + name, self._layouts[name][2], FLAG), self.buffers)
        self._device.download(self.buffers[FLAG], flag)
        return bool(flag[0])

    def array(self, name: str, copy: str = "") -> Array:
        """Its chunks are fetched as they are read, and show the buffer as it is then."""
        if copy + name in self._files:
            return self._files[copy + name]
        dtype, shape, _ = self._layouts[name]

        def chunks() -> Iterator[np.ndarray]:
            for part in chunk_ranges(int(np.prod(shape)), dtype):
                chunk = np.empty(len(part), dtype)
                self._device.download(self.buffers[copy + name], chunk, part.start * dtype.itemsize)
                yield chunk

        return Array(dtype, shape, chunks)

    def read(self, name: str) -> np.ndarray:
        return self.array(name).make()
