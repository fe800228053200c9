"""Estimates how far a kernel reaches into each array, by following its last thread through its last trips."""

import math
import re
from collections.abc import Collection, Mapping, Sequence

from warplab.rewrite.ranges import Range, evaluate
from warplab.rewrite.words import closing, find, split, statement_end

# Arrays of integers are filled with numbers below this, which are safe as indices and as trip counts.
INTEGER_LIMIT = 16
_VECTOR_ACCESS = re.compile(r"v(?:load|store)(\d+)")
# For a pointer that is cast, perhaps to a vector's type, or handed to a function.
_MARGIN = 4


class Reach:
    """`values` are by how they are spelled: `n`, `get_global_id(0)`, `blockIdx.x`."""

    def __init__(self, words: Sequence[str], pointers: Collection[str], values: Mapping[str, int]) -> None:
        self._words = ["{", *words, "}"]
        self._known = {name: Range.exactly(value) for name, value in {**values, **dict.fromkeys(pointers, 0)}.items()}
        # Each pointer variable's parameter. Its value is its offset from that.
        self._origins = {name: name for name in pointers}
        # Elements, by parameter; and the parameters with an access that could not be followed.
        self.extents = dict.fromkeys(pointers, 1)
        self.unknown: set[str] = set() if words else set(pointers)
        # Of the busiest statement, in one thread.
        self.trips = 1
        self._walk(range(1, len(self._words) - 1), 1)

    def _value(self, tokens: range) -> int | None:
        words, kept, index = self._words, [], tokens.start
        while index < tokens.stop:
            is_load = words[index + 1] == "[" and words[index].isidentifier()
            if not words[index].startswith("#"):
                kept.append(str(INTEGER_LIMIT - 1) if is_load else words[index])
            index = closing(words, index + 1) + 1 if is_load else index + 1
        high = evaluate(kept, self._known).high
        return int(high) if math.isfinite(high) else None

    def _expression_from(self, index: int) -> range:
        return range(index, find(self._words, (",", ";"), index))

    def _raise(self, name: str, value: int | None) -> None:
        if value is not None:
            self._known[name] = Range.exactly(max(value, int(self._known[name].high) if name in self._known else 0))

    def _walk(self, tokens: range, trips: int) -> None:
        words, index = self._words, tokens.start
        self.trips = max(self.trips, trips)
        while index < tokens.stop:
            word, after = words[index : index + 2]
            if word in ("for", "while") and after == "(":
                index = self._loop(index, trips)
            elif word.isidentifier() and after in ("=", "+=") and not self._is_element(index):
                self._assign(index, trips)
            elif word in self._origins and words[index - 1] not in (".", "->"):
                self._access(index)
            index += 1

    def _is_element(self, index: int) -> bool:
        """`a.x` and `*p`, but not the `p` of `float *p`."""
        earlier, before = self._words[index - 2 : index] if index > 1 else ("", "")
        return before in (".", "->") or (before == "*" and earlier in (";", "{", "}", ")", "else"))

    def _loop(self, first: int, trips: int) -> int:
        """Returns its last token."""
        words, header = self._words, split(self._words, first + 1, ";")
        self._walk(header[0], 1)
        test, own = header[len(header) // 2], 1
        if len(test) > 2 and words[test.start + 1] in ("<", "<=", "!="):
            limit = self._value(range(test.start + 2, find(words, ("&&", ";"), test.start)))
            step = words[header[-1].start : header[-1].stop]
            stride = self._value(header[-1][2:]) if step[1:2] == ["+="] else 1 if "++" in step else None
            own = max((limit or 1) // stride, 1) if stride else 1
            self._known.pop(words[test.start], None)
            self._raise(words[test.start], limit and limit - (words[test.start + 1] != "<="))
        last = statement_end(words, first)
        self._walk(range(header[-1].stop + 1, last + 1), trips * own)
        return last

    def _assign(self, index: int, trips: int) -> None:
        words = self._words
        name, given = words[index], self._expression_from(index + 2)
        value = self._value(given)
        if words[index + 1] == "+=":
            if name in self._known and value is not None:
                self._raise(name, int(self._known[name].high) + value * trips)
            elif name in self._origins:
                self.unknown.add(self._origins[name])
            return
        if words[given.start] in self._origins and words[given.start + 1] != "[":
            self._origins[name] = self._origins[words[given.start]]
        self._raise(name, value)
        if name in self._origins:
            self._reach(name, None if value is None else 0)

    def _access(self, index: int) -> None:
        words = self._words
        name, before, after = words[index], words[index - 1], words[index + 1]
        if words[index + 1 : index + 3] == ["[", "]"]:
            return
        if after == "[":
            offset = self._value(range(index + 2, closing(words, index + 1)))
        elif before == "=" and words[index - 2] in self._origins:
            return
        else:
            offset = self._value(self._expression_from(index + 2)) if after == "+" else 0
        lanes = self._lanes_around(index)
        if after != "[" or (before == "&" and not words[index - 3].startswith("atom")):
            if lanes is None and before != "*" and not words[index - 2].startswith("atom"):
                self.unknown.add(self._origins[name])
                offset = offset and _MARGIN * offset
            elif lanes and offset is not None:
                offset += lanes
        self._reach(name, offset)

    def _lanes_around(self, index: int) -> int | None:
        """How far past a pointer the `vloadN` or `vstoreN` reaches whose last argument starts with it."""
        for call in range(index - 1, max(index - 64, 0), -1):
            if vector := _VECTOR_ACCESS.fullmatch(self._words[call]):
                *_, offset, pointer = split(self._words, call + 1, ",")
                if pointer.start == index and (value := self._value(offset)) is not None:
                    return int(vector[1]) * (value + 1) - 1
        return None

    def _reach(self, name: str, offset: int | None) -> None:
        origin = self._origins[name]
        if offset is None or name not in self._known:
            self.unknown.add(origin)
        else:
            self.extents[origin] = max(self.extents[origin], int(self._known[name].high) + offset + 1)
