"""What a workload costs besides its kernels: building, copying and queueing, by the host's clock."""

import statistics
import time
from collections.abc import Callable, Iterable, Mapping
from functools import partial

import numpy as np

from warplab.backends.base import Device, Launch, Plan, in_order
from warplab.measure.bench import Bench
from warplab.measure.memory import FLAG
from warplab.measure.settings import Settings
from warplab.measure.utilities import Utilities
from warplab.results.records import Row
from warplab.workload.model import Array

_CHUNK_BYTES = 64 << 20
_ROUNDS = 7
# Long enough for the host to queue one launch behind it.
_GATE_STEPS = 1 << 15


def seconds(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


class FirstLaunches(Bench):
    """Drivers load a kernel, and PoCL compiles it, at its first launch. A bench begins with two."""

    def __init__(self, device: Device, original: Plan, arrays: Mapping[str, Array], settings: Settings) -> None:
        self._seconds: list[float] = []
        super().__init__(device, original, arrays, settings)
        self.loading_s = max(self._seconds[0] - self._seconds[1], 0)

    def launch(self, plan: Plan) -> None:
        # Or the first would wait for the inputs.
        self._device.finish()
        self._seconds.append(seconds(partial(super().launch, plan)))


def build_seconds(device: Device, launches: Iterable[Launch]) -> float:
    """Before anything else has built them. For OpenCL this opens the device, which is not counted."""
    if not device.builds_on_host:
        device.finish()
    sources = {launch.kernel.source for launch in launches}
    return seconds(lambda: [device.build(device.compile(source)) for source in sources])


def transfer_columns(device: Device, bench: Bench, arrays: Mapping[str, Array]) -> Row:
    """Every array to the device, and those that change back, through pageable memory. The contents stay as they are."""
    host = np.ones(min(max((array.nbytes for array in arrays.values()), default=0), _CHUNK_BYTES), np.uint8)
    upload_s = download_s = 0.0
    device.finish()
    for name, array in arrays.items():
        for offset in range(0, array.nbytes, _CHUNK_BYTES):
            chunk = (bench.memory.buffers[name], host[: array.nbytes - offset], offset)
            download_s += seconds(partial(device.download, *chunk)) * (name in bench.written)
            # An OpenCL write may return once the host's array can be used again.
            upload_s += seconds(partial(device.upload, *chunk)) + seconds(device.finish)
    return {
        "upload_bytes": sum(array.nbytes for array in arrays.values()),
        "upload_ms": upload_s * 1e3,
        "download_bytes": sum(arrays[name].nbytes for name in bench.written),
        "download_ms": download_s * 1e3,
    }


def queueing_columns(device: Device, bench: Bench, launch: Launch, names: Iterable[str]) -> Row:
    """`launch` is the workload's first, which needs only the initial arrays."""
    utilities, buffers = Utilities(device), bench.memory.buffers
    empty, gate = utilities.gate(FLAG, 0), utilities.gate(FLAG, _GATE_STEPS)
    queued, round_trips, on_device = [], [], []
    for _ in range(_ROUNDS):
        on_device.append(device.time(in_order(empty), buffers, gate).elapsed_ns / 1e9)
        round_trips.append(seconds(device.bare_launch(empty, buffers)) + seconds(device.finish))
    for _ in range(_ROUNDS):
        bench.memory.restore(names)
        device.copy_in(in_order(launch), buffers)
        device.finish()
        queued.append(seconds(device.bare_launch(launch, buffers)))
    device.finish()
    columns = {"enqueue_us": queued, "round_trip_us": round_trips, "empty_launch_us": on_device}
    return {name: statistics.median(samples) * 1e6 for name, samples in columns.items()}
