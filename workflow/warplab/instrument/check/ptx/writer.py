"""Writes the PTX that goes around one function's instructions."""

from dataclasses import replace
from itertools import count

from warplab.instrument.check.ptx.calls import Unit
from warplab.instrument.check.ptx.regions import Place
from warplab.rewrite.ptx.dataflow import Dataflow
from warplab.rewrite.ptx.origins import split_address
from warplab.rewrite.ptx.syntax import Instruction, Tokens, type_bits

THREAD = "%warplab_thread"
# A tagged pointer has its region's number above these bits, which no address uses.
TAG_AT = 48
_labels = count()


def runtime_call(name: str, *arguments: str | int, result: str | None = None) -> str:
    """Every parameter of the runtime has 64 bits, and the first is the thread's state."""
    names = [f"warplab_argument{place}" for place in range(len(arguments) + 1)]
    code = "".join(
        f".param .b64 {own}; st.param.b64 [{own}], {value};"
        for own, value in zip(names, (THREAD, *arguments), strict=True)
    )
    call = f"warplab_ptx_{name}, ({', '.join(names)});"
    if result is None:
        return f"{{ {code} call {call} }}"
    code += f".param .b64 warplab_result; call (warplab_result), {call}"
    return f"{{ {code} ld.param.b64 {result}, [warplab_result]; }}"


def only_if(condition: str, code: str) -> str:
    """`condition` is a predicate, which may start with `!`."""
    label = f"$warplab_past{next(_labels)}"
    negated = condition[1:] if condition.startswith("!") else f"!{condition}"
    return f"@{negated} bra {label}; {code} {label}:"


def under_guard(instruction: Instruction, code: str) -> str:
    return only_if("".join(instruction.guard), f"{{ {code} }}") if instruction.guard else f"{{ {code} }}"


def unguarded(instruction: Instruction) -> Instruction:
    return replace(instruction, guard=())


def with_operand(instruction: Instruction, place: int, operand: Tokens) -> Instruction:
    return replace(instruction, operands=(*instruction.operands[:place], operand, *instruction.operands[place + 1 :]))


def untagged(target: str, source: str) -> str:
    return f"and.b64 {target}, {source}, {(1 << TAG_AT) - 1};"


def start_of(place: Place, target: str, is_generic: bool) -> str:
    if place.space is None:
        code = f"ld.param.u64 {target}, [{place.symbol}];"
    else:
        code = f"mov.u64 {target}, {place.symbol};" + f"cvta.{place.space}.u64 {target}, {target};" * is_generic
    return code + f"add.s64 {target}, {target}, {place.offset_bytes};" * bool(place.offset_bytes)


def address_into(target: str, flow: Dataflow, place: int, operand: int, instruction: Instruction) -> str:
    """The whole address, in 64 bits. A sum of 32 bits wraps, and one below zero stays below it."""
    base, offset = split_address(instruction.operands[operand])
    if flow.register_bits(flow.code[place].operands[operand][1]) != 32:
        return f"mov.u64 {target}, {base}; add.s64 {target}, {target}, {offset};"
    return f"{{ .reg .b32 %warplab_sum; add.s32 %warplab_sum, {base}, {offset}; cvt.s64.s32 {target}, %warplab_sum; }}"


def elements(operand: Tokens) -> list[str]:
    return "".join(token for token in operand if token not in "{}").split(",")


def element_bits(instruction: Instruction) -> int:
    return (type_bits(instruction.opcode.replace(".bf16", ".f16")) or ("b", 128))[1]


def bits_into(target: str, unit: Unit, place: int, operand: int, lane: int) -> str:
    """One of the numbers that an instruction moves, in the low bits of 64."""
    instruction = (unit.function.body or [])[place]
    assert isinstance(instruction, Instruction)
    value, bits = elements(instruction.operands[operand])[lane], element_bits(instruction)
    held = unit.flow.register_bits(elements(unit.flow.code[place].operands[operand])[lane]) or max(bits, 16)
    if held > 64 or value == "_":
        return f"mov.b64 {target}, 0;"
    kind = "f" if value[:2] in ("0f", "0F", "0d", "0D") else "b"
    code = f"{{ .reg .b{held} %warplab_bits; mov.{kind}{held} %warplab_bits, {value};"
    code += f"{'mov.b64' if held == 64 else f'cvt.u64.u{held}'} {target}, %warplab_bits; }}"
    return code + f"and.b64 {target}, {target}, {2**bits - 1};" * (bits < held)
