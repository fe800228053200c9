"""Writes an expression with its checks."""

from warplab.instrument.check.opencl import accesses, built_ins, non_finite, origins, pointers
from warplab.instrument.check.opencl.places import is_in_memory, place_of
from warplab.instrument.check.opencl.scope import ITEM, Pointer, Scope, block_value, given
from warplab.rewrite.clc.nodes import Node


def value(scope: Scope, node: Node) -> str:
    parent = node.parent
    if node.type.is_address and node.kind != "list" and node not in scope.evaluated:
        is_kept = parent is not None and parent.kind == "list" and node.converted.kind != "array"
        if is_kept or (parent and parent.kind == "cast" and parent.type.kind == "number"):
            return pointers.escaping(scope, node)
        # The origin of a pointer that is only loaded or returned is of no use here.
        if node.type.kind == "array" or (node.kind in ("unary", "assign") and _changes_companion(node)):
            return scope.pointer(node).text
    text = _unconverted(scope, node)
    if scope.checks.non_finite:
        target = parent.type if parent and parent.kind == "cast" else node.converted
        return non_finite.conversion(scope, node, text, target)
    return text


def _changes_companion(node: Node) -> bool:
    return node.word == "&" or origins.has_companion(node.children[0].variable)


def pointer(scope: Scope, node: Node) -> Pointer:
    if node in scope.evaluated:
        return scope.evaluated[node]
    found = pointers.follow(scope, node, lambda node: _unconverted(scope, node))
    parent = node.parent
    is_for_built_in = parent is not None and parent.kind == "call" and not parent.calls_helper
    if node.type.is_address and node.converted.is_address and not is_for_built_in:
        return pointers.converted(scope, node, found, node.converted.pointee.space)
    return found


def _unconverted(scope: Scope, node: Node) -> str:
    if node in scope.evaluated:
        return scope.evaluated[node].text
    if non_finite.is_arithmetic(scope, node):
        return non_finite.arithmetic(scope, node)
    if node.kind == "assign" or node.is_step:
        return _assignment(scope, node)
    if node.kind == "call":
        return call(scope, node)
    if node.kind == "block_value":
        return f"({scope.statement(node.children[0])})"
    if is_in_memory(scope, node) and (place := place_of(scope, node)):
        return accesses.load(scope, place)
    return _as_it_is(scope, node)


def _as_it_is(scope: Scope, node: Node) -> str:
    """With no access of the node itself, nor of what it is a part of."""
    whole, is_pointer = origins.container(scope, node) or (None, True)
    if is_pointer or whole is None or not (whole.variable or origins.container(scope, whole)):
        return scope.splice(node.tokens, node.children, scope.value)
    return scope.splice(node.tokens, node.children, lambda part: (_as_it_is if part is whole else value)(scope, part))


def _assignment(scope: Scope, node: Node) -> str:
    target, *rest = node.children
    is_pointer = target.type.kind == "pointer"

    def write(part: Node) -> str:
        if part is target:
            return _as_it_is(scope, part)
        return pointers.escaping(scope, part) if is_pointer and node.word == "=" else scope.value(part)

    is_arithmetic = scope.checks.non_finite and target.type.is_floating and node.kind == "assign"
    needs_place = is_in_memory(scope, target) or (node.word != "=" and (is_pointer or is_arithmetic))
    place = place_of(scope, target) if needs_place else None
    if place is None:
        return scope.splice(node.tokens, node.children, write)
    if node.word == "=":
        return accesses.store(scope, place, write(rest[0]))
    if node.is_step:
        return accesses.update(scope, place, lambda name: f"{name}{node.word[-2:]};", node.word[0] == "x", [])
    # Left in place, `a += b * c` is still fused into one operation, and so rounded as it was.
    setup: list[str] = []
    operand = scope.hold(rest[0], setup).text if is_arithmetic or rest[0].has_effects else f"({scope.value(rest[0])})"

    def change(name: str) -> str:
        before = scope.fresh("old")
        test = non_finite.test(scope, node.at, (target.type, name), [(target.type, before), (rest[0].type, operand)])
        return f"{place.type_name} {before} = {name}; " * bool(test) + f"{name} {node.word} {operand}; {test}"

    return accesses.update(scope, place, change, False, setup)


def call(scope: Scope, node: Node) -> str:
    survey = scope.survey
    if not node.calls_helper:
        return built_ins.write(scope, node)
    arguments, further = [], [ITEM, f"{scope.waits} != 0" if survey.synchronizes(node) else "0"]
    for index, argument in enumerate(node.children):
        if argument.converted.is_address:
            text, origin = scope.pointer(argument)
            # Clang evaluates arguments from left to right, so that each origin is read after its pointer.
            further.append(origin.text)
            survey.uses.hand_on(origin.holder, given(node.word, index).text)
        else:
            text = scope.value(argument)
        arguments.append(f"({text})")
    text = f"{node.word}({', '.join(arguments + further)})"
    if not survey.may_stop(node) or (survey.synchronizes(node) and survey.is_in_lockstep(node.word)):
        return text
    stop, name = f"if ({ITEM}->is_stopped) {scope.leave()}", scope.fresh("value")
    if node.type.kind == "void":
        return block_value([f"{text};", stop])
    return block_value([f"{scope.type_of(node)} {name} = {text};", stop], name)
