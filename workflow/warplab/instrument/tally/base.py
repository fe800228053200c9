"""What is counted of one kernel, however it is counted."""

from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from warplab.backends.base import Device, Launch
from warplab.instrument.accesses.footprint import Footprint
from warplab.measure.bench import Bench
from warplab.rewrite.base import Access, Location


class Site(NamedTuple):
    """The accesses of one kind on one line."""

    location: Location | None
    kind: str
    space: str
    nbytes: int


@dataclass
class Tally:
    """Sums over all launches of a kernel.

    A line has its operations by kind; its `count`, of PTX instructions or of its first statement; the `steps` of
    threads whose warps are known; `slots`, which are those if every warp had been full; and the slots that it takes of
    each pipe, as `issue_PIPE`.
    A site has `accesses` of threads, `requests` of warps, `sectors`, `bank_conflicts`, and FIRST_TOUCHES.
    """

    lines: dict[Location | None, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    sites: dict[Site, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    # Accesses whose extent the editor cannot tell.
    unprobed: list[Access] = field(default_factory=list)
    # Where it is read from the source, for want of machine code.
    static_shared_bytes: int | None = None


class Tallier(ABC):
    """Counts all launches of one kernel. Creating one instruments it."""

    # Runs of the whole workload that it needs.
    passes: int

    @abstractmethod
    def __init__(self, launches: Sequence[Launch], device: Device, footprint: Footprint, prefix: str) -> None:
        """The names of its buffers start with `prefix`."""

    @abstractmethod
    def instrumented(self) -> list[Launch]:
        """A launch of each kernel that it has made, to build ahead."""

    @abstractmethod
    def allocate(self, bench: Bench) -> None:
        """Its buffers hold for one run of each pass."""

    @abstractmethod
    def launches(self, bench: Bench, number: int, launch: Launch) -> list[Launch]:
        """What takes the place of the kernel's next launch, in the pass of that number."""

    @abstractmethod
    def read(self, bench: Bench) -> Tally: ...
