"""Where a short curve steps from one level to another."""

from collections.abc import Mapping

from warplab.errors import Unresolved
from warplab.measure.statistics import Estimate


def step_up(curve: Mapping[int, float], threshold: float) -> tuple[int, int]:
    """The neighbouring x between which the curve passes `threshold`, which it must do exactly once, upwards."""
    xs = sorted(curve)
    above = [curve[x] > threshold for x in xs]
    if all(above) or not any(above):
        raise Unresolved(f"no step between {xs[0]} and {xs[-1]}")
    if above != sorted(above):
        raise Unresolved("the curve shows no single step")
    first = above.index(True)
    return xs[first - 1], xs[first]


def step_down(curve: Mapping[int, float], threshold: float) -> tuple[int, int]:
    return step_up({x: -y for x, y in curve.items()}, -threshold)


def halfway(curve: Mapping[int, float], min_ratio: float) -> float:
    """The threshold of a curve whose two levels are not known beforehand. They must differ by `min_ratio`."""
    low, high = min(curve.values()), max(curve.values())
    if high < min_ratio * low:
        raise Unresolved(f"no step between {min(curve)} and {max(curve)}")
    return (low + high) / 2


def last_before(step: tuple[int, int]) -> Estimate:
    return Estimate(step[0], *step)


def first_after(step: tuple[int, int]) -> Estimate:
    return Estimate(step[1], *step)
