"""Lists the memory accesses of PTX, and hands their addresses to a probe."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from warplab.rewrite.base import Access
from warplab.rewrite.ptx.opcodes import IMAGES, is_copy_to_shared, words_of
from warplab.rewrite.ptx.origins import integer_in
from warplab.rewrite.ptx.parser import parse_statements
from warplab.rewrite.ptx.program import Program
from warplab.rewrite.ptx.scopes import register_bits
from warplab.rewrite.ptx.syntax import Directive, Function, Instruction, Statement, Tokens, spell, type_bits

_KINDS: dict[str, Any] = {"ld": "load", "ldu": "load", "st": "store", "atom": "atomic", "red": "atomic"}
_SPACES: dict[str, Any] = {"global": "global", "shared": "shared", "const": "constant", "local": "private"}
# Their brackets hold a handle, or an address that need not be valid.
NO_ACCESS = IMAGES | {"prefetch", "prefetchu", "createpolicy", "applypriority", "fence"}
_ADDRESS, _TAKES_PART = "%warplab_address", "%warplab_takes_part"
# The first lanes each name one row.
_MATRIX_ROWS = re.compile(r"(ld|st)matrix(?=.*\.m8n8).*\.x(\d)")
_ROW_BYTES = 16


class Site(NamedTuple):
    """Where an access is: in its function's body, and among its instruction's operands."""

    position: int
    operand: int
    # Sets `_TAKES_PART`, where not every thread that runs the instruction makes the access.
    test: str = ""


def find_accesses(program: Program) -> list[tuple[Access, Site]]:
    """A copy to shared memory is two. Bulk copies, `wmma` and whatever the editor does not know have no size."""
    found: list[tuple[Access, Site]] = []
    for function in program.module.functions:
        for position, (statement, location) in enumerate(program.located(function)):
            for kind, space, nbytes, site in _accesses_at(function, position):
                found.append((Access(len(found), function.name, location, kind, space, nbytes, str(statement)), site))
    return found


def _accesses_at(function: Function, position: int) -> Iterator[tuple[Any, Any, int, Site]]:
    instruction = (function.body or [])[position]
    if not isinstance(instruction, Instruction) or instruction.operation in NO_ACCESS | {"mov", "cvta"}:
        return
    words, operands = words_of(instruction), instruction.operands
    addresses = [place for place, operand in enumerate(operands) if "[" in operand]
    if not addresses or "param" in words:
        return
    space = next((_SPACES[word] for word in words if word in _SPACES), "generic")
    # An element such as `table[i]` has no address to hand over.
    is_plain = all(operands[place][0] == "[" for place in addresses)
    if is_plain and is_copy_to_shared(instruction):
        nbytes = integer_in(operands[2]) or 0
        yield "load", "global", nbytes, Site(position, 1, _reads_source(function, position, instruction))
        yield "store", "shared", nbytes, Site(position, 0)
    elif is_plain and (rows := _MATRIX_ROWS.match(instruction.opcode)):
        test = f".reg .b32 %warplab_lane; mov.u32 %warplab_lane, %laneid; setp.lt.u32 {_TAKES_PART}, %warplab_lane, "
        site = Site(position, addresses[0], f"{test}{8 * int(rows[2])};" * (rows[2] != "4"))
        yield _KINDS[rows[1]], space, _ROW_BYTES, site
    else:
        has_size = is_plain and instruction.operation in _KINDS and len(addresses) == 1
        kind = _KINDS.get(instruction.operation, "load" if addresses[0] else "update")
        yield kind, space, size_bytes(words) * has_size, Site(position, addresses[0])


def _reads_source(function: Function, position: int, copy: Instruction) -> str:
    """A copy fills in zeros, and its source need not be valid, if it is told to read no bytes or to ignore it."""
    options = copy.operands[3 : -1 if "cache_hint" in copy.opcode else None]
    if not options:
        return ""
    if integer_in(options[0]) is not None or register_bits(function, position, options[0][-1]):
        return f"setp.ne.u32 {_TAKES_PART}, {spell(options[0])}, 0;"
    return f"{'mov' if options[0][0] == '!' else 'not'}.pred {_TAKES_PART}, {options[0][-1]};"


def size_bytes(words: list[str]) -> int:
    lanes = next((int(word[1:]) for word in words if re.fullmatch(r"v\d", word)), 1)
    return lanes * (type_bits(".".join(words).replace(".bf16", ".f16")) or ("b", 0))[1] // 8


def with_probes(program: Program, function: Function, probes: Sequence[tuple[Access, Site, str]]) -> list[Statement]:
    """What takes the place of the instruction that makes these accesses."""
    instruction = (function.body or [])[probes[0][1].position]
    assert isinstance(instruction, Instruction)
    probes = [(access, site, probe) for access, site, probe in probes if probe.strip()]
    if not probes:
        return [instruction]
    operands, code = list(instruction.operands), f".reg .b64 {_ADDRESS};"
    for access, site, probe in probes:
        operand, register = operands[site.operand], _ADDRESS
        code += _find_address(program, function, access, site, operand)
        if site.test:
            probe = f".reg .pred {_TAKES_PART}; {site.test} @!{_TAKES_PART} bra $warplab_no_part; {{ {probe}\n}}"
            probe += "$warplab_no_part:"
        code += f"{{ {probe}\n}}" if site.test or len(probes) > 1 else f"{probe}\n"
        if site is not probes[-1][1]:
            register = f"{_ADDRESS}_of{site.operand}"
            code += f".reg .b64 {register}; mov.u64 {register}, {_ADDRESS};"
        operands[site.operand] = ("[", register, *operand[operand.index("]") :])
    code = f"{{ {code} {replace(instruction, operands=tuple(operands), guard=())} }}"
    if instruction.guard:
        label = f"$warplab_past{probes[0][0].index}"
        code = f"@{'!' * (len(instruction.guard) == 1)}{instruction.guard[-1]} bra {label}; {code} {label}:"
    return parse_statements(code)


def _find_address(program: Program, function: Function, access: Access, site: Site, operand: Tokens) -> str:
    base, *offset = operand[1 : operand.index("]")]
    is_narrow = register_bits(function, site.position, base) == 32
    code = f"{'cvt.u64.u32' if is_narrow else 'mov.u64'} {_ADDRESS}, {base};"
    if offset:
        code += f"add.s64 {_ADDRESS}, {_ADDRESS}, {spell(offset).removeprefix('+')};"
        # The sum of a narrow address and its offset wraps.
        code += f"and.b64 {_ADDRESS}, {_ADDRESS}, 0xffffffff;" * is_narrow
    if access.space == "generic" and (space := _variable_space(program, function, base)):
        code += f"cvta.{space}.u64 {_ADDRESS}, {_ADDRESS};"
    return code


def _variable_space(program: Program, function: Function, name: str) -> str | None:
    for item in (*(function.body or []), *program.module.items):
        if isinstance(item, Directive) and name in item.declared_names:
            return next((space for space in _SPACES if item.has(f".{space}")), None)
    return None
