"""Medians and their ratios, with 95% intervals."""

import math
from collections.abc import Sequence
from itertools import accumulate, takewhile
from typing import NamedTuple

import numpy as np

# The first median would import it, while its job holds the device and the others wait.
import numpy.ma

_RESAMPLES = 2000


class Estimate(NamedTuple):
    value: float
    low: float
    high: float

    @property
    def relative_width(self) -> float:
        """The longer arm of the interval, as a share of the estimate."""
        return max(self.value - self.low, self.high - self.value) / self.value if self.value else np.inf

    def columns(self, name: str, scale: float = 1.0) -> dict[str, float]:
        return {name: self.value * scale, f"{name}_low": self.low * scale, f"{name}_high": self.high * scale}


def median(samples: Sequence[float]) -> Estimate:
    """Its interval is a pair of order statistics, as the bootstrap's is too narrow for few samples."""
    values = np.sort(np.asarray(samples, float))
    count = len(values)
    tails = accumulate(math.comb(count, below) for below in range(count // 2))
    outside = max(sum(1 for _ in takewhile(lambda tail: 40 * tail <= 2**count, tails)) - 1, 0)
    return Estimate(float(np.median(values)), float(values[outside]), float(values[-1 - outside]))


def ratio(numerator: Sequence[float], denominator: Sequence[float]) -> Estimate:
    """The ratio of medians, with a bootstrap interval. A round is resampled whole, as it shares the device's drift."""
    top, bottom = np.asarray(numerator, float), np.asarray(denominator, float)
    rounds = _resample(len(top))
    return _estimate(np.median(top) / np.median(bottom), _row_medians(top[rounds]) / _row_medians(bottom[rounds]))


def geometric_mean(values: Sequence[float]) -> float:
    return float(np.exp(np.mean(np.log(np.asarray(values, float)))))


def _row_medians(rows: np.ndarray) -> np.ndarray:
    """For short rows, sorting is several times as quick as NumPy's median."""
    ordered, count = np.sort(rows), rows.shape[1]
    return (ordered[:, (count - 1) // 2] + ordered[:, count // 2]) / 2


def _resample(count: int) -> np.ndarray:
    # A fixed seed: the same samples always give the same interval.
    return np.random.default_rng(0).integers(count, size=(_RESAMPLES, count))


def _estimate(value: float, resampled: np.ndarray) -> Estimate:
    low, high = np.quantile(resampled, [0.025, 0.975])
    return Estimate(float(value), float(min(low, value)), float(max(high, value)))
