"""A function of OpenCL C as a tree with no brackets or implicit conversions in it. `tree.py` builds it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from warplab.rewrite.clc.c_types import VOID, CType

# `constant` is whatever needs no evaluation at run time: a literal, an enumerator, `sizeof`. A `list` is in braces, or
# a designator in one. `other` is any expression that evaluates its children and does no more.
Expression = Literal[
    "constant", "string", "variable", "subscript", "member", "lanes", "unary", "binary", "assign", "conditional",
    "call", "cast", "list", "compound_literal", "block_value", "other",
]  # fmt: skip
# Every loop has four children: its start, condition, step and body. Any but the last may be `empty`.
Statement = Literal[
    "block", "if", "for", "while", "do", "switch", "case", "label", "goto", "break", "continue", "return",
    "declaration", "declarator", "asm", "empty",
]  # fmt: skip
LOOPS = ("for", "while", "do")


@dataclass(eq=False)
class Variable:
    name: str
    # Of its name, where it is declared.
    token: int
    type: CType
    is_parameter: bool
    # Whether it is set before the kernel starts, and not where it is declared.
    is_static: bool
    uses: list["Node"] = field(default_factory=list)


@dataclass(eq=False)
class Node:
    kind: Expression | Statement
    tokens: range
    children: list["Node"] = field(default_factory=list)
    type: CType = VOID
    # Its type after implicit conversions.
    converted: CType = VOID
    # An operator, a label, or the name of a field, of lanes or of a function. A postfix operator starts with `x`.
    word: str = ""
    # The token of an operator.
    at: int = 0
    variable: Variable | None = None
    # Of a call: whether it goes to a function of the user's.
    calls_helper: bool = False
    # Of an integer that is known when it is compiled; worked out only for indices and for what a loop compares.
    number: int | None = None
    parent: "Node | None" = field(default=None, repr=False)

    def walk(self) -> Iterator["Node"]:
        pending = [self]
        while pending:
            node = pending.pop()
            yield node
            pending += reversed(node.children)

    def ancestors(self) -> Iterator["Node"]:
        node = self.parent
        while node:
            yield node
            node = node.parent

    def holds(self, other: "Node") -> bool:
        return other is self or self in other.ancestors()

    @property
    def is_constant(self) -> bool:
        return not any(node.kind in ("variable", "call", "block_value") for node in self.walk())

    @property
    def is_step(self) -> bool:
        """Whether it is `++` or `--`."""
        return self.kind == "unary" and self.word.lstrip("x") in ("++", "--")

    @property
    def has_effects(self) -> bool:
        return any(node.kind in ("assign", "call", "block_value") or node.is_step for node in self.walk())

    @property
    def is_written(self) -> bool:
        parent = self.parent
        return parent is not None and parent.children[0] is self and (parent.kind == "assign" or parent.is_step)

    @property
    def is_replaced(self) -> bool:
        """Whether it is written and not read."""
        return self.is_written and self.parent is not None and self.parent.word == "="

    @property
    def is_exposed(self) -> bool:
        """Whether something out of sight may write it."""
        parent = self.parent
        return parent is not None and (parent.kind == "asm" or (parent.kind, parent.word) == ("unary", "&"))

    @property
    def owner(self) -> "Node":
        """The statement that a `case`, `break` or `continue` belongs to."""
        kinds = {"case": ("switch",), "continue": LOOPS, "break": (*LOOPS, "switch")}[self.kind]
        return next(outer for outer in self.ancestors() if outer.kind in kinds)

    @property
    def condition(self) -> "Node | None":
        if self.kind in LOOPS:
            return self.children[1]
        return self.children[0] if self.kind in ("if", "switch", "conditional") else None
