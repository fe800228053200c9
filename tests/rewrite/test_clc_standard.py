"""The rarer parts of OpenCL C are kept by an edit, or refused by name."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from checking_opencl import checker_on
from fusing import Fusion
from support import array, load, write_workload
from warplab.errors import Refusal
from warplab.rewrite.clc.operations import CountingEditor
from warplab.rewrite.editors import open_editor

_I = np.arange(16)


def _workload(folder, body, before="", qualifier="__kernel", name="k", threads=8, **keys):
    code = f"{before}\n{qualifier} void k(__global int *a) {{ int i = get_global_id(0); {body} }}"
    keys |= {"grid": [16 // threads], "block": [threads], "args": [array("a", "int32", 16, fill="arange")]}
    return write_workload(folder, code, name=name, **keys)


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        pytest.param(
            {
                "before": "#include <pyopencl-complex.h>",
                "body": "a[i] = cfloat_mul(cfloat_new(i, 1), cfloat_new(2, 3)).real;",
            },
            2 * _I - 3,
            id="PyOpenCL's headers",
        ),
        pytest.param(
            {
                "before": "int get_local_linear_id(void) { return 7; } int work_group_sum(int x) { return x + 1; }",
                "body": "a[i] = get_local_linear_id() * work_group_sum(i);",
                "options": ["-cl-std=CL1.2"],
            },
            7 * (_I + 1),
            id="functions named like built-in ones",
        ),
        pytest.param(
            {"qualifier": "kernel_exec(8, int4)", "body": "a[i] = CLK_RGBA != CLK_FLOAT;"},
            _I * 0 + 1,
            id="the standard's macros",
        ),
    ],
)
def test_fusion_keeps_the_result(cpu, tmp_path, keys, expected):
    path = _workload(tmp_path, **keys)
    variants = ["concatenated", "vertical"]
    assert not Fusion(cpu, [path, path]).check({"0a": expected, "1a": expected}, variants=variants)


def test_one_kernels_packing_does_not_reach_the_next(cpu, tmp_path):
    before, body = "typedef struct { char c; int v; } pair;", "a[i] = sizeof(pair);"
    paths = [_workload(tmp_path, body, f"#pragma pack(1)\n{before}"), _workload(tmp_path, body, before, name="next")]
    assert not Fusion(cpu, paths).check({"0a": [5] * 16, "1a": [8] * 16}, variants=["concatenated"])


@pytest.mark.parametrize(
    ("body", "name"),
    [("a[i] = get_sub_group_local_id();", "get_sub_group_local_id"), ("a[i] = sub_group_shuffle_xor(i, 1);", "_xor")],
)
def test_sub_groups_need_a_work_group_of_their_own_shape(cpu, tmp_path, body, name):
    paths = [_workload(tmp_path, body), _workload(tmp_path, "a[i] = 0;", name="wide", threads=16)]
    refusals = Fusion(cpu, paths).check({}, variants=["concatenated", "vertical"])
    assert [f"{name}`" in refusal and "k.cl:2: " in refusal for refusal in refusals.values()] == [True, True]


@pytest.mark.parametrize(
    ("before", "body", "cause"),
    [
        ("", "int (^twice)(int) = ^(int x) { return 2 * x; }; a[i] = twice(i);", r":2: .*a block"),
        ("__kernel void inner(void) { __local int x; }", "inner();", r":1: .*'inner', which declares a __local"),
        ("", 'asm("mov.u32 %0, %%tid.x;" : "=r"(i)); a[i] = i;', r":2: .*`%tid`"),
    ],
)
def test_what_an_edit_would_miss_is_refused_at_its_line(cpu, tmp_path, before, body, cause):
    device, _, launch = load(cpu, _workload(tmp_path, "", name="plain"))
    kernel = replace(launch.kernel, code=_workload(tmp_path, body, before).with_suffix(".cl").read_text())
    with pytest.raises(Refusal, match=cause):
        open_editor(kernel, device).as_part(0, launch.geometry, {})


def test_assembly_may_be_spelled_as_on_nvidia(cpu, tmp_path):
    device, _, launch = load(cpu, _workload(tmp_path, 'asm volatile("membar.gl;"); a[i] = 1;'))
    assert [access.text for access in open_editor(launch.kernel, device).accesses()] == ["a[i]"]


def test_a_static_variable_in_a_function_is_refused_as_one_outside_is(cpu, tmp_path):
    with pytest.raises(Refusal, match="__global variable 'count'"):
        load(cpu, _workload(tmp_path, "static __global int count; a[i] = count++;", options=["-cl-std=CL3.0"]))


def test_local_memory_behind_a_typedef_is_not_shared_out_among_teams(cpu, tmp_path):
    code = "typedef __local int *cells_t; __kernel void k(cells_t cells) { cells[get_local_id(0)] = 1; }"
    device, _, launch = load(cpu, write_workload(tmp_path, code, args=[{"name": "cells", "local_bytes": 4}]))
    assert not open_editor(launch.kernel, device).as_part(0, launch.geometry, {}).needs.is_divisible


def test_constants_are_counted_in_single_precision_if_an_option_says_so(cpu, tmp_path):
    path = _workload(tmp_path, "a[i] = (float)i * 0.5;", options=["-cl-single-precision-constant"])
    device, _, launch = load(cpu, path)
    work = CountingEditor(launch.kernel, None, device.predefined_macros).work
    assert sum(work.values(), Counter()) == {"fp32": 1}


def test_pointers_are_checked_through_casts_of_their_address_space(cpu, tmp_path):
    code = """int at(int *p, int i) {
        if (i < 0) return to_private(p)[-i];
        to_global(p)[i + 1] = 5;
        return 0;
    }
    __kernel void k(__global int *a) { int own[2] = {3, 4}; a[0] = at(own, -1) + at(a, 0) + at(a, 1); }"""
    checked = checker_on(cpu)(tmp_path, code, args=[array("a", "int32", 2)], options=["-cl-std=CL3.0"])
    assert checked.found == {("out_of_bounds", 3)} and checked.outputs["a"].tolist() == [4, 5]
