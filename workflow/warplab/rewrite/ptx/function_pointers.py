"""Finds addresses of functions that pass between a kernel and the world outside its launch.

An edited kernel is a module of its own, with its functions at other addresses. A table with an initializer moves along,
as do the virtual functions of an object that the launch itself makes. An address that passes through private or shared
memory on its way is not followed.
"""

from collections.abc import Collection, Iterator, Mapping

from warplab.rewrite.ptx.opcodes import call_parts, symbols_in, words_of, written_by
from warplab.rewrite.ptx.program import Program
from warplab.rewrite.ptx.syntax import Directive, Function, Instruction, Tokens, with_unique_names

# A register, a parameter or a variable, with the function that names it.
_Name = tuple[str, str]
# For each operation that keeps a pointer a pointer, where its sources begin. A load leads from one to the next.
_SOURCES = dict.fromkeys(("mov", "cvta", "selp", "add", "ld", "ldu"), 1) | {"mad": 3}


def refuse_shared_function_pointers(program: Program) -> None:
    if len(program.module.functions) == 1 and not any(own.operation == "call" for _, own in program.instructions):
        return
    declared = {item.name for item in program.module.items if isinstance(item, Function)}
    variables = [own for own in program.module.items if isinstance(own, Directive) and own.has(".global", ".const")]
    code = {function.name for function in program.module.functions if not function.is_kernel}
    # A variable is declared before any whose initializer holds its address.
    for variable in variables:
        code.update(variable.declared_names * (not code.isdisjoint(variable.tokens)))
    inputs = {name for own in (*variables, *program.entry.params) for name in own.declared_names} - code
    functions = {function.name: with_unique_names(function) for function in program.module.functions}
    steps = [step for function in functions.values() for step in _steps(function, functions)]
    outside, addresses = _reached(steps, inputs), _reached(steps, code)
    for function in program.module.functions:
        for original, own in zip(function.instructions, functions[function.name].instructions, strict=True):
            callee = call_parts(own)[1] if own.operation == "call" else ""
            if callee not in declared and (function.name, callee) in outside:
                cause = "calls an address from outside the launch, which is no function of an edited kernel"
                raise program.refusal(function, original, cause)
            if own.operation == "st" and "param" not in words_of(own) and _is_wide(own):
                target, value = (_names(function, operand) for operand in own.operands[:2])
                if value & addresses and (target & outside or inputs.intersection(own.operands[0])):
                    cause = "hands out the address of a function, which an edited kernel has elsewhere"
                    raise program.refusal(function, original, cause)


def _is_wide(instruction: Instruction) -> bool:
    return instruction.opcode.endswith(("u64", "s64", "b64")) or instruction.opcode.startswith("mad.wide")


def _names(function: Function, *operands: Tokens) -> set[_Name]:
    return {(function.name, name) for operand in operands for name in symbols_in(operand)}


def _steps(function: Function, functions: Mapping[str, Function]) -> Iterator[tuple[set[_Name], set[_Name]]]:
    """Sources, and the targets that a pointer in one of them may lead to."""
    for own in function.instructions:
        if own.operation in _SOURCES and _is_wide(own):
            yield _names(function, *own.operands[_SOURCES[own.operation] :]), _names(function, tuple(written_by(own)))
        elif own.opcode.startswith("st.param") and _is_wide(own):
            yield _names(function, own.operands[1]), _names(function, own.operands[0])
        elif own.operation == "call" and (callee := functions.get(call_parts(own)[1])):
            results, _, arguments = call_parts(own)
            yield _names(callee, callee.head), _names(function, tuple(results))
            for argument, param in zip(arguments, callee.params, strict=False):
                yield _names(function, (argument,)), _names(callee, param.tokens)


def _reached(steps: Collection[tuple[set[_Name], set[_Name]]], seeds: set[str]) -> set[_Name]:
    reached = {name for sources, _ in steps for name in sources if name[1] in seeds}
    size = -1
    while size != (size := len(reached)):
        for sources, targets in steps:
            if not sources.isdisjoint(reached):
                reached |= targets
    return reached
