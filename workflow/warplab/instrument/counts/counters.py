"""Kernels that count, and what their tables say.

Each thread counts in registers and adds its counts to a table when it ends. The table has many rows, so that threads
of different blocks do not queue at the same words.
"""

import math
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from warplab.backends.base import Launch
from warplab.instrument.counts.derivation import (
    FORESEEN,
    LAUNCHED,
    Derivation,
    every_block,
    needed_blocks,
    needed_edges,
)
from warplab.instrument.counts.foresight import Foresight
from warplab.instrument.probes import WARP_THREADS, chosen_probe, probed_kernel, table_rows, warps_per_block
from warplab.rewrite.base import Editor

_ROWS = 1024
_WORDS_PER_CACHE_LINE = 16
_KINDS = ("once", "most", "voted")
# More counters than this tend to cost a kernel some of its occupancy.
_REGISTERS_TO_SPARE = 3
# No thread takes an edge 2^32 times in less, so no counter of 32 bits wraps unseen in a launch that is shorter.
_LONGEST_UNPACKED_S = 1.0
_FOLDER = Path(__file__).parent


class Count(NamedTuple):
    threads: int
    # None on a device without warps.
    warps: int | None


class Counters(ABC):
    """`kernel` takes a last argument of type uint64 and shape `table_shape`, which must start as zero.

    It counts the thread blocks that are `chosen`, in this many `launches` of one geometry that add to one table. If
    there is nothing to count, the table is empty and `kernel` is the launch's own.
    """

    derivation: Derivation[Any]

    def __init__(self, editor: Editor, launch: Launch, chosen: range, launches: int) -> None:
        self.blocks = editor.basic_blocks()
        self.launch, self._chosen = launch, chosen
        warps = launches * len(chosen) * warps_per_block(launch.geometry) if editor.ptx_target else None
        self.launched = Count(launches * len(chosen) * launch.geometry.block_threads, warps)
        self._known = {LAUNCHED: self.launched}

    def _instrument(self, editor: Editor, template: str, words: int, **values: object) -> None:
        rows = table_rows(self._chosen, _ROWS)
        self.table_shape = (rows, -(-max(words, 1) // _WORDS_PER_CACHE_LINE) * _WORDS_PER_CACHE_LINE)
        values |= {"rows": rows, "columns": self.table_shape[1], "ptx_target": editor.ptx_target or 0}
        probe = chosen_probe(_FOLDER / template, self.launch, self._chosen, **values)
        self.kernel = probed_kernel(editor, probe, self.launch.geometry)

    def is_valid(self, table: np.ndarray) -> bool:
        return True

    @abstractmethod
    def _site_counts(self, table: np.ndarray) -> list[Count]: ...

    def block_counts(self, table: np.ndarray) -> list[Count]:
        known = dict(enumerate(self._site_counts(table))) | self._known
        return [
            Count(
                sum(factor * known[site].threads for site, factor in terms.items()),
                self.launched.warps and sum(factor * (known[site].warps or 0) for site, factor in terms.items()),
            )
            for terms in self.derivation.sums
        ]


class BlockCounters(Counters):
    """64-bit counters in blocks, which suit any kernel. A warp is counted whenever the hardware runs it."""

    def __init__(self, editor: Editor, launch: Launch, chosen: range, launches: int = 1, is_lean: bool = False) -> None:
        """If it `is_lean`, which needs a device without warps, it counts only the blocks that it must."""
        super().__init__(editor, launch, chosen, launches)
        self.derivation = needed_blocks(self.blocks) if is_lean else every_block(self.blocks)
        sites = self.derivation.sites
        template = "blocks.ptx.jinja" if editor.language == "ptx" else "blocks.cl.jinja"
        self._instrument(editor, template, len(sites) * (2 if editor.ptx_target else 1), sites=sites)

    def _site_counts(self, table: np.ndarray) -> list[Count]:
        totals, sites = table.sum(axis=0, dtype=np.uint64).tolist(), range(len(self.derivation.sites))
        if self.launched.warps is None:
            return [Count(totals[site], None) for site in sites]
        return [Count(totals[2 * site], totals[2 * site + 1]) for site in sites]


class EdgeCounters(Counters):
    """Narrow counters on the edges that are needed, for PTX. They void their table rather than count wrongly."""

    @staticmethod
    def obstacle(editor: Editor) -> str | None:
        if (editor.ptx_target or 0) < 80:
            return "the device is older than compute capability 8.0"
        if len({block.function for block in editor.basic_blocks()}) > 1:
            return "the kernel calls a function that was not inlined"
        return None

    def __init__(
        self,
        editor: Editor,
        launch: Launch,
        chosen: range,
        launches: int = 1,
        foresight: Foresight | None = None,
        may_pack: bool = True,
    ) -> None:
        """Packed, two counters share a register, and a thread may take each edge 2,047 times."""
        super().__init__(editor, launch, chosen, launches)
        self.derivation = needed_edges(self.blocks, foresight.runs if foresight else None)
        if foresight:
            for index in range(len(self.blocks)):
                self._known[FORESEEN - index] = Count(foresight.threads[index], foresight.warps[index])
        once, most, voted = ([site for site in self.derivation.sites if site.kind == kind] for kind in _KINDS)
        self._columns = {site: column for column, site in enumerate(once + most + voted)}
        self.is_packed = may_pack and len(most) + 2 * len(voted) > _REGISTERS_TO_SPARE
        self.longest_launch_s = _LONGEST_UNPACKED_S if (most or voted) and not self.is_packed else math.inf
        if not self._columns:
            self.kernel, self.table_shape = launch.kernel, (0, 1)
            return
        warps_per_row = launches * -(-len(chosen) // _ROWS) * warps_per_block(launch.geometry)
        # With each thread's count below this, the sum of a row stays within 32 bits.
        limit = (1 << 32) >> (WARP_THREADS * warps_per_row).bit_length()
        # And with it below this, the sum of a warp within 16.
        limit = min(limit, (1 << 16) // WARP_THREADS) if self.is_packed else limit
        too_large = -limit % (1 << 16) * 0x10001 if self.is_packed else -limit % (1 << 32)
        values = {"once": once, "most": most, "voted": voted, "is_packed": self.is_packed, "too_large": too_large}
        self._instrument(editor, "edges.ptx.jinja", len(self._columns) + 1, **values)

    def is_valid(self, table: np.ndarray) -> bool:
        return not table[:, -1].any()

    def _site_counts(self, table: np.ndarray) -> list[Count]:
        totals = table.view(np.uint32).sum(axis=0, dtype=np.uint64).reshape(-1, 2).tolist()
        counts = []
        for site in self.derivation.sites:
            threads, warps = totals[self._columns[site]]
            if site.kind == "once":
                threads, warps = self.launched.threads - threads, (self.launched.warps or 0) - warps
            counts.append(Count(threads, warps))
        return counts
