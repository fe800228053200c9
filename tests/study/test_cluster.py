"""Planning for a cluster, with a script in the place of srun. tests/test_slurm.py has the real one."""

import json
import os
import re
from dataclasses import asdict
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import fake_info
from warplab.backends.discovery import WrongDevice
from warplab.errors import BadInput
from warplab.study import job as jobs
from warplab.study import plan
from warplab.study.devices import ConfiguredDevice

FILE = "match: A100\nslurm: {partition: gpu, gpu_model: a100, account: 1234, constraint: 'a&b', memory_bytes: 2 GiB}"
CONFIG = {"cluster": "slurm", "experiments": ["run"], "workloads": ["saxpy"]}


def card(**fields):
    return fake_info(**{"name": "NVIDIA A100", **fields})


@pytest.fixture
def cluster(study, tmp_path, monkeypatch):
    """Plans on a login node, whose srun reports `node`. With None, it fails."""
    (tmp_path / "config/devices/a100.yaml").write_text(FILE)
    srun = tmp_path / "srun"
    srun.write_text('#!/bin/sh\necho "$SLURM_JOB_ID" "$@" >> calls\necho Welcome\ncat answer')
    srun.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setenv("SLURM_JOB_ID", "77")
    monkeypatch.setattr(plan, "Child", None)

    def planned(node, config=(), **situation):
        Path("answer").unlink(missing_ok=True)
        if node is not None:
            Path("answer").write_text(json.dumps({"devices": [asdict(info) for info in node]}))
        return plan.plan_study(CONFIG | dict(config), **situation)

    return planned


def saxpy(planned):
    return planned.job("a100-cuda", "run", "saxpy")


def test_the_file_gives_the_same_request_to_the_survey_and_to_the_jobs(cluster):
    planned = cluster([card(), card(api="opencl"), card(api="opencl", index=1, name="Host", kind="CPU")])
    assert list(planned.devices) == ["a100-cuda", "a100-opencl"]
    assert planned.scheduling.resources(64, "a100-opencl") == {
        "slurm_partition": "gpu",
        "gpu": 1,
        "gpu_model": "a100",
        "slurm_account": "1234",
        "constraint": "a&b",
        "cpus_per_task": 4,
        "mem_mb": 2048,
        "runtime": 30,
    }
    (call,) = Path("calls").read_text().splitlines()
    asked = {"--partition=gpu", "--gpus=a100:1", "--account=1234", "--constraint=a&b", "--mem=2048"}
    assert asked <= set(call.split()) and not call.startswith("77")
    assert planned.scheduling.limits == {}


def test_a_cpu_gets_a_whole_node_and_no_gpu(cluster):
    Path("config/devices/a100.yaml").write_text("match: cpu\nslurm: {}")
    resources = cluster([card(api="opencl", kind="CPU")]).scheduling.resources(64, "a100-opencl")
    assert resources["slurm_extra"] == "--exclusive" and "gpu" not in resources


def test_another_card_of_the_model_changes_no_job_but_another_driver_does(cluster):
    first = saxpy(cluster([card()])).to_json()
    assert saxpy(cluster([card(index=2, uuid="5-5", memory_bytes=3 << 30)])).to_json() == first
    assert saxpy(cluster([card(driver="2.0")])).to_json() != first


@pytest.mark.parametrize("how", [{"is_dry_run": True}, {"is_inside_job": True}, {"config": {"cluster": "last_seen"}}])
def test_planning_that_submits_nothing_takes_the_device_as_last_seen_and_says_so(cluster, capsys, how):
    first = saxpy(cluster([card()]))
    assert saxpy(cluster(None, **how)) == first
    assert "a100 is planned as seen at" in capsys.readouterr().err


@pytest.mark.parametrize("spoil", ["partition", "file"])
def test_a_sighting_that_is_broken_or_of_other_nodes_counts_as_none(cluster, spoil):
    cluster([card()])
    if spoil == "file":
        Path("results/.cluster/a100.json").write_text('{"request": ')
    else:
        Path("config/devices/a100.yaml").write_text(FILE.replace("partition: gpu", "partition: new"))
    assert saxpy(cluster(None, is_dry_run=True)).task.device.driver == "not seen yet"
    with pytest.raises(BadInput, match="no job has seen this device yet"):
        cluster(None, {"cluster": "last_seen"})


def test_a_failed_survey_does_not_fall_back_on_an_earlier_one(cluster):
    cluster([card()])
    with pytest.raises(BadInput, match=r"a100\.yaml: slurm: a job that lists the devices failed"):
        cluster(None)


def test_a_job_takes_its_card_under_the_number_that_slurm_gave(cluster, monkeypatch):
    job = saxpy(cluster([card(index=3)]))
    node = [card(name="Display"), card(index=1, uuid="8-8")]
    monkeypatch.setattr(jobs, "Child", lambda *_, **__: SimpleNamespace(run=lambda: node))
    monkeypatch.setattr(jobs, "run_task", lambda *args: (jobs.make_record(*args, jobs.Outcome({})), None))
    provenance = jobs.Job.from_json(job.to_json()).run().provenance
    assert (provenance["device"], provenance["slurm_job"]) == (asdict(node[1]), "77")
    node[1] = card(index=1, driver="2.0")
    with pytest.raises(WrongDevice, match=r"planned for NVIDIA A100, .*1\.0, but Slurm gave it .*2\.0"):
        job.run()


def test_a_fusion_waits_for_files_that_are_planned_whatever_the_names(cluster):
    Path("kernels/workloads/saxpy").rename("kernels/workloads/a b,c~")
    planned = cluster([card()], {"workloads": ["a b,c~", "bfs"], "experiments": ["fuse"]})
    awaited = {path for job in planned.jobs.values() for path in job.awaited}
    assert len(awaited) == 2 and awaited <= set(planned.raw["a100-cuda", "fuse"])


@given(st.sets(st.lists(st.sampled_from(["a", "%20", "~20", "%7E", "~", "7E", ",n=1"])).map("".join)))
def test_units_stay_distinct_without_the_characters_that_cannot_be_submitted(units):
    # Percent-encoding leaves a tilde as it is.
    units = {unit.replace("%7E", "~") for unit in units}
    stems = set(map(ConfiguredDevice("x", card(), on_cluster=True).file_stem, units))
    assert len(stems) == len(units) and not set("%,") & set("".join(stems))


@pytest.mark.parametrize(
    ("text", "devices", "message"),
    [
        ("match: A100", "auto", "config/devices: no file has a `slurm` section"),
        (FILE, "cuda:0", "devices: on a cluster, 'cuda:0' must be a file in config/devices with a `slurm` section"),
        (FILE, "h100", "'h100' must be a file in config/devices with a `slurm` section; did you mean 'a100'?"),
        (FILE.replace("partition", "partion"), "auto", "slurm: unknown key 'partion'; did you mean 'partition'?"),
        (FILE.replace("a100", "a100-80"), "auto", "slurm.gpu_model: Snakemake's Slurm plugin takes only letters"),
        (FILE.replace("A100", "V100"), "auto", "there is no device 'a100' (match: V100); its job has cuda:0 (NVIDIA"),
        (FILE + "\napis: [cuda, opencl]", "auto", "a100.yaml: slurm: 'a100' cannot be reached through opencl"),
    ],
)
def test_a_mistake_names_its_cause(cluster, text, devices, message):
    Path("config/devices/a100.yaml").write_text(text)
    with pytest.raises(BadInput, match=re.escape(message)):
        cluster([card()], {"devices": devices})
