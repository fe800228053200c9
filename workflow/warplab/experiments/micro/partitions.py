"""The parts of the L2: what one SM has read is near at hand only for the SMs of its own part."""

import numpy as np

from warplab.backends.base import Kernel
from warplab.errors import Unresolved
from warplab.experiments.micro import patterns
from warplab.experiments.micro.chase import Chase
from warplab.experiments.micro.report import Curve, Reading
from warplab.experiments.micro.rig import ROUNDS, Rig
from warplab.experiments.micro.routes import Route

_LAP_LOADS, _LOADS_PER_TURN = 256, 8
_STRIDE = 128
# A first lap that takes this much longer than the second fetched its lines from elsewhere.
_FAR_RATIO = 1.15
_MAX_PARTITIONS = 16
_QUANTITIES = (
    "SMs",
    "L2 partitions",
    "SMs by L2 partition",
    "L2 latency of the nearest SM",
    "L2 latency of the farthest SM",
)


def measure(rig: Rig) -> None:
    curve = Curve("L2 by SM", "SM")
    with rig.report.about("device", *_QUANTITIES, curve=curve) as topic:
        rig.need_ptx("a cycle counter and the SM's number")
        nodes = rig.info.compute_units * _LAP_LOADS
        route = Route(rig, "bypass", nodes * _STRIDE)
        kernel = route.build("partitions.cl", "first_laps", [route.claim("first_laps", _LOADS_PER_TURN)])
        Chase(route).link(patterns.shuffled(route.nbytes, _STRIDE, rig.rng))
        _, own = _laps(rig, kernel, reader=0)
        topic.count("SMs", len(own), "SMs", rig.info.compute_units)
        steady = sorted(rig.report.point(curve, sm, reading, "second lap") for sm, reading in own.items())
        topic.value(_QUANTITIES[3], steady[0], "cycles")
        topic.value(_QUANTITIES[4], steady[-1], "cycles")
        left = set(own)
        sizes: list[int] = []
        while left:
            reader = min(left)
            first, second = _laps(rig, kernel, reader)
            series = f"first lap, after SM {reader}"
            ratios = {sm: rig.report.point(curve, sm, first[sm], series).value / second[sm].each.value for sm in first}
            near = {sm for sm, ratio in ratios.items() if ratio < _FAR_RATIO}
            if reader not in near or not near <= left or len(sizes) == _MAX_PARTITIONS:
                raise Unresolved("the SMs that find each other's lines near form no separate groups")
            left -= near
            sizes.append(len(near))
        topic.count("L2 partitions", len(sizes), "partitions")
        topic.finding("SMs by L2 partition", ", ".join(map(str, sizes)))


def _laps(rig: Rig, kernel: Kernel, reader: int) -> tuple[dict[int, Reading], dict[int, Reading]]:
    """By SM, its first and its second lap after `reader` has read the lines into an empty L2."""
    blocks, rounds = rig.info.compute_units, []
    for _ in range(ROUNDS):
        rig.put("flag", np.zeros(1, np.uint32))
        rig.put("laps", np.zeros((blocks, 3), np.uint64))
        rig.empty_caches()
        args = ("clocks", "flag", "nodes", "offsets", _LAP_LOADS, reader, "laps")
        rig.enqueue(rig.launch(kernel, *args, blocks=blocks, threads=1024))
        laps = rig.get("laps", np.uint64, 3 * blocks).reshape(blocks, 3)
        if not laps[:, 1:].all() or len(set(laps[:, 0])) < blocks:
            raise Unresolved("the blocks did not each get an SM of their own within the bounded spin")
        rounds.append(laps[np.argsort(laps[:, 0])])
    by_sm = np.stack(rounds, axis=-1).tolist()
    first, second = ({row[0][0]: Reading("cycles", row[lap], _LAP_LOADS) for row in by_sm} for lap in (1, 2))
    return first, second
