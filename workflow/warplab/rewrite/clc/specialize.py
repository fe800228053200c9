"""Writes the facts of a launch into an OpenCL kernel."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from clang.cindex import Cursor, CursorKind

from warplab.backends.templates import load_template
from warplab.rewrite.base import Parameter
from warplab.rewrite.clc import ids
from warplab.rewrite.clc.accesses import ARRAYS
from warplab.rewrite.clc.program import Function, Program
from warplab.rewrite.facts import MAX_COPIED_BYTES, Applied, Coarsening, Facts
from warplab.rewrite.loops import Hint, LoopPlanner, Routine
from warplab.rewrite.ranges import Range

_SPELLINGS = {
    "thread": "get_local_id({})",
    "threads": "get_local_size({})",
    "block": "get_group_id({})",
    "blocks": "get_num_groups({})",
    "id": "get_global_id({})",
    "ids": "get_global_size({})",
}
_NOT_IN_A_MEMBER = ("__private", "private")


def _macros() -> Any:
    return load_template(Path(__file__).parent / "launch.cl.jinja").module


def specialize(program: Program, parameters: Sequence[Parameter], facts: Facts, is_nvidia: bool) -> Applied:
    entry = program.entry
    cursors = list(entry.cursor.get_arguments())
    named = {index: program.index_at(cursor.location) for index, cursor in enumerate(cursors) if cursor.spelling}
    # An array parameter is a pointer, but a variable that is declared alike is not.
    places = {index: place for index, place in named.items() if not _is_array(cursors[index], parameters[index])}
    facts = replace(
        facts,
        values={i: value for i, value in facts.values.items() if i in places and len(value.data) <= MAX_COPIED_BYTES},
        alignments={index: nbytes for index, nbytes in facts.alignments.items() if index in places},
        unaliased=facts.unaliased.intersection(places),
    )
    names = {index: program.document.words[place] for index, place in places.items()}
    hints = _plan_loops(program, facts, names)
    # NVIDIA's compiler no longer sees that a pointer is only read once it is told of its alignment.
    costly = {
        i for i in facts.read_only & names.keys() if is_nvidia and not _may_read_neighbours(program, names[i], hints)
    }
    facts = replace(facts, alignments={i: nbytes for i, nbytes in facts.alignments.items() if i not in costly})
    program.preamble.append(_macros().definitions())
    if facts.coarsening:
        if named != places:
            raise program.refusal(entry.name_index, "cannot repeat a kernel that declares a parameter as an array")
        _coarsen(program, facts.coarsening)
    for index, place in places.items():
        _edit_parameter(program, index, place, parameters[index], facts)
    if facts.geometry:
        ids.bind_sizes(program, facts.geometry, facts.with_grid)
        ids.bind_ids(program, _macros().ids(facts.geometry, facts.with_grid, facts.coarsening, is_nvidia))
    source = program.kernel.source
    # A compiler warns of a loop that it cannot unroll, and the user's options may make that an error.
    options = [*(option for option in source.options if option != "-Werror"), "-w"]
    options += [f"-cl-nv-maxrregcount={facts.registers}"] * bool(facts.registers)
    program.kernel = replace(program.kernel, source=replace(source, options=tuple(options)))
    for index, hint in hints.items():
        _unroll(program, index, hint)
    return Applied(facts, list(hints.values()), None)


def _is_array(cursor: Cursor, parameter: Parameter) -> bool:
    """A typedef may hide the brackets."""
    return "[" in parameter.declaration or cursor.type.get_canonical().kind in ARRAYS


def _edit_parameter(program: Program, index: int, place: int, parameter: Parameter, facts: Facts) -> None:
    """`place` is the token of its name. A variable may take its place, as the kernel may assign to it."""
    document, brace = program.document, program.entry.open_brace
    assert brace is not None
    tokens = program.parameter_ranges(program.entry)[index]
    own, unread = document.text(tokens), f"warplab_unread{index}"
    # A type that is as large has the alignment already.
    alignment = facts.alignments.get(index, 0)
    alignment = alignment if 0 < parameter.pointee_bytes < alignment else 0
    variable = f"{own} = {unread};" if facts.coarsening and parameter.kind not in ("image", "sampler") else ""
    if index in facts.values:
        words = ["value" if i == place else document.words[i] for i in tokens]
        member = " ".join(word for word in words if word not in _NOT_IN_A_MEMBER)
        variable = _macros().bound_value(index, own, member, facts.words_of(index), parameter)
    elif alignment and parameter.kind == "local":
        # The driver aligns local memory for the type that the parameter points to.
        document.delete(tokens)
        document.insert_before(place, f"__local uchar{alignment} *")
        variable = f"{own} = (__local void *){unread};"
    if index in facts.unaliased and "restrict" not in document.words[place - 1]:
        document.insert_before(place, "restrict")
    if variable:
        document.replace(place, unread)
        document.insert_at_block_start(brace, variable)
    if alignment and parameter.kind == "pointer":
        document.insert_at_block_start(
            brace, f"warplab_assume(((size_t){document.words[place]} & {alignment - 1}) == 0);"
        )


def _plan_loops(program: Program, facts: Facts, names: dict[int, str]) -> dict[int, Hint]:
    if facts.unrolling is None:
        return {}
    constants = _constants(program) | facts.geometry_ranges(_SPELLINGS, "012")
    helpers = {helper.name: _routine(helper) for helper in program.definitions if helper is not program.entry}
    planner = LoopPlanner(program.document.words, helpers, constants, facts.unrolling, {})
    return planner.plan(_routine(program.entry), facts.argument_ranges(names))


def _unroll(program: Program, index: int, hint: Hint) -> None:
    if hint.replaces_pragma:
        program.document.delete([index - 1])
    # NVIDIA's compiler needs the count for a loop that starts at an id, but makes poor code of one that varies.
    is_bare = hint.is_whole and not hint.is_exact
    program.document.insert_before(index, "#pragma unroll" if is_bare else f"#pragma unroll {hint.copies}")


def _may_read_neighbours(program: Program, name: str, hints: dict[int, Hint]) -> bool:
    words = program.document.words
    subscripts = sum(words[index : index + 2] == [name, "["] for index in program.entry.body)
    return subscripts > 2 or any(hint.counts_by_one for hint in hints.values())


def _routine(function: Function) -> Routine:
    return Routine([parameter.spelling for parameter in function.cursor.get_arguments()], function.body)


def _constants(program: Program) -> dict[str, Range]:
    enums = [cursor for cursor in program.declarations if cursor.kind == CursorKind.ENUM_DECL]
    return {member.spelling: Range.exactly(member.enum_value) for enum in enums for member in enum.get_children()}


def _coarsen(program: Program, coarsening: Coarsening) -> None:
    document, entry = program.document, program.entry
    assert entry.open_brace is not None
    for helper in program.definitions[:-1]:
        for index in program.calls(helper, set(ids.IDS)):
            raise program.refusal(index, "cannot change the ids that a helper function reads")
    for cursor in entry.cursor.walk_preorder():
        own_type = cursor.type.get_canonical().spelling.rpartition("*")[2]
        if cursor.kind == CursorKind.VAR_DECL and ("__constant" in own_type or "sampler_t" in own_type):
            raise program.refusal(program.index_at(cursor.location), f"cannot move '{cursor.spelling}' into a loop")
    # A pragma at the start of the body stays before the loop.
    document.insert_at_block_start(entry.open_brace, "#pragma unroll")
    document.insert_at_block_start(entry.open_brace, _macros().coarse_opening(coarsening))
    program.replace_returns("warplab_next")
    document.insert_before(entry.last, "} warplab_next:; }")
