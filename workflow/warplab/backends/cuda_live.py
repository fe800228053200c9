"""Drives a CuPy RawKernel inside the user's program."""

from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from types import MappingProxyType
from typing import Any

import cupy
import numpy as np
from cupy.cuda import driver, memory, runtime

from warplab.backends.cuda_numbers import kernel_conversions, launched_sizes
from warplab.backends.declarations import split_mangled
from warplab.backends.live import Copies, Layout, LiveKernel, Loader, RawCall, Stopwatch
from warplab.errors import Refusal

# Two live objects of these types never overlap.
_OWN_MEMORY = (memory.PooledMemory, memory.Memory, memory.MemoryAsync, memory.ManagedMemory)
_ALLOCATION_ALIGNMENT = 256
_MAX_SHARE_OF_FREE_MEMORY = 0.5
_COPIED_ATTRIBUTES = (
    driver.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
    driver.CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT,
)


def compiler_options(kernel: Any) -> list[str]:
    """With those that CuPy adds to every kernel."""
    return [*kernel.options, "-ftz=true", f"-I{Path(cupy.__file__).parent / '_core' / 'include'}"]


class CudaKernel(LiveKernel):
    api = "cuda"
    pointer_source = (
        "data = a{i}.data; address = data.ptr; owner{i} = data.mem; "
        "traits{i} = address and address & 15 | (16 if type(owner{i}) in own_memory else 32)"
    )
    context_source = "current_device(), block, options.get('shared_mem')"
    grid_source = "grid"
    any_grid_source = "len(grid)"
    key_names = MappingProxyType({"current_device": runtime.getDevice, "own_memory": _OWN_MEMORY})
    pointer_types = (cupy.ndarray,)

    @property
    def name(self) -> str:
        return split_mangled(self.kernel.name)[0]

    @property
    def code(self) -> str:
        return self._source or self.kernel.code or ""

    def build_options(self, call: RawCall) -> list[str]:
        return compiler_options(self.kernel)

    def conversions(self, types: Sequence[type]) -> dict[int, Callable[[Any], Any]]:
        return kernel_conversions(self.kernel, self._source, types)

    def device(self, call: RawCall) -> int:
        return int(runtime.getDevice())

    def cpu_cores(self, call: RawCall) -> None:
        return None

    def layout(self, call: RawCall) -> Layout:
        if self.kernel.enable_cooperative_groups:
            raise Refusal("a cooperative launch depends on the registers that the generic kernel has")
        owners: list[Any] = []
        pointers = {}
        for index, arg in enumerate(call.args):
            if isinstance(arg, cupy.ndarray) and arg.data.ptr:
                owner = arg.data.mem
                if owner not in owners:
                    owners.append(owner)
                pointers[index] = (owners.index(owner), arg.data.ptr - owner.ptr)
                _check_extent(index, arg, owner)
        return Layout(
            [(owner.ptr, owner.size) for owner in owners],
            pointers,
            all(type(owner) in _OWN_MEMORY for owner in owners),
            (launched_sizes(call.grid), launched_sizes(call.block)),
            {len(call.args): int(call.options["shared_mem"])} if call.options.get("shared_mem") else {},
        )

    def is_off_limits(self, call: RawCall) -> bool:
        stream = _stream(call)
        return bool(stream.ptr and runtime.streamIsCapturing(stream.ptr))

    def launch(self, kernel: Any, call: RawCall) -> None:
        kernel(call.grid, call.block, call.args, **call.options)

    def launch_timed(self, call: RawCall) -> tuple[None, Stopwatch]:
        return None, _timed(self.kernel, call)

    def loader(self, call: RawCall) -> Loader:
        device, generic = runtime.getDevice(), self.kernel.kernel

        def load(binary: bytes, entry: str, _options: list[str], _types: list[str | None]) -> Any:
            with cupy.cuda.Device(device):
                function = _module(device, binary).get_function(entry)
                for attribute in _COPIED_ATTRIBUTES:
                    value = driver.funcGetAttribute(attribute, generic.ptr)
                    if value > driver.funcGetAttribute(attribute, function.ptr):
                        driver.funcSetAttribute(function.ptr, attribute, value)
                return function

        return load

    def copies(self, call: RawCall, layout: Layout) -> Copies:
        if 2 * sum(nbytes for _, nbytes in layout.regions) > _MAX_SHARE_OF_FREE_MEMORY * runtime.memGetInfo()[0]:
            raise Refusal("two copies of the launch's arrays would take more than half of the free device memory")
        return _CudaCopies(call, layout)


@cache
def _module(_device: int, binary: bytes) -> Any:
    """Like CuPy's own, it is never unloaded: a graph may hold on to its kernel."""
    module = cupy.cuda.Module()
    module.load(binary)
    return module


def byte_range(array: Any) -> tuple[int, int]:
    spans = [(size - 1) * stride for size, stride in zip(array.shape, array.strides, strict=True)]
    first = array.data.ptr + sum(span for span in spans if span < 0)
    return first, array.data.ptr + sum(span for span in spans if span > 0) + array.itemsize


def _check_extent(index: int, array: Any, owner: Any) -> None:
    first, end = byte_range(array)
    if array.size and not owner.ptr <= first <= end <= owner.ptr + owner.size:
        raise Refusal(f"argument {index} lies in memory of unknown extent, which cannot be copied")
    if owner.device_id != runtime.getDevice():
        raise Refusal(f"argument {index} is on another device")


def _stream(call: RawCall) -> Any:
    return call.options.get("stream") or cupy.cuda.get_current_stream()


def _timed(kernel: Any, call: RawCall) -> Stopwatch:
    stream, start, stop = _stream(call), cupy.cuda.Event(), cupy.cuda.Event()
    start.record(stream)
    kernel(call.grid, call.block, call.args, **call.options)
    stop.record(stream)
    device = cupy.cuda.Device()

    def elapsed_s() -> float | None:
        # A new thread starts on device 0, and would make a context there.
        if runtime.getDevice() != device.id:
            device.use()
        return cupy.cuda.get_elapsed_time(start, stop) / 1e3 if stop.done else None

    return elapsed_s


class _CudaCopies(Copies):
    def __init__(self, call: RawCall, layout: Layout) -> None:
        self._call: RawCall | None = call
        self._layout = layout
        # Outside CuPy's pool, which would keep the memory from everything else.
        self._memory = [[memory.Memory(size + _ALLOCATION_ALIGNMENT) for _, size in layout.regions] for _ in range(2)]
        self._reader = cupy.cuda.Stream(non_blocking=True)

    def _address(self, copy: int, region: int) -> int:
        return int(self._memory[copy][region].ptr + self._layout.regions[region][0] % _ALLOCATION_ALIGNMENT)

    def run(self, kernel: Any, copy: int) -> Stopwatch:
        assert self._call is not None
        for region, (address, nbytes) in enumerate(self._layout.regions):
            target = self._address(copy, region)
            runtime.memcpyAsync(target, address, nbytes, runtime.memcpyDefault, _stream(self._call).ptr)
        args = list(self._call.args)
        for index, (region, offset_bytes) in self._layout.pointers.items():
            args[index] = np.uint64(self._address(copy, region) + offset_bytes)
        return _timed(kernel, self._call._replace(args=tuple(args)))

    def close_queue(self) -> None:
        self._call = None

    def read(self, copy: int, region: int, offset_bytes: int, target: np.ndarray) -> None:
        address = self._address(copy, region) + offset_bytes
        runtime.memcpyAsync(target.ctypes.data, address, target.nbytes, runtime.memcpyDeviceToHost, self._reader.ptr)
        self._reader.synchronize()

    def release(self) -> None:
        self._memory, self._reader = [], None
