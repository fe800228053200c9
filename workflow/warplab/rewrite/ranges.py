"""Estimates the values that a C integer expression can take.

It ignores types and overflow. Estimates only choose hints such as `#pragma unroll`, never a promise to a compiler.
"""

import ast
import math
import operator
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

_TYPE = r"(?:(?:const|unsigned|signed|u?(?:char|short|int|long)|size_t|ptrdiff_t|u?int\d+_t) )+"
_CAST = re.compile(rf"\( {_TYPE}\) |\w+_cast < {_TYPE}> ")
_SUFFIX = re.compile(r"\b(0[xX][\da-fA-F]+|\d+)[uUlL]+\b")
# Sums of minima multiply their alternatives.
_MAX_ALTERNATIVES = 8
_MAX_WORDS = 200


class _Unknown(NamedTuple):
    """Two of the same name cancel, which is what bounds `end - begin` where neither is known."""

    name: str
    low: float
    high: float


_ONE = _Unknown("1", 1, 1)
# A sum of unknowns, each with its factor.
_Sum = dict[_Unknown, int]


@dataclass(frozen=True)
class Range:
    """A value that is at least each of `lows`, and at most each of `highs`."""

    lows: tuple[_Sum, ...]
    highs: tuple[_Sum, ...]

    @classmethod
    def between(cls, name: str, low: float = -math.inf, high: float = math.inf) -> "Range":
        own = {_ONE: int(low)} if low == high and math.isfinite(low) else {_Unknown(name, low, high): 1}
        return cls((own,), (own,))

    @classmethod
    def exactly(cls, number: int) -> "Range":
        return cls.between("", number, number)

    @property
    def low(self) -> float:
        return max(sum(n * (term.low if n > 0 else term.high) for term, n in own.items() if n) for own in self.lows)

    @property
    def high(self) -> float:
        return -self.times(-1).low

    @property
    def constant(self) -> int | None:
        return int(self.low) if self.low == self.high else None

    def times(self, factor: int) -> "Range":
        lows, highs = (
            tuple({term: n * factor for term, n in own.items()} for own in sums) for sums in (self.lows, self.highs)
        )
        return Range(lows, highs) if factor >= 0 else Range(highs, lows)

    def __add__(self, other: "Range") -> "Range":
        return Range(_sums(self.lows, other.lows), _sums(self.highs, other.highs))

    def __sub__(self, other: "Range") -> "Range":
        return self + other.times(-1)


def _sums(left: Sequence[_Sum], right: Sequence[_Sum]) -> tuple[_Sum, ...]:
    totals = []
    for first in left:
        for second in right:
            totals.append(Counter(first))
            totals[-1].update(second)
    return tuple(map(dict, totals[:_MAX_ALTERNATIVES]))


def evaluate(words: Sequence[str], known: Mapping[str, Range]) -> Range:
    """`known` is by how a value is spelled: `n`, `size.width`, `get_local_id(0)`."""
    text = _SUFFIX.sub(r"\1", _CAST.sub("", " ".join(words) + " "))
    try:
        # What matters of C's expressions is also Python's.
        tree = ast.parse(text.strip() if len(words) <= _MAX_WORDS else "", mode="eval").body
    except (SyntaxError, ValueError):
        return Range.between(text)
    return _range_of(tree, known)


def _range_of(node: ast.expr, known: Mapping[str, Range]) -> Range:
    name = ast.unparse(node)
    match node:
        case _ if name in known:
            return known[name]
        case ast.Constant(int(number)) if number < 2**64:
            return Range.exactly(number)
        case ast.UnaryOp(ast.USub(), operand):
            return _range_of(operand, known).times(-1)
        case ast.BinOp(left, operation, right):
            return _combine(name, type(operation), _range_of(left, known), _range_of(right, known))
        case ast.Call(ast.Name("min" | "max" as function), [left, right]):
            sign = 1 if function == "min" else -1
            a, b = (_range_of(side, known).times(sign) for side in (left, right))
            own = Range.between(name, min(a.low, b.low), min(a.high, b.high))
            return Range(own.lows, (*own.highs, *a.highs, *b.highs)[:_MAX_ALTERNATIVES]).times(sign)
    return Range.between(name)


_OF_CONSTANTS: dict[type, Callable[[int, int], int]] = {
    ast.Mod: operator.mod,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
}


def _combine(name: str, operation: type, left: Range, right: Range) -> Range:
    if operation in (ast.Add, ast.Sub):
        return left + right if operation is ast.Add else left - right
    if operation is ast.Mult and right.constant is None:
        left, right = right, left
    number = right.constant
    if number is None or max(abs(number), abs(left.constant or 0)) >= 2**64:
        return Range.between(name)
    if operation in (ast.LShift, ast.RShift) and 0 <= number < 64:
        operation, number = ast.Mult if operation is ast.LShift else ast.Div, 2**number
    if operation is ast.Mult:
        return left.times(number)
    if number > 0 and operation is ast.Div:
        low, high = (math.trunc(end / number) if math.isfinite(end) else end for end in (left.low, left.high))
        return Range.between(name, low, high)
    if number > 0 and operation in _OF_CONSTANTS and left.constant is not None:
        return Range.exactly(_OF_CONSTANTS[operation](left.constant, number))
    if number > 0 and operation in (ast.Mod, ast.BitAnd):
        return Range.between(name, 0, number - (operation is ast.Mod))
    return Range.between(name)
