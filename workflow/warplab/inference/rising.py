"""A latency curve without its noise and outliers: a larger working set is never faster."""

from bisect import insort
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

# Three quarters of normal errors are within this many standard deviations.
_UPPER_QUARTILE_DEVIATIONS = 1.15
_MEAN_ERROR_DEVIATIONS = 0.8
_STEEP_RISE_PER_OCTAVE = 0.25
_OUTLIER_HEIGHT = 0.12
_OUTLIER_DEVIATIONS = 4.0
_OUTLIER_ERROR = 0.2


@dataclass(frozen=True)
class RisingCurve:
    """One entry for each distinct size but outliers, ascending. `measured` and `fitted` are logarithms of latencies."""

    sizes: np.ndarray
    octaves: np.ndarray
    measured: np.ndarray
    fitted: np.ndarray
    outlier_octaves: np.ndarray

    def noise(self, samples: slice = slice(None)) -> float:
        """The relative standard deviation of a sample, outliers aside."""
        octaves, errors = self.octaves[samples], np.abs(self.measured - self.fitted)[samples]
        # On a steep stretch the fit follows the noise, and hides it.
        before, after = np.interp([octaves - 0.5, octaves + 0.5], self.octaves, self.fitted)
        gentle = after - before < _STEEP_RISE_PER_OCTAVE
        errors = errors[gentle] if gentle.any() else errors
        return float(np.quantile(errors, 0.75, method="lower")) / _UPPER_QUARTILE_DEVIATIONS

    def unrest(self, first_octave: float, last_octave: float) -> float:
        """Like `noise`, but outliers count, so that it shows a short burst of disturbance."""
        errors = np.abs(self.measured - self.fitted)[(self.octaves >= first_octave) & (self.octaves <= last_octave)]
        outliers = np.count_nonzero((self.outlier_octaves >= first_octave) & (self.outlier_octaves <= last_octave))
        return float((errors.sum() + outliers * _OUTLIER_ERROR) / (len(errors) + outliers)) / _MEAN_ERROR_DEVIATIONS

    def octave_reaching(self, heights: np.ndarray) -> np.ndarray:
        """Where the fit reaches each logarithm of a latency; the curve's ends for those beyond it."""
        # The tilt gives every height a single answer.
        return np.interp(heights, self.fitted + 1e-9 * (self.octaves - self.octaves[0]), self.octaves)

    def between(self, low: float, high: float) -> slice:
        """The samples whose fit is in this range."""
        return slice(int(np.searchsorted(self.fitted, low)), int(np.searchsorted(self.fitted, high, "right")))


def fit_rising(sizes: Sequence[float], latencies: Sequence[float]) -> RisingCurve:
    if len(sizes) != len(latencies) or not len(sizes):
        raise ValueError(f"a curve needs a latency for each size, not {len(latencies)} for {len(sizes)}")
    points = np.array([sizes, latencies], float)
    if not np.all(np.isfinite(points) & (points > 0)):
        raise ValueError("sizes and latencies must be positive and finite")
    points = points[:, np.lexsort(points[::-1])]
    distinct, starts, repeats = np.unique(points[0], return_index=True, return_counts=True)
    measured = np.log(points[1, starts + (repeats - 1) // 2])
    octaves = np.log2(distinct)
    curve = RisingCurve(distinct, octaves, measured, _isotonic_medians(measured), np.empty(0))
    # An outlier on a ramp is pooled with its neighbour, and the two would pass for a plateau.
    kept = np.abs(measured - curve.fitted) <= max(_OUTLIER_HEIGHT, _OUTLIER_DEVIATIONS * curve.noise())
    return RisingCurve(distinct[kept], octaves[kept], measured[kept], _isotonic_medians(measured[kept]), octaves[~kept])


def _isotonic_medians(values: np.ndarray) -> np.ndarray:
    """The non-decreasing sequence with the least absolute error, by pooling adjacent violators."""
    pools: list[list[float]] = []
    for value in values.tolist():
        pool = [value]
        while pools and _lower_median(pools[-1]) > _lower_median(pool):
            smaller, pool = sorted((pools.pop(), pool), key=len)
            for member in smaller:
                insort(pool, member)
        pools.append(pool)
    return np.repeat([_lower_median(pool) for pool in pools], [len(pool) for pool in pools])


def _lower_median(ordered: list[float]) -> float:
    # Of two middle values the lower is the better guess, as a disturbance only adds time.
    return ordered[(len(ordered) - 1) // 2]
