"""Estimates the machine instructions that each basic block of PTX becomes, by the pipe that they go to."""

from collections import Counter

from warplab.rewrite.ptx.blocks import find_blocks
from warplab.rewrite.ptx.opcodes import is_copy_to_shared
from warplab.rewrite.ptx.program import Program
from warplab.rewrite.ptx.syntax import Instruction, type_bits

# Every instruction counts in `all`.
PIPES = ("all", "integer", "special", "double", "memory")
_FREE = {"mov", "cvta", "not", "neg", "abs"}
_INTEGER = {"setp", "selp", "min", "max", "shf", "prmt", "bfe", "bfi", "lop3", "shr"}
# The assembler often folds two of these into one, or sends one to the multiplier.
_FOLDED = {"add", "sub", "and", "or", "xor", "shl"}
_SPECIAL = {"rcp", "rsqrt", "sqrt", "ex2", "lg2", "sin", "cos", "tanh", "popc", "clz", "brev"}
_MEMORY = {"ld", "ldu", "st", "atom", "red", "shfl"}
# In a division or a square root that is rounded, and in the integer division whose divisor is at hand.
_EXPANSION = 8
_SECTOR_BYTES = 32


def block_costs(program: Program) -> list[Counter[str]]:
    """Under `bytes` is the most that a thread can make DRAM move."""
    blocks = find_blocks(program)
    costs: list[Counter[str]] = [Counter() for _ in blocks]
    for function in program.module.functions:
        starts = {span.start: block.index for block, span in blocks if block.function == function.name}
        index = None
        for position, statement in enumerate(function.body or []):
            index = starts.get(position, index)
            if isinstance(statement, Instruction) and index is not None:
                costs[index].update(instruction_cost(statement))
    return costs


def instruction_cost(instruction: Instruction) -> dict[str, float]:
    operation, words = instruction.operation, set(instruction.opcode.split("."))
    type_class, bits = type_bits(instruction.opcode) or ("b", 32)
    halves = 2 if bits == 64 and type_class != "f" else 1
    is_plain_conversion = operation == "cvt" and not words & {"f16", "f32", "f64"}
    if operation in _FREE or is_plain_conversion or words & {"param", "const"}:
        return {}
    if is_copy_to_shared(instruction) or operation in ("ldmatrix", "stmatrix"):
        return {"all": 1, "memory": 1, "bytes": _SECTOR_BYTES * (operation == "cp")}
    if operation in _MEMORY:
        lanes = next((count for count in (2, 4, 8) if f"v{count}" in words), 1)
        is_global = operation != "shfl" and not words & {"shared", "local"}
        # The assembler joins neighbouring accesses to shared memory, up to 16 bytes.
        share = min(lanes * bits / 128, 1) if "shared" in words and operation in ("ld", "st") else 1
        return {"all": share, "memory": share, "bytes": max(lanes * bits // 8, _SECTOR_BYTES) * is_global}
    if operation in ("div", "rem") or (operation in _SPECIAL and "rn" in words):
        return {"all": _EXPANSION * halves, "special": 1}
    if operation in _SPECIAL:
        return {"all": 1, "special": 1}
    if (type_class, bits) == ("f", 64):
        return {"all": 1, "double": 1}
    if operation in _FOLDED and type_class != "f":
        return {"all": halves * 0.6, "integer": halves * 0.4}
    return {"all": halves, "integer": halves} if operation in _INTEGER else {"all": 1}
