"""The workflow on a real Slurm, with PoCL as the device. Set WARPLAB_TEST_SLURM=1; see docs/clusters.md."""

import json
import os
import subprocess
import sys

import pandas as pd
import pytest
from local_slurm import LocalSlurm
from studies import add, copy_study, raw_results

pytestmark = pytest.mark.skipif(os.environ.get("WARPLAB_TEST_SLURM") != "1", reason="set WARPLAB_TEST_SLURM=1")

SNAKEMAKE = [sys.executable, "-m", "snakemake", "--profile", "profiles/slurm"]
# This Slurm keeps no accounts, and need not be spared.
SNAKEMAKE += ["--slurm-status-command", "squeue", "--slurm-init-seconds-before-status-checks", "2"]
CONFIG = "experiments: [specialize]\nmeasure: {max_samples: 6, flush_bytes: 1 MiB}\n"
DEVICE = """
match: cpu
slurm: {partition: accelerated, gpu_model: pocl, cpus: 2, memory_bytes: 2 GiB, minutes: 7, exclusive: false}
"""


@pytest.fixture
def slurm(tmp_path_factory):
    # A socket's path must be short.
    with LocalSlurm(tmp_path_factory.mktemp("s")) as cluster:
        cluster.start()
        yield cluster


@pytest.fixture
def study(tmp_path):
    return copy_study(tmp_path / "my study", CONFIG, card=DEVICE)


def run(slurm, study, *options):
    return slurm.run(*SNAKEMAKE, *options, cwd=study)


def test_a_study_runs_from_a_login_node_and_again_only_when_the_device_changes(slurm, study):
    add(study, "a b$é")
    add(study, "swept", grid="n", sweep={"n": [2, 4]})
    listed = slurm.run(sys.executable, "-m", "warplab.cli.main", "devices", "--json")
    assert json.loads(listed.stdout) == {"devices": []}
    assert slurm.run("ip", "route").stdout == ""

    dry = run(slurm, study, "--dry-run")
    assert dry.returncode == 0 and dry.stdout.count("Measuring") == 3, dry.stdout + dry.stderr
    assert slurm.jobs() == {}

    result = run(slurm, study, "--config", "seed=1")
    assert result.returncode == 0, result.stderr
    first, jobs = raw_results(study), slurm.jobs()
    ids = {record["provenance"]["slurm_job"] for record in first.values()}
    # One looked at the device, and no table or figure was queued.
    assert len(first) == len(ids) == len(jobs) - 1 == 3
    for job in map(jobs.get, ids):
        asked = [job[key] for key in ("Partition", "TresPerJob", "CPUs/Task", "MinMemoryNode", "TimeLimit")]
        assert [text.removeprefix("gres:") for text in asked] == ["accelerated", "gpu:pocl:1", "2", "2G", "00:07:00"]
    assert {slurm.cards()[job] for job in jobs} <= {"1", "2"}
    for record in first.values():
        variants = {series["variant"] for series in record["samples"]}
        assert "original" in variants and len(variants) > 1
    table = pd.read_csv(study / "results/card-opencl/tables/specialize.csv")
    assert set(table["status"]) == {"ok"} and set(table["workload"]) == {"a b$é", "swept"}
    assert (study / "results/card-opencl/figures/specialize_sweep.pdf").exists()

    assert "Nothing to be done" in run(slurm, study, "--config", "seed=1").stderr
    assert raw_results(study) == first and len(slurm.jobs()) == len(jobs) + 1

    # PoCL's driver `basic` has one compute unit and another name.
    slurm.install("basic")
    result = run(slurm, study, "--config", "seed=1")
    assert result.returncode == 0, result.stderr
    second = raw_results(study)
    assert second.keys() == first.keys()
    assert all(record["provenance"]["device"]["name"].startswith("basic") for record in second.values())


def test_a_job_on_an_unlike_node_leaves_no_result(slurm, study):
    source = add(study, "fetched")
    repository = study.parent / "upstream"
    repository.mkdir()
    source.rename(repository / "k.cl")
    git = ["git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@example.org"]
    for command in (["init"], ["add", "."], ["commit", "-m", "Add a kernel"], ["rev-parse", "HEAD"]):
        commit = subprocess.run([*git, *command], check=True, capture_output=True, text=True).stdout.strip()
    spec = source.with_suffix(".yaml")
    origin = json.dumps({"git": f"file://{repository}", "commit": commit, "path": "k.cl"})
    spec.write_text(spec.read_text().replace("workload.cl", origin))
    assert run(slurm, study, "--list-rules").returncode == 0
    # The login node has fetched the source; a job could not.
    repository.rename(study.parent / "gone")

    slurm.install("basic")
    as_seen = ["--config", "cluster=last_seen"]
    assert run(slurm, study, *as_seen).returncode != 0
    assert raw_results(study) == {}
    assert "but Slurm gave it basic" in (study / "results/card-opencl/logs/specialize/fetched.log").read_text()

    slurm.install("pthread")
    result = run(slurm, study, *as_seen)
    assert result.returncode == 0, result.stderr
    assert list(raw_results(study)) == ["card-opencl/specialize/fetched"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("accelerated", "nowhere", "invalid partition"),
        ("match: cpu", "match: V100", "there is no device 'card' (match: V100); its job has opencl:0"),
    ],
)
def test_a_wrong_request_stops_the_run_before_any_timed_job(slurm, study, old, new, message):
    add(study, "k")
    (study / "config/devices/card.yaml").write_text(DEVICE.replace(old, new))
    result = run(slurm, study)
    assert result.returncode != 0 and "Traceback" not in result.stderr
    assert message in result.stderr and "config/devices/card.yaml: slurm: " in result.stderr
    assert {job["JobName"] for job in slurm.jobs().values()} <= {"warplab-devices"}


def test_the_executor_without_the_cluster_key_is_refused(slurm, study):
    add(study, "k")
    (study / "own.yaml").write_text("seed: 2")
    result = slurm.run("env", "POCL_DEVICES=pthread", *SNAKEMAKE, "--configfile", "own.yaml", cwd=study)
    assert result.returncode != 0 and "set `cluster: slurm`" in result.stderr and "Traceback" not in result.stderr
    assert slurm.jobs() == {}
