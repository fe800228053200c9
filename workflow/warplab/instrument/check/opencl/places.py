"""Takes an lvalue apart, so that it is evaluated once and its bytes are known before it is accessed."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from warplab.instrument.check.model import Region
from warplab.instrument.check.opencl.origins import QUALIFIERS, container, region_of, space_word
from warplab.instrument.check.opencl.scope import ITEM, Pointer, Scope, value_type
from warplab.rewrite.clc.c_types import AddressSpace, CType
from warplab.rewrite.clc.nodes import Node

# The scope of a region that is only named in findings, and takes no memory of its own.
ROW = "row"


class Row(NamedTuple):
    """One of an array of arrays, which an index has to stay within as well."""

    region: int
    offset: str
    nbytes: str
    element_bytes: str


@dataclass
class Place:
    """All its texts are expressions with no side effects, which are valid after `setup`."""

    node: Node
    type: CType
    space: AddressSpace
    lvalue: str
    # The pointer that it is reached through; None for a part of a variable.
    pointer: Pointer | None
    region: int | None
    extent: str = ""
    setup: list[str] = field(default_factory=list)
    # Bytes from the pointer or the variable to the object, which is the whole vector if only some lanes are accessed.
    steps: list[str] = field(default_factory=list)
    alignment: str = "1"
    rows: list[Row] = field(default_factory=list)
    # Which lanes of that vector, or the one that `lane_index` says.
    lanes: list[int] | None = None
    lane_index: str = "0"
    vector: str = ""
    is_sure: bool = False
    # Where it is not the type's.
    nbytes: int | None = None

    @property
    def type_name(self) -> str:
        return self.type.name or value_type(self.lvalue)

    @property
    def holder(self) -> Hashable:
        return self.pointer.origin.holder if self.pointer else self.region

    @property
    def size(self) -> str:
        return f"sizeof({self.lvalue})" if self.type.kind == "record" else str(self.nbytes or self.type.nbytes)


@dataclass(frozen=True)
class Located:
    """Expressions for where a place is."""

    region: str
    offset: str
    extent: str
    address: str
    space: str


def is_in_memory(scope: Scope, node: Node) -> bool:
    """Whether an access of this expression needs any check."""
    if node.type.kind in ("array", "void", "opaque"):
        return False
    is_sure = not is_watched(scope, node)
    is_element = False
    while part_of := container(scope, node):
        whole, is_pointer = part_of
        if is_pointer:
            return True
        if node.kind == "subscript":
            is_sure, is_element = is_sure and _is_within(node, whole), True
        node = whole
    if node.variable is None:
        if is_element:
            scope.cannot_check(node, "accesses of an object with no name")
        return False
    return node.type.space in ("global", "shared") or (is_element and not is_sure and node.type.nbytes > 0)


def is_watched(scope: Scope, node: Node) -> bool:
    return scope.location(node.tokens.start).line == scope.checks.watched_line


def _index(subscript: Node, whole: Node) -> Node:
    return next(child for child in subscript.children if child is not whole)


def _is_within(subscript: Node, whole: Node) -> bool:
    length = whole.type.nbytes // max(whole.type.pointee.nbytes, 1) if whole.type.kind == "array" else whole.type.lanes
    return _index(subscript, whole).number in range(length)


def _lanes(word: str, count: int) -> list[int]:
    padded = list(range(4 if count == 3 else count))
    if word in ("lo", "hi"):
        return padded[: len(padded) // 2] if word == "lo" else padded[len(padded) // 2 :]
    if word in ("even", "odd"):
        return padded[word == "odd" :: 2]
    if word[0] in "sS":
        return [int(digit, 16) for digit in word[1:]]
    return ["xyzwrgba".index(letter) % 4 for letter in word]


def pointed_to(scope: Scope, node: Node, operand: Node) -> Place:
    setup: list[str] = []
    pointer, target = scope.hold(operand, setup), operand.type.pointee
    lvalue = f"(*{pointer.text})"
    # An attribute may have changed it.
    alignment = f"__alignof__({lvalue})"
    return Place(node, target, target.space, lvalue, pointer, pointer.origin.region, setup=setup, alignment=alignment)


def place_of(scope: Scope, node: Node) -> Place | None:
    """None if it is part of a value, such as a call's result."""
    if variable := node.variable:
        is_shadowed = variable.type.space in ("global", "shared")
        has_region = is_shadowed or (node.parent is not None and container(scope, node.parent) is not None)
        region = region_of(scope, variable) if has_region else 0
        name = variable.name
        return Place(node, node.type, node.type.space, name, None, region, f"sizeof {name}", is_sure=True)
    if not (part_of := container(scope, node)):
        return None
    whole, is_pointer = part_of
    place = pointed_to(scope, node, whole) if is_pointer else place_of(scope, whole)
    if place is None:
        return None
    outer = place.lvalue
    if node.kind == "member":
        place.steps.append(f"__builtin_offsetof({value_type(outer)}, {node.word})")
        place.lvalue = f"{outer}.{node.word}"
    elif node.kind == "lanes":
        chosen = _lanes(node.word, whole.type.lanes)
        place.lanes = chosen if place.lanes is None else [[*place.lanes, 3][lane] for lane in chosen]
        place.lvalue, place.vector = f"{outer}.{node.word}", place.vector or outer
    elif node.kind == "subscript":
        _subscript(scope, place, node, whole)
    elif not is_pointer:
        place.lvalue = f"{outer}[0]"
    is_volatile = node.type.is_volatile or place.type.is_volatile
    return replace(place, node=node, type=replace(node.type, is_volatile=is_volatile))


def _subscript(scope: Scope, place: Place, node: Node, whole: Node) -> None:
    index = scope.fresh("index")
    place.setup.append(f"long {index} = ({scope.value(_index(node, whole))});")
    place.is_sure = place.is_sure and _is_within(node, whole)
    if whole.type.kind == "number":
        if place.lanes is None:
            place.lanes, place.lane_index, place.vector = [0], index, place.lvalue
        else:
            # Of some lanes, which are all taken to be accessed.
            place.vector = ""
        place.lvalue = f"{place.lvalue}[{index}]"
        return
    is_pointer = whole.type.kind == "pointer" and place.pointer is not None
    outer = place.pointer.text if is_pointer and place.pointer else place.lvalue
    stride = str(node.type.nbytes) if node.type.kind == "number" else f"(long)sizeof({outer}[0])"
    place.steps.append(f"{index} * {stride}")
    place.lvalue = f"{outer}[{index}]"
    if _is_row(scope, whole):
        name, space = "".join(scope.words[token] for token in whole.tokens), place.space
        row = Region(name, "private" if space == "generic" else space, whole.type.nbytes, node.type.nbytes, scope=ROW)
        place.rows.append(Row(scope.catalog.region(row), place.steps[-1], f"sizeof({outer})", stride))


def _is_row(scope: Scope, node: Node) -> bool:
    """The first row is left out, as `tile[0][i]` is a way to go through them all."""
    if node.type.kind != "array" or not node.type.nbytes:
        return False
    while node.kind == "subscript" and (part_of := container(scope, node)):
        whole, is_pointer = part_of
        if _index(node, whole).number != 0:
            return True
        if is_pointer:
            break
        node = whole
    return False


def narrowed(place: Place) -> str:
    """Compilers may store one lane by loading and storing its whole vector, and so undo another work-item's store."""
    if not place.vector or not place.lanes or len(place.lanes) > 1 or place.space not in ("global", "shared"):
        return place.lvalue
    c_type = f"{QUALIFIERS[place.space]} {'volatile ' * place.type.is_volatile}{place.type.scalar} *"
    return f"(({c_type})&{place.vector})[{place.lanes[0]} + {place.lane_index}]"


def locate(scope: Scope, place: Place, statements: list[str]) -> Located:
    """Adds the statements that find the place in its region."""
    statements += place.setup
    offset, steps = scope.fresh("offset"), " + ".join(place.steps) or "0"
    if place.pointer is None:
        statements.append(f"long {offset} = {steps};")
        return Located(str(place.region), offset, place.extent, "0", space_word(place.space))
    pointer, origin, start = place.pointer, place.pointer.origin.text, f"(ulong){place.pointer.text}"
    if place.region is None:
        origin = f"warplab_resolve({ITEM}, {origin}, {space_word(place.space)}, {start} + {steps})"
    if not origin.isidentifier():
        statements.append(f"warplab_origin {(name := scope.fresh('origin'))} = {origin};")
        origin = name
    statements.append(f"long {offset} = {start} - {origin}.base + {steps};")
    # A buffer starts at a multiple of any alignment, and the compiler knows more about an offset.
    address = f"(ulong){pointer.text}" + f" - {origin}.base" * (place.space == "global" and place.region is not None)
    region = f"{origin}.region" if place.region is None else str(place.region)
    space = f"{origin}.space" if place.space == "generic" else space_word(place.space)
    return Located(region, offset, f"{origin}.extent", address, space)
