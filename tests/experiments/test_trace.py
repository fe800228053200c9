import re
from collections import Counter

import numpy as np
import pytest
from support import KERNELS, array, saved, scalar, task_for, write_workload
from warplab.errors import WrongResult
from warplab.experiments.trace.experiment import measure
from warplab.instrument.counters import _TemplateProbe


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
    visit = _TemplateProbe.visit
    monkeypatch.setattr(_TemplateProbe, "visit", lambda self, block: 2 * visit(self, block))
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
