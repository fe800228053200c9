"""Matrix fragments and copies whose size is in a register. Only their first and last units are checked, for bounds."""

import re
from typing import Literal, NamedTuple

from warplab.instrument.check.ptx.regions import SPACES
from warplab.instrument.check.ptx.touches import Touch, address_operands, is_asynchronous_copy, words_of
from warplab.rewrite.ptx.dataflow import Dataflow
from warplab.rewrite.ptx.origins import integer_in, split_address
from warplab.rewrite.ptx.syntax import Instruction

# The register that a span's code leaves its size in. A thread that touches nothing has 0 there.
BYTES = "%warplab_bytes"
_FRAGMENT = re.compile(r"wmma\.(?:load|store)\.([abcd])\..*\bm(\d+)n(\d+)k(\d+)\..*?(\d+)")
_ROWS = re.compile(r"(?:ld|st)matrix\.(?=.*\bm8n8\b).*\bx(\d)\b.*\.b16")
_BULK = re.compile(r"cp\.async\.bulk\.(shared|global)(?:::\w+)?\.(shared|global)\b(?!.*cp_mask).*")
# Of one function. A fully unrolled product has thousands, whose checks would take minutes to assemble.
MAX_FRAGMENTS = 256
_ROW_BYTES = _BULK_UNIT_BYTES = 16


class Span(NamedTuple):
    unit: Touch
    size_code: str


def find_spans(flow: Dataflow) -> dict[int, list[Span]]:
    """By the place of each instruction that has any."""
    fragments = [position for position, own in flow.code.items() if _FRAGMENT.fullmatch(own.opcode)]
    left_out = set(fragments[MAX_FRAGMENTS:])
    return {place: spans for place in flow.code if place not in left_out and (spans := _spans_of(flow, place))}


def _spans_of(flow: Dataflow, position: int) -> list[Span]:
    instruction = flow.body[position]
    assert isinstance(instruction, Instruction)
    places, words = address_operands(instruction), words_of(instruction)
    if not places or any(split_address(instruction.operands[place])[1] is None for place in places):
        return []
    kind: Literal["load", "store"] = "load" if places[0] else "store"
    space, operands = next((word for word in words if word in SPACES), None), [*map("".join, instruction.operands)]
    if fragment := _FRAGMENT.fullmatch(instruction.opcode):
        m, n, k, bits = map(int, fragment.groups()[1:])
        lines, width = {"a": (m, k), "b": (k, n)}.get(fragment[1], (m, n))[:: 1 if "row" in words else -1]
        code = f"mad.wide.u32 {BYTES}, {''.join(operands[2:]) or width}, {lines - 1}, {width};"
        code += f"mul.lo.u64 {BYTES}, {BYTES}, {bits}; shr.u64 {BYTES}, {BYTES}, 3;"
        return [Span(Touch(places[0], kind, space, max(bits // 8, 1)), code)]
    if rows := _ROWS.fullmatch(instruction.opcode):
        # Each of the first lanes names a row, and the others' addresses are ignored.
        code = "{ .reg .b32 %warplab_lane; .reg .pred %warplab_has_row; mov.u32 %warplab_lane, %laneid;"
        code += f"setp.lt.u32 %warplab_has_row, %warplab_lane, {8 * int(rows[1])};"
        code += f"selp.b64 {BYTES}, {_ROW_BYTES}, 0, %warplab_has_row; }}"
        return [Span(Touch(places[0], kind, space, _ROW_BYTES), code)]
    if (bulk := _BULK.fullmatch(instruction.opcode)) and "multicast" not in words:
        units = [Touch(0, "store", bulk[1], _BULK_UNIT_BYTES), Touch(1, "load", bulk[2], _BULK_UNIT_BYTES)]
        return [Span(unit, f"mul.wide.u32 {BYTES}, {operands[2]}, 1;") for unit in units]
    if is_asynchronous_copy(instruction) and len(operands) > 3:
        return _partial_read(instruction, flow.register_bits(flow.code[position].operands[3][0]))
    return []


def _partial_read(copy: Instruction, register_bits: int | None) -> list[Span]:
    """Its fourth operand is how much to read, whether to read nothing, or a cache policy."""
    whole, read = ("".join(operand) for operand in copy.operands[2:4])
    if integer_in(copy.operands[3]) == integer_in(copy.operands[2]):
        return []
    if "cache_hint" in copy.opcode and len(copy.operands) == 4:
        code = f"mov.u64 {BYTES}, {whole};"
    elif register_bits == 32 or integer_in(copy.operands[3]) is not None:
        code = f"mul.wide.u32 {BYTES}, {read}, 1;"
    else:
        code = f"selp.b64 {BYTES}, 0, {whole}, {read};"
    return [Span(Touch(1, "load", "global", 1), code)]


def after_refusal(instruction: Instruction, is_allowed: str) -> str:
    """A bulk copy that is not made still counts at its barrier, where threads would otherwise wait for ever."""
    if "complete_tx" not in instruction.opcode or "shared::cluster.shared" in instruction.opcode:
        return ""
    nbytes, barrier = ("".join(operand) for operand in instruction.operands[2:4])
    return f"@!{is_allowed} mbarrier.complete_tx.relaxed.cta.shared.b64 {barrier}, {nbytes};"
