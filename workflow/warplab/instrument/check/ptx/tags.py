"""Keeps a pointer's region in its upper bits, so that it is known past calls, structs and choices made at run time."""

from collections.abc import Iterable, Mapping

from warplab.instrument.check.ptx import writer
from warplab.instrument.check.ptx.calls import Unit
from warplab.instrument.check.ptx.regions import Place
from warplab.rewrite.ptx.dataflow import results_of
from warplab.rewrite.ptx.origins import FRAME_POINTERS
from warplab.rewrite.ptx.syntax import Instruction

MAX_TAG = (1 << 63 - writer.TAG_AT) - 1
_NEED_PLAIN_ADDRESSES = ("cvta.to.", "isspacep", "mapa", "getctarank")
# The driver reads these when an `assert` fails, and knows nothing of tags.
_LITERALS = ("$str", "__unnamed")


def registered(places: Iterable[Place]) -> str:
    """Tells the runtime where these regions start."""
    code = (
        writer.start_of(place, "%warplab_start", True) + writer.runtime_call("place", place.number, "%warplab_start")
        for place in {place.number: place for place in places}.values()
    )
    return f"{{ .reg .b64 %warplab_start; {''.join(code)} }}"


def with_tags(unit: Unit, position: int, instruction: Instruction, places: Mapping[str, Place]) -> str | None:
    """What takes the place of an instruction that makes a pointer, or that must not see a tag."""
    own = unit.flow.code[position]
    if instruction.opcode.startswith(("cvta.to.global", "cvta.global")):
        # Global addresses are their own generic ones, so the tag can stay.
        instruction = Instruction("mov.u64", instruction.operands, instruction.guard)
    elif instruction.opcode.startswith(_NEED_PLAIN_ADDRESSES) and unit.flow.register_bits(own.operands[1][0]) == 64:
        plain = writer.with_operand(instruction, 1, ("%warplab_plain",))
        return (
            f"{{ .reg .b64 %warplab_plain; {writer.untagged('%warplab_plain', instruction.operands[1][0])} {plain} }}"
        )
    place = places.get(results_of(own)[0]) if results_of(own) else None
    if place is None or place.number > MAX_TAG or place.symbol.startswith(_LITERALS) or not _is_root(unit, own, place):
        return str(instruction) if own.operation == "cvta" else None
    pointer = instruction.operands[0][0]
    code = registered([place]) if place.space == "local" else ""
    code += f"{writer.unguarded(instruction)} or.b64 {pointer}, {pointer}, {place.number << writer.TAG_AT};"
    return writer.under_guard(instruction, code)


def _is_root(unit: Unit, instruction: Instruction, place: Place) -> bool:
    if place.space == "local":
        is_variable = instruction.operation == "add" and instruction.operands[1][0] == FRAME_POINTERS[0]
        # Another call of a recursive function would move the region.
        return is_variable and "+" in place.region.scope and not unit.is_recursive
    if place.space is None:
        return instruction.operation == "ld"
    return instruction.operation == "cvta" and ".to." not in instruction.opcode
