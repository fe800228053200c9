"""Counts OpenCL C as it is written, in one pass. Operations and bytes are exact; warps are modelled from a sample.

A buffer has the footprint's marks, three words for each pointer, the rows of counts, and the logs of the sampled warps.
"""

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from warplab.backends.base import Device, Kernel, Launch
from warplab.backends.templates import load_template
from warplab.instrument.accesses.footprint import FIRST_TOUCHES, SECTOR_BYTES, Footprint
from warplab.instrument.accesses.sums import AccessSums
from warplab.instrument.probes import WARP_THREADS, TemplateProbe, warps_per_block
from warplab.instrument.tally.base import Site, Tallier, Tally
from warplab.instrument.tally.warps import model_requests, slots_per_visit
from warplab.measure.bench import Bench
from warplab.rewrite.base import BasicBlock
from warplab.rewrite.clc.operations import CountingEditor
from warplab.rewrite.graph import entries, loops
from warplab.workload.model import Array, Pointer, Scalar

SAMPLED_WARPS = 64
# Of each place, by each work-item of those warps.
LOGGED_VISITS = 32
# A kernel with many places has fewer warps logged.
_LOG_BYTES = 32 << 20
_ROWS = 64
_FOLDER = Path(__file__).parent
# The pipes of a GPU that each kind of operation would go to, and the instructions that it would take there.
_ISSUED: dict[str, dict[str, float]] = {
    "fp16": {"all": 0.25},
    "fp32": {"all": 0.5},
    "fp64": {"all": 0.5, "double": 0.5},
    "integer": {"all": 0.5},
    "special": {"all": 1, "special": 1},
}
_Pointers = tuple[tuple[int, Pointer], ...]


class SourceTallier(Tallier):
    passes = 1

    def __init__(self, launches: Sequence[Launch], device: Device, footprint: Footprint, prefix: str) -> None:
        self._footprint, self._prefix, self._first = footprint, prefix, launches[0]
        editor = CountingEditor(launches[0].kernel, None, device.macros)
        self._shared_bytes = editor.static_shared_bytes()
        self._blocks, self._work = editor.basic_blocks(), editor.work
        # A private array may live in registers, until a probe takes its address.
        self._accesses = [access for access in editor.accesses() if access.space not in ("private", "constant")]
        keys = [("region", block.index) for block in self._blocks]
        keys += [("access", access.index) for access in self._accesses if access.nbytes]
        self._logged_columns = len(keys)
        keys += [("region", region) for region in editor.operand_regions()]
        self._columns = {key: column for column, key in enumerate(keys)}
        self._pointers = sorted({index for launch in launches for index in AccessSums.pointers(launch)})
        self._first_row = footprint.marks_bytes // 8 + 3 * len(self._pointers)
        self._row_words = len(keys) + len(FIRST_TOUCHES) + 8
        self._first_log = self._first_row + _ROWS * self._row_words
        self._log_shape = (WARP_THREADS, self._logged_columns, LOGGED_VISITS, 2)
        self._kernel = self._instrument(editor)
        self._logs: Counter[_Pointers] = Counter()
        self._samples = iter(list(self._choose_warps(launches)))

    def _instrument(self, editor: CountingEditor) -> Kernel:
        probe = TemplateProbe(
            _FOLDER / "source.cl.jinja",
            ids=load_template(_FOLDER.parent / "chosen.cl.jinja").module,
            pointers=[editor.parameter_names()[index] for index in self._pointers],
            columns=self._columns,
            basic_blocks=len(self._blocks),
            logged_columns=self._logged_columns,
            marks_bytes=self._footprint.marks_bytes,
            first_row=self._first_row,
            row_words=self._row_words,
            first_log=self._first_log,
            rows=_ROWS,
            visits=LOGGED_VISITS,
            lanes=WARP_THREADS,
            sector_bytes=SECTOR_BYTES,
            **_nesting(self._blocks),
        )
        editor.count_operands(lambda region: probe.code("count", ("region", region)))
        editor.insert_probe(probe)
        editor.keep_loops_rolled()
        editor.append_parameter("ulong4 warplab_sample")
        return editor.finish()

    def _choose_warps(self, launches: Sequence[Launch]) -> Iterator[Scalar]:
        """Evenly spaced over all launches, by a step that shares no factor with a block or a row of the grid."""
        sizes = [launch.geometry.blocks * warps_per_block(launch.geometry) for launch in launches]
        wanted = max(min(SAMPLED_WARPS, _LOG_BYTES // (8 * math.prod(self._log_shape) or 1)), 1)
        period = warps_per_block(launches[0].geometry) * launches[0].geometry.grid[0]
        step = next(step for step in itertools.count(-(-sum(sizes) // wanted)) if math.gcd(step, period) == 1)
        first = min(step, sum(sizes)) // 2
        for launch, size in zip(launches, sizes, strict=True):
            chosen = len(range(first, size, step))
            yield Scalar.of("sample", np.array([first, step, chosen, self._logs[_pointers(launch)]], np.uint64))
            self._logs[_pointers(launch)] += chosen
            first += chosen * step - size

    def instrumented(self) -> list[Launch]:
        return [replace(self._first, kernel=self._kernel)]

    def allocate(self, bench: Bench) -> None:
        for pointers, warps in self._logs.items():
            table = np.zeros(self._first_log + warps * math.prod(self._log_shape), np.uint64)
            places = table[self._footprint.marks_bytes // 8 : self._first_row].reshape(-1, 3)
            for index, pointer in pointers:
                places[self._pointers.index(index)] = self._footprint.place(pointer)
            bench.memory.add(f"{self._prefix}{pointers}", Array.of(table))

    def launches(self, bench: Bench, number: int, launch: Launch) -> list[Launch]:
        name = f"{self._prefix}{_pointers(launch)}"
        counting = launch.instrumented(self._kernel, name)
        unmarking = bench.memory.zeroing(name, self._footprint.marks_bytes)
        return [unmarking, replace(counting, args=(*counting.args, next(self._samples)))]

    def read(self, bench: Bench) -> Tally:
        tables = [bench.memory.read(f"{self._prefix}{pointers}") for pointers in self._logs]
        rows = np.concatenate([table[self._first_row : self._first_log] for table in tables])
        totals = rows.reshape(-1, self._row_words).sum(axis=0, dtype=np.uint64).tolist()
        logs = np.concatenate([table[self._first_log :] for table in tables])
        logs = logs.reshape(self._logs.total(), *self._log_shape)
        tally = self._tally_lines(totals, logs)
        for access in self._accesses:
            if not access.nbytes:
                tally.unprobed.append(access)
                continue
            column, space = self._columns["access", access.index], access.space.replace("generic", "global")
            sample = model_requests(logs[:, :, column], space, access.nbytes)
            scaled = {name: own * totals[column] / sample["accesses"] for name, own in sample.items() if own}
            scaled |= {"accesses": totals[column], "unsampled": 0 if sample["accesses"] else totals[column]}
            for kind in ("load", "store") if access.kind == "update" else (access.kind,):
                tally.sites[Site(access.location, kind, space, access.nbytes)].update(scaled)
        tally.sites[Site(None, "load", "global", 0)].update(
            dict(zip(FIRST_TOUCHES, totals[len(self._columns) :], strict=False))
        )
        return tally

    def _tally_lines(self, totals: list[int], logs: np.ndarray) -> Tally:
        tally = Tally(static_shared_bytes=self._shared_bytes)
        # Slots for each step, by block.
        widening: dict[int, float] = {}
        for block in self._blocks:
            factor, visits = slots_per_visit(logs[:, :, block.index]), totals[block.index]
            for line in {block.location, *block.lines}:
                count = visits * (line in block.lines)
                tally.lines[line].update({"count": count, "steps": visits * bool(factor), "slots": visits * factor})
            widening[block.index] = factor
        for (terms, line), operations in self._work.items():
            evaluations = sum(sign * totals[self._columns["region", region]] for region, sign in terms)
            slots = evaluations * (widening.get(terms[0][0]) or 1)
            for kind, each in operations.items():
                issued = {f"issue_{pipe}": share * each * slots for pipe, share in _ISSUED[kind].items()}
                tally.lines[line].update({kind: each * evaluations, **issued})
        return tally


def _pointers(launch: Launch) -> _Pointers:
    return tuple(AccessSums.pointers(launch).items())


def _nesting(blocks: Sequence[BasicBlock]) -> dict[str, object]:
    """A scope is a function, by its name, or a loop, by its first block."""
    begins: dict[str | int, int] = dict(entries(blocks).items())
    scopes: list[str | int] = [block.function for block in blocks]
    inner_loops = defaultdict(list)
    for loop in loops(blocks):
        begins[loop.header] = loop.header
        inner_loops[scopes[loop.header]].append(loop.header)
        for index in loop.blocks:
            scopes[index] = loop.header
    turns = {key: place for place, key in enumerate([*begins, *(("now", name) for name in entries(blocks))])}
    return {"begins": begins, "scopes": scopes, "inner_loops": inner_loops, "turns": turns}
