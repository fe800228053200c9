"""The designs of the control-flow trace, as the experiment drives them."""

import statistics
import tempfile
import time
from dataclasses import replace
from functools import partial

import numpy as np

from warplab.backends.base import Device, DeviceInfo, Kernel, Launch, Plan, in_order
from warplab.errors import BadInput, Refusal, WrongResult
from warplab.experiments.device_model import FULL_UNIT_REGISTERS, in_eights
from warplab.experiments.prepare import Launches
from warplab.experiments.trace.design import Collected, Design, Files, TooLarge
from warplab.instrument import perfetto
from warplab.instrument.events.analyses import event_tables
from warplab.instrument.events.buffer import Spool, read_control, slice_starts
from warplab.instrument.events.decode import END, UNTIMED
from warplab.instrument.events.records import CONTROL_SLOTS, SLOT_BYTES
from warplab.instrument.events.trace import Trace
from warplab.instrument.events.tracing import TracedLaunch, trace_launch
from warplab.instrument.filters import ADVICE, Filters
from warplab.measure.bench import Bench
from warplab.results.records import Row
from warplab.rewrite.ptx.editor import PtxEditor

# One cursor makes a kernel many times slower, which few samples show well enough.
_ATOMIC_ROUNDS = 6
# Registers are given out in these steps.
_REGISTER_STEP = 8
_MAX_LIMITS = _CHOOSING_ROUNDS = 3


class ControlFlow(Design):
    """Each launch that has a chosen thread block gets a buffer, and an equal share of the cap."""

    def __init__(self, launches: Launches, device: Device, filters: Filters, design: str, is_timed: bool) -> None:
        super().__init__(launches, device, filters)
        self.max_rounds = _ATOMIC_ROUNDS if design == "atomic" else None
        chosen = self.chosen_launches()
        share = replace(filters, max_bytes=filters.max_bytes // len(chosen))
        edited: dict[object, list[TracedLaunch]] = {}
        for launch in chosen.values():
            if (key := (launch.kernel, launch.geometry)) not in edited:
                traced = trace_launch(launch, self.open, device.info, design, is_timed, share)
                edited[key] = [traced, *([] if design == "atomic" else self._squeezed(traced, launch.kernel))]
        # The launches with ever fewer registers. The first plan finds out which are the fastest.
        self._rivals = [
            {number: edited[launch.kernel, launch.geometry][: rank + 1][-1] for number, launch in chosen.items()}
            for rank in range(max(map(len, edited.values())))
        ]
        self._traced = self._rivals[0]
        if filters.lines and not any(filters.keeps(block) for traced, *_ in edited.values() for block in traced.blocks):
            raise BadInput(f"--lines: the {self.build} build has no code of these lines")
        self._is_two_pass = design == "two_pass"
        self._slice_slots = dict.fromkeys(self._traced, 0)
        self.traces: list[Trace] = []
        lanes = [self._launches(self._traced, 0), *map(self._launches, self._rivals)]
        device.build_ahead(tuple(map(tuple, lanes)))

    def _squeezed(self, traced: TracedLaunch, original: Kernel) -> list[TracedLaunch]:
        """Held to registers down to the original's: more warps then fit an SM, and rare paths do the spilling."""
        before, after = map(self.device.code_size, (original, traced.passes[-1]))
        if before is None or after is None:
            return []
        least = in_eights(max(before.registers, FULL_UNIT_REGISTERS))
        found = []
        for limit in reversed(range(least, after.registers, _REGISTER_STEP)[:_MAX_LIMITS]):
            editor = PtxEditor(traced.passes[-1])
            editor.limit_registers(limit)
            found.append(replace(traced, passes=(*traced.passes[:-1], editor.finish())))
        return found

    def _buffer(self, number: int) -> str:
        return f"{self.prefix}{number}"

    def _launches(self, traced: dict[int, TracedLaunch], which_pass: int = -1) -> list[Launch]:
        return [
            traced[number].in_place_of(launch, self._buffer(number), which_pass) if number in traced else launch
            for number, launch in enumerate(self.launches)
        ]

    def plan(self, bench: Bench) -> Plan:
        for number, traced in self._traced.items():
            bench.memory.add_unset(self._buffer(number), np.dtype(np.uint32), (traced.layout.slots, 4))
        if len(self._rivals) > 1:
            plans = {str(rank): self._plan_of(bench, traced) for rank, traced in enumerate(self._rivals)}
            for plan in plans.values():
                bench.verify(plan)
            samples = bench.time(plans, _CHOOSING_ROUNDS).elapsed_ns
            self._traced = self._rivals[int(min(samples, key=lambda rank: statistics.median(samples[rank])))]
            self._rivals = [self._traced]
        return self._plan_of(bench, self._traced)

    def _plan_of(self, bench: Bench, traced: dict[int, TracedLaunch]) -> Plan:
        if self._is_two_pass:
            self._size_slices(bench)
        clearing = (bench.memory.zeroing(self._buffer(number), CONTROL_SLOTS * SLOT_BYTES) for number in traced)
        return in_order(*clearing, *self._launches(traced))

    def _size_slices(self, bench: Bench) -> None:
        memory, device = bench.memory, self.device
        tables = {number: traced.layout.first_slice * SLOT_BYTES for number, traced in self._traced.items()}
        clearing = (memory.zeroing(self._buffer(number), nbytes) for number, nbytes in tables.items())
        bench.launch(in_order(*clearing, *self._launches(self._traced, 0)))
        for number, traced in self._traced.items():
            name, layout = self._buffer(number), traced.layout
            starts = slice_starts(partial(device.download, memory.buffers[name]), layout)
            self._slice_slots[number] = slots = int(starts[-1]) - layout.first_slice
            if slots > layout.slice_slots:
                raise self._too_large(number, slots - layout.slice_slots, layout.slice_slots)
            # A second pass that takes other paths leaves some slots blank.
            device.enqueue(memory.zeroing(name, int(starts[-1]) * SLOT_BYTES), memory.buffers)
            device.upload(memory.buffers[name], starts.astype(np.uint32), layout.first_home * SLOT_BYTES)

    def _too_large(self, number: int, lost: int, kept: int) -> TooLarge:
        cap = self._traced[number].layout.slots * SLOT_BYTES
        return TooLarge(
            cap * (kept + lost) // max(kept, 1) * len(self._traced),
            f"the trace of {self.launches[number].kernel.source.kernel} does not fit the {cap:,} bytes that it may "
            f"take, and lost {lost:,} records; {ADVICE}",
        )

    def fetch(self, bench: Bench) -> list[Trace]:
        """What the first launch of the plan left. A trace that lost records is refused."""
        traces = []
        for number, traced in self._traced.items():
            download, layout = partial(self.device.download, bench.memory.buffers[self._buffer(number)]), traced.layout
            control = read_control(download, layout)
            if control.lost:
                kept = sum(area.slots for area in control.appended) // (1 + layout.has_trips)
                raise self._too_large(number, control.lost, kept)
            try:
                traces.append(Trace(number, traced, Spool(download, layout, control, self._slice_slots[number])))
            except OSError as error:
                raise Refusal(f"{tempfile.gettempdir()} cannot hold the trace: {error.strerror}; {ADVICE}") from None
        return traces

    def collect(self, bench: Bench) -> Collected:
        self.traces = self.fetch(bench)
        return Collected(later=self._decode)

    def _decode(self) -> Collected:
        started = time.perf_counter()
        events, timed = map(sum, zip(*map(_count_events, self.traces), strict=True))
        rate = events / (time.perf_counter() - started)
        nbytes = sum(trace.spool.nbytes for trace in self.traces)
        note = None if self.info.runs_ptx else "traced for each work-item, and in order only"
        if any(trace.traced.points.counted and trace.spool.control.readings.cycles >= 2**32 for trace in self.traces):
            note = "the launch was long enough for 2^32 trips of a loop in a row, which the trace would show as none"
        return Collected(events, nbytes, note=note, decode_events_per_s=rate, timed_share=timed / max(events, 1))

    def analyse(self) -> dict[str, list[Row]]:
        return event_tables(self.traces)

    def export(self, files: Files) -> str | None:
        if files.parquet:
            # Imported here: pyarrow is slow to load.
            from warplab.instrument.events.parquet import write_events

            write_events(files.parquet, self.traces)
        return perfetto.write_events(files.perfetto, self.traces) if files.perfetto else None


def _count_events(trace: Trace) -> tuple[int, int]:
    """All of them, and those with a time. Every thread begins its kernel once, which outputs would not show."""
    traced, events, timed, begun = trace.traced, 0, 0, 0
    first, threads = traced.first_block, len(traced.chosen) * traced.geometry.block_threads
    for batch in trace.events():
        ends = int(np.count_nonzero(batch.block == END))
        events += len(batch.block) - ends
        timed += int(np.count_nonzero(batch.ns != UNTIMED)) - ends
        begun += 0 if first is None else int(np.bitwise_count(batch.mask[batch.block == first]).sum())
    if first is not None and begun != threads:
        raise WrongResult(f"the trace shows {begun} threads begin {trace.kernel}, but {threads} did")
    return events, timed


def default_design(info: DeviceInfo) -> str:
    return "staged" if info.runs_ptx else "atomic"


TIMED = {name: partial(ControlFlow, design=name, is_timed=True) for name in ("staged", "two_pass", "chunks", "atomic")}
SEQUENCE = {name: partial(ControlFlow, design=name, is_timed=False) for name in ("staged", "atomic")}
