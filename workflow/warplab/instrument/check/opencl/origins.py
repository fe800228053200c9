"""Where a pointer's origin, the region that it came from, is kept.

A pointer variable has a companion that holds its origin. A pointer that is kept in memory has none: its origin is
looked up when it is loaded again.
"""

from warplab.instrument.check.model import Region
from warplab.instrument.check.opencl.scope import (
    ITEM,
    Origin,
    Scope,
)
from warplab.rewrite.clc.c_types import AddressSpace
from warplab.rewrite.clc.nodes import Node, Variable

UNCHECKED = Origin("warplab_anywhere()", 0)
QUALIFIERS = {
    "global": "__global",
    "shared": "__local",
    "constant": "__constant",
    "private": "__private",
    "generic": "",
}


def space_word(space: AddressSpace) -> str:
    return f"WARPLAB_SPACE_{space.upper()}"


def has_companion(variable: Variable | None) -> bool:
    if variable is None or variable.type.kind != "pointer" or variable.type.space != "private":
        return False
    return not any(use.is_exposed for use in variable.uses)


def companion(scope: Scope, variable: Variable) -> Origin:
    if variable not in scope.origins:
        scope.origins[variable] = Origin(scope.new_origin().text)
    return scope.origins[variable]


def start_as(scope: Scope, variable: Variable, origin: Origin) -> Origin:
    """The companion of a variable whose first value has this origin."""
    is_kept = not any(use.is_replaced for use in variable.uses)
    scope.origins[variable] = companion(scope, variable)._replace(region=origin.region if is_kept else None)
    return scope.origins[variable]


def region_of(scope: Scope, variable: Variable) -> int:
    c_type, element = variable.type, variable.type.element
    space = "private" if c_type.space == "generic" else c_type.space
    return scope.catalog.region(Region(variable.name, space, c_type.nbytes, element.nbytes, scope=str(variable.token)))


def origin_of(scope: Scope, variable: Variable) -> Origin:
    region, name = region_of(scope, variable), variable.name
    if not variable.type.nbytes:
        return UNCHECKED
    return Origin(f"warplab_from({region}, {space_word(variable.type.space)}, (ulong)&{name}, sizeof {name})", region)


def escape(address: str, origin: Origin) -> str:
    return f"warplab_let_go({ITEM}, {origin.text}, (ulong){address});"


def recovery(scope: Scope, node: Node, address: str) -> str:
    """An expression for the origin of a pointer that was kept in memory."""
    space = node.type.pointee.space
    if space == "generic" and scope.survey.is_nvidia:
        scope.cannot_check(node, "a generic pointer that was kept in memory")
        scope.catalog.has_unseen_writes = True
        return UNCHECKED.text
    scope.survey.loses_origins = True
    return f"warplab_recover({ITEM}, {space_word(space)}, (ulong){address})"


def container(scope: Scope, node: Node) -> tuple[Node, bool] | None:
    """The operand that an lvalue is part of, and whether that is a pointer to it."""
    if node.kind in ("member", "lanes"):
        return node.children[0], node.kind == "member" and scope.words[node.at] == "->"
    if node.kind == "subscript":
        whole = next((child for child in node.children if child.type.is_address), node.children[0])
        return whole, whole.type.kind == "pointer"
    if node.kind == "unary" and node.word == "*":
        return node.children[0], node.children[0].type.kind == "pointer"
    return None
