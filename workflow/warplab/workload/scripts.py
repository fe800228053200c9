"""Runs a workload's own Python: its input generator and its reference."""

import sys
import traceback
import types
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from warplab.errors import BadInput
from warplab.workload.arrays import fits_shape
from warplab.workload.includes import with_imports
from warplab.workload.model import Scalar, Workload
from warplab.workload.textfile import read_text
from warplab.workload.validation import suggestion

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


def reference_outputs(workload: Workload, inputs: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """What the arrays must hold after one launch, according to the workload's reference."""
    assert workload.reference is not None
    values: dict[str, Any] = {arg.name: arg.value for arg in workload.args if isinstance(arg, Scalar)}
    for name, array in inputs.items():
        values[name] = array.view()
        values[name].flags.writeable = False
    outputs = call_script(workload.reference, "reference", values, dict(workload.params))
    if not outputs:
        raise BadInput(f"{workload.reference}: 'reference' returned no array, so it checks nothing")
    for name, output in outputs.items():
        if name not in inputs:
            raise BadInput(f"{workload.reference}: '{name}' is no array of the workload{suggestion(name, inputs)}")
        if (
            not isinstance(output, np.ndarray | np.generic | int | float | list)
            or np.asarray(output).dtype.kind in "OSU"
        ):
            raise BadInput(f"{workload.reference}: '{name}' is not an array of numbers")
        if not fits_shape(np.shape(output), inputs[name].shape):
            raise BadInput(f"{workload.reference}: '{name}' has the shape {np.shape(output)}, not {inputs[name].shape}")
    return {name: np.reshape(output, inputs[name].shape) for name, output in outputs.items()}
