"""Turns a request into a launch, checks that it can be tried on copies, and specializes it."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from warplab.backends.base import Launch
from warplab.backends.calls import Call
from warplab.backends.declarations import without_comments
from warplab.backends.offline import open_compiler
from warplab.errors import Refusal
from warplab.experiments.specialize.transform import Transformations, specialize_with_notes
from warplab.launcher.messages import Request, Variant, bytes_of
from warplab.measure.compare import default_rtol
from warplab.recording.folder import parameter_names
from warplab.rewrite.base import Editor, Parameter
from warplab.rewrite.editors import open_editor
from warplab.workload.dtypes import is_float
from warplab.workload.file import WorkloadFile
from warplab.workload.includes import with_includes
from warplab.workload.model import Argument, LocalMemory, Pointer, Scalar
from warplab.workload.textfile import read_text

# OpenCL's editor does not list those inside functions.
_STATIC_VARIABLE = re.compile(r"\bstatic\b[\w\s*]*\w\s*(?=[;=,\[])")


def build_variant(request: Request, call: Call, folder: Path, keys: dict[str, Any]) -> Variant:
    """`folder` and `keys` are as `copy_sources` left and returned them."""
    (folder / "workload.yaml").write_text(yaml.safe_dump(keys | {"grid": [1], "block": [1]}), encoding="utf-8")
    source = replace(WorkloadFile(folder / "workload.yaml").source(call.device.api), kernel=call.kernel)
    text = without_comments("\n".join(map(read_text, with_includes(source))))
    device = open_compiler(call.device)
    kernel = device.compile(source)
    editor = open_editor(kernel, device)
    parameters = editor.parameters()
    given = [arg for arg in request.args if call.device.api == "opencl" or arg[0] != "local"]
    if len(given) != len(parameters):
        raise Refusal(f"{call.kernel} takes {len(parameters)} arguments, but was called with {len(given)}")
    names = parameter_names(call, parameters)
    args = [_argument(name, parameter, *arg) for name, parameter, arg in zip(names, parameters, given, strict=True)]
    _check_stays_in_its_buffers(editor, args, kernel.code, text, call.device.api)

    shared = [LocalMemory("shared", nbytes) for _, nbytes in request.args[len(given) :]]
    launches = [Launch(kernel, call.geometry, (*args, *shared))]
    if not request.binds_grid:
        other = replace(call.geometry, grid=tuple(size + 1 for size in call.geometry.grid))
        launches.append(replace(launches[0], geometry=other))
    wanted = Transformations(
        geometry=request.geometry is not None,
        alignment=request.knows_alignment,
        unbound=frozenset(name for name, arg in zip(names, given, strict=True) if arg[0] == "value" and not arg[2]),
    )
    (launch, *_), notes = specialize_with_notes(launches, device, wanted)
    return Variant(
        device.binary(launch.kernel),
        launch.kernel.name,
        list(launch.kernel.source.options),
        [_number_type(arg, own) for arg, own in zip(given, args, strict=True)],
        [_float_type(parameter) for parameter in parameters],
        [str(note) for note in notes if note.is_applied],
        [str(note) for note in notes if not note.is_applied],
    )


def _argument(name: str, parameter: Parameter, kind: str, *fields: Any) -> Argument:
    if kind == "local":
        return LocalMemory(name, fields[0])
    if (kind == "value") == (parameter.kind == "pointer"):
        given = "a bare address, whose extent is unknown" if kind == "value" else "an array, but no pointer"
        raise Refusal(f"`{name}` is {given}")
    if kind == "value":
        return _scalar(name, parameter, fields[0])
    return Pointer(name, f"region {fields[0]}", fields[1]) if fields else Pointer(name, None)


def _scalar(name: str, parameter: Parameter, value: Any) -> Scalar:
    """A number that is not of its parameter's size reaches the kernel only if PyOpenCL has been told to convert it."""
    dtype = parameter.dtype or np.dtype(np.uint8)
    is_number = parameter.kind == "scalar" and not isinstance(value, bytes | np.void)
    if is_number and (not isinstance(value, np.generic) or value.itemsize != dtype.itemsize):
        value = np.asarray(value).astype(dtype)
    elif is_number and is_float(value.dtype) != is_float(dtype) and dtype.itemsize > 2:
        raise Refusal(f"`{name}` is a {value.dtype}, but its parameter is `{parameter.declaration}`")
    data = bytes_of(value)
    if len(data) != parameter.nbytes:
        raise Refusal(f"`{name}` has {len(data)} bytes, but `{parameter.declaration}` has {parameter.nbytes}")
    if isinstance(value, np.void):
        dtype = value.dtype
    elif parameter.dtype is None:
        dtype = np.dtype((np.void, len(data)))
    return Scalar(name, data, dtype, len(data) // dtype.itemsize)


def _number_type(given: tuple[Any, ...], arg: Argument) -> str | None:
    if not isinstance(arg, Scalar) or arg.lanes > 1 or isinstance(given[1], bytes | np.void):
        return None
    own = given[1].dtype if isinstance(given[1], np.generic) and given[1].itemsize == len(arg.data) else arg.dtype
    # Naming a number's own type changes nothing, but makes PyOpenCL quicker. It cannot pack a half.
    return own.name if own.char in "bBhHiIlLfd" else None


def _float_type(parameter: Parameter) -> tuple[str, float] | None:
    dtype = parameter.dtype
    return (dtype.name, default_rtol(dtype)) if dtype is not None and dtype.kind == "f" else None


def _check_stays_in_its_buffers(editor: Editor, args: list[Argument], code: str, text: str, api: str) -> None:
    """A trial on copies of the buffers would repeat whatever else the kernel does."""
    if reason := editor.memory_use([i for i, arg in enumerate(args) if isinstance(arg, Pointer)]).untracked:
        raise Refusal(f"{reason}, so a trial on copies could touch the program's own memory")
    if re.search(r"\bv?printf\s*[(,]", without_comments(code)) or re.search(r"\bprintf\s*\(", text):
        raise Refusal("the kernel's source calls printf, which a trial would repeat")
    for declaration in _STATIC_VARIABLE.findall(text) if api == "opencl" else []:
        if not re.search(r"\b(const|(__)?constant)\b[^*]*$", declaration):
            name = re.findall(r"\w+", declaration)[-1]
            raise Refusal(f"the source has the variable `{name}`, of which a variant would have its own")
    for variable in editor.variables():
        name = re.escape(variable.label.rpartition("::")[2])
        is_fixed = variable.has_initializer and re.search(rf"\bconst(expr)?\b[\w\s:]*\b{name}\s*[\[=]", text)
        if variable.is_used and not is_fixed:
            raise Refusal(f"the kernel uses the variable `{variable.label}`, of which a variant would have its own")
