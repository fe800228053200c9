"""Counts against closed forms, and verdicts on kernels that were built to have them."""

import pytest
from profiling import kernel_row, profiled
from support import KERNELS, ROOT, array, scalar, write_workload

WORKLOADS = ROOT / "kernels/workloads"
BOUNDS = (KERNELS / "bounds.h").read_text()


def test_saxpy_counts_its_closed_form(info, tmp_path):
    row = kernel_row(profiled(info, WORKLOADS / "saxpy/workload.yaml", tmp_path, n=(n := 10_003)))
    assert (row["fp32_ops"], row["requested_bytes"]) == (2 * n, 12 * n)
    assert row["footprint_bytes"] == 3 * 32 * -(-4 * n // 32)
    assert row["fp64_ops"] == row["special_ops"] == row["shared_requested_bytes"] == 0


def test_the_naive_gemm_counts_its_closed_form(info, tmp_path):
    m, n, k = 24, 40, 37
    row = kernel_row(profiled(info, WORKLOADS / "gemm_naive/workload.yaml", tmp_path, m=m, n=n, k=k))
    assert row["fp32_ops"] == 2 * m * n * k + 3 * m * n
    assert row["requested_bytes"] == 4 * (2 * m * n * k + 2 * m * n)
    assert row["footprint_bytes"] == 4 * (m * k + k * n + 2 * m * n)


def test_the_tiled_gemm_counts_its_closed_form(info, tmp_path):
    m, n, k = 70, 130, 37
    rows, columns, depth = 2, 3, 48
    row = kernel_row(profiled(info, WORKLOADS / "gemm_tiled/workload.yaml", tmp_path, m=m, n=n, k=k))
    # It multiplies the zeros that pad its tiles too, but does not load them.
    assert row["fp32_ops"] == 2 * (64 * rows) * (64 * columns) * depth + 3 * m * n
    assert row["requested_bytes"] == 4 * (m * k * columns + k * n * rows + 2 * m * n)
    assert row["shared_bytes"] == 2 * 64 * 16 * 4


def bounded(info, folder, kernel, turns=0, blocks=None, **defines):
    per_block = 256 * (16 if kernel == "copy" else 1)
    elements = 2**26 if info.kind == "GPU" else 8 * per_block
    blocks = blocks or (elements // per_block if not turns or info.kind != "GPU" else 32 * info.compute_units)
    args = [array(name, "float32", elements, fill="random") for name in ("in", "out")]
    keys = {"kernel": kernel, "grid": [blocks], "block": [256], "args": [*args, scalar("turns", "int32", turns)]}
    defines = {"SCATTER": 0, "PADDING": 0, "ELEMENTS": elements} | defines
    path = write_workload(folder, "\n" + BOUNDS, info.api, dialect=True, defines=defines, **keys)
    return profiled(info, path, measures_ceilings=info.runs_ptx)


def line_of(text):
    return next(number for number, line in enumerate(BOUNDS.splitlines(), start=2) if text in line)


def found(record, kind):
    return [row["line"] for row in record.tables["profile_findings"] if row["kind"] == kind]


@pytest.mark.parametrize(("kernel", "turns", "bound"), [("triad", 0, "bandwidth"), ("polynomial", 2000, "compute")])
def test_a_sound_kernel_is_bound_by_its_roof(info, tmp_path, kernel, turns, bound):
    record = bounded(info, tmp_path, kernel, turns)
    assert kernel_row(record)["bound"] == bound and not kernel_row(record)["is_modelled"]
    assert record.tables["profile_findings"] == []


def test_scattered_stores_are_the_bound_until_they_are_fixed(info, tmp_path):
    faulty, fixed = (bounded(info, tmp_path, "copy", SCATTER=scatter) for scatter in (1, 0))
    assert kernel_row(faulty)["bound"] == "uncoalesced" and kernel_row(faulty)["is_modelled"] == (not info.runs_ptx)
    assert found(faulty, "uncoalesced") == [line_of("out[SCATTER")]
    line = next(row for row in faulty.tables["profile_lines"] if row["line"] == line_of("out[SCATTER"))
    assert (line["sectors_per_request"], line["needed_sectors_per_request"]) == (32, 4)
    assert kernel_row(fixed)["bound"] == "bandwidth" and kernel_row(fixed)["sectors_per_request"] == 4


def test_bank_conflicts_are_the_bound_until_rows_are_padded(info, tmp_path):
    faulty, fixed = (bounded(info, tmp_path, "rows", 200, PADDING=padding) for padding in (0, 1))
    assert kernel_row(faulty)["bound"] == "bank_conflicts"
    assert found(faulty, "bank_conflicts")[0] == line_of("sum += tile")
    assert kernel_row(faulty)["bank_conflicts"] == 31 * kernel_row(faulty)["blocks"] * 8 * (200 + 32)
    assert kernel_row(fixed)["bound"] in ("shared_memory", "compute") and kernel_row(fixed)["bank_conflicts"] == 0


def test_idle_lanes_are_put_down_to_divergence(info, tmp_path):
    record = bounded(info, tmp_path, "lonely", 4000)
    assert kernel_row(record)["bound"] == "divergence" and line_of("i % 32") in found(record, "divergence")


@pytest.mark.parametrize(
    ("kernel", "turns", "blocks", "bound"),
    [("chase", 200, 1024, "latency"), ("polynomial", 20_000, 4, "too_few_blocks"), ("reread", 100, None, "cache")],
)
def test_a_gpu_that_is_not_at_a_roof_says_why(info, tmp_path, kernel, turns, blocks, bound):
    if not info.runs_ptx:
        pytest.skip("only NVIDIA's instructions can be counted")
    assert kernel_row(bounded(info, tmp_path, kernel, turns, blocks))["bound"] == bound


def test_a_sequence_has_a_row_for_each_kernel_and_a_footprint_for_each_launch(info, tmp_path):
    code = """
    KERNEL grow(GLOBAL const double *from, GLOBAL double *to) { to[GLOBAL_ID(0)] = from[GLOBAL_ID(0)] + 1.5; }
    KERNEL total(GLOBAL const double *from, GLOBAL int *sum) { ATOMIC_ADD(sum, (int)from[GLOBAL_ID(0)]); }"""
    arrays = [array("a", "float64", 256, fill="random"), array("b", "float64", 256), array("sum", "int32", 1)]
    there_and_back = [{"args": ["a", "b"]}, {"args": ["b", "a"]}]
    launches = [
        {"for": {"blocks": [1, 4]}, "kernel": "grow", "grid": ["blocks"], "launches": there_and_back},
        {"kernel": "total", "grid": [4], "args": ["a", "sum"]},
    ]
    path = write_workload(tmp_path, code, info.api, dialect=True, block=[64], arrays=arrays, launches=launches)
    record = profiled(info, path)
    grow, total = record.tables["profile_kernels"]
    threads = 2 * 64 * (1 + 2 + 3)
    assert (grow["launches"], grow["fp64_ops"], grow["sectors_per_request"]) == (6, threads, 8)
    assert grow["requested_bytes"] == grow["footprint_bytes"] == 16 * threads
    assert (total["requested_bytes"], total["footprint_bytes"]) == (256 * 12, 256 * 8 + 2 * 32)
    assert record.tables["profile"][0]["launches"] == 7
