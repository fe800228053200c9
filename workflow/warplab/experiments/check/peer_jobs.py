"""Compiles workloads and makes their inputs before another checker starts, as all is slower under it."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np

from warplab.backends.base import Device
from warplab.backends.discovery import open_device
from warplab.errors import WarplabError
from warplab.experiments.check.peer_reports import marked
from warplab.experiments.check.peer_worker import SINK, Contents, Job, Orders, take_no_lock
from warplab.experiments.prepare import prepare
from warplab.experiments.task import Subject, Task
from warplab.measure.utilities import Utilities
from warplab.workload.model import Array

# About 3 ms on a GPU, in which the host queues the launches.
_GATE_STEPS = 1 << 18
# Each holds a chunk of an array, or a generator's arrays.
_THREADS = 8


def prepare_jobs(
    task: Task, subjects: Sequence[Subject], builds: Sequence[tuple[str, ...]], folder: Path, *, timed: bool
) -> tuple[Orders, list[list[Job] | WarplabError]]:
    """For each subject, a job for each of `builds`, which are further compiler options; or why it has none."""
    device = open_device(task.device, take_no_lock)
    is_cuda = task.device.api == "cuda"

    def jobs_of(index: int) -> list[Job] | WarplabError:
        try:
            return _jobs(task, device, subjects[index], builds, index * len(builds), folder)
        except WarplabError as error:
            return error

    # The OpenCL editor, which checks the signature, is not made for threads.
    with ThreadPoolExecutor(_THREADS if is_cuda else 1) as pool:
        prepared = list(pool.map(jobs_of, range(len(subjects))))
    gate = Utilities(device).gate(SINK, _GATE_STEPS if timed and is_cuda else 0)
    return Orders(device if is_cuda else None, (), gate, task.settings.budget_s if timed else None), prepared


def _jobs(
    task: Task, device: Device, subject: Subject, builds: Sequence[tuple[str, ...]], first: int, folder: Path
) -> list[Job]:
    workload, launches = prepare(task, device, subject)
    arrays = {
        name: _stored(array, folder / f"{first}-{place}") for place, (name, array) in enumerate(workload.arrays.items())
    }
    jobs = []
    for number, options in enumerate(builds, start=first):
        kernels = {}
        for kernel in {launch.kernel for launch in launches}:
            source = replace(kernel.source, options=(*kernel.source.options, *options))
            built = device.compile(source) if options else kernel
            kernels[kernel] = replace(built, code=marked(built.code, number)) if built.is_ptx else built
            device.assemble(kernels[kernel])
        jobs.append(Job(number, tuple(replace(launch, kernel=kernels[launch.kernel]) for launch in launches), arrays))
    return jobs


def _stored(array: Array, path: Path) -> Contents:
    if array.is_unset:
        return Contents(array.nbytes, None)
    try:
        with path.open("wb") as file:
            file.writelines(np.ascontiguousarray(chunk).view(np.uint8).data for chunk in array.chunks())
    except OSError as error:
        raise WarplabError(f"cannot keep a copy of an array in {path.parent}; set TMPDIR: {error}") from None
    return Contents(array.nbytes, path)
