"""Makes a kernel's PTX a part that a team of threads runs, and merges such parts."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, Self

from warplab.backends.base import Kernel
from warplab.backends.templates import load_template
from warplab.rewrite import teams
from warplab.rewrite.base import merged_name
from warplab.rewrite.ptx.divergence import find_skippable_wait
from warplab.rewrite.ptx.division import reduce_divisions
from warplab.rewrite.ptx.look_ahead import with_look_ahead
from warplab.rewrite.ptx.merge import (
    MERGED_NAME,
    merged_source,
    newest_header,
    prefixed,
    refuse_unmergeable,
    virtual_registers,
)
from warplab.rewrite.ptx.opcodes import is_barrier, is_copy_to_shared, is_warp_function
from warplab.rewrite.ptx.parser import parse_module, parse_statements
from warplab.rewrite.ptx.polling import polling_reads
from warplab.rewrite.ptx.program import Program, header, insert_at_start
from warplab.rewrite.ptx.shared import relocate_shared
from warplab.rewrite.ptx.syntax import Function, Instruction, Statement
from warplab.rewrite.teams import Needs, Part, TeamLayout
from warplab.workload.model import Geometry

_END_LABEL = "$warplab_end_of_block"
_WHOLE_BLOCK_OPERATIONS = {"wgmma", "mbarrier", "tcgen05", "griddepcontrol"}
_FIRST_PTX_WITH_MASKS = (6, 0)
_MOVING_REGISTERS = ".version 8.0 .target sm_90"
_STATE_OF_A_TEAM = re.compile(r"%warplab_(n?tid_|n?ctaid_|shared|barrier)")


@cache
def _template() -> Any:
    constants = {"ticket_words": teams.TICKET_WORDS, "words_per_part": teams.WORDS_PER_PART}
    constants |= {"streams": teams.STREAMS_PER_PART, "unit_bytes": teams.STREAM_UNIT_BYTES}
    return load_template(Path(__file__).parent / "teams.ptx.jinja").make_module(
        {**constants, "arithmetic": _arithmetic}
    )


def _arithmetic(text: str) -> str:
    """The same with no division by a constant, which would cost a short block more than its work."""
    function = Function((), "", [], [], parse_statements(text))
    reduce_divisions(function)
    return "\n".join(map(str, function.body or []))


class PtxPart(Part):
    """It keeps text, so that a merge costs the host next to nothing."""

    def __init__(
        self, program: Program, index: int, geometry: Geometry, dynamic_bytes: Mapping[int | None, int]
    ) -> None:
        if None in dynamic_bytes:
            program.bind_dynamic_bytes(dynamic_bytes[None])
        refuse_unmergeable(program)
        _refuse_whole_block_code(program, geometry)
        program.raise_target(0, _FIRST_PTX_WITH_MASKS)
        code = [instruction for function in program.module.functions for instruction in function.instructions]
        self.kernel, self.geometry, self.index = program.kernel, geometry, index
        self.kept_parameters = [i for i in range(len(program.entry.params)) if i not in dynamic_bytes]
        self.makes_calls = any(instruction.operation == "call" for instruction in code)
        self.copies_asynchronously = any(map(is_copy_to_shared, code))
        self.can_prefetch = program.target >= 90 and float(header(program.module)[0].tokens[1]) >= 8
        shared_bytes = relocate_shared(program, dynamic_bytes)
        has_barriers = any(map(is_barrier, code))
        is_divisible = not (shared_bytes or has_barriers)
        self.needs = Needs(shared_bytes, has_barriers, any(map(is_warp_function, code)), is_divisible)
        program.replace_special_registers(virtual_registers(program, ("tid", "ntid", "ctaid", "nctaid"), geometry), "")
        self.has_helpers_in_team = False
        for function in program.module.functions:
            function.body = [_in_team(statement, function, geometry) for statement in function.body or []]
            tokens = (token for instruction in function.instructions for token in instruction.tokens)
            if function is not program.entry and any(map(_STATE_OF_A_TEAM.match, tokens)):
                self.has_helpers_in_team = True
                insert_at_start(function, parse_statements(_template().helper_start(self)))
        module = prefixed(program.without_debug_info(), index)
        entry = next(f for f in module.functions if f.name == merged_name(index, program.entry.name))
        self.header = header(module)
        self.items = [str(item) for item in module.items if item is not entry and item not in self.header]
        self.params = list(map(str, entry.params))
        looking_ahead = with_look_ahead(entry.body or [])
        self.can_look_ahead = looking_ahead is not None
        self.bodies = ["\n".join(map(str, body)) for body in (entry.body, looking_ahead) if body is not None]

    @classmethod
    def merge(cls, parts: Sequence[Self], layout: TeamLayout) -> Kernel:
        headers = [part.header for part in parts]
        moves_registers = any(role.registers for role in layout.roles)
        newest = newest_header(headers + [header(parse_module(_MOVING_REGISTERS))] * moves_registers)
        lines = [re.sub(r"\b(sm_\d+)\b", r"\1a", str(own)) if moves_registers else str(own) for own in newest]
        first = parts[0].kernel
        items = dict.fromkeys(item for part in parts for item in part.items)
        code = _template().module(lines, items, MERGED_NAME, parts, layout, first.language == "opencl", _END_LABEL)
        source = merged_source([part.kernel for part in parts])
        return replace(Kernel(str(code), MERGED_NAME, source), is_binary=first.is_binary)


def _refuse_whole_block_code(program: Program, geometry: Geometry) -> None:
    program.refuse_warp_functions_without_masks("a team")
    for function in program.module.functions:
        for read in polling_reads(function):
            raise program.refusal(function, read, "waits for another block, which the same team may be due to run next")
        for instruction in function.instructions:
            if instruction.operation in _WHOLE_BLOCK_OPERATIONS:
                raise program.refusal(function, instruction, "needs a block of its own")
            if any(token.startswith("%reserved_smem") for token in instruction.tokens):
                raise program.refusal(function, instruction, "uses the reserved shared memory, which teams would share")
            if instruction.operation == "alloca":
                raise program.refusal(function, instruction, "takes stack that only the thread's end gives back")
            if instruction.operation == "exit" and not function.is_kernel:
                raise program.refusal(function, instruction, "ends the thread inside a helper function")
            if is_barrier(instruction) and _barrier_name(instruction) != [("0",)]:
                raise program.refusal(function, instruction, "is a named barrier already")
    if wait := find_skippable_wait(program, geometry):
        raise program.refusal(*wait, "may wait for threads that have returned, which only a block of its own releases")


def _barrier_name(barrier: Instruction) -> list[tuple[str, ...]]:
    """Its number, and its count of threads if it has one."""
    return list(barrier.operands[1:-1] if ".red" in barrier.opcode else barrier.operands)


def _in_team(statement: Statement, function: Function, geometry: Geometry) -> Statement:
    if not isinstance(statement, Instruction):
        return statement
    if function.is_kernel and statement.operation in ("ret", "exit"):
        return replace(statement, opcode="bra", operands=((_END_LABEL,),))
    if not is_barrier(statement):
        return statement
    # A barrier counts whole warps.
    name = (("%warplab_barrier",), (str(-(-geometry.block_threads // 32) * 32),))
    operands = statement.operands
    return replace(statement, operands=(operands[0], *name, operands[-1]) if ".red" in statement.opcode else name)
