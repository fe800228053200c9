"""Atomic additions in shared and global memory, from one thread to a counter up to all of them."""

from dataclasses import replace

import numpy as np

from warplab.backends.base import Kernel
from warplab.errors import WrongResult
from warplab.experiments.micro import patterns
from warplab.experiments.micro.audit import Claim
from warplab.experiments.micro.report import Curve, Reading
from warplab.experiments.micro.rig import Loop, Rig, entry

_ATOMICS_PER_TURN = 16
_BLOCK_THREADS, _BLOCKS_PER_UNIT = 256, 8
# On a GPU, the global chain visits this many counters, each in a line of its own.
_PLACES, _GAP = 4096, 32
_OPCODES = {"shared": (r"(atom|red)\.shared", "ATOMS"), "global": (r"(atom|red)\.global", "ATOM|RED")}
_QUANTITIES = ("latency", "latency of a warp on one counter", "throughput", "throughput on one counter")


def measure(rig: Rig) -> None:
    threads = min(_BLOCK_THREADS, rig.info.max_block_threads)
    blocks = rig.info.compute_units * (1 if rig.info.kind == "CPU" else _BLOCKS_PER_UNIT)
    claims = [
        Claim(f"{space} atomic {form}", f"{space}_{form}", *opcodes, _ATOMICS_PER_TURN)
        for space, opcodes in _OPCODES.items()
        for form in ("chain", "flood")
    ]
    gap = _GAP if rig.info.kind == "GPU" else 0
    defines = {"ATOMICS_PER_TURN": _ATOMICS_PER_TURN, "MAX_THREADS": threads, "PLACES": _PLACES, "GAP": gap}
    kernel, turns = None, _PLACES // _ATOMICS_PER_TURN
    for space, most_sharers in (("shared", threads), ("global", blocks * threads)):
        curve = Curve(f"{space} atomics", "threads to a counter", "G atomics/s")
        with rig.report.about(f"{space} atomic add", *_QUANTITIES) as topic:
            kernel = kernel or rig.build("atomics.cl", "global_chain", defines, claims)
            rig.put("counters", np.zeros(max(blocks * threads, _PLACES * gap), np.uint32))
            chain = Loop(entry(kernel, f"{space}_chain"), ("counters", 1, 1), _ATOMICS_PER_TURN, turns, turns)
            topic.time(_QUANTITIES[0], rig.time(chain))
            warp = min(rig.info.warp_size or 32, threads)
            topic.time(_QUANTITIES[1], rig.time(replace(chain, args=("counters", warp, 1), threads=warp)))
            topic.curve = curve
            sharers = sorted({*patterns.powers_of_two(1, most_sharers)[:: 2 if rig.is_quick else 1], most_sharers})
            rates = [rig.report.point(curve, n, _flood(rig, kernel, space, n, blocks, threads)) for n in sharers]
            topic.value(_QUANTITIES[2], rates[0], "G atomics/s")
            topic.value(_QUANTITIES[3], rates[-1], "G atomics/s")


def _flood(rig: Rig, kernel: Kernel, space: str, sharers: int, blocks: int, threads: int) -> Reading:
    count = blocks * threads
    flood = entry(kernel, f"{space}_flood")
    loop = Loop(flood, ("counters", sharers, 1), count * _ATOMICS_PER_TURN, 1, 0, blocks, threads)
    rig.put("counters", np.zeros(count, np.uint32))
    rig.enqueue(rig.launch_of(loop, 1))
    counters = rig.get("counters", np.uint32, count)
    if counters[0] != sharers * _ATOMICS_PER_TURN or counters.sum() != count * _ATOMICS_PER_TURN:
        raise WrongResult(f"atomic additions were lost with {sharers} threads to a counter")
    return rig.nanoseconds(loop)
