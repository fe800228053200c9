"""Checks a workload and, where it is found sound, compares it with its reference and times the checks."""

from warplab.errors import BadKey, WrongResult
from warplab.experiments.baseline import checked_bench
from warplab.experiments.check.inspection import Inspection
from warplab.experiments.check.rows import report_tables
from warplab.experiments.prepare import prepare
from warplab.experiments.task import Outcome, Task, unmeasured
from warplab.workload.file import WorkloadFile
from warplab.workload.model import Workload


def measure(task: Task) -> Outcome:
    device, options = task.open_device(), task.check
    workload, launches = prepare(task, device, task.subjects[0])
    _check_watched_thread(workload, options.watched_thread)
    inspection = Inspection(device, workload, launches, options)
    report = inspection.run()
    counts, tables = report_tables(report, WorkloadFile(workload.path).spec(task.device.api).suppress)
    row = {"mode": options.mode, "build": inspection.build, "shadow_bytes": inspection.shadow_bytes, "status": "ok"}
    outcome = Outcome({"check": [row := row | counts], **tables}, params={workload.name: dict(workload.params)})
    # Only the checks stop a bad access, so the kernel never runs without them once one was seen.
    if workload.reference and all(finding.severity != "error" for finding in report.findings):
        try:
            checked_bench(task, device, workload, (launches,))
        except WrongResult as error:
            row |= unmeasured(error)
    return outcome


def _check_watched_thread(workload: Workload, thread: tuple[int, ...]) -> None:
    sizes = [[b * g for b, g in zip(step.geometry.block, step.geometry.grid, strict=True)] for step in workload.steps]
    if not any(all(place < size for place, size in zip(thread, own, strict=True)) for own in sizes):
        raise BadKey(f"--thread: {list(thread)} is outside the launch, which has {max(sizes)} threads")
