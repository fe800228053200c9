"""A workload file, from a kernel's signature."""

import math
import os
import re
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from warplab.backends.templates import render
from warplab.drafts.files import TEMPLATES
from warplab.drafts.outline import Outline
from warplab.drafts.reach import INTEGER_LIMIT
from warplab.drafts.sizes import DYNAMIC_SHARED, Sizes, guess_sizes, integer_value
from warplab.rewrite.base import Parameter, Variable
from warplab.workload.dtypes import is_float

Entry = dict[str, Any]


def draft_workload(outline: Outline, folder: Path) -> str:
    """The text of a file that is to stand in `folder`."""
    source, sizes = outline.source, guess_sizes(outline)
    entries = _Entries(outline, sizes)
    args = [entries.argument(name, own) for name, own in outline.parameters.items()]
    if outline.has_dynamic_shared:
        args.append({"name": DYNAMIC_SHARED, "local_bytes": sizes.local_bytes[DYNAMIC_SHARED]})
    unset = (own for own in outline.variables if own.is_used and own.is_constant and not own.has_initializer)
    text = render(
        TEMPLATES / "workload.yaml.jinja",
        source=_flow(os.path.relpath(source.path.parent.resolve() / source.path.name, folder.resolve())),
        kernel=_flow(source.kernel),
        others=outline.others,
        defines=source.defines
        and _flow({name: int(v) if v.isdigit() and v[0] != "0" else v for name, v in source.defines}),
        include_dirs=source.include_dirs
        and _flow([os.path.relpath(own.resolve(), folder.resolve()) for own in source.include_dirs]),
        n=sizes.n,
        threads=_flow(["n"] * outline.axes + list(sizes.block[outline.axes :])),
        block=_flow(list(sizes.block)),
        structs={name: _flow(fields) for name, fields in entries.structs.items()},
        symbols=[_flow(_symbol(variable)) for variable in unset],
        args=list(map(_flow, args)),
    )
    return text.rstrip("\n") + "\n"


def _flow(value: Any) -> str:
    return yaml.safe_dump([value], default_flow_style=True, sort_keys=False, allow_unicode=True, width=math.inf)[1:-2]


def _contents(dtype: np.dtype) -> Entry:
    return {"fill": "random"} | ({"range": [0, INTEGER_LIMIT]} if dtype.kind in "iu" else {})


def _symbol(variable: Variable) -> Entry:
    """PTX keeps the type of a single number. An array is bytes there, and is most often one of floats."""
    own = variable.initial
    dtype = np.dtype({4: "float32", 8: "float64"}.get(variable.alignment, "uint8"))
    dtype = own.dtype if own is not None and own.size == 1 else dtype
    return {
        "name": variable.label,
        "dtype": dtype.name,
        "shape": [variable.nbytes // dtype.itemsize],
        **_contents(dtype),
    }


class _Entries:
    def __init__(self, outline: Outline, sizes: Sizes) -> None:
        self._outline, self._sizes = outline, sizes
        self.structs: dict[str, Entry] = {}

    def argument(self, name: str, parameter: Parameter) -> Entry:
        if parameter.kind == "local":
            keys: Entry = {"local_bytes": self._sizes.local_bytes[name]}
        elif parameter.kind == "sampler":
            keys = {"sampler": True}
        elif image := self._image(name, parameter):
            keys = image
        elif parameter.kind == "pointer":
            keys = self._array(name, parameter, self._sizes.lengths[name])
        else:
            keys = self._value(name, parameter)
        return {"name": name, **keys}

    def _image(self, name: str, parameter: Parameter) -> Entry | None:
        # A CUDA texture is only an integer to the compiler, so it is told by the call that takes it.
        call = rf"\b(tex|surf)(\d)D(fetch|read|write)?(?: < ([\w ]+) >)? \((?: [^;]*?,)?? {re.escape(name)} ,"
        texture = re.search(call, " ".join(self._outline.words))
        if parameter.kind == "image":
            shape = re.search(r"image(\d)d(_buffer)?", parameter.declaration)
            axes, over_buffer = (int(shape[1]), bool(shape[2])) if shape else (2, False)
            dtype, write = "float4", bool(re.search("write_only|read_write", parameter.declaration))
        elif texture and parameter.kind == "scalar" and parameter.nbytes == 8:
            axes, over_buffer = int(texture[2]), texture[3] == "fetch"
            dtype, write = texture[4] or "float32", texture[1] == "surf"
        else:
            return None
        how = {key: True for key, is_set in (("write", write), ("over_buffer", over_buffer)) if is_set}
        shape_keys = {"dtype": dtype, "shape": ["n" if axes <= self._outline.axes else 256] * axes}
        return {**shape_keys, "fill": "random", "image": how or True}

    def _array(self, name: str, parameter: Parameter, length: str) -> Entry:
        if parameter.dtype is not None:
            dtype = _with_lanes(parameter.dtype, parameter.pointee_bytes)
            return {"dtype": dtype, "shape": [length], **_contents(parameter.dtype)}
        if parameter.pointee_bytes > 1:
            return {"dtype": self._struct(name, parameter.pointee_bytes), "shape": [length], "fill": "zeros"}
        return {"dtype": "float32", "shape": [length], "fill": "random"}

    def _value(self, name: str, parameter: Parameter) -> Entry:
        if parameter.dtype is None:
            return {"dtype": self._struct(name, parameter.nbytes or 1), "value": {"bytes": 0}}
        value = 0.5 if is_float(parameter.dtype) else integer_value(name, parameter)
        return {"dtype": _with_lanes(parameter.dtype, parameter.nbytes or 0), "value": "n" if value is None else value}

    def _struct(self, name: str, nbytes: int) -> str:
        self.structs[f"{name}_type"] = {"bytes": f"uint8[{nbytes}]"}
        return f"{name}_type"


def _with_lanes(dtype: np.dtype, nbytes: int) -> str:
    return dtype.name + (f"x{nbytes // dtype.itemsize}" if nbytes > dtype.itemsize else "")
