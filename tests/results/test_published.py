"""The recorded H100 run opens, and holds what the README says of it."""

import math
from itertools import pairwise

import numpy as np
import pytest
from published import APIS, PUBLISHED, cells, column, load, unsaid
from support import ROOT
from warplab.figures.micro.model import Model
from warplab.results.records import read_record
from warplab.results.tables import build_tables


def tables(api, experiment):
    records = [read_record(path) for path in sorted(PUBLISHED.glob(f"h100-{api}/raw/{experiment}/*.json"))]
    return build_tables(experiment, f"h100-{api}", records, recorded=True)


def readme_row(label):
    line = next(line for line in (ROOT / "README.md").read_text().splitlines() if line.startswith(f"| {label}"))
    return dict(zip(("cuda", "opencl"), (cell.strip() for cell in line.split("|")[2:4]), strict=True))


@pytest.mark.parametrize("api", APIS)
def test_the_readmes_figures_follow_from_the_raw_samples(api):
    def medians(experiment):
        samples = tables(api, experiment)[f"{experiment}_samples"].query("phase == 'final'")
        return samples.pivot_table("elapsed_ns", "workload", "variant", "median").astype(float)

    def mean(ratios):
        return f"{np.exp(np.log(ratios).mean()):.2f}x"

    assert readme_row("Bundled")[api] == f"{(tables(api, 'run')['run']['reference'] == 'matched').sum()} of 21"
    own = medians("run").eval("original / twin")
    assert readme_row("A kernel timed")[api] == f"{own.min():.3f} to {own.max():.3f}"
    ranked = tables(api, "specialize")["specialize"].query("variant != 'with coarsening'").dropna(subset="rank")
    winners = ranked.sort_values("rank").drop_duplicates("workload")[["workload", "variant"]].to_numpy()
    times = medians("specialize")
    assert readme_row("The same without")[api] == mean([times.at[n, "original"] / times.at[n, v] for n, v in winners])
    best = tables(api, "specialize")["specialize"].query("best")
    winners = best.pivot(index="workload", columns="role", values="variant")
    ratios = [times.at[name, row.baseline] / times.at[name, row.rewritten] for name, row in winners.iterrows()]
    assert readme_row("Speedup from")[api] == mean(ratios)


@pytest.mark.parametrize(("api", "place"), [("cuda", 2), ("opencl", 3)])
def test_the_docs_device_model_is_the_recorded_one(api, place):
    model = Model(tables(api, "micro")["micro_model"])
    text = (ROOT / "docs/micro.md").read_text().partition("| Component |")[2].partition("\n\n")[0]
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in text.splitlines()[2:]]
    for row in rows:
        values = [model.text(row[0], quantity) for quantity in row[1].split(", ")]
        assert row[place] == ("; ".join(values) if any(values) else "skipped")
    assert len(rows) > 10


@pytest.mark.parametrize("api", APIS)
def test_the_groups_that_share_the_instruction_l2_hold_every_sm(api):
    groups = Model(load("micro_model", api)).text("instruction L2", "SMs by group")
    assert sum(map(int, groups.split(", "))) == 132
    assert not unsaid("docs/micro.md", f"groups of {groups} SMs")


def test_how_far_the_apis_models_differ():
    cuda, opencl = (load("micro_model", api).set_index(["component", "quantity", "unit"])["value"] for api in APIS)
    apart = (opencl / cuda - 1).abs().groupby(["quantity", "unit"]).max()
    latency, capacity = apart["latency", "cycles"], apart["capacity", "B"]
    assert not unsaid("docs/micro.md", f"{latency:.0%} on the model's latencies in cycles, and {capacity:.0%} on its")


@pytest.mark.parametrize("api", APIS)
def test_the_docs_times_and_rates(api):
    run = load("run", api)
    figures = {
        "Time (ms)": f"{run['time_us'].min() / 1e3:.2f} to {run['time_us'].max() / 1e3:.2f}",
        "Against itself": f"{run['self_ratio'].min():.3f} to {run['self_ratio'].max():.3f}",
    }
    assert column("docs/experiments.md", figures, api) == figures
    memory = load("micro_bandwidth", api).set_index("workload").loc[["read", "write", "copy"], "bandwidth_gb_s"]
    operations = load("micro_instructions", api).set_index("operation")
    fma, is_mma = operations.loc["fma.f32"], operations["family"] == "tensor"
    # Not `counted_mhz`, which comes from the same two times.
    by_events = operations.eval("latency_ns * clock_mhz_max / latency_cycles") / 1e3
    share = 1e3 * fma["throughput_gop_s"] / (132 * 128 * 2 * fma["counted_mhz"])
    figures = {
        "Memory read, write, copy (GB/s)": ", ".join(f"{rate:.0f}" for rate in memory),
        "`fma.f32`: latency, and share of SMs x 128 x 2 x the counted clock": (
            f"{fma['latency_cycles']:.2f} cycles, {share:.1%}"
        ),
        "An operation's latency by events, over its cycles at the clock that NVML reports": (
            f"{by_events[~is_mma].min():.3f} to {by_events[~is_mma].max():.3f}"
        ),
        "The same for `mma`": f"{by_events[is_mma].min():.3f} to {by_events[is_mma].max():.3f}",
    }
    assert column("docs/micro.md", figures, api) == figures


@pytest.mark.parametrize("api", APIS)
def test_every_recorded_loop_was_checked_and_every_inferred_value_has_its_curve(api):
    micro = tables(api, "micro")
    assert set(zip(micro["micro_code"]["form"], micro["micro_code"]["status"], strict=True)) == {
        ("PTX", "ok"),
        ("SASS", "ok"),
    }
    values = micro["micro_model"].dropna(subset="value")
    assert ((values["value_low"] <= values["value"]) & (values["value"] <= values["value_high"])).all()
    assert set(values.loc[values["unit"] == "B", "curve"]) <= set(micro["micro_curves"]["curve"])


def jobs(pattern="h100-*/raw/*"):
    return [read_record(path).provenance for path in PUBLISHED.glob(f"{pattern}/*.json")]


def test_no_two_jobs_held_the_gpu_at_once():
    held = sorted(job["device_held"] for job in jobs())
    assert len(held) == 398
    assert all(earlier[1] <= later[0] for earlier, later in pairwise(held))


def test_the_study_is_one_run_of_the_length_that_the_docs_give():
    found = jobs()
    assert len({(job["device"]["uuid"], job["commit"]) for job in found}) == 1
    minutes = math.ceil((max(job["finished"] for job in found) - min(job["started"] for job in found)) / 60)
    longest = max(job["finished"] - job["started"] for job in found)
    phrase = f"{minutes} minutes, in {len(found)} jobs, of which the longest took {longest:.0f} s"
    assert not unsaid("docs/experiments.md", phrase) + unsaid("README.md", f"takes {minutes} minutes from cold")


@pytest.mark.parametrize("experiment", ["run", "specialize", "profile"])
def test_the_h200_was_recorded_with_the_same_measuring_code(experiment):
    h100, h200 = ({job["code"] for job in jobs(f"{gpu}-cuda/raw/{experiment}")} for gpu in ("h100", "h200"))
    assert h100
    assert h200 == h100


def test_the_microbenchmarks_time_on_the_device():
    held = [[job["device_held"] for job in jobs(f"h100-{api}/raw/micro")] for api in APIS]
    seconds = [f"{np.diff(own).sum():.0f} s" for own in held]
    assert cells("docs/micro.md", "The suite's time on the device, where OpenCL also compiles") == seconds
    assert list(readme_row("The microbenchmarks' time").values()) == seconds
