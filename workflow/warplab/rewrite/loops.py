"""Chooses how far to unroll the `for` loops of a kernel, from the trip counts that a launch gives them."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from warplab.rewrite.ranges import Range, evaluate
from warplab.rewrite.words import Unbalanced, find, opening, split, statement_end

_ASSIGNMENTS = {"=", "+=", "-=", "*=", "/=", "%=", "<<=", ">>=", "&=", "|=", "^=", "++", "--"}
_BEFORE_NO_DECLARATION = {"else", "do", "return"}
# More copies than this hide no more latency.
_MAX_COPIES = 64
_MAX_PARTIAL_COPIES = 8
# With fewer rounds of a partly unrolled loop, the trips that are left over cost what it saves.
_MIN_ROUNDS = 4
# What a call of the math library counts as.
_MATH_TOKENS = 100
_MATH = re.compile(r"(a?(sin|cos|tan)h?|atan2|sincos|exp(2|10|m1)?|log(2|10|1p)?|pow[nr]?|erfc?|[lt]gamma|cbrt|fmod)f?")
_MAX_CALL_DEPTH = 8
# A loop that its author unrolls in part is hot, and gets this many budgets to be unrolled whole.
_MARKED_LOOP_FACTOR = 4
_PARTIAL_PRAGMA = re.compile(r"#\s*pragma\s+unroll[\s(]+([2-9]|[1-9]\d+)[\s)]*(//.*)?")


class Routine(NamedTuple):
    parameters: Sequence[str]
    body: range


class Hint(NamedTuple):
    copies: int
    # Whether that many are the whole loop, and whether it never ends sooner.
    is_whole: bool = False
    is_exact: bool = False
    replaces_pragma: bool = False
    counts_by_one: bool = False
    starts_at_constant: bool = False


class Budget(NamedTuple):
    # How many tokens the copies of one loop's body may have together, with the functions that it calls.
    tokens: int
    # A loop that holds one of these words stays as it is.
    avoided: frozenset[str] = frozenset()


class _Code(NamedTuple):
    tokens: int
    has_loop: bool
    is_avoided: bool


class LoopPlanner:
    """`constants` are what every function sees."""

    def __init__(
        self,
        words: Sequence[str],
        helpers: Mapping[str, Routine],
        constants: Mapping[str, Range],
        budget: Budget,
        macro_tokens: Mapping[str, int],
    ) -> None:
        self._words, self._helpers, self._constants, self._budget = words, helpers, constants, budget
        self._macro_tokens = macro_tokens
        self._hints: dict[int, Hint | None] = {}
        self._calls: dict[object, _Code] = {}
        self._depth = 0

    def plan(self, kernel: Routine, arguments: Mapping[str, Range]) -> dict[int, Hint]:
        """By the index of each loop's `for`."""
        try:
            self._function(kernel, arguments)
        except (Unbalanced, IndexError, RecursionError, OverflowError):
            return {}
        return {index: hint for index, hint in self._hints.items() if hint}

    def _function(self, routine: Routine, arguments: Mapping[str, Range]) -> _Code:
        changed = self._changed_in(routine.body)
        known = {name: value for name, value in arguments.items() if name.partition(".")[0] not in changed}
        return self._walk(routine.body, {**self._constants, **known}, changed)

    def _is_declared(self, index: int) -> bool:
        before = self._words[index - 1]
        is_after_type = before == "," or (before.isidentifier() and before not in _BEFORE_NO_DECLARATION)
        return is_after_type and self._words[index + 1] == "="

    def _changed_in(self, tokens: range) -> set[str]:
        words = self._words
        return {
            words[index]
            for index in tokens
            if (words[index + 1] in _ASSIGNMENTS or words[index - 1] in ("++", "--")) and not self._is_declared(index)
        }

    def _walk(self, tokens: range, known: dict[str, Range], changed: set[str]) -> _Code:
        words, parts, index = self._words, [], tokens.start
        while index < tokens.stop:
            word = words[index]
            if word == "for" and words[index + 1] == "(":
                last = statement_end(words, index)
                parts.append(self._loop(index, last, dict(known), changed))
                index = last
            elif word in self._helpers and words[index + 1] == "(" and self._depth < _MAX_CALL_DEPTH:
                parts.append(self._call(index, known))
            elif word.isidentifier() and self._is_declared(index):
                value = self._value(range(index + 2, find(words, (",", ";"), index + 2)), known)
                known[word] = Range.between(word) if word in changed else value
            # `do { ... } while (0)` only makes one statement of a macro.
            repeats = word == "goto" or (word == "while" and words[index + 2] not in ("0", "false"))
            size = _MATH_TOKENS if _MATH.fullmatch(word) else self._macro_tokens.get(word, 1)
            parts.append(_Code(size, repeats, word in self._budget.avoided))
            index += 1
        return _Code(sum(p.tokens for p in parts), any(p.has_loop for p in parts), any(p.is_avoided for p in parts))

    def _value(self, tokens: range, known: Mapping[str, Range]) -> Range:
        return evaluate(self._words[tokens.start : tokens.stop], known)

    def _call(self, index: int, known: Mapping[str, Range]) -> _Code:
        helper = self._helpers[self._words[index]]
        values = [self._value(argument, known) for argument in split(self._words, index + 1, ",")]
        key = (helper.body, tuple((value.low, value.high) for value in values))
        if key not in self._calls:
            self._depth += 1
            self._calls[key] = self._function(helper, dict(zip(helper.parameters, values, strict=False)))
            self._depth -= 1
        return self._calls[key]

    def _loop(self, first: int, last: int, known: dict[str, Range], changed: set[str]) -> _Code:
        words, header = self._words, split(self._words, first + 1, ";")
        body = range(header[-1].stop + 1, last + 1)
        fewest, most = self._trips(header, body, known)
        code = self._walk(body, known, changed)
        before = words[first - 1]
        if code.is_avoided or code.has_loop:
            hint = None
        elif _PARTIAL_PRAGMA.fullmatch(before):
            fits = 0 < most <= 2 * _MAX_COPIES and most * code.tokens <= _MARKED_LOOP_FACTOR * self._budget.tokens
            hint = (
                Hint(int(most), is_whole=True, is_exact=True, replaces_pragma=True) if fits and fewest == most else None
            )
        else:
            hint = self._hint(fewest, most, code.tokens) if self._takes_pragma(first) else None
        if hint:
            start = self._value(range(find(words, ("=", ";"), header[0].start) + 1, header[0].stop), known)
            counts_by_one = "++" in words[header[-1].start : header[-1].stop]
            hint = hint._replace(counts_by_one=counts_by_one, starts_at_constant=start.constant is not None)
        # A helper's loop has one pragma for all its callers.
        self._hints[first] = hint if self._hints.get(first, hint) == hint else None
        if before.startswith("#") and before.split()[-1] == "unroll" and math.isfinite(most):
            hint = Hint(int(most), is_whole=True)
        return _Code(code.tokens * (hint.copies if hint else 1), not (hint and hint.is_whole), code.is_avoided)

    def _takes_pragma(self, first: int) -> bool:
        """Anything else before a loop may be a hint already: an attribute, a directive, or a macro for one."""
        words = self._words
        if words[first - 1] == ")":
            return words[opening(words, first - 1) - 1] in ("if", "for", "while", "constexpr")
        return words[first - 1] in (";", "{", "}", ":", "else", "do")

    def _hint(self, fewest: float, most: float, tokens: int) -> Hint | None:
        affordable = self._budget.tokens // max(tokens, 1)
        if not 0 < most < math.inf:
            return None
        # Threads that stride through a range differ by one trip, which compilers turn into a predicate.
        if most <= min(affordable, _MAX_COPIES) and most - fewest <= 1:
            return Hint(int(most), is_whole=True, is_exact=most == fewest)
        copies = min(affordable, _MAX_PARTIAL_COPIES, most // _MIN_ROUNDS)
        return Hint(2 ** int(math.log2(copies))) if copies >= 2 else None

    def _trips(self, header: list[range], body: range, known: dict[str, Range]) -> tuple[float, float]:
        """The fewest and the most. The loop's counter becomes known."""
        parts = [list(self._words[part.start : part.stop]) for part in header]
        if len(parts) != 3 or "=" not in parts[0][1:] or len(parts[1]) < 3:
            return 0, math.inf
        start, (tested, comparison, *limit), step = parts
        counter = start[start.index("=") - 1]
        first = evaluate(start[start.index("=") + 1 :], known)
        known[counter] = Range.between(counter)
        operation, *amount = [word for word in step if word != counter] or [""]
        stride = evaluate(amount or ["1"], known).constant
        if tested != counter or counter not in step or counter in self._changed_in(body) or not stride:
            return 0, math.inf
        if comparison not in ("<", "<=", ">", ">="):
            return 0, math.inf
        direction = 1 if comparison[0] == "<" else -1
        end = evaluate(limit, known) + Range.exactly(direction * comparison.endswith("="))
        if operation in ("*=", "/=", "<<=", ">>="):
            trips = _geometric_trips(first.constant, end.constant, direction, operation, stride)
            return trips, trips
        stride *= direction * {"++": 1, "+=": 1, "--": -1, "-=": -1}.get(operation, 0)
        if stride <= 0:
            return 0, math.inf
        low, high = (first.low, end.high - 1) if direction > 0 else (end.low + 1, first.high)
        known[counter] = Range.between(counter, low, max(low, high))
        distance = (end - first).times(direction)
        return _steps(distance.low, stride), _steps(distance.high, stride)


def _steps(distance: float, stride: int) -> float:
    return max(math.ceil(distance / stride) if math.isfinite(distance) else distance, 0)


def _geometric_trips(value: int | None, end: int | None, direction: int, operation: str, amount: int) -> float:
    if value is None or end is None or not 0 < amount < 64:
        return math.inf
    factor = 2**amount if operation in ("<<=", ">>=") else amount
    for trips in range(65):
        if (end - value) * direction <= 0:
            return trips
        value = value * factor if operation in ("*=", "<<=") else value // factor
    return math.inf
