"""Evaluates a workload file for one language and one device."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from warplab.errors import BadInput
from warplab.workload import arrays
from warplab.workload.dtypes import parse_dtype, to_scalar
from warplab.workload.expressions import Number, Params, evaluate, evaluate_integer, names_in
from warplab.workload.includes import with_imports, with_includes
from warplab.workload.model import (
    Argument,
    Array,
    Geometry,
    Language,
    LocalMemory,
    Pointer,
    Scalar,
    Source,
    Tolerance,
    Workload,
)
from warplab.workload.scripts import call_script
from warplab.workload.spec import ArgumentSpec, WorkloadFile
from warplab.workload.validation import blaming, suggestion


@dataclass(frozen=True)
class Target:
    """What the device and the study add to a workload file."""

    language: Language
    is_cpu: bool = False
    overrides: Mapping[str, Number | str] = field(default_factory=dict)
    options: Sequence[str] = ()
    seed: int = 0


def load_workload(file: WorkloadFile, target: Target) -> Workload:
    if target.language not in file.sources:
        raise BadInput(f"{file.path}: source: there is no {target.language} source")
    params = _params(file, target)
    generated = _generate(file, params, target.seed)
    buffers = {}
    for index, spec in enumerate(file.spec.args):
        if spec.fill is not None or spec.file is not None:
            with blaming(file.path, f"args[{index}] ({spec.name})"):
                buffers[spec.name] = _array(file, spec, params, generated, target.seed)
    args = []
    for index, spec in enumerate(file.spec.args):
        with blaming(file.path, f"args[{index}] ({spec.name})"):
            args.append(_argument(spec, params, buffers))
    return Workload(
        name=file.name,
        path=file.path,
        source=_source(file, target, params),
        geometry=_geometry(file, params),
        args=tuple(args),
        arrays=buffers,
        params=params,
        reference=file.locate("reference", file.spec.reference) if file.spec.reference else None,
    )


def files_used(file: WorkloadFile, language: Language) -> list[Path]:
    """Every file that decides what the workload launches in this language. The reference is not one of them."""
    paths = [file.path]
    if language in file.sources:
        paths += with_includes(file.sources[language], _split_options(file, language, ())[1])
    if file.spec.generator:
        paths += with_imports(file.locate("generator", file.spec.generator))
    paths += [file.locate(f"args ({arg.name}): file", arg.file) for arg in file.spec.args if arg.file]
    return paths


def _params(file: WorkloadFile, target: Target) -> dict[str, Number]:
    spec = file.spec
    file.check_params(f"the device file: params.{file.name}", target.overrides)
    params = Params({**spec.params, **(spec.cpu_params if target.is_cpu else {}), **target.overrides})
    values = {}
    for name in params:
        with blaming(file.path, f"params.{name}"):
            values[name] = params[name]
    return values


def _generate(file: WorkloadFile, params: dict[str, Number], seed: int) -> dict[str, np.ndarray]:
    """The generator's arrays. The numbers that it returns join `params`."""
    if not file.spec.generator:
        return {}
    script = file.locate("generator", file.spec.generator)
    generated = {}
    for name, value in call_script(script, "generate", dict(params), arrays.random_stream(seed, "generator")).items():
        if isinstance(value, np.ndarray):
            generated[name] = value
        elif name in params:
            raise BadInput(f"{script}: returns '{name}', which {file.path} already has in params")
        elif isinstance(value, int | float | np.integer | np.floating):
            params[name] = value.item() if isinstance(value, np.generic) else value
        else:
            raise BadInput(f"{script}: '{name}' is a {type(value).__name__}, neither a NumPy array nor a number")
    return generated


def _array(
    file: WorkloadFile, spec: ArgumentSpec, params: Mapping[str, Number], generated: Mapping[str, np.ndarray], seed: int
) -> Array:
    dtype = parse_dtype(spec.dtype) if spec.dtype else None
    shape = tuple(_positive(spec.shape, params, "shape")) if spec.shape is not None else None
    tolerance = Tolerance(spec.tolerance.rtol, spec.tolerance.atol) if spec.tolerance else None
    if spec.file is not None:
        given = arrays.read_npy(file.locate(f"args ({spec.name}): file", spec.file))
    elif spec.fill == "generated":
        if spec.name not in generated:
            raise ValueError(f"no generator returned an array '{spec.name}'{suggestion(spec.name, generated)}")
        given = generated[spec.name]
    else:
        assert dtype is not None and shape is not None
        return Array(
            dtype, shape or (1,), arrays.filler(spec, dtype, shape or (1,), params, seed), tolerance, spec.compare
        )
    given_dtype = given.dtype.newbyteorder("=")
    if given_dtype.kind not in "biufc":
        raise ValueError(f"an array of {given_dtype} cannot be passed to a kernel")
    if dtype is not None and dtype != given_dtype:
        raise ValueError(f"dtype says {dtype}, but the array holds {given_dtype}")
    if shape is not None and not arrays.fits_shape(given.shape, shape):
        raise ValueError(f"shape says {list(shape)}, but the array has {list(given.shape)}")
    final_shape = shape or given.shape or (1,)
    return Array(
        given_dtype, final_shape, lambda: arrays.device_layout(given).reshape(final_shape), tolerance, spec.compare
    )


def _argument(spec: ArgumentSpec, params: Mapping[str, Number], buffers: Mapping[str, Array]) -> Argument:
    if spec.name in buffers:
        return Pointer(spec.name, spec.name)
    if spec.local_bytes is not None:
        return LocalMemory(spec.name, _positive([spec.local_bytes], params, "local_bytes")[0])
    if spec.view is not None:
        if spec.view.of not in buffers:
            raise ValueError(f"view.of: '{spec.view.of}' is not an array{suggestion(spec.view.of, buffers)}")
        parent = buffers[spec.view.of]
        offset = evaluate_integer(spec.view.offset, params)
        if not 0 <= offset * parent.dtype.itemsize < parent.nbytes:
            raise ValueError(f"view.offset: {offset} is outside '{spec.view.of}', of shape {list(parent.shape)}")
        return Pointer(spec.name, spec.view.of, offset * parent.dtype.itemsize)
    if spec.value is None:
        return Pointer(spec.name, None)
    assert spec.dtype is not None
    return Scalar(spec.name, to_scalar(evaluate(spec.value, params), parse_dtype(spec.dtype)))


def _positive(expressions: Sequence[Any], params: Mapping[str, Number], what: str) -> list[int]:
    values = [evaluate_integer(expression, params) for expression in expressions]
    for expression, value in zip(expressions, values, strict=True):
        if value < 1:
            raise ValueError(f"{what} must be at least 1, but '{expression}' is {value}")
    return values


def _geometry(file: WorkloadFile, params: Mapping[str, Number]) -> Geometry:
    with blaming(file.path, "block"):
        block = _positive(file.spec.block, params, "each size")
    if file.spec.grid is not None:
        with blaming(file.path, "grid"):
            return Geometry.of(_positive(file.spec.grid, params, "each size"), block)
    with blaming(file.path, "global"):
        threads = _positive(file.spec.global_size or [], params, "each size")
    return Geometry.of([-(-total // size) for total, size in zip(threads, [*block, 1, 1], strict=False)], block)


def _source(file: WorkloadFile, target: Target, params: Mapping[str, Number]) -> Source:
    defines, include_dirs, options = _split_options(file, target.language, target.options)
    for name, value in file.spec.defines.items():
        with blaming(file.path, f"defines.{name}"):
            defines[name] = _define_text(value, params)
    return Source(
        file.sources[target.language],
        target.language,
        file.spec.kernel,
        tuple(defines.items()),
        tuple(include_dirs),
        tuple(options),
    )


def _define_text(value: Number | str | None, params: Mapping[str, Number]) -> str:
    """Arithmetic on params is evaluated; any other text (`float`, `0.5f`) goes to the compiler as it is."""
    if value is None or isinstance(value, bool):
        return "0" if value is False else "1"
    if not isinstance(value, str):
        return str(value)
    try:
        names = names_in(value)
    except ValueError:
        names = set()
    if not names or not names <= params.keys():
        return " ".join(value.splitlines())
    number = evaluate(value, params)
    # `n / 2` is meant as an integer, and `8.0` would be a double.
    is_integer = "." not in value and all(isinstance(params[name], int) for name in names) and number % 1 == 0
    return str(int(number) if is_integer else number)


def _split_options(
    file: WorkloadFile, language: Language, extra: Sequence[str]
) -> tuple[dict[str, str], list[Path], list[str]]:
    """Defines, include folders and the remaining options. The editors need the first two, however they were given."""
    defines: dict[str, str] = {}
    include_dirs = [file.locate("include_dirs", folder) for folder in file.spec.include_dirs]
    options = []
    with blaming(file.path, "options"):
        words = iter(
            [word for option in [*getattr(file.spec.options, language), *extra] for word in shlex.split(option)]
        )
    for word in words:
        if word.startswith("-D"):
            name, has_value, value = (word[2:] or next(words, "")).partition("=")
            defines[name] = value if has_value else "1"
        elif word.startswith("-I"):
            include_dirs.append(file.locate("options", word[2:] or next(words, "")))
        else:
            options.append(word)
    return defines, include_dirs, options
