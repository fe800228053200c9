"""Lays out the shadow memory of one kernel, from what is known of how it uses each region."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from warplab.instrument.check.builds import Build
from warplab.instrument.check.layout import BLOCK_STATE_WORDS, SHADOW_HEADER_WORDS, Use
from warplab.instrument.check.model import Region

_ALIGNED_WORDS = 16


class Usage(NamedTuple):
    """What is known of a region: its `Use` bits and, of shared memory, the phases that have each kind of access."""

    uses: int = 0
    loads: int = 0
    stores: int = 0
    atomics: int = 0

    @property
    def mixed_phases(self) -> int:
        return self.stores & (self.loads | self.atomics) | self.loads & self.atomics


@dataclass
class Shadows:
    words: int = SHADOW_HEADER_WORDS
    # How many blocks, from the first, have a state and shadows of their shared memory.
    blocks: int = 0
    block_states: int = 0
    releases: int = 0
    # By region: the first word, the cells in each plane, and the number of planes.
    planes: dict[int, tuple[int, int, int]] = field(default_factory=dict)
    # What the cap left out.
    gaps: list[str] = field(default_factory=list)

    def take(self, words: int) -> int:
        start = self.words
        self.words += -(-words // _ALIGNED_WORDS) * _ALIGNED_WORDS
        return start


def plan_shadows(build: Build, usage: Mapping[int, Usage], max_words: int) -> Shadows:
    """Past the cap, the same share of the blocks and of each buffer is covered, from the start."""
    request, shadows = build.request, Shadows()
    checks, catalog = request.checks, request.catalog
    uses = {number: own.uses for number, own in usage.items()}
    regions = {number: region for region, number in catalog.regions.items() if uses.get(number)}
    shared = {number: region for number, region in regions.items() if region.space == "shared"}
    racing = {n: region for n, region in regions.items() if n not in shared and checks.races and _can_race(uses[n])}
    if checks.races and catalog.has_fences and (shared or racing):
        if 2 * build.layout.release_words <= max_words:
            shadows.releases = shadows.take(build.layout.release_words)
        else:
            racing, shared = {}, {}
            shadows.gaps.append("races, as a record of each thread's fences would not fit in the shadow memory")

    def planes(number: int) -> int:
        is_mixed = number not in shared or usage[number].mixed_phases
        return 1 + 2 * (uses[number] & (Use.LOAD | Use.ATOMIC)).bit_count() * bool(is_mixed)

    def words(own: Mapping[int, Region]) -> int:
        return sum(planes(number) * _cells(region, uses[number]) for number, region in own.items())

    state_words = BLOCK_STATE_WORDS * (checks.barriers or catalog.has_fences)
    needed = request.blocks * (state_words + words(shared)) + words(racing)
    free = max(max_words - shadows.words - _ALIGNED_WORDS * (len(regions) + 1), 0)
    share = min(1, free / max(needed, 1))
    shadows.blocks = int(request.blocks * share)
    shadows.block_states = shadows.take(shadows.blocks * state_words)
    if share < 1 and (shared or state_words):
        shadows.gaps.append(f"shared memory and barriers past the first {shadows.blocks} blocks: the shadow is full")
    for number, region in (shared | racing).items():
        copies, part = (shadows.blocks, 1) if number in shared else (1, share)
        cells = int(_cells(region, uses[number]) * part)
        shadows.planes[number] = (shadows.take(copies * planes(number) * cells), cells, planes(number))
        if part < 1:
            shadows.gaps.append(f"races past the first {part:.1%} of '{region.name}': the shadow is full")
    return shadows


def _can_race(use: int) -> bool:
    return bool(use & Use.STORE or (use & Use.LOAD and use & Use.ATOMIC))


def _cells(region: Region, use: int) -> int:
    return -(-region.nbytes // (use & -use))
