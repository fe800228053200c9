"""Lists the memory accesses of PTX, and hands their addresses to a probe."""

import re
from dataclasses import replace
from typing import Any

from warplab.rewrite.base import Access
from warplab.rewrite.ptx.parser import parse_statements
from warplab.rewrite.ptx.program import Program
from warplab.rewrite.ptx.syntax import Directive, Function, Instruction, Statement, spell, type_bits

_KINDS: dict[str, Any] = {"ld": "load", "ldu": "load", "st": "store", "atom": "atomic", "red": "atomic"}
_SPACES: dict[str, Any] = {"global": "global", "shared": "shared", "const": "constant", "local": "private"}
# Their brackets hold a handle, or an address that need not be valid.
NO_ACCESS = {"tex", "tld4", "txq", "suld", "sust", "sured", "suq", "prefetch", "prefetchu", "createpolicy"}
_ADDRESS = "%warplab_address"


def find_accesses(program: Program) -> list[tuple[Access, int]]:
    """Each access, with its place in its function's body. Bulk copies and matrix loads have no size."""
    found: list[tuple[Access, int]] = []
    for function in program.module.functions:
        for position, (statement, location) in enumerate(program.located(function)):
            if not isinstance(statement, Instruction) or statement.operation in NO_ACCESS:
                continue
            words = [word.partition("::")[0] for word in statement.opcode.split(".")]
            addresses = [place for place, operand in enumerate(statement.operands) if operand[0] == "["]
            if addresses and "param" not in words:
                kind = _KINDS.get(statement.operation, "load" if addresses[0] else "update")
                space: Any = next((_SPACES[word] for word in words if word in _SPACES), "generic")
                nbytes = size_bytes(words) if statement.operation in _KINDS and len(addresses) == 1 else 0
                access = Access(len(found), function.name, location, kind, space, nbytes, str(statement))
                found.append((access, position))
    return found


def size_bytes(words: list[str]) -> int:
    lanes = next((int(word[1:]) for word in words if re.fullmatch(r"v\d", word)), 1)
    return lanes * (type_bits(".".join(words).replace(".bf16", ".f16")) or ("b", 0))[1] // 8


def with_probe(program: Program, function: Function, access: Access, position: int, probe: str) -> list[Statement]:
    """What takes the place of the access."""
    instruction = (function.body or [])[position]
    assert isinstance(instruction, Instruction)
    if not probe.strip():
        return [instruction]
    place = next(place for place, operand in enumerate(instruction.operands) if operand[0] == "[")
    base, *offset = instruction.operands[place][1 : instruction.operands[place].index("]")]
    is_narrow = _register_bits(function, position, base) == 32
    code = f"{'cvt.u64.u32' if is_narrow else 'mov.u64'} {_ADDRESS}, {base};"
    if offset:
        code += f"add.s64 {_ADDRESS}, {_ADDRESS}, {spell(offset).removeprefix('+')};"
        # The sum of a narrow address and its offset wraps.
        code += f"and.b64 {_ADDRESS}, {_ADDRESS}, 0xffffffff;" * is_narrow
    if access.space == "generic" and (space := _variable_space(program, function, base)):
        code += f"cvta.{space}.u64 {_ADDRESS}, {_ADDRESS};"
    operands = (*instruction.operands[:place], ("[", _ADDRESS, "]"), *instruction.operands[place + 1 :])
    code = f"{{ .reg .b64 {_ADDRESS}; {code} {probe}\n{replace(instruction, operands=operands, guard=())} }}"
    if instruction.guard:
        label = f"$warplab_past{access.index}"
        code = f"@{'!' * (len(instruction.guard) == 1)}{instruction.guard[-1]} bra {label}; {code} {label}:"
    return parse_statements(code)


def _register_bits(function: Function, position: int, name: str) -> int | None:
    """By its nearest declaration, which may be of a family such as `%r<9>`."""
    for statement in reversed((function.body or [])[:position]):
        if isinstance(statement, Directive) and statement.has(".reg") and statement.scalar_type:
            suffix = r"\d+" if "<" in statement.tokens else ""
            if any(re.fullmatch(re.escape(own) + f"({suffix})?", name) for own in statement.declared_names):
                return statement.scalar_type[1]
    return None


def _variable_space(program: Program, function: Function, name: str) -> str | None:
    for item in (*(function.body or []), *program.module.items):
        if isinstance(item, Directive) and name in item.declared_names:
            return next((space for space in _SPACES if item.has(f".{space}")), None)
    return None
