"""What an experiment is given, and what it returns."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from warplab.backends.base import Device, DeviceInfo, Launch
from warplab.backends.discovery import open_device
from warplab.errors import BadInput, BadKey, Refusal, WarplabError
from warplab.measure.child import claim_device
from warplab.measure.memory import check_fits
from warplab.measure.settings import Settings
from warplab.results.records import Row
from warplab.rewrite.editors import open_editor
from warplab.rewrite.signature import check_arguments
from warplab.workload.load import Target, load_workload
from warplab.workload.model import Workload
from warplab.workload.spec import WorkloadFile


@dataclass(frozen=True)
class Subject:
    """A file to measure, and the params that the device's file replaces in it."""

    path: Path
    params: dict[str, int | float | str] = field(default_factory=dict)


@dataclass(frozen=True)
class Task:
    device: DeviceInfo
    preset: str
    settings: Settings
    subjects: tuple[Subject, ...]
    compiler_options: tuple[str, ...] = ()
    datasheet_gb_s: float | None = None
    # Where to store the arrays after one launch.
    save: Path | None = None

    def open_device(self) -> Device:
        return open_device(self.device, lambda: claim_device(self.device.lock_key))


@dataclass
class Outcome:
    tables: dict[str, list[Row]]
    samples: list[Row] = field(default_factory=list)
    # The evaluated params of each workload.
    params: dict[str, dict[str, int | float]] = field(default_factory=dict)


def prepare(task: Task, device: Device, subject: Subject) -> tuple[Workload, Launch]:
    """The workload and its unmodified launch, checked against the kernel's signature and the device's limits."""
    info = task.device
    target = Target(info.api, info.kind == "CPU", subject.params, task.compiler_options, task.settings.seed)
    workload = load_workload(WorkloadFile(subject.path), target)
    with naming(str(workload.path)):
        check_fits(workload.arrays, info)
        launch = Launch(device.compile(workload.source), workload.geometry, workload.args)
        device.check_limits(launch)
        # A kernel that the editor cannot read may still run; the driver then checks the count and sizes.
        with suppress(Refusal):
            parameters = open_editor(launch.kernel, device).parameters()
            check_arguments(workload.source.kernel, parameters, launch.parameters, workload.arrays)
    return workload, launch


@contextmanager
def naming(files: str) -> Iterator[None]:
    try:
        yield
    except BadKey as error:
        raise BadInput(f"{files}: {error}") from None


def ok(warnings: list[str]) -> Row:
    return {"status": "ok", "warning": "; ".join(warnings) or None}


def unmeasured(error: WarplabError) -> Row:
    return {"status": error.status, "reason": str(error)}
