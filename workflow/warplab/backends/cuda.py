"""The CUDA backend, on CuPy."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import cached_property
from typing import Any

import cupy
import numpy as np
from cupy.cuda import driver, runtime

from warplab.backends import cuda_compiler
from warplab.backends.base import Buffer, Device, DeviceInfo, Kernel, Launch, Plan
from warplab.backends.faults import reporting_faults
from warplab.errors import BadKey
from warplab.workload.model import Pointer, Scalar, Source

# CUfunction_attribute
_MAX_THREADS_PER_BLOCK = 0
_STATIC_SHARED_BYTES = 1
_MAX_DYNAMIC_SHARED_BYTES = 8


def _faults() -> AbstractContextManager[None]:
    return reporting_faults(driver.CUDADriverError, runtime.CUDARuntimeError)


class CudaDevice(Device):
    builds_on_host = True

    def __init__(self, info: DeviceInfo, before_open: Callable[[], None]) -> None:
        super().__init__(info, before_open)
        assert info.architecture is not None
        self._architecture = info.architecture
        self._cubins: dict[str, bytes] = {}
        self._functions: dict[tuple[str, str], int] = {}

    @cached_property
    def _lanes(self) -> list[Any]:
        self._before_open()
        cupy.cuda.Device(self.info.index).use()
        return [cupy.cuda.Stream(non_blocking=True)]

    def _lane(self, index: int = 0) -> Any:
        while len(self._lanes) <= index:
            self._lanes.append(cupy.cuda.Stream(non_blocking=True))
        return self._lanes[index]

    def compile(self, source: Source, *, for_line_counts: bool = False) -> Kernel:
        return cuda_compiler.compile_source(source, self._architecture, for_line_counts=for_line_counts)

    def build(self, kernel: Kernel) -> None:
        if kernel.code not in self._cubins:
            self._cubins[kernel.code] = cuda_compiler.assemble(kernel, self._architecture)

    def allocate(self, nbytes: int, view_offsets: Sequence[int] = ()) -> Buffer:
        with _faults():
            self._lane()
            # Outside CuPy's pool, so that each buffer is an allocation of its own.
            return cupy.cuda.Memory(nbytes)

    def upload(self, buffer: Buffer, array: np.ndarray) -> None:
        self._transfer(buffer.ptr, array.ctypes.data, array.nbytes, runtime.memcpyHostToDevice)

    def download(self, buffer: Buffer, array: np.ndarray) -> None:
        self._transfer(array.ctypes.data, buffer.ptr, array.nbytes, runtime.memcpyDeviceToHost)

    def _transfer(self, target: int, source: int, nbytes: int, direction: int) -> None:
        with _faults():
            runtime.memcpyAsync(target, source, nbytes, direction, self._lane().ptr)
            self._lane().synchronize()

    def copy(self, target: Buffer, source: Buffer, nbytes: int) -> None:
        with _faults():
            runtime.memcpyAsync(target.ptr, source.ptr, nbytes, runtime.memcpyDeviceToDevice, self._lane().ptr)

    def enqueue(self, launch: Launch, buffers: Mapping[str, Buffer]) -> None:
        with _faults():
            self._bind(launch, buffers)(self._lane())

    def time(self, plan: Plan, buffers: Mapping[str, Buffer], gate: Launch) -> tuple[int, bool]:
        with _faults():
            streams = [self._lane(index) for index in range(len(plan))]
            calls = [[self._bind(launch, buffers) for launch in lane] for lane in plan]
            start, stop = cupy.cuda.Event(), cupy.cuda.Event()
            joins = [cupy.cuda.Event(disable_timing=True) for _ in streams[1:]]
            self.enqueue(gate, buffers)
            start.record(streams[0])
            for stream in streams[1:]:
                stream.wait_event(start)
            for stream, lane in zip(streams, calls, strict=True):
                for call in lane:
                    call(stream)
            for stream, join in zip(streams[1:], joins, strict=True):
                join.record(stream)
                streams[0].wait_event(join)
            stop.record(streams[0])
            queued_in_time = not start.done
            stop.synchronize()
            return round(cupy.cuda.get_elapsed_time(start, stop) * 1e6), queued_in_time

    def _function(self, kernel: Kernel) -> int:
        key = (kernel.code, kernel.name)
        if key not in self._functions:
            self.build(kernel)
            self._lane()
            self._functions[key] = driver.moduleGetFunction(
                driver.moduleLoadData(self._cubins[kernel.code]), kernel.name
            )
        return self._functions[key]

    def _bind(self, launch: Launch, buffers: Mapping[str, Buffer]) -> Callable[[Any], None]:
        """Does all the host's work for a launch, and returns the call that queues it on a stream."""
        function = self._function(launch.kernel)
        self._fit(function, launch)
        values = []
        for arg in launch.parameters:
            if isinstance(arg, Scalar):
                values.append(np.array(arg.value))
            elif isinstance(arg, Pointer):
                values.append(np.array(buffers[arg.buffer].ptr + arg.offset_bytes if arg.buffer else 0, np.uint64))
        addresses = np.array([value.ctypes.data for value in values], np.uint64)
        sizes = (*launch.geometry.grid, *launch.geometry.block, launch.local_bytes)

        def call(stream: Any, _keep_alive: object = values) -> None:
            driver.launchKernel(function, *sizes, stream.ptr, addresses.ctypes.data, 0)

        return call

    def _fit(self, function: int, launch: Launch) -> None:
        max_threads = driver.funcGetAttribute(_MAX_THREADS_PER_BLOCK, function)
        if launch.geometry.block_threads > max_threads:
            raise BadKey(
                f"block: {launch.geometry.block_threads} threads, but the registers or launch bounds of "
                f"{launch.kernel.source.kernel} allow {max_threads}"
            )
        if launch.local_bytes > driver.funcGetAttribute(_MAX_DYNAMIC_SHARED_BYTES, function):
            available = self.info.local_bytes - driver.funcGetAttribute(_STATIC_SHARED_BYTES, function)
            if launch.local_bytes > available:
                raise BadKey(f"local_bytes: {launch.local_bytes}, but static shared memory leaves {available}")
            driver.funcSetAttribute(function, _MAX_DYNAMIC_SHARED_BYTES, launch.local_bytes)
