"""The paths of a function's threads to its barriers and warp functions."""

from dataclasses import dataclass, replace
from itertools import islice

from warplab.rewrite.base import EXIT
from warplab.rewrite.graph import post_dominators, reachable
from warplab.rewrite.ptx.blocks import find_blocks
from warplab.rewrite.ptx.opcodes import is_barrier, is_warp_function
from warplab.rewrite.ptx.program import Program
from warplab.rewrite.ptx.syntax import Function, Instruction


@dataclass
class Block:
    code: list[Instruction]
    successors: set[int]
    # Of a branch: the blocks before its paths meet again.
    region: set[int]


def blocks_by_function(program: Program, functions: dict[str, Function]) -> dict[str, dict[int, Block]]:
    """They take their code from `functions`, which are the program's under other names for their registers."""
    found = find_blocks(program)
    graph = [block for block, _ in found]
    for block, span in found:
        # A trap ends the whole launch, so it counts as no way out.
        if span.code and span.code[-1].operation == "trap":
            following = [own.index for own in graph[block.index + 1 :][:1] if own.function == block.function]
            graph[block.index] = replace(block, successors=tuple(following or [EXIT]))
    below = post_dominators(graph)
    code = {name: iter(function.instructions) for name, function in functions.items()}
    blocks: dict[str, dict[int, Block]] = {name: {} for name in functions}
    for block in graph:
        own = list(islice(code[block.function], block.instructions))
        region = reachable(graph, block.successors, below[block.index])
        blocks[block.function][block.index] = Block(own, set(block.successors), region)
    _drop_what_follows_the_waits(blocks[program.entry.name])
    return blocks


def unheld_code(blocks: dict[int, Block]) -> dict[int, list[Instruction]]:
    """Without the warp functions that a barrier is sure to follow: if all threads reach that, none has returned."""
    passable = {index: block for index, block in blocks.items() if not any(map(_holds_the_block, block.code))}
    ways_out = {EXIT}
    while more := {index for index, block in passable.items() if ways_out & block.successors} - ways_out:
        ways_out |= more
    code = {}
    for index, block in blocks.items():
        held = max((place for place, own in enumerate(block.code) if _holds_the_block(own)), default=0)
        held = held if ways_out & block.successors else len(block.code)
        code[index] = [own for place, own in enumerate(block.code) if place >= held or not is_warp_function(own)]
    return code


def _holds_the_block(instruction: Instruction) -> bool:
    return is_barrier(instruction) and not instruction.guard


def _drop_what_follows_the_waits(blocks: dict[int, Block]) -> None:
    """It decides nothing about them, but may write the same registers."""

    def last_wait(block: Block) -> int:
        waits = (is_barrier(own) or is_warp_function(own) or own.operation == "call" for own in block.code)
        return max((place + 1 for place, is_wait in enumerate(waits) if is_wait), default=0)

    leading = {index for index, block in blocks.items() if last_wait(block)}
    while more := {index for index, block in blocks.items() if leading & block.successors} - leading:
        leading |= more
    for block in blocks.values():
        if leading.isdisjoint(block.successors):
            block.code, block.successors, block.region = block.code[: last_wait(block)], {EXIT}, set()
