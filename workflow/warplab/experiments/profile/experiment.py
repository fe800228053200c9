"""Times a workload, counts what its kernels do, and says what bounds each."""

from collections.abc import Mapping
from typing import Any

from warplab.backends.base import Kernel, Launch, by_kernel
from warplab.experiments.ahead import compile_ahead
from warplab.experiments.prepare import prepare
from warplab.experiments.profile import times
from warplab.experiments.profile.ceilings import find_ceilings
from warplab.experiments.profile.counting import Counting
from warplab.experiments.profile.report import counted_rows, resource_findings
from warplab.experiments.profile.resources import resource_columns
from warplab.experiments.profile.verdict import Evidence
from warplab.experiments.task import Outcome, Task, ok
from warplab.measure.bench import Bench, held_if_small
from warplab.measure.child import note_stage
from warplab.measure.statistics import median
from warplab.results.records import Row, to_digits

# A share of a roof needs no more precision than these give.
_MAX_ROUNDS = {"paper": 20, "quick": 8}
_STORED_DIGITS = 5


def measure(task: Task) -> Outcome:
    ceilings = find_ceilings(task)
    note_stage("unmodified")
    device = task.open_device()
    workload, launches = prepare(task, device, task.subjects[0])
    kernels, arrays = by_kernel(launches), workload.arrays
    compile_ahead(device, launches)
    # Whatever the host can do alone comes before the device is opened. The user's own errors are found first.
    build_s = times.build_seconds(device, launches) if device.builds_on_host or not task.device.runs_ptx else None
    counting = Counting(launches, arrays, device)
    largest = {kernel: max(own, key=_threads) for kernel, own in kernels.items()}
    resources = {kernel: resource_columns(launch, device, ceilings.model) for kernel, launch in largest.items()}
    inputs = held_if_small(arrays, device)
    build_s = build_s or times.build_seconds(device, launches)

    bench = times.FirstLaunches(device, (launches,), inputs, task.settings)
    rounds = min(_MAX_ROUNDS[task.preset], task.settings.max_samples)
    samples = bench.time({"original": (launches,)}, rounds)
    outcome = Outcome({}, samples.rows("final"), {workload.name: dict(workload.params)})
    elapsed_ns = _by_kernel_ns(bench, launches, rounds, outcome) or {launches[0].kernel: samples.elapsed_ns["original"]}
    main: Row = {"launches": len(launches), "build_ms": build_s * 1e3, "first_launch_ms": bench.loading_s * 1e3}
    main |= times.transfer_columns(device, bench, arrays)
    main |= times.queueing_columns(device, bench, launches[0], bench.written)
    tallies = counting.run(bench)

    tables: dict[str, list[Row]] = {"profile_kernels": [], "profile_lines": [], "profile_findings": []}
    for kernel, own in kernels.items():
        name, time_ns = {"kernel": kernel.source.kernel}, median(elapsed_ns[kernel])
        evidence = Evidence(
            time_ns=time_ns.value,
            empty_ns=len(own) * main["empty_launch_us"] * 1e3,
            blocks=sum(launch.geometry.blocks for launch in own) / len(own),
            block_threads=largest[kernel].geometry.block_threads,
            occupancy=resources[kernel].get("occupancy"),
            is_warm=not task.settings.flush_bytes or len(own) > 1 or kernel != launches[0].kernel,
            array_bytes=main["upload_bytes"],
        )
        row: Row = {**name, "launches": len(own), "blocks": evidence.blocks, "block_threads": evidence.block_threads}
        row |= resources[kernel] | time_ns.columns("time_us", 1e-3)
        if kernel in tallies:
            columns, lines, found = counted_rows(tallies[kernel], largest[kernel], evidence, ceilings)
        else:
            bench.warnings.append(f"{kernel.source.kernel} could not be counted")
            columns, lines, found = {"bound": "unknown", "verdict": f"Not counted: {counting.reasons[kernel]}."}, [], []
        tables["profile_kernels"].append(row | columns)
        tables["profile_lines"] += [line | name for line in lines]
        tables["profile_findings"] += [finding | name for finding in (*found, *resource_findings(row))]

    longest = max(tables["profile_kernels"], key=lambda row: row["time_us"])
    main |= {key: longest[key] for key in ("kernel", "bound", "is_modelled") if key in longest}
    main["counted"] = "ptx" if task.device.runs_ptx else "source"
    tables |= {
        "profile": [main | samples.columns("original") | ok(bench.warnings)],
        "profile_ceilings": ceilings.rows(),
    }
    outcome.tables = {name: [_stored(row) for row in rows] for name, rows in tables.items()}
    return outcome


def _threads(launch: Launch) -> int:
    return launch.geometry.blocks * launch.geometry.block_threads


def _by_kernel_ns(bench: Bench, launches: tuple[Launch, ...], rounds: int, outcome: Outcome) -> dict[Kernel, list[int]]:
    """Empty for one kernel, whose time is the workload's. Timing each launch adds to the total."""
    if len(kernels := list(by_kernel(launches))) == 1:
        return {}
    samples = [bench.sample_launches((launches,)) for _ in range(rounds)]
    elapsed_ns = {
        kernel: [
            max(sum(ns for ns, one in zip(own, launches, strict=True) if one.kernel == kernel), 1) for own in samples
        ]
        for kernel in kernels
    }
    outcome.samples += [
        {"variant": f"original: {kernel.source.kernel}", "phase": "kernels", "elapsed_ns": own}
        for kernel, own in elapsed_ns.items()
    ]
    return elapsed_ns


def _stored(row: Mapping[str, Any]) -> Row:
    return to_digits({name: cell for name, cell in row.items() if cell is not None}, _STORED_DIGITS)
