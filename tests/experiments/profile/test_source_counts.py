"""OpenCL C as it is written, against the same program run in Python."""

import numpy as np
from profiling import kernel_row, profiled
from support import array, write_workload

CODE = """#define SIZE (2 * 4 + 1)
float twice(float x) { return x + x; }
__kernel void k(__global float *out, __global const float4 *in, __global double *wide) {
    const int four = 2 + 2;
    int i = get_global_id(0), n = 0;
    float x = out[i], table[SIZE * four] = {0};
    x = i % 3 ? x * 2 : i % 2 ? x + 1 + x : x / 3;
    if (i > 9 && x * x > -1 || i > 4 && x - 1 + x > -9) x = twice(twice(x));
    for (float f = x * 0; f + 1 < 3; f += 1) table[n] = sizeof(x * x);
    do { n++; if (n == 2) continue; x = fma(x, 0.5f, 1); } while (n * 1.0f < i % 4);
    float4 v = in[i] * 2.0f + sqrt(vload4(i, (__global const float *)in));
    v = v > 1 ? v * v : v + v;
    out[i] += x + dot(v, v) + table[0];
    wide[i] *= x;
}"""
THREADS = 48


def test_each_line_has_the_operations_that_were_evaluated(cpu, tmp_path):
    args = [array("out", "float32", THREADS, fill="random"), array("in", "float32", THREADS, 4, fill="random")]
    args.append(array("wide", "float64", THREADS, fill="random"))
    record = profiled(cpu, write_workload(tmp_path, CODE, block=[THREADS], args=args))
    lines = {row["line"]: row for row in record.tables["profile_lines"]}
    i = np.arange(THREADS)
    turns = np.maximum(i % 4, 1)
    expected = {
        2: 2 * (i > 4),
        7: np.where(i % 3, 1, 2 * (i % 2)),
        8: np.where(i > 9, 1, 2 * (i > 4)),
        9: np.full(THREADS, 1 + 3 + 2),
        10: turns + 2 * (turns - (turns >= 2)),
        11: np.full(THREADS, 8),
        12: np.full(THREADS, 8),
        13: np.full(THREADS, 3 + 7),
    }
    assert {line: row["fp32_ops"] for line, row in lines.items() if "fp32_ops" in row} == {
        line: each.sum() for line, each in expected.items()
    }
    row = kernel_row(record)
    assert (row["fp64_ops"], row["special_ops"]) == (THREADS, 4 * THREADS + (i % 6 == 0).sum())
    assert row["requested_bytes"] == THREADS * (4 + 16 + 16 + 8 + 16)
    assert row["footprint_bytes"] == THREADS * (8 + 16 + 16)
    assert [(f["kind"], f["detail"]) for f in record.tables["profile_findings"]][-1] == (
        "partial_warps",
        "the last warp of each block lacks 16 of 32 threads",
    )


def test_lanes_that_skip_turns_of_a_loop_still_make_their_requests_together(cpu, tmp_path):
    code = """float get(__global float *p) { return *p; }
    __kernel void k(__global float *a) {
        int lane = get_local_id(0);
        float sum = 0;
        for (int row = 0; row < 3; row++)
            for (int turn = 0; turn < 100; turn++)
                if ((lane + turn) % 2)
                    sum += get(a + 32 * (100 * row + turn + 1) + lane);
        a[lane] = sum;
    }"""
    record = profiled(cpu, write_workload(tmp_path, code, block=[32], args=[array("a", "float32", 9632, fill=1)]))
    lines = {row["line"]: row for row in record.tables["profile_lines"]}
    assert (lines[1]["sectors_per_request"], lines[1]["active_lanes"], lines[8]["active_lanes"]) == (4, 16, 16)


def test_a_kernel_whose_results_cannot_be_compared_keeps_its_times(cpu, tmp_path):
    code = "__kernel void k(__global ulong *t) { ulong now = __builtin_readcyclecounter(); t[0] = now; }"
    record = profiled(cpu, write_workload(tmp_path, code, args=[array("t", "uint64", 1)]))
    row = kernel_row(record)
    assert row["bound"] == "unknown" and "another result each time" in row["verdict"] and row["time_us"] > 0
    assert "fp32_ops" not in row and "could not be counted" in record.tables["profile"][0]["warning"]
