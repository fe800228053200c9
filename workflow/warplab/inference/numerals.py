"""Reads columns of numbers as people and spreadsheets of any locale write them."""

import math
import re
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from warplab.workload.expressions import evaluate

MAX_NUMBER = 1e30
_MAX_CELL_CHARS = 100
_NUMERAL = re.compile(r"([-+]?[.,]?\d(?:[\d.,'_ ]*[\d.,])?)(e[-+]?\d+)? *([a-zμ]*)", re.IGNORECASE)
_SIZE_UNIT = re.compile(r"([kmgt])(i?)(b|bytes?)?")
# The digits of a number whose decimal mark is the key. Groups of two are India's.
_DIGITS = {
    mark: re.compile(rf"[-+]?(\d*|[1-9]\d{{0,2}}([{group}'_ ]\d\d)*([{group}'_ ]\d{{3}})+)([{mark}]\d*)?")
    for mark, group in (".,", ",.")
}


class Numeral(NamedTuple):
    digits: str
    exponent: str
    unit: str

    def marks(self) -> set[str]:
        """The decimal marks with which it can be read: both for 12 and for 1,024."""
        return {mark for mark in _DIGITS if _DIGITS[mark].fullmatch(self.digits)}

    def value(self, mark: str) -> float:
        return float(re.sub(rf"[^-\d{mark}]", "", self.digits).replace(mark, ".") + self.exponent)


def parse_numeral(text: str) -> Numeral | None:
    match = _NUMERAL.fullmatch(text) if len(text) <= _MAX_CELL_CHARS else None
    numeral = Numeral(match[1], match[2] or "", match[3].lower()) if match else None
    return numeral if numeral and numeral.marks() else None


@cache
def bytes_in(unit: str) -> float | None:
    """Of a lower-case unit. As in workload files kB is 1000 and KiB 1024; a bare K is 1024."""
    if unit in ("b", "byte", "bytes"):
        return 1.0
    match = _SIZE_UNIT.fullmatch(unit)
    return float(evaluate(f"1 {match[1].upper()}{'i' if match[2] or not match[3] else ''}B", {})) if match else None


def possible_marks(column: Sequence[Numeral]) -> set[str]:
    return set(_DIGITS).intersection(*(numeral.marks() for numeral in column))


def is_ambiguous(numeral: Numeral) -> bool:
    return len(numeral.marks()) == 2 and not math.isclose(numeral.value("."), numeral.value(","))
