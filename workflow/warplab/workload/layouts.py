"""Vectors and structs, laid out as each language's compiler lays them out."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from warplab.workload.dtypes import C_NAMES, NUMPY_NAMES, dtype_named, to_scalar
from warplab.workload.expressions import Number, evaluate, evaluate_integer
from warplab.workload.model import Language
from warplab.workload.validation import suggestion

_VECTOR = re.compile(r"(?P<numpy>\w+?)x(?P<count>2|3|4|8|16)|(?P<c>[a-z_]+|(?:__nv_)?bfloat16)(?P<lanes>2|3|4|8|16)")
# `cl_int8`, `cl_int16` and `cl_float16` are vectors, unlike those names without it.
_PREFIX = re.compile(r"^(const )?((np|numpy|cp|cupy|torch)\.|std::|cl_(?!u?int8|u?int16|float16))?")
_CUDA_MAX_ALIGNMENT = 16
_MAX_STRUCT_BYTES = 1 << 30


@dataclass(frozen=True)
class Layout:
    dtype: np.dtype
    alignment: int
    # As stored: OpenCL pads a vector of three to four.
    lanes: int = 1
    has_padding_lane: bool = False

    @property
    def lane_axis(self) -> tuple[int, ...]:
        return (self.lanes,) if self.lanes > 1 else ()


class Layouts:
    """Raises ValueError, with the cause."""

    def __init__(self, structs: Mapping[str, Any], language: Language, params: Mapping[str, Number]) -> None:
        self._structs = structs
        self._language = language
        self._params = params
        self._open: list[str] = []

    def named(self, name: str) -> Layout:
        if name in self._structs:
            return self._struct(name)
        if "*" in name:
            raise ValueError(
                f"'{name}' is a pointer, but an array takes its element's type; a null one in a struct is a uint64"
            )
        key = _PREFIX.sub("", " ".join(name.lower().split()))
        # `int8` and `float16` are NumPy's numbers; OpenCL's vectors of those names are `int32x8` and `float32x16`.
        if key in NUMPY_NAMES:
            return Layout(dtype_named(key), dtype_named(key).itemsize)
        vector = _VECTOR.fullmatch(key)
        if vector is None or (vector["numpy"] or vector["c"]) not in NUMPY_NAMES:
            raise ValueError(f"unknown type '{name}'{suggestion(name, [*C_NAMES, *self._structs])}")
        dtype, lanes = dtype_named(vector["numpy"] or vector["c"]), int(vector["count"] or vector["lanes"])
        if self._language == "opencl":
            stored = lanes + (lanes == 3)
            return Layout(dtype, dtype.itemsize * stored, stored, has_padding_lane=lanes == 3)
        return Layout(dtype, dtype.itemsize if lanes == 3 else min(dtype.itemsize * lanes, _CUDA_MAX_ALIGNMENT), lanes)

    def _struct(self, name: str) -> Layout:
        if name in self._open:
            raise ValueError(f"structs.{name}: a struct cannot hold itself")
        self._open.append(name)
        fields = dict(self._structs[name] or {})
        is_packed = fields.pop("__packed__", False)
        try:
            alignment = evaluate_integer(fields.pop("__align__", 1), self._params)
        except ValueError as error:
            raise ValueError(f"structs.{name}.__align__: {error}") from None
        if alignment < 1 or alignment.bit_count() != 1:
            raise ValueError(f"structs.{name}.__align__: {alignment} is not a power of two")
        formats, offsets, size = [], [], 0
        for field, description in fields.items():
            layout, shape = self._field(f"structs.{name}.{field}", description)
            field_alignment = 1 if is_packed else layout.alignment
            offsets.append(_round_up(size, field_alignment))
            formats.append((layout.dtype, (3,) if layout.has_padding_lane and len(shape) == 1 else shape))
            size = offsets[-1] + layout.dtype.itemsize * int(np.prod(shape, dtype=object))
            alignment = max(alignment, field_alignment)
        self._open.pop()
        if size > _MAX_STRUCT_BYTES:
            raise ValueError(f"structs.{name}: {size} bytes, past the limit of 1 GiB")
        # An empty struct has one byte in C++, and none in C.
        size = _round_up(max(size, self._language == "cuda"), alignment)
        return Layout(
            np.dtype({"names": list(fields), "formats": formats, "offsets": offsets, "itemsize": size}), alignment
        )

    def _field(self, key: str, description: Any) -> tuple[Layout, tuple[int, ...]]:
        """From `float32`, `float32[3][3]` or `[float32, 3, 3]`."""
        type_name, *sizes = (
            description if isinstance(description, list) and description else re.split(r"\]?\[|\]$", str(description))
        )
        try:
            layout = self.named(str(type_name).strip())
            shape = tuple(evaluate_integer(size, self._params) for size in sizes if size != "")
        except ValueError as error:
            raise ValueError(error if str(error).startswith("structs.") else f"{key}: {error}") from None
        if any(size < 1 for size in shape):
            raise ValueError(f"{key}: each size must be at least 1")
        return layout, (*shape, *layout.lane_axis)

    def value(self, layout: Layout, given: Any, may_be_array: bool = False) -> np.ndarray:
        """A number, a list for a vector, or a mapping for a struct, as a flat array."""
        is_array = (
            may_be_array and isinstance(given, list) and (layout.lanes == 1 or any(isinstance(i, list) for i in given))
        )
        values = np.zeros((len(given), *layout.lane_axis) if is_array else layout.lane_axis, layout.dtype)
        self._assign(values, given, "value")
        return values.reshape(-1)

    def _assign(self, target: np.ndarray, given: Any, key: str) -> None:
        if target.ndim:
            self._assign_items(target, given, key)
        elif target.dtype.names is not None:
            if not isinstance(given, dict):
                raise ValueError(f"{key}: expected the fields {{{', '.join(target.dtype.names)}}}, not '{given}'")
            for name in given.keys() - set(target.dtype.names):
                raise ValueError(f"{key}: unknown field '{name}'{suggestion(str(name), target.dtype.names)}")
            for name in target.dtype.names:
                if name not in given:
                    raise ValueError(f"{key}: the field '{name}' is missing")
                self._assign(target[name], given[name], f"{key}.{name}")
        elif isinstance(given, int | float | str):
            try:
                target[...] = to_scalar(evaluate(given, self._params), target.dtype)
            except ValueError as error:
                raise ValueError(error if key == "value" else f"{key}: {error}") from None
        else:
            raise ValueError(f"{key}: expected a number of type {target.dtype}, not '{given}'")

    def _assign_items(self, target: np.ndarray, given: Any, key: str) -> None:
        """One value stands for all. Three suit the four lanes of OpenCL's padded vector."""
        items = given if isinstance(given, list) else [given] * len(target)
        if len(items) != len(target) and not (self._language == "opencl" and (len(items), *target.shape) == (3, 4)):
            raise ValueError(f"{key}: expected {len(target)} values, not {len(items)}")
        for index, item in enumerate(items):
            self._assign(target[index, ...], item, f"{key}[{index}]")


def _round_up(size: int, alignment: int) -> int:
    return -(-size // alignment) * alignment
