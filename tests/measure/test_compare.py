import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from warplab.measure import compare
from warplab.measure.compare import EXACT
from warplab.workload.model import Array, Tolerance

_FLOATS = arrays(
    np.float32, 6, elements=st.sampled_from([0, -0.0, 1, 1.0625, 1.5, -1, 2.0**127, np.inf, -np.inf, np.nan])
)


def difference(actual, expected, tolerances):
    return compare.difference(Array.of(actual), Array.of(expected), tolerances)


@given(_FLOATS, _FLOATS, st.sampled_from([0, 0.1]), st.sampled_from([0, 0.5]))
def test_it_counts_what_numpy_counts(actual, expected, rtol, atol):
    far = ~np.isclose(actual.astype(float), expected.astype(float), rtol, atol, equal_nan=True)
    found = difference(actual, expected, {"": Tolerance(rtol, atol)})
    assert (found.count if found else 0) == far.sum()


def test_differences_in_a_long_array_keep_their_places():
    actual, expected = np.zeros((2, 1_000_003), np.float32)
    actual[[131_072, 700_001, 1_000_002]] = 1, 5, 2
    found = difference(actual, expected, EXACT)
    assert (found.count, found.max_error) == (3, 5)
    assert "[131072] is 1.0, not 0.0; [700001] is 5.0, not 0.0; [1000002] is 2.0" in found.description


def test_large_integers_are_exact():
    assert difference(np.array([2**63 + 1], np.uint64), np.array([2**63], np.uint64), EXACT).count == 1


def test_the_default_allows_rounding_and_no_more_even_beside_sentinels_and_untouched_elements():
    untouched = np.arange(1e8, 2e8, 1e6)
    expected = np.array([*untouched, *[3e38] * 50, 1, 2, 3, 4, 1e-9], np.float32)
    tolerance = compare.default_tolerances(Array.of(expected), Array.of(np.array([*untouched, *[0] * 55], np.float32)))
    assert difference(expected * np.float32(1 + 2e-7), expected, tolerance) is None
    assert difference(expected + np.float32(1e-3), expected, tolerance).count == 5


def test_a_difference_is_found_in_any_chunk():
    expected = np.zeros((3, 1 << 21), np.int8)
    actual = expected.copy()
    actual[2, 5] = 4
    assert difference(actual, expected, EXACT).description.endswith("by up to 4: [2, 5] is 4, not 0")


@pytest.mark.parametrize(("values", "informative"), [([0, -0.0], False), ([np.nan, 0], False), ([0, 1e-40], True)])
def test_outputs_that_prove_nothing(values, informative):
    assert compare.is_informative(Array.of(np.array(values, np.float32))) is informative


def test_structs_are_compared_by_field_and_never_by_their_padding():
    dtype = np.dtype([("id", "u1"), ("at", "f4", 2)], align=True)
    expected, actual = np.zeros(3, dtype), np.full(3 * dtype.itemsize, 255, np.uint8).view(dtype)
    actual["id"], actual["at"] = 0, 1e-3
    loose = compare.stated_tolerances(dtype, Tolerance(0, 5))
    assert difference(actual, expected, loose) is None
    actual["id"][1], actual["at"][2, 1] = 1, 9
    assert difference(actual, expected, loose).description.endswith("[1].id is 1, not 0; [2].at[1] is 9.0, not 0.0")
