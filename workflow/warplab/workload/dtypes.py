"""Numbers by their NumPy, C, CUDA and OpenCL names."""

import math
from typing import Any

import numpy as np

C_NAMES = {
    "bool": ["bool"],
    "int8": ["char", "signed char", "int8_t"],
    "uint8": ["uchar", "unsigned char", "uint8_t"],
    "int16": ["short", "int16_t"],
    "uint16": ["ushort", "unsigned short", "uint16_t"],
    "int32": ["int", "int32_t"],
    "uint32": ["uint", "unsigned", "unsigned int", "uint32_t"],
    "int64": ["long", "long long", "longlong", "int64_t"],
    "uint64": ["ulong", "unsigned long", "unsigned long long", "ulonglong", "uint64_t", "size_t"],
    "float16": ["half", "__half"],
    "bfloat16": ["__nv_bfloat16", "nv_bfloat16"],
    "float32": ["float"],
    "float64": ["double"],
}
NUMPY_NAMES = {name: numpy_name for numpy_name, names in C_NAMES.items() for name in [numpy_name, *names]}


def dtype_named(name: str) -> np.dtype:
    """`name` is one of `NUMPY_NAMES`."""
    return np.dtype(_ml_dtypes().bfloat16 if NUMPY_NAMES[name] == "bfloat16" else NUMPY_NAMES[name])


def _ml_dtypes() -> Any:
    """Imported late, as that takes a second in each of the workflow's many processes."""
    import ml_dtypes

    return ml_dtypes


def is_bfloat16(dtype: np.dtype) -> bool:
    return dtype.type.__name__ == "bfloat16"


def is_float(dtype: np.dtype) -> bool:
    """Complex types too. NumPy does not count bfloat16 as a float."""
    return dtype.kind in "fc" or is_bfloat16(dtype)


def float_limits(dtype: np.dtype) -> Any:
    return _ml_dtypes().finfo(dtype) if is_bfloat16(dtype) else np.finfo(dtype)


def to_scalar(value: int | float, dtype: np.dtype) -> np.generic:
    """`value` in `dtype`; raises ValueError where more than a float's rounding would be lost."""
    if is_float(dtype):
        if not (isinstance(value, float) and math.isinf(value)) and abs(value) > float(float_limits(dtype).max):
            raise ValueError(f"{value} does not fit in {dtype}")
        rounded = dtype.type(float(value))
        if value != 0 and rounded == 0:
            raise ValueError(f"{value} is too small for {dtype}, and would be 0")
        return rounded
    if isinstance(value, float) and not value.is_integer():
        raise ValueError(f"{value} is not a whole number, as {dtype} needs")
    low, high = integer_bounds(dtype)
    if not low <= value <= high:
        raise ValueError(f"{value} does not fit in {dtype}")
    return dtype.type(int(value))


def integer_bounds(dtype: np.dtype) -> tuple[int, int]:
    return (0, 1) if dtype.kind == "b" else (int(np.iinfo(dtype).min), int(np.iinfo(dtype).max))


def fields_of(values: np.ndarray, path: str = "") -> list[tuple[str, np.ndarray]]:
    """The arrays of plain numbers in `values`, each with its path such as `.position`; padding is in none."""
    if values.dtype.names is None:
        return [(path, values)]
    return [leaf for name in values.dtype.names for leaf in fields_of(values[name], f"{path}.{name}")]
