"""Starts read-only loads early in unrolled code.

The assembler expands a division or a square root into branches, and moves no load across those. In PTX they are
still single instructions.
"""

from collections.abc import Collection

from warplab.rewrite.ptx.syntax import Directive, Function, Instruction, Statement

_NOT_CROSSED = {"bra", "brx", "call", "ret", "exit", "trap", "bar", "barrier", "membar", "fence"}
_EXPANDED = ("div.rn", "sqrt.rn", "rcp.rn")
# Each load in flight holds a register.
_DEPTH = 4


def load_ahead(function: Function, loads: Collection[Instruction]) -> None:
    """Moves each of `loads`, whose memory nothing writes, ahead of a few expanded instructions."""
    body: list[Statement] = []
    for statement in function.body or []:
        place = len(body)
        if isinstance(statement, Instruction) and statement in loads:
            place = _earliest_place(body, statement)
        body.insert(place, statement)
    function.body = body


def _earliest_place(before: list[Statement], load: Instruction) -> int:
    targets = {token for token in load.operands[0] if token not in "{,}"}
    needed = {token for token in (*load.operands[1], *load.guard) if token not in "[+]!"}
    place, depth = len(before), _DEPTH
    for index in reversed(range(len(before))):
        other = before[index]
        if isinstance(other, Directive) and other.name == ".loc":
            continue
        if not isinstance(other, Instruction) or other.operation in _NOT_CROSSED or not other.operands or not depth:
            break
        if targets.intersection(other.tokens) or needed.intersection(other.operands[0]):
            break
        if other.opcode.startswith(_EXPANDED):
            place, depth = index, depth - 1
    return place
