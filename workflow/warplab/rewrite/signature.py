"""Checks a launch's arguments against the kernel's signature. A mismatch would otherwise be read as garbage."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from warplab.errors import BadKey
from warplab.rewrite.base import Parameter
from warplab.workload.arrays import describe
from warplab.workload.dtypes import NUMPY_NAMES, dtype_named, fields_of, is_float
from warplab.workload.model import Argument, Array, Image, LocalMemory, Pointer, Sampler, Scalar

_QUALIFIER = re.compile(r"\b(const|volatile|restrict|__restrict|__private|__global|__local|__constant|__generic)\b")
_OPENCL_VECTOR = re.compile(r"__attribute__\(\(ext_vector_type\(\d+\)\)\)")
_CUDA_VECTOR = re.compile(r"(u?(?:char|short|int|long|longlong)|float|double|__half|__nv_bfloat16)[1-4]")


def parameter_of_type(c_type: str, declaration: str, nbytes: int, pointee_bytes: int) -> Parameter:
    """`c_type` is as a compiler prints it, with typedefs resolved."""
    base = " ".join(_QUALIFIER.sub("", _OPENCL_VECTOR.sub("", c_type)).replace("*", " ").split())
    cuda_vector = _CUDA_VECTOR.fullmatch(base)
    number = cuda_vector[1] if cuda_vector else base
    dtype = dtype_named(number) if number in NUMPY_NAMES else None
    if "*" in c_type and not c_type.rstrip().endswith(">"):
        is_local = re.search(r"\b__local\b", c_type)
        element = dtype if c_type.count("*") == 1 else None
        return Parameter(declaration, "local" if is_local else "pointer", element, nbytes, max(pointee_bytes, 0))
    if re.search(r"\bimage\dd\w*_t$", base):
        return Parameter(declaration, "image")
    if base == "sampler_t":
        return Parameter(declaration, "sampler")
    return Parameter(
        declaration, "scalar" if dtype is not None and dtype.itemsize == nbytes else "other", dtype, nbytes
    )


def check_arguments(
    kernel: str, parameters: Sequence[Parameter], args: Sequence[Argument], arrays: Mapping[str, Array]
) -> None:
    if len(parameters) != len(args):
        declared = ", ".join(parameter.declaration for parameter in parameters)
        raise BadKey(f"args: {kernel}({declared}) takes {len(parameters)} arguments, not {len(args)}")
    for parameter, arg in zip(parameters, args, strict=True):
        if given := _mismatch(parameter, arg, arrays):
            size = parameter.pointee_bytes if isinstance(arg, Pointer) else parameter.nbytes
            sized = f", which the compiler makes {size} bytes" if given.endswith(" bytes") else ""
            raise BadKey(f"args: '{arg.name}' is {given}, but {kernel} takes `{parameter.declaration}` there{sized}")


def _mismatch(parameter: Parameter, arg: Argument, arrays: Mapping[str, Array]) -> str | None:
    """What the argument is, if the parameter cannot take it."""
    if isinstance(arg, LocalMemory):
        return None if parameter.kind == "local" else "local memory"
    if isinstance(arg, Sampler):
        return None if parameter.kind == "sampler" else "a sampler"
    if isinstance(arg, Image):
        return _image_mismatch(parameter, arg)
    if isinstance(arg, Scalar):
        if parameter.kind not in ("scalar", "bits", "other") or not _same_class(arg.dtype, parameter.dtype):
            return f"a value of type {describe(arg.dtype)}"
        return (
            None
            if parameter.nbytes == len(arg.data)
            else f"a value of type {describe(arg.dtype)}, of {len(arg.data)} bytes"
        )
    is_address = parameter.kind == "pointer" or (parameter.kind == "bits" and parameter.nbytes == 8)
    if arg.buffer is None:
        return None if is_address else "a null pointer"
    array = arrays[arg.buffer]
    if not is_address or not _may_point_to(parameter.dtype, array.dtype):
        return f"an array of {describe(array.dtype)}"
    return _size_mismatch(parameter, array)


def _image_mismatch(parameter: Parameter, image: Image) -> str | None:
    if parameter.kind != "image":
        # CUDA's textures and surfaces are 64-bit handles.
        is_handle = parameter.kind in ("scalar", "bits") and parameter.nbytes == 8
        return None if is_handle and _same_class(np.dtype(np.uint64), parameter.dtype) else "an image"
    wanted = f"image{len(image.extent)}d{'_buffer' * image.over_buffer}_t"
    if wanted not in parameter.declaration and re.search(r"image\dd", parameter.declaration):
        return f"an {wanted}"
    is_written = bool(re.search("write_only|read_write", parameter.declaration))
    return None if is_written == image.is_written else f"an image with{'' if image.is_written else 'out'} `write: true`"


def _size_mismatch(parameter: Parameter, array: Array) -> str | None:
    """Structs and vectors must have the compiler's size; plain numbers may make up whole ones."""
    if parameter.pointee_bytes <= (1 if parameter.dtype is None else parameter.dtype.itemsize):
        return None
    element_bytes = array.dtype.itemsize * array.lanes
    if array.dtype.names is not None or (array.lanes > 1 and parameter.dtype is not None):
        return None if element_bytes == parameter.pointee_bytes else f"an array of elements of {element_bytes} bytes"
    if parameter.dtype == array.dtype and array.shape[-1] == 3 and parameter.pointee_bytes == 4 * array.dtype.itemsize:
        return f"an array of rows of {3 * array.dtype.itemsize} bytes"
    return f"an array of {array.nbytes} bytes" if array.nbytes % parameter.pointee_bytes else None


def _same_class(given: np.dtype, declared: np.dtype | None) -> bool:
    """Signedness may differ, and 16-bit floats may travel as their bits."""
    if declared is None or given.names is not None or (given.itemsize == 2 and declared == np.uint16):
        return True
    return given == declared if is_float(given) or is_float(declared) else True


def _may_point_to(declared: np.dtype | None, given: np.dtype) -> bool:
    if declared is None:
        return True
    if given.names is not None:
        return all(
            _may_point_to(declared, field.dtype) and (declared.itemsize == 1 or field.itemsize > 1)
            for _, field in fields_of(np.zeros(0, given))
        )
    if given.kind == "c":
        given = np.finfo(given).dtype
    # Bytes may stand for anything.
    if any(dtype.itemsize == 1 and dtype.kind != "b" for dtype in (declared, given)):
        return True
    return _same_class(given, declared) and given.itemsize == declared.itemsize
