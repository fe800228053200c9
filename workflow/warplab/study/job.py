"""One timed job of the workflow, as it travels from the plan to the process that runs it."""

from dataclasses import dataclass
from pathlib import Path

from pydantic import TypeAdapter

from warplab.experiments.runner import make_record, run_task
from warplab.experiments.task import Outcome, Task
from warplab.results.provenance import file_hashes
from warplab.results.records import Record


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

    @property
    def inputs(self) -> list[Path]:
        return [*map(Path, self.input_fingerprints), *self.awaited]

    @property
    def times_the_host(self) -> bool:
        """Or keeps all of its cores busy."""
        is_overheads = (self.table, self.workload) == ("micro_model", "overheads")
        return self.table in ("specialize_program", "check_faults") or is_overheads

    def to_json(self) -> str:
        return _ADAPTER.dump_json(self).decode()

    @staticmethod
    def from_json(text: str) -> "Job":
        return _ADAPTER.validate_json(text)

    def run(self) -> Record:
        sources = file_hashes(list(map(Path, self.input_fingerprints)))
        if self.skip_reason:
            skipped = Outcome({self.table: [{"status": "skipped", "reason": self.skip_reason}]})
            record = make_record(self.table, self.workload, self.task, skipped)
        else:
            record, _ = run_task(self.table, self.workload, self.task)
        record.provenance["sources"] = sources
        return record


_ADAPTER = TypeAdapter(Job)
