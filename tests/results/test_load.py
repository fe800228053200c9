import json
import shutil

import pandas as pd
import pytest
import warplab
from presenting import PUBLISHED
from warplab.cli import jobs
from warplab.errors import BadInput


def test_recorded_runs_load_from_their_raw_files():
    table = warplab.results.load("run", PUBLISHED).query("device.str.startswith('h100')")
    stored = json.loads((PUBLISHED / "h100-opencl/raw/run/bfs.json").read_text())
    row = table.set_index(["device", "workload"]).loc["h100-opencl", "bfs"]
    assert len(table) == 42 and row["recorded"] and row["time_us"] == stored["tables"]["run"][0]["time_us"]
    assert table.attrs["provenance"]["h100-opencl"]["bfs"] == stored["provenance"]


def test_a_study_gives_its_own_tables_and_neither_leftovers_nor_recorded_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(PUBLISHED / "h100-cuda/raw/run", "results/published/mine/raw/run")
    with pytest.raises(BadInput, match="the recorded runs are in results/published"):
        warplab.results.load("run")
    shutil.copytree("results/published/mine", "results/mine")
    jobs.tables("run", "results/mine", "results/mine/raw/run/bfs.json")
    table = warplab.results.load("run")
    assert table[["workload", "recorded"]].to_numpy().tolist() == [["bfs", False]]
    for folder in (".", "results/mine"):
        pd.testing.assert_frame_equal(warplab.results.load("run", folder, device="mine"), table)
    for name, device, message in [
        ("rnu", None, "mean 'run'"),
        ("run", "mien", "mean 'mine'"),
        ("fuse", None, "not measured"),
    ]:
        with pytest.raises(BadInput, match=message):
            warplab.results.load(name, device=device)
