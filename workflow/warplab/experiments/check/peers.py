"""Runs a workload's unmodified kernels under compute-sanitizer or Oclgrind. The caller holds the device's lock.

Untimed, a workload runs in its optimized build and then in an unoptimized one, and has the findings of both.
Timed, it runs in the optimized build alone.
"""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from warplab.errors import WarplabError
from warplab.experiments.check.peer_jobs import prepare_jobs
from warplab.experiments.check.peer_process import Attempt, Limits, Status, run_process
from warplab.experiments.check.peer_reports import PeerFinding
from warplab.experiments.check.peer_tools import Tool, available, set_up
from warplab.experiments.check.peer_worker import Job, Orders
from warplab.experiments.task import Subject, Task

__all__ = ["PeerFinding", "PeerResult", "PeerRun", "available", "ready_peer", "run_peer_on_all"]

# Ample for a small kernel under any of the tools, and cheap where some never end.
_BRIEF_LIMIT_S = 3.0
# A tool may end a kernel at these, so that its time is not that of the whole work.
_CUT_SHORT_BY = ("out_of_bounds", "misaligned", "barrier_divergence")


@dataclass(frozen=True)
class PeerResult:
    tool: str
    version: str
    # A run that did not end well still has the findings that it made before.
    status: Status
    reason: str | None = None
    findings: tuple[PeerFinding, ...] = ()
    # If timed: the median time of the kernels under the tool, by the device's events, with warm caches.
    kernel_ns: int | None = None
    # The start-up of the process, and this workload's part of it: uploads, and every run.
    wall_s: float | None = None


PeerRun = Callable[[], list[PeerResult]]


def run_peer_on_all(
    tool: str, task: Task, subjects: Sequence[Subject], *, timed: bool, limit_s: float | None = None
) -> list[PeerResult]:
    """In one process, and in a new one after each that hangs or crashes. Raises Unsupported for a missing tool.

    `limit_s` is for one run of a subject's kernels: by default a few seconds, or the task's limit if they are timed.
    """
    with ready_peer(tool, task, subjects, timed=timed, limit_s=limit_s) as run:
        return run()


@contextmanager
def ready_peer(
    tool: str, task: Task, subjects: Sequence[Subject], *, timed: bool, limit_s: float | None = None
) -> Iterator[PeerRun]:
    """Compiles, and makes the inputs. Only the call that it gives needs the device's lock."""
    peer = set_up(tool, task.device, timed=timed)
    limits = Limits(limit_s or (task.settings.time_limit_s if timed else _BRIEF_LIMIT_S), task.settings.time_limit_s)
    builds: list[tuple[str, ...]] = [()] if timed else [(), (peer.unoptimized,)]
    with tempfile.TemporaryDirectory(prefix="warplab-", dir=task.scratch) as folder:
        yield partial(_run, peer, *prepare_jobs(task, subjects, builds, Path(folder), timed=timed), limits)


def _run(peer: Tool, orders: Orders, prepared: Sequence[list[Job] | WarplabError], limits: Limits) -> list[PeerResult]:
    groups = [jobs for jobs in prepared if isinstance(jobs, list)]
    attempts = _attempt_all(peer, orders, groups, limits)
    if peer.fragile_environment:
        broken = [jobs for jobs in groups if _result(peer, jobs, attempts).status in ("crashed", "failed")]
        for number, again in _attempt_all(replace(peer, fragile_environment={}), orders, broken, limits).items():
            again.findings += attempts[number].findings if number in attempts else []
            attempts[number] = again
    return [
        _result(peer, jobs, attempts)
        if isinstance(jobs, list)
        else PeerResult(peer.name, peer.version, "failed", str(jobs))
        for jobs in prepared
    ]


def _attempt_all(tool: Tool, orders: Orders, groups: list[list[Job]], limits: Limits) -> dict[int, Attempt]:
    """A subject that ends a process is not begun again, in any build."""
    attempts: dict[int, Attempt] = {}
    while waiting := tuple(job for jobs in groups if jobs[0].number not in attempts for job in jobs):
        try:
            attempts |= run_process(tool, replace(orders, jobs=waiting), limits)
        except WarplabError as error:
            attempts |= {job.number: Attempt("failed", str(error), None, 0.0, 0.0) for job in waiting}
    return attempts


def _result(tool: Tool, jobs: list[Job], attempts: dict[int, Attempt]) -> PeerResult:
    made = [attempts[job.number] for job in jobs if job.number in attempts]
    worst = next((attempt for attempt in made if attempt.status != "ok"), made[0])
    findings = dict.fromkeys(finding for attempt in made for finding in attempt.findings)
    wall_s = made[0].start_up_s + sum(attempt.wall_s for attempt in made)
    kernel_ns = None if any(finding.kind in _CUT_SHORT_BY for finding in findings) else worst.kernel_ns
    return PeerResult(tool.name, tool.version, worst.status, worst.reason, tuple(findings), kernel_ns, wall_s)
