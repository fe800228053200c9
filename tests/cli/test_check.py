"""`warplab check` as a user runs it."""

import json
from dataclasses import replace

import pytest
from support import BRIEF, ROOT, array, scalar, task_for, warplab, write_workload
from warplab.experiments.check.options import CheckOptions
from warplab.experiments.runner import run_task

SHIFT = """
KERNEL k(GLOBAL const float *x, GLOBAL float *y, int shift) {
    int i = GLOBAL_ID(0) + GLOBAL_SIZE(0) * GLOBAL_ID(1);
    y[i] = 2 * x[i + shift];
}"""


def shifting(info, folder, shift, **keys):
    args = [array("x", "float32", 64, fill="arange"), array("y", "float32", 64), scalar("shift", "int32", shift)]
    return write_workload(folder, SHIFT, info.api, dialect=True, grid=[2, 2], block=[8, 2], args=args, **keys)


def check(info, path, *options):
    result = warplab("check", path, "--device", info.selector, "--json", *options)
    return result.returncode, json.loads(result.stdout)


@pytest.mark.parametrize("mode", ["all", "races", "bounds"])
def test_a_finding_names_its_place_thread_and_element(info, tmp_path, mode):
    status, result = check(info, path := shifting(info, tmp_path / "a b", 1), "--mode", mode)
    (finding,) = result["findings"]
    expected = {"kind": "out_of_bounds", "severity": "error", "line": 4, "argument": "x", "index": 64, "count": 1}
    expected |= {
        "block": "1,1,0",
        "thread": "7,1,0",
        "file": str(path.with_suffix(".cu" if info.api == "cuda" else ".cl")),
    }
    assert status == 1 and expected.items() <= finding.items()


def test_a_watch_shows_what_one_thread_moves(info, tmp_path):
    result = warplab("check", shifting(info, tmp_path, 0), "--device", info.selector, "--watch", 4, "--thread", "9,2")
    values = [line.partition(":4: ")[2] for line in result.stdout.splitlines()[:-1]]
    assert (result.returncode, values) == (0, ["load x[41] = 41.0", "store y[41] = 82.0"])


def test_a_suppression_covers_only_what_it_names(cpu, tmp_path):
    suppress = [{"kind": "out_of_bounds", "argument": "y", "reason": "other"}]
    status, result = check(cpu, shifting(cpu, tmp_path, -3, suppress=suppress))
    assert (status, result["findings"][0]["count"]) == (1, 3) and "'other' covers no finding" in result["warning"]
    suppress = [{"kind": "out_of_bounds", "file": "k.cl", "line": 4, "reason": "x is padded"}]
    status, result = check(cpu, shifting(cpu, tmp_path, -3, suppress=suppress))
    assert (status, result["findings"], result["suppressed"][0]["suppressed_because"]) == (0, [], "x is padded")


def test_a_wrong_result_shows_its_first_indices_and_its_size(cpu, tmp_path):
    (tmp_path / "reference.py").write_text(
        "def reference(inputs, params):\n    y = 2 * inputs['x']\n    y[5] += 0.5\n    return {'y': y}\n"
    )
    status, result = check(cpu, shifting(cpu, tmp_path, 0, reference="reference.py"))
    assert (status, result["status"], result["findings"]) == (1, "wrong", [])
    assert "by up to 0.5: [5] is 10.0, not 10.5" in result["reason"]


def test_a_sweep_that_is_wrong_at_every_point_still_gives_its_json(cpu, tmp_path):
    (tmp_path / "reference.py").write_text("def reference(inputs, params):\n    return {'y': inputs['x'] + 0.5}\n")
    status, result = check(cpu, shifting(cpu, tmp_path, 0, reference="reference.py", sweep={"unused": [1, 2]}))
    assert (status, result["status"], result["findings"], len(result["points"])) == (1, "wrong", [], 2)


def test_a_warning_leaves_the_exit_status_at_zero(cpu):
    status, result = check(cpu, ROOT / "kernels" / "faults" / "race_same_value")
    assert (status, [(own["kind"], own["severity"]) for own in result["findings"]]) == (0, [("race", "warning")])


def test_a_compiler_error_names_the_users_line(info, tmp_path):
    path = write_workload(tmp_path, "\nKERNEL k() {\n    missing = 1;\n}", info.api, dialect=True)
    result = warplab("check", path, "--device", info.selector)
    assert "does not compile" in result.stderr
    assert result.returncode == 2 and ("k.cl:3" in result.stderr or "k.cu(3)" in result.stderr)


def test_a_full_shadow_is_said_and_still_covers_the_start(info, tmp_path):
    code = "\nKERNEL k(GLOBAL int *x) { x[GLOBAL_ID(0) / 2] = GLOBAL_ID(0); }"
    path = write_workload(
        tmp_path, code, info.api, dialect=True, grid=[1024], block=[64], args=[array("x", "int32", 2**15)]
    )
    _, result = check(info, path, "--max-bytes", "128 KiB")
    assert result["shadow_bytes"] <= 128 << 10 and "the shadow is full" in result["unchecked"][-1]["what"]
    assert 0 < result["findings"][0]["count"] < 2**14


def test_a_launch_that_cannot_stop_itself_is_a_finding_at_its_kernel(cpu, tmp_path):
    code = "\n\nKERNEL k(volatile GLOBAL int *x) {\n    while (!x[0]) {}\n}"
    path = write_workload(tmp_path, code, dialect=True, args=[array("x", "int32", 1)])
    task = replace(task_for(cpu, path), settings=replace(BRIEF, time_limit_s=10), check=CheckOptions("bounds"))
    record, failure = run_task("check", "k", task)
    assert failure is None and [(own["kind"], own["line"]) for own in record.tables["check_findings"]] == [
        ("timeout", 3)
    ]


@pytest.mark.parametrize(
    ("options", "keys", "cause"),
    [
        (["--thread", "1"], {}, "--watch LINE"),
        (["--watch", "4", "--thread", "1;2"], {}, "expected X, X,Y or X,Y,Z"),
        (["--watch", "4", "--thread", "16"], {}, "outside the launch"),
        (["--watch", "4", "--mode", "bounds"], {}, "only --mode all"),
        (["--mode", "race"], {}, "races"),
        (["--time-limit", "0"], {}, "time_limit"),
        ([], {"suppress": [{"kind": "race"}]}, "reason"),
        ([], {"suppress": [{"kind": "race", "reason": " "}]}, "reason"),
    ],
)
def test_a_mistake_is_named(cpu, tmp_path, options, keys, cause):
    result = warplab("check", shifting(cpu, tmp_path, 0, **keys), "--device", cpu.selector, *options)
    assert result.returncode == 2 and cause in result.stderr and "Traceback" not in result.stderr
