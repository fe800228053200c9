"""The least and the most that an integer register can hold after an instruction. Unlike `ranges`, it never guesses."""

import re
from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

_TYPE = re.compile(r"([bus])(8|16|32|64)")


class Type(NamedTuple):
    is_signed: bool
    bits: int

    @property
    def whole(self) -> "Interval":
        low = -(1 << self.bits - 1) if self.is_signed else 0
        return Interval(low, low + (1 << self.bits) - 1)


class Base(NamedTuple):
    """The address of a variable, or the pointer in a parameter."""

    symbol: str
    is_generic: bool = False


class Interval(NamedTuple):
    """The register holds `base` plus a number from `low` to `high`, modulo 2 to the power of its width.

    So sums and products may overflow. Only what reads the register as a number has to mind that.
    """

    low: int
    high: int
    base: Base | None = None


# None is any value.
Value = Interval | None
EITHER = Interval(0, 1)


def exactly(number: int) -> Interval:
    return Interval(number, number)


def hull(first: Value, second: Value) -> Value:
    if first is None or second is None or first.base != second.base:
        return None
    return Interval(min(first.low, second.low), max(first.high, second.high), first.base)


def as_number(value: Value, kind: Type) -> Interval:
    whole = kind.whole
    if value is None or value.base:
        return whole
    shift = (value.low - whole.low) >> kind.bits << kind.bits
    return Interval(value.low - shift, value.high - shift) if value.high - shift <= whole.high else whole


def as_truth(value: Value) -> Interval:
    return value if value and value in (exactly(0), exactly(1)) else EITHER


@cache
def parts_of(opcode: str) -> tuple[str, tuple[Type, ...]]:
    """Any word that is not an integer type stays in the operation, which is then unknown."""
    words = [(word, _TYPE.fullmatch(word)) for word in opcode.split(".")]
    types = tuple(Type(match[1] == "s", int(match[2])) for _, match in words if match)
    return ".".join(word for word, match in words if not match), types


def narrowed(comparison: str, left: Interval, right: Interval) -> tuple[Interval, Interval] | None:
    """The two numbers where the comparison holds; None if it cannot."""
    if comparison in ("gt", "ge"):
        found = narrowed("l" + comparison[1], right, left)
        return found and (found[1], found[0])
    if comparison == "eq":
        left = right = Interval(max(left.low, right.low), min(left.high, right.high))
    elif comparison == "ne":
        left, right = _without(left, right), _without(right, left)
    else:
        gap = comparison == "lt"
        left, right = (
            Interval(left.low, min(left.high, right.high - gap)),
            Interval(max(right.low, left.low + gap), right.high),
        )
    return (left, right) if left.low <= left.high and right.low <= right.high else None


def _without(own: Interval, other: Interval) -> Interval:
    is_one = other.low == other.high
    return Interval(own.low + (is_one and own.low == other.low), own.high - (is_one and own.high == other.low))


def result(opcode: str, operands: Sequence[Value]) -> Value:
    """Of an instruction that writes one integer."""
    operation, types = parts_of(opcode)
    if not types or not operands:
        return None
    kind, first = types[-1], operands[0]
    if operation.startswith("cvta"):
        return first and first.base and first._replace(base=first.base._replace(is_generic=".to." not in opcode))
    if operation == "mov":
        return first
    if operation.startswith("ld.") and kind.bits <= 16:
        return kind.whole
    if operation == "cvt":
        # An address in shared memory fits in 32 bits.
        if first and first.base and not first.base.is_generic and (types[0].bits, kind.bits) == (32, 64):
            return first
        return as_number(as_number(first, kind), types[0])
    if operation in ("add", "sub"):
        return _sum(first, operands[1] if operation == "add" else _negated(operands[1]))
    if operation in ("neg", "not"):
        return _sum(_negated(first), exactly(-(operation == "not")))
    if operation == "selp":
        condition = as_truth(operands[2])
        return hull(first, operands[1]) if condition == EITHER else operands[1 - condition.low]
    if operation in ("mul.lo", "mad.lo", "mul.wide", "mad.wide"):
        kind = kind if operation.endswith("wide") else Type(True, kind.bits)
        product = _over_corners(int.__mul__, as_number(first, kind), as_number(operands[1], kind))
        return _sum(product, operands[2]) if operation.startswith("mad") else product
    return _of_two_numbers(operation, kind, first, operands[1]) if len(operands) == 2 else None


def _of_two_numbers(operation: str, kind: Type, first: Value, second: Value) -> Value:
    left, right = as_number(first, kind), as_number(second, kind)
    if operation in ("min", "max"):
        return _over_corners(min if operation == "min" else max, left, right)
    if operation in ("shl", "shr"):
        distance = _over_corners(min, as_number(second, Type(False, 32)), exactly(kind.bits))
        left = as_number(first, Type(True, kind.bits)) if operation == "shl" else left
        return _over_corners(int.__lshift__ if operation == "shl" else int.__rshift__, left, distance)
    if operation == "mul.hi":
        return _over_corners(lambda a, b: a * b >> kind.bits, left, right)
    if left.low < 0 or right.low < 0:
        return None
    is_one = left.low == left.high and right.low == right.high
    if operation == "and":
        return exactly(left.low & right.low) if is_one else Interval(0, min(left.high, right.high))
    if operation == "or":
        return exactly(left.low | right.low) if is_one else Interval(max(left.low, right.low), _or_high(left, right))
    if operation == "xor":
        return exactly(left.low ^ right.low) if is_one else Interval(0, _or_high(left, right))
    if operation == "div" and right.low:
        return _over_corners(int.__floordiv__, left, right)
    if operation == "rem" and right.low:
        return exactly(left.low % right.low) if is_one else Interval(0, min(left.high, right.high - 1))
    return None


def _or_high(left: Interval, right: Interval) -> int:
    return min(left.high + right.high, (1 << max(left.high, right.high).bit_length()) - 1)


def _over_corners(function: Callable[[int, int], int], left: Interval, right: Interval) -> Interval:
    """For a function that is monotonic in each argument."""
    values = [function(a, b) for a in left[:2] for b in right[:2]]
    return Interval(min(values), max(values))


def _negated(value: Value) -> Value:
    return None if value is None or value.base else Interval(-value.high, -value.low)


def _sum(first: Value, second: Value) -> Value:
    if first is None or second is None or (first.base and second.base):
        return None
    low, high = first.low + second.low, first.high + second.high
    # A loop that doubles a number would otherwise make it ever longer.
    return Interval(low, high, first.base or second.base) if max(-low, high) < 1 << 66 else None
