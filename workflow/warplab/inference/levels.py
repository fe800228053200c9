"""The levels of a memory hierarchy, from latency against working set."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from warplab.inference.plateaus import MIN_RATIO, find_plateaus
from warplab.inference.rising import RisingCurve, fit_rising
from warplab.measure.statistics import Estimate, median

# An edge's slope is taken between these shares of its height, and it starts where the curve gets a share of that slope.
_EDGE_SHARES = (0.2, 0.5)
_START_SLOPE_SHARE = 0.45
_INTERVAL_DEVIATIONS = 3.0
_MIN_NOISE = 0.001
_MAX_LATENCY_SAMPLES = 64
# After a larger step, there may be a level in between that other programs left no room in.
_MAX_CPU_RATIO = 4.0

_RESOLVED_OCTAVES = math.log2(1.015)
# An interval that already holds this many gaps is wide from noise, which more sizes would not cure.
_GAPS_PER_INTERVAL = 4
_MAX_PARTS_PER_GAP = 4
_MAX_OUTLIERS_PER_GAP = 3
_RAMP_GAP_OCTAVES = 0.17


@dataclass(frozen=True)
class Level:
    """`first_bytes` and `last_bytes` are the ends of the plateau. The last level has no capacity.

    If the curve ends on an edge, the last level is its last sample alone, and that latency is a lower bound.
    """

    latency: Estimate
    capacity_bytes: Estimate | None
    first_bytes: float
    last_bytes: float


@dataclass(frozen=True)
class Rules:
    # The least ratio of the latencies of two levels.
    min_ratio: float = MIN_RATIO
    # Whether a capacity is where half of the loads miss, rather than where latency starts to rise.
    at_half_misses: bool = False


GPU_RULES = Rules()
# A CPU's levels are far apart, and smaller steps are the TLB's or another thread's. Its pages land in the sets of a
# cache at random, so that the first misses come when the cache is half full.
CPU_RULES = Rules(min_ratio=2.0, at_half_misses=True)


def find_levels(sizes: Sequence[float], latencies: Sequence[float], rules: Rules = GPU_RULES) -> list[Level]:
    """Nearest first. Sizes may repeat, in any order."""
    return _levels(fit_rising(sizes, latencies), rules)


def sizes_to_refine(sizes: Sequence[float], latencies: Sequence[float], rules: Rules = GPU_RULES) -> list[float]:
    """New sizes, ascending, that would narrow an edge or reveal a short plateau; none once that is done."""
    curve = fit_rising(sizes, latencies)
    levels = _levels(curve, rules)
    gaps = np.diff(curve.octaves)
    parts = np.ones(len(gaps))

    def divide(first_bytes: float, last_bytes: float, widest_gap: float) -> slice:
        stretch = slice(*np.searchsorted(curve.sizes, [first_bytes, last_bytes]).tolist())
        parts[stretch] = np.maximum(parts[stretch], np.ceil(gaps[stretch] / widest_gap))
        return stretch

    for level, next_start in zip(levels, [*(level.first_bytes for level in levels[1:]), curve.sizes[-1]], strict=True):
        # A plateau of under an octave may be a chance of a few samples.
        is_short = level.last_bytes < 2 * level.first_bytes
        divide(level.first_bytes if is_short else level.last_bytes, next_start, _RAMP_GAP_OCTAVES)
        if capacity := level.capacity_bytes:
            width = math.log2(capacity.high / capacity.low)
            widest_gap = max(_RESOLVED_OCTAVES / (2 if width > _RESOLVED_OCTAVES else 1), width / _GAPS_PER_INTERVAL)
            after = divide(capacity.low, capacity.high, widest_gap).stop
            # A lone outlier at the end of a plateau looks like the edge, until a size just past it is measured.
            if after < len(gaps) and gaps[after] > _MAX_PARTS_PER_GAP * widest_gap:
                parts[after] = max(parts[after], 2)
    # A gap in which only outliers were measured, again and again, is left alone.
    ordered = np.sort(sizes)
    outliers = np.searchsorted(ordered, curve.sizes[1:]) - np.searchsorted(ordered, curve.sizes[:-1], "right")
    counts = np.where(outliers < _MAX_OUTLIERS_PER_GAP, np.minimum(parts, _MAX_PARTS_PER_GAP), 1).astype(int)
    return [
        float(curve.sizes[gap] * 2 ** (gaps[gap] * part / counts[gap]))
        for gap in np.flatnonzero(counts > 1)
        for part in range(1, counts[gap])
    ]


def _levels(curve: RisingCurve, rules: Rules) -> list[Level]:
    plateaus = find_plateaus(curve, rules.min_ratio)
    levels = []
    for plateau, following in pairwise(plateaus):
        capacity, last = _edge(curve, plateau, following)
        latency = _latency(curve, slice(plateau.start, min(plateau.stop, last + 1)))
        if rules.at_half_misses:
            capacity = _half_misses(curve, latency.value, _latency(curve, following).value)
        levels.append(Level(latency, capacity, float(curve.sizes[plateau.start]), float(curve.sizes[last])))
    first_bytes, last_bytes = curve.sizes[plateaus[-1]][[0, -1]].tolist()
    return [*levels, Level(_latency(curve, plateaus[-1]), None, first_bytes, last_bytes)]


def _latency(curve: RisingCurve, plateau: slice) -> Estimate:
    """The median of samples spread evenly over the plateau, so that a cluster near its edge does not outvote it."""
    octaves = curve.octaves[plateau]
    spread = np.linspace(octaves[0], octaves[-1], min(len(octaves), _MAX_LATENCY_SAMPLES))
    nearest = np.unique(np.interp(spread, octaves, np.arange(len(octaves))).round().astype(int))
    return median(np.exp(curve.measured[plateau][nearest]).tolist())


def _edge(curve: RisingCurve, plateau: slice, following: slice) -> tuple[Estimate, int]:
    """Where latency starts to rise, and the last sample before that."""
    latencies = np.exp(curve.fitted - curve.fitted[plateau.start])
    bottom, top = np.median(latencies[plateau]), np.median(latencies[following])
    marks = bottom + (top - bottom) * np.array(_EDGE_SHARES)
    lower, upper = curve.octave_reaching(np.log(marks) + curve.fitted[plateau.start])
    slope = _START_SLOPE_SHARE * (marks[1] - marks[0]) / (upper - lower)

    # A line of that slope, pushed up from below, touches the curve at the foot of the edge. A gentler rise before
    # it, as from TLB misses, does not stop the line.
    foot = slice(plateau.start, max(int(np.searchsorted(latencies, marks[1])), plateau.start + 1))
    clearance = latencies[foot] - slope * (curve.octaves[foot] - lower)
    last = foot.start + int(np.argmin(clearance))
    tolerance = _INTERVAL_DEVIATIONS * max(curve.noise(plateau), curve.noise(), _MIN_NOISE) * latencies[last]
    touching = foot.start + np.flatnonzero(clearance <= clearance.min() + tolerance)
    low, high = touching[0], touching[-1] + 1
    # This sample may itself be just past the edge.
    if low > plateau.start and latencies[low] - latencies[low - 1] > tolerance / _INTERVAL_DEVIATIONS:
        low -= 1
    start = _start_within_gap(curve.sizes[last : last + 3], latencies[last : last + 3], top)
    # Noise may hide the first of the rise.
    earliest = min(curve.sizes[low], 2 ** max(curve.octaves[last] - tolerance / slope, curve.octaves[plateau.start]))
    return Estimate(start, min(float(earliest), start), float(curve.sizes[high])), last


def _half_misses(curve: RisingCurve, hit: float, miss: float) -> Estimate:
    """Its interval is from the last sample with under a quarter of misses to the first with over three quarters."""
    rise = min(miss, _MAX_CPU_RATIO * hit) - hit
    half, low, high = 2 ** curve.octave_reaching(np.log(hit + rise * np.array([0.5, 0.25, 0.75])))
    before, after = np.clip(np.searchsorted(curve.sizes, [low, high]) - [1, 0], 0, len(curve.sizes) - 1)
    return Estimate(float(half), float(curve.sizes[before]), float(curve.sizes[after]))


def _start_within_gap(sizes: np.ndarray, latencies: np.ndarray, top: float) -> float:
    """Extends the ramp through the second and third sample back to the first; mid-gap where no ramp was sampled."""
    if len(sizes) < 3 or not latencies[1] < latencies[2] < top or 2 * latencies[1] > latencies[0] + top:
        return math.sqrt(sizes[0]) * math.sqrt(sizes[1])
    run = (latencies[1] - latencies[0]) / (latencies[2] - latencies[1]) * (sizes[2] - sizes[1])
    return float(max(sizes[0], sizes[1] - run))
