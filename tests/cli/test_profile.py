"""The command, its page and its cache of ceilings."""

import json
from dataclasses import replace
from html.parser import HTMLParser

import pytest
from profiling import ceilings_file
from support import array, fake_info, task_for, warplab, write_workload
from warplab.cli.profile_output import print_profile
from warplab.experiments.micro import ceilings as micro
from warplab.experiments.profile.ceilings import find_ceilings
from warplab.figures.profile_page import write_page
from warplab.results.records import Record
from warplab.results.schemas import own_columns

HOSTILE = "</td><script>alert('\x1b[31m')</script>"
CODE = f"""__kernel void k(__global float *a) {{
    a[32 * get_global_id(0)] *= 2; // {HOSTILE}
}}"""


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(path.read_text())

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data


def test_json_terminal_and_a_page_that_stands_alone(cpu, tmp_path, capsys, monkeypatch):
    path = write_workload(tmp_path, CODE, name="<b>$x$", block=[64], args=[array("a", "float32", 2048, fill=1)])
    ceilings_file(cpu, tmp_path)
    result = warplab("profile", path.name, "--device", "opencl:cpu", "--json", "--html", "out.html", cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    shown = json.loads(result.stdout)
    assert (shown["bound"], shown["fp32_ops"], shown["requested_bytes"]) == ("uncoalesced", 64, 512)
    assert shown["intensity"] == pytest.approx(1 / 64) and shown["roof_gop_s"] == pytest.approx(20 / 64)
    assert min(shown[name] for name in ("build_ms", "upload_ms", "download_ms", "enqueue_us", "time_us")) > 0

    page = Page(tmp_path / "out.html")
    assert HOSTILE in page.text and "Profile of <b>$x$" in page.text and "model of a GPU" in page.text
    assert not {"script", "b", "link"} & {tag for tag, _ in page.tags}
    assert [attrs["src"][:19] for _, attrs in page.tags if "src" in attrs] == ["data:image/svg+xml;"]
    assert ("td", {"class": "marked"}) in page.tags

    monkeypatch.chdir(tmp_path)
    tables = {f"profile_{name}": shown[name] for name in ("kernels", "lines", "findings", "ceilings")}
    main = {name: cell for name, cell in shown.items() if name in own_columns("profile", "profile")}
    record = Record("profile", "w", tables | {"profile": [main]}, provenance=shown["provenance"])
    print_profile(record)
    text = capsys.readouterr().out
    assert "32.0/4.0! a[32 * get_global_id(0)] *= 2;" in text and "\x1b" not in text

    # Counts beside the lines of another version would mislead.
    path.with_suffix(".cl").write_text("// edited\n" + CODE)
    write_page(tmp_path / "later.html", record)
    assert "32.0/4.0" in (later := Page(tmp_path / "later.html").text) and "get_global_id" not in later
    write_page(tmp_path / "failed.html", replace(record, tables={"profile": [{"status": "failed", "reason": "<why>"}]}))
    assert "failed: <why>" in Page(tmp_path / "failed.html").text

    refused = warplab("profile", path.name, "--device", "opencl:cpu", "--html", path.name, cwd=tmp_path)
    assert refused.returncode == 2 and "one of the workload's own files" in refused.stderr


def test_ceilings_are_measured_once_for_each_device_and_driver(tmp_path, monkeypatch):
    monkeypatch.setenv("WARPLAB_CACHE_DIR", str(tmp_path / "cache"))
    drivers = []

    def measure(task, operations):
        drivers.append(task.device.driver)
        rows = [{"operation": name, "throughput_gop_s": 5.0, "status": "ok"} for name in operations]
        return {"micro_instructions": rows, "micro_bandwidth": [{"bandwidth_gb_s": 7.0, "status": "ok"}]}

    monkeypatch.setattr(micro, "measure_ceilings", measure)
    old, new = (fake_info(api="opencl", kind="CPU", architecture=None, driver=driver) for driver in "12")
    study = ceilings_file(old, tmp_path)
    rates = [find_ceilings(task_for(info, records=study)).rates["dram"] for info in (old, new, new)]
    assert (rates, drivers) == ([20, 7, 7], ["2"])
    (cached,) = (tmp_path / "cache").glob("*.json")
    cached.write_text("{")
    assert find_ceilings(task_for(new)).rates["fp32"] == 5 and drivers == ["2", "2"]
    monkeypatch.setenv("WARPLAB_CACHE_DIR", str(cached / "not a folder"))
    assert find_ceilings(task_for(new)).rates["dram"] == 7
