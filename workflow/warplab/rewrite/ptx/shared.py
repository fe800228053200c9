"""Moves a kernel's shared memory to the address in `%warplab_shared`, so that a block can hold several copies."""

import math
import re
from collections.abc import Mapping

from warplab.rewrite.ptx.parser import parse_statements
from warplab.rewrite.ptx.program import Program
from warplab.rewrite.ptx.syntax import Directive, Function, Instruction, Statement, spell, type_bits

# Of each copy. It is that of the widest load. A copy that needs more has room to begin later.
ALIGNMENT = 16


def relocate_shared(program: Program, dynamic_bytes: Mapping[int | None, int]) -> int:
    """Returns the bytes of one copy. `dynamic_bytes` are by OpenCL's `__local` parameter, or by None for CUDA's."""
    functions = program.module.functions
    used = {token for function in functions for instruction in function.instructions for token in instruction.tokens}
    declarations = [s for s in (*program.module.items, *(s for f in functions for s in f.body or [])) if _is_shared(s)]
    offsets, total, alignment = {}, 0, ALIGNMENT
    for declaration in declarations:
        assert isinstance(declaration, Directive)
        if used.isdisjoint(declaration.declared_names):
            continue
        alignment = max(alignment, own := _alignment(declaration))
        if not declaration.has(".extern"):
            start = offsets[declaration.declared_names[0]] = _aligned(total, own)
            total = start + _aligned(_size_bytes(declaration))
    total = _aligned(total, alignment) if any(dynamic_bytes.values()) else total
    offsets |= {d.declared_names[0]: total for d in declarations if isinstance(d, Directive) and d.has(".extern")}
    parameters = {}
    for index, nbytes in dynamic_bytes.items():
        if index is not None:
            parameters[program.entry.params[index].declared_names[0]] = total
        total += _aligned(nbytes)
    program.entry.params = [param for index, param in enumerate(program.entry.params) if index not in dynamic_bytes]
    program.module.items = [item for item in program.module.items if not _is_shared(item)]
    for function in functions:
        kept = (statement for statement in function.body or [] if not _is_shared(statement))
        function.body = [
            new for old in kept for new in _relocated(program, function, old, offsets, parameters, alignment)
        ]
    return total + alignment - ALIGNMENT


def _is_shared(statement: Statement | Function) -> bool:
    return isinstance(statement, Directive) and statement.has(".shared") and bool(statement.declared_names)


def _aligned(nbytes: int, alignment: int = ALIGNMENT) -> int:
    return -(-nbytes // alignment) * alignment


def _alignment(declaration: Directive) -> int:
    stated = re.search(r"\.align (\w+)", " ".join(declaration.tokens))
    return int(stated[1], 0) if stated else ALIGNMENT


def _size_bytes(declaration: Directive) -> int:
    text = " ".join(declaration.tokens)
    counts = [*re.findall(r"\[ (\w+) \]", text), *re.findall(r"\.v(\d)\b", text)]
    assert declaration.scalar_type is not None
    return declaration.scalar_type[1] // 8 * math.prod(int(count, 0) for count in counts)


def _relocated(
    program: Program,
    function: Function,
    old: Statement,
    offsets: Mapping[str, int],
    parameters: Mapping[str, int],
    alignment: int,
) -> list[Statement]:
    if not isinstance(old, Instruction):
        return [old]
    names = [token for token in old.tokens if token in offsets or token in parameters]
    if not names:
        return [old]
    operand = next(operand for operand in old.operands if names[0] in operand)
    bits = (type_bits(old.opcode) or ("u", 32))[1]
    before, further = "", ""
    if names[0] in parameters and old.opcode.startswith("ld.param") and len(operand) == 3:
        new = Instruction(f"mov.u{bits}", (old.operands[0], (f"%warplab_address{bits}",)), old.guard)
    elif len(names) == 1 and operand[0] == "[" and "shared" in old.opcode:
        new = _with_operand(old, operand, tuple("%warplab_address32" if t == names[0] else t for t in operand))
    elif len(names) == 1 and operand[0] == "[" and old.operation in ("ld", "st", "atom", "red"):
        new = _with_operand(old, operand, tuple("%warplab_address64" if t == names[0] else t for t in operand))
        before = "cvta.shared.u64 %warplab_address64, %warplab_address64;"
    elif operand[0] == names[0] and "[" not in operand and old.operation in ("mov", "cvta"):
        new, further = _with_operand(old, operand, (f"%warplab_address{bits}",)), spell(operand[1:])
    else:
        raise program.refusal(function, old, "names shared memory in a way that cannot be moved")
    start = "%warplab_shared" if alignment == ALIGNMENT else "%warplab_address32"
    rounding = f"add.u32 {start}, %warplab_shared, {alignment - 1}; and.b32 {start}, {start}, {-alignment};"
    return parse_statements(f"""{{
        .reg .b32 %warplab_address32; .reg .b64 %warplab_address64;
        {rounding * (alignment > ALIGNMENT)}
        add.u32 %warplab_address32, {start}, {({**offsets, **parameters})[names[0]]}{further};
        cvt.u64.u32 %warplab_address64, %warplab_address32;
        {before} {new}
    }}""")


def _with_operand(instruction: Instruction, old: tuple[str, ...], new: tuple[str, ...]) -> Instruction:
    operands = tuple(new if operand == old else operand for operand in instruction.operands)
    return Instruction(instruction.opcode, operands, instruction.guard)
