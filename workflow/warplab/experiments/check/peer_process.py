"""Runs one process under another checker, with time limits, and tells what became of each job that it began."""

import json
import os
import pickle
import signal
import subprocess
import sys
import tempfile
import time
from bisect import bisect_right
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from warplab.errors import WarplabError
from warplab.experiments.check import peer_worker
from warplab.experiments.check.peer_reports import PeerFinding
from warplab.experiments.check.peer_tools import Tool
from warplab.experiments.check.peer_worker import Event, Orders
from warplab.measure.child import exit_cause

Status = Literal["ok", "crashed", "timeout", "failed"]

_POLL_S = 0.02
# For a checker to print what it still holds, once the program that it watches has gone.
_GRACE_S = 3.0
# Nothing else ends the reports of a faulty loop.
_MAX_LOG_BYTES_A_JOB = 32 << 20
_LAST_WORDS_CHARS = 600


class Limits(NamedTuple):
    # For one run of a job's kernels.
    run_s: float
    # For start-up, and for building and uploading.
    set_up_s: float


@dataclass
class Attempt:
    status: Status
    reason: str | None
    kernel_ns: int | None
    start_up_s: float
    wall_s: float
    findings: list[PeerFinding] = field(default_factory=list)


def run_process(tool: Tool, orders: Orders, limits: Limits) -> dict[int, Attempt]:
    """By job number. It ends early at a job that hangs or crashes; if it begins none, it raises WarplabError."""
    with tempfile.TemporaryDirectory(prefix="warplab-") as folder:
        files = orders_file, events_file, log_file = [Path(folder, name) for name in ("orders", "events", "log")]
        orders_file.write_bytes(pickle.dumps(orders))
        events_file.touch()
        program = [sys.executable, "-P", "-c", f"from {peer_worker.__name__} import serve; serve()", *map(str, files)]
        started = time.monotonic()
        with (
            log_file.open("ab") as log,
            subprocess.Popen(
                [*tool.command, *program],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                env=os.environ | tool.environment | tool.fragile_environment,
                start_new_session=True,
            ) as process,
        ):
            try:
                stopped = _watch(process, events_file, log_file, limits, started)
                ended = time.monotonic()
            finally:
                _end(process)
        # One character a byte, so that offsets into the text are those into the file.
        events, text = _events(events_file), log_file.read_bytes().decode("latin-1")
    status, reason = stopped or ("crashed", _describe_exit(process.returncode, text))
    begun = {event.job: event for event in events if event.state == "preparing" and event.job is not None}
    if not begun:
        cause = next((report.failure for report in tool.read(text) if report.failure), None)
        raise WarplabError(f"{tool.name} did not start: {cause or (events and events[-1].reason) or reason}")
    attempts = {}
    for job, first in begun.items():
        last = [event for event in events if event.job == job][-1]
        start_up_s = events[0].time_s - started
        if last.state == "preparing" or last.state == "running":
            attempts[job] = Attempt(status, reason, None, start_up_s, ended - first.time_s)
        else:
            assert last.state != "ready"
            attempts[job] = Attempt(last.state, last.reason, last.kernel_ns, start_up_s, last.time_s - first.time_s)
    _add_reports(tool, text, begun, attempts)
    return attempts


def _events(path: Path, first: int = 0) -> list[Event]:
    # What follows the last line's end may be half written.
    return [Event(*json.loads(line)) for line in path.read_text().split("\n")[:-1][first:]]


def _watch(
    process: subprocess.Popen[bytes], events_file: Path, log_file: Path, limits: Limits, started: float
) -> tuple[Status, str] | None:
    """Returns once the process has ended, or with the reason to end it."""
    while process.poll() is None:
        time.sleep(_POLL_S)
        last = (_events(events_file, -1) or [Event("preparing", None, started, 0)])[-1]
        limit_s = limits.run_s if last.state == "running" else limits.set_up_s
        if time.monotonic() - last.time_s > limit_s:
            return "timeout", f"did not end within the time limit of {limit_s:g} s"
        if log_file.stat().st_size - last.log_bytes > _MAX_LOG_BYTES_A_JOB:
            return "failed", f"stopped after {_MAX_LOG_BYTES_A_JOB >> 20} MiB of reports"
    return None


def _end(process: subprocess.Popen[bytes]) -> None:
    assert process.stdin is not None
    # The watched program ends at this.
    process.stdin.close()
    with suppress(subprocess.TimeoutExpired):
        process.wait(_GRACE_S)
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)


def _describe_exit(status: int, text: str) -> str:
    return f"ended early ({exit_cause(status)})\n{text[-_LAST_WORDS_CHARS:].strip()}".strip()


def _add_reports(tool: Tool, text: str, begun: dict[int, Event], attempts: dict[int, Attempt]) -> None:
    jobs, starts = list(begun), [event.log_bytes for event in begun.values()]
    for report in tool.read(text):
        by_place = jobs[max(bisect_right(starts, report.offset) - 1, 0)]
        attempt = attempts[by_place if report.job is None else report.job]
        attempt.findings += report.findings
        if report.failure:
            attempt.status, attempt.reason, attempt.kernel_ns = "failed", report.failure, None
