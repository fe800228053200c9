"""Starts read-only loads early in unrolled code.

The assembler expands a division or a square root into branches, and moves no load across those. In PTX they are
still single instructions.
"""

from collections.abc import Collection

from warplab.rewrite.ptx.opcodes import ASYNCHRONOUS, BARRIERS, JUMPS, is_known, read_by, written_by
from warplab.rewrite.ptx.syntax import Directive, Function, Instruction, Statement

_NOT_CROSSED = JUMPS | BARRIERS | ASYNCHRONOUS | {"call", "membar", "fence", "griddepcontrol", "setmaxnreg"}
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
    targets, needed = set(written_by(load)), set(read_by(load))
    place, depth = len(before), _DEPTH
    for index in reversed(range(len(before))):
        other = before[index]
        if isinstance(other, Directive) and other.name == ".loc":
            continue
        if not isinstance(other, Instruction) or other.operation in _NOT_CROSSED or not is_known(other) or not depth:
            break
        if targets.intersection(read_by(other)) or (targets | needed).intersection(written_by(other)):
            break
        if other.opcode.startswith(_EXPANDED):
            place, depth = index, depth - 1
    return place
