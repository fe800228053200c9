"""Runs one experiment in a child process, and makes a record of whatever came of it."""

import importlib
import tempfile
import time
from dataclasses import asdict, replace
from pathlib import Path
from typing import NamedTuple

from warplab.errors import WarplabError
from warplab.experiments.blame import REWRITING, blame_kernel
from warplab.experiments.check.hangs import timeout_outcome
from warplab.experiments.prepare import naming
from warplab.experiments.task import Outcome, Task, distinct_names, unmeasured
from warplab.measure.child import Child
from warplab.results.provenance import code_hash, software
from warplab.results.records import Record


class Measurement(NamedTuple):
    experiment: str
    # Within this package; it has a function `measure`.
    module: str


# By the name of the table that gets its rows.
MEASUREMENTS = {
    "run": Measurement("run", "run"),
    "micro_latency": Measurement("micro", "micro.suite"),
    "micro_model": Measurement("micro", "micro.suite"),
    "micro_instructions": Measurement("micro", "micro.suite"),
    "micro_bandwidth": Measurement("micro", "micro.bandwidth"),
    "specialize": Measurement("specialize", "specialize.experiment"),
    "specialize_program": Measurement("specialize", "specialize.program"),
    "fuse": Measurement("fuse", "fuse.experiment"),
    "fuse_alone": Measurement("fuse", "fuse.alone"),
    "fuse_ratios": Measurement("fuse", "fuse.experiment"),
    "trace": Measurement("trace", "trace.experiment"),
    "profile": Measurement("profile", "profile.experiment"),
    "check": Measurement("check", "check.experiment"),
    "check_faults": Measurement("check", "check.faults"),
}
_SHARED_CODE = (
    "workload",
    "backends",
    "measure",
    "rewrite",
    "experiments/device_model.py",
    *(
        f"experiments/{module}.py"
        for module in ("task", "prepare", "baseline", "contest", "sequences", "ahead", "blame")
    ),
)
# By experiment, or by table.
_FURTHER_CODE = {"trace": ("instrument",), "micro": ("inference",), "specialize_program": ("launcher", "recording")}
_FURTHER_CODE |= {"fuse": ("instrument", "experiments/specialize"), "check": ("instrument",)}
_FURTHER_CODE |= {"profile": ("instrument", "experiments/micro")}


def measuring_code_hash(table: str) -> str:
    """Of the code that can change this table's numbers, and no other."""
    experiment = MEASUREMENTS[table].experiment
    own = "experiments/run.py" if experiment == "run" else f"experiments/{experiment}"
    return code_hash(*_SHARED_CODE, own, *_FURTHER_CODE.get(table) or _FURTHER_CODE.get(experiment, ()))


def run_task(table: str, workload: str, task: Task) -> tuple[Record, WarplabError | None]:
    """The record, and the error if nothing could be measured. That error is a row of the record too."""
    started = time.time()
    with tempfile.TemporaryDirectory(prefix="warplab-") as scratch:
        child = Child(_measure, table, replace(task, scratch=Path(scratch)), time_limit_s=task.settings.time_limit_s)
        try:
            outcome, failure = child.run(), None
            outcome = _completed(outcome)
        except WarplabError as error:
            explained = timeout_outcome(task, error) if table == "check" else None
            outcome, failure = (explained, None) if explained else (Outcome({table: [unmeasured(error)]}), error)
    # A second build of the original is held to its result like any rewrite. A reference's verdict stands.
    twin_differs = table == "run" and "what the original kernel gives" in str(failure)
    if (table in REWRITING or twin_differs) and (refusal := blame_kernel(task, outcome)) and failure:
        failure = refusal
    record = make_record(table, workload, task, outcome)
    record.provenance |= {"started": started, "device_held": child.device_held, "finished": time.time()}
    return record, failure


def _completed(outcome: Outcome) -> Outcome:
    try:
        return outcome.rest() if outcome.rest else outcome
    except OSError as error:
        raise WarplabError(f"cannot store the result: {error}") from None


def make_record(table: str, workload: str, task: Task, outcome: Outcome) -> Record:
    provenance = {
        "device": asdict(task.device),
        "preset": task.preset,
        "settings": asdict(task.settings),
        "compiler_options": task.compiler_options,
        # As text, since JSON has no infinity.
        "params": {
            name: {key: repr(value) for key, value in params.items()} for name, params in outcome.params.items()
        },
        "code": measuring_code_hash(table),
        **software(),
    }
    return Record(
        MEASUREMENTS[table].experiment,
        workload,
        outcome.tables,
        outcome.samples,
        provenance,
        swept_values(workload, task),
    )


def swept_values(workload: str, task: Task) -> dict[str, int | float]:
    """For workloads that run together, each name says whose it is."""
    if len(task.subjects) == 1:
        return task.subjects[0].point
    names = zip(distinct_names(workload.split(" + ")), task.subjects, strict=False)
    return {f"{name}.{param}": value for name, subject in names for param, value in subject.point.items()}


def _measure(table: str, task: Task) -> Outcome:
    with naming(", ".join(str(subject.path) for subject in task.subjects) + ": "):
        return importlib.import_module(f"{__package__}.{MEASUREMENTS[table].module}").measure(task)
