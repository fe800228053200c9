"""Proves that a branch of PTX goes one way for a whole warp, or one way each time for a thread."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from warplab.rewrite.base import EXIT, BasicBlock
from warplab.rewrite.graph import post_dominators, reachable
from warplab.rewrite.ptx.opcodes import ARITHMETIC, read_by, symbols_in, written_by
from warplab.rewrite.ptx.syntax import Function, Instruction

_SAME_IN_A_BLOCK = re.compile(r"%(ntid|n?ctaid|envreg\d+)")
_FIXED_FOR_A_THREAD = re.compile(r"%(tid|laneid)")


class Step(NamedTuple):
    written: set[str]
    read: set[str]
    # Any other instruction may give each thread, each time, another result.
    is_pure: bool
    # It has a guard, or writes one lane of a vector.
    may_keep_old: bool


def classify_branches(
    blocks: Sequence[BasicBlock], code: Sequence[Sequence[Instruction]], entry: Function
) -> list[BasicBlock]:
    """Sets `is_uniform` and `is_invariant`. Of a helper's branches nothing is proven."""
    parameters = {param.declared_names[0] for param in entry.params}
    own = [block for block in blocks if block.function == entry.name]
    steps = {block.index: [step_of(instruction, parameters) for instruction in code[block.index]] for block in own}
    conditions = {block.index: steps[block.index][-1].read for block in own if len(set(block.successors)) > 1}
    registers = {name for part in steps.values() for step in part for name in step.written}
    specials = {name for part in steps.values() for step in part for name in step.read if name[0] == "%"} - registers
    by_thread = {name for name in specials if not _SAME_IN_A_BLOCK.fullmatch(name)}
    divergent = _divergent(blocks, steps, conditions, by_thread)
    changing = _changing(own, steps, {name for name in by_thread if not _FIXED_FOR_A_THREAD.fullmatch(name)})
    return [
        replace(block, is_uniform=not read & divergent, is_invariant=not (block.repeats and read & changing))
        if (read := conditions.get(block.index)) is not None
        else replace(block, is_uniform=len(set(block.successors)) == 1, is_invariant=len(set(block.successors)) == 1)
        for block in blocks
    ]


def step_of(instruction: Instruction, parameters: set[str]) -> Step:
    is_parameter = instruction.opcode.startswith("ld.param") and {*symbols_in(instruction.operands[1])} <= parameters
    is_pure = instruction.operation in ARITHMETIC or is_parameter
    may_keep_old = bool(instruction.guard) or (is_pure and any("." in token for token in instruction.operands[0]))
    return Step(set(written_by(instruction)), set(read_by(instruction)), is_pure, may_keep_old)


def _spread(steps: Sequence[Step], tainted: set[str]) -> None:
    size = -1
    while size != len(tainted):
        size = len(tainted)
        for step in steps:
            if not step.is_pure or step.read & tainted:
                tainted |= step.written


def _divergent(
    blocks: Sequence[BasicBlock], steps: dict[int, list[Step]], conditions: dict[int, set[str]], seeds: set[str]
) -> set[str]:
    """Threads that meet again after a divergent branch differ in all that was written on the way."""
    below, live = post_dominators(blocks), _live_at_start(blocks, steps)
    every_step = [step for part in steps.values() for step in part]
    divergent, undecided = set(seeds), set(conditions)
    while True:
        _spread(every_step, divergent)
        parting = {index for index in undecided if conditions[index] & divergent}
        if not parting:
            return divergent
        undecided -= parting
        for index in parting:
            sides = [reachable(blocks, [target], below[index]) for target in set(blocks[index].successors)]
            # The hardware may join them sooner, at any block that two sides reach.
            joins = [block for block, count in Counter(b for side in sides for b in side).items() if count > 1]
            written = {name for side in sides for block in side for step in steps[block] for name in step.written}
            divergent |= written & live[below[index]].union(*(live[block] for block in joins))


def _live_at_start(blocks: Sequence[BasicBlock], steps: dict[int, list[Step]]) -> dict[int, set[str]]:
    live: dict[int, set[str]] = {EXIT: set()}
    overwritten: dict[int, set[str]] = {}
    for index, part in steps.items():
        live[index], overwritten[index] = set(), set()
        for step in part:
            live[index] |= step.read - overwritten[index]
            overwritten[index] |= step.written if step.is_pure and not step.may_keep_old else set()
    size = -1
    while size != (size := sum(map(len, live.values()))):
        for index in reversed(steps):
            live[index] |= set().union(*(live[target] for target in blocks[index].successors)) - overwritten[index]
    return live


def _changing(blocks: Sequence[BasicBlock], steps: dict[int, list[Step]], seeds: set[str]) -> set[str]:
    """The registers that may take another value while a thread is in a loop."""
    writes = Counter(name for part in steps.values() for step in part for name in step.written)
    repeated = [step for block in blocks if block.repeats for step in steps[block.index]]
    changing = seeds | {
        name for step in repeated for name in step.written if writes[name] > 1 or step.may_keep_old or name in step.read
    }
    _spread(repeated, changing)
    return changing
