"""Checks a workload and, where it is found sound, compares it with its reference and times the checks."""

from collections.abc import Mapping
from dataclasses import replace

from warplab.backends.base import Device
from warplab.errors import BadKey, WrongResult
from warplab.experiments.ahead import compile_ahead
from warplab.experiments.baseline import checked_bench
from warplab.experiments.check.costs import add_costs, timed_peers
from warplab.experiments.check.inspection import Inspection
from warplab.experiments.check.options import CheckOptions
from warplab.experiments.check.peers import PeerRun
from warplab.experiments.check.rows import report_tables
from warplab.experiments.prepare import Launches, prepare
from warplab.experiments.task import Outcome, Task, unmeasured
from warplab.measure.bench import Bench, held_if_small
from warplab.workload.file import WorkloadFile
from warplab.workload.model import Workload


def measure(task: Task) -> Outcome:
    device, options = task.open_device(), task.check
    workload, launches = prepare(task, device, task.subjects[0])
    _check_watched_thread(workload, options.watched_thread)
    workload = replace(workload, arrays=held_if_small(workload.arrays, device))
    inspections = _inspections(device, workload, launches, options)
    with timed_peers(task) as peers:
        return _inspect(task, device, workload, launches, inspections, peers)


def _inspections(
    device: Device, workload: Workload, launches: Launches, options: CheckOptions
) -> dict[str, Inspection]:
    """Only `bounds` needs the driver's PTX. That is fetched while the driver compiles the other modes' kernels."""
    modes = dict.fromkeys((options.mode, *options.timed_modes))
    made = {own: Inspection(device, workload, launches, replace(options, mode=own)) for own in modes if own != "bounds"}
    kernels = [kernel for own in made.values() for kernel in own.kernels] if options.timed_modes else []
    compile_ahead(device, launches if "bounds" in modes else (), kernels)
    if "bounds" in modes:
        made["bounds"] = Inspection(device, workload, launches, replace(options, mode="bounds"))
    return made


def _inspect(
    task: Task,
    device: Device,
    workload: Workload,
    launches: Launches,
    inspections: Mapping[str, Inspection],
    peers: Mapping[str, PeerRun],
) -> Outcome:
    options = task.check
    inspection = inspections[options.mode]
    report = inspection.run()
    counts, tables = report_tables(report, WorkloadFile(workload.path).spec(task.device.api).suppress)
    row = {"mode": options.mode, "build": inspection.build, "shadow_bytes": inspection.shadow_bytes, **counts}
    outcome = Outcome({"check": [row], **tables}, params={workload.name: dict(workload.params)})
    row["status"] = "ok"
    if options.watched_line and not report.watched:
        row["warning"] = (
            f"thread {list(options.watched_thread)} loads and stores nothing on line {options.watched_line}"
        )
    # Only the checks stop a bad access, so the kernel never runs without them once an error was seen.
    if any(finding.severity == "error" for finding in report.findings):
        return outcome
    if options.timed_modes:
        # In a study, `run` has compared it with its reference.
        bench = Bench(device, (launches,), workload.arrays, task.settings)
        add_costs(outcome, bench, (launches,), {mode: inspections[mode] for mode in options.timed_modes}, peers)
    elif workload.reference:
        try:
            checked_bench(task, device, workload, (launches,))
        except WrongResult as error:
            row |= unmeasured(error)
    return outcome


def _check_watched_thread(workload: Workload, thread: tuple[int, ...]) -> None:
    sizes = [[b * g for b, g in zip(step.geometry.block, step.geometry.grid, strict=True)] for step in workload.steps]
    if not any(all(place < size for place, size in zip(thread, own, strict=True)) for own in sizes):
        raise BadKey(f"--thread: {list(thread)} is outside the launch, which has {max(sizes)} threads")
