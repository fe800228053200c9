"""Reads variables and inlined calls from the DWARF 2 that `-G` leaves in PTX."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from warplab.rewrite.ptx.syntax import Module

# DWARF's numbers.
_ARRAY, _BASE_TYPE, _SUBRANGE = 0x01, 0x24, 0x21
_POINTERS = (0x0F, 0x10, 0x42)
_LOCATION, _NAME, _BYTE_SIZE, _UPPER_BOUND, _COUNT, _ENCODING, _TYPE = 0x02, 0x03, 0x0B, 0x2F, 0x37, 0x3E, 0x49
_ADDRESS, _PLUS_CONSTANT = 0x03, 0x23
_INLINED, _START, _END, _CALL_FILE, _CALL_LINE = 0x1D, 0x11, 0x12, 0x58, 0x59
_LABEL, _STRING, _BLOCK, _SIGNED, _UNSIGNED = 0x01, 0x08, 0x09, 0x0D, 0x0F
_FIXED_BYTES = {0x05: 2, 0x06: 4, 0x07: 8, 0x0B: 1, 0x0C: 1, 0x0E: 4, 0x10: 4, 0x11: 1, 0x12: 2, 0x13: 4}
_LENGTH_BYTES = {0x03: 2, 0x04: 4, 0x0A: 1}
_NUMBER_KINDS = {0x04: "f", 0x05: "i", 0x06: "i", 0x07: "u", 0x08: "u"}
_UNREADABLE = (KeyError, IndexError, ValueError, TypeError, OverflowError, RuntimeError)


class Declared(NamedTuple):
    name: str
    nbytes: int
    element_bytes: int
    # NumPy's name for the elements' type, if they are numbers.
    number_type: str


@dataclass
class _Entry:
    tag: int
    values: dict[int, Any]
    children: list["_Entry"] = field(default_factory=list)


class _Reader:
    """A symbol stands in the first of its bytes."""

    def __init__(self, module: Module, section: str) -> None:
        self.cells: list[Any] = []
        self.position, width = 0, 1
        tokens = [
            token for own in module.directives(".section") if own.tokens[1] == section for token in own.tokens[2:]
        ]
        for before, token, after in zip(["{", *tokens], tokens, [*tokens[1:], "}"], strict=False):
            if token in (".b8", ".b16", ".b32", ".b64"):
                width = int(token[2:]) // 8
            elif token not in "{},+-:" and after != ":" and (before == "," or before.startswith(".b")):
                is_number = token[0].isdigit()
                self.cells += int(token, 0).to_bytes(width, "little") if is_number else [token, *[0] * (width - 1)]

    def take(self, count: int) -> list[Any]:
        self.position += count
        return self.cells[self.position - count : self.position]

    def number(self, count: int) -> int:
        return int.from_bytes([0 if isinstance(cell, str) else cell for cell in self.take(count)], "little")

    def varying(self) -> int:
        count = next(n for n in range(1, 11) if self.cells[self.position + n - 1] < 0x80)
        return _varying(self.take(count))

    def value(self, form: int) -> Any:
        if form == _STRING:
            return bytes(self.take(self.cells.index(0, self.position) - self.position + 1)[:-1]).decode(
                errors="replace"
            )
        if form in (_SIGNED, _UNSIGNED):
            return self.varying()
        if form == _LABEL:
            return self.take(8)[0]
        if form in _FIXED_BYTES:
            return self.number(_FIXED_BYTES[form])
        return self.take(self.varying() if form == _BLOCK else self.number(_LENGTH_BYTES[form]))


def declared_variables(module: Module) -> dict[tuple[str, int], Declared]:
    """By the symbol that each lies in and its offset there. Empty where there is no debug information to read."""
    try:
        entries = dict(_entries(module))
        variables = {}
        for entry in entries.values():
            place = entry.values.get(_LOCATION)
            if isinstance(place, list) and place[:1] == [_ADDRESS] and {_NAME, _TYPE} <= entry.values.keys():
                offset = _varying(place[10:]) if place[9:10] == [_PLUS_CONSTANT] else 0
                variables[place[1], offset] = Declared(entry.values[_NAME], *_shape(entries, entry))
    except _UNREADABLE:
        return {}
    return variables


def inlined_calls(module: Module) -> list[tuple[str, str, int, int]]:
    """The labels around each inlined function, with the number of its call's file and that line. Outer ones first."""
    keys = (_START, _END, _CALL_FILE, _CALL_LINE)
    try:
        calls = [own.values for _, own in _entries(module) if own.tag == _INLINED and own.values.keys() >= set(keys)]
    except _UNREADABLE:
        return []
    return [(call[_START], call[_END], call[_CALL_FILE], call[_CALL_LINE]) for call in calls]


def _varying(cells: list[int]) -> int:
    return sum((cell & 0x7F) << 7 * place for place, cell in enumerate(cells))


def _entries(module: Module) -> Iterator[tuple[int, _Entry]]:
    reader, layouts = _Reader(module, ".debug_abbrev"), {}
    while code := reader.cells and reader.varying():
        tag, has_children = reader.varying(), reader.number(1)
        layouts[code] = tag, has_children, list(iter(lambda: (reader.varying(), reader.varying()), (0, 0)))
    reader = _Reader(module, ".debug_info")
    end = min(4 + reader.number(4), len(reader.cells))
    reader.take(7)
    parents = [_Entry(0, {})]
    while parents and (start := reader.position) < end:
        if not (code := reader.varying()):
            parents.pop()
            continue
        tag, has_children, attributes = layouts[code]
        entry = _Entry(tag, {name: reader.value(form) for name, form in attributes})
        parents[-1].children.append(entry)
        parents += [entry] * has_children
        yield start, entry


def _shape(entries: dict[int, _Entry], entry: _Entry) -> tuple[int, int, str]:
    """Through typedefs and qualifiers. An array of arrays is one flat array."""
    if entry.tag in _POINTERS:
        return 8, 8, "u8"
    if entry.tag != _ARRAY and _BYTE_SIZE in entry.values:
        size, kind = entry.values[_BYTE_SIZE], _NUMBER_KINDS.get(entry.values.get(_ENCODING, 0))
        return size, size, f"{kind}{size}" if entry.tag == _BASE_TYPE and kind and size <= 8 else ""
    if _TYPE not in entry.values:
        return 0, 0, ""
    nbytes, *element = _shape(entries, entries[entry.values[_TYPE]])
    bounds = [child.values for child in entry.children if child.tag == _SUBRANGE]
    return nbytes * math.prod(own.get(_COUNT, own.get(_UPPER_BOUND, -1) + 1) for own in bounds), *element  # type: ignore[return-value]
