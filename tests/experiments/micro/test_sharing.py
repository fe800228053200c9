"""Which SMs share a cache, on a simulated GPU whose groups are known."""

from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from warplab.errors import Unresolved
from warplab.experiments.micro import sharing
from warplab.experiments.micro.report import Curve, Reading, Report, Topic
from warplab.experiments.micro.rig import Loop

HIT, MISS = 30, 200


class SimulatedRig:
    """SMs lie at different distances from their cache. The one that is `absent` gets no block."""

    def __init__(self, group_of, absent=None):
        self.group_of, self.absent, self.report, self.clock = group_of, absent, Report(), 0
        self.info = SimpleNamespace(compute_units=len(group_of))

    def put(self, name, values):
        if name == "clocks":
            self.clock = int(values[1])

    def cycles(self, loop):
        victim, rival, _, acts = loop.args
        if self.absent not in (victim, rival):
            evicted = acts and self.group_of[victim] == self.group_of[rival]
            self.clock = (MISS if evicted else HIT) + MISS * (victim % 3)
        return Reading("cycles", [self.clock] * 7, 1)


def told(rig):
    curve = Curve("any", "rival")
    duel = sharing.Duel(rig, lambda seats, acts: Loop(None, (*seats, acts), 1, 1), MISS - HIT)
    sharing.tell_sharers(Topic(rig.report, "cache", curve), duel, curve)
    return {row["quantity"]: row.get("value") or row["finding"] for row in rig.report.tables["micro_model"]}


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.lists(st.integers(3, 18), min_size=2, max_size=6), st.randoms(use_true_random=False))
def test_the_largest_group_is_counted_however_the_sms_are_numbered(sizes, random):
    group_of = [group for group, size in enumerate(sizes) for _ in range(size)]
    random.shuffle(group_of)
    found = told(SimulatedRig(group_of))
    assert found["SMs that share it"] == max(sizes)
    assert found["SMs by group"] == ", ".join(str(sizes[group]) for group in dict.fromkeys(group_of))


@pytest.mark.parametrize("size", [1, 2])
def test_a_cache_of_one_sm_or_a_pair_is_probed_from_one_sm_only(size):
    rig = SimulatedRig([sm // size for sm in range(132)])
    assert told(rig) == {"SMs that share it": size, "warps that share it": "all of an SM"}
    assert {row["series"] for row in rig.report.tables["micro_curves"]} == {"no rival", "warp", "against SM 0"}


def test_an_sm_that_never_comes_does_not_get_the_time_of_the_one_before():
    with pytest.raises(Unresolved, match="SMs 0 and 5 did not both come"):
        told(SimulatedRig([0] * 8, absent=5))
