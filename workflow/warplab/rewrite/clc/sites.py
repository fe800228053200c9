"""Lists the memory accesses of OpenCL C, and hands their addresses to a probe.

An access to some lanes of a vector, such as `p[i].x`, is taken as one to the whole vector.
"""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from clang.cindex import Cursor, CursorKind, Type, TypeKind

from warplab.rewrite.base import Access, AccessProbe
from warplab.rewrite.clc.accesses import ARRAYS
from warplab.rewrite.clc.program import Function, Program

_SPACES: dict[str, Any] = {"__global": "global", "__local": "shared", "__constant": "constant", "__generic": "generic"}
_VECTOR_CALL = re.compile(r"v(load|store)(a?)(_half)?(\d*)(_rt[ezpn])?")
_ATOMIC_CALL = re.compile(r"atom(ic)?_(?!work_item_fence)\w+")
# These built-in functions reach memory through a pointer in a way that no probe follows.
_OTHER_CALL = re.compile(r"async_work_group\w*_copy|fract|frexp|lgamma_r|modf|remquo|sincos")
_VECTORS = (TypeKind.VECTOR, TypeKind.EXTVECTOR)
_UNEVALUATED = {"sizeof", "vec_step", "__typeof__", "__typeof", "typeof", "__alignof__", "_Alignof"}


class _Site(NamedTuple):
    access: Access
    # The tokens of the object, or of the pointer to it.
    tokens: range
    is_pointer: bool = False
    # Of vload and vstore: the first token of the offset, and the elements in one step of it.
    offset: tuple[int, int] | None = None


class AccessFinder:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._tokens = program.tokens_of
        self._words = program.document.words
        self._helpers = {helper.name for helper in program.helpers}
        self._sites: list[_Site] = []
        for function in sorted(program.definitions, key=lambda function: function.first):
            self._function: Function = function
            self._name = program.distinct_name(function)
            for path in self._expressions():
                self._visit_call(path[-1]) if path[-1].kind == CursorKind.CALL_EXPR else self._visit_object(path)
        self.accesses = [site.access for site in self._sites]

    def _expressions(self) -> Iterator[tuple[Cursor, ...]]:
        """Each that is evaluated, after its ancestors. Outer ones come first."""
        unevaluated = {
            token
            for index in self._function.body
            if self._words[index] in _UNEVALUATED and self._words[index + 1] == "("
            for token in range(index, self._program.document.closing(index + 1))
        }
        pending: list[tuple[Cursor, ...]] = [(self._function.cursor,)]
        seen = set()
        while pending:
            path = pending.pop()
            cursor = path[-1]
            if cursor.kind.is_expression():
                key = (cursor.kind, tokens := self._tokens(cursor))
                if cursor.kind == CursorKind.CXX_UNARY_EXPR or tokens.start in unevaluated:
                    continue
                if key not in seen and tokens.start in self._function.body:
                    seen.add(key)
                    yield path
            pending += [(*path, child) for child in reversed(list(cursor.get_children()))]

    def _add(self, cursor: Cursor, kind: Any, c_type: Type, nbytes: int, *where: Any) -> None:
        tokens = self._tokens(cursor)
        location, text = self._program.document.tokens[tokens.start].location, "".join(self._words[i] for i in tokens)
        access = Access(len(self._sites), self._name, location, kind, _space(c_type), max(nbytes, 0), text)
        self._sites.append(_Site(access, *where))

    def _visit_call(self, call: Cursor) -> None:
        name, arguments = self._words[self._program.first_token(call)], list(call.get_arguments())
        pointers = [argument for argument in arguments if argument.type.get_canonical().kind == TypeKind.POINTER]
        if name in self._helpers or not pointers:
            return
        tokens, pointer = self._tokens(pointers[0]), pointers[0]
        # From OpenCL 2.0 on, the pointer is converted to a generic one.
        while pointer.kind == CursorKind.UNEXPOSED_EXPR and _space(_pointee(pointer)) == "generic":
            inner = next(pointer.get_children(), None)
            if inner is None or inner.type.get_canonical().kind != TypeKind.POINTER:
                break
            pointer = inner
        target = _pointee(pointer)
        if match := _VECTOR_CALL.fullmatch(name):
            lanes = int(match[4] or 1)
            offset = (self._tokens(arguments[-2]).start, 4 if match[2] and lanes == 3 else lanes)
            self._add(call, match[1], target, lanes * target.get_size(), tokens, True, offset)
        elif _ATOMIC_CALL.fullmatch(name):
            self._add(call, "atomic", target, target.get_size(), tokens, True)
        elif _OTHER_CALL.fullmatch(name):
            self._add(call, "update", _pointee(pointers[-1]), 0, tokens)

    def _visit_object(self, path: tuple[Cursor, ...]) -> None:
        *ancestors, cursor = path
        c_type = cursor.type.get_canonical()
        if not self._is_in_memory(cursor) or c_type.kind in ARRAYS or c_type.kind == TypeKind.VOID:
            return
        whole = cursor
        while ancestors[-1].kind == CursorKind.PAREN_EXPR or self._selects_from(ancestors[-1], whole):
            whole = ancestors.pop()
            if whole.kind == CursorKind.MEMBER_REF_EXPR:
                return
        parent, tokens = ancestors[-1], self._tokens(whole)
        kind = "load"
        if parent.kind == CursorKind.UNARY_OPERATOR:
            operators = {self._words[index] for index in self._tokens(parent) if index not in tokens}
            if "&" in operators:
                return
            kind = "update" if operators & {"++", "--"} else kind
        elif parent.kind == CursorKind.COMPOUND_ASSIGNMENT_OPERATOR and self._tokens(parent).start == tokens.start:
            kind = "update"
        elif parent.kind == CursorKind.BINARY_OPERATOR and self._words[tokens.stop] == "=":
            kind = "store"
        self._add(cursor, kind, c_type, c_type.get_size(), self._tokens(cursor))

    def _selects_from(self, parent: Cursor, child: Cursor) -> bool:
        """Whether `parent` is a field or some lanes of `child`."""
        outer, inner = self._tokens(parent), self._tokens(child)
        if outer.start != inner.start or outer.stop == inner.stop:
            return False
        is_vector = child.type.get_canonical().kind in _VECTORS
        return self._words[inner.stop] == "." or (is_vector and self._words[inner.stop] == "[")

    def _is_in_memory(self, cursor: Cursor) -> bool:
        """Private variables count only where they are reached by an index or a pointer."""
        if cursor.kind == CursorKind.DECL_REF_EXPR:
            is_variable = cursor.referenced is not None and cursor.referenced.kind == CursorKind.VAR_DECL
            # A `__constant` number may be folded into a constant expression, where no probe can be.
            return is_variable and _space(cursor.type) in ("global", "shared")
        children = list(cursor.get_children())
        if cursor.kind == CursorKind.ARRAY_SUBSCRIPT_EXPR:
            return children[0].type.get_canonical().kind not in _VECTORS
        if cursor.kind == CursorKind.UNARY_OPERATOR:
            return self._words[self._program.first_token(cursor)] == "*"
        if cursor.kind == CursorKind.MEMBER_REF_EXPR and children:
            base = children[0]
            while base.kind == CursorKind.PAREN_EXPR:
                base = next(base.get_children())
            return self._words[self._tokens(children[0]).stop] == "->" or self._is_in_memory(base)
        return False

    def insert_probe(self, probe: AccessProbe) -> None:
        document = self._program.document
        endings = []
        for access, tokens, is_pointer, offset in self._sites:
            code = probe.access(access) if access.nbytes else ""
            if not code.strip():
                continue
            declaration = f"__typeof__(&{'*' * is_pointer}({self._text(tokens)})) warplab_address ="
            ending = f"; {code} warplab_address; }})"
            if offset:
                document.insert_before(offset[0], "0, ({ size_t warplab_offset = (")
                document.replace(tokens.start - 1, f"); {declaration} (")
                endings.append((tokens[-1], f") + warplab_offset * {offset[1]}{ending}"))
            else:
                document.insert_before(
                    tokens.start, f"({{ {declaration} (" if is_pointer else f"(*({{ {declaration} &("
                )
                endings.append((tokens[-1], f"){ending}" + ")" * (not is_pointer)))
        for index, text in reversed(endings):
            document.insert_after(index, text)

    def _text(self, tokens: range) -> str:
        """A copy of the expression, with the argument that calls of helpers have gained."""
        words = {index: self._words[index] for index in tokens}
        for index in tokens:
            if self._words[index] in self._helpers and self._words[index + 1] == "(":
                close = self._program.document.closing(index + 1)
                words[close] = ", " * (close > index + 2) + "warplab_state)"
        return " ".join(words.values())


def _pointee(pointer: Cursor) -> Type:
    return pointer.type.get_canonical().get_pointee()


def _space(c_type: Type) -> Any:
    own = re.findall(r"\w+", c_type.get_canonical().spelling.rpartition("*")[2])
    return next((_SPACES[word] for word in own if word in _SPACES), "private")
