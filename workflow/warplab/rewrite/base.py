"""The interface of both editors. What an editor cannot do safely it refuses, naming the construct and its line."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal, NamedTuple, Protocol, Self, runtime_checkable

import numpy as np

from warplab.backends.base import Kernel
from warplab.rewrite.facts import Applied, Facts, MemoryUse
from warplab.rewrite.layout import BlockLayout
from warplab.rewrite.teams import Part
from warplab.workload.model import Geometry


class Location(NamedTuple):
    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


@dataclass(frozen=True)
class Parameter:
    """`dtype` is a scalar's own type or a pointer's element type, and None where it is no plain number.

    Hand-written PTX says only how large a parameter is: its kind is `bits`.
    """

    declaration: str
    kind: Literal["pointer", "local", "scalar", "bits", "image", "sampler", "other"]
    dtype: np.dtype | None = None
    nbytes: int | None = None
    # The size of what a pointer points to; 0 where that is unknown.
    pointee_bytes: int = 0


@dataclass(frozen=True)
class Variable:
    """A variable of the program that outlasts a launch. `label` is its name in the user's source."""

    name: str
    label: str
    nbytes: int
    alignment: int
    is_constant: bool
    is_used: bool
    has_initializer: bool
    # None if it starts with addresses, which differ from build to build.
    initial: np.ndarray | None


def merged_name(part: int, name: str) -> str:
    """What a name of one part is called in a merged kernel."""
    return f"part{part}_{name.lstrip('%')}"


# The successor of a block that may leave its function.
EXIT = -1


@dataclass(frozen=True)
class BasicBlock:
    index: int
    function: str
    location: Location | None
    # False if a thread adds at most one visit between a probe's `begin` and `end`.
    repeats: bool
    # The source lines whose first statement begins each time that this block does.
    lines: tuple[Location, ...]
    # Blocks of the same function, or EXIT. After a guarded branch of PTX: where it goes, then where it falls through.
    successors: tuple[int, ...] = ()
    # The functions with blocks of their own that it calls; "" stands for a call through a pointer.
    calls: tuple[str, ...] = ()
    # In OpenCL C, statements.
    instructions: int = 0
    # Whether the threads of a warp that run it together are proven to leave it together.
    is_uniform: bool = False
    # Whether a thread is proven to leave it the same way each time, within one call of its function.
    is_invariant: bool = False
    # Of PTX: whether it is one unguarded `bra`, and the last label before it in its function.
    only_jumps: bool = False
    label: str = ""
    # Every source line that has code in it.
    covers: frozenset[Location] = frozenset()


@dataclass(frozen=True)
class Access:
    """One place in the code that reads or writes memory."""

    index: int
    function: str
    location: Location | None
    kind: Literal["load", "store", "atomic", "update"]
    # `shared` is OpenCL's local memory. A `generic` address may be in any of the others.
    space: Literal["global", "shared", "constant", "private", "generic"]
    # For each thread. 0 where the editor cannot tell which bytes are touched: no probe runs at such an access.
    nbytes: int
    # The instruction or the expression.
    text: str


class Probe(Protocol):
    """Code in the editor's own language, to run at every basic block.

    It reaches the kernel's new last parameter, a pointer to 64-bit words, as `warplab_buffer` (PTX: `%warplab_buffer`).
    In PTX, `begin` and `end` enclose each function and get its blocks. In OpenCL C they enclose the kernel and get all
    blocks; `begin` declares `ulong warplab_state[]`, which is handed on to every helper function.
    """

    def definitions(self) -> str: ...

    def begin(self, blocks: Sequence[BasicBlock]) -> str: ...

    def visit(self, block: BasicBlock) -> str: ...

    def end(self, blocks: Sequence[BasicBlock]) -> str: ...


@runtime_checkable
class EdgeProbe(Protocol):
    """What a probe of PTX may have as well: code for the threads that go from one block to another, or to EXIT."""

    def edge(self, source: BasicBlock, target: int) -> str: ...


@runtime_checkable
class AccessProbe(Protocol):
    """What any probe may have as well: code to run just before an access, in the threads that make it.

    It finds the address in `warplab_address`, and the access goes to the address that it leaves there. In OpenCL C that
    is a pointer of the access's own type. In PTX, `%warplab_address` has 64 bits and is an address in `access.space`.
    """

    def access(self, access: Access) -> str: ...


class Editor(ABC):
    """Edits one kernel. Edits add up, and `finish` returns the result."""

    # The compute capability times ten that inserted PTX may assume; None where the device runs no PTX.
    ptx_target: int | None
    # What probes are written in.
    language: ClassVar[Literal["ptx", "c"]]

    @abstractmethod
    def parameters(self) -> list[Parameter]: ...

    @abstractmethod
    def parameter_names(self) -> list[str]:
        """By which a probe of the kernel reaches them."""

    @abstractmethod
    def variables(self) -> list[Variable]: ...

    @abstractmethod
    def memory_use(self, pointers: Collection[int]) -> MemoryUse:
        """`pointers` are the parameters that the launch gives a buffer, or a null pointer."""

    @abstractmethod
    def operations(self) -> int:
        """Roughly how many instructions the kernel and its helper functions have."""

    @abstractmethod
    def specialize(self, facts: Facts) -> Applied:
        """Tells the compiler those of the facts that it can. The parameters stay. It must be the first edit."""

    @abstractmethod
    def require_block(self, geometry: Geometry) -> None:
        """Tells the compiler the block's size, so that it keeps to the registers that such a block may have."""

    def bind_dynamic_bytes(self, nbytes: int) -> None:  # noqa: B027
        """Keeps what CUDA reads as the size of its dynamic shared memory, in a launch that has more."""

    @abstractmethod
    def basic_blocks(self) -> list[BasicBlock]:
        """Those of the kernel and of every function that it may call."""

    @abstractmethod
    def accesses(self) -> list[Access]:
        """Those of the kernel and of every function that it may call. Images and parameters are left out."""

    @abstractmethod
    def insert_probe(self, probe: Probe) -> None: ...

    @abstractmethod
    def finish(self) -> Kernel: ...

    @classmethod
    @abstractmethod
    def merge(cls, parts: Sequence[Self], layout: BlockLayout) -> Kernel:
        """One kernel that runs each part in its own blocks, and takes all their parameters in order.

        It uses the editors up. Each part sees the ids and sizes of its own launch.
        """

    @abstractmethod
    def as_part(self, index: int, geometry: Geometry, dynamic_bytes: Mapping[int | None, int]) -> Part:
        """It uses the editor up. `dynamic_bytes` are by OpenCL's `__local` parameter, or by None for CUDA's."""
