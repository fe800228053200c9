"""What the host and the runtime agree on: the words of the control buffer, and the bits of a shadow word."""

from enum import IntEnum, IntFlag
from pathlib import Path

from warplab.errors import Refusal
from warplab.instrument.check.model import Request

_RUNTIME = Path(__file__).parent / "runtime"
_PARTS = ("dialect", "thread", "findings", "ordering", "shadows", "loops")
FINDING_SLOTS = 2048
MAX_WATCHED = 4096
# A few more than this many bits of a stored value's hash would tell nothing more.
_HASH_BITS = (8, 16)
_MIN_CLOCK_BITS = 12


class Kind(IntEnum):
    OUT_OF_BOUNDS = 1
    MISALIGNED = 2
    UNINITIALIZED = 3
    RACE = 4
    SAME_VALUE_RACE = 5
    BARRIER_DIVERGENCE = 6
    NON_FINITE = 7
    TIMEOUT = 8


class Use(IntFlag):
    """How a region is used. The five lowest bits are the sizes, 1 to 16 bytes, that accesses cut it into."""

    SIZES = 31
    LOAD = 32
    STORE = 64
    ATOMIC = 128
    # Of an access only: that it is in shared memory, and that it may read unwritten bytes beside written ones.
    SHARED = 256
    PADDED = 512
    # An access that needs no earlier write: an exchange, or the copy of what may be a struct's padding.
    REPLACES = 1024


class Note(IntFlag):
    TABLE_FULL = 1
    CLOCK_RAN_OUT = 2


class SiteFlag(IntFlag):
    VALUES_VARY = 1
    # A write came right after its thread had loaded that place; a load was of a place that its thread had not stored.
    LOOKED_FIRST = 2
    LOADS_OTHERS = 4


# The words of the control buffer's header, and those of each entry of its tables.
Header = IntEnum(
    "Header", "NOTES WATCHED WATCHED_X WATCHED_Y WATCHED_Z LOOP_TICKS BLOCKS BLOCK_STATES RELEASES", start=0
)
Plan = IntEnum("Plan", "USES START CELLS WRITTEN PLANES MIXED", start=0)
# What a pass saw of a region: uses that were not planned for, and the phases with each kind of access.
Seen = IntEnum("Seen", "USES LOADS STORES ATOMICS", start=0)
Slot = IntEnum("Slot", "KEY COUNT BLOCK THREADS OTHER_BLOCK OFFSET GRID BLOCK_SIZE", start=0)
Watched = IntEnum("Watched", "SITE REGION OFFSET VALUE", start=0)
BLOCK_STATE_WORDS = 8
RELEASE_WORDS = 3
# A stop flag, the count of releases, and what was released at each of 64 classes of addresses.
SHADOW_HEADER_WORDS = 96
# Tables that atomics change start on a cache line of their own.
_LINE_WORDS = 16


class Layout:
    """Of one instrumented kernel, once its catalog is complete."""

    def __init__(self, request: Request) -> None:
        self._request = request
        regions, sites = len(request.catalog.regions) + 1, len(request.catalog.sites) + 1
        self.seen = 0
        self.site_records = _next_line(len(Seen) * regions)
        self.findings = _next_line(self.site_records + 2 * sites)
        self.watch_log = self.findings + len(Slot) * FINDING_SLOTS
        # All before the header starts as zeros.
        self.header = self.watch_log + len(Watched) * MAX_WATCHED * (request.checks.watched_line is not None)
        self.plans = self.header + _LINE_WORDS
        self.words = self.plans + len(Plan) * regions

    def _bits(self) -> dict[str, int]:
        request, catalog = self._request, self._request.catalog
        bits = {
            "BLOCK": max(request.blocks - 1, 1).bit_length(),
            "LOCAL": max(request.block_threads - 1, 63).bit_length(),
            "SITE": max(len(catalog.sites), 1).bit_length(),
        }
        free = 64 - sum(bits.values())
        bits["HASH"] = min(max(free - 28, _HASH_BITS[0]), _HASH_BITS[1])
        bits["CLOCK"] = min(free - bits["HASH"], 31)
        if bits["CLOCK"] < _MIN_CLOCK_BITS:
            if request.checks.needs_shadows:
                raise Refusal(f"{request.blocks} blocks are too many to check for races; use a smaller launch")
            bits |= {"BLOCK": 1, "CLOCK": _MIN_CLOCK_BITS}
        return bits | {"TICK": bits["CLOCK"] // 2 * (catalog.has_fences or catalog.has_warp_syncs)}

    @property
    def release_words(self) -> int:
        """Each thread has two records of what it released, each warp one, and each block one."""
        threads = 1 << self._bits()["LOCAL"]
        return RELEASE_WORDS * self._request.blocks * (2 * threads + threads // 32 + 1)

    def runtime(self, *further_parts: str) -> str:
        """The runtime's source, in the C that both CUDA and OpenCL take."""
        checks, catalog = self._request.checks, self._request.catalog
        numbers = {f"{name}_BITS": count for name, count in self._bits().items()}
        for words in (Kind, Use, Note, SiteFlag, Header, Plan, Seen, Slot, Watched):
            prefix, start = words.__name__.upper(), self.header * (words is Header)
            numbers |= {f"{prefix}_{name}": start + word for name, word in words.__members__.items()}
            numbers[f"{prefix}_WORDS"] = len(words)
        numbers |= {name.upper(): getattr(self, name) for name in ("plans", "seen", "site_records", "findings")}
        numbers |= {
            "WATCH_LOG": self.watch_log,
            "FINDING_SLOTS": FINDING_SLOTS,
            "MAX_WATCHED": MAX_WATCHED,
            "BLOCK_STATE_WORDS": BLOCK_STATE_WORDS,
            "RELEASE_WORDS": RELEASE_WORDS,
            "REGIONS": len(catalog.regions) + 1,
            "RACES": checks.races,
            "UNINITIALIZED": checks.uninitialized and not catalog.has_unseen_writes,
            "FENCES": checks.races and catalog.has_fences,
            "WARP_SYNCS": checks.races and catalog.has_warp_syncs,
        }
        defines = [f"#define WARPLAB_{name} {int(number)}" for name, number in numbers.items()]
        parts = [(_RUNTIME / f"{name}.h").read_text(encoding="utf-8") for name in (*_PARTS, *further_parts)]
        return "\n".join([*defines, *parts])


def _next_line(words: int) -> int:
    return -(-words // _LINE_WORDS) * _LINE_WORDS
