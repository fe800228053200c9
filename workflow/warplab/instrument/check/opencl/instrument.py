"""Gives a kernel of OpenCL C its checks."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from clang.cindex import CursorKind

from warplab.backends.base import Device, Kernel
from warplab.backends.staging import line_directive
from warplab.backends.templates import render
from warplab.errors import BuildError, Refusal
from warplab.instrument.check.layout import Layout
from warplab.instrument.check.model import Request
from warplab.instrument.check.opencl import origins
from warplab.instrument.check.opencl.lockstep import WAITS, LockstepWriter
from warplab.instrument.check.opencl.scope import ITEM, NOWHERE, RESULT, Origin, value_type, zero
from warplab.instrument.check.opencl.statements import Writer
from warplab.instrument.check.opencl.survey import Survey
from warplab.rewrite.clc.c_types import describe
from warplab.rewrite.clc.nodes import Variable
from warplab.rewrite.clc.program import Function, Program

_SUPPORT = Path(__file__).parent / "support.cl.jinja"
# Each term of a long sum is one level of its tree, and takes a few frames.
_MAX_FRAMES = 20_000
_BLOCK_REGISTERS = 65536
# Up to this size, each thread can have as many registers as there are names for.
_ROOMY_BLOCK_THREADS = 256


def instrument(kernel: Kernel, device: Device, request: Request) -> Kernel:
    """The result has been built."""
    try:
        program = Program(kernel, device.info.runs_ptx, device.predefined_macros)
        with _deep_recursion():
            checked = _rewrite(program, request, device.info.runs_ptx)
        device.build(checked)
    except (BuildError, Refusal, RecursionError) as error:
        # If the user's own code is at fault, its compiler says so best.
        device.build(kernel)
        if isinstance(error, Refusal):
            raise
        raise _refusal(kernel, error) from None
    return checked


def _refusal(kernel: Kernel, error: Exception) -> Refusal:
    if isinstance(error, RecursionError):
        return Refusal(f"{kernel.source.path}: an expression is nested too deeply to be checked")
    first = next((line for line in str(error).splitlines() if "error" in line), str(error))
    match = re.fullmatch(r"(?:error: )?(.+?:\d+):\d+(?: <.*?>)?: (?:\w* ?error: )?(.*)", first)
    where, cause = match.groups() if match else (kernel.source.path, first)
    return Refusal(f"{where}: the OpenCL editor cannot add checks to this statement: {cause}")


@contextmanager
def _deep_recursion() -> Iterator[None]:
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(max(limit, _MAX_FRAMES))
    try:
        yield
    finally:
        sys.setrecursionlimit(limit)


def _rewrite(program: Program, request: Request, is_nvidia: bool) -> Kernel:
    survey = Survey(program, request, is_nvidia)
    for function in program.definitions:
        _write_body(survey, function)
    for helper in program.helpers:
        _extend_helper(survey, helper)
    program.append_parameter(program.entry, "__global ulong *warplab_control, __global ulong *warplab_shadow")
    support = render(
        _SUPPORT,
        is_nvidia=is_nvidia,
        checks=request.checks,
        untouched=sorted(request.untouched),
        loses_origins=survey.loses_origins,
        votes=survey.is_in_lockstep(program.entry.name),
    )
    program.preamble += [Layout(request).runtime(), support]
    checked = program.finish()
    options = [option for option in checked.source.options if option != "-Werror"]
    if is_nvidia and request.block_threads > _ROOMY_BLOCK_THREADS:
        # With its checks, the kernel may take more registers than a large block can have.
        threads = -(-request.block_threads // 128) * 128
        options.append(f"-cl-nv-maxrregcount={_BLOCK_REGISTERS // threads // 8 * 8}")
    return replace(checked, source=replace(checked.source, options=(*options, "-w")))


def _parameters(survey: Survey, function: Function) -> list[Variable]:
    return [survey.trees.variable(cursor) for cursor in function.cursor.get_arguments()]


def _extend_helper(survey: Survey, helper: Function) -> None:
    program, document = survey.program, survey.program.document
    # With its checks it may be too long to inline, and C99 gives an `inline` function no code of its own.
    document.delete(i for i in range(helper.first, helper.name_index) if document.words[i].strip("_") == "inline")
    program.make_ordinary(helper)
    pointers = [
        index for index, parameter in enumerate(_parameters(survey, helper)) if parameter.type.kind == "pointer"
    ]
    further = [f"warplab_item *{ITEM}", f"uint {WAITS}", *(f"warplab_origin warplab_given{i}" for i in pointers)]
    program.append_parameter(helper, ", ".join(further))


def _write_body(survey: Survey, function: Function) -> None:
    writer = (LockstepWriter if survey.is_in_lockstep(function.name) else Writer)(survey, function)
    body, document = survey.bodies[function.first], survey.program.document
    start = list(_kernel_start(writer) if function is survey.program.entry else _helper_start(writer))
    contents = writer.contents(body)
    end = f"return {RESULT};" * (describe(function.cursor.result_type).kind != "void")
    parts = [writer.block_pragmas(body), *writer.declarations, *start, contents, end]
    document.delete(body.tokens)
    document.replace(
        body.tokens.start, f"{line_directive(*writer.location(body.tokens.start))}\n{{ {' '.join(parts)} }}"
    )


def _receive(writer: Writer, parameter: Variable, origin: Origin) -> str:
    if origins.has_companion(parameter):
        return f"{origins.start_as(writer, parameter, origin).text} = {origin.text};"
    return origins.escape(parameter.name, origin)


def _helper_start(writer: Writer) -> Iterator[str]:
    parameters, result = _parameters(writer.survey, writer.function), describe(writer.function.cursor.result_type)
    pointers = {f"warplab_given{i}": each for i, each in enumerate(parameters) if each.type.kind == "pointer"}
    if result.kind != "void":
        arguments = ", ".join([*(parameter.name for parameter in parameters), ITEM, "0", *pointers])
        yield f"{result.name or value_type(f'{writer.function.name}({arguments})')} {RESULT} = {zero(result)};"
    for given, parameter in pointers.items():
        yield _receive(writer, parameter, Origin(given))


def _kernel_start(writer: Writer) -> Iterator[str]:
    survey, program = writer.survey, writer.survey.program
    yield "WARPLAB_START"
    parameters = _parameters(survey, writer.function)
    for index, parameter in enumerate(parameters):
        if parameter.type.kind != "pointer":
            continue
        origin = NOWHERE
        if binding := survey.request.bindings.get(index):
            space, base = (
                origins.space_word(parameter.type.pointee.space),
                f"(ulong){parameter.name} - {binding.offset_bytes}",
            )
            extent = writer.catalog.region_numbered(binding.region).nbytes
            origin = Origin(f"warplab_from({binding.region}, {space}, {base}, {extent}UL)", binding.region)
            yield f"warplab_remember({ITEM}, {origin.text});"
        yield _receive(writer, parameter, origin)
    # A table of pointers may point to these with no code that says so.
    variables = [survey.trees.variable(c) for c in program.declarations if c.kind == CursorKind.VAR_DECL]
    if any(_holds_pointers(variable) for variable in variables):
        hidden = {parameter.name for parameter in parameters}
        for variable in variables:
            if (
                variable.token < writer.function.first
                and variable.name not in hidden
                and variable.type.kind != "opaque"
            ):
                yield f"warplab_remember({ITEM}, {origins.origin_of(writer, variable).text});"
        yield f"{ITEM}->has_unchecked = 1;"


def _holds_pointers(variable: Variable) -> bool:
    c_type = variable.type
    while c_type.kind == "array":
        c_type = c_type.pointee
    return c_type.kind in ("pointer", "record")
