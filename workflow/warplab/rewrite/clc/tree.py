"""Builds the nodes of a function from libclang's cursors."""

from ctypes import c_int, c_longlong, c_void_p
from functools import cache
from typing import Any

from clang.cindex import Cursor, CursorKind, StorageClass, Type, conf

from warplab.rewrite.clc.c_types import CType, describe
from warplab.rewrite.clc.nodes import LOOPS, Node, Variable
from warplab.rewrite.clc.program import Function, Program

_KINDS: dict[CursorKind, Any] = {
    CursorKind.STRING_LITERAL: "string",
    CursorKind.ARRAY_SUBSCRIPT_EXPR: "subscript",
    CursorKind.MEMBER_REF_EXPR: "member",
    CursorKind.UNARY_OPERATOR: "unary",
    CursorKind.BINARY_OPERATOR: "binary",
    CursorKind.COMPOUND_ASSIGNMENT_OPERATOR: "assign",
    CursorKind.CONDITIONAL_OPERATOR: "conditional",
    CursorKind.CALL_EXPR: "call",
    CursorKind.CSTYLE_CAST_EXPR: "cast",
    CursorKind.INIT_LIST_EXPR: "list",
    CursorKind.COMPOUND_LITERAL_EXPR: "compound_literal",
    CursorKind.StmtExpr: "block_value",
    CursorKind.COMPOUND_STMT: "block",
    CursorKind.IF_STMT: "if",
    CursorKind.FOR_STMT: "for",
    CursorKind.WHILE_STMT: "while",
    CursorKind.DO_STMT: "do",
    CursorKind.SWITCH_STMT: "switch",
    CursorKind.CASE_STMT: "case",
    CursorKind.DEFAULT_STMT: "case",
    CursorKind.LABEL_STMT: "label",
    CursorKind.GOTO_STMT: "goto",
    CursorKind.BREAK_STMT: "break",
    CursorKind.CONTINUE_STMT: "continue",
    CursorKind.RETURN_STMT: "return",
    CursorKind.DECL_STMT: "declaration",
    CursorKind.ASM_STMT: "asm",
    CursorKind.NULL_STMT: "empty",
}
# libclang shows a parameter `float a[]`, and whatever is computed from it, as an array. Only these can be one.
_MAY_BE_ARRAYS = ("string", "subscript", "member", "list", "compound_literal")
_EVALUATES_TO_INTEGER = 1


@cache
def _evaluator() -> Any:
    """The Python bindings leave these out."""
    library = conf.lib
    library.clang_Cursor_Evaluate.argtypes, library.clang_Cursor_Evaluate.restype = [Cursor], c_void_p
    for name, result in (("getKind", c_int), ("getAsLongLong", c_longlong), ("dispose", None)):
        function = getattr(library, f"clang_EvalResult_{name}")
        function.argtypes, function.restype = [c_void_p], result
    return library


def _integer(cursor: Cursor) -> int | None:
    library = _evaluator()
    if not (result := library.clang_Cursor_Evaluate(cursor)):
        return None
    is_integer = library.clang_EvalResult_getKind(result) == _EVALUATES_TO_INTEGER
    number = library.clang_EvalResult_getAsLongLong(result) if is_integer else None
    library.clang_EvalResult_dispose(result)
    return number


class TreeBuilder:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._tokens = program.tokens_of
        self._words = program.document.words
        self.helper_names = {helper.name for helper in program.helpers}
        self._types: dict[int, CType] = {}
        self._variables: dict[int, Variable] = {}

    def body(self, function: Function) -> Node:
        return self._node(next(c for c in function.cursor.get_children() if c.kind == CursorKind.COMPOUND_STMT))

    def variable(self, declaration: Cursor) -> Variable:
        token = self._program.index_at(declaration.location)
        if token not in self._variables:
            c_type, is_parameter = self._type(declaration.type), declaration.kind == CursorKind.PARM_DECL
            if is_parameter and c_type.kind == "array":
                c_type = c_type.decayed()
            is_static = c_type.space in ("global", "constant") or declaration.storage_class == StorageClass.STATIC
            self._variables[token] = Variable(
                declaration.spelling or f"warplab_unnamed{token}", token, c_type, is_parameter, is_static
            )
        return self._variables[token]

    def _type(self, c_type: Type) -> CType:
        if (key := c_type.data[0]) not in self._types:
            self._types[key] = describe(c_type)
        return self._types[key]

    def _node(self, cursor: Cursor) -> Node:
        kind = cursor.kind
        if kind.is_expression():
            node = self._expression(cursor)
        elif kind == CursorKind.UNEXPOSED_STMT and (inner := list(cursor.get_children())):
            return self._node(inner[-1])
        elif kind in _KINDS:
            node = self._statement(cursor, Node(_KINDS[kind], self._tokens(cursor)))
        else:
            raise self._program.refusal(self._program.first_token(cursor), "cannot edit this kind of statement")
        for child in node.children:
            child.parent = node
        return node

    def _statement(self, cursor: Cursor, node: Node) -> Node:
        parts, first = list(cursor.get_children()), node.tokens.start
        if node.kind == "declaration":
            node.tokens = range(self._declaration_start(first), node.tokens.stop)
            node.children = [self._declarator(part) for part in parts if part.kind == CursorKind.VAR_DECL]
        elif node.kind == "goto":
            node.word = self._words[first + 1]
        elif node.kind in ("label", "case"):
            node.word, node.children = self._words[first], [self._node(parts[-1])]
            node.at = self._program.document.find(":", self._tokens(parts[-2]).stop if parts[1:] else first)
        elif node.kind in LOOPS:
            node.children = self._loop_parts(node, parts)
        else:
            node.children = [self._node(part) for part in parts]
        return node

    def _loop_parts(self, loop: Node, parts: list[Cursor]) -> list[Node]:
        body = self._node(parts.pop(0 if loop.kind == "do" else -1))
        heads = [Node("empty", range(loop.tokens.start, loop.tokens.start)) for _ in range(3)]
        for part in parts:
            place = 1
            if loop.kind == "for":
                first_end = self._program.document.find(";", loop.tokens.start + 2)
                ends = (first_end, self._program.document.find(";", first_end + 1))
                place = sum(self._program.first_token(part) > end for end in ends)
            heads[place] = self._numbered(part)
        return [*heads, body]

    def _declaration_start(self, index: int) -> int:
        """An extent can leave out leading attributes and qualifiers."""
        depth = 0
        while depth or not (self._words[index - 1] in ";{}(:" or self._program.document.tokens[index - 1].is_pragma):
            index -= 1
            depth += {")": 1, "(": -1}.get(self._words[index], 0)
        return index

    def _declarator(self, cursor: Cursor) -> Node:
        """Its tokens run from its name."""
        variable = self.variable(cursor)
        node = Node("declarator", range(variable.token, self._tokens(cursor).stop), variable=variable)
        parts = [part for part in cursor.get_children() if part.kind.is_expression()]
        if parts and self._words[self._program.first_token(parts[-1]) - 1] == "=" and not variable.is_static:
            node.children = [self._numbered(parts[-1])]
            node.children[0].parent = node
        return node

    def _numbered(self, cursor: Cursor) -> Node:
        node = self._node(cursor)
        if node.type.kind == "number" and not node.type.is_floating and not node.has_effects:
            node.number = _integer(cursor)
        return node

    def _expression(self, cursor: Cursor) -> Node:
        kind, tokens, c_type = cursor.kind, self._tokens(cursor), self._type(cursor.type)
        if kind == CursorKind.DECL_REF_EXPR:
            declaration = cursor.referenced
            if declaration.kind in (CursorKind.VAR_DECL, CursorKind.PARM_DECL):
                variable = self.variable(declaration)
                variable.uses.append(Node("variable", tokens, [], variable.type, variable.type, variable=variable))
                return variable.uses[-1]
        parts = [part for part in cursor.get_children() if kind == CursorKind.StmtExpr or part.kind.is_expression()]
        is_implicit = kind == CursorKind.UNEXPOSED_EXPR and len(parts) == 1 and self._tokens(parts[0]) == tokens
        if is_implicit or (kind == CursorKind.PAREN_EXPR and len(tokens) > 1):
            node = self._expression(parts[0])
            node.converted = node.converted if c_type.kind == "array" else c_type
            return node
        node = Node(_KINDS.get(kind, "other"), tokens, [], c_type)
        is_leaf = len(tokens) == 1 or kind == CursorKind.CXX_UNARY_EXPR or not (parts or node.kind == "list")
        if is_leaf and node.kind != "string":
            node.kind = "constant"
        elif kind == CursorKind.UNEXPOSED_EXPR:
            self._unexposed(node, parts)
        elif parts:
            self._operands(node, parts)
        if c_type.kind == "array" and node.kind not in _MAY_BE_ARRAYS and node.word != "*":
            node.type = next((child.type for child in node.children[::-1] if child.type.is_address), c_type).decayed()
        node.converted = node.type
        return node

    def _unexposed(self, node: Node, parts: list[Cursor]) -> None:
        first = self._tokens(parts[0])
        if self._words[node.tokens.start] in (".", "["):
            node.kind, parts = "list", parts[-1:]
        elif first.start == node.tokens.start and self._words[first.stop] == ".":
            node.kind, node.word = "lanes", self._words[node.tokens[-1]]
        elif first.start == node.tokens.start and self._words[first.stop] == "?":
            node.kind, node.word, parts = "binary", "?:", [parts[0], parts[-1]]
        node.children = [self._node(part) for part in parts]

    def _operands(self, node: Node, parts: list[Cursor]) -> None:
        first, last = node.tokens.start, node.tokens[-1]
        if node.kind == "call":
            name = next(index for index in node.tokens if self._words[index] != "(")
            node.word, node.calls_helper, parts = self._words[name], self._words[name] in self.helper_names, parts[1:]
        elif node.kind in ("cast", "compound_literal"):
            parts = parts[-1:]
        elif node.kind == "member":
            node.word, node.at = self._words[last], last - 1
            # A member of an unnamed struct or union is reached through a member that is not in the text.
            while parts[0].kind == CursorKind.MEMBER_REF_EXPR and self._is_unnamed(parts[0], node):
                parts = list(parts[0].get_children())
        elif node.kind == "unary":
            is_postfix = self._program.first_token(parts[0]) == first
            node.at = last if is_postfix else first
            node.word = "x" * is_postfix + self._words[node.at]
        elif node.kind in ("binary", "assign"):
            node.at = self._tokens(parts[0]).stop
            node.word = self._words[node.at]
            node.kind = "assign" if node.word == "=" else node.kind
        is_numbered = node.kind == "subscript" or node.word in ("<", "<=", ">", ">=")
        node.children = [self._numbered(part) if is_numbered else self._node(part) for part in parts]

    def _is_unnamed(self, member: Cursor, outer: Node) -> bool:
        tokens = self._tokens(member)
        return tokens.stop != outer.at or member.spelling != self._words[tokens[-1]]
