"""Finds the arithmetic, and the calls of mathematical functions, that make a NaN or an infinity from finite values."""

import re
from collections.abc import Collection, Iterator, Sequence

from warplab.instrument.check.model import Request, Site
from warplab.instrument.check.ptx import writer
from warplab.instrument.check.ptx.calls import Unit, callee_of, callee_place, functions_called, result_loads
from warplab.rewrite.ptx.dataflow import names_in
from warplab.rewrite.ptx.syntax import Brace, Instruction

_ARITHMETIC = {"add", "sub", "mul", "fma", "mad", "div", "rcp", "sqrt", "rsqrt", "ex2", "lg2", "cvt"}
_TYPE = re.compile(r"\.(f16|bf16|f32|f64)(?=\.|$)")
_INFINITE = re.compile(r"0[fF][7F]F[89A-F]|0[dD][7F]FF", re.IGNORECASE)
_FETCHES = {"shfl", "atom", "tex", "tld4", "suld"}
_EXPONENTS = {"f16": 0x7C00, "bf16": 0x7F80}


def formulas_among(units: Sequence[Unit]) -> set[str]:
    """The library's functions whose result follows from their floating-point arguments alone."""
    library = {unit.function.name: unit.function for unit in units if not unit.is_users}
    pure = {
        name
        for name, function in library.items()
        if not any(own.operation in _FETCHES for own in function.instructions)
    }
    called = functions_called(library)
    return {name for name in pure if called[name] <= pure}


def watched_arithmetic(unit: Unit, request: Request, formulas: Collection[str]) -> Iterator[tuple[int, str, str]]:
    """Code for before and after statements. `formulas` are the library's functions that only compute."""
    body = unit.function.body or []
    for position, instruction in enumerate(body):
        if not isinstance(instruction, Instruction) or instruction.guard:
            continue
        types = _TYPE.findall(instruction.opcode)
        if instruction.operation in _ARITHMETIC and types and len(instruction.operands[0]) == 1:
            is_from_integer = instruction.operation == "cvt" and not instruction.opcode.endswith(types[-1])
            is_to_integer = instruction.operation == "cvt" and len(types) == 1 and not is_from_integer
            inputs = [] if is_from_integer else [(types[-1], "".join(own)) for own in instruction.operands[1:]]
            if not is_to_integer:
                yield from _around(unit, request, position, position, inputs, (types[0], instruction.operands[0][0]))
        elif instruction.operation == "call" and callee_of(instruction) in formulas:
            yield from _around_call(unit, request, position, instruction)


def _around_call(unit: Unit, request: Request, position: int, call: Instruction) -> Iterator[tuple[int, str, str]]:
    body, flow = unit.function.body or [], unit.flow
    operands = flow.code[position].operands[callee_place(call) + 1 :]
    parameters = {name for operand in operands[:1] for name in names_in(operand)}
    stores = [own for own in flow.code.values() if own.operation == "st" and own.operands[0][1] in parameters]
    inputs = [value for store in stores for value in _floats(store, 1)]
    outputs = [value for load in result_loads(flow, position) for value in _floats(flow.code[load], 0)]
    opening = next((place for place in range(position, -1, -1) if body[place] == Brace("{")), None)
    if inputs and outputs and opening is not None:
        yield from _around(unit, request, opening, body.index(Brace("}"), position), inputs, outputs[0])


def _floats(move: Instruction, operand: int) -> list[tuple[str, str]]:
    """Newer compilers pass floats as plain bits."""
    values = writer.elements(move.operands[operand])
    types = [next(iter(_TYPE.findall(move.opcode)), None) or _type_by_name(value) for value in values]
    return [(own, value) for own, value in zip(types, values, strict=True) if own]


def _type_by_name(value: str) -> str | None:
    return "f64" if value.startswith(("%fd", "0d")) else "f32" if value.startswith(("%f", "0f")) else None


def _around(
    unit: Unit, request: Request, first: int, last: int, inputs: list[tuple[str, str]], output: tuple[str, str]
) -> Iterator[tuple[int, str, str]]:
    if any(_INFINITE.match(value) for _, value in inputs):
        return
    site = request.catalog.site(Site(unit.locations[first], "arithmetic"))
    before = "setp.eq.u32 %warplab_finite, 0, 0;"
    for number_type, value in inputs:
        if names_in((value,)):
            before += _is_finite(number_type, value) + "and.pred %warplab_finite, %warplab_finite, %warplab_test;"
    after = _is_finite(*output) + "not.pred %warplab_test, %warplab_test;"
    after += "and.pred %warplab_test, %warplab_test, %warplab_finite;"
    yield first, before, ""
    yield last, "", after + writer.only_if("%warplab_test", writer.runtime_call("non_finite", site))


def _is_finite(number_type: str, value: str) -> str:
    if number_type not in _EXPONENTS:
        return f"testp.finite.{number_type} %warplab_test, {value};"
    mask = _EXPONENTS[number_type]
    code = f"{{ .reg .b16 %warplab_half; and.b16 %warplab_half, {value}, {mask};"
    return code + f"setp.ne.u16 %warplab_test, %warplab_half, {mask}; }}"
