"""Makes the contents that `fill` names, a chunk at a time."""

import zlib
from collections.abc import Callable, Iterator, Mapping

import numpy as np

from warplab.workload.dtypes import fields_of, float_limits, integer_bounds, is_float, to_scalar
from warplab.workload.expressions import Number, evaluate, evaluate_integer
from warplab.workload.model import chunk_ranges
from warplab.workload.spec import ArgumentSpec
from warplab.workload.validation import suggestion

FILLS = ("random", "zeros", "ones", "arange", "none", "generated")
# Unset memory gets a fixed pattern, so that two runs can still be compared.
UNSET_BYTE = 0xCD

# From a random stream, the index of the chunk's first number, and how many, to those numbers.
_Maker = Callable[[np.random.Generator, int, int], np.ndarray]


def random_stream(seed: int, name: str) -> np.random.Generator:
    """Each array has a stream of its own: adding an argument changes no other."""
    return np.random.default_rng([seed, zlib.crc32(name.encode())])


def filled_chunks(
    spec: ArgumentSpec, dtype: np.dtype, size: int, params: Mapping[str, Number], seed: int
) -> Callable[[], Iterator[np.ndarray]]:
    """Checks `fill` and `range` now. Every field of a struct gets the same fill."""
    makers = [_maker(spec, field.dtype, size * field.size, params) for _, field in fields_of(np.zeros(1, dtype))]

    def chunks() -> Iterator[np.ndarray]:
        rng = random_stream(seed, spec.shared or spec.name)
        for part in chunk_ranges(size, dtype):
            if dtype.names is None:
                yield makers[0](rng, part.start, len(part))
                continue
            chunk = np.zeros(len(part), dtype)
            for maker, (_, field) in zip(makers, fields_of(chunk), strict=True):
                field[...] = maker(rng, part.start * field[:1].size, field.size).reshape(field.shape)
            yield chunk

    return chunks


def _maker(spec: ArgumentSpec, dtype: np.dtype, size: int, params: Mapping[str, Number]) -> _Maker:
    assert spec.fill is not None
    fill = str(spec.fill).lower()
    if fill == "random":
        low, high = _random_range(spec, dtype, params)
        return lambda rng, _, count: _random(rng, dtype, count, low, high)
    if fill == "arange":
        if is_float(dtype):
            to_scalar(size - 1, dtype)
        return lambda _, first, count: np.arange(first, first + count).astype(dtype)
    if fill == "none":
        return lambda _, __, count: np.full(count * dtype.itemsize, UNSET_BYTE, np.uint8).view(dtype)
    if fill in ("zeros", "ones"):
        number: Number = int(fill == "ones")
    elif fill.isidentifier() and spec.fill not in params and fill not in ("inf", "nan", "true", "false"):
        raise ValueError(f"unknown fill '{spec.fill}'{suggestion(fill, [*FILLS, *params])}")
    else:
        number = evaluate(spec.fill, params)
    value = to_scalar(number, dtype)
    return lambda _, __, count: np.full(count, value, dtype)


def _random_range(spec: ArgumentSpec, dtype: np.dtype, params: Mapping[str, Number]) -> tuple[Number, Number]:
    if spec.range is None:
        return (0, 1) if is_float(dtype) else (integer_bounds(dtype)[0], integer_bounds(dtype)[1] + 1)
    try:
        low, high = ((evaluate if is_float(dtype) else evaluate_integer)(end, params) for end in spec.range)
        if not -np.inf < low < high < np.inf:
            raise ValueError(f"[{low}, {high}) is empty or not finite")
        to_scalar(low, dtype)
        to_scalar(high if is_float(dtype) else high - 1, dtype)
    except ValueError as error:
        raise ValueError(f"range: {error}") from None
    return low, high


def _random(rng: np.random.Generator, dtype: np.dtype, count: int, low: Number, high: Number) -> np.ndarray:
    if not is_float(dtype):
        return rng.integers(int(low), int(high), count, dtype=dtype)
    values = rng.random(count, dtype=np.float64 if float_limits(dtype).bits == 64 else np.float32)
    if (low, high) != (0, 1):
        # In halves, as the width of the range may not fit the type.
        values *= high / 2 - low / 2
        values += low / 2
        values *= 2
    values = values.astype(dtype, copy=False)
    # Rounding can land on the open end.
    return np.minimum(values, np.nextafter(dtype.type(float(high)), dtype.type(float(low))), out=values)
