"""Counts optimized PTX: blocks in one pass, and every warp's accesses in another, whose calls would split warps."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from warplab.backends.base import Device, Launch
from warplab.instrument.accesses.footprint import Footprint
from warplab.instrument.accesses.sums import AccessSums
from warplab.instrument.counts.counters import BlockCounters, Count
from warplab.instrument.filters import Filters
from warplab.instrument.probes import WARP_THREADS, with_warp_instructions
from warplab.instrument.tally.base import Site, Tallier, Tally
from warplab.measure.bench import Bench
from warplab.rewrite.base import Editor
from warplab.rewrite.editors import open_for_probes
from warplab.rewrite.ptx.operations import access_lines, work_by_line
from warplab.rewrite.ptx.program import Program
from warplab.workload.model import Geometry, Pointer

# A probe of all thread blocks uses the grid only to spread its sums over rows, so one build suits every grid.
_ROWS = 256
_Key = tuple[tuple[int, ...], tuple[tuple[int, Pointer], ...]]


class PtxTallier(Tallier):
    passes = 2

    def __init__(self, launches: Sequence[Launch], device: Device, footprint: Footprint, prefix: str) -> None:
        self._footprint, self._prefix = footprint, prefix
        self._program = Program(device.as_ptx(launches[0].kernel))
        self._counters: dict[tuple[int, ...], BlockCounters] = {}

        def editor() -> Editor:
            return with_warp_instructions(open_for_probes(launches[0].kernel, device), device.info)

        for launch in launches:
            if (block := launch.geometry.block) not in self._counters:
                any_grid = replace(launch, geometry=Geometry((_ROWS, 1, 1), block))
                self._counters[block] = BlockCounters(editor(), any_grid, range(_ROWS))
        # Launches that share a build share its table, whose rows must do for the largest.
        largest = {_key(launch): launch for launch in sorted(launches, key=lambda launch: launch.geometry.blocks)}
        self._sums = {key: (AccessSums(editor(), own, Filters(), footprint), own) for key, own in largest.items()}

    def _in_pass(self, number: int, launch: Launch) -> Launch:
        if number == 0:
            block = launch.geometry.block
            return launch.instrumented(self._counters[block].kernel, f"{self._prefix}{block}")
        return launch.instrumented(self._sums[_key(launch)][0].kernel, f"{self._prefix}{_key(launch)}")

    def instrumented(self) -> list[Launch]:
        counted = [self._in_pass(0, counters.launch) for counters in self._counters.values()]
        return counted + [self._in_pass(1, launch) for _, launch in self._sums.values()]

    def allocate(self, bench: Bench) -> None:
        for block, counters in self._counters.items():
            bench.memory.add_zeroed(f"{self._prefix}{block}", np.dtype(np.uint64), counters.table_shape)
        for key, (sums, launch) in self._sums.items():
            sizes = {own.name: self._footprint.place(own)[1] for own in sums.pointers(launch).values()}
            bench.memory.add(f"{self._prefix}{key}", sums.initial_table(launch, sizes))

    def launches(self, bench: Bench, number: int, launch: Launch) -> list[Launch]:
        unmarking = bench.memory.zeroing(f"{self._prefix}{_key(launch)}", self._footprint.marks_bytes)
        return [*[unmarking] * number, self._in_pass(number, launch)]

    def read(self, bench: Bench) -> Tally:
        counts = [
            counters.block_counts(bench.memory.read(f"{self._prefix}{block}"))
            for block, counters in self._counters.items()
        ]
        totals = [
            Count(sum(c.threads for c in own), sum(c.warps or 0 for c in own)) for own in zip(*counts, strict=True)
        ]
        tally, lines = tally_blocks(self._program, totals), access_lines(self._program)
        for key, (sums, _) in self._sums.items():
            tally.unprobed = sums.unprobed
            for access, own in sums.by_site(bench.memory.read(f"{self._prefix}{key}")):
                space = access.space if access.space != "generic" else "global" if own["sectors"] else "shared"
                tally.sites[Site(lines[access.index], access.kind, space, access.nbytes)].update(own)
        return tally


def tally_blocks(program: Program, counts: Sequence[Count]) -> Tally:
    """`counts` are of each basic block."""
    tally = Tally()
    for count, lines in zip(counts, work_by_line(program), strict=True):
        slots = WARP_THREADS * (count.warps or 0)
        for line, work in lines.items():
            tally.lines[line].update(
                {k: n * (slots if k.startswith("issue_") else count.threads) for k, n in work.items()}
            )
            tally.lines[line].update({"slots": work["steps"] * slots, "count": work["steps"] * count.threads})
    return tally


def _key(launch: Launch) -> _Key:
    return launch.geometry.block, tuple(AccessSums.pointers(launch).items())
