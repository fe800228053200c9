"""Counts how many times threads enter each basic block.

Each thread counts in registers and adds its counts to a table when it ends. The table has many rows, so that threads
on different compute units do not queue at the same words.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from warplab.backends.base import Device, Kernel, Launch
from warplab.backends.templates import load_template
from warplab.rewrite.base import BasicBlock, Location
from warplab.rewrite.editors import open_editor
from warplab.rewrite.layout import THREADS_THAT_ALWAYS_FIT
from warplab.workload.model import Pointer

_ROWS = 128
_COUNTERS_PER_CACHE_LINE = 16


@dataclass(frozen=True)
class CountingKernel:
    """`buffer`, of type uint64 and shape `table_shape`, must be zero before each launch."""

    kernel: Kernel
    blocks: list[BasicBlock]
    buffer: str
    table_shape: tuple[int, int]

    def in_place_of(self, launch: Launch) -> Launch:
        return replace(launch, kernel=self.kernel, args=(*launch.args, Pointer(self.buffer, self.buffer)))

    def block_counts(self, table: np.ndarray) -> list[int]:
        return table.sum(axis=0, dtype=np.uint64)[: len(self.blocks)].tolist()

    def line_counts(self, table: np.ndarray) -> Counter[Location]:
        """How many times threads began the first statement of each line; copies of a template add up."""
        counts: Counter[Location] = Counter()
        for block, count in zip(self.blocks, self.block_counts(table), strict=True):
            for line in block.lines:
                counts[line] += count
        return counts


def count_blocks(launch: Launch, device: Device, buffer: str) -> CountingKernel:
    """The result suits every launch of this kernel with this block."""
    editor = open_editor(launch.kernel, device)
    blocks = editor.basic_blocks()
    columns = -(-max(len(blocks), 1) // _COUNTERS_PER_CACHE_LINE) * _COUNTERS_PER_CACHE_LINE
    template = "counters.ptx.jinja" if launch.kernel.language == "cuda" else "counters.cl.jinja"
    editor.insert_probe(_TemplateProbe(template, rows=_ROWS, columns=columns, ptx_target=editor.ptx_target or 0))
    if launch.geometry.block_threads > THREADS_THAT_ALWAYS_FIT:
        editor.require_block(launch.geometry)
    return CountingKernel(editor.finish(), blocks, buffer, (_ROWS, columns))


class _TemplateProbe:
    def __init__(self, template: str, **values: int) -> None:
        self._macros: Any = load_template(Path(__file__).parent / template).make_module(values)

    def definitions(self) -> str:
        return str(self._macros.definitions())

    def begin(self, blocks: Sequence[BasicBlock]) -> str:
        return str(self._macros.begin(blocks))

    def visit(self, block: BasicBlock) -> str:
        return str(self._macros.visit(block))

    def end(self, blocks: Sequence[BasicBlock]) -> str:
        return str(self._macros.end(blocks))
