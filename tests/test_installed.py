"""warplab as pip installs it from a git URL, which is by way of a wheel. The checkout is out of its reach."""

import os
import re
import shutil
import subprocess
import sys

import pandas as pd
import pytest
from support import ROOT, array, write_workload
from warplab.figures.catalog import FIGURES

_LEFTOVERS = shutil.ignore_patterns("__pycache__")
_FOLDERS = ("workflow", "kernels", "config", "profiles", "locks")


def succeed(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout + result.stderr


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    pytest.importorskip("hatchling", reason="building a wheel with no network needs hatchling")
    repository, site = tmp_path_factory.mktemp("repository"), tmp_path_factory.mktemp("site") / "my énv"
    for name in _FOLDERS:
        shutil.copytree(ROOT / name, repository / name, ignore=_LEFTOVERS)
    for path in filter(os.path.isfile, ROOT.glob("[!.]*")):
        shutil.copy(path, repository)
    for words in (["init"], ["add", "."], ["-c", "user.name=test", "-c", "user.email=", "commit", "-m", "All"]):
        succeed("git", *words, cwd=repository)
    offline = ["--no-deps", "--no-index", "--no-build-isolation", "--no-compile", "--disable-pip-version-check"]
    succeed(sys.executable, "-m", "pip", "install", *offline, "--target", site, f"git+{repository.as_uri()}")
    shutil.rmtree(repository)
    return site


@pytest.fixture
def python(site, tmp_path):
    return lambda *words: succeed(sys.executable, *words, cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(site)})


def test_the_package_has_every_file_of_the_workflow(site, python):
    def files(folder):
        return {path.relative_to(folder) for path in folder.rglob("*.*") if "__pycache__" not in path.parts}

    bundled = site / "warplab/_bundled"
    assert python("-c", "import warplab; print(warplab.snakefile())") == f"{bundled}/workflow/Snakefile\n"
    assert files(ROOT / "workflow/warplab") <= files(site / "warplab")
    for name in _FOLDERS:
        assert {own for own in files(ROOT / name) if own.parts[0] != "warplab"} == files(bundled / name)


def test_it_is_a_module_of_another_workflow(cpu, python, tmp_path):
    snakefile = re.search(r"```snakemake\n(.*?)```", (ROOT / "docs/study.md").read_text(), re.DOTALL)[1]
    (tmp_path / "Snakefile").write_text(snakefile)
    (tmp_path / "config").mkdir()
    (tmp_path / "config/config.yaml").write_text(
        "samples: [theirs]\nwarplab: {devices: 'opencl:cpu', experiments: run, measure: {flush_bytes: 0}}"
    )
    code = "__kernel void k(__global int *out) { out[0] += 2; }"
    write_workload(tmp_path / "kernels/workloads/mine", code, name="workload", args=[array("out", "int32", 1)])
    assert "run: 1 of 1 ran" in python("-m", "snakemake", "--cores", "2")
    assert (tmp_path / "results/cpu-opencl/figures/run.pdf").exists()


@pytest.mark.skipif(os.environ.get("WARPLAB_TEST_STUDY") != "1", reason="it takes minutes; set WARPLAB_TEST_STUDY=1")
def test_a_new_study_runs_whole(python, tmp_path):
    python("-m", "warplab.cli.main", "init", ".")
    assert "speedup" in python("-m", "snakemake", "--cores", "all").rpartition("(100%) done")[2]
    folders = [path.parents[1] for path in tmp_path.glob("results/*/tables/run.csv")]
    assert folders
    for folder in folders:
        assert pd.read_csv(folder / "tables/run.csv")["reference"].tolist() == ["matched"] * 2
        assert all((folder / f"figures/{name}.pdf").exists() for names in FIGURES.values() for name in names)
