"""The values of a workload's params: from its file, the device, a sweep and the generator."""

import itertools
import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

from warplab.errors import BadInput
from warplab.workload.expressions import Number, Params, evaluate, has_unit, names_in
from warplab.workload.file import WorkloadFile
from warplab.workload.fills import random_stream
from warplab.workload.model import Language
from warplab.workload.scripts import call_script
from warplab.workload.validation import blaming

MAX_SWEEP_POINTS = 1000

Point = dict[str, Number]


@dataclass(frozen=True)
class Target:
    """What the device and the study add to a workload file."""

    language: Language
    is_cpu: bool = False
    overrides: Mapping[str, Number | str] = field(default_factory=dict)
    options: Sequence[str] = ()
    seed: int = 0
    # Such as `warp_size`.
    device_params: Mapping[str, int] = field(default_factory=dict)


def _expressions(file: WorkloadFile, target: Target) -> dict[str, Number | str]:
    spec = file.spec(target.language)
    return {**target.device_params, **spec.params, **(spec.cpu_params if target.is_cpu else {}), **target.overrides}


def sweep_points(file: WorkloadFile, target: Target, sweep: Mapping[str, Sequence[Number | str]]) -> list[Point]:
    """Every combination of the swept values. `sweep` goes over the file's, and a param that is replaced is fixed."""
    spec = file.spec(target.language)
    axes = {
        name: values
        for name, values in spec.sweep.items()
        if name not in {*target.overrides, *(spec.cpu_params if target.is_cpu else ())}
    } | dict(sweep)
    key = file.key(target.language, "sweep")
    if (count := math.prod(map(len, axes.values()))) > MAX_SWEEP_POINTS:
        raise BadInput(f"{file.path}: {key}: {count} points, past the limit of {MAX_SWEEP_POINTS}")
    fixed = Params({name: value for name, value in _expressions(file, target).items() if name not in axes})
    evaluated = []
    for name, values in axes.items():
        with blaming(file.path, f"{key}.{name}"):
            numbers = [evaluate(value, fixed) for value in values]
            if not all(map(math.isfinite, numbers)):
                raise ValueError("every value must be finite")
        evaluated.append(dict.fromkeys(numbers))
    return [dict(zip(axes, point, strict=True)) for point in itertools.product(*evaluated)]


def evaluate_params(file: WorkloadFile, target: Target) -> tuple[dict[str, Number], dict[str, np.ndarray]]:
    """The params, and the generator's arrays. A param may read a number that the generator returns."""
    spec, expressions = file.spec(target.language), _expressions(file, target)
    generated = {}
    if spec.generator:
        script = file.locate(file.key(target.language, "generator"), spec.generator)
        early, known = Params(expressions), {}
        for name in expressions:
            with suppress(ValueError):
                known[name] = early[name]
        for name, value in call_script(script, "generate", known, random_stream(target.seed, "generator")).items():
            if isinstance(value, np.ndarray | np.void):
                generated[name] = np.asarray(value)
            elif name in expressions:
                raise BadInput(f"{script}: returns '{name}', which {file.path} already has in params")
            elif isinstance(value, int | float | np.integer | np.floating | np.bool_):
                expressions[name] = value.item() if isinstance(value, np.generic) else value
            else:
                raise BadInput(f"{script}: '{name}' is a {type(value).__name__}, neither a NumPy array nor a number")
    params, values = Params(expressions), {}
    for name in params:
        with blaming(file.path, f"params.{name}"):
            values[name] = params[name]
    return values, generated


def as_source_text(value: Number | str | None, params: Mapping[str, Number]) -> str:
    """Arithmetic on params is evaluated; any other text (`float`, `0.5f`) goes to the compiler as it is."""
    if value is None or isinstance(value, bool):
        return "0" if value is False else "1"
    if not isinstance(value, str):
        return str(value)
    try:
        names = names_in(value)
    except ValueError:
        names = set()
    if not (names or has_unit(value)) or not names <= params.keys():
        return " ".join(value.splitlines())
    number = evaluate(value, params)
    if "." in value or "e-" in value.lower() or any(isinstance(params[name], float) for name in names):
        return str(number)
    # `n / 2` is meant as an integer, and `8.0` would be a double.
    if number % 1:
        raise ValueError(f"'{value}' is {number} here, but C would round it; write `//`, or a factor of 1.0")
    return str(int(number))


def with_template_values(kernel: str, params: Mapping[str, Number]) -> str:
    """`scan<float, 2 * block>` becomes `scan<float, 512>`."""
    name, opens, rest = kernel.strip().partition("<")
    if not opens or not rest.endswith(">"):
        return kernel.strip()
    arguments = [with_template_values(as_source_text(text, params), params) for text in split_arguments(rest[:-1])]
    return f"{name}<{', '.join(arguments)}>"


def split_arguments(text: str) -> list[str]:
    """Splits C++ at the commas that are outside round and angle brackets."""
    parts, round_depth, angle_depth = [""], 0, 0
    for index, character in enumerate(text):
        round_depth += (character == "(") - (character == ")")
        if round_depth == 0 and "<<" not in text[max(index - 1, 0) : index + 2]:
            angle_depth = max(angle_depth + (character == "<") - (character == ">"), 0)
        if character == "," and round_depth == angle_depth == 0:
            parts.append("")
        else:
            parts[-1] += character
    return [part.strip() for part in parts if part.strip()]
