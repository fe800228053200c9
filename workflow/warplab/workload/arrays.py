"""The contents of argument arrays: filled, read from a file, or made by a generator."""

import math
import operator
import zlib
from collections.abc import Callable, Mapping
from itertools import accumulate
from pathlib import Path
from tokenize import TokenError
from zipfile import BadZipFile

import numpy as np

from warplab.workload.dtypes import integer_bounds, to_scalar
from warplab.workload.expressions import Number, evaluate, evaluate_integer
from warplab.workload.spec import ArgumentSpec
from warplab.workload.validation import suggestion

FILLS = ("random", "zeros", "ones", "arange", "none", "generated")
# Unset memory gets a fixed pattern, so that two runs can still be compared.
UNSET_BYTE = 0xCD


def random_stream(seed: int, name: str) -> np.random.Generator:
    """Each array has a stream of its own: adding an argument changes no other."""
    return np.random.default_rng([seed, zlib.crc32(name.encode())])


def filler(
    spec: ArgumentSpec, dtype: np.dtype, shape: tuple[int, ...], params: Mapping[str, Number], seed: int
) -> Callable[[], np.ndarray]:
    """Checks `fill` and `range` now, and returns the function that makes the array."""
    assert spec.fill is not None
    fill = str(spec.fill).lower()
    if fill == "random":
        low, high = _random_range(spec, dtype, params)
        return lambda: _random(random_stream(seed, spec.name), dtype, shape, low, high)
    if fill == "arange":
        return lambda: np.arange(np.prod(shape)).astype(dtype).reshape(shape)
    if fill == "none":
        return lambda: np.full(np.prod(shape) * dtype.itemsize, UNSET_BYTE, np.uint8).view(dtype).reshape(shape)
    if fill in ("zeros", "ones"):
        number: Number = int(fill == "ones")
    elif fill.isidentifier() and spec.fill not in params and fill not in ("inf", "nan", "true", "false"):
        raise ValueError(f"unknown fill '{spec.fill}'{suggestion(fill, [*FILLS, *params])}")
    else:
        number = evaluate(spec.fill, params)
    value = to_scalar(number, dtype)
    return lambda: np.full(shape, value, dtype)


def _random_range(spec: ArgumentSpec, dtype: np.dtype, params: Mapping[str, Number]) -> tuple[Number, Number]:
    if spec.range is None:
        return (0, 1) if dtype.kind == "f" else (integer_bounds(dtype)[0], integer_bounds(dtype)[1] + 1)
    low, high = ((evaluate if dtype.kind == "f" else evaluate_integer)(end, params) for end in spec.range)
    if not -np.inf < low < high < np.inf:
        raise ValueError(f"the range [{low}, {high}) is empty or not finite")
    to_scalar(low, dtype)
    to_scalar(high if dtype.kind == "f" else high - 1, dtype)
    return low, high


def _random(rng: np.random.Generator, dtype: np.dtype, shape: tuple[int, ...], low: Number, high: Number) -> np.ndarray:
    if dtype.kind != "f":
        return rng.integers(int(low), int(high), shape, dtype=dtype)
    values = rng.random(shape, dtype=np.float64 if dtype.itemsize == 8 else np.float32)
    if (low, high) != (0, 1):
        # In halves, as the width of the range may not fit the type.
        values *= high / 2 - low / 2
        values += low / 2
        values *= 2
    values = values.astype(dtype, copy=False)
    # Rounding can land on the open end.
    return np.minimum(values, np.nextafter(dtype.type(high), dtype.type(low)), out=values)


def read_npy(path: Path) -> np.ndarray:
    """Maps the file instead of reading it, so that its size is known before it costs memory."""
    try:
        array = np.load(path, mmap_mode="r", allow_pickle=False)
    except (OSError, ValueError, EOFError, SyntaxError, TokenError, BadZipFile) as error:
        raise ValueError(f"{path} is not a .npy file of numbers ({error})") from None
    if not isinstance(array, np.ndarray):
        raise ValueError(f"{path} holds several arrays; save one with numpy.save")
    return array


def fits_shape(given: tuple[int, ...], wanted: tuple[int, ...]) -> bool:
    """Axes may be joined or split, but (2, 3) is not (3, 2)."""
    joints = [set(accumulate(shape, operator.mul, initial=1)) for shape in (given, wanted)]
    return math.prod(given) == math.prod(wanted) and (joints[0] <= joints[1] or joints[1] <= joints[0])


def device_layout(array: np.ndarray) -> np.ndarray:
    """Row-major and in native byte order, as a kernel reads it."""
    return np.ascontiguousarray(array, dtype=array.dtype.newbyteorder("="))
