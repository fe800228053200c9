"""The types of OpenCL C, as far as an editor has to tell them apart."""

from dataclasses import dataclass, replace
from typing import Literal

from clang.cindex import Type, TypeKind

from warplab.rewrite.clc.accesses import ARRAYS

AddressSpace = Literal["global", "shared", "constant", "private", "generic"]

_SPACES: dict[int, AddressSpace] = {1: "global", 2: "shared", 3: "constant", 5: "generic"}
_NUMBERS = {
    TypeKind.BOOL: "bool",
    TypeKind.CHAR_S: "char",
    TypeKind.SCHAR: "char",
    TypeKind.CHAR_U: "uchar",
    TypeKind.UCHAR: "uchar",
    TypeKind.SHORT: "short",
    TypeKind.USHORT: "ushort",
    TypeKind.INT: "int",
    TypeKind.UINT: "uint",
    TypeKind.LONG: "long",
    TypeKind.ULONG: "ulong",
    TypeKind.HALF: "half",
    TypeKind.FLOAT: "float",
    TypeKind.DOUBLE: "double",
}


@dataclass(frozen=True)
class CType:
    """`space` is where an object of this type is. Images, events and atomic types are `opaque`."""

    kind: Literal["number", "pointer", "array", "record", "void", "opaque"]
    nbytes: int = 0
    space: AddressSpace = "private"
    is_volatile: bool = False
    # Of a number: the type of each lane. A scalar has one.
    scalar: str = ""
    lanes: int = 1
    # The name of a number or an event; that of any other type may be hidden or missing.
    name: str = ""
    # What a pointer points to, or an array's element.
    target: "CType | None" = None

    @property
    def is_floating(self) -> bool:
        return self.scalar in ("half", "float", "double")

    @property
    def is_address(self) -> bool:
        return self.kind in ("pointer", "array")

    @property
    def lane_bytes(self) -> int:
        return self.nbytes // (4 if self.lanes == 3 else self.lanes)

    @property
    def pointee(self) -> "CType":
        return self.target or VOID

    @property
    def element(self) -> "CType":
        """Of an array of any rank. Any other type is its own."""
        return self.pointee.element if self.kind == "array" else self

    def decayed(self) -> "CType":
        return CType("pointer", 8, target=self.target) if self.kind == "array" else self

    def within(self, whole: "CType") -> "CType":
        """As an element of the array `whole`, which holds the qualifiers."""
        element = replace(self, space=whole.space, is_volatile=whole.is_volatile)
        return replace(element, target=self.pointee.within(element)) if self.kind == "array" else element


VOID = CType("void")


def describe(c_type: Type) -> CType:
    c_type = c_type.get_canonical()
    try:
        kind = c_type.kind
    except ValueError:
        return CType("opaque")
    if kind == TypeKind.INVALID:
        return VOID
    plain = CType("opaque", 0, _SPACES.get(c_type.get_address_space(), "private"), c_type.is_volatile_qualified())
    if kind == TypeKind.VOID:
        return replace(plain, kind="void")
    plain = replace(plain, nbytes=max(c_type.get_size(), 0))
    if kind in _NUMBERS:
        return replace(plain, kind="number", scalar=_NUMBERS[kind], name=_NUMBERS[kind])
    if kind == TypeKind.ENUM:
        return replace(plain, kind="number", scalar=describe(c_type.get_declaration().enum_type).scalar)
    if kind in (TypeKind.VECTOR, TypeKind.EXTVECTOR):
        scalar, lanes = describe(c_type.element_type).scalar, c_type.element_count
        name = f"{scalar}{lanes}" if kind == TypeKind.EXTVECTOR else ""
        return replace(plain, kind="number", scalar=scalar, lanes=lanes, name=name)
    if kind == TypeKind.POINTER:
        return replace(plain, kind="pointer", target=describe(c_type.get_pointee()))
    if kind in ARRAYS:
        return replace(plain, kind="array", target=describe(c_type.get_array_element_type()).within(plain))
    if kind == TypeKind.RECORD:
        return replace(plain, kind="record")
    return replace(plain, name="event_t" if kind == TypeKind.OCLEVENT else "")
