"""Writes loads and stores that are checked first, and left out if they are bad."""

from collections.abc import Callable, Iterator
from math import gcd
from typing import Literal

from warplab.instrument.check.layout import Use
from warplab.instrument.check.opencl import origins, roles
from warplab.instrument.check.opencl.places import Place, is_in_memory, is_watched, locate, narrowed
from warplab.instrument.check.opencl.scope import THREAD, Origin, Scope, block_value, value_type, zero
from warplab.rewrite.clc.c_types import CType

AccessKind = Literal["load", "store", "atomic"]
_UNSIGNED = {1: "uchar", 2: "ushort", 4: "uint", 8: "ulong"}
_MAX_CELL_BYTES = 16


def lanes_of(c_type: CType, name: str) -> list[str]:
    if c_type.lanes == 1:
        return [name]
    return [f"{name}.s{lane:x}" if c_type.name else f"{name}[{lane}]" for lane in range(c_type.lanes)]


def _bits(c_type: CType, number: str) -> str:
    unsigned = _UNSIGNED[c_type.lane_bytes]
    return f"(ulong)as_{unsigned}({number})" if c_type.is_floating else f"(ulong)({unsigned}){number}"


def _folded(c_type: CType, name: str) -> str:
    if c_type.kind == "record":
        return f"warplab_fold((__private const uchar *)&{name}, sizeof {name})"
    first, *others = [_bits(c_type, lane) for lane in lanes_of(c_type, name)]
    for lane in others:
        first = f"warplab_mix({first}, {lane})"
    return first


def _numpy_name(c_type: CType) -> str:
    if c_type.kind != "number":
        return ""
    family = "float" if c_type.is_floating else "uint" if c_type.scalar[0] in "ub" else "int"
    return f"{family}{8 * c_type.lane_bytes}"


class Access:
    """One evaluation of a place. It adds what it needs to `statements`."""

    def __init__(self, scope: Scope, place: Place, statements: list[str]) -> None:
        self._scope, self._place, self._type = scope, place, place.type
        self.at = locate(scope, place, statements)
        is_untouched = place.region == 0 or place.region in scope.survey.request.untouched
        self._is_touched = (
            scope.checks.needs_shadows and place.space not in ("private", "constant") and not is_untouched
        )

    def site(self, kind: AccessKind, is_conditional: bool = False) -> int:
        scope, place = self._scope, self._place
        is_load = kind == "load" and not place.node.is_written
        return scope.site(
            place.node.tokens.start,
            kind,
            place.nbytes or self._type.nbytes,
            value_type=_numpy_name(self._type) if is_watched(scope, place.node) else "",
            is_volatile=self._type.is_volatile and kind != "atomic",
            is_polled=is_load and self._is_polled(),
            only_decides=is_load and self._is_touched and roles.only_decides(place.node),
            is_conditional=is_conditional,
        )

    def _is_polled(self) -> bool:
        return self._type.is_volatile and roles.ends_a_loop(self._place.node, self._scope.survey.callers)

    def _pieces(self) -> Iterator[tuple[str, str, int]]:
        """The offset and size of each run of bytes that is accessed, and a number that both are likely multiples of."""
        place, size = self._place, self._type.lane_bytes
        if place.lanes is None:
            yield self.at.offset, place.size, place.nbytes or self._type.nbytes
            return
        for first in sorted(set(place.lanes) - {lane + 1 for lane in place.lanes}):
            stop = next(lane for lane in range(first, 17) if lane not in place.lanes)
            offset = f"{self.at.offset} + ({first} + {place.lane_index}) * {size}"
            yield offset, str((stop - first) * size), gcd(first, stop) * size

    def allows(self, site: int) -> str:
        place, at = self._place, self.at
        if place.is_sure:
            return "1"
        offset, size = at.offset, place.size
        if place.lanes:
            offset = next(self._pieces())[0]
            size = str((max(place.lanes) - min(place.lanes) + 1) * self._type.lane_bytes)
        # A field needs no more alignment than its own size, whatever its struct has.
        alignment = place.alignment
        if not alignment.isdigit() and self._type.kind == "number" and place.lanes is None:
            alignment = f"({alignment} < {size} ? {alignment} : {size})"
        tests = [f"{at.region}, {offset}, {at.extent}, {size}, {at.address}, {alignment}"]
        tests += [f"{row.region}, {row.offset}, {row.nbytes}, {row.element_bytes}, 0, 1" for row in place.rows]
        return " && ".join(f"warplab_permits({THREAD}, {site}, {test})" for test in tests)

    def touch(self, site: int, uses: list[str], value: str = "") -> str:
        if not self._is_touched:
            return ""
        place = self._place
        self._scope.survey.touches[self._scope.function.name] += 1
        is_padded = self._type.kind == "record" or (self._type.lanes == 3 and not (place.nbytes or place.lanes))
        for *_, unit in self._pieces():
            self._scope.survey.uses.add(place.holder, int(Use[uses[0]]) | gcd(unit, _MAX_CELL_BYTES))
        use = " | ".join(f"WARPLAB_USE_{name}" for name in uses + ["PADDED"] * is_padded)
        bits = _folded(self._type, value) if value else "0"
        return " ".join(
            f"warplab_note({THREAD}, {site}, {use}, {self.at.space}, {self.at.region}, {offset}, {size}, {bits});"
            for offset, size, _ in self._pieces()
        )

    def order(self, action: Literal["release", "acquire"]) -> str:
        if not self._scope.checks.races or self._place.space in ("private", "constant"):
            return ""
        return f"warplab_item_{action}({THREAD}, {self.at.region}, {self.at.offset});"

    def watch(self, site: int, value: str) -> str:
        place, at = self._place, self.at
        if not is_watched(self._scope, place.node) or self._type.kind != "number":
            return ""
        size = place.nbytes // self._type.lanes if place.nbytes else self._type.lane_bytes
        return " ".join(
            f"warplab_watch({THREAD}, {site}, {at.region}, {at.offset} + ({lane} + {place.lane_index}) * {size}, "
            f"{_bits(self._type, number)});"
            for lane, number in zip(place.lanes or range(16), lanes_of(self._type, value), strict=False)
        )

    def load(self, name: str, source: str = "") -> str:
        """Into the variable `name`, once it is allowed."""
        site = self.site("load")
        acquire = self.order("acquire") if self._is_polled() else ""
        copy = f"{name} = {source or narrowed(self._place)};"
        return f"{copy} {acquire} {self.touch(site, ['LOAD'])} {self.watch(site, name)}"

    def store(self, name: str, statement: str = "") -> str:
        site = self.site("store")
        release = self.order("release") if self._type.is_volatile else ""
        statement = statement or f"{narrowed(self._place)} = {name};"
        return f"{self.touch(site, ['STORE'], name)} {release} {statement} {self.watch(site, name)}"


def load(scope: Scope, place: Place) -> str:
    statements: list[str] = []
    access, name = Access(scope, place, statements), scope.fresh("value")
    statements.append(f"{place.type_name} {name} = {zero(place.type)};")
    allowed = access.allows(access.site("load"))
    if place.type.kind == "record":
        # It may have a constant field, and then cannot be assigned to.
        noted = block_value([access.touch(access.site("load"), ["LOAD"])], "1")
        return block_value(statements, f"{allowed} && {noted} ? {place.lvalue} : {name}")
    return block_value([*statements, f"if ({allowed}) {{ {access.load(name)} }}"], name)


def store(scope: Scope, place: Place, value: str) -> str:
    """As in clang, the value is evaluated before the place."""
    name, setup = scope.fresh("value"), []
    c_type = place.type.name or value_type(scope.survey.plain(place.node.tokens))
    setup.append(f"{c_type} {name} = ({value});")
    access = Access(scope, place, setup)
    return block_value([*setup, f"if ({access.allows(access.site('store'))}) {{ {access.store(name)} }}"], name)


def update(scope: Scope, place: Place, change: Callable[[str], str], is_postfix: bool, setup: list[str]) -> str:
    """`change` gives the statement that changes a variable as the place is to be changed."""
    name, old, allowed = scope.fresh("value"), scope.fresh("old"), scope.fresh("allowed")
    if is_in_memory(scope, place.node):
        access = Access(scope, place, setup)
        setup.append(f"uint {allowed} = {access.allows(access.site('store'))};")
        read, write = f"if ({allowed}) {{ {access.load(name)} }}", f"if ({allowed}) {{ {access.store(name)} }}"
    else:
        setup += place.setup
        read, write = f"{name} = {place.lvalue};", f"{place.lvalue} = {name};"
    setup += [f"{place.type_name} {name} = 0;", read, f"{place.type_name} {old} = {name};", change(name), write]
    if place.type.kind == "pointer":
        setup.append(origins.escape(name, Origin(origins.recovery(scope, place.node, old))))
    return block_value(setup, old if is_postfix else name)
