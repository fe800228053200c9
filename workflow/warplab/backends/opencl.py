"""The OpenCL backend, on PyOpenCL."""

import mmap
import re
import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import pyopencl as cl

from warplab.backends.base import Buffer, Device, DeviceInfo, Kernel, Launch, Plan, Timing, images_of
from warplab.backends.cuda_devices import can_assemble
from warplab.backends.faults import reporting_faults
from warplab.backends.machine_code import CodeSize, code_size
from warplab.backends.opencl_devices import opencl_devices
from warplab.backends.opencl_images import make_image, make_sampler, whole
from warplab.backends.opencl_source import build_source, with_own_symbol
from warplab.backends.templates import render
from warplab.errors import BadInput, BadKey, Refusal
from warplab.workload.model import Argument, Geometry, Image, LocalMemory, Pointer, Sampler, Sampling, Scalar, Source
from warplab.workload.textfile import read_text
from warplab.workload.validation import suggestion

_MAX_MACRO_CHARS = 256
_LARGE_PAGE_BYTES = 2 << 20
# This is no PTX. It only repeats the kernel's attributes, for the host to ask for.
_METADATA = re.compile(r"^\.metadata_section \{.*?// end of \.metadata_section$", re.DOTALL | re.MULTILINE)


def _faults() -> AbstractContextManager[None]:
    return reporting_faults(cl.Error)


@dataclass
class Memory:
    buffer: Any
    # Kernel arguments by their byte offset into the buffer.
    views: dict[int, Any] = field(default_factory=dict)
    image: Any = None


class OpenCLDevice(Device):
    builds_on_host = False

    def __init__(self, info: DeviceInfo, before_open: Callable[[], None]) -> None:
        super().__init__(info, before_open)
        self._programs: dict[tuple[str, Source], Any] = {}
        self._kernels: dict[tuple[Kernel, tuple[bool, ...]], Any] = {}
        self._cubins: dict[str, bytes] = {}
        self._lanes: list[Any] = []
        self._samplers: dict[Sampling, Any] = {}

    @cached_property
    def _device(self) -> Any:
        self._before_open()
        return opencl_devices()[self.info.index]

    @cached_property
    def _context(self) -> Any:
        with _faults():
            return cl.Context([self._device])

    def _lane(self, index: int = 0) -> Any:
        while len(self._lanes) <= index:
            self._lanes.append(cl.CommandQueue(self._context, properties=cl.command_queue_properties.PROFILING_ENABLE))
        return self._lanes[index]

    def compile(self, source: Source, *, for_line_counts: bool = False) -> Kernel:
        return Kernel(read_text(source.path), source.kernel, source)

    def build(self, kernel: Kernel) -> None:
        self._entry(kernel)

    def _entry(self, kernel: Kernel) -> tuple[Any, str]:
        """The program to launch the kernel from, and its name there."""
        linked = with_own_symbol(kernel) if self.info.is_pocl and not kernel.is_binary else kernel
        names = self._program(linked).get_info(cl.program_info.KERNEL_NAMES).split(";")
        for name in (linked.name, kernel.name):
            if name in names:
                return self._program(linked), name
        raise BadKey(f"kernel: {kernel.source.path} has no '{kernel.name}'{suggestion(kernel.name, names)}")

    def binary(self, kernel: Kernel) -> bytes:
        """On NVIDIA's driver it is PTX."""
        return bytes(self._program(kernel).get_info(cl.program_info.BINARIES)[0])

    def unload(self, kernel: Kernel) -> None:
        codes = (kernel.code, with_own_symbol(kernel).code)
        self._programs = {key: program for key, program in self._programs.items() if key[0] not in codes}
        self._kernels = {key: built for key, built in self._kernels.items() if key[0] != kernel}

    def code_size(self, kernel: Kernel) -> CodeSize | None:
        """NVIDIA's driver keeps its machine code to itself, so this is what ptxas makes of the driver's PTX."""
        if not self.info.runs_ptx:
            return None
        ptx = self.known_ptx.get(kernel, kernel)
        ptx = ptx if ptx.is_binary else replace(kernel, code=self.compiled_ptx(kernel), is_binary=True)
        with suppress(BadInput, Refusal):
            self.assemble(ptx)
            return code_size(self._cubins[ptx.code], kernel.name) if ptx.code in self._cubins else None
        return None

    def assemble(self, kernel: Kernel) -> None:
        """The driver loads a cubin in a millisecond, but assembles PTX one program at a time, and only when open."""
        if kernel.is_binary and kernel.code not in self._cubins and can_assemble():
            from warplab.backends.cuda_compiler import assemble

            assert self.info.architecture is not None
            self._cubins[kernel.code] = assemble(kernel, self.info.architecture)

    def _program(self, kernel: Kernel) -> Any:
        key = (kernel.code, replace(kernel.source, kernel=""))
        if key not in self._programs:
            self._programs[key] = self._build_program(kernel)
        return self._programs[key]

    def _build_program(self, kernel: Kernel) -> Any:
        if kernel.is_binary:
            binary = self._cubins.get(kernel.code, kernel.code.encode() + b"\0")
            with _faults(), warnings.catch_warnings(action="ignore", category=cl.CompilerWarning):
                return cl.Program(self._context, [self._device], [binary]).build()
        return build_source(self._context, kernel)

    def allocate(self, nbytes: int, view_offsets: Sequence[int] = ()) -> Buffer:
        with _faults():
            # A view may point just past the end.
            nbytes = max([nbytes, *(offset + 1 for offset in view_offsets)])
            alignment = self._device.mem_base_addr_align // 8
            if all(offset % alignment == 0 for offset in view_offsets):
                buffer = cl.Buffer(self._context, cl.mem_flags.READ_WRITE, nbytes)
                views = {offset: buffer.get_sub_region(offset, nbytes - offset) for offset in view_offsets if offset}
                return Memory(buffer, {0: buffer, **views})
            return self._allocate_shared(nbytes, view_offsets, alignment)

    def allocate_in_large_pages(self, nbytes: int) -> Buffer:
        if self.info.kind != "CPU":
            return self.allocate(nbytes)
        pages = mmap.mmap(-1, nbytes + _LARGE_PAGE_BYTES, flags=mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS)
        # A kernel built without them refuses the advice.
        with suppress(OSError):
            pages.madvise(mmap.MADV_HUGEPAGE)
        with _faults():
            flags = cl.mem_flags.READ_WRITE | cl.mem_flags.USE_HOST_PTR
            buffer = cl.Buffer(self._context, flags, nbytes, hostbuf=np.frombuffer(pages, np.uint8))
            return Memory(buffer, {0: buffer})

    def _allocate_shared(self, nbytes: int, view_offsets: Sequence[int], alignment: int) -> Memory:
        """Sub-buffers must be aligned, but a pointer into shared virtual memory may start anywhere."""
        try:
            memory = cl.svm_empty(self._context, cl.svm_mem_flags.READ_WRITE, nbytes, np.uint8, alignment=alignment)
        except (cl.Error, AttributeError):
            raise Refusal(f"view.offset: {self.info.name} needs a multiple of {alignment} bytes") from None
        return Memory(cl.SVM(memory), {offset: cl.SVM(memory[offset:]) for offset in {0, *view_offsets}})

    def upload(self, buffer: Buffer, array: np.ndarray, offset_bytes: int = 0) -> None:
        part, offset = _part(buffer, offset_bytes, array.nbytes, "dst_offset")
        with _faults():
            if array.nbytes:
                cl.enqueue_copy(self._lane(), part, _as_bytes(array), is_blocking=True, **offset)

    def download(self, buffer: Buffer, array: np.ndarray, offset_bytes: int = 0) -> None:
        part, offset = _part(buffer, offset_bytes, array.nbytes, "src_offset")
        with _faults():
            if array.nbytes:
                cl.enqueue_copy(self._lane(), _as_bytes(array), part, is_blocking=True, **offset)

    def copy(self, target: Buffer, source: Buffer, nbytes: int) -> None:
        with _faults():
            cl.enqueue_copy(self._lane(), target.buffer, source.buffer, byte_count=nbytes)

    def enqueue(self, launch: Launch, buffers: Mapping[str, Buffer]) -> None:
        with _faults():
            self._enqueue(launch, buffers, self._lane())

    def bare_launch(self, launch: Launch, buffers: Mapping[str, Buffer]) -> Callable[[], object]:
        with _faults():
            return self._bind(launch, buffers, self._lane())

    def finish(self) -> None:
        with _faults():
            self._lane().finish()

    def pinned_array(self, nbytes: int) -> np.ndarray:
        with _faults():
            buffer = cl.Buffer(self._context, cl.mem_flags.READ_WRITE | cl.mem_flags.ALLOC_HOST_PTR, nbytes)
            access = cl.map_flags.READ | cl.map_flags.WRITE
            return cl.enqueue_map_buffer(self._lane(), buffer, access, 0, (nbytes,), np.uint8)[0]

    def compiled_ptx(self, kernel: Kernel) -> str:
        return self.binary(kernel).rstrip(b"\0").decode(errors="replace")

    def as_ptx(self, kernel: Kernel) -> Kernel:
        if not kernel.is_binary and kernel not in self.known_ptx:
            source = replace(kernel.source, options=(*kernel.source.options, "-nv-line-info"))
            code = _METADATA.sub("", self.compiled_ptx(replace(kernel, source=source)))
            self.known_ptx[kernel] = replace(kernel, code=code, is_binary=True)
        return self.known_ptx.get(kernel, kernel)

    def copy_in(self, plan: Plan, buffers: Mapping[str, Buffer]) -> None:
        with _faults():
            for image in images_of(plan):
                if not image.over_buffer:
                    cl.enqueue_copy(
                        self._lane(), self._value(image, buffers), buffers[image.buffer].buffer, **whole(image)
                    )

    def copy_out(self, plan: Plan, buffers: Mapping[str, Buffer]) -> None:
        with _faults():
            for image in images_of(plan):
                if image.is_written:
                    cl.enqueue_copy(
                        self._lane(), buffers[image.buffer].buffer, self._value(image, buffers), **whole(image)
                    )

    def _value(self, arg: Argument, buffers: Mapping[str, Buffer]) -> Any:
        if isinstance(arg, Scalar):
            return arg.data
        if isinstance(arg, LocalMemory):
            return cl.LocalMemory(arg.nbytes)
        if isinstance(arg, Sampler):
            if arg.sampling not in self._samplers:
                self._samplers[arg.sampling] = make_sampler(self._context, arg.sampling)
            return self._samplers[arg.sampling]
        if isinstance(arg, Image):
            memory = buffers[arg.buffer]
            memory.image = memory.image or make_image(self._context, arg, memory.buffer)
            return memory.image
        return buffers[arg.buffer].views[arg.offset_bytes] if arg.buffer else None

    def time(self, plan: Plan, buffers: Mapping[str, Buffer], gate: Launch, each_launch: bool = False) -> Timing:
        with _faults():
            queues = [self._lane(index) for index in range(len(plan))]
            gate_event = self._enqueue(gate, buffers, queues[0])
            events = [
                self._enqueue(launch, buffers, queue, [gate_event] if queue is not queues[0] else None)
                for queue, lane in zip(queues, plan, strict=True)
                for launch in lane
            ]
            for queue in queues:
                queue.flush()
            queued_in_time = gate_event.command_execution_status != cl.command_execution_status.COMPLETE
            cl.wait_for_events(events)
            start = min(event.profile.start for event in events)
            launch_ns = [event.profile.end - event.profile.start for event in events[: len(plan[0]) * each_launch]]
            return Timing(max(event.profile.end for event in events) - start, queued_in_time, launch_ns)

    def _enqueue(
        self, launch: Launch, buffers: Mapping[str, Buffer], queue: Any, after: list[Any] | None = None
    ) -> Any:
        try:
            return self._bind(launch, buffers, queue)(wait_for=after)
        except cl.Error as error:
            if error.code == cl.status_code.INVALID_WORK_GROUP_SIZE:
                block = list(launch.geometry.block[: launch.geometry.dimensions])
                raise BadKey(f"block: {launch.kernel.source.kernel} cannot run with {block}") from None
            raise

    def _bind(self, launch: Launch, buffers: Mapping[str, Buffer], queue: Any) -> partial[Any]:
        """Sets the arguments, and returns the call that queues the launch."""
        values = [self._value(arg, buffers) for arg in launch.args]
        # On NVIDIA's driver, an argument that has been a pointer into shared virtual memory takes no buffer again.
        key = (launch.kernel, tuple(isinstance(value, cl.SVM) for value in values))
        if key not in self._kernels:
            self._kernels[key] = cl.Kernel(*self._entry(launch.kernel))
        kernel, geometry = self._kernels[key], launch.geometry
        if kernel.num_args != len(launch.args):
            raise BadKey(f"args: {launch.kernel.name} takes {kernel.num_args} arguments, not {len(launch.args)}")
        for index, arg in enumerate(launch.args):
            try:
                if values[index] is None:
                    # PyOpenCL 2026.1.1, the release on conda-forge, takes no None in `set_arg`.
                    kernel._set_arg_null(index)
                elif isinstance(arg, Scalar):
                    # `set_arg` first tries other types, for 8 us, and a fused kernel has dozens of scalars.
                    kernel._set_arg_buf(index, values[index])
                else:
                    kernel.set_arg(index, values[index])
            except cl.Error as error:
                raise BadKey(f"args[{index}] ({arg.name}): does not suit the kernel: {error}") from None
        block = geometry.block[: geometry.dimensions]
        threads = tuple(blocks * size for blocks, size in zip(geometry.grid, block, strict=False))
        return partial(cl.enqueue_nd_range_kernel, queue, kernel, threads, block)

    def predefined_macros(self, names: Sequence[str], options: tuple[str, ...]) -> dict[str, str]:
        template = Path(__file__).parent / "device_code" / "macros.cl.jinja"
        code = render(template, names=names, width=_MAX_MACRO_CHARS)
        kernel = Kernel(code, "read_macros", Source(template, "opencl", "read_macros", options=options))
        launch = Launch(kernel, Geometry.of([1], [1]), (Pointer("text", "text"),))
        text = np.zeros(len(names), f"S{_MAX_MACRO_CHARS}")
        buffers = {"text": self.allocate(text.nbytes)}
        self.upload(buffers["text"], text)
        self.enqueue(launch, buffers)
        self.download(buffers["text"], text)
        values = {name: value[1:].decode() for name, value in zip(names, text, strict=True) if value}
        # PoCL renames each built-in function with a macro, which its compiler will apply again.
        return {name: name if value == f"_cl_{name}" else value for name, value in values.items()}


def _as_bytes(array: np.ndarray) -> np.ndarray:
    return array.reshape(-1).view(np.uint8)


def _part(memory: Memory, offset_bytes: int, nbytes: int, offset_key: str) -> tuple[Any, dict[str, int]]:
    """One end of a copy, and the keyword that gives its offset."""
    if isinstance(memory.buffer, cl.SVM):
        return cl.SVM(memory.buffer.mem[offset_bytes : offset_bytes + nbytes]), {}
    return memory.buffer, {offset_key: offset_bytes}
