"""The ways to run several kernels that a search sets against each other."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from warplab.backends.base import Graph, Plan, in_order
from warplab.experiments.fuse.hfuse import hfuse
from warplab.experiments.fuse.mix import Candidate, Mix
from warplab.experiments.fuse.persistent import persistent, persistent_alone
from warplab.experiments.fuse.teams import teams
from warplab.experiments.fuse.vertical import vertical
from warplab.experiments.fuse.whole_blocks import concatenated, interleaved
from warplab.results.variants import PREFETCHING


class Variant(NamedTuple):
    role: Literal["control", "rewritten"]
    strategy: Callable[[Mix], list[Candidate]]
    # Which of each part's paces it takes; None if its teams pull no work.
    pace: Literal["plain", "prefetching"] | None = None


# The slowest to build come first.
VARIANTS = {
    "teams": Variant("rewritten", teams, "plain"),
    "teams" + PREFETCHING: Variant("rewritten", teams, "prefetching"),
    "persistent": Variant("rewritten", persistent, "plain"),
    "persistent" + PREFETCHING: Variant("rewritten", persistent, "prefetching"),
    "hfuse": Variant("rewritten", hfuse),
    "vertical": Variant("control", vertical),
    "persistent alone": Variant("control", persistent_alone, "plain"),
    "persistent alone" + PREFETCHING: Variant("control", persistent_alone, "prefetching"),
    "concatenated": Variant("rewritten", concatenated),
    "interleaved": Variant("rewritten", interleaved),
}
QUICK_VARIANTS = ("persistent", "hfuse", "interleaved")
# Workloads of several launches are fused step by step, and each step is a build of its own.
SEQUENCE_VARIANTS = ("concatenated", "interleaved")


def baselines(lanes: Plan, is_quick: bool) -> dict[str, Plan]:
    plans = {"serial": in_order(*(launch for lane in lanes for launch in lane)), "streams": lanes}
    if not is_quick:
        plans["streams reversed"] = lanes[::-1]
        if lanes[0][0].kernel.language == "cuda":
            plans |= {"graph": Graph(lanes), "graph reversed": Graph(lanes[::-1])}
    return plans
