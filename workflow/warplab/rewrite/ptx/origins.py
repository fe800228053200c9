"""Which parameter or variable each register points into, and how far it is known to be aligned."""

from collections.abc import Collection, Mapping
from typing import Literal, NamedTuple

from warplab.rewrite.ptx.dataflow import Dataflow, names_in
from warplab.rewrite.ptx.syntax import Instruction, Tokens

FRAME_POINTERS = ("%SP", "%SPL")
_MAX_ALIGNMENT = 256


class Origin(NamedTuple):
    symbol: str
    # Of one variable within a function's frame.
    offset: int | None = None


# A number may be an index, or a pointer that was loaded.
_Fact = Origin | Literal["number", "mixed"]


def integer_in(operand: Tokens) -> int | None:
    try:
        return int("".join(operand).removeprefix("+").removesuffix("U"), 0)
    except ValueError:
        return None


def split_address(operand: Tokens) -> tuple[str, int | None]:
    """The base and offset of `[base+offset]`. The offset is None if it is an expression."""
    base, *offset = operand[1 : operand.index("]")]
    return base, integer_in(tuple(offset)) if offset else 0


def find_origins(
    flow: Dataflow, parameters: Collection[str], variables: Collection[str], in_frames: Collection[Origin]
) -> dict[str, Origin]:
    """Of the registers that have only one, and of the variables themselves."""

    def of(operand: Tokens, facts: Mapping[str, _Fact]) -> _Fact:
        if operand[0] in variables:
            return Origin(operand[0])
        own = {facts.get(name, "number") for name in names_in(operand)} or {"number"}
        return own.pop() if len(own) == 1 and (len(operand) == 1 or own == {"number"}) else "mixed"

    def transfer(instruction: Instruction, facts: Mapping[str, _Fact]) -> _Fact:
        operation, operands = instruction.operation, instruction.operands[1:]
        if any(operand[0] == "[" for operand in operands):
            is_pointer = ".param" in instruction.opcode and operands[0][1] in parameters and len(operands[0]) == 3
            return Origin(operands[0][1]) if is_pointer and instruction.opcode.endswith("64") else "number"
        sources = [of(operand, facts) for operand in operands[: 2 if operation == "selp" else None]]
        pointers = [source for source in sources if source != "number"]
        constant = integer_in(operands[-1]) if operands else None
        if not pointers or operation == "setp" or (operation == "and" and 0 <= (constant or -1) < _MAX_ALIGNMENT):
            return "number"
        first = pointers[0]
        if not isinstance(first, Origin) or len(instruction.operands[0]) > 1:
            return "mixed"
        if operation == "add" and operands[0][0] in FRAME_POINTERS and Origin(first.symbol, constant) in in_frames:
            return Origin(first.symbol, constant)
        if operation in ("sub", "selp") and sources == [first, first]:
            return "number" if operation == "sub" else first
        place = {"mov": 0, "cvta": 0, "sub": 0, "mad": 2}.get(operation)
        if operation in ("add", "and", "or", "xor") or (operation == "cvt" and first.symbol in variables):
            place = sources.index(first)
        return first if len(pointers) == 1 and place is not None and sources[place] == first else "mixed"

    facts: dict[str, _Fact] = flow.solve(transfer, lambda old, new: old if old == new else "mixed")
    registers = {name: fact for name, fact in facts.items() if isinstance(fact, Origin)}
    return {name: Origin(name) for name in variables} | registers


def alignment_of(number: int) -> int:
    return min(number & -number or _MAX_ALIGNMENT, _MAX_ALIGNMENT)


def find_alignments(flow: Dataflow, known: Mapping[str, int]) -> dict[str, int]:
    """A power of two that divides each register. `known` has those of variables, and of what parameters hold."""

    def transfer(instruction: Instruction, facts: Mapping[str, int]) -> int:
        operation, operands = instruction.operation, instruction.operands[1:]
        if len(instruction.operands[0]) > 1 or ".hi" in instruction.opcode or ".f" in instruction.opcode:
            return 1
        if operation == "ld":
            return known.get(operands[0][1], 1) if ".param" in instruction.opcode and len(operands[0]) == 3 else 1
        numbers = [integer_in(operand) for operand in operands]
        own = [
            alignment_of(number) if number is not None else (facts.get(o[0]) or known.get(o[0], 1)) ** (len(o) == 1)
            for o, number in zip(operands, numbers, strict=True)
        ]
        if ".sat" in instruction.opcode or instruction.opcode.startswith(("addc", "subc", "madc")):
            return 1
        if operation in ("mov", "cvta", "cvt", "neg", "add", "sub", "or", "xor", "min", "max", "selp"):
            return min(own[:2])
        if operation in ("mul", "mad"):
            return min(own[0] * own[1], *own[2:], _MAX_ALIGNMENT)
        if operation == "shl":
            return min(own[0] << min(numbers[1] or 0, 8), _MAX_ALIGNMENT)
        return max(own) if operation == "and" else 1

    return {**known, **flow.solve(transfer, min)}
