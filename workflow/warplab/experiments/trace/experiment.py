"""Traces a workload in each chosen mode and design, and times each against the original."""

import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

from warplab.backends.base import Device, Plan
from warplab.errors import BadInput, Refusal, Unsupported, WarplabError, WrongResult
from warplab.experiments.ahead import compile_ahead, compiles_apart
from warplab.experiments.prepare import Launches, compile_workload, prepare, raise_own_errors
from warplab.experiments.sequences import add_kernel_rows
from warplab.experiments.task import Outcome, Task, ok, unmeasured
from warplab.experiments.trace.counts import Counts, LineCounts
from warplab.experiments.trace.design import Collected, Design, Files
from warplab.experiments.trace.modes import DESIGNS, Factory, chosen_designs, default_design
from warplab.experiments.trace.own_probe import Probed
from warplab.measure.bench import Bench
from warplab.measure.child import note_stage
from warplab.measure.statistics import median, ratio
from warplab.results.files import write_arrays
from warplab.results.records import Row, to_digits
from warplab.results.schemas import tables_of

# With a dozen designs to time, none can have the samples that a single kernel would get.
_MAX_ROUNDS = 30
_MAX_ROUNDS_OF_A_COMPARISON = 12
_STORED_DIGITS = 6
_WITH_TRACKS = ("timeline", "timed", "sequence")


@dataclass
class _Entry:
    row: Row
    # Whether the job fails with it.
    is_needed: bool
    # Once it has been measured.
    design: Design | None = None
    collected: Collected = field(default_factory=Collected)
    # On the host, for all passes and copies so far.
    seconds: float = 0.0
    files: Files = field(default_factory=Files)


def measure(task: Task) -> Outcome:
    if task.scratch:
        tempfile.tempdir = str(task.scratch)
    device, options = task.open_device(), task.trace
    files = Files(options.parquet, options.perfetto)
    workload, launches = prepare(task, device, task.subjects[0])
    chosen = chosen_designs(options.modes, task.device)
    factories = {(mode, name): DESIGNS[mode][name] for mode, name in chosen}
    if options.probe:
        chosen.append(("probe", options.probe.name))
        factories[chosen[-1]] = partial(Probed, path=options.probe)
    first, last = chosen[0], chosen[-1]
    if options.perfetto and last[0] not in _WITH_TRACKS:
        raise BadInput(f"--perfetto: it shows the last --mode, which must be one of {', '.join(_WITH_TRACKS)}")
    # Files hold the last design, so there is no going on without it.
    needed = {first, last} if task.save or any(files) else {first}
    for_lines = _compile_source_ahead(launches, device, task)
    designs = {first: _instrument(factories.pop(first), launches, device, task, is_needed=True)}
    # Most of this time is the assembler's.
    with ThreadPoolExecutor(None if task.device.runs_ptx else 1) as pool:
        made = pool.map(lambda key: _instrument(factories[key], launches, device, task, key in needed), factories)
        designs |= zip(factories, made, strict=True)
    counts = designs[first]
    assert isinstance(counts, Counts)
    if counts.build == "optimized" and not for_lines:
        is_cuda = task.device.api == "cuda"
        workload, apart = compile_workload(workload, device, for_line_counts=True) if is_cuda else (workload, launches)
        for_lines = LineCounts(apart, device, options.filters)
    if options.lines and not (for_lines or counts).has_chosen_line():
        raise BadInput("--lines: no statement of the kernel starts on these lines")

    bench = Bench(device, (launches,), workload.arrays, task.settings)
    outcome = Outcome({}, [], {workload.name: dict(workload.params)})
    note_stage("with counters, though not without")
    lines = for_lines.run(bench) if for_lines else None
    entries = []
    for (mode, name), design in designs.items():
        note_stage(f"in mode {mode}:{name}, though not untraced")
        is_default = mode not in DESIGNS or name == default_design(mode, task.device)
        entries.append(
            entry := _Entry({"mode": mode, "design": name, "is_default": is_default}, (mode, name) in needed)
        )
        entry.files = files if (mode, name) == last else Files()
        try:
            if isinstance(design, WarplabError):
                raise design
            plan = _run(design, bench, entry, outcome)
            if task.save and (mode, name) == last:
                write_arrays(task.save, bench.outputs(plan))
        except (Refusal, Unsupported, WrongResult) as error:
            if entry.is_needed:
                raise
            entry.row |= unmeasured(error)
        if isinstance(design, Design):
            design.release(bench)

    main = {key: value for key, value in entries[0].row.items() if key in tables_of("trace")["trace"]}
    outcome.tables["trace"] = [main | {"basic_blocks": len(counts.counts)}]
    outcome.tables["trace_lines"] = counts.line_rows() if lines is None else lines
    rest = partial(_finish, outcome, entries)
    return Outcome({}, rest=rest) if task.scratch else rest()


def _compile_source_ahead(launches: Launches, device: Device, task: Task) -> LineCounts | None:
    """NVIDIA's OpenCL counts lines in the source, which one process compiles along with the kernels' PTX."""
    if not compiles_apart(device.info):
        return None
    for_lines = None
    # The driver's message about the kernel comes first. This one is raised again later.
    with suppress(Refusal, BadInput):
        for_lines = LineCounts(launches, device, task.trace.filters)
    counted = for_lines.counted_launches() if for_lines else ()
    compile_ahead(device, launches, (launch.kernel for launch in (*launches, *counted)))
    return for_lines


def _instrument(
    factory: Factory, launches: Launches, device: Device, task: Task, is_needed: bool
) -> Design | WarplabError:
    try:
        return factory(launches, device, task.trace.filters)
    except (Refusal, Unsupported) as error:
        raise_own_errors(launches, device)
        if is_needed:
            raise
        return error


def _run(design: Design, bench: Bench, entry: _Entry, outcome: Outcome) -> Plan:
    is_first = not outcome.samples
    variant = "counts" if is_first else f"{entry.row['mode']}:{entry.row['design']}"
    plans = {"original": (design.launches,), variant: design.plan(bench)}
    bench.verify(plans[variant])
    rounds = design.max_rounds or (_MAX_ROUNDS if entry.row["is_default"] else _MAX_ROUNDS_OF_A_COMPARISON)
    samples = bench.time(plans, min(rounds, bench.settings.max_samples))
    outcome.samples += samples.rows("final" if is_first else variant)
    if is_first:
        add_kernel_rows(outcome, "trace_kernels", bench, plans)

    # Once more from the start, now that everything is compiled and loaded.
    design.release(bench)
    started = time.perf_counter()
    bench.launch(plan := design.plan(bench))
    entry.collected = design.collect(bench)
    entry.seconds = design.planning_s + time.perf_counter() - started

    geometries = [launch.geometry for launch in design.launches]
    entry.row |= {
        "build": design.build,
        **ratio(samples.elapsed_ns[variant], samples.elapsed_ns["original"]).columns("slowdown"),
        "original_us": median(samples.elapsed_ns["original"]).value / 1e3,
        "threads": sum(len(design.filters.chosen(own)) * own.block_threads for own in geometries),
        **samples.columns(variant),
        **ok(bench.warnings),
    }
    entry.design = design
    return plan


def _finish(outcome: Outcome, entries: list[_Entry]) -> Outcome:
    """Decodes and analyses, which needs no device. The first design of each mode gives its tables."""
    analysed = set()
    for entry in entries:
        if entry.design is None:
            continue
        started = time.perf_counter()
        try:
            collected = entry.collected.later() if entry.collected.later else entry.collected
        except WrongResult as error:
            if entry.is_needed:
                raise
            entry.row = {key: entry.row[key] for key in ("mode", "design", "is_default")} | unmeasured(error)
            continue
        seconds = entry.seconds + time.perf_counter() - started
        for table, rows in ({} if entry.row["mode"] in analysed else entry.design.analyse()).items():
            outcome.tables.setdefault(table, []).extend(rows)
        analysed.add(entry.row["mode"])
        left_out = entry.design.export(entry.files) if any(entry.files) else None
        entry.row |= {
            "end_to_end_ms": seconds * 1e3,
            "end_to_end": seconds * 1e6 / entry.row["original_us"],
            "events": collected.events,
            "bytes_per_event": collected.nbytes / collected.events if collected.events else None,
            "events_lost": collected.lost,
            "decode_events_per_s": collected.decode_events_per_s,
            "timed_share": collected.timed_share,
            "note": "; ".join(filter(None, (collected.note, left_out))) or None,
        }
    outcome.tables["trace_modes"] = [{k: v for k, v in entry.row.items() if v is not None} for entry in entries]
    exact = {name: outcome.tables[name] for name in ("trace", "trace_kernels") if name in outcome.tables}
    outcome.tables = to_digits(outcome.tables, _STORED_DIGITS) | exact
    return outcome
