"""Runs a workload's own Python: its input generator and its reference."""

import sys
import traceback
import types
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from warplab.errors import BadInput
from warplab.workload.arrays import converted, describe, fits_shape, with_padding_lane
from warplab.workload.includes import with_imports
from warplab.workload.model import Array, Scalar, Workload
from warplab.workload.textfile import read_text
from warplab.workload.validation import blaming, suggestion

# Registered in sys.modules because dataclasses look their module up there.
_MODULE_NAME = "warplab_user_script"


def call_script(path: Path, function: str, *args: Any) -> dict[str, Any]:
    """What `function` of the file returns; an error in it is reported at the user's line."""
    module = sys.modules[_MODULE_NAME] = types.ModuleType(_MODULE_NAME)
    module.__file__ = str(path)
    text = read_text(path)
    sys.path.insert(0, str(path.parent))
    try:
        exec(compile(text, str(path), "exec"), module.__dict__)
        result = getattr(module, function)(*args) if hasattr(module, function) else None
    except (Exception, SystemExit) as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
        where = f"{path}:{lines[-1]}" if lines else str(path)
        raise BadInput(f"{where}: {type(error).__name__}: {error}") from None
    finally:
        sys.path.remove(str(path.parent))
        # Another workload may have modules of the same names.
        for imported in with_imports(path)[1:]:
            sys.modules.pop(imported.stem, None)
    if not isinstance(result, Mapping):
        raise BadInput(f"{path}: must define a function '{function}' that returns a dict")
    return dict(result)


def reference_outputs(workload: Workload, inputs: Mapping[str, np.ndarray]) -> dict[str, Array]:
    """What the arrays must hold after the workload's launches, according to its reference."""
    assert workload.reference is not None
    steps = reversed(workload.steps)
    values: dict[str, Any] = {arg.name: arg.value for step in steps for arg in step.args if isinstance(arg, Scalar)}
    values |= inputs
    outputs = call_script(workload.reference, "reference", values, dict(workload.params))
    if not outputs:
        raise BadInput(f"{workload.reference}: 'reference' returned no array, so it checks nothing")
    expected = {}
    for name, output in outputs.items():
        if name not in inputs:
            raise BadInput(f"{workload.reference}: '{name}' is no array of the workload{suggestion(name, inputs)}")
        with blaming(workload.reference, name):
            expected[name] = _as_expected(np.asarray(output), workload.arrays[name])
    return expected


def _as_expected(output: np.ndarray, array: Array) -> Array:
    """Plain numbers keep their precision; a struct is matched field by field."""
    if output.dtype.kind in "OSU":
        raise ValueError("this is not an array of numbers")
    if array.has_padding_lane:
        output = with_padding_lane(Array.of(output)).make()
    if not fits_shape(output.shape, array.shape):
        raise ValueError(f"this has the shape {output.shape}, not {array.shape}")
    if output.dtype.names != array.dtype.names:
        raise ValueError(f"this holds {describe(output.dtype)}, not {describe(array.dtype)}")
    return replace(converted(Array.of(output), array.dtype if array.dtype.names else output.dtype), shape=array.shape)
