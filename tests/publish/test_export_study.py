import json
import socket
import zipfile
from dataclasses import replace
from pathlib import Path

import pytest
import warplab
import yaml
from presenting import recorded
from warplab.cli import jobs
from warplab.errors import BadInput
from warplab.publish.compare import compare_runs
from warplab.publish.export import export_study
from warplab.results.provenance import file_hashes
from warplab.results.records import write_record

HOST = "node17.lab.example"


@pytest.fixture
def study(tmp_path, monkeypatch):
    """In a home folder, with a workload outside it and with paths and the host's name wherever they can get."""
    home = tmp_path / "ada"
    folder = home / "my stüdy"
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setattr(socket, "gethostname", lambda: HOST)
    files = {
        "config/config.yaml": f"# Run on {HOST}\nworkloads: [a, {home}/far/b.yaml, ../far/b.yaml]\n",
        "kernels/workloads/a/workload.yaml": f"include_dirs: ['{home}/far']\n",
        "kernels/workloads/a/a.cl": "// caf\xe9\r\nint x;",
        "../far/b.yaml": "source: b.cl\n",
        "../far/b.cl": "int y;",
        "notes.txt": "private",
        "results/gpu/logs/a.log": str(home),
    }
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode("utf-16" if name.startswith("config") else "latin-1"))
    monkeypatch.chdir(folder)
    sources = file_hashes([Path("kernels/workloads/a/a.cl"), home / "far/b.yaml", home / "far/b.cl"])
    good = replace(recorded("run")[0], provenance=recorded("run")[0].provenance | {"sources": sources})
    reason = f"{folder}/kernels/x.cl, /home/bob/y.h: no space on node17 or login2"
    bad = replace(good, workload="b", tables={"run": [{"status": "failed", "reason": reason}]})
    for name, record in (("a", good), ("b", bad)):
        write_record(Path(f"results/gpu/raw/run/{name}.json"), record)
    jobs.tables("run", "results/gpu", "results/gpu/raw/run/a.json", "results/gpu/raw/run/b.json")
    jobs.summary("results/summary.txt", "results/gpu/tables/run.parquet")
    return folder


def test_an_export_is_whole_and_names_no_host_and_no_home(study, tmp_path):
    done = export_study(Path(), tmp_path / "out.zip", ["login2"])
    zipfile.ZipFile(tmp_path / "out.zip").extractall(tmp_path)
    out = tmp_path / "out"
    table = warplab.results.load("run", out / "submitted")
    contents = [path.read_bytes() for path in out.rglob("*") if path.is_file()] + [
        (table.to_csv() + json.dumps(table.attrs)).encode()
    ]
    for secret in (b"/ada", b"bob", b"node17", b"login2", b"private", str(tmp_path).encode()):
        assert not any(secret in content for content in contents), secret
    assert table["reason"][1] == "./kernels/x.cl, external/y.h: no space on HOST or HOST"
    assert compare_runs(out / "submitted", study).rows["verdict"].tolist() == ["same"]
    assert yaml.safe_load((out / "config/config.yaml").read_bytes())["workloads"] == ["a", *["external/far/b.yaml"] * 2]
    (included,) = yaml.safe_load((out / "kernels/workloads/a/workload.yaml").read_text())["include_dirs"]
    assert (out / "kernels/workloads/a" / included / "b.cl").read_text() == "int y;"
    sources = table.attrs["provenance"]["gpu"]["b"]["sources"]
    assert list(file_hashes(out / name for name in sources).values()) == list(sources.values())
    assert "\nnumpy==" in (out / "versions.txt").read_text() and len(done.warnings) == 1


def test_what_is_stale_or_cannot_be_cleaned_is_said_and_nothing_is_overwritten(study, tmp_path):
    Path("kernels/workloads/a/a.cl").write_text("int node17;")
    warnings = "\n".join(export_study(study, tmp_path / "out.zip").warnings)
    assert "a.cl has changed since it was measured" in warnings and "a.cl seems to name this host" in warnings
    before = (tmp_path / "out.zip").read_bytes()
    refusals = [
        (study, "out.zip", "there already"),
        (study, "out.tar", "zip file"),
        (tmp_path, "new.zip", "no finished run"),
    ]
    for folder, name, message in refusals:
        with pytest.raises(BadInput, match=message):
            export_study(folder, tmp_path / name)
    assert (tmp_path / "out.zip").read_bytes() == before
