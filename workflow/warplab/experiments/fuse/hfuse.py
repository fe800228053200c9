"""HFuse (Li et al., arXiv 2007.01277): every block's threads are split between the kernels.

The paper gives each kernel one block of any size. Here a kernel keeps its block's size, unless its workload frees it,
and its threads run several blocks or a part of one. Each fused block has an equal share of every kernel's blocks.
"""

from collections.abc import Iterator, Sequence
from itertools import product

from warplab.errors import Refusal
from warplab.experiments.device_model import FEWEST_REGISTERS
from warplab.experiments.fuse.mix import STEP_THREADS, Candidate, Mix
from warplab.rewrite.teams import Role, TeamLayout
from warplab.workload.model import Geometry

_BLOCK_THREADS = (1024, 512)


def hfuse(mix: Mix) -> list[Candidate]:
    sizes = [mix.smallest_team(index) for index in range(len(mix.launches))]
    splits = {(1,) * len(sizes): None}
    for total in _BLOCK_THREADS if mix.model.info.kind != "CPU" else ():
        splits |= dict.fromkeys(splits_of(total, sizes))
    candidates = [candidate for teams in splits for candidate in _with_and_without_cap(mix, sizes, teams)]
    candidates += _resized(mix, sizes)
    if not candidates:
        raise Refusal("a block has no room for one block of each kernel side by side")
    return candidates


def splits_of(threads: int, sizes: Sequence[int]) -> Iterator[tuple[int, ...]]:
    """How many teams of each size fill a block, in steps of at least 128 threads."""
    steps = [-(-STEP_THREADS // size) for size in sizes]
    widths = [step * size for step, size in zip(steps, sizes, strict=True)]
    spare = threads - sum(widths)
    for extra in product(*(range(spare // width + 1) for width in widths)) if spare >= 0 else ():
        if 0 <= spare - sum(count * width for count, width in zip(extra, widths, strict=True)) < min(widths):
            yield tuple((1 + count) * step for count, step in zip(extra, steps, strict=True))


def _resized(mix: Mix, sizes: Sequence[int]) -> Iterator[Candidate]:
    free = [index for index in mix.resizable if mix.launches[index].geometry.block[1:] == (1, 1)]
    if not free or mix.model.info.kind == "CPU":
        return
    steps = [STEP_THREADS if index in free else size for index, size in enumerate(sizes)]
    for counts in splits_of(_BLOCK_THREADS[0], steps):
        widths = {index: counts[index] * STEP_THREADS for index in free}
        geometries = [_with_width(own.geometry, widths.get(index)) for index, own in enumerate(mix.launches)]
        own_sizes = [widths.get(index, size) for index, size in enumerate(sizes)]
        teams = [1 if index in free else count for index, count in enumerate(counts)]
        yield from _with_and_without_cap(mix.with_geometries(geometries), own_sizes, teams)


def _with_width(geometry: Geometry, width: int | None) -> Geometry:
    if width is None:
        return geometry
    blocks = -(-geometry.grid[0] * geometry.block[0] // width)
    return Geometry((blocks, *geometry.grid[1:]), (width, 1, 1), geometry.dimensions)


def _with_and_without_cap(mix: Mix, sizes: Sequence[int], teams: Sequence[int]) -> Iterator[Candidate]:
    roles = tuple(map(Role, sizes))
    needed = [-(-r.pieces(own.geometry) // n) for r, own, n in zip(roles, mix.launches, teams, strict=True)]
    # A kernel of a few blocks must not confine the others to a few compute units.
    blocks = max(min(needed), min(max(needed), mix.model.info.compute_units))
    uncapped = TeamLayout(roles, side_by_side=True, pulls=False)
    if not (resident := mix.resident_blocks(uncapped, teams)):
        return
    yield mix.candidate(uncapped, teams, blocks)
    if mix.registers:
        # The paper's cap: as many fused blocks fit a compute unit as would of either kernel alone.
        threads = [count * size for count, size in zip(teams, sizes, strict=True)]
        alone = [mix.model.registers // (n * registers) for n, registers in zip(threads, mix.registers, strict=True)]
        cap = mix.model.most_registers(max(min(resident, *alone), 1) * sum(threads))
        yield mix.candidate(TeamLayout(roles, True, False, max(cap, FEWEST_REGISTERS)), teams, blocks)
