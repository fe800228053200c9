"""Checks a launch's arguments against the kernel's signature. A mismatch would otherwise be read as garbage."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from warplab.errors import BadKey
from warplab.rewrite.base import Parameter
from warplab.workload.dtypes import DTYPES
from warplab.workload.model import Argument, Array, LocalMemory, Pointer, Scalar

_QUALIFIER = re.compile(r"\b(const|volatile|restrict|__restrict|__private|__global|__local|__constant|__generic)\b")
_OPENCL_VECTOR = re.compile(r"__attribute__\(\(ext_vector_type\(\d+\)\)\)")
_CUDA_VECTOR = re.compile(r"(u?(?:char|short|int|long)|float|double|__half)(?:long)?[1-4]")


def parameter_of_type(c_type: str, declaration: str, nbytes: int) -> Parameter:
    """`c_type` is as a compiler prints it, with typedefs resolved."""
    base = " ".join(_QUALIFIER.sub("", _OPENCL_VECTOR.sub("", c_type)).replace("*", " ").split())
    cuda_vector = _CUDA_VECTOR.fullmatch(base)
    dtype = DTYPES.get(cuda_vector[1] if cuda_vector else base)
    if "*" in c_type and not c_type.rstrip().endswith(">"):
        is_local = re.search(r"\b__local\b", c_type)
        return Parameter(
            declaration, "local" if is_local else "pointer", dtype if c_type.count("*") == 1 else None, nbytes
        )
    if dtype is not None and dtype.itemsize == nbytes:
        return Parameter(declaration, "scalar", dtype, nbytes)
    return Parameter(declaration, "other", None, nbytes)


def check_arguments(
    kernel: str, parameters: Sequence[Parameter], args: Sequence[Argument], arrays: Mapping[str, Array]
) -> None:
    if len(parameters) != len(args):
        declared = ", ".join(parameter.declaration for parameter in parameters)
        raise BadKey(f"args: {kernel}({declared}) takes {len(parameters)} arguments, not {len(args)}")
    for parameter, arg in zip(parameters, args, strict=True):
        if given := _mismatch(parameter, arg, arrays):
            raise BadKey(f"args: '{arg.name}' is {given}, but {kernel} takes `{parameter.declaration}` there")


def _mismatch(parameter: Parameter, arg: Argument, arrays: Mapping[str, Array]) -> str | None:
    """What the argument is, if the parameter cannot take it."""
    if isinstance(arg, LocalMemory):
        return None if parameter.kind == "local" else "local memory"
    if isinstance(arg, Scalar):
        dtype = arg.value.dtype
        fits = parameter.kind not in ("pointer", "local") and parameter.nbytes == dtype.itemsize
        return None if fits and _same_class(dtype, parameter.dtype) else f"a value of type {dtype}"
    assert isinstance(arg, Pointer)
    is_address = parameter.kind == "pointer" or (parameter.kind == "bits" and parameter.nbytes == 8)
    if arg.buffer is None:
        return None if is_address else "a null pointer"
    dtype = arrays[arg.buffer].dtype
    return None if is_address and _may_point_to(parameter.dtype, dtype) else f"an array of {dtype}"


def _same_class(given: np.dtype, declared: np.dtype | None) -> bool:
    """Signedness may differ: the bits mean the same for the values that both hold."""
    return declared is None or (given.kind == "f") == (declared.kind == "f")


def _may_point_to(declared: np.dtype | None, given: np.dtype) -> bool:
    if declared is None or given.kind == "V":
        return True
    if given.kind == "c":
        given = np.finfo(given).dtype
    # Bytes may stand for anything.
    if 1 in (declared.itemsize, given.itemsize):
        return True
    return _same_class(given, declared) and given.itemsize == declared.itemsize
