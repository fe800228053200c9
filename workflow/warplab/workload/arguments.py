"""Evaluates the entries of `args`, `arrays` and `symbols`."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from warplab.workload.arrays import as_declared, fits_shape, read_array_file, with_padding_lane
from warplab.workload.dtypes import is_float
from warplab.workload.expressions import Number, evaluate_integer
from warplab.workload.file import WorkloadFile
from warplab.workload.fills import filled_chunks
from warplab.workload.layouts import Layout, Layouts
from warplab.workload.model import Argument, Array, Image, LocalMemory, Pointer, Sampler, Sampling, Scalar, Tolerance
from warplab.workload.params import Target
from warplab.workload.spec import ArgumentSpec, SamplerSpec
from warplab.workload.validation import suggestion

# CUDA's limit on all of a kernel's parameters together.
_MAX_VALUE_BYTES = 32764


def positive(expressions: Sequence[Any], params: Mapping[str, Number], what: str) -> list[int]:
    values = [evaluate_integer(expression, params) for expression in expressions]
    for expression, value in zip(expressions, values, strict=True):
        if value < 1:
            raise ValueError(f"{what} must be at least 1, but '{expression}' is {value}")
    return values


class Arguments:
    """Collects a workload's arrays as they are declared. Raises ValueError, with the cause."""

    def __init__(
        self, file: WorkloadFile, target: Target, params: Mapping[str, Number], generated: Mapping[str, np.ndarray]
    ) -> None:
        self._file, self._target, self._params, self._generated = file, target, params, generated
        self._structs = file.spec(target.language).structs
        self._declared: dict[str, ArgumentSpec] = {}
        self.arrays: dict[str, Array] = {}

    def _layouts(self, params: Mapping[str, Number]) -> Layouts:
        return Layouts(self._structs, self._target.language, params)

    def declare(self, spec: ArgumentSpec) -> None:
        if spec.name not in self._declared:
            if spec.shared and any(array.shared_name == spec.shared for array in self.arrays.values()):
                raise ValueError(f"shared: '{spec.shared}' is given twice; within a workload, use `view`")
            self.arrays[spec.name] = self._array(spec)
        elif self._declared[spec.name] is not spec:
            raise ValueError(f"the array '{spec.name}' is declared twice; to pass it again, write only its name")
        self._declared[spec.name] = spec

    def _array(self, spec: ArgumentSpec) -> Array:
        layout = self._layouts(self._params).named(spec.dtype) if spec.dtype else None
        lane_axis = layout.lane_axis if layout else ()
        shape = (*positive(spec.shape, self._params, "shape"), *lane_axis) if spec.shape is not None else None
        if spec.value is not None and layout:
            array = Array.of(self._layouts(self._params).value(layout, spec.value, may_be_array=True))
        elif spec.file is not None or spec.fill == "generated":
            array = self._given(spec, layout, shape)
        elif spec.fill is not None and layout and shape is not None:
            chunks = filled_chunks(spec, layout.dtype, math.prod(shape), self._params, self._target.seed)
            array = Array(layout.dtype, shape or (1,), chunks, is_unset=str(spec.fill).lower() == "none")
        else:
            raise ValueError(f"'{spec.name}' needs one of the keys fill, file, value")
        tolerance = Tolerance(spec.tolerance.rtol, spec.tolerance.atol) if spec.tolerance else None
        if layout:
            array = replace(array, lanes=layout.lanes, has_padding_lane=layout.has_padding_lane)
        is_compared, is_unordered = spec.compare != "false", spec.compare == "unordered"
        return replace(
            array, tolerance=tolerance, is_compared=is_compared, is_unordered=is_unordered, shared_name=spec.shared
        )

    def _given(self, spec: ArgumentSpec, layout: Layout | None, shape: tuple[int, ...] | None) -> Array:
        if spec.file is not None:
            given = read_array_file(self._file.locate(f"{spec.name}: file", spec.file), spec.key, spec.name)
        elif spec.name in self._generated:
            given = Array.of(self._generated[spec.name])
        else:
            raise ValueError(f"no generator returned an array '{spec.name}'{suggestion(spec.name, self._generated)}")
        if layout and layout.has_padding_lane:
            given = with_padding_lane(given)
        if shape is not None and not fits_shape(given.shape, shape):
            raise ValueError(f"shape says {list(shape)}, but the array has {list(given.shape)}")
        if shape is None and layout and layout.lanes > 1 and given.shape[-1:] != layout.lane_axis:
            raise ValueError(f"{spec.dtype} needs a last axis of {layout.lanes}, but the array has {list(given.shape)}")
        return replace(as_declared(given, layout.dtype if layout else None), shape=shape or given.shape or (1,))

    def argument(self, spec: ArgumentSpec, params: Mapping[str, Number]) -> Argument:
        """`params` has the variables of the loops around the launch too."""
        if spec.by_value:
            return self._by_value(spec)
        if spec.use is not None or spec.has_contents:
            return self._whole_array(spec.name, spec.use or spec.name)
        if spec.local_bytes is not None:
            return LocalMemory(spec.name, positive([spec.local_bytes], params, "local_bytes")[0])
        if spec.sampler is not None:
            return Sampler(spec.name, _sampling(spec.sampler))
        if spec.view is not None:
            parent = self._buffer(spec.view.of, "view.of")
            offset_bytes = evaluate_integer(spec.view.offset, params) * parent.dtype.itemsize * parent.lanes
            if not 0 <= offset_bytes <= parent.nbytes:
                offset = evaluate_integer(spec.view.offset, params)
                raise ValueError(f"view.offset: {offset} is outside '{spec.view.of}', of shape {list(parent.shape)}")
            return Pointer(spec.name, spec.view.of, offset_bytes)
        if spec.value is None:
            return Pointer(spec.name, None)
        assert spec.dtype is not None
        layouts = self._layouts(params)
        layout = layouts.named(spec.dtype)
        _check_value_size(layout.dtype.itemsize)
        return Scalar.of(spec.name, layouts.value(layout, spec.value))

    def _by_value(self, spec: ArgumentSpec) -> Scalar:
        array = self._array(spec)
        _check_value_size(array.nbytes)
        return Scalar.of(spec.name, array.make())

    def _buffer(self, name: str, key: str) -> Array:
        if name not in self.arrays:
            raise ValueError(
                f"{key}: '{name}' is not an array{suggestion(name, self.arrays) or '; declare it under `arrays`'}"
            )
        if self._declared[name].image is not None and key != "use":
            raise ValueError(f"{key}: '{name}' is an image, and no pointer can reach it")
        return self.arrays[name]

    def _whole_array(self, name: str, buffer: str) -> Pointer | Image:
        array, image = self._buffer(buffer, "use"), self._declared[buffer].image
        if image is None:
            return Pointer(name, buffer)
        extent = array.shape[: -1 if array.lanes > 1 else None][::-1]
        is_integer = array.dtype.kind in "iu"
        if array.lanes not in (1, 2, 4) or array.dtype.kind not in "iuf" or array.dtype.itemsize > 4:
            raise ValueError("image: a pixel has 1, 2 or 4 integers or floats of at most 32 bits")
        if not 1 <= len(extent) <= (1 if image.over_buffer else 3):
            raise ValueError(f"image: shape has {len(extent)} axes; it may have 3, or 1 with over_buffer")
        if image.normalized_values and not (is_integer and array.dtype.itemsize < 4):
            raise ValueError(f"image.normalized_values: needs integers of 8 or 16 bits, not {array.dtype}")
        if image.filter == "linear" and not (is_float(array.dtype) or image.normalized_values):
            raise ValueError("image.filter: linear needs floats, or normalized_values")
        if image.write and image.over_buffer:
            raise ValueError("image.write: an image over a buffer is read-only")
        access = (image.normalized_values, image.write, image.over_buffer)
        return Image(name, buffer, array.dtype, array.lanes, extent, _sampling(image), *access)


def _check_value_size(nbytes: int) -> None:
    if nbytes > _MAX_VALUE_BYTES:
        raise ValueError(f"{nbytes} bytes cannot be passed by value; the limit is {_MAX_VALUE_BYTES}")


def _sampling(spec: SamplerSpec) -> Sampling:
    return Sampling(spec.filter, spec.address, spec.normalized_coords)
