"""The CUDA backend, on CuPy."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import cached_property, partial
from itertools import pairwise
from typing import Any

import cupy
import numpy as np
from cupy.cuda import driver, runtime

from warplab.backends import cuda_compiler
from warplab.backends.base import Buffer, Device, DeviceInfo, Graph, Kernel, Launch, Plan, Symbol, Timing, images_of
from warplab.backends.cuda_cooperation import syncs_its_grid
from warplab.backends.cuda_textures import Texture
from warplab.backends.faults import reporting_faults
from warplab.backends.machine_code import CodeSize, code_size
from warplab.errors import BadKey, Refusal
from warplab.workload.model import Image, Pointer, Scalar, Source

# CUfunction_attribute
_MAX_THREADS_PER_BLOCK = 0
_STATIC_SHARED_BYTES = 1
_MAX_DYNAMIC_SHARED_BYTES = 8

# PTX, and the options that the assembler may act on.
_Code = tuple[str, tuple[str, ...]]


def _code(kernel: Kernel) -> _Code:
    return kernel.code, kernel.source.options


def _faults() -> AbstractContextManager[None]:
    return reporting_faults(driver.CUDADriverError, runtime.CUDARuntimeError)


def _copy(target: int, source: int, nbytes: int, stream: Any) -> None:
    runtime.memcpyAsync(target, source, nbytes, runtime.memcpyDeviceToDevice, stream.ptr)


def _elapsed_ns(start: Any, stop: Any) -> int:
    return round(cupy.cuda.get_elapsed_time(start, stop) * 1e6)


def queue_lanes(
    streams: Sequence[Any], calls: Sequence[Sequence[Callable[[Any], None]]], start: Any, marks: Sequence[Any] = ()
) -> None:
    """All begin after `start`, and the first stream then waits for the others. `marks` follow its launches."""
    for stream in streams[1:]:
        stream.wait_event(start)
    for stream, lane in zip(streams, calls, strict=True):
        for index, call in enumerate(lane):
            call(stream)
            if marks and stream is streams[0]:
                marks[index].record(stream)
    for stream in streams[1:]:
        streams[0].wait_event(stream.record(cupy.cuda.Event(disable_timing=True)))


class CudaDevice(Device):
    builds_on_host = True

    def __init__(self, info: DeviceInfo, before_open: Callable[[], None]) -> None:
        super().__init__(info, before_open)
        assert info.architecture is not None
        self._architecture = info.architecture
        self._cubins: dict[_Code, bytes] = {}
        self._modules: dict[tuple[_Code, tuple[Symbol, ...]], int] = {}
        self._textures: dict[Buffer, Texture] = {}
        self._graphs: dict[tuple[Graph, tuple[Buffer, ...]], Any] = {}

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
        if _code(kernel) not in self._cubins:
            self._cubins[_code(kernel)] = cuda_compiler.assemble(kernel, self._architecture)

    def unload(self, kernel: Kernel) -> None:
        self._modules = {key: module for key, module in self._modules.items() if key[0] != _code(kernel)}

    def code_size(self, kernel: Kernel) -> CodeSize | None:
        self.build(kernel)
        return code_size(self._cubins[_code(kernel)], kernel.name)

    def allocate(self, nbytes: int, view_offsets: Sequence[int] = ()) -> Buffer:
        with _faults():
            self._lane()
            # Outside CuPy's pool, so that each buffer is an allocation of its own.
            return cupy.cuda.Memory(nbytes)

    def upload(self, buffer: Buffer, array: np.ndarray, offset_bytes: int = 0) -> None:
        self._transfer(buffer.ptr + offset_bytes, array.ctypes.data, array.nbytes, runtime.memcpyHostToDevice)

    def download(self, buffer: Buffer, array: np.ndarray, offset_bytes: int = 0) -> None:
        self._transfer(array.ctypes.data, buffer.ptr + offset_bytes, array.nbytes, runtime.memcpyDeviceToHost)

    def _transfer(self, target: int, source: int, nbytes: int, direction: int) -> None:
        with _faults():
            runtime.memcpyAsync(target, source, nbytes, direction, self._lane().ptr)
            self._lane().synchronize()

    def copy(self, target: Buffer, source: Buffer, nbytes: int) -> None:
        with _faults():
            _copy(target.ptr, source.ptr, nbytes, self._lane())

    def enqueue(self, launch: Launch, buffers: Mapping[str, Buffer]) -> None:
        with _faults():
            self._bind(launch, buffers)(self._lane())

    def bare_launch(self, launch: Launch, buffers: Mapping[str, Buffer]) -> Callable[[], object]:
        with _faults():
            return partial(self._bind(launch, buffers), self._lane())

    def finish(self) -> None:
        with _faults():
            self._lane().synchronize()

    def pinned_array(self, nbytes: int) -> np.ndarray:
        with _faults():
            self._lane()
            return np.frombuffer(cupy.cuda.alloc_pinned_memory(nbytes), np.uint8, nbytes)

    def compiled_ptx(self, kernel: Kernel) -> str:
        return kernel.code

    def copy_in(self, plan: Plan, buffers: Mapping[str, Buffer]) -> None:
        with _faults():
            for image in images_of(plan):
                self._texture(image, buffers).copy_in(self._lane())
            for address, symbol in dict(self._symbols_of(launch for lane in plan for launch in lane)).items():
                _copy(address, buffers[symbol.buffer].ptr, symbol.nbytes, self._lane())

    def copy_out(self, plan: Plan, buffers: Mapping[str, Buffer]) -> None:
        with _faults():
            for image in images_of(plan):
                self._texture(image, buffers).copy_out(self._lane())
            last = {symbol: address for lane in plan for address, symbol in self._symbols_of(lane)}
            for symbol, address in last.items():
                if not symbol.is_constant:
                    _copy(buffers[symbol.buffer].ptr, address, symbol.nbytes, self._lane())

    def time(self, plan: Plan, buffers: Mapping[str, Buffer], gate: Launch, each_launch: bool = False) -> Timing:
        with _faults():
            streams = [self._lane(index) for index in range(len(plan))]
            start, stop = cupy.cuda.Event(), cupy.cuda.Event()
            marks = [cupy.cuda.Event() for _ in plan[0]] if each_launch else []
            if isinstance(plan, Graph):
                queue = partial(self._graph(plan, buffers, streams).launch, streams[0])
            else:
                queue = partial(queue_lanes, streams, [self._bind_lane(lane, buffers) for lane in plan], start, marks)
            self.enqueue(gate, buffers)
            start.record(streams[0])
            queue()
            stop.record(streams[0])
            queued_in_time = not start.done
            stop.synchronize()
            launch_ns = [_elapsed_ns(*pair) for pair in pairwise([start, *marks])]
            return Timing(_elapsed_ns(start, stop), queued_in_time, launch_ns)

    def _graph(self, plan: Graph, buffers: Mapping[str, Buffer], streams: Sequence[Any]) -> Any:
        args = (arg for lane in plan for launch in lane for arg in launch.args)
        key = (plan, tuple(buffers[arg.buffer] for arg in args if isinstance(arg, Pointer | Image) and arg.buffer))
        if key not in self._graphs:
            calls = [self._bind_lane(lane, buffers) for lane in plan]
            streams[0].begin_capture()
            queue_lanes(streams, calls, streams[0].record(cupy.cuda.Event(disable_timing=True)))
            self._graphs[key] = streams[0].end_capture()
            self._graphs[key].upload(streams[0])
        return self._graphs[key]

    def _module(self, launch: Launch) -> int:
        # Two launches of one kernel that run side by side need variables of their own.
        key = (_code(launch.kernel), launch.symbols)
        if key not in self._modules:
            self.build(launch.kernel)
            self._lane()
            self._modules[key] = driver.moduleLoadData(self._cubins[_code(launch.kernel)])
        return self._modules[key]

    def _symbols_of(self, launches: Iterable[Launch]) -> Iterator[tuple[int, Symbol]]:
        for launch in launches:
            for symbol in launch.symbols:
                yield driver.moduleGetGlobal(self._module(launch), symbol.name), symbol

    def _texture(self, image: Image, buffers: Mapping[str, Buffer]) -> Texture:
        memory = buffers[image.buffer]
        if memory not in self._textures:
            self._textures[memory] = Texture(image, memory)
        return self._textures[memory]

    def _bind_lane(self, lane: Sequence[Launch], buffers: Mapping[str, Buffer]) -> list[Callable[[Any], None]]:
        """Each kernel is a module of its own, so a variable that several may write is handed from one to the next."""
        holders: dict[str, int] = {}
        calls = []
        for launch in lane:
            handovers = []
            for address, symbol in self._symbols_of([launch]):
                if not symbol.is_constant and holders.setdefault(symbol.buffer, address) != address:
                    handovers.append((address, holders[symbol.buffer], symbol.nbytes))
                    holders[symbol.buffer] = address
            calls.append(self._bind(launch, buffers, handovers))
        return calls

    def _bind(
        self, launch: Launch, buffers: Mapping[str, Buffer], copies: Sequence[tuple[int, int, int]] = ()
    ) -> Callable[[Any], None]:
        """Does all the host's work for a launch, and returns the call that queues `copies` and it on a stream."""
        function = driver.moduleGetFunction(self._module(launch), launch.kernel.name)
        self._fit(function, launch)
        values = []
        for arg in launch.parameters:
            if isinstance(arg, Scalar):
                values.append(np.frombuffer(arg.data, np.uint8))
            elif isinstance(arg, Image):
                values.append(np.array(self._texture(arg, buffers).handle, np.uint64))
            elif isinstance(arg, Pointer):
                values.append(np.array(buffers[arg.buffer].ptr + arg.offset_bytes if arg.buffer else 0, np.uint64))
        addresses = np.array([value.ctypes.data for value in values], np.uint64)
        table = addresses.ctypes.data
        sizes = (*launch.geometry.grid, *launch.geometry.block, launch.local_bytes)
        is_cooperative = syncs_its_grid(launch.kernel.code, launch.kernel.name)
        if is_cooperative:
            self._fit_at_once(function, launch)

        def call(stream: Any, _keep_alive: object = (values, addresses)) -> None:
            for copy in copies:
                _copy(*copy, stream)
            if is_cooperative:
                driver.launchCooperativeKernel(function, *sizes, stream.ptr, table)
            else:
                driver.launchKernel(function, *sizes, stream.ptr, table, 0)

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

    def _fit_at_once(self, function: int, launch: Launch) -> None:
        geometry = launch.geometry
        per_sm = driver.occupancyMaxActiveBlocksPerMultiprocessor(function, geometry.block_threads, launch.local_bytes)
        if geometry.blocks > (resident := per_sm * self.info.compute_units):
            raise Refusal(
                f"{launch.kernel.source.kernel} has a grid-wide sync, so its {geometry.blocks} blocks must run at "
                f"once, but only {resident} of this build do"
            )
