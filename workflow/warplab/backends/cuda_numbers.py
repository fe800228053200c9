"""Gives numbers the types of their CUDA parameters. CuPy passes a Python float as a double, whatever is declared."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from warplab.backends.declarations import declared_parameters, plain_type, split_mangled, split_outside_brackets
from warplab.errors import BadInput

# By NumPy's letter. The workload format's own table takes too long to import before a program's first launch.
_C_NAMES = {
    "?": "bool",
    "b": "char, signed char, int8_t",
    "B": "unsigned char, uint8_t",
    "h": "short, int16_t",
    "H": "unsigned short, uint16_t",
    "i": "int, signed, signed int, int32_t",
    "I": "unsigned, unsigned int, uint32_t",
    "l": "long, long long, int64_t, ptrdiff_t, intptr_t",
    "L": "unsigned long, unsigned long long, uint64_t, size_t, uintptr_t",
    "e": "half, __half",
    "f": "float",
    "d": "double",
    "F": "complex<float>, thrust::complex<float>",
    "D": "complex<double>, thrust::complex<double>",
}
_LETTERS = {name: letter for letter, names in _C_NAMES.items() for name in names.split(", ")}
_PYTHON_TYPES = (bool, int, float, complex)


def launched_sizes(sizes: Sequence[Any]) -> list[int]:
    """CuPy takes the first three, and each as at least 1: a grid for an empty array still runs a block."""
    return [max(int(size), 1) for size in sizes[:3]]


def kernel_conversions(kernel: Any, source: str | None, types: Sequence[type]) -> dict[int, Callable[[Any], Any]]:
    return number_conversions(*split_mangled(kernel.name), source or kernel.code or "", [*kernel.options], types)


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
    letter = "L" if "*" in c_type else _LETTERS.get(c_type)
    wanted = np.dtype(letter) if letter else None
    if not issubclass(kind, np.number):
        if wanted is None:
            cause = f"`{c_type}` is no type that warplab knows" if c_type else "its parameter cannot be read"
            raise BadInput(f"{where} is a Python {kind.__name__}, and {cause}; pass a NumPy scalar of that type")
        given: np.dtype = np.dtype(next(python for python in _PYTHON_TYPES if issubclass(kind, python)))
    else:
        given = np.dtype(kind)
        # Signedness may differ, and 16-bit floats may travel as their bits.
        if wanted is None or (
            given.itemsize == wanted.itemsize and (_is_float(given) == _is_float(wanted) or given.itemsize == 2)
        ):
            return None
    if (_is_float(given) and not _is_float(wanted)) or (given.kind == "c" and wanted.kind != "c"):
        raise BadInput(f"{where} is a {kind.__name__}, but its parameter is `{c_type}`")
    if wanted.kind not in "iu":
        return wanted.type
    make = wanted.type

    def to_integer(number: Any) -> Any:
        try:
            # NumPy checks the range of Python's integers only.
            return make(int(number))
        except OverflowError:
            raise BadInput(f"{where} is {number}, which does not fit its parameter, `{c_type}`") from None

    return to_integer


def _is_float(dtype: np.dtype) -> bool:
    return dtype.kind in "fc"
