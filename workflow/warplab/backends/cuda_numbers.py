"""Gives numbers the types of their CUDA parameters. CuPy passes a Python float as a double, whatever is declared."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from warplab.backends.declarations import declared_parameters, plain_type, split_outside_brackets
from warplab.errors import BadInput
from warplab.workload.dtypes import DTYPES, is_float

_MORE_TYPES = {"signed": "int", "signed int": "int", "ptrdiff_t": "long", "intptr_t": "long", "uintptr_t": "size_t"}
_PYTHON_TYPES = (bool, int, float, complex)
_COMPLEX_TYPES: dict[str, np.dtype] = {
    "complex<float>": np.dtype(np.complex64),
    "complex<double>": np.dtype(np.complex128),
}


def number_conversions(
    kernel: str, signature: str | None, code: str, options: list[str], types: Sequence[type]
) -> dict[int, Callable[[Any], Any]]:
    """`signature` is the parameter list of a mangled name, which has templates and typedefs resolved."""
    numbers = [index for index, kind in enumerate(types) if issubclass(kind, (*_PYTHON_TYPES, np.number))]
    if not numbers:
        return {}
    if signature is None:
        c_types = [c_type for c_type, _ in declared_parameters(code, kernel) or []]
    else:
        c_types = split_outside_brackets(signature)
    conversions = {}
    for index in numbers:
        c_type = plain_type(c_types[index], code, options) if len(c_types) == len(types) else ""
        if convert := _conversion(f"argument {index} of {kernel}", types[index], c_type):
            conversions[index] = convert
    return conversions


def _conversion(where: str, kind: type, c_type: str) -> Callable[[Any], Any] | None:
    wanted: np.dtype | None = DTYPES.get(
        _MORE_TYPES.get(c_type, c_type), _COMPLEX_TYPES.get(c_type.removeprefix("thrust::"))
    )
    wanted = np.dtype(np.uint64) if "*" in c_type else wanted
    if not issubclass(kind, np.number):
        if wanted is None:
            cause = f"`{c_type}` is no type that warplab knows" if c_type else "its parameter cannot be read"
            raise BadInput(f"{where} is a Python {kind.__name__}, and {cause}; pass a NumPy scalar of that type")
        given: np.dtype = np.dtype(next(python for python in _PYTHON_TYPES if issubclass(kind, python)))
    else:
        given = np.dtype(kind)
        # Signedness may differ, and 16-bit floats may travel as their bits.
        if wanted is None or (
            given.itemsize == wanted.itemsize and (is_float(given) == is_float(wanted) or given.itemsize == 2)
        ):
            return None
    if (is_float(given) and not is_float(wanted)) or (given.kind == "c" and wanted.kind != "c"):
        raise BadInput(f"{where} is a {kind.__name__}, but its parameter is `{c_type}`")
    make = wanted.type
    # NumPy checks the range of Python's integers only.
    return (lambda number: make(int(number))) if issubclass(kind, np.integer) else make
