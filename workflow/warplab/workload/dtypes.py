"""Element types by their NumPy, C, CUDA and OpenCL names."""

import math

import numpy as np

from warplab.workload.validation import suggestion

_C_NAMES = {
    "bool": ["bool"],
    "int8": ["char", "signed char", "int8_t"],
    "uint8": ["uchar", "unsigned char", "uint8_t"],
    "int16": ["short", "int16_t"],
    "uint16": ["ushort", "unsigned short", "uint16_t"],
    "int32": ["int", "int32_t"],
    "uint32": ["uint", "unsigned", "unsigned int", "uint32_t"],
    "int64": ["long", "long long", "int64_t"],
    "uint64": ["ulong", "unsigned long", "unsigned long long", "uint64_t", "size_t"],
    "float16": ["half", "__half"],
    "float32": ["float"],
    "float64": ["double"],
}
DTYPES = {name: np.dtype(numpy_name) for numpy_name, names in _C_NAMES.items() for name in [numpy_name, *names]}


def parse_dtype(name: str) -> np.dtype:
    key = " ".join(name.lower().split()).removeprefix("np.").removeprefix("numpy.")
    if key not in DTYPES:
        raise ValueError(f"unknown type '{name}'{suggestion(key, _C_NAMES)}")
    return DTYPES[key]


def to_scalar(value: int | float, dtype: np.dtype) -> np.generic:
    """`value` in `dtype`; raises ValueError where more than a float's rounding would be lost."""
    if dtype.kind == "f":
        if not (isinstance(value, float) and math.isinf(value)) and abs(value) > float(np.finfo(dtype).max):
            raise ValueError(f"{value} does not fit in {dtype}")
        if value != 0 and dtype.type(value) == 0:
            raise ValueError(f"{value} is too small for {dtype}, and would be 0")
        return dtype.type(value)
    if isinstance(value, float) and not value.is_integer():
        raise ValueError(f"{value} is not a whole number, as {dtype} needs")
    low, high = integer_bounds(dtype)
    if not low <= value <= high:
        raise ValueError(f"{value} does not fit in {dtype}")
    return dtype.type(int(value))


def integer_bounds(dtype: np.dtype) -> tuple[int, int]:
    return (0, 1) if dtype.kind == "b" else (int(np.iinfo(dtype).min), int(np.iinfo(dtype).max))
