"""Finds which accesses of local memory can happen between the same two barriers.

A phase is named for the barrier that begins it. The answer may hold a phase too many, but misses none.
"""

from collections import defaultdict
from collections.abc import Hashable, Mapping

from warplab.rewrite.clc.nodes import LOOPS, Node

Phases = frozenset[Node | None]

_LOCAL_MEM_FENCE = 1
_STATEMENTS = ("block", "if", "switch", "case", "label", "goto", "break", "continue", "return", "declaration", *LOOPS)


def _begins_a_phase(node: Node) -> bool:
    is_barrier = node.kind == "call" and not node.calls_helper and node.word in ("barrier", "work_group_barrier")
    return is_barrier and bool((node.children[0].number or 0) & _LOCAL_MEM_FENCE)


class PhaseFinder:
    def __init__(self, functions: Mapping[Node, str], kernel: str, synchronizing: set[str]) -> None:
        """`functions` has the name of each body."""
        self._synchronizing = synchronizing
        # What may reach a label, the start or end of a loop or function, or an expression.
        self._reaching: dict[Hashable, Phases] = defaultdict(frozenset, {(kernel, "start"): frozenset([None])})
        self._has_grown = True
        while self._has_grown:
            self._has_grown = False
            for body, self._function in functions.items():
                self._join((self._function, "end"), self._follow(body, self._reaching[self._function, "start"]))

    def of(self, node: Node) -> Phases:
        return next(self._reaching[outer] for outer in (node, *node.ancestors()) if outer in self._reaching)

    def _join(self, place: Hashable, phases: Phases) -> Phases:
        self._has_grown |= not phases <= self._reaching[place]
        self._reaching[place] |= phases
        return self._reaching[place]

    def _follow(self, node: Node, phases: Phases) -> Phases:
        """The phases after a statement, from those before it."""
        children = node.children
        if node.kind not in _STATEMENTS or node.kind == "declaration":
            return self._evaluate(node, phases)
        if node.kind in LOOPS:
            start, condition, step, body = children
            phases = self._join((node, "start"), self._follow(start, phases))
            tested = self._follow(condition, phases)
            turned = self._join((node, "continue"), self._follow(body, tested | phases))
            self._join((node, "start"), self._follow(step, turned))
            return self._join((node, "break"), tested)
        if node.kind == "if":
            phases = self._follow(children[0], phases)
            ends = [self._follow(body, phases) for body in children[1:]]
            return ends[0] | (ends[1] if ends[1:] else phases)
        if node.kind == "switch":
            phases = self._join((node, "case"), self._follow(children[0], phases))
            return self._join((node, "break"), phases | self._follow(children[1], frozenset()))
        if node.kind in ("case", "label"):
            phases |= self._reaching[self._destination(node)]
        for child in children:
            phases = self._follow(child, phases)
        if node.is_jump:
            self._join(self._destination(node), phases)
            return frozenset()
        return phases

    def _destination(self, node: Node) -> Hashable:
        if node.kind in ("goto", "label"):
            return self._function, "label", node.word
        return (self._function, "end") if node.kind == "return" else (node.owner, node.kind)

    def _evaluate(self, node: Node, phases: Phases) -> Phases:
        """Any part of an expression is taken to be in any of the phases that the whole may be in."""
        parts = list(node.walk())
        for part in parts:
            if part.calls_helper and part.word in self._synchronizing:
                phases |= self._reaching[part.word, "end"]
            elif part is not node and _begins_a_phase(part):
                phases |= {part}
            elif part.kind in ("case", "label"):
                phases |= self._reaching[self._destination(part)]
        self._join(node, phases)
        for part in parts:
            if part.calls_helper:
                self._join((part.word, "start"), phases)
            elif part.is_jump:
                self._join(self._destination(part), phases)
        return frozenset([node]) if _begins_a_phase(node) else phases
