"""Finds the plateaus of a latency curve: the latencies at which it dwells as the working set grows."""

import math

import numpy as np

from warplab.inference.rising import RisingCurve

# Heights are natural logarithms of latencies, so that no setting depends on the unit.
_BAND = 0.08
_BAND_DEVIATIONS = 3.0
_HEIGHTS_PER_BAND = 16
_MIN_DWELL_OCTAVES = 0.33
_LONG_DWELL_OCTAVES = 2.5
# How many times longer the curve dwells on a plateau than on the edges beside it.
_MIN_CONTRAST = 2.2
# Smaller or slower rises are what TLB misses and uneven address hashes do within one level.
_MIN_STEP = math.log(1.2)
_MIN_STEP_DEVIATIONS = 4.0
_MIN_RISE_PER_OCTAVE = math.log(1.11)
_MIN_UNFINISHED_STEP = math.log(1.3)


def find_plateaus(curve: RisingCurve) -> list[slice]:
    """The samples of each plateau, nearest first. If the curve ends on an edge, its last sample stands for one."""
    noise = curve.noise()
    band = max(_BAND, _BAND_DEVIATIONS * noise)
    min_step = max(_MIN_STEP, _MIN_STEP_DEVIATIONS * noise)
    heights = np.arange(curve.fitted[0], curve.fitted[-1] + band / _HEIGHTS_PER_BAND, band / _HEIGHTS_PER_BAND)
    dwell = curve.octave_reaching(heights + band / 2) - curve.octave_reaching(heights - band / 2)

    def has_edge(lower: float, upper: float, plateau_dwell: float) -> bool:
        # The margins keep out bands that the end of the curve cuts short.
        inside = (heights >= lower + band / 2) & (heights <= upper - band / 2)
        if upper - lower < min_step or not inside.any():
            return False
        octaves = curve.octave_reaching(heights[inside] - band / 2)
        rise = np.interp(octaves + 1, curve.octaves, curve.fitted) - (heights[inside] - band / 2)
        return bool(dwell[inside].min() * _MIN_CONTRAST <= plateau_dwell and rise.max() >= _MIN_RISE_PER_OCTAVE)

    # The longest plateaus come first, and each further one must stand apart from its neighbours among them.
    found: dict[float, tuple[slice, float]] = {}
    for peak in _peaks(dwell):
        samples = curve.between(heights[peak] - band / 2, heights[peak] + band / 2)
        if dwell[peak] < _MIN_DWELL_OCTAVES or samples.stop - samples.start < 2:
            continue
        middle = (curve.octaves[samples.start] + curve.octaves[samples.stop - 1]) / 2
        height = float(np.interp(middle, curve.octaves, curve.fitted))
        if all(has_edge(min(height, other), max(height, other), dwell[peak]) for other in found):
            found[height] = samples, dwell[peak]
    count = len(curve.sizes)
    if not found:
        return [slice(0, count)]
    plateaus = [found[height][0] for height in sorted(found)]
    top = max(found)
    # The last sample alone may be an outlier, so the one before it must have left the plateau too.
    risen = curve.fitted[-1] - top >= _MIN_UNFINISHED_STEP and curve.fitted[-2] - top >= min_step
    if risen and has_edge(top, curve.fitted[-1], found[top][1]):
        plateaus.append(slice(count - 1, count))
    return plateaus


def _peaks(dwell: np.ndarray) -> np.ndarray:
    """The local maxima, longest first. Of long ones the nearest leads: a level's later plateaus include TLB misses."""
    padded = np.pad(dwell, 1)
    indices = np.flatnonzero((dwell >= padded[:-2]) & (dwell > padded[2:]))
    return indices[np.argsort(-np.minimum(dwell[indices], _LONG_DWELL_OCTAVES), kind="stable")]
