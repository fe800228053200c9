import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from warplab.measure.compare import EXACT, default_tolerance, difference, is_informative
from warplab.workload.model import Tolerance

_FLOATS = arrays(
    np.float32, 6, elements=st.sampled_from([0, -0.0, 1, 1.0625, 1.5, -1, 2.0**127, np.inf, -np.inf, np.nan])
)


@given(_FLOATS, _FLOATS, st.sampled_from([0, 0.1]), st.sampled_from([0, 0.5]))
def test_it_counts_what_numpy_counts(actual, expected, rtol, atol):
    far = ~np.isclose(actual.astype(float), expected.astype(float), rtol, atol, equal_nan=True)
    found = difference(actual, expected, Tolerance(rtol, atol))
    assert (found.count if found else 0) == far.sum()


def test_large_integers_are_exact():
    assert difference(np.array([2**63 + 1], np.uint64), np.array([2**63], np.uint64), EXACT).count == 1


def test_the_default_allows_rounding_and_no_more_even_beside_sentinels_and_untouched_elements():
    untouched = np.arange(1e8, 2e8, 1e6)
    expected = np.array([*untouched, *[3e38] * 50, 1, 2, 3, 4, 1e-9], np.float32)
    tolerance = default_tolerance(expected, np.array([*untouched, *[0] * 55], np.float32))
    assert difference(expected * np.float32(1 + 2e-7), expected, tolerance) is None
    assert difference(expected + np.float32(1e-3), expected, tolerance).count == 5


def test_a_difference_is_found_in_any_chunk():
    expected = np.zeros((3, 1 << 20), np.int8)
    actual = expected.copy()
    actual[2, 5] = 4
    assert difference(actual, expected, EXACT).description.endswith("by up to 4: [2, 5] is 4, not 0")


@pytest.mark.parametrize(("values", "informative"), [([0, -0.0], False), ([np.nan, 0], False), ([0, 1e-40], True)])
def test_outputs_that_prove_nothing(values, informative):
    assert is_informative(np.array(values, np.float32)) is informative
