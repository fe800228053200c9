"""The recorded H100 run opens, and holds what the README says of it."""

from itertools import pairwise

import numpy as np
import pytest
from published import APIS, PUBLISHED, column, load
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
def test_the_docs_times_and_rates(api):
    run = load("run", api)
    figures = {
        "Time (ms)": f"{run['time_us'].min() / 1e3:.2f} to {run['time_us'].max() / 1e3:.2f}",
        "Against itself": f"{run['self_ratio'].min():.3f} to {run['self_ratio'].max():.3f}",
    }
    assert column("docs/experiments.md", figures, api) == figures
    memory = load("micro_bandwidth", api).set_index("workload").loc[["read", "write", "copy"], "bandwidth_gb_s"]
    fma = load("micro_instructions", api).set_index("operation").loc["fma.f32"]
    share = 1e3 * fma["throughput_gop_s"] / (132 * 128 * 2 * fma["counted_mhz"])
    figures = {
        "Memory read, write, copy (GB/s)": ", ".join(f"{rate:.0f}" for rate in memory),
        "`fma.f32`: latency, and share of SMs x 128 x 2 x the counted clock": (
            f"{fma['latency_cycles']:.2f} cycles, {share:.1%}"
        ),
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


def test_no_two_jobs_held_the_gpu_at_once():
    held = sorted(read_record(path).provenance["device_held"] for path in PUBLISHED.glob("h100-*/raw/*/*.json"))
    assert len(held) == 398
    assert all(earlier[1] <= later[0] for earlier, later in pairwise(held))
