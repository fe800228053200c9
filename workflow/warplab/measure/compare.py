"""Compares an output with what it should be, a chunk at a time."""

import os
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np

from warplab.workload.dtypes import fields_of, float_limits, is_float
from warplab.workload.model import Array, Tolerance

# By bits of the significand. About a hundred roundings, or a few for 16-bit floats: room for other contractions, none
# for another formula.
_DEFAULT_RTOL = {7: 2e-2, 10: 1e-2, 23: 1e-5, 52: 1e-13}
_SAMPLED_ELEMENTS = 1 << 20
_SHOWN_INDICES = 3
# The temporary arrays of a piece stay in a core's cache.
_PIECE_ELEMENTS = 1 << 17
_MOST_THREADS = 8

# By the path of a struct's field, or "" for plain numbers. A field that has none must be equal.
Tolerances = Mapping[str, Tolerance]
EXACT: Tolerances = {}


@dataclass(frozen=True)
class Difference:
    count: int
    max_error: float
    description: str


def _side_by_side(first: Array, second: Array) -> Iterator[tuple[int, str, np.ndarray, np.ndarray]]:
    """The index at which each chunk starts, and each of its fields in both arrays."""
    start = 0
    for ours, theirs in zip(first.chunks(), second.chunks(), strict=True):
        for (path, own), (_, other) in zip(fields_of(ours), fields_of(theirs), strict=True):
            yield start, path, own, other
        start += len(ours)


def float_fields(dtype: np.dtype) -> dict[str, np.dtype]:
    return {path: field.dtype for path, field in fields_of(np.zeros(0, dtype)) if is_float(field.dtype)}


def stated_tolerances(dtype: np.dtype, tolerance: Tolerance) -> Tolerances:
    """A struct's integers stay exact."""
    return dict.fromkeys(float_fields(dtype) if dtype.names else [""], tolerance)


def typical_sizes(output: Array, initial: Array) -> dict[str, float]:
    """Of each float field: the lower quartile of the distinct magnitudes that a kernel wrote.

    Neither unset memory nor a sentinel such as FLT_MAX may loosen the check of everything else.
    """
    samples: dict[str, list[np.ndarray]] = {path: [] for path in float_fields(initial.dtype)}
    for _, path, after, before in _side_by_side(output, initial) if samples else ():
        if path in samples:
            with np.errstate(over="ignore"):
                written = after[after.astype(before.dtype, copy=False) != before]
            kept = max(1, _SAMPLED_ELEMENTS * len(after) // output.size)
            samples[path].append(np.abs(written[:: written.size // kept | 1]).astype(float))
    sizes = {path: np.unique(np.concatenate([[], *chunks])) for path, chunks in samples.items()}
    sizes = {path: values[np.isfinite(values) & (values > 0)] for path, values in sizes.items()}
    return {path: float(values[(values.size - 1) // 4]) if values.size else 0.0 for path, values in sizes.items()}


def default_rtol(dtype: np.dtype) -> float:
    return _DEFAULT_RTOL[float_limits(dtype).nmant]


def default_tolerances(expected: Array, initial: Array) -> Tolerances:
    """Integers are exact. A float may be off by a share of its own size, or of the output's typical size."""
    sizes = typical_sizes(expected, initial)
    shares = {path: default_rtol(dtype) for path, dtype in float_fields(initial.dtype).items()}
    return {path: Tolerance(rtol, rtol * sizes[path]) for path, rtol in shares.items()}


def difference(actual: Array, expected: Array, tolerances: Tolerances) -> Difference | None:
    """None if |actual - expected| <= atol + rtol * |expected| everywhere. NaN matches only NaN."""
    count, total, max_error = 0, 0, 0.0
    examples: list[str] = []
    for start, path, got, want in _side_by_side(actual, expected):
        bad, errors = _mismatches(got.reshape(-1), want.reshape(-1), tolerances.get(path, Tolerance(0.0, 0.0)))
        count, total = count + bad.size, total + got.size
        max_error = max(max_error, float(np.where(np.isnan(errors), np.inf, errors).max(initial=0)))
        for flat in bad[: _SHOWN_INDICES - len(examples)]:
            place = element, *inner = [int(index) for index in np.unravel_index(flat, got.shape)]
            index = [int(index) for index in np.unravel_index(start + element, actual.shape)]
            examples.append(f"{index}{path}{inner or ''} is {got[*place]!s}, not {want[*place]!s}")
    description = f"{count} of {total} elements differ, by up to {max_error:.3g}: {'; '.join(examples)}"
    return Difference(count, max_error, description) if count else None


def _mismatches(got: np.ndarray, want: np.ndarray, tolerance: Tolerance) -> tuple[np.ndarray, np.ndarray]:
    """Their indices and errors. The device's lock is held meanwhile, so all cores help."""

    def in_piece(start: int) -> tuple[np.ndarray, np.ndarray]:
        piece = slice(start, start + _PIECE_ELEMENTS)
        indices, errors = _piece_mismatches(got[piece], want[piece], tolerance)
        return indices + start, errors

    if got.size <= _PIECE_ELEMENTS:
        return in_piece(0)
    with ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS)) as pool:
        indices, errors = zip(*pool.map(in_piece, range(0, got.size, _PIECE_ELEMENTS)), strict=True)
    return np.concatenate(indices), np.concatenate(errors)


def _piece_mismatches(got: np.ndarray, want: np.ndarray, tolerance: Tolerance) -> tuple[np.ndarray, np.ndarray]:
    unequal = np.flatnonzero(got != want)
    wide = np.complex128 if "c" in (got.dtype.kind, want.dtype.kind) else np.float64
    with np.errstate(invalid="ignore", over="ignore"):
        a, b = got[unequal].astype(wide), want[unequal].astype(wide)
        errors = np.abs(a - b)
        if not is_float(got.dtype) and not is_float(want.dtype):
            # Unequal 64-bit integers can be the same double.
            errors = np.maximum(errors, 1.0)
        close = np.isfinite(b) & (errors <= tolerance.atol + tolerance.rtol * np.abs(b))
    bad = ~(close | (np.isnan(a) & np.isnan(b)))
    return unequal[bad], errors[bad]


def is_informative(output: Array) -> bool:
    """False if all zero or NaN: almost any kernel, right or wrong, can produce that."""
    return any(np.any((field != 0) & (field == field)) for chunk in output.chunks() for _, field in fields_of(chunk))


def in_sorted_order(array: Array) -> Array:
    """Sorted along the first axis, so that a row, a vector or a struct stays in one piece."""
    rows = np.atleast_1d(np.squeeze(array.make()))
    columns = [column for _, field in fields_of(rows) for column in field.reshape(len(rows), -1).T]
    return Array.of(rows[np.lexsort(columns[::-1])])


def without_padding_lane(array: Array) -> Array:
    def chunks() -> Iterator[np.ndarray]:
        for chunk in map(np.copy, array.chunks()):
            chunk[3::4] = 0
            yield chunk

    return replace(array, chunks=chunks)
