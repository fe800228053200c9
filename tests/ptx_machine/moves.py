"""Moves, comparisons and selections, in C."""

from ptx_machine.declarations import is_float, width
from ptx_machine.floats import convert, source

_ORDERED = {"eq": "a == b", "ne": "a < b || a > b", "lt": "a < b", "le": "a <= b", "gt": "a > b", "ge": "a >= b"}
_COMPARISONS = {
    **_ORDERED,
    **{f"{name}u": f"{code} || a != a || b != b" for name, code in _ORDERED.items()},
    **{"lo": "a < b", "ls": "a <= b", "hi": "a > b", "hs": "a >= b"},
    **{"num": "a == a && b == b", "nan": "a != a || b != b"},
}
_COMBINATIONS = {"and": "&", "or": "|", "xor": "^"}


def _move(op):
    op.allow("v[24]")
    targets, sources = op.elements(0), op.elements(1)
    if len(targets) == len(sources):
        return "".join(op.set_bits(t, op.type, op.bits(s, op.type)) for t, s in zip(targets, sources, strict=True))
    whole, bits = f"u{width(op.type)}", width(op.type) // max(len(targets), len(sources))
    if len(targets) == 1:
        parts = (f"({whole}){op.bits(part, f'b{bits}')} << {bits * index}" for index, part in enumerate(sources))
        return op.set_bits(0, op.type, " | ".join(parts))
    parts = (op.set_bits(part, f"b{bits}", f"whole >> {bits * index}") for index, part in enumerate(targets))
    return f"{whole} whole = {op.bits(1, op.type)}; {''.join(parts)}"


def _holds(op, shift):
    a, b = (source(op, index, op.type, shift) for index in (1, 2))
    return f"({{ __auto_type a = {a}; __auto_type b = {b}; {_COMPARISONS[op.one_of(_COMPARISONS)]}; }})"


def _compare(op):
    op.allow("|".join(["ftz", *_COMPARISONS, *_COMBINATIONS]))
    is_pair = op.type.endswith("x2")
    first, second = _holds(op, 0), _holds(op, 16) if is_pair else "!holds"
    rest = f" {_COMBINATIONS[op.one_of(_COMBINATIONS)]} {op.bits(3, 'pred')}" if op.operands[3:] else ""
    code = f"int holds = {first}, p = holds{rest}, q = {second}{rest};"
    if op.name == "setp":
        return code + op.set_pair("pred", "p", "q")
    result = op.types[0]
    true = f"from_{result.removesuffix('x2')}(1)" if is_float(result) else "0xffff" if is_pair else "-1"
    return code + op.set_bits(0, result, f"p * {true}" + f" | q * {true} << 16" * is_pair)


def _select(op):
    op.allow("ftz")
    type_ = op.types[0]
    condition = op.bits(3, "pred") if op.name == "selp" else f"{source(op, 3, op.type)} >= 0"
    return op.set_bits(0, type_, f"{condition} ? {op.bits(1, type_)} : {op.bits(2, type_)}")


INSTRUCTIONS = {"mov": _move, "setp": _compare, "set": _compare, "selp": _select, "slct": _select, "cvt": convert}
