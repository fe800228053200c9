"""What it costs to read the clock, to launch a kernel, and to move data between host and device."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from warplab.backends.base import Kernel
from warplab.errors import WrongResult
from warplab.experiments.micro import patterns
from warplab.experiments.micro.audit import Claim
from warplab.experiments.micro.report import Curve, Reading, Topic
from warplab.experiments.micro.rig import Loop, Rig, entry

_CLOCK_TURNS = 1 << 14
_LAUNCH_ROUNDS, _LAUNCHES_IN_A_ROW = 31, 100
_LAUNCH_QUANTITIES = ("device time", "host time", "interval", "round trip")
_MAX_TRANSFER_BYTES = 256 << 20
_MIN_TRANSFER_BYTES = 16
# The fewest of which the interval leaves out the slowest, which is the first.
_TRANSFER_ROUNDS = 9


def measure(rig: Rig) -> None:
    claims = [Claim("clock", "read_clock", r"mov\.u64 clock", r"\S+ clock", 2)] if rig.has_ptx else []
    kernel = rig.build("overheads.cl", "empty", claims=claims)
    with rig.report.about("clock", "read", "frequency") as topic:
        rig.need_ptx("a cycle counter")
        loop = Loop(entry(kernel, "read_clock"), (0,), 1, _CLOCK_TURNS)
        topic.time("read", rig.cycles(replace(loop, args=(1,))))
        topic.value("frequency", rig.clock_mhz(rig.report.keep("clock loop", rig.nanoseconds(loop))), "MHz")
    with rig.report.about("launch", *_LAUNCH_QUANTITIES) as topic:
        _tell_launches(rig, topic, kernel)
    largest = min(_MAX_TRANSFER_BYTES, rig.sizes["bandwidth_bytes"])
    rig.allocate("transferred", largest)
    for memory, make in (("pageable", partial(np.empty, dtype=np.uint8)), ("pinned", rig.device.pinned_array)):
        _tell_transfers(rig, memory, make(largest))


def _host_ns(action: Callable[[], object]) -> int:
    started = time.perf_counter_ns()
    action()
    return time.perf_counter_ns() - started


def _tell_launches(rig: Rig, topic: Topic, kernel: Kernel) -> None:
    launch = rig.launch(kernel, "clocks")
    rig.enqueue(launch)
    topic.time("device time", Reading("ns", [rig.elapsed_ns(launch) for _ in range(_LAUNCH_ROUNDS)], 1))
    queue = rig.device.bare_launch(launch, rig.buffers)

    def in_a_row(count: int) -> tuple[int, int]:
        """The host's time to queue them, and until they have ended."""
        queued = _host_ns(lambda: [queue() for _ in range(count)])
        return queued, queued + _host_ns(rig.device.finish)

    queued, ended = zip(*(in_a_row(_LAUNCHES_IN_A_ROW) for _ in range(_LAUNCH_ROUNDS)), strict=True)
    topic.time("host time", Reading("ns", list(queued), _LAUNCHES_IN_A_ROW))
    topic.time("interval", Reading("ns", list(ended), _LAUNCHES_IN_A_ROW))
    topic.time("round trip", Reading("ns", [in_a_row(1)[1] for _ in range(_LAUNCH_ROUNDS)], 1))


def _tell_transfers(rig: Rig, memory: str, array: np.ndarray) -> None:
    device, buffer = rig.device, rig.buffers["transferred"]
    pattern = np.resize(rig.rng.integers(256, size=65521, dtype=np.uint8), len(array))
    array[:] = pattern
    sizes = sorted({*patterns.powers_of_two(_MIN_TRANSFER_BYTES, len(array))[::2], len(array)})
    for direction, transfer in (("to device", device.upload), ("to host", device.download)):
        name, curve = f"{memory} {direction}", Curve("transfers", "B", "GB/s")
        with rig.report.about(name, "latency", "bandwidth", curve=curve) as topic:
            if direction == "to host":
                array[:] = 0
            transfer(buffer, array)
            if not np.array_equal(array, pattern):
                raise WrongResult("the bytes that came back from the device are not those that were sent")

            def blocking(size: int, transfer: Callable[..., None] = transfer) -> None:
                transfer(buffer, array[:size])
                # An OpenCL write may return once the host's array can be used again.
                device.finish()

            times = {size: [_host_ns(partial(blocking, size)) for _ in range(_TRANSFER_ROUNDS)] for size in sizes}
            rates = [rig.report.point(curve, size, Reading("ns", times[size], size), name) for size in sizes]
            topic.value("latency", Reading("ns", times[sizes[0]], 1).each, "ns")
            topic.value("bandwidth", rates[-1], "GB/s")
