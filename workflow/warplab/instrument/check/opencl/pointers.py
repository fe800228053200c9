"""Follows the pointer in an expression back to its origin."""

import re
from collections.abc import Callable

from warplab.instrument.check.opencl import origins
from warplab.instrument.check.opencl.origins import QUALIFIERS, UNCHECKED, companion, has_companion
from warplab.instrument.check.opencl.scope import (
    ITEM,
    NOWHERE,
    RETURNED,
    Origin,
    Pointer,
    Scope,
    block_value,
    value_type,
)
from warplab.rewrite.clc.c_types import AddressSpace
from warplab.rewrite.clc.nodes import Node, Variable
from warplab.rewrite.clc.program import SPACE_CASTS

# Integer arithmetic that keeps an address near its region.
_MOVES = ("+", "-", "&", "|")
_NULL = re.compile(r"NULL|(0[xX])?0+[uUlL]*")


def is_null(scope: Scope, node: Node) -> bool:
    if node.kind == "cast":
        return is_null(scope, node.children[0])
    return node.kind == "constant" and bool(_NULL.fullmatch(scope.words[node.tokens.start]))


def noting(scope: Scope, node: Node, pointer: Pointer, target: Origin) -> str:
    """The pointer's text, which also sets the origin `target`. That must not be in use in it."""
    if pointer.origin.is_settled:
        return f"({scope.copy(pointer.origin, target)}, {pointer.text})"
    return _then(scope, node, pointer, lambda _: f"{scope.copy(pointer.origin, target)};")


def _then(scope: Scope, node: Node, pointer: Pointer, after: Callable[[str], str]) -> str:
    name = scope.fresh("pointer")
    return block_value([f"{scope.type_of(node)} {name} = ({pointer.text});", after(name)], name)


def escaping(scope: Scope, node: Node) -> str:
    """A pointer that goes where no companion follows it."""
    pointer = scope.pointer(node)
    if pointer.origin == UNCHECKED:
        scope.survey.loses_origins = True
        return f"({ITEM}->has_unchecked = 1, {pointer.text})"
    if pointer.origin == NOWHERE or not node.type.is_address:
        return pointer.text
    return _then(scope, node, pointer, lambda name: origins.escape(name, pointer.origin))


def _recovered(scope: Scope, node: Node, text: str) -> Pointer:
    origin = scope.new_origin()
    text = _then(
        scope, node, Pointer(text, origin), lambda name: f"{origin.text} = {origins.recovery(scope, node, name)};"
    )
    return Pointer(text, origin)


def _through(scope: Scope, node: Node, operand: Node, inner: Pointer) -> Pointer:
    """`node` with the origin of one of its operands."""
    text = scope.splice(node.tokens, node.children, lambda part: inner.text if part is operand else scope.value(part))
    return Pointer(text, inner.origin)


def _address(scope: Scope, node: Node) -> Pointer:
    """An lvalue that is not accessed, and the origin of its address."""
    if node.variable:
        return Pointer(node.variable.name, origins.origin_of(scope, node.variable))
    if part_of := origins.container(scope, node):
        whole, is_pointer = part_of
        return _through(scope, node, whole, scope.pointer(whole) if is_pointer else _address(scope, whole))
    if node.kind != "string":
        scope.cannot_check(node, "accesses of an object with no name")
    if node.type.kind == "array":
        return Pointer(scope.splice(node.tokens, node.children, scope.value), UNCHECKED)
    return Pointer(scope.value(node), UNCHECKED)


def _chosen(scope: Scope, node: Node) -> Pointer:
    origin = scope.new_origin()

    def write(part: Node) -> str:
        if part is node.condition or is_null(scope, part):
            return scope.value(part)
        return noting(scope, part, scope.pointer(part), origin)

    return Pointer(f"({origin.text} = {NOWHERE.text}, {scope.splice(node.tokens, node.children, write)})", origin)


def _from_integer(scope: Scope, node: Node) -> Pointer | None:
    """Of an integer such as `(size_t)p + 4`."""
    if node.kind == "cast" and node.children[0].type.is_address:
        return _through(scope, node, node.children[0], scope.pointer(node.children[0]))
    holders = [child for child in node.children if any(map(_is_address_as_integer, child.walk()))]
    if len(holders) == 1 and (node.kind == "cast" or (node.kind == "binary" and node.word in _MOVES)):
        is_subtracted = node.word == "-" and holders[0] is node.children[1]
        inner = None if is_subtracted else _from_integer(scope, holders[0])
        return inner and _through(scope, node, holders[0], inner)
    return None


def _is_address_as_integer(node: Node) -> bool:
    return node.kind == "cast" and node.type.kind == "number" and node.children[0].type.is_address


def converted(scope: Scope, node: Node, pointer: Pointer, space: AddressSpace) -> Pointer:
    """On NVIDIA's GPUs a generic address is another number than the address in its own space."""
    own = node.type.pointee.space
    if not scope.survey.is_nvidia or own == space or "generic" not in (own, space) or pointer.origin.region == 0:
        return pointer
    origin = scope.new_origin()._replace(region=pointer.origin.region)

    def move(name: str) -> str:
        distance = f"(ulong)({QUALIFIERS[space]} const volatile void *){name} - (ulong){name}"
        return f"{scope.copy(pointer.origin, origin)}; {origin.text}.base += {distance};"

    return Pointer(_then(scope, node, pointer, move), origin)


def follow(scope: Scope, node: Node, untracked: Callable[[Node], str]) -> Pointer:
    """`untracked` writes an expression with no regard to where its value points."""
    first = node.children[0] if node.children else node
    if is_null(scope, node):
        return Pointer(scope.survey.plain(node.tokens), NOWHERE)
    if node.type.kind == "array":
        return _address(scope, node)
    if node.type.kind != "pointer":
        if pointer := _from_integer(scope, node):
            return pointer
        scope.survey.loses_origins = True
        return Pointer(scope.value(node), Origin("warplab_lost()"))
    if node.variable and has_companion(node.variable):
        return Pointer(node.variable.name, companion(scope, node.variable))
    if (node.kind, node.word) == ("unary", "&"):
        return _through(scope, node, first, _address(scope, first))
    if node.kind == "cast" or (node.kind == "call" and node.word in SPACE_CASTS and not node.calls_helper):
        inner = scope.pointer(first)
        inner = converted(scope, first, inner, node.type.pointee.space) if first.type.is_address else inner
        return _through(scope, node, first, inner)
    if node.kind == "conditional":
        return _chosen(scope, node)
    if node.kind == "binary" and node.word in ("+", "-", ","):
        operand = next(child for child in reversed(node.children) if child.type.is_address)
        text, origin = _through(scope, node, operand, scope.pointer(operand))
        return Pointer(text, origin._replace(is_settled=origin.is_settled and node.word != ","))
    if (node.kind == "assign" or node.is_step) and first.variable and has_companion(first.variable):
        name, origin = first.variable.name, companion(scope, first.variable)
        if node.word != "=":
            return _through(scope, node, first, Pointer(name, origin))
        text, source = scope.pointer(node.children[1])
        return Pointer(f"({name} = ({text}), {scope.copy(source, origin)}, {name})", origin._replace(is_settled=False))
    if node.calls_helper:
        origin = scope.new_origin()
        return Pointer(noting(scope, node, Pointer(untracked(node), RETURNED), origin), origin)
    return _recovered(scope, node, untracked(node))


def first_value(scope: Scope, variable: Variable, node: Node) -> str:
    """The initializer of a pointer variable."""
    if node.kind == "list" and node.children:
        node = node.children[0]
    if not has_companion(variable):
        return escaping(scope, node)
    pointer = scope.pointer(node)
    if is_null(scope, node) or not node.type.is_address:
        pointer = pointer._replace(
            text=f"({value_type(variable.name)})({'0' if is_null(scope, node) else pointer.text})"
        )
    return noting(scope, node, pointer, origins.start_as(scope, variable, pointer.origin))
