"""Gives each line of the user's code its own copies of the library's functions, which then count as that line."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from warplab.instrument.check.ptx.touches import address_operands
from warplab.rewrite.base import Location
from warplab.rewrite.ptx.dataflow import Dataflow, ResultUse, names_in, results_of
from warplab.rewrite.ptx.origins import FRAME_POINTERS
from warplab.rewrite.ptx.program import Program
from warplab.rewrite.ptx.syntax import Function, Instruction

_SYNCHRONIZING = {"bar", "barrier", "membar", "fence"}


@dataclass
class Unit:
    """A function, with the user's line for each of its statements."""

    function: Function
    locations: list[Location]
    is_users: bool
    result_use: ResultUse = field(default_factory=ResultUse)
    is_recursive: bool = False
    # The accesses of its frame that have a constant index out of range, with the array that they were meant for.
    overruns: dict[int, str] = field(default_factory=dict)

    @cached_property
    def flow(self) -> Dataflow:
        return Dataflow(self.function)


def callee_place(call: Instruction) -> int:
    return next(place for place, operand in enumerate(call.operands) if operand[0] != "(")


def callee_of(call: Instruction) -> str:
    return call.operands[callee_place(call)][0]


def redirected(call: Instruction, name: str) -> Instruction:
    place = callee_place(call)
    return replace(call, operands=(*call.operands[:place], (name,), *call.operands[place + 1 :]))


def units_of(program: Program) -> list[Unit]:
    """Adds the copies to the module, and drops the functions that only they replace."""
    functions = {function.name: function for function in program.module.functions}
    called = functions_called(functions)
    recursive = {name for name in functions if name in called[name]}
    direct = {name for name, function in functions.items() if any(map(_acts, function.instructions))}
    acting = {name for name in functions if direct & {name, *called[name]}}
    lines = {name: program.users_lines(function) for name, function in functions.items()}
    start = next(filter(None, lines[program.entry.name]), Location(str(program.kernel.source.path), 1))
    units = {}
    for name, function in functions.items():
        first = next(filter(None, lines[name]), start)
        is_users = any(lines[name]) or function.is_kernel
        units[name] = Unit(function, [line or first for line in lines[name]], is_users, is_recursive=name in recursive)
    originals = {name: list(function.body or []) for name, function in functions.items()}
    copies: dict[tuple[str, Location, ResultUse], str] = {}
    pending = [unit for unit in units.values() if unit.is_users]
    while pending:
        unit = pending.pop()
        for place, call in _calls(unit.function):
            if (name := callee_of(call)) not in acting or units[name].is_users:
                continue
            key = (name, unit.locations[place], _result_use(unit, place))
            if key not in copies:
                copy = replace(functions[name], name=f"warplab_copy{len(copies)}", body=list(originals[name]))
                copy.params, copies[key] = list(copy.params), copy.name
                units[copy.name] = Unit(copy, [key[1]] * len(originals[name]), False, key[2], name in recursive)
                pending.append(units[copy.name])
                program.add_function(copy)
            (unit.function.body or [])[place] = redirected(call, copies[key])
    program.drop_unreachable_functions()
    return [units[function.name] for function in program.module.functions]


def functions_called(functions: Mapping[str, Function]) -> dict[str, set[str]]:
    """By each function, directly or through others."""
    called = {name: {callee_of(call) for _, call in _calls(function)} for name, function in functions.items()}
    for own in called.values():
        while further := {name for callee in own for name in called.get(callee, ())} - own:
            own |= further
    return called


def _calls(function: Function) -> Iterator[tuple[int, Instruction]]:
    for place, statement in enumerate(function.body or []):
        if isinstance(statement, Instruction) and statement.operation == "call":
            yield place, statement


def _acts(instruction: Instruction) -> bool:
    bases = (instruction.operands[place][1] for place in address_operands(instruction))
    return instruction.operation in _SYNCHRONIZING or any(base not in FRAME_POINTERS for base in bases)


def result_loads(flow: Dataflow, place: int) -> list[int]:
    """The instructions that fetch what a call returned."""
    call = flow.code[place]
    returned = {name for operand in call.operands[: callee_place(call)] for name in names_in(operand)}
    return [own for own, load in flow.code.items() if load.operation == "ld" and load.operands[1][1] in returned]


def _result_use(unit: Unit, place: int) -> ResultUse:
    names = [name for load in result_loads(unit.flow, place) for name in results_of(unit.flow.code[load])]
    return unit.flow.use_of(place, names, unit.result_use)
