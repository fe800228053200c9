"""Notices arithmetic that makes a NaN or an infinity from finite operands."""

import re

from warplab.instrument.check.opencl.accesses import lanes_of
from warplab.instrument.check.opencl.scope import THREAD, Scope, block_value, value_type
from warplab.rewrite.clc.c_types import CType
from warplab.rewrite.clc.nodes import Node

Operand = tuple[CType, str]

# These return what they were given, what is in memory, or a NaN that was asked for.
_PASSES_ON = re.compile(r"nan|select|bitselect|shuffle2?|read_image\w|f?(min|max)|fabs|(intel_)?sub_group\w+|atom\w+")
# In their result, a lane depends on other lanes.
_MIXES_LANES = re.compile(r"cross|(fast_)?normalize")
_WIDTHS = {"half": 2, "float": 4, "double": 8}


def _bad_lanes(c_type: CType, name: str) -> str:
    """A bit for each lane that is not finite. A scalar stands for all lanes."""
    test = "warplab_is_bad_double" if c_type.scalar == "double" else "warplab_is_bad_float"
    lanes = [f"{test}({lane}) << {index}" for index, lane in enumerate(lanes_of(c_type, name))]
    return f"({' | '.join(lanes)})" if c_type.lanes > 1 else f"-{test}({name})"


def test(scope: Scope, token: int, result: Operand, operands: list[Operand], mixes_lanes: bool = False) -> str:
    """A statement. The texts are of variables."""
    if not scope.checks.non_finite or not result[0].is_floating:
        return ""
    given = " | ".join(_bad_lanes(*operand) for operand in operands if operand[0].is_floating) or "0"
    if mixes_lanes or result[0].lanes == 1:
        given = f"-(({given}) != 0)"
    return (
        f"if ({_bad_lanes(*result)} & ~({given})) warplab_item_non_finite({THREAD}, {scope.site(token, 'arithmetic')});"
    )


def may_overflow(source: CType, target: CType) -> bool:
    """Of a conversion."""
    if not target.is_floating or source.kind != "number":
        return False
    return _WIDTHS[source.scalar] > _WIDTHS[target.scalar] if source.is_floating else target.scalar == "half"


def is_arithmetic(scope: Scope, node: Node) -> bool:
    if not scope.checks.non_finite or not node.type.is_floating or node in scope.evaluated:
        return False
    if node.kind == "call":
        is_own = node.calls_helper or scope.survey.is_collective(node) or _PASSES_ON.fullmatch(node.word)
        return not is_own and all(child.type.kind == "number" for child in node.children)
    return node.kind == "binary" and node.word in ("+", "-", "*", "/") and not node.is_constant


def _evaluate(scope: Scope, node: Node, setup: list[str]) -> str:
    """One step after the other, since a long sum would nest deeper than a compiler allows."""
    if not is_arithmetic(scope, node):
        return scope.hold(node, setup).text
    names = {child: _evaluate(scope, child, setup) for child in node.children}
    text, name = scope.splice(node.tokens, node.children, names.__getitem__), scope.fresh("value")
    operands = [(child.type, operand) for child, operand in names.items()]
    setup.append(f"{value_type(text)} {name} = {text};")
    mixes_lanes = bool(_MIXES_LANES.fullmatch(node.word))
    setup.append(test(scope, node.at or node.tokens.start, (node.type, name), operands, mixes_lanes))
    return name


def arithmetic(scope: Scope, node: Node) -> str:
    setup: list[str] = []
    name = _evaluate(scope, node, setup)
    return block_value(setup, name)


def conversion(scope: Scope, node: Node, text: str, target: CType) -> str:
    """The same value, after a trial of its conversion."""
    if not may_overflow(node.type, target) or node.type.lanes > 1 or node.is_constant:
        return text
    source, result = scope.fresh("value"), scope.fresh("value")
    scalar = CType("number", scalar=target.scalar)
    setup = [f"{scope.type_of(node)} {source} = ({text}); {target.scalar} {result} = {source};"]
    return block_value([*setup, test(scope, node.tokens.start, (scalar, result), [(node.type, source)])], source)
