"""Medians and their ratios, with 95% bootstrap intervals."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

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
    values = np.asarray(samples, float)
    return _estimate(np.median(values), np.median(values[_resample(len(values))], axis=1))


def ratio(numerator: Sequence[float], denominator: Sequence[float]) -> Estimate:
    """The ratio of medians. Samples of one round are resampled together, as they share the device's drift."""
    top, bottom = np.asarray(numerator, float), np.asarray(denominator, float)
    rounds = _resample(len(top))
    return _estimate(np.median(top) / np.median(bottom), np.median(top[rounds], 1) / np.median(bottom[rounds], 1))


def geometric_mean(values: Sequence[float]) -> float:
    return float(np.exp(np.mean(np.log(np.asarray(values, float)))))


def _resample(count: int) -> np.ndarray:
    # A fixed seed: the same samples always give the same interval.
    return np.random.default_rng(0).integers(count, size=(_RESAMPLES, count))


def _estimate(value: float, resampled: np.ndarray) -> Estimate:
    low, high = np.quantile(resampled, [0.025, 0.975])
    return Estimate(float(value), float(min(low, value)), float(max(high, value)))
