"""What a backend launches, and the interface that both backends implement."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np

from warplab.backends.machine_code import CodeSize
from warplab.errors import BadKey
from warplab.workload.model import Argument, Geometry, Image, Language, LocalMemory, Pointer, Sampler, Source

# A backend's own handle on device memory.
Buffer = Any


@dataclass(frozen=True)
class DeviceInfo:
    """What the driver says about a device. A property that it does not report is None."""

    api: Language
    index: int
    name: str
    kind: Literal["GPU", "CPU", "other"]
    vendor: str
    driver: str
    uuid: str | None
    architecture: str | None
    compute_units: int
    warp_size: int | None
    max_block_threads: int
    max_block: tuple[int, ...]
    max_grid: tuple[int, ...] | None
    memory_bytes: int
    max_buffer_bytes: int
    local_bytes: int
    last_cache_bytes: int | None
    cache_line_bytes: int | None

    @property
    def selector(self) -> str:
        return f"{self.api}:{self.index}"

    @property
    def runs_ptx(self) -> bool:
        """True of NVIDIA's own drivers, through either API."""
        return self.architecture is not None

    @property
    def is_pocl(self) -> bool:
        return self.driver.startswith("Portable Computing Language")

    @property
    def capability(self) -> int:
        """NVIDIA's compute capability, as in 90 for 9.0; otherwise 0."""
        return int((self.architecture or "sm_0").removeprefix("sm_"))

    @property
    def as_params(self) -> dict[str, int]:
        """What a workload's expressions may read. A CPU runs no work-items in lockstep, so its warp is 1."""
        params = {"compute_units": self.compute_units, "max_block_threads": self.max_block_threads}
        warp_size = self.warp_size or (1 if self.kind == "CPU" else None)
        return params | {"max_local_bytes": self.local_bytes} | ({"warp_size": warp_size} if warp_size else {})

    @property
    def lock_key(self) -> str:
        """The same for every API that reaches this hardware."""
        return "cpu" if self.kind == "CPU" else self.uuid or f"{self.api}-{self.index}"


@dataclass(frozen=True)
class Kernel:
    """Code that a backend can build: PTX, or OpenCL C. `source` is where it came from and how to compile it."""

    code: str
    name: str
    source: Source
    # C++ parameter types, which PTX has lost; None where they are unknown.
    parameter_types: tuple[str, ...] | None = None
    # For each of them, the size of what it points to; 0 where it is no pointer, or to an incomplete type.
    pointee_bytes: tuple[int, ...] = ()
    # Of CUDA compiled for line counts: the file, the line in the PTX's `.loc`, and the user's line, of each statement.
    statement_lines: tuple[tuple[str, int, int], ...] = ()
    # Whether `code` is PTX that NVIDIA's OpenCL compiler wrote, to be loaded as a program binary.
    is_binary: bool = False

    @property
    def language(self) -> Language:
        return self.source.language

    @property
    def is_ptx(self) -> bool:
        return self.is_binary or self.language == "cuda"


@dataclass(frozen=True)
class Symbol:
    """A variable of a kernel's module, whose contents are kept in the buffer named `buffer`."""

    name: str
    buffer: str
    nbytes: int
    is_constant: bool


@dataclass(frozen=True)
class Launch:
    kernel: Kernel
    geometry: Geometry
    args: tuple[Argument, ...]
    symbols: tuple[Symbol, ...] = ()

    @property
    def parameters(self) -> tuple[Argument, ...]:
        """The arguments that are in the kernel's signature: in CUDA, dynamic shared memory and samplers are not."""
        if self.kernel.language == "opencl":
            return self.args
        return tuple(arg for arg in self.args if not isinstance(arg, LocalMemory | Sampler))

    @property
    def local_bytes(self) -> int:
        return sum(arg.nbytes for arg in self.args if isinstance(arg, LocalMemory))

    def with_buffers(self, names: Mapping[str, str]) -> "Launch":
        """The same launch on the buffers that `names` gives in place of its own."""
        args = [
            replace(arg, buffer=names[arg.buffer]) if isinstance(arg, Pointer | Image) and arg.buffer else arg
            for arg in self.args
        ]
        symbols = [replace(symbol, buffer=names[symbol.buffer]) for symbol in self.symbols]
        return replace(self, args=tuple(args), symbols=tuple(symbols))

    def instrumented(self, kernel: Kernel, buffer: str) -> "Launch":
        """The same launch of a `kernel` that takes one more argument: the buffer that it records into."""
        return replace(self, kernel=kernel, args=(*self.args, Pointer(buffer, buffer)))


# Launches in lanes. A lane is a stream or an in-order queue; lanes may run at the same time.
Plan = tuple[tuple[Launch, ...], ...]


class Graph(tuple[tuple[Launch, ...], ...]):
    """A plan that is launched as one CUDA graph, with a branch for each lane."""

    __hash__ = tuple.__hash__

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Graph) and tuple.__eq__(self, other)

    def __ne__(self, other: object) -> bool:
        return not self == other


def in_order(*launches: Launch) -> Plan:
    return (launches,)


def by_kernel(launches: Iterable[Launch]) -> dict[Kernel, list[Launch]]:
    grouped: dict[Kernel, list[Launch]] = {}
    for launch in launches:
        grouped.setdefault(launch.kernel, []).append(launch)
    return grouped


def images_of(plan: Plan) -> list[Image]:
    """One for each buffer."""
    args = (arg for lane in plan for launch in lane for arg in launch.args)
    return list({arg.buffer: arg for arg in args if isinstance(arg, Image)}.values())


class Timing(NamedTuple):
    elapsed_ns: int
    # Whether the whole plan was queued before the gate ended.
    queued_in_time: bool
    # Of each launch of the first lane, if that was asked for.
    launch_ns: list[int]


class Device(ABC):
    """One device. It is opened as late as possible, and `before_open` runs first: that is where its lock is taken."""

    # Whether `build` works without opening the device.
    builds_on_host: ClassVar[bool]

    def __init__(self, info: DeviceInfo, before_open: Callable[[], None]) -> None:
        self.info = info
        self._before_open = before_open
        # What `as_ptx` has made.
        self.known_ptx: dict[Kernel, Kernel] = {}
        # Gives `predefined_macros` from another process, or None if this one must open the device for them.
        self.macros_apart: Callable[[Sequence[str], tuple[str, ...]], dict[str, str] | None] | None = None
        self._macros: dict[tuple[tuple[str, ...], tuple[str, ...]], dict[str, str]] = {}

    @abstractmethod
    def compile(self, source: Source, *, for_line_counts: bool = False) -> Kernel:
        """The user's kernel in the form that the editors take.

        With `for_line_counts` it keeps every statement apart, and is no longer fit for timing.
        """

    @abstractmethod
    def build(self, kernel: Kernel) -> None:
        """Makes machine code, once; raises BuildError with the compiler's message."""

    def assemble(self, kernel: Kernel) -> None:
        """The part of `build` that the host can do alone. Several threads may call it at once."""
        if self.builds_on_host:
            self.build(kernel)

    @abstractmethod
    def unload(self, kernel: Kernel) -> None:
        """Makes the next launch ask the driver for the kernel again."""

    @abstractmethod
    def code_size(self, kernel: Kernel) -> CodeSize | None:
        """None where the device's machine code cannot be read."""

    def build_ahead(self, plan: Plan) -> None:
        """Builds what can be built before the device is opened, and so without holding its lock."""
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            list(pool.map(self.assemble, {launch.kernel for lane in plan for launch in lane}))

    @abstractmethod
    def allocate(self, nbytes: int, view_offsets: Sequence[int] = ()) -> Buffer:
        """`view_offsets` are the bytes at which pointers into the buffer will start."""

    def allocate_in_large_pages(self, nbytes: int) -> Buffer:
        """So that TLB misses hide no cache. A GPU's driver does that by itself."""
        return self.allocate(nbytes)

    @abstractmethod
    def upload(self, buffer: Buffer, array: np.ndarray, offset_bytes: int = 0) -> None: ...

    @abstractmethod
    def download(self, buffer: Buffer, array: np.ndarray, offset_bytes: int = 0) -> None:
        """Fills `array` from `buffer`, after all earlier work."""

    @abstractmethod
    def copy(self, target: Buffer, source: Buffer, nbytes: int) -> None:
        """Queues a copy on the first lane."""

    @abstractmethod
    def enqueue(self, launch: Launch, buffers: Mapping[str, Buffer]) -> None:
        """Queues a launch on the first lane."""

    @abstractmethod
    def bare_launch(self, launch: Launch, buffers: Mapping[str, Buffer]) -> Callable[[], object]:
        """A call that queues the launch on the first lane and does nothing else, until the kernel is next launched."""

    @abstractmethod
    def finish(self) -> None:
        """Waits for the first lane."""

    @abstractmethod
    def pinned_array(self, nbytes: int) -> np.ndarray:
        """Bytes of host memory that the device can reach with no staging copy."""

    @abstractmethod
    def compiled_ptx(self, kernel: Kernel) -> str:
        """What the compiler made of the kernel. Only a device that `runs_ptx` has it."""

    def as_ptx(self, kernel: Kernel) -> Kernel:
        """The same kernel in a form that the PTX editor takes. Only a device that `runs_ptx` has it."""
        return kernel

    @abstractmethod
    def copy_in(self, plan: Plan, buffers: Mapping[str, Buffer]) -> None:
        """Queues the copies from buffers to the plan's images and symbols, which have memory of their own."""

    @abstractmethod
    def copy_out(self, plan: Plan, buffers: Mapping[str, Buffer]) -> None:
        """Queues the copies back, of those that the plan may write."""

    @abstractmethod
    def time(self, plan: Plan, buffers: Mapping[str, Buffer], gate: Launch, each_launch: bool = False) -> Timing:
        """Runs `gate` and then `plan`, waits, and reads the device's events. `each_launch` may add to the total."""

    def predefined_macros(self, names: Sequence[str], options: tuple[str, ...]) -> dict[str, str]:
        """Those of `names` that the device's OpenCL compiler defines under `options`, with their values."""
        raise NotImplementedError

    def macros(self, names: Sequence[str], options: tuple[str, ...]) -> dict[str, str]:
        """`predefined_macros`, asked for once, and if possible without opening the device."""
        if (key := (tuple(names), options)) not in self._macros:
            found = self.macros_apart(names, options) if self.macros_apart else None
            self._macros[key] = self.predefined_macros(names, options) if found is None else found
        return dict(self._macros[key])

    def check_limits(self, launch: Launch) -> None:
        info, geometry = self.info, launch.geometry
        if geometry.block_threads > info.max_block_threads:
            raise BadKey(f"block: {geometry.block_threads} threads, but {info.name} allows {info.max_block_threads}")
        for key, sizes, limits in (("block", geometry.block, info.max_block), ("grid", geometry.grid, info.max_grid)):
            if limits and any(size > limit for size, limit in zip(sizes, limits, strict=True)):
                raise BadKey(f"{key}: {list(sizes)}, but {info.name} allows at most {list(limits)}")
        if launch.local_bytes > info.local_bytes:
            raise BadKey(f"local_bytes: {launch.local_bytes}, but {info.name} allows {info.local_bytes}")
