"""Tells from the source how each region may be used, which saves the run that would find it out."""

from collections.abc import Hashable

from warplab.instrument.check.model import Request


class Uses:
    """A holder is a region's number, or whatever may hold the origin of a pointer: a variable, parameter or result."""

    def __init__(self) -> None:
        self._targets: dict[Hashable, set[Hashable]] = {}
        self._uses: dict[Hashable, int] = {}

    def hand_on(self, source: Hashable, target: Hashable) -> None:
        self._targets.setdefault(source, set()).add(target)

    def add(self, holder: Hashable, uses: int) -> None:
        self._uses[holder] = self._uses.get(holder, 0) | uses

    def enter(self, request: Request) -> None:
        catalog = request.catalog
        for region, number in catalog.regions.items():
            if region.space in ("global", "shared") and number not in request.untouched:
                holders: set[Hashable] = {number}
                while further := {target for each in holders for target in self._targets.get(each, ())} - holders:
                    holders |= further
                for holder in holders & self._uses.keys():
                    catalog.uses[number] = catalog.uses.get(number, 0) | self._uses[holder]
