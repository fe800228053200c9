import numpy as np
import pytest
import scipy.stats
from warplab.measure.statistics import geometric_mean, median, ratio


def test_intervals_agree_with_scipys():
    rng = np.random.default_rng(1)
    drift = rng.lognormal(0, 0.2, 200)
    a, b = drift * rng.lognormal(0.3, 0.05, 200), drift * rng.lognormal(0, 0.05, 200)

    def of_medians(x, y, axis):
        return np.median(x, axis) / np.median(y, axis)

    paired = scipy.stats.bootstrap((a, b), of_medians, paired=True, method="percentile", rng=rng).confidence_interval
    assert ratio(a, b) == pytest.approx((np.median(a) / np.median(b), *paired), rel=0.004)


@pytest.mark.parametrize("count", [6, 8, 9, 30, 400])
def test_the_interval_of_a_median_is_scipys(count):
    samples = np.random.default_rng(count).random(count)
    assert median(samples) == (np.median(samples), *scipy.stats.quantile_test(samples).confidence_interval(0.95))


def test_the_interval_of_a_ratio_holds_the_true_one_about_95_times_in_100():
    rng = np.random.default_rng(2)
    estimates = [ratio(2 * rng.lognormal(0, 0.1, 30), rng.lognormal(0, 0.1, 30)) for _ in range(300)]
    assert 0.92 <= np.mean([estimate.low <= 2 <= estimate.high for estimate in estimates]) <= 0.99


def test_a_gain_and_an_equal_loss_cancel():
    assert geometric_mean([4, 0.25, 8]) == pytest.approx(2)
