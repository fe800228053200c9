"""What the two instrumenters are asked for, and what they tell the host about a kernel."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from warplab.rewrite.base import Location

Space = Literal["global", "shared", "constant", "private"]


@dataclass(frozen=True)
class Checks:
    """Bounds and alignment are always checked: a bad access has to be stopped for the run to go on."""

    races: bool = True
    uninitialized: bool = True
    barriers: bool = True
    loops: bool = True
    non_finite: bool = False
    # The line, of any of the user's files, whose loads and stores one thread logs.
    watched_line: int | None = None

    @property
    def needs_shadows(self) -> bool:
        return self.races or self.uninitialized


@dataclass(frozen=True)
class Region:
    """An array or variable that accesses have to stay within."""

    name: str
    space: Space
    nbytes: int
    # 0 where the type is unknown; indices are then counted in the access's own size.
    element_bytes: int = 0
    # The workload's array that it is.
    buffer: str | None = None
    # Tells apart variables of one name.
    scope: str = ""
    # NumPy's name for the type of its numbers, where they have one.
    number_type: str = ""

    @property
    def may_have_padding(self) -> bool:
        """An array of bytes is often storage for other types."""
        return not self.number_type or self.element_bytes == 1


@dataclass(frozen=True)
class Site:
    """Code that a finding can name. Copies of it, as in an unrolled loop, are one site."""

    location: Location
    kind: Literal["load", "store", "atomic", "barrier", "loop", "arithmetic"]
    nbytes: int = 0
    # NumPy's name for the type of each value that a watch logs here.
    value_type: str = ""
    is_volatile: bool = False
    # A volatile load that decides when a loop ends: a wait for another thread.
    is_polled: bool = False
    # A load whose value is only ever compared.
    only_decides: bool = False
    # An atomic that may leave memory as it is (all but sums), so that programs often look before they call it.
    is_conditional: bool = False


class Binding(NamedTuple):
    """A pointer parameter points `offset_bytes` into the region of this number."""

    region: int
    offset_bytes: int


@dataclass
class Catalog:
    """Numbers the sites and regions of one instrumented kernel. 0 stands for none."""

    sites: dict[Site, int] = field(default_factory=dict)
    regions: dict[Region, int] = field(default_factory=dict)
    # What could not be checked, and why.
    unchecked: dict[tuple[Location | None, str], None] = field(default_factory=dict)
    # By region, the `Use` bits that can be told without running the kernel. If they are all, that saves a pass.
    uses: dict[int, int] = field(default_factory=dict)
    # Whether it calls warplab_fence, and warplab_warp_sync.
    has_fences: bool = False
    has_warp_syncs: bool = False
    # Whether something that is not checked may write memory, so that no read can be called uninitialized.
    has_unseen_writes: bool = False

    def site(self, site: Site) -> int:
        return self.sites.setdefault(site, len(self.sites) + 1)

    def region(self, region: Region) -> int:
        return self.regions.setdefault(region, len(self.regions) + 1)

    def region_numbered(self, number: int) -> Region:
        return list(self.regions)[number - 1]

    def cannot_check(self, location: Location | None, what: str) -> None:
        self.unchecked[location, what] = None


@dataclass(frozen=True)
class Request:
    """One kernel to instrument. It gains two last parameters, pointers to 64-bit words: control, then shadow."""

    checks: Checks
    # It starts with a region for each of the workload's arrays, and for each `__local` argument.
    catalog: Catalog
    # By index of the parameter; a null pointer has none. Parameters that share an array share its region.
    bindings: Mapping[int, Binding]
    # The regions whose accesses need no warplab_touch: the kernel never writes them, and they start with contents.
    untouched: frozenset[int]
    # The most that any launch of it has.
    blocks: int
    block_threads: int
    # CUDA's.
    dynamic_shared_bytes: int = 0
