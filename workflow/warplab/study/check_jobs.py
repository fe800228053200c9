"""What `check` does in a study, beside checking each workload."""

from dataclasses import replace
from functools import cache
from pathlib import Path

from warplab.bundled import own_or_bundled
from warplab.experiments.check.options import MODES, CheckOptions
from warplab.experiments.runner import measuring_code_hash
from warplab.experiments.task import Subject, Task
from warplab.results.provenance import fingerprints
from warplab.study.config import CheckSection
from warplab.study.job import Job
from warplab.workload.file import WorkloadFile

FAULTS_UNIT = "planted+faults"
_FAULTS_FOLDER = own_or_bundled(Path("kernels/faults"))
# A quick run has time for one fault of each kind that is on by default, and for the costs of one workload.
_QUICK_FAULTS = (
    "global_write_neighbour",
    "misaligned_vector_load",
    "uninitialized_shared_tail",
    "race_last_block",
    "barrier_in_if",
)
_QUICKLY_TIMED = "conv2d"
# The job has as many kernels to compile as this many workloads.
_FAULTS_TIME_FACTOR = 5


def check_options(section: CheckSection, preset: str, workload: str) -> CheckOptions:
    is_timed = preset == "paper" or workload == _QUICKLY_TIMED
    return section.options(timed_modes=MODES * is_timed, peers=tuple(section.peers))


def fault_jobs(task: Task, section: CheckSection) -> dict[str, Job]:
    api = task.device.api
    paths = sorted(_FAULTS_FOLDER.glob("*/workload.yaml")) if section.faults else []
    files = [_read_once(path, path.read_bytes()) for path in paths]
    files = [file for file in files if api in file.languages and (task.preset == "paper" or file.name in _QUICK_FAULTS)]
    if not files:
        return {}
    task = replace(
        task,
        subjects=tuple(Subject(file.path) for file in files),
        check=CheckOptions(peers=tuple(section.peers)),
        settings=replace(task.settings, time_limit_s=_FAULTS_TIME_FACTOR * task.settings.time_limit_s),
    )
    inputs = fingerprints([path for file in files for path in file.files_used(api, with_reference=False)])
    return {FAULTS_UNIT: Job("check_faults", "planted faults", task, inputs, measuring_code_hash("check_faults"))}


@cache
def _read_once(path: Path, contents: bytes) -> WorkloadFile:
    """For all devices, unless it changes."""
    return WorkloadFile(path)
