"""The cost of a barrier by the size of the block, and barriers that not all threads reach alike."""

import numpy as np

from warplab.backends.base import Kernel
from warplab.errors import Unsupported, WrongResult
from warplab.experiments.micro import patterns
from warplab.experiments.micro.audit import Claim
from warplab.experiments.micro.report import Curve
from warplab.experiments.micro.rig import Loop, Rig, entry

_BARRIERS_PER_TURN = 32
_MAX_THREADS = 1024
_MAX_SPINS = 1 << 12
_UNWRITTEN = 7
# By case: the threads that take the first arm, whether they exit there, and the block's threads.
_SPLITS = {
    "in both arms, within a warp": (16, 0, 32),
    "in both arms, by whole warps": (32, 0, 64),
    "after half a warp exits": (16, 1, 32),
    "after a warp exits": (32, 1, 64),
}


def measure(rig: Rig) -> None:
    curve, spinning = Curve("barrier", "threads"), "while a thread spins"
    warp, most = rig.info.warp_size or 32, min(_MAX_THREADS, rig.info.max_block_threads)
    independent = rig.capability >= 70
    defines = {
        "MAX_THREADS": most,
        "BARRIERS_PER_TURN": _BARRIERS_PER_TURN,
        "HAS_INDEPENDENT_THREADS": int(independent),
    }
    quantities = ("latency of the smallest block", "latency of the largest block")
    with rig.report.about("barrier", *quantities, spinning, *_SPLITS, curve=curve) as topic:
        claim = Claim("barrier", "barriers", r"bar\.sync", r"BAR\.SYNC", _BARRIERS_PER_TURN)
        kernel = rig.build("barriers.cl", "barriers", defines, [claim])
        # A CPU's driver compiles again for each size.
        sizes = patterns.powers_of_two(warp, most)[::2] if rig.info.kind == "CPU" else range(warp, most + 1, warp)
        loops = {threads: Loop(kernel, (), _BARRIERS_PER_TURN, 32, threads=threads) for threads in sizes}
        costs = [rig.report.point(curve, threads, rig.time(loop)) for threads, loop in loops.items()]
        for quantity, cost in zip(quantities, (costs[0], costs[-1]), strict=True):
            topic.value(quantity, cost, rig.unit)
        topic.curve = None
        passed = _flag_was_seen(rig, entry(kernel, "spin_before_barrier"), threads=min(2 * warp, most))
        topic.finding(spinning, "lets others pass" if passed else f"holds: the thread gave up after {_MAX_SPINS} spins")
        if not independent:
            raise Unsupported("undefined in OpenCL C and before compute capability 7.0, and no spin could bound a hang")
        for case, (split, exits, threads) in _SPLITS.items():
            waited = _flag_was_seen(rig, entry(kernel, "split_barrier"), split, exits, threads=threads)
            event = "have exited" if exits else "reach theirs"
            topic.finding(case, f"waits until the others {event}" if waited else "does not wait for the others")


def _flag_was_seen(rig: Rig, kernel: Kernel, *args: int, threads: int) -> bool:
    rig.put("seen", np.array([_UNWRITTEN], np.uint32))
    rig.enqueue(rig.launch(kernel, "seen", _MAX_SPINS, *args, threads=threads))
    seen = int(rig.get("seen", np.uint32, 1)[0])
    if seen == _UNWRITTEN:
        raise WrongResult(f"{kernel.name} reported nothing")
    return bool(seen)
