"""A workload with every number evaluated, for one language and one device."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

Language = Literal["cuda", "opencl"]


@dataclass(frozen=True)
class Geometry:
    """Blocks in the grid and threads in a block. Both have three entries; `dimensions` of them were given."""

    grid: tuple[int, ...]
    block: tuple[int, ...]
    dimensions: int = 3

    @classmethod
    def of(cls, grid: list[int], block: list[int]) -> "Geometry":
        return cls((*grid, 1, 1)[:3], (*block, 1, 1)[:3], max(len(grid), len(block)))

    @property
    def blocks(self) -> int:
        return math.prod(self.grid)

    @property
    def block_threads(self) -> int:
        return math.prod(self.block)


@dataclass(frozen=True)
class Source:
    """The user's kernel file and how to compile it. `preludes` are compiled before it."""

    path: Path
    language: Language
    kernel: str
    defines: tuple[tuple[str, str], ...] = ()
    include_dirs: tuple[Path, ...] = ()
    options: tuple[str, ...] = ()
    preludes: tuple[Path, ...] = ()


@dataclass(frozen=True)
class Tolerance:
    rtol: float
    atol: float


def chunk_ranges(size: int, dtype: np.dtype) -> Iterator[range]:
    """The same for every plain type, so that an output and its reference in another type come in equal chunks."""
    step = max((1 << 26) // max(dtype.itemsize, 16), 1)
    return (range(start, min(start + step, size)) for start in range(0, size, step))


@dataclass(frozen=True)
class Array:
    """An array that need never be in the host's memory whole: `chunks` yields it flat, as `chunk_ranges` cuts it."""

    dtype: np.dtype
    shape: tuple[int, ...]
    chunks: Callable[[], Iterator[np.ndarray]]
    tolerance: Tolerance | None = None
    is_compared: bool = True
    # Above 1 for an array of vectors, whose last axis has this size.
    lanes: int = 1
    # The last of four lanes is only padding, as in OpenCL's vectors of three.
    has_padding_lane: bool = False
    # The order of its rows is up to the device.
    is_unordered: bool = False
    # Workloads that run together have one buffer for all their arrays of the same shared name.
    shared_name: str | None = None
    # Its contents stand for memory that nothing has written.
    is_unset: bool = False

    @classmethod
    def of(cls, values: np.ndarray) -> "Array":
        def chunks() -> Iterator[np.ndarray]:
            flat = values.reshape(-1) if values.flags.c_contiguous else values.flat
            return (flat[part.start : part.stop] for part in chunk_ranges(values.size, values.dtype))

        return cls(values.dtype, values.shape, chunks)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    def held(self) -> "Array":
        """The same array, with its chunks made now."""
        chunks = list(self.chunks())
        return replace(self, chunks=lambda: iter(chunks))

    def make(self) -> np.ndarray:
        # Zeros, as assigning to a struct leaves its padding as it was.
        values = np.zeros(self.size, self.dtype)
        for part, chunk in zip(chunk_ranges(self.size, self.dtype), self.chunks(), strict=True):
            values[part.start : part.stop] = chunk
        return values.reshape(self.shape)


@dataclass(frozen=True)
class Pointer:
    """Points `offset_bytes` into the array named `buffer`; a null pointer has none."""

    name: str
    buffer: str | None
    offset_bytes: int = 0


@dataclass(frozen=True)
class Scalar:
    """Passed by value: a number, a vector or a struct. Two are equal if their bits are."""

    name: str
    data: bytes
    dtype: np.dtype
    lanes: int = 1

    @classmethod
    def of(cls, name: str, value: np.generic | np.ndarray) -> "Scalar":
        return cls(name, value.tobytes(), value.dtype, value.size)

    @property
    def value(self) -> Any:
        values = np.frombuffer(self.data, self.dtype) if self.data else np.zeros(1, self.dtype)
        return values if self.lanes > 1 else values[0]


@dataclass(frozen=True)
class LocalMemory:
    """An OpenCL `__local` argument, or CUDA's dynamic shared memory."""

    name: str
    nbytes: int


@dataclass(frozen=True)
class Sampling:
    filter: str = "nearest"
    address: str = "edge"
    normalized_coords: bool = False


@dataclass(frozen=True)
class Sampler:
    """An OpenCL `sampler_t` argument. CUDA has none: a texture carries its own sampling."""

    name: str
    sampling: Sampling


@dataclass(frozen=True)
class Image:
    """An OpenCL image, or a CUDA texture or surface, of the array named `buffer`. `extent` starts with the width."""

    name: str
    buffer: str
    dtype: np.dtype
    channels: int
    extent: tuple[int, ...]
    sampling: Sampling
    normalized_values: bool
    is_written: bool
    over_buffer: bool


Argument = Pointer | Scalar | LocalMemory | Image | Sampler


@dataclass(frozen=True)
class Step:
    """One launch. `key` is where its file describes it, as the start of a key's path."""

    source: Source
    geometry: Geometry
    args: tuple[Argument, ...]
    key: str = ""


@dataclass(frozen=True)
class Workload:
    name: str
    path: Path
    steps: tuple[Step, ...]
    arrays: Mapping[str, Array]
    # Those of `arrays` that are the contents of `__constant__` and `__device__` variables of the same name.
    symbols: tuple[str, ...] = ()
    params: Mapping[str, int | float] = field(default_factory=dict)
    reference: Path | None = None
    # The param that its work grows with.
    size_param: str | None = None
    block_may_change: bool = False
