"""Reads a control buffer into findings in the user's terms."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from warplab.instrument.check.builds import Build
from warplab.instrument.check.layout import MAX_WATCHED, Header, Kind, Note, Slot, Watched
from warplab.instrument.check.model import Region, Site
from warplab.instrument.check.verdicts import Verdicts
from warplab.rewrite.base import Location
from warplab.workload.model import Array

_NOTES = {
    Note.TABLE_FULL: "further findings, as their table is full",
    Note.CLOCK_RAN_OUT: "races of threads that passed more barriers, warp syncs or fences than their clocks can count",
}


class Party(NamedTuple):
    """One thread at one site."""

    site: Site
    block: tuple[int, ...]
    thread: tuple[int, ...]


@dataclass(frozen=True)
class Finding:
    """The first occurrence stands for `count` of them."""

    kind: str
    kernel: str
    party: Party
    count: int
    region: Region | None = None
    offset_bytes: int = 0
    other: Party | None = None
    # Why a race is only a warning.
    excuse: str | None = None

    @property
    def severity(self) -> str:
        return "warning" if self.excuse else "error"

    @property
    def index(self) -> int | None:
        return index_in(self.region, self.offset_bytes, self.party.site) if self.region else None

    @property
    def parties(self) -> list[Party]:
        return [self.party, *([self.other] if self.other else [])]

    @property
    def identity(self) -> object:
        places = tuple((party.site.location, party.site.kind) for party in self.parties)
        return self.kind, self.kernel, places, self.region and self.region.name


class Value(NamedTuple):
    kernel: str
    site: Site
    region: Region | None
    offset_bytes: int
    value: np.generic


@dataclass
class Report:
    _by_build: dict[tuple[Build, object], Finding] = field(default_factory=dict)
    _watched: dict[Build, list[Value]] = field(default_factory=dict)
    # The kernel, the place if there is one, and what could not be checked there.
    unchecked: dict[tuple[str, Location | None, str], None] = field(default_factory=dict)

    def add(self, later: "Report") -> None:
        """A later pass of a build saw the same launches again, so its counts replace the earlier ones."""
        # The earlier pass may have had no shadow for the stores that such a read needs.
        self._by_build = {key: own for key, own in self._by_build.items() if own.kind != "uninitialized"}
        self._by_build |= later._by_build
        self._watched |= later._watched
        self.unchecked |= later.unchecked

    def cut_short(self, kernel: str, what: str) -> "Report":
        self.add(Report(unchecked={(kernel, None, f"races and unwritten memory in {what}"): None}))
        return self

    @property
    def findings(self) -> list[Finding]:
        """Errors first. An access with a race that is an error is not also warned of, or called uninitialized."""
        folded = _folded(list(self._by_build.values()))
        races = [finding for finding in folded if finding.kind == "race" and not finding.excuse]
        racing = {(party.site.location, race.region) for race in races for party in race.parties}
        lesser = [finding for finding in folded if finding.kind == "uninitialized" or finding.excuse]
        kept = [f for f in folded if f not in lesser or (f.party.site.location, f.region) not in racing]
        return sorted(kept, key=lambda finding: (finding.severity, finding.party.site.location, finding.kind))

    @property
    def watched(self) -> list[Value]:
        return [value for values in self._watched.values() for value in values]


def index_in(region: Region, offset_bytes: int, site: Site) -> int:
    return offset_bytes // (region.element_bytes or site.nbytes or 1)


def read_report(build: Build, words: np.ndarray, gaps: Sequence[str], arrays: Mapping[str, Array]) -> Report:
    header = words[build.layout.header :]
    notes = [*gaps, *(text for note, text in _NOTES.items() if int(header[Header.NOTES]) & note)]
    if (logged := int(header[Header.WATCHED])) > MAX_WATCHED:
        notes.append(f"the last {logged - MAX_WATCHED} of the watched values")
    places = [*build.request.catalog.unchecked, *((None, note) for note in notes)]
    return Report(
        {(build, finding.identity): finding for finding in _folded(_findings(build, words))},
        {build: list(_watched(build, words, min(logged, MAX_WATCHED), arrays))},
        dict.fromkeys((build.name, location, what) for location, what in places),
    )


def _folded(findings: Sequence[Finding]) -> list[Finding]:
    folded: dict[object, Finding] = {}
    for finding in sorted(findings, key=lambda finding: finding.severity):
        first = folded.get(finding.identity)
        folded[finding.identity] = replace(first, count=first.count + finding.count) if first else finding
    return list(folded.values())


def _findings(build: Build, words: np.ndarray) -> list[Finding]:
    catalog, layout = build.request.catalog, build.layout
    sites = list(catalog.sites)
    slots = words[layout.findings : layout.watch_log].reshape(-1, len(Slot))
    raw = []
    for slot in slots[slots[:, Slot.KEY] != 0].view(np.int64).tolist():
        key, threads = slot[Slot.KEY], slot[Slot.THREADS]
        kind, region, own, other = Kind(key % 16), *((key >> shift) % 2**20 for shift in (4, 24, 44))
        numbers = [(own, slot[Slot.BLOCK], threads % 2**32), (other, slot[Slot.OTHER_BLOCK], threads >> 32)]
        parties = [
            Party(sites[site - 1], _place(block, slot[Slot.GRID]), _place(thread, slot[Slot.BLOCK_SIZE]))
            for site, block, thread in numbers
            if site
        ]
        # Of two barriers, the earlier is the one that some threads skipped. A race is named for its later line.
        parties.sort(key=lambda party: (party.site.location, party.site.kind), reverse=kind != Kind.BARRIER_DIVERGENCE)
        name = "race" if kind == Kind.SAME_VALUE_RACE else kind.name.lower()
        where = catalog.region_numbered(region) if region else None
        finding = Finding(name, build.name, parties[0], slot[Slot.COUNT], where, slot[Slot.OFFSET])
        finding = replace(finding, other=parties[1]) if parties[1:] else finding
        raw.append((kind, finding))
    flags = {site: int(words[layout.site_records + 2 * number + 1]) for site, number in catalog.sites.items()}
    verdicts = Verdicts([(kind, [party.site for party in own.parties]) for kind, own in raw], flags, catalog.has_fences)
    findings = []
    for kind, finding in raw:
        if finding.region is None or finding.kind != "race":
            findings.append(finding)
        elif not verdicts.is_wait(pair := [party.site for party in finding.parties], finding.region):
            findings.append(replace(finding, excuse=verdicts.excuse(kind, pair, finding.region)))
    return findings


def _place(number: int, sizes: int) -> tuple[int, ...]:
    width, height = sizes % 2**32, sizes >> 32
    return number % width, number // width % height, number // (width * height)


def _watched(build: Build, words: np.ndarray, count: int, arrays: Mapping[str, Array]) -> Iterator[Value]:
    catalog = build.request.catalog
    sites = list(catalog.sites)
    for entry in words[build.layout.watch_log :][: count * len(Watched)].reshape(-1, len(Watched)):
        site, number = sites[int(entry[Watched.SITE]) - 1], int(entry[Watched.REGION])
        region = catalog.region_numbered(number) if number else None
        dtype = np.dtype(site.value_type)
        # PTX moves numbers as plain bits, so the declared type says more.
        if build.kernel.is_ptx and region:
            declared = arrays[region.buffer].dtype if region.buffer else np.dtype(region.number_type or dtype)
            dtype = declared if declared.itemsize == dtype.itemsize and not declared.names else dtype
        value = np.frombuffer(entry[Watched.VALUE].tobytes()[: dtype.itemsize], dtype)[0]
        yield Value(build.name, site, region, int(entry.view(np.int64)[Watched.OFFSET]), value)
