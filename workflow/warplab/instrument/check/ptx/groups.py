"""Accesses that share one test of their bounds, and that test."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

from warplab.instrument.check.ptx import writer
from warplab.instrument.check.ptx.accesses import AccessWriter
from warplab.instrument.check.ptx.regions import Place
from warplab.rewrite.ptx.dataflow import Dataflow, results_of
from warplab.rewrite.ptx.intervals import Value
from warplab.rewrite.ptx.origins import alignment_of, integer_in, split_address
from warplab.rewrite.ptx.syntax import Brace, Instruction, Label

OK = "%warplab_ok"
_ENDS_A_RUN = ("bra", "brx", "ret", "exit", "call")


@dataclass
class Group:
    """Accesses at constant offsets from one register, all of which a thread makes if it makes the first."""

    base: str
    place: Place
    is_generic: bool
    # By the place of each access: its offset and size.
    spans: dict[int, tuple[int, int]] = field(default_factory=dict)


def groups_of(accesses: AccessWriter) -> list[Group] | None:
    flow, groups = accesses.unit.flow, []
    growing: dict[tuple[str, str | None], Group] = {}
    for position, statement in enumerate(flow.body):
        if isinstance(statement, Label | Brace):
            growing = {}
        if not isinstance(statement, Instruction):
            continue
        touches = accesses.needed_touches(position)
        if touches is None or len(touches) > 1 or position in accesses.spans:
            return None
        for touch in touches:
            place, (base, offset) = accesses.place_of(position, touch), split_address(statement.operands[touch.operand])
            if place is None or offset is None:
                return None
            key = (base, touch.space)
            if statement.guard or key not in growing:
                groups.append(Group(base, place, touch.space is None))
            group = groups[-1] if statement.guard else growing.setdefault(key, groups[-1])
            group.spans[position] = (offset, touch.nbytes)
        changed = results_of(statement)
        growing = {key: own for key, own in growing.items() if own.base not in changed}
        growing = {} if statement.operation in _ENDS_A_RUN else growing
    return groups


class Indices:
    """Finds addresses of the form `parameter + index * size`, as an index takes far fewer instructions to test."""

    def __init__(self, flow: Dataflow) -> None:
        counts = Counter(name for instruction in flow.code.values() for name in results_of(instruction))
        self._code = flow.code
        self._definitions = {
            name: position
            for position, instruction in flow.code.items()
            for name in results_of(instruction)
            if counts[name] == 1 and not instruction.guard and "#" not in str(instruction)
        }
        # Code to follow an instruction: the index's own register may have changed by the time of the access.
        self.copies: dict[int, str] = {}

    def _defining(self, name: str, *opcodes: str) -> Instruction | None:
        instruction = self._code[self._definitions[name]] if name in self._definitions else None
        return instruction if instruction and instruction.opcode.startswith(opcodes) else None

    def _is_parameter(self, name: str) -> bool:
        copy = self._defining(name, "cvta.to.global", "mov")
        return self._is_parameter(copy.operands[1][0]) if copy else self._defining(name, "ld.param") is not None

    def of(self, base: str, place: Place) -> tuple[str, int, range] | None:
        """The register with the index, the size, and the values that the index can have."""
        total = self._defining(base, "add.s64") if place.space is None else None
        if total is None:
            return None
        names = [operand[0] for operand in total.operands[1:]]
        for pointer, scaled in (names, names[::-1]):
            product = self._defining(scaled, "mul.wide.s32", "mul.wide.u32")
            if product and self._is_parameter(pointer) and (size := integer_in(product.operands[2]) or 0) > 0:
                first, second = self._definitions[scaled], self._definitions[base]
                self.copies[first] = f"mov.b32 %warplab_index{first}, {''.join(product.operands[1])};"
                self.copies[second] = f"mov.b32 %warplab_index{second}, %warplab_index{first};"
                values = range(-(2**31), 2**31) if product.opcode.endswith("s32") else range(2**32)
                return f"%warplab_index{second}", size, values
        return None


def _limits(group: Group) -> tuple[int, int]:
    """The least and the most that the register may be, counted from the parameter or the variable."""
    start, spans = group.place.offset_bytes, group.spans.values()
    return start - min(offset for offset, _ in spans), start + group.place.region.nbytes - max(map(sum, spans))


def _maybe_misaligned(group: Group, alignments: Mapping[str, int]) -> list[tuple[int, int]]:
    """The size of each such access, and what its offset leaves of that."""
    kinds = sorted({(nbytes, offset % nbytes) for offset, nbytes in group.spans.values()})
    return [own for own in kinds if min(alignments.get(group.base, 1), alignment_of(own[1])) < own[0]]


def is_proved(group: Group, held: Value, alignments: Mapping[str, int]) -> bool:
    """Whether all its accesses are good for whatever its register has `held`."""
    least, most = _limits(group)
    if held is None or held.base is None or held.base.symbol != group.place.symbol:
        return False
    # Only a global address is the same as its generic one.
    is_in_space = group.place.region.buffer is not None or held.base.is_generic == group.is_generic
    return is_in_space and least <= held.low and held.high <= most and not _maybe_misaligned(group, alignments)


def safe_offset(group: Group) -> int | None:
    """A value of the register that makes all the accesses good, counted in the same way.

    Going there costs less than a predicate on each access, which holds its register, if the address is a short one.
    """
    place, (least, most) = group.place, _limits(group)
    if place.region.space == "global" or any(nbytes > place.alignment for _, nbytes in group.spans.values()):
        return None
    for value in range(least, min(least + 32, most + 1)):
        if not any((value - place.offset_bytes + offset) % nbytes for offset, nbytes in group.spans.values()):
            return value
    return None


def group_test(group: Group, flow: Dataflow, alignments: Mapping[str, int], indices: Indices) -> str:
    """It leaves its result in %warplab_good, and adds it to the thread's."""
    place, base, (least, most) = group.place, group.base.partition("#")[0], _limits(group)
    bits = flow.register_bits(group.base) or 64
    code = f".reg .b{bits} %warplab_base, %warplab_rest; .reg .b32 %warplab_low; .reg .pred %warplab_good;"
    code += f"mov.u{bits} %warplab_base, {base};"
    if group.is_generic and base == place.symbol:
        code += f"cvta.{place.space}.u64 %warplab_base, %warplab_base;"
    if found := indices.of(group.base, place):
        index, size, values = found
        least, most = max(-(-least // size), values[0]), min(most // size, values[-1])
        code += (
            f"sub.s32 %warplab_low, {index}, {least}; setp.le.u32 %warplab_good, %warplab_low, {max(most - least, 0)};"
        )
    else:
        code += start_into_rest(group, least, bits) + f"sub.s{bits} %warplab_rest, %warplab_base, %warplab_rest;"
        code += f"setp.le.u{bits} %warplab_good, %warplab_rest, {max(most - least, 0)};"
    code += "setp.ne.u32 %warplab_good, 0, 0;" * (most < least)
    for nbytes, rest in _maybe_misaligned(group, alignments):
        code += f"{'cvt.u32.u64' if bits == 64 else 'mov.u32'} %warplab_low, %warplab_base;"
        code += f"and.b32 %warplab_low, %warplab_low, {nbytes - 1};"
        code += f"setp.eq.and.u32 %warplab_good, %warplab_low, {-rest % nbytes}, %warplab_good;"
    return code + f"and.pred {OK}, {OK}, %warplab_good;"


def start_into_rest(group: Group, offset_bytes: int, bits: int) -> str:
    """Leaves in %warplab_rest the address so far past the parameter or the variable."""
    code = writer.start_of(group.place._replace(offset_bytes=offset_bytes), "%warplab_start", group.is_generic)
    move = "mov.u64" if bits == 64 else "cvt.u32.u64"
    return f"{{ .reg .b64 %warplab_start; {code} {move} %warplab_rest, %warplab_start; }}"
