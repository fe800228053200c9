"""Blocks that stay for the whole launch, and pull a kernel's blocks from a counter."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import combinations, pairwise

from warplab.backends.base import Launch, Plan
from warplab.errors import Refusal
from warplab.experiments.device_model import FULL_UNIT_REGISTERS, in_eights
from warplab.experiments.fuse.mix import Candidate, Mix, listed
from warplab.rewrite.teams import Role, TeamLayout

# A kernel that computes its barriers' numbers has at most four blocks on a compute unit, and four of these fill it.
_THREADS_FOR_SEVERAL_TEAMS = 512
_MAX_QUOTAS = 9


def persistent(mix: Mix) -> list[Candidate]:
    """A ticket of its compute unit sends each block to one kernel. It moves to the next when that has no work left."""
    sizes = whole_teams(mix)
    choices = [[1] * len(sizes)]
    if len(set(sizes)) > 1 and _has_whole_warps(mix):
        threads = max(_THREADS_FOR_SEVERAL_TEAMS, *sizes)
        choices.insert(0, [min(threads // size, part.max_teams) for size, part in zip(sizes, mix.parts, strict=True)])
    for teams in choices if mix.registers else choices[-1:]:
        roles = tuple(Role(size, count == 1) for size, count in zip(sizes, teams, strict=True))
        layouts = [TeamLayout(roles, False, True, cap) for cap in _register_caps(mix)]
        candidates = [
            mix.candidate(layout, teams, resident * mix.model.info.compute_units, tickets)
            for layout in layouts
            if (resident := mix.resident_blocks(layout, teams))
            for tickets in ([(1,) * len(sizes)] if mix.model.info.kind == "CPU" else _quotas(resident, len(sizes)))
        ]
        if candidates:
            return candidates
    raise Refusal("a block has no room for the registers and shared memory of these kernels")


def persistent_alone(mix: Mix) -> list[Candidate]:
    """A control: each kernel is persistent in a launch and a stream of its own, and has a share of each unit.

    Which is launched first decides whether they share a unit at all, so both orders are tried.
    """
    most = [most_blocks_alone(mix, index) for index in range(len(mix.launches))]
    splits = dict.fromkeys([tuple(most)])
    for eighths in _quotas(8, len(most)) if mix.model.info.kind != "CPU" else ():
        splits[tuple(max(round(blocks * share / 8), 1) for blocks, share in zip(most, eighths, strict=True))] = None
    return [
        Candidate(
            _side_by_side(split, order, mix),
            f"{listed(split)} blocks" + ", reversed" * (order < 0),
            paces=tuple(mix.paces),
            in_mix=partial(_side_by_side, split, order),
        )
        for split in splits
        for order in (1, -1)
    ]


def _side_by_side(blocks_per_unit: Sequence[int], order: int, mix: Mix) -> Plan:
    return tuple((alone(mix, index, blocks),) for index, blocks in enumerate(blocks_per_unit))[::order]


def alone(mix: Mix, index: int, blocks_per_unit: int) -> Launch:
    return mix.in_teams(_layout_alone(mix, index), [1], blocks_per_unit * mix.model.info.compute_units, only=index)


def most_blocks_alone(mix: Mix, index: int) -> int:
    if blocks := mix.resident_blocks(_layout_alone(mix, index), [1], only=index):
        return blocks
    raise Refusal("the kernel leaves a block no shared memory for the scheduler's few hundred bytes")


def _layout_alone(mix: Mix, index: int) -> TeamLayout:
    cap = mix.registers and max(mix.registers[index], FULL_UNIT_REGISTERS)
    return TeamLayout((Role(mix.whole_team(index), is_only_team=True),), False, True, cap or None)


def whole_teams(mix: Mix) -> list[int]:
    """For strategies in which the same threads run one kernel and then another."""
    widest = max(launch.geometry.block_threads for launch in mix.launches)
    for launch, part in zip(mix.launches, mix.parts, strict=True):
        threads = launch.geometry.block_threads
        if threads % mix.model.warp and threads < widest and not _tolerates_idle_lanes(mix, part.index):
            raise Refusal(
                f"{launch.kernel.source.kernel} has {threads} threads a block, and its barriers or warp functions "
                "would wait for the rest of its last warp, which the other kernel needs"
            )
    return [mix.whole_team(index) for index in range(len(mix.launches))]


def _tolerates_idle_lanes(mix: Mix, index: int) -> bool:
    needs = mix.parts[index].needs
    return not (needs.has_barriers or needs.has_warp_functions)


def _has_whole_warps(mix: Mix) -> bool:
    return all(own.geometry.block_threads % mix.model.warp == 0 for own in mix.launches)


def _register_caps(mix: Mix) -> Sequence[int | None]:
    """What the larger kernel has alone, and a third less, as spills may cost less than idle threads.

    Where it has no more than a full unit allows, a few more, for the loop that it now runs in.
    """
    if not mix.registers:
        return [None]
    most = max(*mix.registers, FULL_UNIT_REGISTERS)
    fitting = mix.model.most_registers(max(whole_teams(mix)))
    other = max(in_eights(most * 2 // 3), FULL_UNIT_REGISTERS) if most > FULL_UNIT_REGISTERS else most + 8
    return sorted({min(most, fitting), min(other, fitting)})


def _quotas(blocks: int, parts: int) -> Iterator[tuple[int, ...]]:
    """Ways to share the blocks out, evenly spaced and not too many."""
    ways = [
        tuple(after - before - 1 for before, after in pairwise((-1, *bars, blocks + parts - 1)))
        for bars in combinations(range(blocks + parts - 1), parts - 1)
    ] if parts <= 3 else [tuple((blocks + index) // parts for index in range(parts))]  # fmt: skip
    count = min(len(ways), _MAX_QUOTAS * (parts - 1))
    return (ways[round(index * (len(ways) - 1) / max(count - 1, 1))] for index in range(count))
