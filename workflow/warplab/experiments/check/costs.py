"""Times each mode of checking, and the other tools, against the unchecked kernel."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace

from warplab.backends.base import Plan
from warplab.errors import WarplabError, WrongResult
from warplab.experiments.check.inspection import Inspection
from warplab.experiments.check.peers import PeerRun, available, ready_peer
from warplab.experiments.task import Outcome, Task, ok, unmeasured
from warplab.measure.bench import Bench
from warplab.measure.child import note_stage
from warplab.measure.statistics import median, ratio
from warplab.results.records import Row

# Which of our modes each tool is set beside. racecheck sees only shared memory, so it does another job.
_MODE_OF_PEER = {"memcheck": "bounds", "oclgrind": "all"}
# Checks are slow and steady, and their costs differ by factors.
_ROUNDS = 6
_PEER_BUDGET_S = 0.25


@contextmanager
def timed_peers(task: Task) -> Iterator[dict[str, PeerRun]]:
    """The other tools that are timed beside our modes, made ready without the device."""
    # Oclgrind runs on the CPU, so only a CPU's times can be set beside it.
    is_comparable = task.check.timed_modes and (task.device.api == "cuda" or task.device.kind == "CPU")
    settings = replace(task.settings, budget_s=_PEER_BUDGET_S, time_limit_s=task.settings.time_limit_s / 3)
    own = replace(task, settings=settings)
    with ExitStack() as stack:
        yield {
            tool: stack.enter_context(ready_peer(tool, own, task.subjects[:1], timed=True))
            for tool in (available(task.device) if is_comparable else ())
            if tool in _MODE_OF_PEER and tool in task.check.peers
        }


def add_costs(
    outcome: Outcome, bench: Bench, original: Plan, inspections: Mapping[str, Inspection], peers: Mapping[str, PeerRun]
) -> None:
    """A mode's time is that of all its passes, with the zeroing of their shadows."""
    rows = outcome.tables["check_costs"] = []
    for mode, inspection in inspections.items():
        row: Row = {"tool": "warplab", "mode": mode, "build": inspection.build}
        try:
            errors = [own for own in inspection.run(bench.memory).findings if own.severity == "error"]
            if errors:
                raise WrongResult(f"this mode finds {errors[0].kind} at {errors[0].party.site.location}")
            passes = {f"{mode} {number}": plan for number, plan in enumerate(inspection.passes, start=1)}
            for plan in passes.values():
                bench.verify(plan)
            samples = bench.time({"original": original, **passes}, _ROUNDS)
        except WarplabError as error:
            rows.append(row | unmeasured(error))
            continue
        finally:
            inspection.release(bench.memory)
        totals = [sum(each) for each in zip(*(samples.elapsed_ns[name] for name in passes), strict=True)]
        row |= samples.columns("original") | ok(bench.warnings)
        row |= {"original_us": row["time_us"], **median(totals).columns("time_us", 1e-3)}
        rows.append(row | ratio(totals, samples.elapsed_ns["original"]).columns("slowdown"))
        outcome.samples += samples.rows(mode)
    original_us = next((row["original_us"] for row in rows if "original_us" in row), None)
    rows += _peer_rows(peers, original_us) if original_us else ()


def _peer_rows(peers: Mapping[str, PeerRun], original_us: float) -> Iterator[Row]:
    for tool, run in peers.items():
        note_stage(tool)
        (result,) = run()
        row = {"tool": tool, "version": result.version, "mode": _MODE_OF_PEER[tool], "original_us": original_us}
        if result.kernel_ns is None:
            yield row | {"status": "skipped", "reason": f"{tool} gave no time: {result.reason or result.status}"}
        else:
            time_us = result.kernel_ns / 1e3
            yield row | {"time_us": time_us, "slowdown": time_us / original_us, "wall_s": result.wall_s, "status": "ok"}
