import json
import re

import numpy as np
import pytest
from support import array, scalar, warplab, warplab_json, write_workload

SCALE = """
KERNEL k(GLOBAL const float *in, GLOBAL float *file, float factor, int n) {
    int i = GLOBAL_ID(0);
    if (i < n)
        file[i] += factor * in[i];
}"""


def scale(folder, api="opencl", name="scale", factor=3, code=SCALE, **keys):
    args = [array("in", "float32", 100, fill="random"), array("file", "float32", 100, fill="ones")]
    args += [scalar("factor", "float32", factor), scalar("n", "int32", 100)]
    return write_workload(folder, code, api, name, dialect=True, grid=[4], block=[32], args=args, **keys)


def test_devices(present):
    assert [device["device"] for device in warplab_json("devices")["devices"]] == [info.selector for info in present]
    result = warplab("devices", "--test")
    assert (result.returncode, "ran a kernel" in result.stderr) == (0, True)


def test_each_command_saves_one_launch_from_the_same_inputs(info, tmp_path):
    a, b = scale(tmp_path, info.api, "a"), scale(tmp_path, info.api, "b", factor=5)
    results, saved = {}, {}
    for command, paths in {"run": [a], "specialize": [a], "trace": [a], "fuse": [a, b]}.items():
        results[command] = warplab_json(command, *paths, "--device", info.selector, "--save", tmp_path / "out.npz")
        with np.load(tmp_path / "out.npz") as arrays:
            saved[command] = dict(arrays)
    inputs = saved["run"]["in"]
    for output in (saved["run"]["file"], saved["specialize"]["file"], saved["trace"]["file"], saved["fuse"]["a.file"]):
        np.testing.assert_allclose(output, 1 + 3 * inputs, rtol=1e-6)
    np.testing.assert_allclose(saved["fuse"]["b.file"], 1 + 5 * inputs, rtol=1e-6)
    assert [(line["line"], line["count"]) for line in results["trace"]["lines"]] == [(3, 128), (4, 128), (5, 100)]
    for command in ("specialize", "fuse"):
        best = {row["role"]: row["time_us"] for row in results[command]["variants"] if row["best"]}
        assert results[command]["speedup"] == pytest.approx(best["baseline"] / best["rewritten"])
    assert results["trace"]["slowdown"] == pytest.approx(results["trace"]["time_us"] / results["trace"]["original_us"])


@pytest.mark.parametrize(
    ("command", "shown"), [("run", "has no reference"), ("specialize", "speedup"), ("trace", "[red]x.cl:5")]
)
def test_text_output(cpu, tmp_path, command, shown):
    result = warplab(command, scale(tmp_path, name="[red]x"), "--device", "opencl:cpu")
    assert (result.returncode, shown in result.stdout, "(CPU)" in result.stderr) == (0, True, True)


def test_trace_ends_with_the_slowdown_of_each_mode(cpu, tmp_path):
    shown = warplab("trace", scale(tmp_path), "--device", "opencl:cpu", "--mode", "timeline").stdout
    design, in_table = re.search(r"^timeline +(\w+) +ok +(\S+)", shown, re.MULTILINE).groups()
    closing = re.findall(r"^slowdown (\S+) \[.*\] (from counting|in mode \S+)", shown, re.MULTILINE)
    assert closing[0][1] == "from counting" and closing[1:] == [(in_table, f"in mode timeline:{design}")]


@pytest.mark.parametrize(
    ("statement", "options", "status", "message"),
    [
        ("file[i + 1000000000000L] =", [], 1, "crashed|illegal|driver reported"),
        ("while (((volatile GLOBAL float *)file)[0] > 0); file[i] =", ["--time-limit", "8"], 1, "time limit of 8 s"),
        ("nonsense =", [], 2, r"scale\.c[lu][:(]5"),
    ],
)
def test_a_bad_kernel_gives_a_status_and_a_reason(info, tmp_path, statement, options, status, message):
    if info.kind == "GPU" and options:
        pytest.skip("a GPU may be shared, and is not to be hung on purpose")
    path = scale(tmp_path, info.api, code=SCALE.replace("file[i] +=", statement))
    result = warplab("specialize", path, "--device", info.selector, "--json", *options)
    assert (result.returncode, json.loads(result.stdout)["status"]) == (status, "failed")
    assert re.search(message, result.stderr) and "Traceback" not in result.stderr


def test_bad_arguments_exit_with_2_and_lose_nothing(cpu, tmp_path):
    path = scale(tmp_path)
    text = path.read_text()
    for arguments, message in [
        (["run", tmp_path / "none.yaml"], "none.yaml: No such file"),
        (["run", path, "--device", "cuda:99"], "there is no device 'cuda:99'"),
        (["run", path, "--save", path], "one of the workload's own files"),
        (["run", scale(tmp_path, "cuda", "cu"), "--device", "opencl:cpu"], "there is no opencl source"),
        (["run", scale(tmp_path, name="typo", kernel="kk")], "has no 'kk'; did you mean 'k'?"),
        (["fuse", path], "at least two workloads"),
    ]:
        result = warplab(*arguments)
        assert (result.returncode, result.stdout) == (2, ""), result.stderr
        assert message in result.stderr
    assert path.read_text() == text


def test_a_sweep_gives_every_point_and_saves_only_a_chosen_one(info, tmp_path):
    path = scale(tmp_path, info.api, factor="f", sweep={"f": [2, "warp_size + 0.5"]})
    result = warplab_json("trace", path, "--device", info.selector)
    assert [point["sweep"] for point in result["points"]] == [{"f": 2}, {"f": (info.warp_size or 1) + 0.5}]
    assert result["slowdown"] ** 2 == pytest.approx(np.prod([point["slowdown"] for point in result["points"]]))
    assert result["lines"][-1]["count"] == 200
    options = ["--device", info.selector, "--save", tmp_path / "out.npz"]
    assert "choose one with --param" in warplab("run", path, *options).stderr
    assert warplab("run", path, *options, "--param", "f=7").returncode == 0
    with np.load(tmp_path / "out.npz") as arrays:
        np.testing.assert_allclose(arrays["file"], 1 + 7 * arrays["in"], rtol=1e-6)
