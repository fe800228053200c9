"""What an experiment is given, and what it returns."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from warplab.backends.base import Device, DeviceInfo
from warplab.errors import WarplabError
from warplab.experiments.ahead import open_for_job
from warplab.experiments.check.options import CheckOptions
from warplab.experiments.trace.options import TraceOptions
from warplab.measure.settings import Settings
from warplab.results.records import Row
from warplab.workload.params import Point, Target


@dataclass(frozen=True)
class Subject:
    """A file to measure, and the params that the device's file replaces in it, at one point of its sweep."""

    path: Path
    params: dict[str, int | float | str] = field(default_factory=dict)
    point: Point = field(default_factory=dict)


@dataclass(frozen=True)
class Task:
    device: DeviceInfo
    preset: str
    settings: Settings
    subjects: tuple[Subject, ...]
    compiler_options: tuple[str, ...] = ()
    datasheet_gb_s: float | None = None
    # Raw results of other jobs on this device, for it to read.
    records: tuple[Path, ...] = ()
    # To size the first subject so that it takes this many times as long as each other one.
    time_ratio: float | None = None
    # Where to store the arrays after one launch.
    save: Path | None = None
    # The folder for the best fused kernels.
    export: Path | None = None
    trace: TraceOptions = field(default_factory=TraceOptions)
    check: CheckOptions = field(default_factory=CheckOptions)
    # A folder that outlasts the child process, until the outcome's `rest` has run.
    scratch: Path | None = None

    def target(self, overrides: Mapping[str, int | float | str]) -> Target:
        info = self.device
        return Target(
            info.api, info.kind == "CPU", overrides, self.compiler_options, self.settings.seed, info.as_params
        )

    def open_device(self) -> Device:
        return open_for_job(self.device)


@dataclass
class Outcome:
    tables: dict[str, list[Row]]
    samples: list[Row] = field(default_factory=list)
    # The evaluated params of each workload.
    params: dict[str, dict[str, int | float]] = field(default_factory=dict)
    # Work that needs no device, for the parent to do once the child has given it up. It returns the whole outcome.
    rest: Callable[[], "Outcome"] | None = None


def distinct_names(names: Sequence[str]) -> list[str]:
    """A workload that is given again gets its place in the list after its name: `a`, `a_2`."""
    distinct: list[str] = []
    for place, name in enumerate(names, start=1):
        while name in distinct or (name != names[place - 1] and name in names):
            name += f"_{place}"
        distinct.append(name)
    return distinct


def ok(warnings: list[str]) -> Row:
    return {"status": "ok", "warning": "; ".join(warnings) or None}


def unmeasured(error: WarplabError) -> Row:
    return {"status": error.status, "reason": str(error)}
