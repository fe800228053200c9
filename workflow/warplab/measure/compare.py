"""Compares an output with what it should be."""

from dataclasses import dataclass

import numpy as np

from warplab.workload.model import Tolerance

# About a hundred roundings (ten for half): room for other contractions, none for another formula.
_DEFAULT_RTOL = {2: 1e-2, 4: 1e-5, 8: 1e-13}
_CHUNK_ELEMENTS = 1 << 20
_SHOWN_INDICES = 3

EXACT = Tolerance(0.0, 0.0)


@dataclass(frozen=True)
class Difference:
    count: int
    max_error: float
    description: str


def typical_size(output: np.ndarray, initial: np.ndarray) -> float:
    """The lower quartile of the distinct magnitudes that a kernel wrote.

    Neither unset memory nor a sentinel such as FLT_MAX may loosen the check of everything else.
    """
    with np.errstate(over="ignore"):
        written = output[output.astype(initial.dtype, copy=False) != initial]
    sizes = np.abs(written[:: max(1, written.size // _CHUNK_ELEMENTS) | 1])
    sizes = np.unique(sizes[np.isfinite(sizes) & (sizes > 0)])
    return float(sizes[(sizes.size - 1) // 4]) if sizes.size else 0.0


def default_tolerance(expected: np.ndarray, initial: np.ndarray) -> Tolerance:
    """Integers are exact. A float may be off by a share of its own size, or of the output's typical size."""
    if initial.dtype.kind not in "fc":
        return EXACT
    rtol = _DEFAULT_RTOL[np.finfo(initial.dtype).dtype.itemsize]
    return Tolerance(rtol, rtol * typical_size(expected, initial))


def difference(actual: np.ndarray, expected: np.ndarray, tolerance: Tolerance) -> Difference | None:
    """None if |actual - expected| <= atol + rtol * |expected| everywhere. NaN matches only NaN."""
    flat_actual, flat_expected = actual.reshape(-1), expected.reshape(-1)
    count, max_error = 0, 0.0
    first: list[int] = []
    for start in range(0, actual.size, _CHUNK_ELEMENTS):
        got, want = flat_actual[start : start + _CHUNK_ELEMENTS], flat_expected[start : start + _CHUNK_ELEMENTS]
        bad, errors = _mismatches(got, want, tolerance)
        if bad.size:
            count += bad.size
            max_error = max(max_error, float(np.where(np.isnan(errors), np.inf, errors).max()))
            first = [*first, *(start + bad[:_SHOWN_INDICES]).tolist()][:_SHOWN_INDICES]
    if not count:
        return None
    examples = "; ".join(
        f"{[int(i) for i in np.unravel_index(index, actual.shape)]} is {flat_actual[index]!s}, "
        f"not {flat_expected[index]!s}"
        for index in first
    )
    return Difference(
        count, max_error, f"{count} of {actual.size} elements differ, by up to {max_error:.3g}: {examples}"
    )


def _mismatches(got: np.ndarray, want: np.ndarray, tolerance: Tolerance) -> tuple[np.ndarray, np.ndarray]:
    unequal = np.flatnonzero(got != want)
    wide = np.complex128 if "c" in (got.dtype.kind, want.dtype.kind) else np.float64
    with np.errstate(invalid="ignore", over="ignore"):
        a, b = got[unequal].astype(wide), want[unequal].astype(wide)
        errors = np.abs(a - b)
        if got.dtype.kind not in "fc" and want.dtype.kind not in "fc":
            # Unequal 64-bit integers can be the same double.
            errors = np.maximum(errors, 1.0)
        close = np.isfinite(b) & (errors <= tolerance.atol + tolerance.rtol * np.abs(b))
    bad = ~(close | (np.isnan(a) & np.isnan(b)))
    return unequal[bad], errors[bad]


def is_informative(output: np.ndarray) -> bool:
    """False if all zero or NaN: almost any kernel, right or wrong, can produce that."""
    return bool(np.any((output != 0) & (output == output)))
