"""The arithmetic in PTX, and the line of the user's that each instruction stands for."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from warplab.rewrite.base import Location
from warplab.rewrite.ptx.blocks import find_blocks
from warplab.rewrite.ptx.costs import instruction_cost
from warplab.rewrite.ptx.program import Program
from warplab.rewrite.ptx.sites import find_accesses
from warplab.rewrite.ptx.syntax import Directive, Function, Instruction, Tokens, type_bits
from warplab.workload.includes import with_includes

_ARITHMETIC = dict.fromkeys(("add", "sub", "mul", "min", "max"), 1) | {"mad": 2, "fma": 2}
_INTEGER = dict.fromkeys(("addc", "subc", "mul24", "and", "or", "xor", "not", "shl", "shr", "shf", "lop3"), 1)
_INTEGER |= dict.fromkeys(("prmt", "bfe", "bfi", "popc", "clz", "brev"), 1)
_INTEGER |= {"madc": 2, "mad24": 2, "sad": 2, "dp2a": 4, "dp4a": 8}
_SPECIAL = {"div", "rem", "rcp", "rsqrt", "sqrt", "ex2", "lg2", "sin", "cos", "tanh"}
# The threads that share one product of matrices.
_MATRIX_THREADS = {"mma": 32, "wmma": 32, "wgmma": 128}
# By the type of the factors; any other is of 16 bits.
_MATRIX_KINDS = {"tf32": "tf32", "f64": "f64"} | dict.fromkeys(("s8", "u8", "s4", "u4", "b1", "e4m3", "e5m2"), "s8")


def operations_of(instruction: Instruction) -> dict[str, int]:
    """For one thread. A multiply-add is two; moves, conversions and comparisons are none."""
    operation, words = instruction.operation, instruction.opcode.split(".")
    if operation in _MATRIX_THREADS:
        shape = re.search(r"\.m(\d+)n(\d+)k(\d+)", instruction.opcode)
        if shape is None or words[1] in ("load", "store"):
            return {}
        kind = next((_MATRIX_KINDS[word] for word in words if word in _MATRIX_KINDS), "f16")
        return {f"tensor_{kind}": 2 * math.prod(map(int, shape.groups())) // _MATRIX_THREADS[operation]}
    lanes = 2 if words[-1].endswith("x2") else 1
    if operation in _SPECIAL:
        return {"special": lanes}
    # Logic on predicates has no such type.
    type_class, bits = type_bits(instruction.opcode.replace(".bf16", ".f16")) or ("", 0)
    count = (_ARITHMETIC if type_class == "f" else _ARITHMETIC | _INTEGER).get(operation, 0)
    return {f"fp{bits // lanes}" if type_class == "f" else "integer": count * lanes} if count and bits else {}


def work_by_line(program: Program) -> list[dict[Location | None, Counter[str]]]:
    """For each basic block: one thread's `steps` (instructions), operations, and `issue_PIPE` as costs.py has them."""
    blocks = find_blocks(program)
    work: list[dict[Location | None, Counter[str]]] = [defaultdict(Counter) for _ in blocks]
    for function in program.module.functions:
        starts = {span.start: block.index for block, span in blocks if block.function == function.name}
        index = None
        for position, line in enumerate(_user_lines(program, function)):
            index, statement = starts.get(position, index), (function.body or [])[position]
            if isinstance(statement, Instruction) and index is not None:
                costs = {f"issue_{pipe}": cost for pipe, cost in instruction_cost(statement).items() if pipe != "bytes"}
                work[index][line].update({"steps": 1, **operations_of(statement), **costs})
    return work


def access_lines(program: Program) -> list[Location | None]:
    """In the order of the editor's accesses."""
    lines = {function.name: list(_user_lines(program, function)) for function in program.module.functions}
    return [lines[access.function][site.position] for access, site in find_accesses(program)]


def private_array_bytes(program: Program) -> int:
    """What the kernel itself declares in each thread's local memory."""
    declared = (s for s in program.entry.body or [] if isinstance(s, Directive) and s.has(".local") and s.scalar_type)
    return sum(
        (own.scalar_type or ("b", 8))[1] // 8 * (int(own.tokens[own.tokens.index("[") + 1]) if "[" in own.tokens else 1)
        for own in declared
    )


def _user_lines(program: Program, function: Function) -> Iterator[Location | None]:
    """Of each statement. Code that was inlined from the toolkit's headers belongs to the line that calls it."""
    own = {path.resolve() for path in with_includes(program.kernel.source)}
    is_own: dict[str, bool] = {}
    known: dict[Tokens, Location | None] = {}
    line = None
    for statement, location in program.located(function):
        if program.is_ptx_file:
            line = location
        elif isinstance(statement, Directive) and statement.name == ".loc":
            if location and location.file not in is_own:
                is_own[location.file] = Path(location.file).resolve() in own
            is_foreign = location is not None and not is_own[location.file]
            caller = known.get(statement.tokens[-3:]) if "inlined_at" in statement.tokens else None
            line = known[statement.tokens[1:4]] = caller if is_foreign else location
        yield line
