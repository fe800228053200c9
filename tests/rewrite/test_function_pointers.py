"""An edited kernel has its functions at other addresses than the original."""

import numpy as np
import pytest
from fusing import Fusion
from ptx_machine import PtxMachine
from support import array, launch_once, load, scalar, specialize_launch, write_workload
from warplab.errors import Refusal
from warplab.experiments.check.inspection import Inspection
from warplab.experiments.check.options import CheckOptions
from warplab.instrument.counts.counters import BlockCounters
from warplab.rewrite.facts import Facts
from warplab.rewrite.ptx.editor import PtxEditor

CODE = """typedef int (*Function)(int);
__device__ __noinline__ int twice(int x) { return 2 * x; }
__device__ __noinline__ int negated(int x) { return -x; }
__device__ Function table[] = {twice, negated}, unset[2];
struct Shape { __device__ virtual int area(int x) { return x; } };
struct Square : Shape { __device__ int area(int x) { return x * x; } };
__device__ __noinline__ int area_of(Shape *shape, int x) { return shape->area(x); }
__global__ void k(long long *out, long long n) { int t = threadIdx.x; %s }"""
T = np.arange(32)


def workload_of(folder, body):
    args = [array("out", "int64", 32), scalar("n", "int64", 1)]
    return write_workload(folder, CODE % body, "cuda", block=[32], args=args)


@pytest.mark.parametrize(
    ("body", "line", "cause"),
    [
        ("out[t] = unset[n](t);", 8, "calls an address"),
        ("out[t] = ((Function)n)(t);", 8, "calls an address"),
        ("out[t] = area_of((Shape *)out + t, t);", 7, "calls an address"),
        ("unset[0] = table[n];", 8, "hands out"),
        ("out[t] = (long long)twice;", 8, "hands out"),
    ],
)
def test_an_address_that_outlasts_the_launch_is_refused(tmp_path, body, line, cause):
    device = PtxMachine()
    _, workload, launch = load(device.info, workload_of(tmp_path, body), device)
    for edit in (
        lambda editor: editor.specialize(Facts()),
        lambda editor: BlockCounters(editor, launch, range(1)),
        lambda editor: editor.as_part(0, launch.geometry, {None: 0}),
        lambda _: Inspection(device, workload, (launch,), CheckOptions("races")),
        lambda _: Inspection(device, workload, (launch,), CheckOptions("bounds")),
    ):
        with pytest.raises(Refusal, match=rf"k\.cu:{line}: .* {cause}"):
            edit(PtxEditor(launch.kernel))


def test_tables_and_objects_of_the_launch_itself_move_along(any_device, tmp_path):
    if any_device.info.api != "cuda":
        pytest.skip("OpenCL C has no pointers to functions")
    body = "Shape a; Square b; out[t] = table[(n + t) % 2](t) + area_of(t % 3 ? &a : &b, t);"
    expected = np.where(T % 2, 2 * T, -T) + np.where(T % 3, T, T * T)
    path = workload_of(tmp_path, body)
    _, workload, launch = load(any_device.info, path, any_device)
    specialized = specialize_launch(launch, any_device)
    np.testing.assert_array_equal(launch_once(any_device, workload.arrays, specialized)["out"], expected)
    fusion = Fusion(any_device.info, [path, path], any_device)
    assert not fusion.check({"0out": expected, "1out": expected}, variants=["concatenated"])
