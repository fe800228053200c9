"""Small runs of the whole workflow on the CPU, in a copy of the study."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from itertools import pairwise

import pandas as pd
import psutil
import pytest
import yaml
from matplotlib.image import imread
from studies import add, copy_study
from support import ROOT
from warplab.figures.catalog import FIGURES

SNAKEMAKE = [sys.executable, "-m", "snakemake", "--cores", "2"]
CONFIG = "devices: opencl:cpu\nmeasure: {max_samples: 6, flush_bytes: 1 MiB}\n"
SMALL_MICRO = "match: cpu\nmicro: {latency_max_bytes: 16 KiB, bandwidth_bytes: 1 MiB, parts: [latency, bandwidth]}\n"


@pytest.fixture
def study(cpu, tmp_path):
    return copy_study(tmp_path / "my study", CONFIG, cpu=SMALL_MICRO)


def run(study, *options):
    return subprocess.run([*SNAKEMAKE, *options], cwd=study, capture_output=True, text=True, check=False)


def stamps(study, pattern="**/*"):
    files = [path for path in (study / "results").glob(pattern) if path.is_file() and "logs" not in path.parts]
    return {str(path.relative_to(study / "results")): path.stat().st_mtime_ns for path in files}


def job_spans(study):
    """The start and end of every job, by Snakemake's own records."""
    records = [json.loads(path.read_text()) for path in (study / ".snakemake/metadata").rglob("*") if path.is_file()]
    spans = {}
    for record in records:
        spans[record["job_hash"]] = (record["starttime"], record["endtime"], record["rule"])
    return sorted(spans.values())


def test_a_whole_run_then_nothing_then_only_what_an_edit_touches(study):
    edited = add(study, "a b$é")
    add(study, "second")
    add(study, "cuda_only", api="cuda")
    (study / "config/config.yaml").write_text(CONFIG + "pairs: [['a b$é', second]]")
    result = run(study)
    assert result.returncode == 0, result.stderr
    assert "CPU, not a GPU" in result.stderr and "skipped: run of cuda_only" in result.stderr
    for name in (name for names in FIGURES.values() for name in names):
        assert (study / f"results/cpu-opencl/figures/{name}.pdf").read_bytes().startswith(b"%PDF")
        assert (study / f"results/cpu-opencl/figures/{name}.png").read_bytes().startswith(b"\x89PNG")
    for name in ("run", "micro_latency", "micro_bandwidth", "specialize", "fuse", "trace", "check", "profile"):
        table = pd.read_csv(study / f"results/cpu-opencl/tables/{name}.csv")
        assert set(table["device_kind"]) == {"CPU"}
        assert set(table.loc[table["workload"] != "cuda_only", "status"]) == {"ok"}

    spans = job_spans(study)
    assert sum(rule == "measure" for *_, rule in spans) == 21
    for index, (start, end, rule) in enumerate(spans):
        others = spans[:index] + spans[index + 1 :]
        assert rule != "measure" or all(other[1] <= start or end <= other[0] for other in others)
    held = [json.loads(path.read_text())["provenance"].get("device_held") for path in study.glob("results/*/raw/*/*")]
    assert all(earlier[1] <= later[0] for earlier, later in pairwise(sorted(filter(None, held))))

    before = stamps(study)
    assert "Nothing to be done" in run(study).stderr
    assert stamps(study) == before

    # As when a backup is moved back: the file is older than the results.
    edited.write_text(edited.read_text().replace("+= 2", "+= 3"))
    os.utime(edited, (0, 0))
    (study / "results/cpu-opencl/raw/run/second.json").unlink()
    assert run(study).returncode == 0
    changed = {name for name, stamp in stamps(study).items() if stamp != before[name]}
    stem = "a%20b%24%C3%A9"
    expected = {"run/second", f"run/{stem}", f"specialize/{stem}", f"trace/{stem}", f"fuse/{stem}+second"}
    expected |= {f"check/{stem}", f"profile/{stem}"}
    assert {name for name in changed if "/raw/" in name} == {f"cpu-opencl/raw/{name}.json" for name in expected}
    assert not any("micro" in name for name in changed if name.startswith("cpu-opencl/"))


def test_a_sweep_becomes_columns_and_a_figure_and_a_device_file_can_change_it(study):
    path = add(study, "swept").with_suffix(".yaml")
    spec = yaml.safe_load(path.read_text()) | {"grid": "n // threads", "block": "threads"}
    path.write_text(yaml.safe_dump(spec | {"sweep": {"n": [1, 2, 3], "threads": [4, 8]}}))
    (study / "config/devices/cpu.yaml").write_text("match: cpu\nsweep: {swept: {n: [8, 64]}}")
    add(study, "plain")
    result = run(study, "--config", "experiments=trace")
    assert result.returncode == 0, result.stderr
    lines = pd.read_parquet(study / "results/cpu-opencl/tables/trace_lines.parquet").set_index("workload")
    assert lines.loc["swept", ["param_n", "param_threads", "count"]].to_numpy().tolist() == [
        [n, threads, n] for n in (8, 64) for threads in (4, 8)
    ]
    assert pd.isna(lines.loc["plain", "point"])
    figure, raw = study / "results/cpu-opencl/figures/trace_sweep.png", stamps(study, "*/raw/*/*")
    assert imread(figure).shape[1] == int(241.147 / 72.27 * 250)

    options = ["--config", "experiments=trace", "figures={format: ieee, titles: false}"]
    assert run(study, *options).returncode == 0
    assert imread(figure).shape[1] == int(252 / 72.27 * 250) and stamps(study, "*/raw/*/*") == raw
    assert run(study, "--report", "report.html", *options).returncode == 0
    assert "cpu-opencl/figures/trace_sweep.html" in (study / "report.html").read_text()


def test_bad_kernels_become_rows_and_fail_the_run_until_they_are_fixed(study):
    add(study, "good")
    bad = {"crashes": "out[1L << 44] = 1;", "hangs": "while (*out);", "misspelt": "oot[0] = 1;"}
    for name, statement in bad.items():
        add(study, name, statement)
    (study / "config/config.yaml").write_text("devices: opencl:cpu\nexperiments: run\nmeasure: {time_limit_s: 15}")
    for _ in range(2):
        result = run(study)
        assert result.returncode != 0
        assert all(f"failed: run of {name}" in result.stderr.rpartition("FAILED")[2] for name in bad)
    reasons = pd.read_csv(study / "results/cpu-opencl/tables/run.csv", index_col="workload")["reason"]
    assert pd.isna(reasons["good"])
    assert "crashed" in reasons["crashes"] and "time limit" in reasons["hangs"] and "'oot'" in reasons["misspelt"]
    assert (study / "results/cpu-opencl/figures/run.png").exists()
    assert run(study, "--config", "workloads=good").returncode == 0


def test_a_killed_run_loses_no_finished_job(study):
    for name in "abc":
        add(study, name)
    options = ["--config", "experiments=run"]
    process = subprocess.Popen(
        [*SNAKEMAKE, *options], cwd=study, stderr=subprocess.PIPE, text=True, start_new_session=True
    )
    started = 0
    for line in process.stderr:
        started += "Measuring" in line
        if started == 3:
            break
    time.sleep(0.5)
    children = psutil.Process(process.pid).children(recursive=True)
    os.killpg(process.pid, signal.SIGKILL)
    process.communicate()
    finished = dict(sorted(stamps(study).items(), key=lambda item: item[1])[:2])
    assert all(json.loads((study / "results" / name).read_text())["samples"] for name in stamps(study))
    assert all(child.status() == psutil.STATUS_ZOMBIE for child in psutil.wait_procs(children, timeout=5)[1])

    result = run(study, *options)
    assert result.returncode == 0, result.stderr
    assert len(finished) == 2 and finished.items() <= stamps(study).items()
    assert len(stamps(study, "*/raw/*/*")) == 3


def test_recorded_runs_are_drawn_with_no_gpu(study):
    shutil.copytree(ROOT / "results/published", study / "results/published")
    result = run(study, "--config", "experiments=specialize")
    assert result.returncode == 0, result.stderr
    assert "H100 80GB HBM3, CUDA (recorded run)" in result.stderr
    table = pd.read_csv(study / "results/recorded/h100-opencl/tables/specialize.csv")
    assert table["recorded"].all() and table["workload"].nunique() == 21
    assert (study / "results/recorded/h100-cuda/figures/specialize.pdf").exists()


def test_a_missing_device_stops_the_run_before_any_job(study):
    result = run(study, "--config", "devices=cuda:99")
    assert result.returncode != 0
    assert "there is no device 'cuda:99'" in result.stderr and "Traceback" not in result.stderr
    assert not (study / "results").exists()
