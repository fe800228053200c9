"""Turns division and remainder by a constant into multiplication, which the assembler does not do.

The method is from Granlund and Montgomery, "Division by invariant integers using multiplication", PLDI 1994.
"""

import operator
import re
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from warplab.backends.templates import render
from warplab.rewrite.ptx.opcodes import written_by
from warplab.rewrite.ptx.parser import parse_statements
from warplab.rewrite.ptx.syntax import Function, Instruction, Statement, Tokens

_DIVISION = re.compile(r"(div|rem)\.([su])(32|64)")
_FOLDED = re.compile(r"(mov|add|sub|mul\.lo|shl|cvt\.[su](?:32|64))\.([bsu])(32|64)")
_ARITHMETIC = {"add": operator.add, "sub": operator.sub, "mul": operator.mul, "shl": lambda a, b: a << min(b, 64)}
_LITERAL = re.compile(r"-?(0[xX][\da-fA-F]+|[1-9]\d*|0)")


def reduce_divisions(function: Function) -> None:
    if not any(_DIVISION.fullmatch(instruction.opcode) for instruction in function.instructions):
        return
    constants = _constant_registers(function)
    body: list[Statement] = []
    for statement in function.body or []:
        body += (isinstance(statement, Instruction) and _as_multiplication(statement, constants)) or [statement]
    function.body = body


def _constant_registers(function: Function) -> dict[str, int]:
    """Those that only one instruction writes, and from constants."""
    writes = Counter(name for instruction in function.instructions for name in written_by(instruction))
    writes.update(name for param in function.params for name in param.declared_names)
    constants: dict[str, int] = {}
    for instruction in function.instructions:
        match = _FOLDED.fullmatch(instruction.opcode)
        if not match or instruction.guard or len(instruction.operands[0]) > 1:
            continue
        (target,), *sources = instruction.operands
        values = [value for source in sources if (value := _value(source, constants)) is not None]
        if writes[target] != 1 or len(values) < len(sources):
            continue
        bits = int(match[3])
        if instruction.operation == "cvt":
            constants[target] = _wrap(_wrap(values[0], bits, match[2] == "s"), int(match[1][-2:]), match[1][4] == "s")
        elif instruction.operation == "mov":
            constants[target] = _wrap(values[0], bits, False)
        else:
            left, right = (_wrap(value, bits, False) for value in values)
            constants[target] = _wrap(_ARITHMETIC[instruction.operation](left, right), bits, False)
    return constants


def _value(operand: Tokens, constants: Mapping[str, int]) -> int | None:
    text = "".join(operand)
    return int(text, 0) if _LITERAL.fullmatch(text) else constants.get(text)


def _wrap(number: int, bits: int, is_signed: bool) -> int:
    least = -(2 ** (bits - 1)) if is_signed else 0
    return int((number - least) % 2**bits + least)


def _as_multiplication(division: Instruction, constants: Mapping[str, int]) -> list[Statement] | None:
    match = _DIVISION.fullmatch(division.opcode)
    if not match or (value := _value(division.operands[2], constants)) is None:
        return None
    bits, is_signed = int(match[3]), match[2] == "s"
    divisor = _wrap(value, bits, is_signed)
    if abs(divisor) < 2:
        return None
    log = (abs(divisor) - 1).bit_length()
    multiplier = (2 ** (bits + log - is_signed) // abs(divisor) + 1) % 2**bits
    target, dividend = ("".join(operand) for operand in division.operands[:2])
    guard = "@" + "".join(division.guard) if division.guard else ""
    numbers = {"bits": bits, "divisor": divisor, "multiplier": multiplier, "log": log, "is_signed": is_signed}
    words = {"target": target, "dividend": dividend, "guard": guard, "operation": match[1]}
    return parse_statements(render(Path(__file__).parent / "division.ptx.jinja", **numbers, **words))
