"""The quick way to check bounds: a kernel that only says whether any access was bad.

The exact check runs only if one was. So there is nothing to record, accesses through one register share a test, and
what a kernel computes after a bad access does not matter.
"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from warplab.backends.base import Kernel
from warplab.instrument.check.model import Request
from warplab.instrument.check.ptx import writer
from warplab.instrument.check.ptx.accesses import AccessWriter
from warplab.instrument.check.ptx.calls import units_of
from warplab.instrument.check.ptx.regions import Place, Regions
from warplab.instrument.check.ptx.touches import address_operands
from warplab.rewrite.ptx.dataflow import Dataflow, inputs_of, results_of
from warplab.rewrite.ptx.origins import alignment_of, find_alignments, integer_in, split_address
from warplab.rewrite.ptx.parser import parse_statements
from warplab.rewrite.ptx.program import Program, insert_at_start
from warplab.rewrite.ptx.syntax import Brace, Directive, Instruction, Label

_OK, _FLAG_PARAM, _END = "%warplab_ok", "warplab_flag_param", "$warplab_end"
_ENDS_A_RUN = ("bra", "brx", "ret", "exit", "call")


@dataclass
class _Group:
    """Accesses at constant offsets from one register, all of which a thread makes if it makes the first."""

    base: str
    place: Place
    is_generic: bool
    # By the place of each access: its offset and size.
    spans: dict[int, tuple[int, int]] = field(default_factory=dict)


def screened(kernel: Kernel, request: Request, *, fits_block: bool) -> Kernel | None:
    """It takes a pointer to a word, which it sets. None if some access cannot be checked in this way."""
    program = Program(kernel)
    regions = Regions(program, request)
    groups = []
    for unit in units_of(program):
        accesses = AccessWriter(unit, request, *regions.of(unit.function, unit.flow, names_variables=False))
        own = _groups(accesses)
        if own is None or (own and not unit.function.is_kernel):
            return None
        if unit.function.is_kernel:
            groups, flow, frames = own, unit.flow, accesses.frames
    places = [*regions.parameters.values(), *regions.variables.values(), *frames.values()]
    alignments = find_alignments(flow, {place.symbol: place.alignment for place in places})
    entry, indices = program.entry, _Indices(flow)
    body = entry.body or []
    code = [str(statement) if isinstance(statement, Instruction) else "" for statement in body]
    registers = ""
    for number, group in enumerate(groups):
        first, safe, base = min(group.spans), _safe_offset(group), f"%warplab_base{number}"
        bits = flow.register_bits(group.base) or 64
        registers += f".reg .b{bits} {base};"
        for position in group.spans:
            instruction = body[position]
            assert isinstance(instruction, Instruction)
            access, test = writer.unguarded(instruction), ""
            if position == first:
                test = _test(group, flow, alignments, indices)
                if safe is not None:
                    test += (
                        _start(group, safe, bits) + f"selp.b{bits} {base}, %warplab_base, %warplab_rest, %warplab_good;"
                    )
            if safe is not None:
                place = address_operands(access)[0]
                access = writer.with_operand(access, place, ("[", base, *access.operands[place][2:]))
            code[position] = writer.under_guard(instruction, f"{test} {f'@{_OK}' * (safe is None)} {access}")
    unsafe_turns = _turns_decided_by_memory(flow)
    for position, instruction in flow.code.items():
        if instruction.operation in ("ret", "exit"):
            code[position] = str(replace(body[position], opcode="bra", operands=((_END,),)))  # type: ignore[type-var]
        elif position in unsafe_turns:
            # What it has loaded since is not defined, and might keep it in a loop for ever.
            code[position] = f"@!{_OK} bra {_END}; {code[position]}"
        code[position] += indices.copies.get(position, "")
    entry.body = [
        new for old, text in zip(body, code, strict=True) for new in (parse_statements(text) if text else [old])
    ]
    entry.body += parse_statements(
        f"{_END}: ld.param.u64 %warplab_flag, [{_FLAG_PARAM}]; @!{_OK} st.global.u32 [%warplab_flag], 1; ret;"
    )
    registers += "".join(f".reg .b32 %warplab_index{position};" for position in indices.copies)
    start = f".reg .pred {_OK}; .reg .b64 %warplab_flag; {registers} setp.eq.u32 {_OK}, 0, 0;"
    insert_at_start(entry, parse_statements(start))
    pointer = (".ptr", ".global", ".align", "8") if kernel.is_binary else ()
    entry.params.append(Directive((".param", ".u64", *pointer, _FLAG_PARAM)))
    if fits_block:
        program.fit_block(request.block_threads)
    return replace(kernel, code=str(program.without_debug_info()))


def _turns_decided_by_memory(flow: Dataflow) -> set[int]:
    """The backward branches of loops that branch on a loaded value. A test at others would only hinder unrolling."""

    def transfer(instruction: Instruction, facts: Mapping[str, bool]) -> bool:
        return bool(address_operands(instruction)) or any(facts.get(name) for name in inputs_of(instruction))

    is_loaded = flow.solve(transfer, max)
    branches = [place for place, own in flow.code.items() if own.operation in ("bra", "brx")]
    decided = [place for place in branches if any(is_loaded.get(name) for name in inputs_of(flow.code[place]))]
    loops = flow.loops.items()
    return {edge for header, edges in loops for edge in edges if any(header < own <= max(edges) for own in decided)}


def _groups(accesses: AccessWriter) -> list[_Group] | None:
    flow, groups = accesses.unit.flow, []
    growing: dict[tuple[str, str | None], _Group] = {}
    for position, statement in enumerate(flow.body):
        if isinstance(statement, Label | Brace):
            growing = {}
        if not isinstance(statement, Instruction):
            continue
        touches = accesses.needed_touches(position)
        if touches is None or len(touches) > 1:
            return None
        for touch in touches:
            place, (base, offset) = accesses.place_of(position, touch), split_address(statement.operands[touch.operand])
            if place is None or offset is None:
                return None
            key = (base, touch.space)
            if statement.guard or key not in growing:
                groups.append(_Group(base, place, touch.space is None))
            group = groups[-1] if statement.guard else growing.setdefault(key, groups[-1])
            group.spans[position] = (offset, touch.nbytes)
        changed = results_of(statement)
        growing = {key: own for key, own in growing.items() if own.base not in changed}
        growing = {} if statement.operation in _ENDS_A_RUN else growing
    return groups


class _Indices:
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


def _limits(group: _Group) -> tuple[int, int]:
    """The least and the most that the register may be, counted from the parameter or the variable."""
    start, spans = group.place.offset_bytes, group.spans.values()
    return start - min(offset for offset, _ in spans), start + group.place.region.nbytes - max(map(sum, spans))


def _safe_offset(group: _Group) -> int | None:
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


def _test(group: _Group, flow: Dataflow, alignments: Mapping[str, int], indices: _Indices) -> str:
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
        code += _start(group, least, bits) + f"sub.s{bits} %warplab_rest, %warplab_base, %warplab_rest;"
        code += f"setp.le.u{bits} %warplab_good, %warplab_rest, {max(most - least, 0)};"
    code += "setp.ne.u32 %warplab_good, 0, 0;" * (most < least)
    for nbytes, rest in sorted({(nbytes, offset % nbytes) for offset, nbytes in group.spans.values()}):
        if min(alignments.get(group.base, 1), alignment_of(rest)) < nbytes:
            code += f"{'cvt.u32.u64' if bits == 64 else 'mov.u32'} %warplab_low, %warplab_base;"
            code += f"and.b32 %warplab_low, %warplab_low, {nbytes - 1};"
            code += f"setp.eq.and.u32 %warplab_good, %warplab_low, {-rest % nbytes}, %warplab_good;"
    return code + f"and.pred {_OK}, {_OK}, %warplab_good;"


def _start(group: _Group, offset_bytes: int, bits: int) -> str:
    """Leaves in %warplab_rest the address so far past the parameter or the variable."""
    code = writer.start_of(group.place._replace(offset_bytes=offset_bytes), "%warplab_start", group.is_generic)
    return f"{{ .reg .b64 %warplab_start; {code} {'mov.u64' if bits == 64 else 'cvt.u32.u64'} %warplab_rest, %warplab_start; }}"
