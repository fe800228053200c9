"""Finds the branches that a launch's geometry and numbers decide, and so need no counter.

It walks the kernel for all threads at once, and steps over each branch that it cannot decide. What lies behind an edge
of such a branch is walked once, with the values that are the same whenever any thread takes that edge.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from warplab.backends.base import Launch
from warplab.rewrite.base import EXIT, BasicBlock, Editor
from warplab.rewrite.graph import ENTRY, Edge, post_dominators, reachable
from warplab.rewrite.ptx.editor import PtxEditor
from warplab.rewrite.ptx.evaluate import (
    Evaluator,
    Value,
    Values,
    collapsed,
    common_scalars,
    fits,
    has_plain_ids,
    launch_values,
    select,
)

# About a tenth of a second. Past it, the busiest loop gets a counter.
_MAX_WORK = 20_000
_MAX_TRIES = 3
# Of branches within branches that divide the threads.
_MAX_DEPTH = 64


class Foresight(NamedTuple):
    # For each edge that has to be counted: how often each block runs for one thread, or warp, that takes it.
    runs: dict[Edge, Counter[int]]
    # How often threads, and warps, run each block besides.
    threads: Counter[int]
    warps: Counter[int]


class _TooLong(Exception):
    pass


def foresee(editor: Editor, launches: Sequence[Launch], chosen: range) -> Foresight | None:
    """For launches of one kernel and geometry, in PTX that calls no function. None where it cannot be done."""
    geometry, is_opencl = launches[0].geometry, launches[0].kernel.language == "opencl"
    evaluator = editor.evaluator(common_scalars(launches)) if isinstance(editor, PtxEditor) else None
    if evaluator is None or not has_plain_ids(launches[0]):
        return None
    blocks = editor.basic_blocks()
    values, lanes = launch_values(geometry, len(chosen) == geometry.blocks, is_opencl)
    walker, tries = _Walker(blocks, evaluator, lanes, len(launches) * len(chosen)), 0
    while True:
        try:
            with np.errstate(all="ignore"):
                if found := walker.walk_everything(values):
                    return found
        except _TooLong:
            tries += 1
            # With every branch counted, no walk can go round a loop.
            busiest = [index for index, _ in walker.decided.most_common(1)]
            walker.counted.update(busiest if tries < _MAX_TRIES else range(len(blocks)))
            walker.max_work = _MAX_WORK if tries < _MAX_TRIES else np.inf


class _Walker:
    def __init__(self, blocks: Sequence[BasicBlock], evaluator: Evaluator, lanes: np.ndarray, grid_blocks: int) -> None:
        self._blocks, self._evaluator, self._lanes, self._grid_blocks = blocks, evaluator, lanes, grid_blocks
        self._below = post_dominators(blocks) | {ENTRY: EXIT}
        self.counted: set[int] = set()
        self.max_work: float = _MAX_WORK
        self._at_branch: dict[int, Values] = {}
        self._spoiled: dict[int, Values] = {}

    def walk_everything(self, values: Values) -> Foresight | None:
        """None if it learned something that the walk's earlier part had taken otherwise."""
        self._evaluator.work, self._is_stale = 0, False
        self.decided: Counter[int] = Counter()
        self._walked: set[int] = set()
        self._threads: Counter[int] = Counter()
        self._warps: Counter[int] = Counter()
        self._in_launch = True
        self._walk(0, EXIT, dict(values), collapsed(self._lanes), 0)
        found = Foresight(defaultdict(Counter), self._threads, self._warps)
        self._in_launch = False
        while pending := self._at_branch.keys() - self._walked:
            self._walked.add(branch := min(pending))
            for target in set(self._blocks[branch].successors) - {self._below[branch]}:
                self._threads, self._warps = found.runs[Edge(branch, target)], Counter()
                self._walk(target, self._below[branch], dict(self._at_branch[branch]), np.True_, 0)
        return None if self._is_stale else found

    def _weights(self, active: Value) -> tuple[int, int]:
        if not self._in_launch:
            return 1, 1
        active = active & self._lanes if not active.ndim else active
        spread = np.broadcast_to(active, (*active.shape[:3], *self._lanes.shape[3:]))
        copies = self._grid_blocks // int(np.prod(active.shape[:3]))
        return copies * int(np.count_nonzero(spread)), copies * int(np.count_nonzero(spread.any(axis=-1)))

    def _walk(self, index: int, stop: int, values: Values, active: Value, depth: int) -> None:
        threads, warps = self._weights(active)
        while index not in (stop, EXIT):
            self._threads[index] += threads
            self._warps[index] += warps
            self._evaluator.run(index, values)
            self._evaluator.work += 1
            successors = self._blocks[index].successors
            if len(set(successors)) > 1:
                index = self._branch(index, values, active, depth)
            elif self._is_endless(index):
                return
            else:
                index = successors[0]
            if self._evaluator.work > self.max_work:
                raise _TooLong

    def _is_endless(self, index: int) -> bool:
        """A kernel that gets into such a loop does not end."""
        return self._below[index] != self._blocks[index].successors[0]

    def _branch(self, index: int, values: Values, active: Value, depth: int) -> int:
        """Returns where the threads go on together."""
        condition = None if index in self.counted else self._evaluator.condition(index, values)
        if condition is None or depth > _MAX_DEPTH or not fits(condition, active):
            self._step_over(index, values)
            return self._below[index]
        self.decided[index] += 1
        condition, successors = condition.astype(bool), self._blocks[index].successors
        if not condition.ndim:
            return successors[0 if condition else 1]
        sides = [active & condition, active & ~condition]
        if not all(side.any() for side in sides):
            return successors[0 if sides[0].any() else 1]
        taken = dict(values)
        for target, own, side in zip(successors, (taken, values), sides, strict=True):
            self._walk(target, self._below[index], own, side, depth + 1)
        for name, value in taken.items():
            if values.setdefault(name, value) is not value:
                values[name] = select(condition, value, values[name])
                self._evaluator.work += 1 + (condition.size >> 11)
        return self._below[index]

    def _step_over(self, index: int, values: Values) -> None:
        self._is_stale |= index not in self.counted and index in self.decided
        self.counted.add(index)
        numbers = {name: value for name, value in values.items() if value is not None and not value.ndim}
        earlier = self._at_branch.get(index, numbers)
        self._at_branch[index] = {
            name: value for name, value in earlier.items() if name in numbers and int(numbers[name]) == int(value)
        }
        self._is_stale |= index in self._walked and len(self._at_branch[index]) < len(earlier)
        if index not in self._spoiled:
            behind = reachable(self._blocks, self._blocks[index].successors, self._below[index])
            self._spoiled[index] = dict.fromkeys(name for block in behind for name in self._evaluator.written(block))
        values |= self._spoiled[index]
