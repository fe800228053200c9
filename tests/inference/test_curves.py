import json

import pytest
from hierarchies import Hierarchy
from hypothesis import given, settings
from hypothesis import strategies as st
from support import ROOT, warplab, warplab_json
from warplab.errors import BadInput
from warplab.inference.curves import MAX_CURVE_BYTES, MAX_CURVE_LINES, read_curve

POINTS = [(512, 32.5), (65536, 33.0), (1_000_000, 280.125), (1 << 30, 1234.5)]


def table(header="bytes,latency", row="{0},{1}"):
    return "".join(f"{line}\n" for line in [header, *(row.format(*point) for point in POINTS)] if line)


def read(folder, content):
    path = folder / "curve.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return sorted(zip(*read_curve(path), strict=True))


FORMS = {
    "plain": table(),
    "crlf and bom": table().replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16 with tabs": table().replace(",", "\t").encode("utf-16"),
    "decimal commas": table().replace(",", ";").replace(".", ","),
    "quoted decimal commas": table(row='{0},"{1}"').replace(".", ","),
    "thousands": table(row='"{0:,}","{1:,}"'),
    "german thousands": table("bytes;latency", "{0:,};{1:,}").translate(str.maketrans(",.", ".,")),
    "french thousands": table("bytes;latency", "{0:,};{1:,}").translate(str.maketrans(",.", "\u202f,")),
    "three decimals": table(row="{0:.3f},{1:.3f}"),
    "title": "sep=,\nLatency by size, run 3\n\n" + table(),
    "comments": '# a "note\n# 1,2\n' + table(row="{0},{1}  # fine\n// 3,4"),
    "numpy": table("# bytes latency", "{0:.18e} {1:.18e}"),
    "commented and swapped header": table("# latency,bytes", "{1},{0}"),
    "spaces and case": table(' "Bytes" , LATENCY (cycles) ', ' "{0}" ,  {1} '),
    "aligned": table("Size (bytes)   Latency (ns)", "{0:12}   {1} ns"),
    "markdown": table("| bytes | latency |\n|---|---|", "| {0} | {1} |"),
    "fenced": f"```csv\n{table()}```\n",
    "extra columns": table(",note,latency,latency_low,bytes", '7,"two\nlines",{1},1,{0},,'),
    "no header": table(""),
    "no header, swapped": table("", "{1},{0}"),
    "other names": table("x,y"),
    "row of units": table("bytes,latency\nB,cycles"),
    "twice the header": table(row="{0},{1}\n\n,\nbytes,latency"),
    "units, unsorted": "bytes,latency\n1GiB,1234.5\n64 KiB,33\n1e6,280.125\n0.5k,32.5",
    "unit in the header": "size_kib,latency\n0.5,32.5\n64,33\n976.5625,280.125\n1048576,1234.5",
    "own table": table("working_set_bytes,stride_bytes,latency_ns,latency_cycles,status", "{0},128,1,{1},ok")
    + "64,128,,,failed\n",
    "own table without a clock": table("working_set_bytes,latency_ns,latency_cycles,status", "{0},{1},,ok"),
}


@pytest.mark.parametrize("form", FORMS)
def test_however_it_was_saved(tmp_path, form):
    assert read(tmp_path, FORMS[form]) == POINTS


MISTAKES = [
    ("", "no row holds two numbers"),
    ("bytes\n1\n2\n", "no row holds two numbers"),
    ("bytes,latency\n", "no measured rows"),
    (b"\x89PNG\0\0", "not a text file"),
    ("bytes,latency\n1,2\n1,3\n2,3\n3,3\n", "at least 4 different sizes, and this one has 3"),
    (table() + "64,-1\n", ":6: the latency '-1' must be positive"),
    (table() + "0,1\n", ":6: the size '0' must be positive"),
    (table() + "64,1e999\n", ":6: the latency '1e999' must be within"),
    (table() + "64,NaN\n", ":6: the latency 'NaN' is not a number"),
    (table() + "64,\n", ":6: the latency is missing"),
    (table() + "#REF!,3\n", ":6: the size '#REF!' is not a number"),
    (table("bytes,latency\n64,fast"), ":2: the latency 'fast' is not a number"),
    (table("64,fast"), ":1: the latency 'fast' is not a number"),
    (table() + "64 cats,1\n", ":6: 'cats' is not a unit of size"),
    (table(row="{0},{1} ns") + "64,3 cycles\n", ":6: this latency is in cycles"),
    (table() + "64,32,5\n", ":6: 3 cells where 2 were expected"),
    (table("bytes,latency,note") + '64,3,"open\n128,3,\n', ":6: a quote is never closed"),
    (table("", "1,{0},{1}"), "3 columns of numbers"),
    (table("bytes,latency a,latency b", "{0},{1},{1}"), "several columns could be 'latency'"),
    (table("device,bytes,latency", "a,{0},{1}") + "b,64,1\n", ":6: the device changes from 'a' to 'b'"),
    ("bytes;latency\n1;30\n2;30\n3;900\n4;1.234\n", ":5: the latency '1.234' may have decimals or thousands"),
    (table() + "1,1\n" * MAX_CURVE_LINES, "more than the limit of 50,000 lines"),
    (" " * (MAX_CURVE_BYTES + 1), "larger than the limit of 4 MiB"),
]


@pytest.mark.parametrize(("content", "message"), MISTAKES, ids=[message for _, message in MISTAKES])
def test_a_mistake_is_named(tmp_path, content, message):
    with pytest.raises(BadInput) as error:
        read(tmp_path, content)
    assert str(error.value).startswith(str(tmp_path / "curve.csv")) and message in str(error.value)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.sampled_from([form for form in FORMS.values() if isinstance(form, str)]), st.data())
def test_a_damaged_file_is_read_or_refused(tmp_path_factory, text, data):
    start = data.draw(st.integers(0, len(text)))
    damage = data.draw(st.text("019.,;e-#\"' \n\tkB", max_size=5))
    try:
        points = read(
            tmp_path_factory.getbasetemp(), text[:start] + damage + text[start + data.draw(st.integers(0, 9)) :]
        )
    except BadInput as error:
        assert "curve.csv" in str(error)
    else:
        assert all(0 < number < 1e50 for point in points for number in point)


def test_the_command(tmp_path):
    truth = Hierarchy([100_000, 6_000_000], [28, 210, 430], ["lru", "step"])
    sizes = truth.sizes(18).round()
    path = tmp_path / "curve.csv"
    path.write_text("bytes,latency\n" + "".join(map("{},{}\n".format, sizes, truth.latency(sizes))))
    levels = warplab_json("infer", path)["levels"]
    assert [level["latency"] for level in levels] == truth.latencies
    assert [level["capacity_bytes"] for level in levels[:2]] == pytest.approx(truth.capacities, rel=0.03)
    assert levels[2]["capacity_bytes"] is None
    assert levels[0]["capacity_bytes_low"] <= 100_000 <= levels[0]["capacity_bytes_high"]
    path.write_text("".join(path.read_text().splitlines(keepends=True)[: 1 + sum(sizes < 118_000)]))
    assert [level["latency_is_lower_bound"] for level in warplab_json("infer", path)["levels"]] == [False, True]
    lines = warplab("infer", path).stdout.splitlines()
    assert "KiB" in lines[1] and "28 [28, 28]" in lines[1] and lines[2].split()[:4] == ["2", "-", "at", "least"]


@pytest.mark.parametrize(("name", "cause"), [("missing.csv", "No such file"), ("config", "Is a directory")])
def test_the_command_refuses_what_is_no_file(name, cause):
    result = warplab("infer", ROOT / name, "--json")
    assert result.returncode == 2 and "Traceback" not in result.stderr
    assert f"{name}: {cause}" in json.loads(result.stdout)["reason"]
