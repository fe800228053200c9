"""Finds the levels of a hierarchy with few points: a coarse sweep, and then more around each edge."""

from collections.abc import Callable, Iterable

from warplab.errors import Unresolved
from warplab.experiments.micro.report import Curve, Report
from warplab.inference.levels import Level, find_levels, sizes_to_refine

_REFINEMENTS = 5
_FEWEST_POINTS = 3


def sweep(latency_at: Callable[[int], float], sizes: Iterable[float], granule: int) -> list[Level]:
    """Every size that is measured is a multiple of `granule`."""
    curve: dict[int, float] = {}
    for _ in range(1 + _REFINEMENTS):
        for size in sorted({max(round(size / granule), 1) * granule for size in sizes} - curve.keys()):
            curve[size] = latency_at(size)
        if len(curve) < _FEWEST_POINTS:
            raise Unresolved(f"the sweep has fewer than {_FEWEST_POINTS} sizes")
        sizes = sizes_to_refine(list(curve), list(curve.values()))
    return find_levels(list(curve), list(curve.values()))


def tell_level(
    report: Report, name: str, level: Level, curve: Curve, unit: str, reported_bytes: int | None = None
) -> None:
    with report.about(name, "capacity", curve=curve) as topic:
        topic.value("latency", level.latency, unit)
        if level.capacity_bytes:
            topic.value("capacity", level.capacity_bytes, "B", reported_bytes)
        elif not name.endswith("DRAM"):
            raise Unresolved(f"no edge up to {level.last_bytes:.0f} bytes")
