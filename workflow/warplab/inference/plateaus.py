"""Finds the plateaus of a latency curve: the latencies at which it dwells as the working set grows."""

import math
from typing import NamedTuple

import numpy as np

from warplab.inference.rising import RisingCurve

# Heights are natural logarithms of latencies, so that no setting depends on the unit: 0.08 is about 8%.
_BAND = 0.08
_BAND_DEVIATIONS = 2.0
_MAX_HEIGHTS = 20_000
_HEIGHTS_PER_BAND = 16
_MIN_DWELL_OCTAVES = 0.33
# Without one plateau this long the noise is unknown, and all may be one rough ramp.
_CERTAIN_DWELL_OCTAVES = 0.75
_LONG_DWELL_OCTAVES = 2.5
# How many times longer the curve dwells on a plateau than on the edges beside it.
_MIN_CONTRAST = 2.0
# Smaller or slower rises are what TLB misses and uneven address hashes do within one level.
MIN_RATIO = 1.15
# A step below this is a level only if most of it comes at once.
_MIN_SLOW_STEP = math.log(1.3)
_SHARP_OCTAVES, _SHARP_SHARE = 0.6, 0.7
_MIN_RISE_PER_OCTAVE = math.log(1.11)
_MIN_UNFINISHED_STEP = math.log(1.3)
# Noise flattens bits of any ramp, so the corners of an edge must be deeper than it could make them.
_MIN_CORNER = 0.04
# Two samples of a ramp often agree by chance.
_MIN_CORNER_OF_PAIR = 0.07
_CORNER_DEVIATIONS = 2.5
_CORNER_POINTS = 48
_STEADY_SAMPLES = 8
_SURROUNDING_OCTAVES = 1.25


class _Plateau(NamedTuple):
    height: float
    dwell: float
    first: int
    last: int


def find_plateaus(curve: RisingCurve, min_ratio: float) -> list[slice]:
    """The samples of each plateau, nearest first. If the curve ends on an edge, its last sample stands for one."""
    survey = _Survey(curve, math.log(min_ratio))
    found: list[_Plateau] = []
    for plateau in survey.candidates():
        below = max((other for other in found if other <= plateau), default=None)
        above = min((other for other in found if other > plateau), default=None)
        if (not below or survey.are_apart(below, plateau)) and (not above or survey.are_apart(plateau, above)):
            found.append(plateau)
    if not any(plateau.dwell >= _CERTAIN_DWELL_OCTAVES for plateau in found):
        return [slice(0, len(curve.sizes))]
    found.sort()
    if end := survey.unfinished_edge(found[-1]):
        found.append(end)
    return [slice(plateau.first, plateau.last + 1) for plateau in found]


class _Survey:
    """For each height, the octaves that the curve spends in a narrow band around it."""

    def __init__(self, curve: RisingCurve, min_step: float) -> None:
        self._curve, self._min_step = curve, min_step
        self._noise = curve.noise()
        band = max(_BAND, _BAND_DEVIATIONS * self._noise)
        count = int((curve.fitted[-1] - curve.fitted[0]) / band * _HEIGHTS_PER_BAND) + 1
        self._half_band = band / 2
        self._heights = np.linspace(curve.fitted[0], curve.fitted[-1], min(count, _MAX_HEIGHTS))
        self._entering = curve.octave_reaching(self._heights - band / 2)
        self._dwell = curve.octave_reaching(self._heights + band / 2) - self._entering

    def candidates(self) -> list[_Plateau]:
        """Longest first. Among long ones the nearest leads, as a level's later plateaus include TLB misses."""
        curve, dwell, padded = self._curve, self._dwell, np.pad(self._dwell, 1)
        plateaus = []
        for peak in np.flatnonzero((dwell >= padded[:-2]) & (dwell > padded[2:]) & (dwell >= _MIN_DWELL_OCTAVES)):
            samples = curve.between(self._heights[peak] - self._half_band, self._heights[peak] + self._half_band)
            first, last = samples.start, samples.stop - 1
            if first < last:
                height = np.interp(curve.octaves[[first, last]].mean(), curve.octaves, curve.fitted)
                plateaus.append(_Plateau(float(height), float(dwell[peak]), first, last))
        return sorted(plateaus, key=lambda plateau: -min(plateau.dwell, _LONG_DWELL_OCTAVES))

    def are_apart(self, lower: _Plateau, upper: _Plateau) -> bool:
        return (
            upper.height - lower.height >= self._min_step
            and (upper.height - lower.height >= _MIN_SLOW_STEP or self._is_sharp(lower, upper))
            and self._is_steep(lower.height, upper.height, min(lower.dwell, upper.dwell))
            and self._has_corner(lower.first, upper.first, lower)
            and self._has_corner(upper.last, lower.last, upper)
        )

    def unfinished_edge(self, top: _Plateau) -> _Plateau | None:
        fitted, end = self._curve.fitted, len(self._curve.fitted) - 1
        # The last sample alone may be an outlier, so the one before it must have left the plateau too.
        risen = fitted[-1] - top.height >= _MIN_UNFINISHED_STEP and fitted[-2] - top.height >= self._min_step
        if risen and self._is_steep(top.height, fitted[-1], top.dwell) and self._has_corner(top.first, end - 1, top):
            return _Plateau(float(fitted[-1]), 0.0, end, end)
        return None

    def _is_sharp(self, lower: _Plateau, upper: _Plateau) -> bool:
        curve, edge = self._curve, slice(lower.first, upper.last + 1)
        later = np.minimum(curve.octaves[edge] + _SHARP_OCTAVES, curve.octaves[upper.last])
        rise = np.max(np.interp(later, curve.octaves, curve.fitted) - curve.fitted[edge])
        return bool(rise >= _SHARP_SHARE * (upper.height - lower.height))

    def _is_steep(self, lower: float, upper: float, plateau_dwell: float) -> bool:
        between = (self._heights >= lower + self._half_band) & (self._heights <= upper - self._half_band)
        if not between.any() or self._dwell[between].min() * _MIN_CONTRAST > plateau_dwell:
            return False
        an_octave_on = np.interp(self._entering[between] + 1, self._curve.octaves, self._curve.fitted)
        return bool(np.max(an_octave_on - self._heights[between]) + self._half_band >= _MIN_RISE_PER_OCTAVE)

    def _has_corner(self, start: int, end: int, plateau: _Plateau) -> bool:
        """Whether the curve, followed from a plateau's far end onto an edge, bends away from the plateau."""
        curve = self._curve
        octaves = np.linspace(float(curve.octaves[start]), float(curve.octaves[end]), _CORNER_POINTS)
        path = np.interp(octaves, curve.octaves, curve.fitted)
        first, last = curve.octaves[[plateau.first, plateau.last]]
        noise = max(self._noise, curve.unrest(first - _SURROUNDING_OCTAVES, last + _SURROUNDING_OCTAVES))
        # The fit of a long plateau is steadier than one sample.
        samples = plateau.last - plateau.first + 1
        noise *= min(1.0, (_STEADY_SAMPLES / samples) ** 0.25)
        least = _MIN_CORNER if samples > 2 else _MIN_CORNER_OF_PAIR
        return _sag(path if start < end else -path) >= least + _CORNER_DEVIATIONS * noise


def _sag(path: np.ndarray) -> float:
    """The furthest that evenly spaced values hang below a string stretched over them."""
    pegs = [0]
    while (peg := pegs[-1]) < len(path) - 1:
        slopes = (path[peg + 1 :] - path[peg]) / np.arange(1, len(path) - peg)
        pegs.append(peg + 1 + int(np.argmax(slopes)))
    return float(np.max(np.interp(np.arange(len(path)), pegs, path[pegs]) - path))
