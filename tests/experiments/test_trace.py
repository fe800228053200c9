import os
import re
import subprocess
import sys
import time
from collections import Counter
from importlib.util import find_spec

import numpy as np
import pandas as pd
import pytest
from support import KERNELS, array, saved, scalar, task_for, warplab, warplab_json, write_workload
from warplab.cli.destinations import check_files
from warplab.errors import BadInput, WrongResult
from warplab.experiments.trace.accesses import Accesses
from warplab.experiments.trace.design import Collected
from warplab.experiments.trace.experiment import measure
from warplab.experiments.trace.options import TraceOptions
from warplab.instrument.probes import TemplateProbe
from warplab.study.config import TraceSection
from warplab.workload.validation import validate


def flow_in_python(threads, n):
    """kernels/flow.h again: how often each named line begins, and the output."""
    began, out = Counter(), []

    def at(*names):
        began.update(names)
        return True

    def collatz(value):
        at("helper", "while")
        steps = 0
        while value != 1:
            at("step", "cut")
            value, steps = 3 * value + 1 if value % 2 else value // 2, steps + 1
            if steps == 9:
                return -1
        at("steps")
        return steps

    for i in range(threads):
        at("start", "guard")
        if i >= n:
            at("leave")
            continue
        at("declare", "for", "do", "switch", "if", "store")
        total = j = 0
        for q in range(i % 7):
            if at("skip") and q == 1:
                continue
            if at("test") and q == 4 and i % 2 and at("break"):
                break
            total += at("add") and q
        while at("grow") and (j := j + 2) < i % 5:
            pass
        total += i % 4 == 0 and at("case0")
        total += 2 * (i % 4 < 2 and at("case1", "switch_break"))
        total += i % 4 == 2 and at("case2") and collatz(i + 1)
        total += 6 * (i % 4 >= 2 and at("default"))
        while at("label", "goto") and (j := j - 1) > 0:
            pass
        if i % 3 == 0 or i % 5 == 0:
            total += at("then") and 5
        elif at("else_if") and i % 2:
            total += 7
        else:
            total += at("outer", "inner", "inner") and 3
        out.append(total + j)
    return began, out


def line_counts(outcome, file_name):
    return {row["line"]: row["count"] for row in outcome.tables["trace_lines"] if row["file"].endswith(file_name)}


@pytest.mark.parametrize(("grid", "block"), [([3], [64]), ([2, 3, 2], [5, 3, 1]), ([1], [1024])])
def test_line_counts_equal_those_of_the_same_program_in_python(info, tmp_path, grid, block):
    threads = int(np.prod(grid) * np.prod(block))
    n = threads - 9
    args = [array("out", "int32", n), scalar("n", "int32", n)]
    path = write_workload(tmp_path, '\n#include "flow.h"\n', info.api, dialect=True, grid=grid, block=block, args=args)
    outcome, arrays = saved(measure, info, path)
    began, out = flow_in_python(threads, n)
    lines = enumerate((KERNELS / "flow.h").read_text().splitlines(), start=1)
    expected = {number: began[name[1]] for number, text in lines if (name := re.search(r" // (\w+)$", text))}
    assert line_counts(outcome, "flow.h") == expected
    assert arrays["out"].tolist() == out
    first_block = next(row for row in outcome.tables["trace_blocks"] if row["function"] == "k")
    assert first_block["count"] == threads


def test_barriers_and_buffers_updated_in_place_end_as_after_one_launch(info, tmp_path):
    code = """
    HELPER int neighbour(SHARED_POINTER int *tile) { BARRIER(); return tile[(THREAD(0) + 1) % 48]; }
    KERNEL k(GLOBAL int *data) {
        SHARED int tile[48];
        tile[THREAD(0)] = data[GLOBAL_ID(0)];
        int next = neighbour(tile);
        if (THREAD(0) % 2) return;
        data[GLOBAL_ID(0)] += next;
    }"""
    args = [array("data", "int32", 96, fill="arange")]
    path = write_workload(tmp_path, code, info.api, dialect=True, grid=[2], block=[48], args=args)
    outcome, arrays = saved(measure, info, path)
    assert arrays["data"].tolist() == [i if i % 2 else 2 * i + 1 for i in range(96)]
    counts = line_counts(outcome, path.with_suffix("").name + (".cu" if info.api == "cuda" else ".cl"))
    assert [counts[line] for line in (2, 5, 6, 7, 8)] == [96, 96, 96, 96, 48]


def test_threads_may_leave_before_a_barrier_where_the_hardware_allows_it(info, tmp_path):
    if not info.runs_ptx:
        pytest.skip("only NVIDIA's barriers ignore threads that have ended")
    code = """
    KERNEL k(GLOBAL int *out, int n) {
        SHARED int tile[64];
        if (THREAD(0) >= n) return;
        tile[THREAD(0)] = THREAD(0);
        BARRIER();
        out[THREAD(0)] = tile[n - 1 - THREAD(0)];
    }"""
    args = [array("out", "int32", 41), scalar("n", "int32", 41)]
    outcome, arrays = saved(
        measure, info, write_workload(tmp_path, code, info.api, dialect=True, block=[64], args=args)
    )
    assert arrays["out"].tolist() == list(range(40, -1, -1))
    assert [row["count"] for row in outcome.tables["trace_lines"] if row["line"] in (4, 7)] == [64, 41]


def test_counts_are_exact_past_32_bits(info, tmp_path):
    # On a CPU the compiler folds the loop away, counter and all.
    threads, trips = (1 << 16, (1 << 16) + 3) if info.kind == "GPU" else (512, (1 << 30) + 3)
    code = """
    KERNEL k(GLOBAL int *out, int trips) {
        int x = 0;
        for (int i = 0; i < trips; i++)
            x += 1;
        out[GLOBAL_ID(0)] = x;
    }"""
    args = [array("out", "int32", threads), scalar("trips", "int32", trips)]
    path = write_workload(tmp_path, code, info.api, dialect=True, grid=[threads // 64], block=[64], args=args)
    counts = {row["line"]: row["count"] for row in measure(task_for(info, path)).tables["trace_lines"]}
    assert counts[5] == threads * trips > 2**32


def test_counters_that_miss_or_repeat_threads_are_noticed(cpu, tmp_path, monkeypatch):
    visit = TemplateProbe.visit
    monkeypatch.setattr(TemplateProbe, "visit", lambda self, block: 2 * visit(self, block))
    code = "__kernel void k(__global int *out) { *out = 1; }"
    with pytest.raises(WrongResult, match="saw 24 threads begin k, but 12 did"):
        measure(task_for(cpu, write_workload(tmp_path, code, grid=[3], block=[4], args=[array("out", "int32", 1)])))


@pytest.mark.parametrize("threads", [1, 8])
def test_a_loop_of_no_turns(info, tmp_path, threads):
    code = """
    KERNEL k(GLOBAL int *out, int n) {
        int x = 1;
        for (int i = 0; i < n; i++)
            x = out[x];
        out[THREAD(0)] = x;
    }"""
    args = [array("out", "int32", 8), scalar("n", "int32", 0)]
    outcome = measure(
        task_for(info, write_workload(tmp_path, code, info.api, dialect=True, block=[threads], args=args))
    )
    assert [row["count"] for row in outcome.tables["trace_lines"]] == [threads, threads, 0, threads]


@pytest.fixture
def halving(info, tmp_path):
    code = """
    KERNEL k(GLOBAL int *data) {
        int value = data[GLOBAL_ID(0)];
        while (value > 9)
            value /= 2;
        data[GLOBAL_ID(0)] = value;
    }"""
    args = [array("data", "int32", 160, fill="arange")]
    return write_workload(tmp_path, code, info.api, dialect=True, grid=[4], block=[40], args=args)


def test_the_command_runs_every_design_and_stores_the_last(info, halving, tmp_path):
    files = ["--parquet", tmp_path / "events.parquet", "--save", tmp_path / "a.npz"]
    files += ["--perfetto", tmp_path / "t.pftrace"] if find_spec("perfetto") else []
    modes = ["--mode", "memory", "--mode", "timed:all", "--mode", "timeline", "--mode", "sequence"]
    result = warplab_json(
        "trace", halving, "--device", info.selector, "--preset", "quick", *modes, *files, "--blocks", "1-2"
    )
    trips = sum(max(0, (value // 5).bit_length() - 1) for value in range(40, 120))
    assert {line["line"]: line["count"] for line in result["lines"]} == {3: 80, 4: 80, 5: trips, 6: 80}
    for row in result["modes"]:
        assert row["status"] == ("ok" if info.runs_ptx or row["mode"] != "timed" else "skipped"), row
        assert row["status"] != "ok" or (row["threads"], row["events_lost"], row["end_to_end"] > 1) == (80, 0, True)
    events = {row["mode"]: row.get("events") for row in result["modes"]}
    assert events["timeline"] == (4 if info.runs_ptx else 80) and events["memory"] == 2 * events["timeline"]
    assert len(pd.read_parquet(tmp_path / "events.parquet")) >= events["sequence"] > 2 * events["timeline"]
    assert all(path.stat().st_size for path in files[1::2]) and len(result["heat"]) == 20
    assert np.load(tmp_path / "a.npz")["data"].tolist() == [v >> max(0, (v // 5).bit_length() - 1) for v in range(160)]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"modes": "timelin"}, "did you mean 'timeline'"),
        ({"modes": ["timed:best"]}, "unknown value 'best'"),
        ({"blocks": "9-3"}, "blocks: expected a number, or FIRST-LAST"),
        ({"lines": ["x"]}, r"lines\[0\]: expected a number"),
        ({"sample": 0}, "sample: .* greater than or equal to 1"),
    ],
)
def test_a_bad_option_is_named(keys, message):
    with pytest.raises(BadInput, match=message):
        validate(TraceSection, keys, "options")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (TraceOptions(lines=((90, 99),)), "no statement"),
        (TraceOptions(blocks=(4, 9)), "their ids go from 0 to 3"),
        (TraceOptions(perfetto=KERNELS), "the last --mode"),
    ],
)
def test_options_that_do_not_suit_the_workload(info, halving, options, message):
    with pytest.raises(BadInput, match=message):
        measure(task_for(info, halving, trace=options))


def test_a_trace_past_its_cap_is_refused_and_names_the_filters(cpu, tmp_path):
    code = "kernel void k(global int *out) { out[get_global_id(0)] = 1; }"
    path = write_workload(tmp_path, code, grid=[999], block=[64], args=[array("out", "int32", 999 * 64)])
    result = warplab("trace", path, "--device", cpu.selector, "--mode", "timeline", "--max-bytes", "64 KiB")
    assert result.returncode == 2 and "needs 511,504 bytes, and may take 65,536; trace less with --" in result.stderr
    assert "63,936" in result.stdout


def storing(folder):
    code = "__kernel void k(__global int *out) {\nint a = 1;\n*out = a; }"
    return write_workload(folder, code, args=[array("out", "int32", 1)])


def test_a_table_with_no_rows_keeps_its_columns_in_parquet(cpu, tmp_path):
    options = TraceOptions(("memory",), lines=((2, 2),), parquet=tmp_path / "out.parquet")
    measure(task_for(cpu, storing(tmp_path), trace=options))
    table = pd.read_parquet(options.parquet)
    assert table.empty and (table["accesses"].dtype, table["sectors_per_request"].dtype) == (np.int64, np.float64)


def test_lines_with_no_statement_are_refused_before_anything_is_saved(cpu, tmp_path):
    with pytest.raises(BadInput, match="--lines: no statement"):
        saved(measure, cpu, storing(tmp_path), trace=TraceOptions(lines=((90, 99),)))
    assert not (tmp_path / "saved.npz").exists()


@pytest.mark.parametrize("name", ["pipe", "loop", "loop/x", "broken/x", "x" * 300, "out/x", "."], ids=lambda n: n[:9])
def test_an_output_that_cannot_be_a_file_is_refused(tmp_path, name):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "loop").symlink_to("loop")
    (tmp_path / "broken").symlink_to("nowhere")
    with pytest.raises(BadInput, match=r"^--perfetto: "):
        check_files({"--parquet": tmp_path / "out", "--perfetto": tmp_path / name}, [], 1)


def test_a_terminated_command_leaves_no_temporary_files(cpu, tmp_path):
    (temporary := tmp_path / "temporary").mkdir()
    command = [sys.executable, "-m", "warplab.cli.main", "trace", storing(tmp_path), "--device", cpu.selector]
    with subprocess.Popen(command, env=os.environ | {"TMPDIR": str(temporary)}) as process:
        while process.poll() is None and not list(temporary.glob("warplab-*/")):
            time.sleep(0.01)
        time.sleep(0.1)
        process.terminate()
    assert process.returncode == 143 and not list(temporary.glob("warplab-*/"))


def test_a_design_that_cannot_be_decoded_costs_only_its_row(cpu, tmp_path, monkeypatch):
    def undecodable():
        raise WrongResult("garbled")

    monkeypatch.setattr(Accesses, "collect", lambda *_: Collected(later=undecodable))
    path = write_workload(tmp_path, "__kernel void k(__global int *out) { *out = 1; }", args=[array("out", "int32", 1)])
    rows = measure(task_for(cpu, path, trace=TraceOptions(("memory",)))).tables["trace_modes"]
    assert [(row["status"], "slowdown" in row) for row in rows] == [("ok", True), ("wrong", False)]


def test_overloads_and_case_ranges_are_counted(cpu, tmp_path):
    code = """__attribute__((overloadable)) int twice(int v) { return 2 * v; }
    __attribute__((overloadable)) int twice(float v) { return 2 * v; }
    __kernel void k(__global int *out) {
        switch (get_global_id(0) % 4) {
        case 0 ... 2:
            out[get_global_id(0)] = twice(3); break;
        default:
            out[get_global_id(0)] = twice(0.5f);
        }
    }"""
    outcome, arrays = saved(measure, cpu, write_workload(tmp_path, code, block=[8], args=[array("out", "int32", 8)]))
    assert arrays["out"].tolist() == [6, 6, 6, 1] * 2
    assert line_counts(outcome, "k.cl") == {1: 6, 2: 2, 4: 8, 6: 6, 8: 2}
    assert {row["function"] for row in outcome.tables["trace_blocks"]} == {"k", "twice(int)", "twice(float)"}


def test_a_block_that_returns_before_a_barrier_leaves_a_later_guard_in_force(info, tmp_path):
    code = """
    KERNEL k(GLOBAL int *out, int n) {
        SHARED int tile[16];
        if (BLOCK(0) * 16 >= n) return;
        tile[THREAD(0)] = GLOBAL_ID(0);
        BARRIER();
        if (GLOBAL_ID(0) < n)
            out[GLOBAL_ID(0)] = tile[15 - THREAD(0)];
    }"""
    args = [array("out", "int32", 48), scalar("n", "int32", 28)]
    path = write_workload(tmp_path, code, info.api, dialect=True, grid=[3], block=[16], args=args)
    outcome, arrays = saved(measure, info, path)
    assert arrays["out"].tolist() == [i ^ 15 if i < 28 else 0 for i in range(48)]
    assert [row["count"] for row in outcome.tables["trace_lines"] if row["line"] in (5, 8)] == [32, 28]
