"""The microbenchmarks' figures, drawn from the recorded H100 run and from one that failed."""

from dataclasses import asdict

import pytest
from presenting import legible
from support import ROOT, fake_info
from warplab.figures import micro
from warplab.figures.catalog import FIGURES, drawn_from
from warplab.figures.micro.apis import micro_apis
from warplab.figures.summary import summarize
from warplab.results.apis import pair_apis
from warplab.results.records import Record, read_record
from warplab.results.tables import build_tables


@pytest.fixture(scope="module")
def recorded():
    def tables(api):
        files = sorted((ROOT / f"results/published/h100-{api}/raw/micro").iterdir())
        return build_tables("micro", f"h100-{api}", list(map(read_record, files)), recorded=True)

    return {api: tables(api) for api in ("cuda", "opencl")}


def drawn_texts(draw, *tables):
    return legible(draw, *tables)[1]


@pytest.mark.parametrize("name", FIGURES["micro"])
def test_every_label_can_be_read(recorded, name):
    texts = drawn_texts(getattr(micro, name), *(recorded["cuda"][table] for table in drawn_from(name)))
    assert "NVIDIA H100 80GB HBM3, CUDA (recorded run)" in texts and len(texts) > 10


def test_cuda_stands_beside_opencl(recorded):
    pairs = pair_apis("h100-both", recorded["cuda"], recorded["opencl"])
    row = pairs.query("component == 'DRAM'")
    own = [tables["micro_model"].query("component == 'DRAM'")["value"].item() for tables in recorded.values()]
    assert [*row[["cuda", "opencl", "opencl_over_cuda"]].to_numpy().ravel()] == [*own, own[1] / own[0]]
    assert "DRAM: latency" in drawn_texts(micro_apis, pairs, *(tables["micro_latency"] for tables in recorded.values()))


def test_a_run_in_which_everything_failed_is_drawn_and_reported(tmp_path):
    failed = {"status": "failed", "reason": "crashed"}
    provenance = {"device": asdict(fake_info())}
    records = [Record("micro", "part", {name: [failed]}, [], provenance) for name in ("micro_model", "micro_latency")]
    tables = build_tables("micro", "gpu", records, recorded=False)
    for name in FIGURES["micro"]:
        assert "not measured: the table says why" in drawn_texts(
            getattr(micro, name), *map(tables.get, drawn_from(name))
        )
    assert "gpu: failed: micro_model of part: crashed" in summarize({tmp_path: tables})


@pytest.mark.parametrize(("groups", "says_up_to"), [("16, 18", True), ("18, 18", False)])
def test_groups_of_unequal_size_share_a_cache_up_to_the_largest(recorded, groups, says_up_to):
    model = recorded["cuda"]["micro_model"].copy()
    of_l2 = model["component"].eq("instruction L2")
    model = model[~(of_l2 & model["quantity"].eq("SMs by group"))]
    model.loc[of_l2 & model["quantity"].eq("warps that share it"), ["quantity", "finding"]] = ["SMs by group", groups]
    texts = " ".join(drawn_texts(micro.micro_model, model, recorded["cuda"]["micro_bandwidth"]))
    assert "shared by" in texts
    assert ("shared by up to" in texts) == says_up_to
