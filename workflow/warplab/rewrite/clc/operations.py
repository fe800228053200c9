"""The arithmetic in OpenCL C as it is written, and how often each piece of it is evaluated.

A region is code that is evaluated as a whole: a basic block, a loop's test or step, or an operand that `&&`, `||` or
`?:` may skip. Blocks keep their numbers, and the other regions follow.
"""

import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

from clang.cindex import Cursor, CursorKind, Type, TypeKind

from warplab.rewrite.base import Location
from warplab.rewrite.clc.editor import ClcEditor

_PRECISIONS = {TypeKind.HALF: "fp16", TypeKind.FLOAT: "fp32", TypeKind.DOUBLE: "fp64"}
_VECTORS = (TypeKind.VECTOR, TypeKind.EXTVECTOR)
_OPERATORS = {"+", "-", "*", "/", "%", "&", "|", "^", "<<", ">>"}
_BINARY = (CursorKind.BINARY_OPERATOR, CursorKind.COMPOUND_ASSIGNMENT_OPERATOR)
# For each lane of the first argument.
_CALLS = dict.fromkeys(("fmin", "fmax", "min", "max", "mul24", "mul_hi", "rotate", "bitselect", "popcount", "clz"), 1)
_CALLS |= dict.fromkeys(("fma", "mad", "mad24", "mad_hi", "clamp", "abs_diff"), 2) | {"mix": 3, "cross": 3}
# Sums over the lanes: operations for each lane, and whether a root follows.
_SUMS = {"dot": (2, 0), "length": (2, 1), "distance": (3, 1), "normalize": (3, 1)}
_SPECIAL = re.compile(
    r"(native_|half_)?(r?sqrt|cbrt|recip|divide|exp(2|10|m1)?|log(2|10|1p)?|pow[nr]?|rootn|hypot|fmod|remainder"
    r"|a?(sin|cos|tan)(h|pi)?|sincos|atan2(pi)?|erfc?|[lt]gamma)"
)
_LITERALS = (CursorKind.INTEGER_LITERAL, CursorKind.FLOATING_LITERAL, CursorKind.CHARACTER_LITERAL)

# A sum of regions' counts, as pairs of a region and its sign.
Terms = tuple[tuple[int, int], ...]
Work = dict[tuple[Terms, Location], Counter[str]]


class _Operand(NamedTuple):
    """A region that starts after `token`. In `form`, {} stands for the expression that counts it."""

    token: int
    form: str


class CountingEditor(ClcEditor):
    @cached_property
    def _found(self) -> tuple[Work, list[_Operand]]:
        work: Work = defaultdict(Counter)
        operands: list[_Operand] = []
        first_tokens = self._finder.first_tokens
        for function in self._program.definitions:
            pending: list[tuple[Cursor, Terms | None]] = [(function.cursor, None)]
            while pending:
                cursor, terms = pending.pop()
                # What stands under `sizeof` is not evaluated.
                if cursor.kind == CursorKind.CXX_UNARY_EXPR or (cursor.kind.is_expression() and _is_constant(cursor)):
                    continue
                if terms is None and cursor.kind.is_expression():
                    terms = ((bisect_right(first_tokens, self._program.first_token(cursor)) - 1, 1),)
                children = list(cursor.get_children())
                token, operations = self._operations(cursor, children)
                if operations and terms:
                    work[terms, self._program.document.tokens[token].location].update(operations)

                def region(token: int, form: str) -> Terms:
                    operands.append(_Operand(token, form))
                    return ((len(first_tokens) + len(operands) - 1, 1),)

                pending += zip(children, self._regions(cursor, children, terms, region), strict=True)
        return work, operands

    @property
    def work(self) -> Work:
        """The operations that one evaluation does, by how often it is made and by line."""
        return self._found[0]

    def operand_regions(self) -> list[int]:
        """Those that are no blocks, and that some work depends on."""
        used = {region for terms, _ in self.work for region, _ in terms}
        return sorted(used - set(range(len(self.basic_blocks()))))

    def count_operands(self, expression: Callable[[int], str]) -> None:
        for region in self.operand_regions():
            token, form = self._found[1][region - len(self.basic_blocks())]
            self._program.document.insert_after(token, form.format(expression(region)))

    def keep_loops_rolled(self) -> None:
        """The compiler would copy every probe into each turn, and take many times as long."""
        words = self._program.document.words
        self._program.document.delete(i for i, word in enumerate(words) if re.match(r"#pragma\s+unroll", word))

    def append_parameter(self, declaration: str) -> None:
        self._program.append_parameter(self._program.entry, declaration)

    def static_shared_bytes(self) -> int:
        declared = (c for c in self._program.entry.cursor.walk_preorder() if c.kind == CursorKind.VAR_DECL)
        types = (cursor.type.get_canonical() for cursor in declared)
        return sum(own.get_size() for own in types if "__local" in own.spelling.rpartition("*")[2])

    def _after(self, cursor: Cursor) -> int:
        """The token that follows it."""
        return self._program.index_at(cursor.extent.end) + 1

    def _operations(self, cursor: Cursor, children: list[Cursor]) -> tuple[int, dict[str, int]]:
        """Of the expression itself, without its operands; and the token that stands for them."""
        words = self._program.document.words
        if cursor.kind in _BINARY:
            token = self._after(children[0])
            operator = words[token].removesuffix("=") if cursor.kind == _BINARY[1] else words[token]
            # In `narrow += wide`, the sum has the type of the right side.
            kind, lanes = _number(children[1].type)[0], _number(cursor.type)[1]
            if operator in ("/", "%") and not (kind == "integer" and _is_constant(children[1])):
                kind = "special"
            return token, {kind: lanes} if operator in _OPERATORS else {}
        if cursor.kind == CursorKind.UNARY_OPERATOR:
            token, (kind, lanes) = self._program.first_token(cursor), _number(cursor.type)
            is_prefix = token < self._program.first_token(children[0])
            return token, {kind: lanes} if not is_prefix or words[token] in ("++", "--", "~") else {}
        if cursor.kind != CursorKind.CALL_EXPR or len(children) < 2:
            return 0, {}
        token, (kind, lanes) = self._program.first_token(cursor), _number(children[1].type)
        name = words[token]
        if any(helper.name == name for helper in self._program.helpers):
            return token, {}
        if each := _SUMS.get(name.removeprefix("fast_")):
            return token, {kind: each[0] * lanes - 1, "special": each[1]}
        return token, {"special": lanes} if _SPECIAL.fullmatch(name) else {kind: _CALLS.get(name, 0) * lanes}

    def _regions(
        self, cursor: Cursor, children: list[Cursor], terms: Terms | None, new: Callable[[int, str], Terms]
    ) -> Iterator[Terms | None]:
        """How often each child is evaluated; None leaves that to its block."""
        document, kind = self._program.document, cursor.kind
        own = [terms] * len(children)
        # With a vector for a condition, every operand is evaluated.
        if kind == CursorKind.CONDITIONAL_OPERATOR and terms and _number(children[0].type)[1] == 1:
            # A null pointer would become a plain number after a comma.
            if cursor.type.get_canonical().kind != TypeKind.POINTER:
                taken = new(self._after(children[0]), "{},")
                own[1:] = taken, (*terms, (taken[0][0], -1))
        elif kind == CursorKind.BINARY_OPERATOR and _number(cursor.type)[1] == 1:
            token = self._after(children[0])
            if form := {"&&": "({}, 1) &&", "||": "({}, 0) ||"}.get(document.words[token]):
                own[1] = new(token, form)
        elif kind in (CursorKind.FOR_STMT, CursorKind.WHILE_STMT, CursorKind.DO_STMT):
            for place in [1] if kind == CursorKind.DO_STMT else range(len(children) - 1):
                before = self._program.first_token(children[place]) - 1
                is_start = kind == CursorKind.FOR_STMT and document.words[before] != ";"
                if children[place].kind.is_expression() and not is_start:
                    own[place] = new(before, "{},")
        return iter(own)


def _number(c_type: Type) -> tuple[str, int]:
    """Its kind of operation, and its lanes."""
    c_type, lanes = c_type.get_canonical(), 1
    if c_type.kind in _VECTORS:
        c_type, lanes = c_type.element_type.get_canonical(), c_type.element_count
    return _PRECISIONS.get(c_type.kind, "integer"), lanes


def _is_constant(expression: Cursor) -> bool:
    """Whether the compiler works it out."""
    pending, seen = [expression], set()
    while pending:
        cursor = pending.pop()
        children = [child for child in cursor.get_children() if child.kind != CursorKind.TYPE_REF]
        if cursor.kind == CursorKind.DECL_REF_EXPR:
            declared = cursor.referenced
            if declared.kind == CursorKind.ENUM_CONSTANT_DECL or declared.hash in seen:
                continue
            seen.add(declared.hash)
            spelling = declared.type.get_canonical().spelling
            is_fixed = re.search(r"\b(const|__constant)\b", spelling) and not re.search(r"[*[]|volatile", spelling)
            children = [child for child in declared.get_children() if child.kind.is_expression()]
            if declared.kind != CursorKind.VAR_DECL or not is_fixed or not children:
                return False
        elif cursor.kind in (*_LITERALS, CursorKind.CXX_UNARY_EXPR):
            continue
        elif cursor.kind == CursorKind.CALL_EXPR or not cursor.kind.is_expression():
            return False
        pending += children
    return True
