"""Takes the calls that wait at barriers out of an expression, which waiting work-items skip, to where all come."""

from functools import partial
from typing import TYPE_CHECKING

from warplab.instrument.check.opencl import expressions, origins
from warplab.instrument.check.opencl.scope import NOWHERE, RETURNED, Origin, Pointer, zero
from warplab.rewrite.clc.nodes import Node

if TYPE_CHECKING:
    from warplab.instrument.check.opencl.lockstep import LockstepWriter


def ahead(writer: "LockstepWriter", node: Node) -> str:
    """Statements that evaluate the calls with barriers in an expression, and all that comes before them."""
    if node not in writer.shared:
        return ""
    children = node.children
    is_lazy = any(child in writer.shared for child in children[1:]) and children[0].type.lanes == 1
    if node.kind == "block_value":
        *statements, last = children[0].children
        declaration, result = _variable(writer, node)
        before = writer.sequence(children[0], statements)
        after = _set(writer, last, result) if result.text else writer.together(last)
        return _evaluated(writer, node, result, f"{declaration} {{ {before} {after} }}")
    if node.kind == "conditional" and is_lazy:
        declaration, result = _variable(writer, node)
        arms = [partial(_set, writer, arm, result) for arm in children[1:]]
        return _evaluated(writer, node, result, declaration + writer.branch(node, *arms))
    if node.kind == "binary" and node.word in ("&&", "||", "?:") and is_lazy and node.type.lanes == 1:
        return _short_circuit(writer, node)
    synchronizes = writer.survey.synchronizes(node)
    operands = children[::-1] if node.kind == "assign" else children
    last_shared = (
        len(operands) if synchronizes else max(i for i, child in enumerate(operands) if child in writer.shared)
    )
    texts = []
    for index, operand in enumerate(operands[: last_shared + 1]):
        if index < last_shared and _needs_keeping(writer, operand):
            declaration, result = _variable(writer, operand)
            texts.append(_evaluated(writer, operand, result, declaration + _set(writer, operand, result)))
        else:
            texts.append(ahead(writer, operand))
    if synchronizes:
        declaration, result = _variable(writer, node)
        call = f"{result.text} = " * bool(result.text) + f"{expressions.call(writer, node)};"
        call += f"{writer.copy(RETURNED, result.origin)};" if node.type.kind == "pointer" else ""
        texts.append(_evaluated(writer, node, result, f"{declaration} {call} {writer.stop_if_asked()}"))
    return " ".join(texts)


def _short_circuit(writer: "LockstepWriter", node: Node) -> str:
    declaration, result = _variable(writer, node)
    truth = "" if node.word == "?:" else "!!"
    skip = f"if (!{writer.waits} && {'!' * (node.word == '&&')}{result.text}) {writer.go_to(node, 'end')}"
    first, second = (_set(writer, operand, result, truth) for operand in node.children)
    return _evaluated(writer, node, result, f"{declaration} {first} {skip} {second} {writer.resume(node, 'end')}")


def _needs_keeping(writer: "LockstepWriter", operand: Node) -> bool:
    """Whether it is a value that a variable can hold, and not a place."""
    parent = operand.parent
    assert parent
    if operand.is_constant or operand.kind == "list" or (operand.type.kind == "opaque" and not operand.type.name):
        return False
    is_whole = origins.container(writer, parent) == (operand, False)
    return not (is_whole or operand.is_written or operand.is_exposed)


def _variable(writer: "LockstepWriter", node: Node) -> tuple[str, Pointer]:
    """It starts as zero: a waiting work-item passes it on, and compilers take an unset argument as never reached."""
    if node.type.kind == "void":
        return "", Pointer("", NOWHERE)
    name = writer.fresh("kept")
    origin = Origin(writer.new_origin().text) if node.type.is_address else NOWHERE
    return f"{writer.type_of(node)} {name} = {zero(node.type)};", Pointer(name, origin)


def _set(writer: "LockstepWriter", node: Node, result: Pointer, operator: str = "") -> str:
    def write() -> str:
        if result.origin == NOWHERE:
            return f"{result.text} = " * bool(result.text) + f"{operator}({writer.value(node)});"
        text, origin = writer.pointer(node)
        return f"{result.text} = ({text}); {writer.copy(origin, result.origin)};"

    return f"{ahead(writer, node)} {writer.alone(write)}"


def _evaluated(writer: "LockstepWriter", node: Node, result: Pointer, text: str) -> str:
    writer.evaluated[node] = result._replace(text=result.text or "(void)0")
    return text
