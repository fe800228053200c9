"""What one instruction does to memory."""

from typing import Literal, NamedTuple

from warplab.instrument.check.ptx.regions import SPACES
from warplab.rewrite.ptx.origins import integer_in, split_address
from warplab.rewrite.ptx.sites import NO_ACCESS, size_bytes
from warplab.rewrite.ptx.syntax import Instruction

_KINDS: dict[str, Literal["load", "store", "atomic"]] = {
    **dict.fromkeys(("ld", "ldu"), "load"),
    **dict.fromkeys(("atom", "red"), "atomic"),
    "st": "store",
}
_ONLY_READ = ("ldmatrix", "wmma.load", "cp.async.bulk.prefetch")
_ONLY_HINT = ("prefetch", "createpolicy", "applypriority", "discard", "fence")


class Touch(NamedTuple):
    # Which operand has the address.
    operand: int
    kind: Literal["load", "store", "atomic"]
    # As PTX calls it; None for a generic address.
    space: str | None
    nbytes: int


def words_of(instruction: Instruction) -> list[str]:
    return [word.partition("::")[0] for word in instruction.opcode.split(".")]


def address_operands(instruction: Instruction) -> list[int]:
    """An image's brackets hold a handle."""
    is_image = instruction.operation in NO_ACCESS and not instruction.opcode.startswith(_ONLY_HINT)
    if is_image or "param" in words_of(instruction):
        return []
    return [place for place, operand in enumerate(instruction.operands) if operand[0] == "["]


def touches_of(instruction: Instruction) -> list[Touch] | None:
    """None for an access whose bytes are not known, or that a warp makes as one and no thread can leave out."""
    places, words = address_operands(instruction), words_of(instruction)
    if not places or instruction.opcode.startswith(_ONLY_HINT):
        return []
    if "::cluster" in instruction.opcode or any(split_address(instruction.operands[p])[1] is None for p in places):
        return None
    if instruction.operation in _KINDS and len(places) == 1 and (nbytes := size_bytes(words)):
        return [Touch(places[0], _KINDS[instruction.operation], next((w for w in words if w in SPACES), None), nbytes)]
    if is_asynchronous_copy(instruction):
        nbytes, *read = (integer_in(operand) or 0 for operand in instruction.operands[2:4])
        # It may be told to read less, or nothing, from an address that is not valid.
        return [Touch(0, "store", "shared", nbytes), *[Touch(1, "load", "global", nbytes)] * (read in ([], [nbytes]))]
    return None


def is_asynchronous_copy(instruction: Instruction) -> bool:
    return instruction.opcode.startswith(("cp.async.ca", "cp.async.cg"))


def is_barrier_object(instruction: Instruction) -> bool:
    return instruction.opcode.startswith(("mbarrier", "cp.async.mbarrier"))


def may_write(instruction: Instruction) -> bool:
    return instruction.operation != "ld" and not instruction.opcode.startswith(_ONLY_READ)
