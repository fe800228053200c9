"""Persistent blocks whose threads are split between the kernels, each side with its own number of registers.

In every other fused kernel a thread has the registers of the larger part, and so there are fewer threads than a part
that waits for memory needs. From Hopper on, warps can hand registers to the other warps of their block.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from warplab.errors import Refusal
from warplab.experiments.device_model import FEWEST_REGISTERS, FULL_UNIT_REGISTERS, in_eights
from warplab.experiments.fuse.hfuse import splits_of
from warplab.experiments.fuse.mix import STEP_THREADS, Candidate, Mix
from warplab.rewrite.teams import Role, TeamLayout

# A choice with fewer resident threads than this share of the best one's is not tried.
_FULL_ENOUGH = 0.8
# Each number of registers at launch is a build of its own.
_BUILDS_PER_BUDGET = 2


class _Choice(NamedTuple):
    layout: TeamLayout
    teams: tuple[int, ...]
    blocks: int


def teams(mix: Mix) -> list[Candidate]:
    if not mix.registers:
        raise Refusal("teams that pull their own work need a barrier each, and so need PTX and its assembler")
    sizes = [mix.smallest_team(index) for index in range(len(mix.launches))]
    choices = [choice for budget in _budgets(mix, mix.registers) for choice in _fullest(mix, sizes, budget)]
    if not choices:
        raise Refusal("a block has no room for one block of each kernel side by side")
    units = mix.model.info.compute_units
    return [mix.candidate(layout, counts, blocks * units) for layout, counts, blocks in dict.fromkeys(choices)]


def _budgets(mix: Mix, registers: Sequence[int]) -> list[tuple[int, ...]]:
    """Each part's registers: as alone; with the smaller parts squeezed; and with all of them squeezed."""
    own = tuple(max(count, FULL_UNIT_REGISTERS) for count in registers)
    if not mix.model.can_move_registers or max(own) == FULL_UNIT_REGISTERS:
        return [(max(own),) * len(own)]
    lean = tuple(max(in_eights(count * 3 // 4), FEWEST_REGISTERS) for count in own)
    mixed = tuple(count if count == max(own) else fewer for count, fewer in zip(own, lean, strict=True))
    return list(dict.fromkeys([own, mixed, lean]))


def _fullest(mix: Mix, sizes: Sequence[int], budget: tuple[int, ...]) -> list[_Choice]:
    """Those that no other choice beats in every part's resident threads."""
    by_threads: dict[tuple[int, ...], _Choice] = {}
    for choice in sorted(_choices(mix, sizes, budget), key=lambda own: (own.layout.max_registers, own.blocks)):
        threads = tuple(choice.blocks * count * size for count, size in zip(choice.teams, sizes, strict=True))
        by_threads.setdefault(threads, choice)
    most = max(map(sum, by_threads), default=0)
    kept = [
        choice
        for threads, choice in by_threads.items()
        if sum(threads) >= _FULL_ENOUGH * most
        and not any(all(more > own for more, own in zip(other, threads, strict=True)) for other in by_threads)
    ]
    layouts = list(dict.fromkeys(choice.layout for choice in kept))[:_BUILDS_PER_BUDGET]
    return [choice for choice in kept if choice.layout in layouts]


def _choices(mix: Mix, sizes: Sequence[int], budget: tuple[int, ...]) -> Iterator[_Choice]:
    totals = range(2 * STEP_THREADS, mix.model.info.max_block_threads + 1, STEP_THREADS)
    for counts in {(1,) * len(sizes): None} | dict.fromkeys(own for n in totals for own in splits_of(n, sizes)):
        threads = [count * size for count, size in zip(counts, sizes, strict=True)]
        moves = len(set(budget)) > 1 and all(own % STEP_THREADS == 0 for own in threads)
        needed = sum(own * count for own, count in zip(threads, budget, strict=True))
        at_launch = in_eights(-(-needed // sum(threads))) if moves else max(budget)
        moves &= at_launch < max(budget)
        moves &= not any(part.makes_calls and own < at_launch for part, own in zip(mix.parts, budget, strict=True))
        at_launch = at_launch if moves else max(budget)
        roles = tuple(Role(size, False, count if moves else None) for size, count in zip(sizes, budget, strict=True))
        layout = TeamLayout(roles, side_by_side=True, pulls=True, max_registers=at_launch)
        if blocks := mix.resident_blocks(layout, counts):
            yield _Choice(layout, counts, blocks)
