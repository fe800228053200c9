"""A workload with every number evaluated, for one language and one device."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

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
    """The user's kernel file and how to compile it."""

    path: Path
    language: Language
    kernel: str
    defines: tuple[tuple[str, str], ...] = ()
    include_dirs: tuple[Path, ...] = ()
    options: tuple[str, ...] = ()


@dataclass(frozen=True)
class Tolerance:
    rtol: float
    atol: float


@dataclass(frozen=True)
class Array:
    """A buffer's type and size. Its contents are made only on request, so that a size can be refused first."""

    dtype: np.dtype
    shape: tuple[int, ...]
    make: Callable[[], np.ndarray]
    tolerance: Tolerance | None = None
    is_compared: bool = True

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize


@dataclass(frozen=True)
class Pointer:
    """Points `offset_bytes` into the array named `buffer`; a null pointer has none."""

    name: str
    buffer: str | None
    offset_bytes: int = 0


@dataclass(frozen=True)
class Scalar:
    name: str
    value: np.generic


@dataclass(frozen=True)
class LocalMemory:
    """An OpenCL `__local` argument, or CUDA's dynamic shared memory."""

    name: str
    nbytes: int


Argument = Pointer | Scalar | LocalMemory


@dataclass(frozen=True)
class Workload:
    name: str
    path: Path
    source: Source
    geometry: Geometry
    args: tuple[Argument, ...]
    arrays: Mapping[str, Array]
    params: Mapping[str, int | float] = field(default_factory=dict)
    reference: Path | None = None
