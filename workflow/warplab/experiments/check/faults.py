"""Checks the kernels with planted faults and their corrected twins, with warplab and with the other tools."""

import os
import re
from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from warplab.backends.base import Device
from warplab.backends.discovery import open_device
from warplab.errors import BadInput, WarplabError
from warplab.experiments.check.inspection import Inspection
from warplab.experiments.check.options import CheckOptions
from warplab.experiments.check.peers import available, run_peer_on_all
from warplab.experiments.prepare import prepare
from warplab.experiments.task import Outcome, Subject, Task, unmeasured
from warplab.instrument.check.findings import Finding, Party
from warplab.measure.child import Child, claim_device, note_stage
from warplab.results.records import Row
from warplab.workload.file import WorkloadFile
from warplab.workload.model import Language
from warplab.workload.textfile import read_text

_MARK = re.compile(r"// fault: (\w+)( \(warning\))?")
# The twins' loops end within microseconds, but their threads may wait for a GPU that other processes share.
_LOOP_LIMIT_S = 1.0
_MOST_WORKERS = 12
# The kinds that each tool claims to find. It is not run on the others.
_CLAIMS = {
    "memcheck": ("out_of_bounds", "misaligned"),
    "racecheck": ("race",),
    "initcheck": ("uninitialized",),
    "synccheck": ("barrier_divergence",),
    "oclgrind": ("out_of_bounds", "misaligned", "race", "uninitialized", "barrier_divergence"),
}


class Fault(NamedTuple):
    path: Path
    kind: str
    severity: str
    # A race has two.
    lines: frozenset[int]


class Seen(NamedTuple):
    kind: str
    severity: str
    line: int | None


def planted_fault(path: Path, language: Language) -> Fault:
    source = WorkloadFile(path).source(language).path
    marks = {n: mark for n, line in enumerate(read_text(source).split("\n"), start=1) if (mark := _MARK.search(line))}
    if not marks:
        raise BadInput(f"{source}: no line has a comment `// fault: KIND`")
    first = marks[min(marks)]
    return Fault(path, first[1], "warning" if first[2] else "error", frozenset(marks))


def measure(task: Task) -> Outcome:
    """Nothing is timed, so several processes share the device, under this one's lock."""
    faults = [planted_fault(subject.path, task.device.api) for subject in task.subjects]
    claim_device(task.device.lock_key)
    workers = min(os.cpu_count() or 1, _MOST_WORKERS, len(faults))
    shares = [faults[start::workers] for start in range(workers)]
    rows: list[Row] = []
    with ThreadPoolExecutor(workers) as pool:
        for own in pool.map(
            lambda share: Child(_check_all, task, share, time_limit_s=task.settings.time_limit_s).run(), shares
        ):
            rows += own
        tools = [tool for tool in available(task.device) if tool in task.check.peers]
        claimed = {tool: [fault for fault in faults if fault.kind in _CLAIMS[tool]] for tool in tools}
        jobs = [(tool, own[start : start + 6]) for tool, own in claimed.items() for start in range(0, len(own), 6)]
        for own in pool.map(lambda job: _peer_rows(task, *job), jobs):
            rows += own
    return Outcome({"check_faults": sorted(rows, key=lambda row: row["fault"])})


def fault_row(task: Task, device: Device, fault: Fault) -> Row:
    """It is wrong unless the fault is all that is found, and its twin is clean."""
    row: Row = {"fault": fault.path.parent.name, "kind": fault.kind, "tool": "warplab"}
    try:
        faulty, twin = (_check(task, device, fault, subject) for subject in _both_forms(fault))
    except WarplabError as error:
        return row | unmeasured(error)
    row |= _score(fault, faulty, twin)
    if set(faulty) != {Seen(fault.kind, fault.severity, line) for line in fault.lines} or twin:
        seen = ", ".join(f"{own.kind} {own.severity} at line {own.line}" for own in sorted({*faulty, *twin}))
        return row | {"status": "wrong", "reason": f"{row['fault']} and its twin give {seen or 'no finding'}"}
    return row | {"status": "ok"}


def _check_all(task: Task, faults: Sequence[Fault]) -> list[Row]:
    device = open_device(task.device)
    rows = []
    for fault in faults:
        note_stage(fault.path.parent.name)
        rows.append(fault_row(task, device, fault))
    return rows


def _both_forms(fault: Fault) -> list[Subject]:
    return [Subject(fault.path, {"faulty": faulty}) for faulty in (1, 0)]


def _check(task: Task, device: Device, fault: Fault, subject: Subject) -> list[Seen]:
    options = CheckOptions(non_finite=fault.kind == "non_finite")
    options = replace(options, loop_limit_s=_LOOP_LIMIT_S) if fault.kind == "timeout" else options
    findings = Inspection(device, *prepare(task, device, subject), options).run().findings
    return [Seen(own.kind, own.severity, party.site.location.line) for own in findings for party in _named(own)]


def _named(finding: Finding) -> list[Party]:
    return finding.parties if finding.kind == "race" else [finding.party]


def _score(fault: Fault, faulty: Collection[Seen], twin: Collection[Seen]) -> Row:
    lines = {own.line for own in faulty if own.kind == fault.kind}
    errors = sum(own.severity == "error" for own in twin)
    return {"found": bool(lines), "found_at_line": bool(lines & fault.lines), "twin_errors": errors}


def _peer_rows(task: Task, tool: str, faults: Sequence[Fault]) -> list[Row]:
    results = run_peer_on_all(tool, task, [subject for fault in faults for subject in _both_forms(fault)], timed=False)
    rows = []
    for fault, faulty, twin in zip(faults, results[::2], results[1::2], strict=True):
        seen = ([Seen(own.kind, own.severity, own.line) for own in result.findings] for result in (faulty, twin))
        trouble = "; ".join(
            f"{result.status}: {result.reason}"[:200] for result in (faulty, twin) if result.status != "ok"
        )
        row = {"fault": fault.path.parent.name, "kind": fault.kind, "tool": tool, "version": faulty.version}
        rows.append(row | _score(fault, *seen) | {"status": "ok", "warning": trouble or None})
    return rows
