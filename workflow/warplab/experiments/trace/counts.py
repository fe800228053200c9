"""Counts of threads and warps, by basic block and by source line."""

import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from warplab.backends.base import Device, Kernel, Launch, Plan, in_order
from warplab.errors import Unsupported, WrongResult
from warplab.experiments.device_model import FULL_UNIT_REGISTERS
from warplab.experiments.prepare import Launches
from warplab.experiments.trace.design import Collected, Design, Files, seconds_of, write_rows
from warplab.instrument.counts.counters import BlockCounters, Count, Counters, EdgeCounters
from warplab.instrument.counts.foresight import Foresight, foresee
from warplab.instrument.filters import Filters
from warplab.instrument.probes import with_warp_instructions
from warplab.measure.bench import Bench
from warplab.results.records import Row
from warplab.rewrite.base import BasicBlock, Editor, Location
from warplab.rewrite.editors import open_editor
from warplab.rewrite.ptx.editor import PtxEditor
from warplab.workload.model import Geometry

_Key = tuple[Kernel, Geometry]
# The assembler can save this many without spilling.
_SPARE_REGISTERS = 4


class Counts(Design):
    """Launches of one kernel and geometry add to one table.

    `every_block` has a counter in each block, `edges` one for each branch, and `needed` none for a branch that the
    launch's geometry and numbers decide.
    """

    def __init__(self, launches: Launches, device: Device, filters: Filters, design: str = "needed") -> None:
        super().__init__(launches, device, filters)
        self._note = None if device.info.runs_ptx else "the device has no warps, so only work-items are counted"
        if design == "edges" and not device.info.runs_ptx:
            raise Unsupported("only PTX takes probes on edges")
        self._alike: dict[_Key, list[Launch]] = defaultdict(list)
        for launch in self.chosen_launches().values():
            self._alike[_key(launch)].append(launch)
        self._foresights: dict[_Key, Foresight | None] = {}
        self._counters = {key: self._instrument(key, design) for key in self._alike}
        used = (key for key, counters in self._counters.items() if counters.table_shape[0])
        self._buffers = {key: f"{self.prefix}{number}" for number, key in enumerate(used)}
        self._note = self._note if self._buffers else "the launch decides every branch, so the kernel runs unchanged"
        device.build_ahead(in_order(*self.counted_launches()))

    def _instrument(self, key: _Key, design: str, may_pack: bool = True) -> Counters:
        launches, chosen = self._alike[key], self.filters.chosen(key[1])
        editor = with_warp_instructions(self.open(launches[0]), self.info)
        arguments = (editor, launches[0], chosen, len(launches))
        if design == "every_block" or not editor.ptx_target:
            return BlockCounters(*arguments, is_lean=design != "every_block")
        if obstacle := EdgeCounters.obstacle(editor):
            self._note = f"every block is counted, as {obstacle}"
            return BlockCounters(*arguments)
        if design == "needed":
            started = time.perf_counter()
            self._foresights[key] = foresee(editor, launches, chosen)
            self.planning_s += time.perf_counter() - started
        counters = EdgeCounters(*arguments, self._foresights.get(key), may_pack)
        if counters.is_packed:
            counters.kernel = self._at_full_occupancy(counters.kernel)
        return counters

    def _at_full_occupancy(self, kernel: Kernel) -> Kernel:
        size = self.device.code_size(kernel)
        if size is None or not 0 < size.registers - FULL_UNIT_REGISTERS <= _SPARE_REGISTERS:
            return kernel
        editor = PtxEditor(kernel)
        editor.limit_registers(FULL_UNIT_REGISTERS)
        return editor.finish()

    def counted_launches(self) -> Iterator[Launch]:
        for launch in self.launches:
            key = _key(launch)
            yield (
                launch.instrumented(self._counters[key].kernel, self._buffers[key]) if key in self._buffers else launch
            )

    def plan(self, bench: Bench) -> Plan:
        """Narrow counters are tried once, and give way to wider ones if they do not hold."""
        for key, name in self._buffers.items():
            bench.memory.add_unset(name, np.dtype(np.uint64), self._counters[key].table_shape)
        plan = in_order(*map(bench.memory.zeroing, self._buffers.values()), *self.counted_launches())
        narrow = {key: own for key in self._buffers if isinstance(own := self._counters[key], EdgeCounters)}
        seconds = seconds_of(bench, plan) if narrow else 0
        void = [
            k for k, own in narrow.items() if seconds > own.longest_launch_s or not own.is_valid(self._table(bench, k))
        ]
        for key in void:
            if narrow[key].is_packed:
                self._counters[key] = self._instrument(key, "edges", may_pack=False)
            else:
                self._counters[key] = self._instrument(key, "every_block")
                self._note = "every block is counted, as threads of a warp end apart or loop too long for 32 bits"
        return self.plan(bench) if void else plan

    def _table(self, bench: Bench, key: _Key) -> np.ndarray:
        return bench.memory.read(self._buffers[key]) if key in self._buffers else np.zeros((0, 1), np.uint64)

    def collect(self, bench: Bench) -> Collected:
        totals: dict[tuple[Kernel, BasicBlock], list[Count]] = defaultdict(list)
        nbytes = 0
        for key, counters in self._counters.items():
            table = self._table(bench, key)
            counts = counters.block_counts(table)
            _check(counters, table, counts)
            nbytes += table.nbytes
            for block, count in zip(counters.blocks, counts, strict=True):
                totals[counters.launch.kernel, block].append(count)
        self.counts = {key: _sum(counts) for key, counts in totals.items()}
        events = sum(count.threads if count.warps is None else count.warps for count in self.counts.values())
        return Collected(events, nbytes, note=self._note)

    def analyse(self) -> dict[str, list[Row]]:
        return {"trace_blocks": self.block_rows()}

    def export(self, files: Files) -> None:
        write_rows(files, "trace_blocks", self.block_rows())

    def block_rows(self) -> list[Row]:
        return [
            {"build": self.build, "kernel": kernel.source.kernel, "function": block.function, "block": block.index}
            | (block.location._asdict() if block.location else {})
            | _columns(count)
            for (kernel, block), count in self.counts.items()
            if self.filters.keeps(block)
        ]

    def has_chosen_line(self) -> bool:
        blocks = (block for counters in self._counters.values() for block in counters.blocks)
        return any(self.filters.keeps_line(line) for block in blocks for line in block.lines)

    def line_rows(self) -> list[Row]:
        """How many times the first statement of each line began; copies of a template add up."""
        lines: dict[Location, list[Count]] = defaultdict(list)
        for (_, block), count in self.counts.items():
            for line in block.lines:
                lines[line].append(count)
        return [
            {"build": self.build, **location._asdict(), **_columns(_sum(counts))}
            for location, counts in sorted(lines.items())
            if self.filters.keeps_line(location)
        ]


class LineCounts(Counts):
    """Counts every block of a build that keeps all statements apart, which optimized PTX does not."""

    def __init__(self, launches: Launches, device: Device, filters: Filters) -> None:
        super().__init__(launches, device, filters, "every_block")
        self.build = "unoptimized" if device.info.api == "cuda" else "source"

    def open(self, launch: Launch) -> Editor:
        return open_editor(launch.kernel, self.device)

    def run(self, bench: Bench) -> list[Row]:
        plan = self.plan(bench)
        try:
            bench.verify(plan)
        except WrongResult as error:
            if self.build != "unoptimized":
                raise
            # Without fused multiply-adds a kernel may round otherwise. It must agree with the same build, uncounted.
            kernels = {
                kernel: open_editor(kernel, self.device).finish() for kernel in {k.kernel for k in self.launches}
            }
            bench.verify_against(plan, in_order(*(replace(old, kernel=kernels[old.kernel]) for old in self.launches)))
            bench.warnings.append(f"the unoptimized build, whose lines are counted, gives other values: {error}")
        self.collect(bench)
        return self.line_rows()


def _key(launch: Launch) -> _Key:
    return launch.kernel, launch.geometry


def _sum(counts: list[Count]) -> Count:
    warps = None if counts[0].warps is None else sum(count.warps or 0 for count in counts)
    return Count(sum(count.threads for count in counts), warps)


def _columns(count: Count) -> Row:
    return {"count": count.threads} | ({} if count.warps is None else {"warps": count.warps})


def _check(counters: Counters, table: np.ndarray, counts: list[Count]) -> None:
    """Every thread begins its kernel once. Comparing outputs would not show counts that are wrong."""
    name, threads = counters.launch.kernel.name, counters.launched.threads
    if not counters.is_valid(table) or any(not 0 <= (count.warps or 0) <= count.threads for count in counts):
        raise WrongResult(f"the counters of {name} did not hold in this launch; give --mode counts:every_block first")
    entry = next((block for block in counters.blocks if block.function == name), None)
    if entry and not entry.repeats and (counted := counts[entry.index].threads) != threads:
        raise WrongResult(f"the counters saw {counted} threads begin {name}, but {threads} did")
