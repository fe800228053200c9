"""Tells from the source how each region may be used, which saves the run that would find it out."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from typing import NamedTuple

from warplab.instrument.check.layout import Use
from warplab.instrument.check.model import Request
from warplab.instrument.check.opencl.phases import PhaseFinder
from warplab.rewrite.clc.nodes import Node


class Touch(NamedTuple):
    node: Node
    kind: Use
    # The bit for the size of its cells.
    size: int


class Uses:
    """A holder is a region's number, or whatever may hold the origin of a pointer: a variable, parameter or result."""

    def __init__(self, request: Request) -> None:
        self._request = request
        self._targets: dict[Hashable, set[Hashable]] = defaultdict(set)
        self._touches: dict[Hashable, list[Touch]] = defaultdict(list)

    def hand_on(self, source: Hashable, target: Hashable) -> None:
        self._targets[source].add(target)

    def add(self, holder: Hashable, touch: Touch) -> None:
        self._touches[holder].append(touch)

    def _by_region(self, space: str) -> Iterator[tuple[int, list[Touch]]]:
        for region, number in self._request.catalog.regions.items():
            if region.space == space and number not in self._request.untouched:
                holders: set[Hashable] = {number}
                while further := {target for each in holders for target in self._targets[each]} - holders:
                    holders |= further
                yield number, [touch for holder in holders for touch in self._touches[holder]]

    def raceless(self, phases: PhaseFinder) -> set[Node]:
        """The loads and atomics of local memory that share no phase with another kind of access of their region."""
        nodes: set[Node] = set()
        racing = {touch.node for _, touches in self._by_region("global") for touch in touches}
        for _, touches in self._by_region("shared"):
            kinds: dict[Node | None, set[Use]] = defaultdict(set)
            for touch in touches:
                for phase in phases.of(touch.node):
                    kinds[phase].add(touch.kind)
            for touch in touches:
                may_race = touch.kind == Use.STORE or any(len(kinds[phase]) > 1 for phase in phases.of(touch.node))
                (racing if may_race else nodes).add(touch.node)
        return nodes - racing

    def enter(self, left_out: set[Node]) -> None:
        uses = self._request.catalog.uses
        for number, touches in (*self._by_region("global"), *self._by_region("shared")):
            for touch in touches:
                if touch.node not in left_out:
                    uses[number] = uses.get(number, 0) | int(touch.kind) | touch.size
