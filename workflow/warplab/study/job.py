"""One timed job of the workflow, as it travels from the plan to the process that runs it."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import TypeAdapter

from warplab.backends.base import DeviceInfo
from warplab.backends.discovery import WrongDevice, describe_exactly, list_devices
from warplab.experiments.ahead import compiles_apart
from warplab.experiments.runner import make_record, run_task
from warplab.experiments.task import Outcome, Task
from warplab.measure.child import Child
from warplab.results.provenance import file_hashes
from warplab.results.records import Record
from warplab.study.identity import is_same_device

DISCOVERY_TIME_LIMIT_S = 120


@dataclass(frozen=True)
class Job:
    """Snakemake runs a job again when any of this has changed."""

    table: str
    workload: str
    task: Task
    # Times of change are not enough: a file may be replaced by an older one.
    input_fingerprints: dict[str, str]
    code: str
    skip_reason: str | None = None
    # Those of the task's records that other jobs of the study write.
    awaited: tuple[Path, ...] = ()
    # Its task's device then stands for any card of that model with that driver.
    on_cluster: bool = False

    @property
    def inputs(self) -> list[Path]:
        return [*map(Path, self.input_fingerprints), *self.awaited]

    @property
    def times_the_host(self) -> bool:
        """Or keeps all of its cores busy."""
        is_overheads = (self.table, self.workload) == ("micro_model", "overheads")
        return self.table in ("specialize_program", "check_faults") or is_overheads

    @property
    def compiles_long_on_the_device(self) -> bool:
        """NVIDIA's OpenCL can take half a minute over instrumented source, and holds the device meanwhile."""
        return compiles_apart(self.task.device) and self.table in ("check", "trace")

    def to_json(self) -> str:
        """A device with a UUID goes without its number, so that renumbering it measures nothing again."""
        device = self.task.device
        return _ADAPTER.dump_json(self.numbered(0) if device.uuid and device.index else self).decode()

    @staticmethod
    def from_json(text: str) -> "Job":
        return _ADAPTER.validate_json(text)

    def numbered(self, index: int) -> "Job":
        return replace(self, task=replace(self.task, device=replace(self.task.device, index=index)))

    def run(self) -> Record:
        """On another device or driver than the planned one there is no record, as it would pass for up to date."""
        sources = file_hashes(list(map(Path, self.input_fingerprints)))
        if self.skip_reason:
            skipped = Outcome({self.table: [{"status": "skipped", "reason": self.skip_reason}]})
            record = make_record(self.table, self.workload, self.task, skipped)
        else:
            task = replace(self.task, device=_allocated(self.task.device)) if self.on_cluster else self.task
            record, failure = run_task(self.table, self.workload, task)
            if isinstance(failure, WrongDevice):
                raise failure
        record.provenance["sources"] = sources
        if "SLURM_JOB_ID" in os.environ:
            record.provenance["slurm_job"] = os.environ["SLURM_JOB_ID"]
        return record


def _allocated(wanted: DeviceInfo) -> DeviceInfo:
    """The card that Slurm gave to this job, under the number that it has here."""
    present = [
        info for info in Child(list_devices, time_limit_s=DISCOVERY_TIME_LIMIT_S).run() if info.api == wanted.api
    ]
    for info in present:
        if is_same_device(wanted, vars(info)):
            return info
    raise WrongDevice(
        f"this job was planned for {describe_exactly([wanted])}, but Slurm gave it {describe_exactly(present)}. "
        "Run again; if the nodes differ, choose among them with slurm.constraint in the device's file"
    )


_ADAPTER = TypeAdapter(Job)
