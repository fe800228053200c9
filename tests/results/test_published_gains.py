"""The docs' figures for fusion and tracing, worked out again from the recorded samples."""

import numpy as np
import pytest
from published import APIS, cells, geometric_mean, load, records, unsaid

_OVER_CONTROLS = "Over the best of baselines and controls"


def medians(record, phase):
    return {own["variant"]: np.median(own["elapsed_ns"]) for own in record.samples if own["phase"] == phase}


def fusion_gains(record):
    search, final, rows = medians(record, "search"), medians(record, "final"), record.tables["fuse"]

    def winner(*roles, form="generic", without="\0"):
        names = [row["variant"] for row in rows if row["role"] in roles and row["form"] == form]
        return min((name for name in names if without not in name), key=search.get)

    def gain(baseline, fused, falls_back=False):
        return 1 if falls_back and search[fused] >= search[baseline] else final[baseline] / final[fused]

    baseline, fused, specialized = winner("baseline"), winner("rewritten"), winner("rewritten", form="specialized")
    return {
        "Best fusion, with fallback": gain(baseline, fused, True),
        "Without fallback": gain(baseline, fused),
        "With fallback, without prefetching": gain(baseline, winner("rewritten", without="prefetching"), True),
        _OVER_CONTROLS: gain(winner("baseline", "control"), fused),
        "HFuse, with its whole search": gain(baseline, "hfuse"),
        "HFuse, with fallback": gain(baseline, "hfuse", True),
        "Specialized on both sides, with fallback": gain(winner("baseline", form="specialized"), specialized, True),
        "Specialized and fused, over generic and unfused": gain(baseline, specialized),
    }


@pytest.mark.parametrize("api", APIS)
def test_fusion(api):
    pairs, column = [fusion_gains(record) for record in records(api, "fuse")], APIS.index(api)
    means = {label: f"{geometric_mean([pair[label] for pair in pairs]):.2f}x" for label in pairs[0]}
    assert len(pairs) == 40
    assert {label: cells("docs/fuse.md", label)[column] for label in means} == means
    for label, own in {
        "Speedup of fusion over the best unfused baseline, with fallback": "Best fusion, with fallback",
        "The same without prefetching, which also helps kernels alone": "With fallback, without prefetching",
        "Fusion over the same rewritten kernels in two streams, or any better unfused way": _OVER_CONTROLS,
        "HFuse over that baseline, with its whole search and the same fallback": "HFuse, with fallback",
    }.items():
        assert cells("README.md", label)[column] == means[own]
    for label, own in {
        "Worst and best pair": "Without fallback",
        "Worst and best pair, over those": _OVER_CONTROLS,
    }.items():
        gains = [pair[own] for pair in pairs]
        assert cells("docs/fuse.md", label)[column] == f"{min(gains):.2f}, {max(gains):.2f}"
    best_hfuse = max(pair["HFuse, with its whole search"] for pair in pairs)
    assert cells("docs/fuse.md", "HFuse's best pair")[column] == f"{best_hfuse:.2f}"


@pytest.mark.parametrize("api", APIS)
def test_fusions_ceilings_and_searches(api):
    rows = [row for record in records(api, "fuse") for row in record.tables["fuse"]]
    winners = [row for row in rows if row["best"] and row["role"] == "rewritten"]
    unlike = [row["speedup"] for row in winners if row["bounds"] == "memory + compute"]
    seconds = [row["search_s"] for row in rows if row.get("search_s")]
    figures = {
        "Memory-bound with compute-bound (11 and 9 pairs)": f"{geometric_mean(unlike):.2f}x",
        "Share of the ceiling reached": f"{geometric_mean([row['speedup'] / row['ceiling'] for row in winners]):.0%}",
        "Median and longest search of one form, on 16 cores shared with other jobs (s)": (
            f"{np.median(seconds):.1f}, {max(seconds):.1f}"
        ),
    }
    assert len(unlike) == (11, 9)[APIS.index(api)]
    assert {label: cells("docs/fuse.md", label)[APIS.index(api)] for label in figures} == figures


def test_how_well_the_pairs_are_balanced():
    ratios = np.concatenate([load("fuse", api).query("best and role == 'rewritten'")["time_ratio"] for api in APIS])
    assert not unsaid("docs/fuse.md", f"ratios of {ratios.min():.2f} to {ratios.max():.2f}")


@pytest.mark.parametrize("api", APIS)
def test_tracing(api):
    column, slowdowns = APIS.index(api), {}
    for record in records(api, "trace"):
        for row in record.tables["trace_modes"]:
            name = f"{row['mode']}:{row['design']}"
            phase, variant = ("final", "counts") if name == "counts:needed" else (name, name)
            times = medians(record, phase)
            slowdowns.setdefault(name, []).append(times[variant] / times["original"])
            assert row["events_lost"] == 0
    for name, own in slowdowns.items():
        assert len(own) == 21
        found = [f"{statistic(own):.2f}" for statistic in (geometric_mean, np.mean, np.median)]
        assert cells("docs/trace.md", f"`{name}`")[4 * column :][:3] == found
    for label, name, statistic in [
        ("Slowdown from exact counts of every basic block", "counts:needed", geometric_mean),
        ("From a timed trace of every warp's blocks, arithmetic mean", "timed:staged", np.mean),
        ("The same with Darche and Dagenais's design, which times every block", "timed:two_pass", np.mean),
    ]:
        assert cells("README.md", label)[column] == f"{statistic(slowdowns[name]):.2f}x"


def test_what_the_readme_says_that_counting_costs_besides():
    counts = [load("trace_modes", api).query("design == 'needed'") for api in APIS]
    probed = [rows[~rows["note"].str.contains("runs unchanged", na=False)] for rows in counts]
    (unchanged,) = {21 - len(rows) for rows in probed}
    cuda, opencl = (geometric_mean(rows["slowdown"].to_numpy(float)) for rows in probed)
    phrase = f"{unchanged} of the 21 kernels need no probe to be counted; the others slow {cuda:.2f}x and {opencl:.2f}x"
    assert not unsaid("README.md", phrase)
    for mode, design in [("counts", "needed"), ("timed", "staged")]:
        whole = cells("docs/trace.md", f"`{mode}:{design}`")
        assert not unsaid("README.md", f"{whole[3]} to {whole[7]}")


def test_the_hosts_share_of_tracing():
    tables = [load("trace_modes", api) for api in APIS]
    for column, table in enumerate(tables):
        for (mode, design), rows in table.groupby(["mode", "design"]):
            figure = f"{geometric_mean(rows['end_to_end'].to_numpy(float)):,.0f}"
            assert cells("docs/trace.md", f"`{mode}:{design}`")[4 * column + 3] == figure
    staged = [rows for table in tables for _, rows in table.query("design == 'staged'").groupby("mode")]
    rates = [rows["events"].sum() / rows.eval("events / decode_events_per_s").sum() / 1e6 for rows in staged]
    worst = min(rows["decode_events_per_s"].min() for rows in staged) / 1e6
    phrase = f"{min(rates):.0f} to {max(rates):.0f} million events a second over all workloads, and {worst:.0f} million"
    assert not unsaid("docs/trace.md", phrase)
