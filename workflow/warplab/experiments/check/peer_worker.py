"""The program that another checker watches: it launches kernels that were prepared before, and says how far it is."""

import json
import os
import pickle
import statistics
import sys
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from warplab.backends.base import Buffer, Device, Launch
from warplab.backends.discovery import open_device
from warplab.errors import DeviceFault, Unsupported, WarplabError
from warplab.experiments.check.peer_tools import oclgrind_device
from warplab.measure.child import exit_with_parent
from warplab.workload.model import Pointer

SINK = "\0sink"
_MAX_SAMPLES = 5


class Contents(NamedTuple):
    nbytes: int
    # None for an array that is left unset.
    file: Path | None


@dataclass(frozen=True)
class Job:
    """One build of one workload."""

    number: int
    launches: tuple[Launch, ...]
    arrays: dict[str, Contents]


@dataclass(frozen=True)
class Orders:
    # A CUDA device that is not yet open, with every kernel assembled; None for Oclgrind's own.
    device: Device | None
    jobs: tuple[Job, ...]
    gate: Launch
    # For the samples of each job; None to launch it once, untimed.
    budget_s: float | None


class Event(NamedTuple):
    state: Literal["ready", "preparing", "running", "ok", "failed", "crashed"]
    job: int | None
    # Seconds of the machine's monotonic clock.
    time_s: float
    # How much the checker had printed.
    log_bytes: int
    reason: str | None = None
    kernel_ns: int | None = None


def take_no_lock() -> None:
    """Whoever starts this program holds the device's lock."""


def serve() -> None:
    orders_file, events_file, log_file = map(Path, sys.argv[1:])
    threading.Thread(target=exit_with_parent, daemon=True).start()

    def tell(state: str, job: Job | None, reason: str | None = None, kernel_ns: int | None = None) -> None:
        fields = [state, job and job.number, time.monotonic(), log_file.stat().st_size, reason, kernel_ns]
        with events_file.open("a") as file:
            file.write(json.dumps(fields) + "\n")

    orders: Orders = pickle.loads(orders_file.read_bytes())
    try:
        # Opening the device is part of the start-up.
        (orders.device or _open_oclgrind()).finish()
    except WarplabError as error:
        tell("failed", None, str(error))
        return
    tell("ready", None)
    for job in orders.jobs:
        tell("preparing", job)
        samples: list[int] = []
        is_running = False
        try:
            # In one context, Oclgrind takes a new buffer to be as initialized as the last one at its address.
            device = orders.device or _open_oclgrind()
            buffers = _allocate(device, job) | {SINK: device.allocate(4)}
            for is_timed in _rounds(device, orders.budget_s):
                _restore(device, job, buffers)
                is_running = True
                tell("running", job)
                elapsed_ns = device.time((job.launches,), buffers, orders.gate).elapsed_ns
                samples += [elapsed_ns] * is_timed
        except WarplabError as error:
            is_poisoned = is_running and isinstance(error, DeviceFault)
            tell("crashed" if is_poisoned else "failed", job, str(error))
            if is_poisoned:
                break
        else:
            tell("ok", job, kernel_ns=round(statistics.median(samples)) if samples else None)
        buffers = {}
    # A broken context has nothing to free.
    os._exit(0)


def _open_oclgrind() -> Device:
    info = oclgrind_device()
    if info is None:
        raise Unsupported("PyOpenCL does not see Oclgrind's device")
    return open_device(info)


def _rounds(device: Device, budget_s: float | None) -> Iterator[bool]:
    """Whether each run is a sample. compute-sanitizer patches a kernel at its first launch; Oclgrind interprets."""
    if budget_s is None or device.info.api == "cuda":
        yield False
    if budget_s is None:
        return
    deadline = time.monotonic() + budget_s
    for _ in range(_MAX_SAMPLES):
        yield True
        if time.monotonic() > deadline:
            return


def _allocate(device: Device, job: Job) -> dict[str, Buffer]:
    """Each array is an allocation of its exact size, as a checker knows no other bounds."""
    for launch in job.launches:
        device.build(launch.kernel)
    pointers = {arg for launch in job.launches for arg in launch.args if isinstance(arg, Pointer)}
    return {
        name: device.allocate(max(array.nbytes, 1), [each.offset_bytes for each in pointers if each.buffer == name])
        for name, array in job.arrays.items()
    }


def _restore(device: Device, job: Job, buffers: dict[str, Buffer]) -> None:
    for name, array in job.arrays.items():
        if array.file and array.nbytes:
            device.upload(buffers[name], np.memmap(array.file, np.uint8, "r"))
    device.copy_in((job.launches,), buffers)
    device.finish()
