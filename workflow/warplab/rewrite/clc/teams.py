"""Makes an OpenCL kernel a part that a team of work-items runs, and merges such parts."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from warplab.backends.base import Kernel
from warplab.backends.templates import load_template
from warplab.errors import Refusal
from warplab.rewrite import teams
from warplab.rewrite.clc import ids, whole_group
from warplab.rewrite.clc.c_types import describe
from warplab.rewrite.clc.merge import MERGED_NAME, as_function, merged_kernel, part_text
from warplab.rewrite.clc.program import Program
from warplab.rewrite.teams import Needs, Part, TeamLayout
from warplab.workload.model import Geometry


def _template() -> Any:
    values = {"ticket_words": teams.TICKET_WORDS, "words_per_part": teams.WORDS_PER_PART, "ids": ids.templates()}
    return load_template(Path(__file__).parent / "teams.cl.jinja").make_module(values)


class ClcPart(Part):
    """Its local memory stays where it is, so a work-group has room for one team of it."""

    can_prefetch = can_look_ahead = False

    def __init__(self, program: Program, index: int, geometry: Geometry, has_inline_ptx: bool) -> None:
        words = program.document.words
        for call in whole_group.collective_calls(program) + whole_group.sub_group_calls(program):
            raise program.refusal(call, f"cannot keep `{words[call]}` to a team of work-items")
        barriers = whole_group.barrier_calls(program)
        # What `merge` raises if the team is not the whole work-group.
        self._without_a_barrier = None
        if barriers and has_inline_ptx:
            _refuse_early_return(program)
            program.redirect_calls(dict.fromkeys(whole_group.BARRIERS, f"warplab{index}_barrier"))
        elif barriers:
            cause = f"cannot keep `{words[barriers[0]]}` to {geometry.block_threads} of a work-group's work-items here"
            self._without_a_barrier = program.refusal(barriers[0], cause)
        self.geometry, self.index, self.has_inline_ptx = geometry, index, has_inline_ptx
        self.kept_parameters = range(len(program.parameter_ranges(program.entry)))
        self.call = as_function(program, index)
        spaces = {describe(cursor.type).pointee.space for cursor in program.entry.cursor.get_arguments()}
        has_local = bool(self.call.local_declarations) or "shared" in spaces
        self.needs = Needs(0, bool(barriers), False, is_divisible=not (has_local or barriers))
        self.max_teams = teams.MAX_TEAMS if self.needs.is_divisible else 1
        program.append_parameter(program.entry, "uint4 warplab_place")
        program.hand_to_helpers("uint4", "warplab_place")
        ids.redirect(program, self.call.prefix, _template().virtual(self))
        self.kernel = replace(program.finish(), code=part_text(program))

    @classmethod
    def merge(cls, parts: Sequence[Self], layout: TeamLayout) -> Kernel:
        if layout.side_by_side and layout.pulls:
            raise Refusal("teams that pull their own work need a barrier each, and so need PTX")
        widest = max(role.team_threads for role in layout.roles)
        for part in parts:
            if part._without_a_barrier and (layout.side_by_side or part.geometry.block_threads < widest):
                raise part._without_a_barrier
        return merged_kernel([part.kernel for part in parts], _template().kernel(MERGED_NAME, parts, layout))


def _refuse_early_return(program: Program) -> None:
    """A barrier that counts its threads would wait for those that have returned."""
    words, waits = program.document.words, program.reaching(whole_group.BARRIERS)
    for function in (program.entry, *program.helpers):
        start = function.body.start
        last = max(program.calls(function, waits), default=start)
        # It may be in a loop, with a return after it.
        while words[start:last].count("{") - words[start:last].count("}") > 1:
            last += 1
        # One that gives the waiting call's own result comes after the wait.
        while last > start and words[last] != "return" and words[last - 1] not in (";", "{", "}"):
            last -= 1
        for index in range(start, last):
            if words[index] == "return":
                raise program.refusal(index, "cannot let work-items return before a barrier that counts them")
