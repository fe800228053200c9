"""Verdicts on made-up counts, under the ceilings of the recorded H100."""

from dataclasses import replace
from functools import cache

import pytest
from hypothesis import given
from hypothesis import strategies as st
from profiling import h100_records
from support import fake_info
from warplab.backends.base import Launch
from warplab.experiments.profile.ceilings import MODEL_GPU, read_ceilings
from warplab.experiments.profile.report import counted_rows
from warplab.experiments.profile.verdict import Evidence
from warplab.figures.profile_text import BOUNDS, kernel_facts
from warplab.instrument.tally.base import Site, Tally
from warplab.rewrite.base import Location

LINE = Location("k.cu", 1)
WARPS = 2**21


@cache
def ceilings(architecture="sm_90"):
    return read_ceilings(fake_info(architecture=architecture), h100_records(), "")


def judged(sites, time_us, flops=2, blocks=2**18, is_warm=False, array_bytes=1 << 30, under=None):
    """A site has the counts of one request, which every warp makes."""
    tally = Tally()
    for kind, space, counts in sites:
        tally.sites[Site(LINE, kind, space, 4)].update({k: n * WARPS for k, n in ({"accesses": 32} | counts).items()})
        tally.sites[Site(LINE, kind, space, 4)]["requests"] += WARPS
    slots = 32 * WARPS * flops // 2
    tally.lines[LINE].update(fp32=2 * slots, steps=slots, slots=slots, issue_all=slots)
    evidence = Evidence(time_us * 1e3, 3e3, blocks, 256, 1.0, is_warm, array_bytes)
    return counted_rows(tally, Launch(None, None, ()), evidence, under or ceilings())[0]


READ = ("load", "global", {"sectors": 4, "first_reads": 4})
WRITE = ("store", "global", {"sectors": 4, "first_writes": 4})


@pytest.mark.parametrize(
    ("bound", "sites", "time_us", "more"),
    [
        ("bandwidth", [READ, WRITE], 180, {}),
        ("bandwidth", [("atomic", "global", {"sectors": 4, "first_reads": 4, "first_writes": 4})], 200, {}),
        ("compute", [READ, WRITE], 1100, {"flops": 1000}),
        ("uncoalesced", [READ, ("store", "global", {"sectors": 32, "first_writes": 4})], 900, {}),
        ("uncoalesced", [("load", "global", {"sectors": 32, "first_reads": 32}), WRITE], 800, {}),
        ("bank_conflicts", [READ, WRITE, ("load", "shared", {"bank_conflicts": 31})], 290, {}),
        ("bandwidth", [READ, WRITE, ("load", "shared", {"bank_conflicts": 1})], 180, {}),
        ("latency", [READ, WRITE], 900, {}),
        ("too_few_blocks", [READ, WRITE], 9000, {"blocks": 16}),
        ("cache", [READ, WRITE], 90, {"is_warm": True}),
        ("cache", [("load", "global", {"sectors": 4})] * 20 + [READ], 800, {}),
    ],
)
def test_the_bound(bound, sites, time_us, more):
    assert judged(sites, time_us, **more)["bound"] == bound


@pytest.mark.parametrize(("sectors", "bound"), [(5, "bandwidth"), (16, "uncoalesced")])
def test_without_ptx_a_fault_is_judged_on_the_model_whatever_the_time(sectors, bound):
    cpu = replace(ceilings(None), rates={"dram": 20.0, "fp32": 100.0})
    transposing = [("load", "global", {"sectors": sectors, "first_reads": 4}), WRITE]
    rows = [judged(transposing, time_us, under=cpu) for time_us in (3e4, 3e6)]
    assert [(row["bound"], row["is_modelled"]) for row in rows] == [(bound, bound != "bandwidth")] * 2
    assert bound != "bandwidth" or [row["is_reached"] for row in rows] == [True, False]


def test_the_model_of_a_gpu_is_the_recorded_h100():
    per_cycle = {name: ceilings().rates[name] / 132 / 1.98 for name in MODEL_GPU}
    assert per_cycle == pytest.approx(MODEL_GPU, rel=0.06)


COUNTS = st.fixed_dictionaries({"sectors": st.integers(1, 32), "first_reads": st.integers(0, 1)})
SITES = st.tuples(st.sampled_from(["load", "store", "atomic"]), st.just("global"), COUNTS)
SITES |= st.tuples(st.just("load"), st.just("shared"), st.fixed_dictionaries({"bank_conflicts": st.integers(0, 31)}))


@given(st.lists(SITES, max_size=4), st.floats(0, 5), st.sampled_from([0, 2, 5000]), st.booleans(), st.booleans())
def test_any_counts_get_a_verdict_and_no_point_is_above_its_roof_unexplained(sites, log_us, flops, is_warm, has_ptx):
    under = ceilings() if has_ptx else replace(ceilings(None), rates={"dram": 20.0, "fp32": 100.0})
    row = judged(sites, 10**log_us, flops, is_warm=is_warm, under=under)
    assert row["bound"] in BOUNDS and row["verdict"].endswith(".")
    assert row.get("roof_share", 0) <= 1.05 or "above the roof" in row["note"]
    times = dict.fromkeys(("time_us", "time_us_low", "time_us_high", "blocks", "block_threads", "launches"), 1)
    assert "footprint" in dict(kernel_facts(row | times))
