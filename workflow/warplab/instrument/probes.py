"""Probes that are written as the macros of a template."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from warplab.backends.base import DeviceInfo, Kernel, Launch
from warplab.backends.templates import load_template
from warplab.errors import Refusal
from warplab.rewrite.base import Access, BasicBlock, Editor, Probe
from warplab.rewrite.layout import THREADS_THAT_ALWAYS_FIT
from warplab.rewrite.ptx.editor import PtxEditor
from warplab.workload.model import Geometry

WARP_THREADS = 32
_FIRST_PTX_WITH_WARP_SUMS = (7, 0)


class TemplateProbe:
    """Each method calls the macro of its name, if the template has one. `values` are the template's variables."""

    def __init__(self, path: Path, **values: Any) -> None:
        self._macros = load_template(path).make_module(values)
        # An editor looks for accesses only where a probe wants them.
        if hasattr(self._macros, "access"):
            self.access = self._access

    def code(self, macro: str, *args: object) -> str:
        return str(getattr(self._macros, macro)(*args)) if hasattr(self._macros, macro) else ""

    def definitions(self) -> str:
        return self.code("definitions")

    def begin(self, blocks: Sequence[BasicBlock]) -> str:
        return self.code("begin", blocks)

    def visit(self, block: BasicBlock) -> str:
        return self.code("visit", block)

    def edge(self, source: BasicBlock, target: int) -> str:
        return self.code("edge", source, target)

    def _access(self, access: Access) -> str:
        return self.code("access", access)

    def end(self, blocks: Sequence[BasicBlock]) -> str:
        return self.code("end", blocks)


def chosen_probe(path: Path, launch: Launch, chosen: range, **values: Any) -> TemplateProbe:
    """For one geometry. The template finds the thread blocks that are `chosen` through the macros in `ids`."""
    ids = load_template(Path(__file__).parent / f"chosen{''.join(path.suffixes)}").module
    return TemplateProbe(path, ids=ids, kernel=launch.kernel.name, geometry=launch.geometry, chosen=chosen, **values)


def with_warp_instructions(editor: Editor, info: DeviceInfo) -> Editor:
    """PTX that was written for an older GPU may then use the votes and sums of this one, if its own code allows it."""
    if isinstance(editor, PtxEditor) and info.architecture:
        editor.raise_target(0, _FIRST_PTX_WITH_WARP_SUMS)
        with suppress(Refusal):
            editor.raise_target(min(int(info.architecture.removeprefix("sm_")), 80), _FIRST_PTX_WITH_WARP_SUMS)
    return editor


def probed_kernel(editor: Editor, probe: Probe, geometry: Geometry) -> Kernel:
    """It suits every launch with this shape of block, whatever registers the probe needs."""
    editor.insert_probe(probe)
    if geometry.block_threads > THREADS_THAT_ALWAYS_FIT:
        editor.require_block(geometry)
    return editor.finish()


def table_rows(chosen: range, most: int) -> int:
    """A power of two, with a row for each of these thread blocks if `most` allows it."""
    return min(most, 1 << (len(chosen) - 1).bit_length())


def warps_per_block(geometry: Geometry) -> int:
    return -(-geometry.block_threads // WARP_THREADS)
