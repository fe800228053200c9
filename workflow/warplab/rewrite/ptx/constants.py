"""Turns loads of a kernel parameter into constants."""

import re

from warplab.rewrite.ptx.scopes import register_bits
from warplab.rewrite.ptx.syntax import Function, Instruction, Statement, type_bits


def bind_loads(entry: Function, name: str, value: bytes) -> None:
    """A load that is not recognised stays, and reads the same value: the argument is still passed."""
    body = enumerate(entry.body or [])
    entry.body = [new for position, old in body for new in _as_moves(entry, position, name, value) or [old]]


def _as_moves(entry: Function, position: int, name: str, value: bytes) -> list[Statement] | None:
    load = (entry.body or [])[position]
    if not isinstance(load, Instruction) or not load.opcode.startswith("ld.param"):
        return None
    address = re.fullmatch(rf"\[{re.escape(name)}(?:\+(0|[1-9]\d*))?\]", "".join(load.operands[1]))
    is_vector_register = ".v" in load.opcode and len(load.operands[0]) == 1
    if address is None or is_vector_register or (loaded_type := type_bits(load.opcode)) is None:
        return None
    type_class, bits = loaded_type
    moves: list[Statement] = []
    for lane, register in enumerate(token for token in load.operands[0] if token not in "{,}"):
        width = register_bits(entry, position, register)
        start = int(address[1] or 0) + lane * bits // 8
        if width not in (16, 32, 64) or start + bits // 8 > len(value):
            return None
        # A load into a wider register extends by the sign of the load's type.
        number = int.from_bytes(value[start : start + bits // 8], "little", signed=type_class == "s")
        moves.append(Instruction(f"mov.b{width}", ((register,), (hex(number % 2**width),)), load.guard))
    return moves
