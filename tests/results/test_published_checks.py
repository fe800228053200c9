"""The docs' figures for checking and profiling, worked out again from the recorded runs."""

import numpy as np
import pytest
from published import APIS, cells, geometric_mean, load, records, unsaid


def slowdown(record, mode):
    times = {own["variant"]: own["elapsed_ns"] for own in record.samples if own["phase"] == mode}
    original = times.pop("original")
    return np.median(np.sum(list(times.values()), axis=0)) / np.median(original)


def summary(slowdowns):
    assert len(slowdowns) == 21
    return [f"{statistic(slowdowns):.2f}" for statistic in (geometric_mean, np.median, np.max)]


@pytest.mark.parametrize("api", APIS)
def test_costs(api):
    column, checked = APIS.index(api), records(api, "check")
    found = {mode: summary([slowdown(record, mode) for record in checked]) for mode in ("bounds", "races", "all")}
    assert {mode: cells("docs/check.md", f"`--mode {mode}`", last=True)[3 * column :][:3] for mode in found} == found
    label = "Slowdown from checking the bounds that the host cannot prove (`--mode bounds`)"
    assert cells("README.md", label)[column] == found["bounds"][0] + "x"
    label = "Slowdown from checking races too, in shared and global memory (`--mode races`)"
    assert cells("README.md", label)[column] == found["races"][0] + "x"
    assert cells("README.md", "From every check at once, which is the default")[column] == found["all"][0] + "x"
    assert load("check", api)[["errors", "warnings", "suppressions"]].sum().sum() == 0


def test_the_workloads_whose_races_cost_most():
    costs = [load("check_costs", api).query("mode == 'races'").set_index("workload")["slowdown"] for api in APIS]
    cuda, opencl = ((own > 20).sum() for own in costs)
    assert [own.idxmax() for own in costs] == ["gemm_tiled"] * 2
    assert not unsaid("docs/check.md", f"over 20 times as long in {cuda} workloads in CUDA and {opencl} in OpenCL")
    low, high = sorted(load("check_costs", api).query("mode == 'all'")["slowdown"].max() for api in APIS)
    assert not unsaid(
        "README.md",
        f"a tiled matrix product {costs[0].max():.0f} to {costs[1].max():.0f} times",
        f"all checks together {low:.0f} to {high:.0f} times",
    )


def test_the_workloads_whose_bounds_cost_nothing():
    cuda, opencl = (sum(slowdown(record, "bounds") <= 1.02 for record in records(api, "check")) for api in APIS)
    assert not unsaid("docs/check.md", f"within 2% of the original in {cuda} workloads in CUDA and {opencl} in OpenCL")


def test_the_cost_of_memcheck():
    rows = load("check_costs", "cuda").query("tool == 'memcheck'")
    found = summary((rows["time_us"] / rows["original_us"]).to_numpy(float))
    assert cells("docs/check.md", "memcheck")[:3] == found
    assert cells("README.md", "From compute-sanitizer's memcheck")[0] == found[0] + "x"


@pytest.mark.parametrize(("api", "name"), [("cuda", "CUDA"), ("opencl", "OpenCL")])
def test_detection(api, name):
    tools = dict(list(load("check_faults", api).groupby("tool")))
    for tool, rows in tools.items():
        counts = [len(rows), rows["found_at_line"].sum(), (rows["twin_errors"] > 0).sum()]
        label = f"warplab, {name}" if tool == "warplab" else tool
        assert cells("docs/check.md", label, last=True) == list(map(str, counts))
    own = tools["warplab"]["found_at_line"]
    assert cells("README.md", "Planted faults found at their line")[APIS.index(api)] == f"{own.sum()} of {len(own)}"


def test_ceilings():
    ceilings = load("profile_ceilings", "cuda").groupby("ceiling")["value"].first()
    assert not unsaid("docs/profile.md", f"{ceilings['dram']:,.0f} GB/s for DRAM and {ceilings['fp32']:,.0f} Gop/s")


def test_verdicts():
    cuda, opencl = (load("profile", api).set_index("workload")["bound"] for api in APIS)
    differing = opencl[opencl != cuda]
    assert not unsaid("docs/profile.md", *(f"`{name}` is `{bound}`" for name, bound in differing.items()))
    for bound, rows in load("profile", "cuda").groupby("bound"):
        assert cells("docs/profile.md", f"`{bound}`", last=True) == [", ".join(sorted(rows["workload"]))]


@pytest.mark.parametrize("api", APIS)
@pytest.mark.parametrize("name", ["saxpy", "gemm_naive", "gemm_tiled"])
def test_counts_equal_their_closed_forms(api, name):
    table = load("profile_kernels", api).set_index("workload")
    params = load("profile", api).attrs["provenance"][f"h100-{api}"][name]["params"][name]
    m, n, k = (int(params.get(key, 0)) for key in "mnk")
    expected = {
        "saxpy": (2 * n, 12 * n),
        "gemm_naive": (2 * m * n * k + 3 * m * n, 8 * m * n * k + 8 * m * n),
        "gemm_tiled": (2 * m * n * k + 3 * m * n, 8 * m * n * k // 64 + 8 * m * n),
    }
    assert tuple(table.loc[name, ["fp32_ops", "requested_bytes"]]) == expected[name]
