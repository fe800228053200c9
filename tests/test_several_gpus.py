"""The workflow on a machine with three like GPUs, which are PoCL's devices in disguise."""

import os
import shutil
import subprocess
import sys
from functools import partial
from itertools import pairwise

from studies import add, copy_study, raw_results
from support import ROOT

CONFIG = "experiments: run\npreset: quick\nmeasure: {max_samples: 6, flush_bytes: 1 MiB}\n"
FOLDERS = {"card-0": "mock-gpu-opencl", "card-2": "mock-gpu-opencl-3"}


def measure(study, opened, visible, *options, driver="1.0"):
    """How many jobs it took."""
    opened.mkdir(exist_ok=True)
    environment = {"CUDA_VISIBLE_DEVICES": visible, "MOCK_DRIVER": driver, "MOCK_GPUS": str(opened)}
    environment |= {"POCL_DEVICES": "pthread pthread pthread"}
    environment |= {"PYTHONPATH": os.pathsep.join(map(str, [ROOT / "tests/mock_gpus", ROOT / "workflow", *sys.path]))}
    command = [sys.executable, "-m", "snakemake", "--cores", "2", "--until", "measure", *options]
    result = subprocess.run(
        command, cwd=study, env=os.environ | environment, capture_output=True, text=True, check=False
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return (result.stdout + result.stderr).count("Measuring")


def test_gpus_are_measured_at_once_each_under_its_own_name_and_again_after_a_new_driver(cpu, tmp_path):
    study, opened = copy_study(tmp_path / "study", CONFIG), tmp_path / "opened"
    add(study, "a")
    add(study, "b")
    run = partial(measure, study, opened)
    assert run("2,0") == 4
    results = raw_results(study)
    assert {path.name for path in opened.iterdir()} == FOLDERS.keys()
    for card, folder in FOLDERS.items():
        assert set((opened / card).read_text().split()) == {f"results/{folder}/raw/run/{name}.json" for name in "ab"}
        records = [results[f"{folder}/run/{name}"] for name in "ab"]
        assert {row["status"] for record in records for row in record["tables"]["run"]} == {"ok"}
        assert {record["provenance"]["device"]["uuid"] for record in records} == {card}
        held = sorted(record["provenance"]["device_held"] for record in records)
        assert all(earlier[1] <= later[0] for earlier, later in pairwise(held))

    # Other numbers change nothing, but this file does, though Snakemake's own records say that it is of card 0.
    shutil.copy(study / "results/mock-gpu-opencl-3/raw/run/a.json", study / "results/mock-gpu-opencl/raw/run")
    assert run("0,2", "--dry-run") == 1
    # As after copying results/ from another machine.
    shutil.rmtree(study / ".snakemake")
    assert run("2", "--dry-run", driver="2.0") == 2


def test_a_job_that_takes_every_core_runs_before_the_others(cpu, tmp_path):
    config = CONFIG.replace("run", "[run, micro]")
    study = copy_study(tmp_path / "study", config, mock="match: gpu\nmicro: {parts: [overheads]}\n")
    # Snakemake would otherwise start with the jobs whose inputs are largest.
    for name in "ab":
        add(study, name, "out[get_global_id(0)] += 2;" + " " * 100_000)
    assert measure(study, tmp_path / "opened", "0") == 3
    times = {name: record["provenance"] for name, record in raw_results(study).items()}
    first = times.pop("mock-opencl/micro/overheads")
    assert all(first["finished"] <= other["started"] for other in times.values())
