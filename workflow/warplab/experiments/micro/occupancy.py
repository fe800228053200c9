"""How many blocks an SM holds as they need more threads, registers and shared memory, and so how much it has."""

from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np

from warplab.backends.base import Kernel
from warplab.errors import Unresolved
from warplab.experiments.micro.report import Curve
from warplab.experiments.micro.rig import Rig
from warplab.measure.statistics import Estimate
from warplab.workload.model import LocalMemory

_REGISTER_CAPS = (32, 40, 48, 56, 64, 72, 80, 96, 104, 128, 136, 168, 176, 248)
_LIVE_VALUES = 272
# A warp for each of the SM's four schedulers, among which its registers are divided.
_BLOCK_THREADS = 128
_MORE_THAN_FIT = 72
# Outlasts the start of every block that fits.
_SPINS = 1 << 14
_LOCAL_GRANULE = 128
_LOCAL_STEPS = 24
_LIMITS = ("resident threads", "resident blocks")


def measure(rig: Rig) -> None:
    by_threads = Curve("occupancy by threads", "threads")
    with rig.report.about("SM", *_LIMITS, "shared memory", "registers"):
        rig.need_gpu("runs one block at a time on each core")
        rig.open_for_building()
        with ThreadPoolExecutor() as pool:
            caps = _REGISTER_CAPS if rig.has_ptx else _REGISTER_CAPS[:1]
            kernels = dict(zip(caps, pool.map(lambda cap: _build(rig, cap), caps), strict=True))
        lean, warp = kernels[caps[0]], rig.info.warp_size or 32
        with rig.report.about("SM", *_LIMITS, curve=by_threads) as topic:
            sizes = range(warp, min(rig.info.max_block_threads, 1024) + 1, warp)
            blocks = {threads: _resident(rig, by_threads, threads, lean, threads) for threads in sizes}
            topic.count(_LIMITS[0], max(threads * count for threads, count in blocks.items()), "threads")
            topic.count(_LIMITS[1], max(blocks.values()), "blocks")
        with rig.report.about(
            "SM", "shared memory", curve=(curve := Curve("occupancy by shared memory", "B"))
        ) as topic:
            resident = cache(lambda nbytes: _resident(rig, curve, nbytes, lean, warp, nbytes))
            most = rig.info.local_bytes - 8 * _LOCAL_GRANULE
            for step in range(1, _LOCAL_STEPS):
                resident(most * step // _LOCAL_STEPS // _LOCAL_GRANULE * _LOCAL_GRANULE)
            topic.value("shared memory", local_capacity(resident, most), "B")
        with rig.report.about(
            "SM", "registers", curve=(curve := Curve("occupancy by registers", "registers"))
        ) as topic:
            rig.need_ptx("a cap on registers")
            counts = {cap: _resident(rig, curve, cap, kernel, _BLOCK_THREADS) for cap, kernel in kernels.items()}
            topic.value("registers", register_file(counts, _BLOCK_THREADS), "registers")


def _build(rig: Rig, cap: int) -> Kernel:
    return rig.build("occupancy.cl", "occupy", {"LIVE_VALUES": _LIVE_VALUES if rig.has_ptx else 1}, registers=cap)


def _resident(rig: Rig, curve: Curve, x: int, kernel: Kernel, threads: int, local_bytes: int = 16) -> int:
    """The most blocks that were running at once, for each SM."""
    units = rig.info.compute_units
    args = ("counts", _SPINS, None, LocalMemory("scratch", local_bytes))
    rig.put("counts", np.zeros(2, np.uint32))
    rig.enqueue(rig.launch(kernel, *args, blocks=units * _MORE_THAN_FIT, threads=threads))
    blocks = int(rig.get("counts", np.uint32, 2)[1]) / units
    rig.report.plot(curve, x, Estimate(blocks, blocks, blocks), "blocks per SM")
    if not blocks.is_integer():
        raise Unresolved(f"{blocks:.2f} blocks ran on each compute unit, so blocks are not placed by compute unit")
    return int(blocks)


def register_file(blocks_by_cap: Mapping[int, int], threads: int) -> Estimate:
    """At least what any resident blocks hold, and less than one more block would need where registers are the limit."""
    limited = {cap: blocks for cap, blocks in blocks_by_cap.items() if blocks < max(blocks_by_cap.values())}
    if not limited:
        raise Unresolved("occupancy does not fall with the number of registers")
    held = max(blocks * threads * cap for cap, blocks in blocks_by_cap.items())
    too_many = min((blocks + 1) * threads * cap for cap, blocks in limited.items())
    if too_many <= held:
        raise Unresolved("no one size of the register file explains the occupancy steps")
    return Estimate(held, held, too_many)


def local_capacity(resident: Callable[[int], int], most: int) -> Estimate:
    """From the largest sizes at which n and 2n blocks fit, so that what the driver adds to each block cancels."""
    few = resident(most // _LOCAL_GRANULE * _LOCAL_GRANULE) + 1
    if resident(_LOCAL_GRANULE) <= 2 * few:
        raise Unresolved("occupancy hardly falls with the size of shared memory")

    def largest_size(blocks: int) -> int:
        fits, too_large = 1, most // _LOCAL_GRANULE
        while too_large - fits > 1:
            middle = (fits + too_large) // 2
            fits, too_large = (middle, too_large) if resident(middle * _LOCAL_GRANULE) >= blocks else (fits, middle)
        return fits * _LOCAL_GRANULE

    capacity = 2 * few * (largest_size(few) - largest_size(2 * few))
    # Devices hand out shared memory in units of up to four granules.
    slack = 2 * few * 4 * _LOCAL_GRANULE
    return Estimate(capacity, capacity - slack, capacity + slack)
