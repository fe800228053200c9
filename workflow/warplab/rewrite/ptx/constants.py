"""Turns loads of a kernel parameter into constants."""

import re

from warplab.rewrite.ptx.syntax import Directive, Function, Instruction, Statement, type_bits


def bind_loads(entry: Function, name: str, value: bytes) -> None:
    """A load that is not recognised stays, and reads the same value: the argument is still passed."""
    # Registers are looked up as declared last, which is right for nested scopes in any compiler's output.
    register_bits: dict[str, int] = {}
    body: list[Statement] = []
    for statement in entry.body or []:
        if isinstance(statement, Directive) and statement.has(".reg") and statement.scalar_type:
            register_bits |= dict.fromkeys(statement.declared_names, statement.scalar_type[1])
        moves = _as_moves(statement, name, value, register_bits) if isinstance(statement, Instruction) else None
        body += moves or [statement]
    entry.body = body


def _as_moves(load: Instruction, name: str, value: bytes, register_bits: dict[str, int]) -> list[Statement] | None:
    if not load.opcode.startswith("ld.param") or (loaded_type := type_bits(load.opcode)) is None:
        return None
    address = re.fullmatch(rf"\[{re.escape(name)}(?:\+(\d+))?\]", "".join(load.operands[1]))
    if address is None:
        return None
    type_class, bits = loaded_type
    moves: list[Statement] = []
    for lane, register in enumerate(token for token in load.operands[0] if token not in "{,}"):
        width = register_bits.get(register) or register_bits.get(register.rstrip("0123456789"))
        start = int(address[1] or 0) + lane * bits // 8
        if width not in (16, 32, 64) or start + bits // 8 > len(value):
            return None
        # A load into a wider register extends by the sign of the load's type.
        number = int.from_bytes(value[start : start + bits // 8], "little", signed=type_class == "s")
        moves.append(Instruction(f"mov.b{width}", ((register,), (hex(number % 2**width),)), load.guard))
    return moves
