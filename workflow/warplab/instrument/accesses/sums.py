"""A kernel that adds up its accesses by site and by place, and what its table says.

The table has rows, so that blocks do not queue at the same words. A row has the totals of each site, then the bins of
each pointer. After the rows, each pointer has a few words that say where its array is.

In PTX, the marks of a footprint may take the place of the bins. They come before the table.
"""

from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from warplab.backends.base import Launch
from warplab.errors import Unsupported
from warplab.instrument.accesses.footprint import FIRST_TOUCHES, Footprint
from warplab.instrument.filters import Filters
from warplab.instrument.probes import chosen_probe, probed_kernel, table_rows
from warplab.rewrite.base import Access, Editor
from warplab.workload.model import Array, Pointer

# On an H100, 64 rows queue: where the table lies in memory then makes saxpy up to 50% slower. 1,024 gain nothing.
_MOST_ROWS = 256
_BINS = 32
_TOTALS = ("accesses", "requests", "sectors", "bank_conflicts")
# Where the pointer points, which the kernel fills in; its offset into its array; the array's size; log2 of a bin's,
# or where the array starts in the footprint.
_POINTER_WORDS = 4


def bin_bytes(array_bytes: int) -> int:
    return 1 << max((array_bytes - 1) // _BINS, 3).bit_length()


class AccessSums:
    def __init__(self, editor: Editor, launch: Launch, filters: Filters, footprint: Footprint | None = None) -> None:
        if editor.ptx_target and editor.ptx_target < 70:
            raise Unsupported("comparing the addresses of a warp needs compute capability 7.0")
        kept = [access for access in editor.accesses() if filters.keeps_line(access.location)]
        # A private array may live in registers, until a probe takes its address.
        kept = [access for access in kept if editor.language == "ptx" or access.space != "private"]
        self.unprobed = [access for access in kept if not access.nbytes]
        self._sites = [access for access in kept if access.nbytes]
        self._pointers = list(self.pointers(launch))
        self._footprint, self._marks_bytes = footprint, footprint.marks_bytes if footprint else 0
        self._names = _TOTALS + FIRST_TOUCHES * bool(footprint)
        self._heat_column = len(self._sites) * len(self._names)
        self._columns = self._heat_column + max(len(self._pointers), 1) * _BINS
        chosen = filters.chosen(launch.geometry)
        self._rows = table_rows(chosen, _MOST_ROWS)
        self.cleared_bytes = self._marks_bytes + 8 * self._rows * self._columns
        probe = chosen_probe(
            Path(__file__).parent / ("sums.ptx.jinja" if editor.language == "ptx" else "sums.cl.jinja"),
            launch,
            chosen,
            site_columns={access.index: place * len(self._names) for place, access in enumerate(self._sites)},
            pointers=[editor.parameter_names()[index] for index in self._pointers],
            heat_column=self._heat_column,
            rows=self._rows,
            columns=self._columns,
            bins=_BINS,
            pointer_words=_POINTER_WORDS,
            marks_bytes=self._marks_bytes,
        )
        self.kernel = probed_kernel(editor, probe, launch.geometry)

    @staticmethod
    def pointers(launch: Launch) -> dict[int, Pointer]:
        """By the place of their parameter."""
        return {index: own for index, own in enumerate(launch.parameters) if isinstance(own, Pointer) and own.buffer}

    def initial_table(self, launch: Launch, array_bytes: Mapping[str, int]) -> Array:
        """`array_bytes` are by the pointer's name."""
        places = [
            (0, own.offset_bytes, array_bytes[own.name], bin_bytes(array_bytes[own.name]).bit_length() - 1)
            for own in self.pointers(launch).values()
        ]
        if self._footprint:
            places = [(0, *self._footprint.place(own)) for own in self.pointers(launch).values()]
        return Array.of(
            np.concatenate([np.zeros(self.cleared_bytes // 8, np.uint64), np.array(places, np.uint64).ravel()])
        )

    def _totals(self, table: np.ndarray) -> np.ndarray:
        rows = table[self._marks_bytes // 8 : self.cleared_bytes // 8]
        return rows.reshape(self._rows, -1).sum(axis=0, dtype=np.uint64)

    def by_site(self, table: np.ndarray) -> Iterator[tuple[Access, dict[str, int]]]:
        totals = self._totals(table)[: self._heat_column].reshape(-1, len(self._names)).tolist()
        for access, own in zip(self._sites, totals, strict=True):
            yield access, dict(zip(self._names, own, strict=True))

    def heat(self, table: np.ndarray) -> np.ndarray:
        """For each pointer, how many accesses began in each bin of its array. The first pointer to an array has all."""
        return self._totals(table)[self._heat_column :].reshape(-1, _BINS)[: len(self._pointers)]
