"""Guards one function's memory accesses."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from warplab.instrument.check.layout import Use
from warplab.instrument.check.model import Request, Site
from warplab.instrument.check.ptx import writer
from warplab.instrument.check.ptx.calls import Unit
from warplab.instrument.check.ptx.regions import Place
from warplab.instrument.check.ptx.spans import BYTES, Span, after_refusal, find_spans
from warplab.instrument.check.ptx.touches import (
    Touch,
    address_operands,
    is_asynchronous_copy,
    is_barrier_object,
    may_write,
    touches_of,
    words_of,
)
from warplab.instrument.check.ptx.writer import TAG_AT, only_if, runtime_call
from warplab.rewrite.ptx.dataflow import results_of
from warplab.rewrite.ptx.origins import FRAME_POINTERS, Origin, split_address
from warplab.rewrite.ptx.syntax import Instruction, type_bits

_USES = {"load": Use.LOAD, "store": Use.STORE, "atomic": Use.ATOMIC}
_ORDERED = {"relaxed", "acquire", "release", "acq_rel"}
_NUMBER_KINDS = {"f": "f", "s": "i"}


@dataclass
class AccessWriter:
    unit: Unit
    request: Request
    frames: Mapping[Origin, Place]
    places: Mapping[str, Place]

    def place_of(self, position: int, touch: Touch) -> Place | None:
        return self.places.get(self.unit.flow.code[position].operands[touch.operand][1])

    @cached_property
    def spans(self) -> dict[int, list[Span]]:
        return find_spans(self.unit.flow)

    def needs_tags(self) -> bool:
        """Whether the runtime has to know where the regions are."""
        return any(
            position in self.spans
            or any(self.place_of(position, touch) is None for touch in self.needed_touches(position) or ())
            for position in self.unit.flow.code
        )

    def needed_touches(self, position: int) -> list[Touch] | None:
        """The compiler's own use of a function's frame needs no check."""
        instruction = self.unit.flow.code[position]
        touches = touches_of(instruction)
        for touch in touches or ():
            (base, offset), place = split_address(instruction.operands[touch.operand]), self.place_of(position, touch)
            is_in_frame = base in FRAME_POINTERS and place and 0 <= (offset or 0) <= place.region.nbytes - touch.nbytes
            if is_in_frame and self._variable_at(position, touch) is None:
                return []
        return touches

    def _variable_at(self, position: int, touch: Touch) -> Place | None:
        """The private variable that an access at a constant offset is of, where that access has to be seen."""
        base, offset = split_address(self.unit.flow.code[position].operands[touch.operand])
        if base not in FRAME_POINTERS or offset is None:
            return None
        variables = [place for origin, place in self.frames.items() if origin.offset is not None]
        if named := self.unit.overruns.get(position):
            return next((place for place in variables if place.region.name == named), None)
        is_watched = self.unit.locations[position].line == self.request.checks.watched_line
        inside = (place for place in variables if 0 <= offset - place.offset_bytes < place.region.nbytes)
        return next(inside, None) if is_watched else None

    @cached_property
    def _copy_flags(self) -> dict[int, int]:
        """A struct is copied in pieces, padding and all. Only the first piece has to have been written."""
        flow, copies = self.unit.flow, defaultdict(list)
        for position, own in flow.code.items():
            if own.operation == "ld" and address_operands(own) and flow.is_only_copied(results_of(own)):
                base, offset = split_address(own.operands[1])
                copies[self.places.get(base), self.unit.locations[position]].append((offset or 0, position))
        return {
            position: Use.PADDED if (offset, position) == min(pieces) else Use.REPLACES
            for pieces in copies.values()
            for offset, position in pieces
        }

    def guarded(self, position: int, instruction: Instruction, is_tagged: bool) -> str | None:
        """What takes the instruction's place, if anything has to."""
        touches, spans = self.needed_touches(position), self.spans.get(position, [])
        if touches is None and not is_barrier_object(instruction):
            self._note_gap(position, instruction, has_bounds=bool(spans))
        if not touches and not spans and not (is_tagged and address_operands(instruction)):
            return None
        stripping, access = self._stripped(position, writer.unguarded(instruction), is_tagged)
        if not touches and not spans:
            return writer.under_guard(instruction, f"{stripping} {access}")
        checks, before, after = stripping + ".reg .pred %warplab_ok; setp.eq.u32 %warplab_ok, 0, 0;", "", ""
        checks += "".join(self._span_check(position, instruction, span) for span in spans)
        for touch in touches or ():
            site = self._site(position, instruction, touch)
            place = self._variable_at(position, touch) or self.place_of(position, touch)
            checks += self._check(position, instruction, touch, self.request.catalog.site(site), place, is_tagged)
            own_before, own_after = self._hooks(position, instruction, touch, site, place)
            before, after = before + own_before, after + own_after
        flow = self.unit.flow
        results = zip(results_of(instruction), results_of(flow.code[position]), strict=True)
        widths = {name: flow.register_bits(unique) for name, unique in results}
        zeros = "".join(
            f"@!%warplab_ok mov.b{bits} {name}, 0;" for name, bits in widths.items() if bits in (16, 32, 64)
        )
        body = only_if("%warplab_ok", f"{before} {access} {after}") if before or after else f"@%warplab_ok {access}"
        return writer.under_guard(instruction, checks + body + zeros + after_refusal(access, "%warplab_ok"))

    def _note_gap(self, position: int, instruction: Instruction, has_bounds: bool) -> None:
        catalog, what = self.request.catalog, "races in the memory" if has_bounds else "the memory"
        if self.request.checks.needs_shadows or not has_bounds:
            catalog.cannot_check(self.unit.locations[position], f"{what} of `{instruction.opcode}`")
        catalog.has_unseen_writes |= may_write(instruction)

    def _span_check(self, position: int, instruction: Instruction, span: Span) -> str:
        """It clears %warplab_ok for an access that must not be."""
        unit, place, address = span.unit, self.place_of(position, span.unit), "%warplab_address"
        site = self.request.catalog.site(Site(self.unit.locations[position], unit.kind, unit.nbytes))
        code = f".reg .b64 {BYTES}, {address}; {span.size_code}"
        code += writer.address_into(address, self.unit.flow, position, unit.operand, instruction)
        is_variable = place and instruction.operands[unit.operand][1] == place.symbol
        if (space := unit.space or (place.space if place and is_variable else None)) not in (None, "global"):
            code += f"cvta.{space}.u64 {address}, {address};"
        arguments = (
            site,
            place.number if place else 0,
            address,
            BYTES,
            unit.nbytes,
            int("aligned" in words_of(instruction)),
        )
        code += runtime_call("allows_span", *arguments, result=BYTES)
        return f"{{ {code} setp.ne.and.u64 %warplab_ok, {BYTES}, 0, %warplab_ok; }}"

    def _stripped(self, position: int, access: Instruction, is_tagged: bool) -> tuple[str, Instruction]:
        code = ""
        for place in address_operands(access) if is_tagged else ():
            if self.unit.flow.register_bits(self.unit.flow.code[position].operands[place][1]) == 64:
                name, (_, base, *rest) = f"%warplab_plain{place}", access.operands[place]
                code += f".reg .b64 {name}; {writer.untagged(name, base)}"
                access = writer.with_operand(access, place, ("[", name, *rest))
        return code, access

    def _site(self, position: int, instruction: Instruction, touch: Touch) -> Site:
        words, flow, location = set(words_of(instruction)), self.unit.flow, self.unit.locations[position]
        use = flow.use_of(position, results_of(flow.code[position]), self.unit.result_use)
        is_ordered, is_volatile = bool(words & _ORDERED), bool(words & {"volatile", "cv", "mmio"})
        kind = "atomic" if touch.kind == "store" and is_ordered else touch.kind
        value_type = ""
        if location.line == self.request.checks.watched_line:
            letter, bits = type_bits(instruction.opcode) or ("b", 16)
            value_type = f"{_NUMBER_KINDS.get(letter, 'u')}{min(bits, 64) // 8}"
        is_polled = (use.is_polled and (is_volatile or kind == "atomic")) or (kind == "load" and is_ordered)
        is_conditional = kind == "atomic" and not words & {"add", "inc", "dec"}
        only_decides = kind == "load" and use.only_decides
        return Site(location, kind, touch.nbytes, value_type, is_volatile, is_polled, only_decides, is_conditional)

    def _check(
        self, position: int, instruction: Instruction, touch: Touch, site: int, place: Place | None, is_tagged: bool
    ) -> str:
        """It leaves the region and the offset in registers, and clears %warplab_ok for an access that must not be."""
        region, offset, address = (f"%warplab_{name}{touch.operand}" for name in ("region", "offset", "address"))
        code = f".reg .b64 {region}, {offset}, {address};"
        code += writer.address_into(address, self.unit.flow, position, touch.operand, instruction)
        if place is None:
            if touch.space not in (None, "global"):
                code += f"cvta.{touch.space}.u64 {address}, {address};"
            code += runtime_call("locate", site, address, touch.nbytes, result=offset)
            code += f"setp.ge.and.s64 %warplab_ok, {offset}, 0, %warplab_ok; shr.u64 {region}, {offset}, {TAG_AT};"
            return code + writer.untagged(offset, offset)
        if touch.space is None and instruction.operands[touch.operand][1] == place.symbol:
            code += f"cvta.{place.space}.u64 {address}, {address};"
        code += f"mov.u64 {region}, {place.number};" + writer.start_of(place, offset, touch.space is None)
        code += f"sub.s64 {offset}, {address}, {offset};"
        if is_tagged:
            # Without its tag, and with its sign.
            code += f"shl.b64 {offset}, {offset}, {64 - TAG_AT}; shr.s64 {offset}, {offset}, {64 - TAG_AT};"
        good, low = f"%warplab_good{touch.operand}", f"%warplab_low{touch.operand}"
        code += f".reg .pred {good}; .reg .b64 {low}; and.b64 {low}, {address}, {touch.nbytes - 1};"
        code += f"setp.lt.u64 {good}, {offset}, {max(place.region.nbytes - touch.nbytes + 1, 0)};"
        code += f"setp.eq.and.u64 {good}, {low}, 0, {good}; and.pred %warplab_ok, %warplab_ok, {good};"
        return code + only_if(f"!{good}", runtime_call("reject", site, place.number, offset, touch.nbytes))

    def _hooks(
        self, position: int, instruction: Instruction, touch: Touch, site: Site, place: Place | None
    ) -> tuple[str, str]:
        """For before and after an access that is allowed."""
        checks, catalog, words = self.request.checks, self.request.catalog, set(words_of(instruction))
        where = (place.number if place else f"%warplab_region{touch.operand}", f"%warplab_offset{touch.operand}")
        before, after = "", ""
        is_shadowed = place is None or (
            place.region.space in ("global", "shared") and place.number not in self.request.untouched
        )
        if checks.races and is_shadowed:
            if words & {"release", "acq_rel"}:
                catalog.has_fences = True
                before += runtime_call("fence", int("cta" not in words))
            if site.kind == "atomic" or (site.kind == "store" and site.is_volatile):
                before += runtime_call("release", *where)
            flow = self.unit.flow
            is_used = flow.use_of(position, results_of(flow.code[position]), self.unit.result_use).is_used
            if site.is_polled or (site.kind == "atomic" and is_used):
                after += runtime_call("acquire", *where)
            if site.kind == "store" and is_asynchronous_copy(instruction):
                after += runtime_call("issue_copy", catalog.site(site), *where, touch.nbytes)
        moved = 1 if touch.kind == "store" else 0
        has_values = instruction.operation in ("ld", "ldu", "st", "atom")
        lanes = range(len(writer.elements(instruction.operands[moved]))) if has_values else range(0)
        if checks.needs_shadows and is_shadowed:
            use = _USES[site.kind] | Use.REPLACES * (site.kind == "atomic" and ("exch" in words or "st" in words))
            # A vector may be a struct with padding, or have lanes that the program never looks at.
            if site.kind == "load" and (place is None or place.region.may_have_padding):
                use |= Use.PADDED * (len(lanes) > 1) | self._copy_flags.get(position, 0)
            use |= Use.SHARED * bool(place and place.region.space == "shared")
            if place:
                kinds = int(_USES[site.kind]) | min(touch.nbytes, 16)
                catalog.uses[place.number] = catalog.uses.get(place.number, 0) | kinds
            value = "{ .reg .b64 %warplab_value, %warplab_lane; mov.b64 %warplab_value, 0;"
            for lane in lanes if site.kind == "store" else ():
                value += writer.bits_into("%warplab_lane", self.unit, position, moved, lane)
                value += "mad.lo.u64 %warplab_value, %warplab_value, 0x100000001b3, %warplab_lane;"
            arguments = (catalog.site(site), int(use), *where, touch.nbytes, "%warplab_value")
            before = value + runtime_call("touch" if place else "touch_any", *arguments) + "}" + before
        for lane in lanes if site.value_type else ():
            after += "{ .reg .b64 %warplab_lane, %warplab_at;" + writer.bits_into(
                "%warplab_lane", self.unit, position, moved, lane
            )
            after += f"add.s64 %warplab_at, {where[1]}, {lane * touch.nbytes // len(lanes)};"
            after += runtime_call("watch", catalog.site(site), where[0], "%warplab_at", "%warplab_lane") + "}"
        return before, after
