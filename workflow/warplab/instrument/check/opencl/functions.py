"""Writes what stands around the statements: a function's further parameters, and what it does first."""

from collections.abc import Iterator

from clang.cindex import CursorKind

from warplab.backends.staging import line_directive
from warplab.instrument.check.opencl import origins
from warplab.instrument.check.opencl.lockstep import WAITS, LockstepWriter
from warplab.instrument.check.opencl.scope import ITEM, NOWHERE, RESULT, Origin, given, value_type, zero
from warplab.instrument.check.opencl.statements import Writer
from warplab.instrument.check.opencl.survey import Survey
from warplab.rewrite.clc.c_types import describe
from warplab.rewrite.clc.nodes import Variable
from warplab.rewrite.clc.program import Function


def _parameters(survey: Survey, function: Function) -> list[Variable]:
    return [survey.trees.variable(cursor) for cursor in function.cursor.get_arguments()]


def _pointers(survey: Survey, function: Function) -> dict[int, Variable]:
    return {index: each for index, each in enumerate(_parameters(survey, function)) if each.type.kind == "pointer"}


def _program_variables(survey: Survey) -> list[Variable]:
    declarations = (cursor for cursor in survey.program.declarations if cursor.kind == CursorKind.VAR_DECL)
    return [variable for variable in map(survey.trees.variable, declarations) if variable.type.kind != "opaque"]


def align_variables(survey: Survey) -> None:
    document = survey.program.document
    for variable in _program_variables(survey):
        if variable.type.kind == "array" and document.words[variable.token - 1] != "(":
            document.insert_before(variable.token, survey.alignment_for([variable]))


def extend_helper(survey: Survey, helper: Function) -> None:
    program, document = survey.program, survey.program.document
    # With its checks it may be too long to inline, and C99 gives an `inline` function no code of its own.
    document.delete(i for i in range(helper.first, helper.name_index) if document.words[i].strip("_") == "inline")
    program.make_ordinary(helper)
    further = [f"warplab_origin {given(helper.name, index).text}" for index in _pointers(survey, helper)]
    program.append_parameter(helper, ", ".join([f"warplab_item *{ITEM}", f"uint {WAITS}", *further]))


def write_body(survey: Survey, function: Function) -> None:
    writer = (LockstepWriter if survey.is_in_lockstep(function.name) else Writer)(survey, function)
    body, document = survey.bodies[function.first], survey.program.document
    for parameter in _parameters(survey, function):
        if document.words[parameter.token] != parameter.name:
            document.insert_before(parameter.token, parameter.name)
    start = list(_kernel_start(writer) if function is survey.program.entry else _helper_start(writer))
    contents = writer.contents(body)
    end = f"return {RESULT};" * (describe(function.cursor.result_type).kind != "void")
    text = " ".join([writer.block_pragmas(body), *writer.declarations, *start, contents, end])
    document.delete(body.tokens)
    document.replace(body.tokens.start, f"{line_directive(*writer.location(body.tokens.start))}\n{{ {text} }}")


def _receive(writer: Writer, parameter: Variable, origin: Origin) -> str:
    if origins.has_companion(parameter):
        return f"{writer.copy(origin, origins.start_as(writer, parameter, origin))};"
    return origins.escape(parameter.name, origin)


def _helper_start(writer: Writer) -> Iterator[str]:
    survey, function = writer.survey, writer.function
    pointers = {given(function.name, index): each for index, each in _pointers(survey, function).items()}
    if (result := describe(function.cursor.result_type)).kind != "void":
        arguments = [*(each.name for each in _parameters(survey, function)), ITEM, "0", *(o.text for o in pointers)]
        call = f"{function.name}({', '.join(arguments)})"
        yield f"{result.name or value_type(call)} {RESULT} = {zero(result)};"
    for origin, parameter in pointers.items():
        yield _receive(writer, parameter, origin)


def _kernel_start(writer: Writer) -> Iterator[str]:
    survey = writer.survey
    yield "WARPLAB_START"
    for index, parameter in _pointers(survey, writer.function).items():
        origin = NOWHERE
        if binding := survey.request.bindings.get(index):
            space, extent = parameter.type.pointee.space, writer.catalog.region_numbered(binding.region).nbytes
            where = f"{origins.space_word(space)}, (ulong){parameter.name} - {binding.offset_bytes}, {extent}UL"
            origin = Origin(f"warplab_from({binding.region}, {where})", binding.region)
            yield f"warplab_remember({ITEM}, {origin.text});"
        yield _receive(writer, parameter, origin)
    variables = _program_variables(survey)
    if any(map(_may_hold_pointers, variables)):
        # Its initializer may point into the others, or to a string.
        yield f"{ITEM}->has_unchecked = 1;"
        hidden = {parameter.name for parameter in _parameters(survey, writer.function)}
        for variable in variables:
            if variable.token < writer.function.first and variable.name not in hidden:
                yield f"warplab_remember({ITEM}, {origins.origin_of(writer, variable).text});"


def _may_hold_pointers(variable: Variable) -> bool:
    return variable.type.element.kind in ("pointer", "record")
