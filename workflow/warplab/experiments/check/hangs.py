"""Makes a finding of a kernel that could not stop itself, and was killed with its process."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from warplab.errors import OutOfTime, WarplabError
from warplab.experiments.task import Outcome, Task
from warplab.measure.child import note_stage
from warplab.workload.model import Source
from warplab.workload.textfile import read_text

_STAGE = re.compile(r"(?P<file>.*):(?P<line>\d+): the checked (?P<kernel>.*?): did not end", re.DOTALL)


@contextmanager
def blaming_kernel(source: Source) -> Iterator[None]:
    name = re.escape(source.kernel.partition("<")[0].rpartition("::")[2])
    lines = enumerate(read_text(source.path).split("\n"), start=1)
    line = next((number for number, text in lines if re.search(rf"\b{name}\s*\(", text)), 1)
    note_stage(f"{source.path}:{line}: the checked {source.kernel}")
    yield
    note_stage("after the check")


def timeout_outcome(task: Task, error: WarplabError) -> Outcome | None:
    stage = _STAGE.match(str(error)) if isinstance(error, OutOfTime) else None
    if stage is None:
        return None
    message = f"the launch was killed after {task.settings.time_limit_s:g} s, and what it had found is lost"
    finding = {"kind": "timeout", "severity": "error", **stage.groupdict(), "line": int(stage["line"]), "count": 1}
    row = {"mode": task.check.mode, "errors": 1, "warnings": 0, "suppressions": 0, "status": "ok"}
    return Outcome({"check": [row], "check_findings": [finding | {"message": message}]})
