"""Shared (local) memory: latency, bandwidth, and the number and width of its banks."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from warplab.backends.base import Kernel
from warplab.errors import WrongResult
from warplab.experiments.micro import patterns
from warplab.experiments.micro.audit import Claim
from warplab.experiments.micro.report import Curve, Reading, Topic
from warplab.experiments.micro.rig import Loop, Rig, entry
from warplab.inference.steps import first_after, halfway, step_down, step_up
from warplab.measure.statistics import Estimate

_NAME = "shared memory"
_LOADS_PER_TURN, _WORDS_PER_TURN = 32, 4
# As shared.cl has them.
_CELLS, _HOP = 64, 5
_SHARED_BYTES = 32 << 10
_MAX_STRIDE = 512
_MIN_CONFLICT_COST = 1.2
# Half as many threads in one bank cost half as much.
_WORST_CONFLICT_SHARE = 0.75


def measure(rig: Rig) -> None:
    threads = rig.block_threads(256)
    defines = {
        "LOADS_PER_TURN": _LOADS_PER_TURN,
        "WORDS_PER_TURN": _WORDS_PER_TURN,
        "STREAM_THREADS": threads,
        "SHARED_BYTES": min(_SHARED_BYTES, rig.info.local_bytes),
    }
    counts = {"shared_chase": _LOADS_PER_TURN, "conflicts": _LOADS_PER_TURN, "shared_stream": _WORDS_PER_TURN}
    claims = [Claim(name.replace("_", " "), name, r"ld\.shared", "LDS", count) for name, count in counts.items()]
    with rig.report.about(_NAME, "latency", "bandwidth", "bank width", "banks") as topic:
        kernel = rig.build("shared.cl", "shared_chase", defines, claims)
        _tell_latency(rig, topic, kernel)
        _tell_bandwidth(rig, topic, entry(kernel, "shared_stream"), threads)
        rig.need_gpu("runs no threads in lockstep, so none can conflict")
        lanes = rig.info.warp_size or 32
        loop = Loop(entry(kernel, "conflicts"), ("offsets", 0), _LOADS_PER_TURN, 32, threads=lanes)

        def conflicts(offsets: np.ndarray) -> Reading:
            rig.put("offsets", offsets.astype(np.uint32))
            return rig.time(loop)

        _tell_banks(rig, topic, conflicts, np.arange(lanes))


def _tell_latency(rig: Rig, topic: Topic, kernel: Kernel) -> None:
    rig.allocate("end", 4)
    loop = Loop(kernel, (_HOP, "end"), _LOADS_PER_TURN, 256)
    rig.enqueue(rig.launch_of(replace(loop, warm=0), 1))
    if rig.get("end", np.uint32, 1)[0] != _LOADS_PER_TURN * _HOP % _CELLS:
        raise WrongResult("the chase through shared memory did not end at the cell that it should have")
    topic.time("latency", rig.time(loop))


def _tell_bandwidth(rig: Rig, topic: Topic, kernel: Kernel, threads: int) -> None:
    blocks = rig.info.compute_units * (1 if rig.info.kind == "CPU" else 8)
    rig.allocate("sums", 4 * blocks * threads)
    loop = Loop(kernel, ("sums",), blocks * threads * 16 * _WORDS_PER_TURN, 64, 0, blocks, threads)
    rig.enqueue(rig.launch_of(loop, 1))
    # Word i holds i, 3i, 5i and 7i.
    expected = 16 * np.arange(threads * _WORDS_PER_TURN).reshape(-1, threads).sum(0)
    if (rig.get("sums", np.uint32, blocks * threads).reshape(-1, threads) != expected).any():
        raise WrongResult("the sums of shared memory are not the host's")
    topic.rate("bandwidth", rig.nanoseconds(loop), "GB/s")


def _tell_banks(rig: Rig, topic: Topic, conflicts: Callable[[np.ndarray], Reading], lanes: np.ndarray) -> None:
    topic.curve = curve = Curve("bank conflicts", "B")
    strides = sorted({*range(0, 260, 4), _MAX_STRIDE})
    times = {stride: rig.report.point(curve, stride, conflicts(lanes * stride)).value for stride in strides}
    doubling = {stride: times[stride] for stride in patterns.powers_of_two(4, _MAX_STRIDE)}
    halfway(doubling, _MIN_CONFLICT_COST)
    least, worst = min(doubling.values()), max(doubling.values())
    # All threads meet in one bank once the stride is a whole row of banks.
    row = first_after(step_up(doubling, least + _WORST_CONFLICT_SHARE * (worst - least)))
    topic.curve = by_shift = Curve("bank width", "B")
    shifts = [0, *patterns.powers_of_two(1, int(row.value) // 2)]
    # Every second thread leaves that bank once it is shifted by a bank's width.
    times = {
        shift: rig.report.point(by_shift, shift, conflicts(lanes * int(row.value) + lanes % 2 * shift)).value
        for shift in shifts
    }
    width = first_after(step_down(times, halfway(times, _MIN_CONFLICT_COST)))
    topic.value("bank width", width, "B")
    topic.curve = curve
    topic.value("banks", Estimate(*(bound / width.value for bound in row)), "banks")
