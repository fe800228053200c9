"""Tells the races that programs make on purpose from mistakes."""

from collections.abc import Mapping, Sequence

from warplab.instrument.check.layout import Kind, SiteFlag
from warplab.instrument.check.model import Region, Site


class Verdicts:
    """`reports` are all that one kernel made, each with its sites. `flags` are the `SiteFlag` bits of each site."""

    def __init__(
        self, reports: Sequence[tuple[Kind, Sequence[Site]]], flags: Mapping[Site, int], has_fences: bool
    ) -> None:
        self._flags, self._has_fences = flags, has_fences
        clashes = [(kind, sites) for kind, sites in reports if all(site.kind == "store" for site in sites)]
        self._agreeing, self._differing = (
            {site for kind, sites in clashes if kind == wanted for site in sites}
            for wanted in (Kind.SAME_VALUE_RACE, Kind.RACE)
        )

    def is_wait(self, pair: Sequence[Site], region: Region) -> bool:
        """A wait for a flag or a lock races with its release by design. With no fence, a block wants a barrier."""
        if any(site.is_volatile for site in pair) and region.space == "shared" and not self._has_fences:
            return False
        are_fresh = all(site.is_polled or site.is_volatile or site.kind == "atomic" for site in pair)
        return are_fresh and any(site.is_polled for site in pair)

    def excuse(self, kind: Kind, pair: Sequence[Site], region: Region) -> str | None:
        """Why the race is only a warning."""
        if kind == Kind.SAME_VALUE_RACE:
            return "every store writes the same value"
        load, write = sorted(pair, key=lambda site: site.kind != "load")
        if load.kind != "load" or write in self._differing:
            return None
        looked_first = self._flags[write] & SiteFlag.LOOKED_FIRST
        if write.kind == "atomic":
            return (
                "the load only looks at the value before an atomic" if write.is_conditional and looked_first else None
            )
        if write in self._agreeing and not self._flags[load] & SiteFlag.LOADS_OTHERS:
            return "every store writes the same value, and each thread stores it before it loads it"
        # In shared memory a barrier would have ordered a flag's stores before its tests, so one is missing.
        is_test_and_set = looked_first and load.location <= write.location
        is_flag = is_test_and_set or (write in self._agreeing and region.space == "global")
        if is_flag and load.only_decides and not self._flags[write] & SiteFlag.VALUES_VARY:
            return "every store writes the same value, and the load only tests for it"
        return None
