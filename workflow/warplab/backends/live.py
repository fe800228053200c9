"""A kernel of the user's own program, driven on that program's own stream or queue.

This runs inside the user's process, where every import delays a launch: it imports little of warplab.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np

# Returns the seconds that a launch took on the device, or None until it has ended. It never waits.
Stopwatch = Callable[[], float | None]
# From a binary, its entry's name, its options, and the types to convert arguments to, to a kernel.
Loader = Callable[[bytes, str, list[str], list[str | None]], Any]


class RawCall(NamedTuple):
    """As the user made it. CUDA has no `queue`, and OpenCL's `grid` is the global size."""

    queue: Any
    grid: Any
    block: Any
    args: Sequence[Any]
    options: dict[str, Any]


class Layout(NamedTuple):
    """The memory and geometry of a call."""

    # Each allocation that an argument points into: the API's handle, and its size.
    regions: list[tuple[Any, int]]
    # By the position of each argument that is a pointer, and not null: its region, and its offset in that.
    pointers: dict[int, tuple[int, int]]
    # False where the API did not allocate a region itself, so that overlaps and alignment are unknown.
    is_own_memory: bool
    # The blocks of the grid and the threads of a block; None unless the launch is just that.
    geometry: tuple[list[int], list[int]] | None
    local_bytes: dict[int, int]


class Copies(ABC):
    """Two copies, 0 and 1, of a call's memory. Work on them runs after what the program has queued so far."""

    @abstractmethod
    def run(self, kernel: Any, copy: int) -> Stopwatch:
        """Queues a refill of that copy from the call's own memory, and then a launch on it."""

    @abstractmethod
    def close_queue(self) -> None:
        """What the program queues from now on comes after those runs."""

    @abstractmethod
    def read(self, copy: int, region: int, offset_bytes: int, target: np.ndarray) -> None:
        """From any thread, once the runs have ended."""

    @abstractmethod
    def release(self) -> None: ...


class LiveKernel(ABC):
    api: ClassVar[str]
    # Python source for the key of a call, which is built at each launch and so cannot afford a function call for each
    # argument. `pointer_source` sets `owner{i}`, the same object for pointers into one allocation, and `traits{i}`,
    # which tells apart all else that a Layout says of argument `a{i}`. They may use the names in `key_names`.
    pointer_source: ClassVar[str]
    context_source: ClassVar[str]
    grid_source: ClassVar[str]
    any_grid_source: ClassVar[str]
    key_names: Mapping[str, Any]
    pointer_types: ClassVar[tuple[type, ...]]
    local_types: ClassVar[tuple[type, ...]] = ()
    # What a call raises instead of launching. Others, such as a signal handler's, may come after the launch.
    launch_errors: ClassVar[tuple[type[Exception], ...]] = ()

    def __init__(self, kernel: Any, source: str | None) -> None:
        self.kernel = kernel
        self._source = source

    @property
    @abstractmethod
    def name(self) -> str:
        """As the source spells it."""

    @property
    @abstractmethod
    def code(self) -> str:
        """Empty where the kernel does not keep its source."""

    def parameter_names(self) -> list[str]:
        """Empty if they cannot be read from the source."""
        from warplab.backends.declarations import declared_parameters

        return [name for _, name in declared_parameters(self.code, self.name) or []]

    @abstractmethod
    def build_options(self, call: RawCall) -> list[str]: ...

    def conversions(self, types: Sequence[type]) -> dict[int, Callable[[Any], Any]]:
        """For each argument that the API would pass as garbage, what makes a value of the parameter's type of it."""
        return {}

    @abstractmethod
    def device(self, call: RawCall) -> Any:
        """Plain data, by which another process finds the same device."""

    @abstractmethod
    def cpu_cores(self, call: RawCall) -> int | None:
        """Those that the device has, if it is the host's CPU."""

    @abstractmethod
    def layout(self, call: RawCall) -> Layout:
        """Raises Refusal if the call's memory cannot be copied."""

    def is_off_limits(self, call: RawCall) -> bool:
        """Whether the call can be neither timed nor tried, such as one that goes into a graph."""
        return False

    @abstractmethod
    def launch(self, kernel: Any, call: RawCall) -> Any: ...

    @abstractmethod
    def launch_timed(self, call: RawCall) -> tuple[Any, Stopwatch]:
        """Launches the user's kernel."""

    @abstractmethod
    def loader(self, call: RawCall) -> Loader:
        """It may run on any thread."""

    def with_fixed_values(self, variant: Any, call: RawCall) -> Any:
        """Called like `variant`, which has been launched, for calls that differ from that one in their memory only."""
        return variant

    @abstractmethod
    def copies(self, call: RawCall, layout: Layout) -> Copies:
        """Raises Refusal if they would crowd out the program."""
