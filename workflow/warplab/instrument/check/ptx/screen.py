"""The quick way to check bounds: a kernel that only says whether any access was bad.

The exact check runs only if one was. So there is nothing to record, accesses through one register share a test, and
what a kernel computes after a bad access does not matter. Accesses that the launch proves good get no test.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from warplab.backends.base import Kernel, Launch
from warplab.instrument.check.model import Request
from warplab.instrument.check.ptx import writer
from warplab.instrument.check.ptx.accesses import AccessWriter
from warplab.instrument.check.ptx.calls import units_of
from warplab.instrument.check.ptx.groups import (
    OK,
    Indices,
    group_test,
    groups_of,
    is_proved,
    safe_offset,
    start_into_rest,
)
from warplab.instrument.check.ptx.regions import Regions
from warplab.instrument.check.ptx.touches import address_operands
from warplab.rewrite.ptx.dataflow import Dataflow, inputs_of
from warplab.rewrite.ptx.extents import extents
from warplab.rewrite.ptx.function_pointers import refuse_shared_function_pointers
from warplab.rewrite.ptx.origins import find_alignments
from warplab.rewrite.ptx.parser import parse_statements
from warplab.rewrite.ptx.program import Program, insert_at_start
from warplab.rewrite.ptx.syntax import Directive, Instruction

_FLAG_PARAM, _END = "warplab_flag_param", "$warplab_end"


def screened(kernel: Kernel, launches: Sequence[Launch], request: Request, *, fits_block: bool) -> Kernel | None:
    """For these launches only. It takes a pointer to a word, which it sets. None if an access cannot be so checked."""
    program = Program(kernel)
    refuse_shared_function_pointers(program)
    regions = Regions(program, request)
    groups = []
    for unit in units_of(program):
        accesses = AccessWriter(unit, request, *regions.of(unit.function, unit.flow, names_variables=False))
        own = groups_of(accesses)
        if own is None or (own and not unit.function.is_kernel):
            return None
        if unit.function.is_kernel:
            groups, flow, frames = own, unit.flow, accesses.frames
    places = [*regions.parameters.values(), *regions.variables.values(), *frames.values()]
    alignments = find_alignments(flow, {place.symbol: place.alignment for place in places})
    entry, indices = program.entry, Indices(flow)
    bases = {min(group.spans): group.base for group in groups}
    held = extents(entry, flow, launches, {place.symbol for place in places}, bases)
    groups = [own for own in groups if min(own.spans) in held and not is_proved(own, held[min(own.spans)], alignments)]
    body = entry.body or []
    code = [str(statement) if isinstance(statement, Instruction) else "" for statement in body]
    registers = ""
    for number, group in enumerate(groups):
        first, safe, base = min(group.spans), safe_offset(group), f"%warplab_base{number}"
        bits = flow.register_bits(group.base) or 64
        registers += f".reg .b{bits} {base};"
        for position in group.spans:
            instruction = body[position]
            assert isinstance(instruction, Instruction)
            access, test = writer.unguarded(instruction), ""
            if position == first:
                test = group_test(group, flow, alignments, indices)
                if safe is not None:
                    test += (
                        start_into_rest(group, safe, bits)
                        + f"selp.b{bits} {base}, %warplab_base, %warplab_rest, %warplab_good;"
                    )
            if safe is not None:
                place = address_operands(access)[0]
                access = writer.with_operand(access, place, ("[", base, *access.operands[place][2:]))
            code[position] = writer.under_guard(instruction, f"{test} {f'@{OK}' * (safe is None)} {access}")
    unsafe_turns = _turns_decided_by_memory(flow) if groups else set()
    for position, instruction in flow.code.items():
        if instruction.operation in ("ret", "exit"):
            code[position] = code[position].removesuffix(f"{instruction.opcode};") + f"bra {_END};"
        elif position in unsafe_turns:
            # What it has loaded since is not defined, and might keep it in a loop for ever.
            code[position] = f"@!{OK} bra {_END}; {code[position]}"
        code[position] += indices.copies.get(position, "")
    entry.body = [
        new for old, text in zip(body, code, strict=True) for new in (parse_statements(text) if text else [old])
    ]
    entry.body += parse_statements(
        f"{_END}: ld.param.u64 %warplab_flag, [{_FLAG_PARAM}]; @!{OK} st.global.u32 [%warplab_flag], 1; ret;"
    )
    registers += "".join(f".reg .b32 %warplab_index{position};" for position in indices.copies)
    start = f".reg .pred {OK}; .reg .b64 %warplab_flag; {registers} setp.eq.u32 {OK}, 0, 0;"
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
