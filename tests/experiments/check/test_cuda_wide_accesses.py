"""Matrix fragments, asynchronous copies and the grid's barrier. The last case of each that fits ends with its array."""

import re
from dataclasses import replace

import numpy as np
import pytest
from ptx_machine import PtxMachine
from support import array, scalar, task_for, write_workload
from warplab.experiments.check.inspection import Inspection
from warplab.experiments.check.options import MODES, CheckOptions
from warplab.experiments.prepare import prepare
from warplab.experiments.task import Subject
from warplab.instrument.check.ptx import spans

HEADERS = {"fragment<": "#include <mma.h>", "this_grid": "#include <cooperative_groups.h>"}
HEAD = """
#define SHARED(pointer) "r"((unsigned)__cvta_generic_to_shared(pointer))
__global__ void k(float *a, float *b, int at) {
    __shared__ __align__(128) float tile[256];
    for (int i = threadIdx.x; i < 256; i += 32) tile[i] = i;
    __syncthreads();
"""
# Each has the code, the array of 256 floats that its marked line reaches, and the largest and the next value of `at`.
CASES = {
    "fragment_load": (
        """using namespace nvcuda::wmma;
        fragment<matrix_b, 32, 8, 16, half, col_major> own;
        load_matrix_sync(own, (half *)a + at, 48);  // here
        b[threadIdx.x] = own.x[0];""",
        ("a", 512 - 7 * 48 - 16, 176),
    ),
    "fragment_store": (
        """using namespace nvcuda::wmma;
        fragment<accumulator, 16, 16, 16, float> own;
        fill_fragment(own, 1);
        store_matrix_sync(b, own, at, mem_row_major);  // here""",
        ("b", 16, 24),
    ),
    "rows": (
        """unsigned x, y;
        asm volatile("ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%0, %1}, [%2];" : "=r"(x), "=r"(y) : SHARED(tile + at + 4 * threadIdx.x));  // here
        b[threadIdx.x] = x + y;""",  # noqa: E501
        ("tile", 256 - 16 * 4, 196),
    ),
    "partial_copy": (
        """int nbytes = threadIdx.x == 0 ? at : 0;
        asm volatile("cp.async.ca.shared.global [%0], [%1], 16, %2;" :: SHARED(tile + 4 * threadIdx.x), "l"(a + 252 + 4 * threadIdx.x + at / 16 * 4), "r"(nbytes));  // here
        asm volatile("cp.async.wait_all;");""",  # noqa: E501
        ("a", 12, 16),
    ),
    "bulk_copy": (
        """__shared__ unsigned long long barrier;
        if (threadIdx.x) return;
        asm volatile("mbarrier.init.shared.b64 [%0], 1; fence.proxy.async;" :: SHARED(&barrier));
        asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" :: SHARED(&barrier), "r"(at));
        asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" :: SHARED(tile), "l"(a + 192), "r"(at), SHARED(&barrier));  // here
        asm volatile("{ .reg .pred p; wait: mbarrier.try_wait.parity.shared.b64 p, [%0], 0; @!p bra wait; }" :: SHARED(&barrier));""",  # noqa: E501
        ("a", 256, 272),
    ),
}
_NOT_SIMULATED = re.compile(r"(@\s*!?\s*\S+ )?\b(wmma\.|cp\.async\.bulk|mbarrier\.|fence\.proxy)[^;]*;")


class Skipping(PtxMachine):
    """It assembles all of a kernel, and runs the checks around these instructions without them."""

    def _run(self, launch, buffers):
        self.build(launch.kernel)
        barrier = self.allocate(8)
        self.upload(barrier, np.zeros(2, np.uint32))
        code = re.sub(r"mbarrier\.try_wait[^;]*;", "setp.eq.u32 p, 0, 0;", launch.kernel.code)
        code = code.replace("%envreg1", str(barrier.ptr >> 32)).replace("%envreg2", str(barrier.ptr % 2**32))
        super()._run(replace(launch, kernel=replace(launch.kernel, code=_NOT_SIMULATED.sub("", code))), buffers)


@pytest.fixture
def device(any_device):
    if any_device.info.api != "cuda" or any_device.info.architecture != "sm_90":
        pytest.skip("these are CUDA kernels for Hopper")
    return Skipping(seed=1) if isinstance(any_device, PtxMachine) else any_device


def checked(device, folder, body, mode, at, blocks=1):
    args = [array("a", "float32", 256, fill="arange"), array("b", "float32", 256), scalar("at", "int32", at)]
    include = "".join(line for word, line in HEADERS.items() if word in body)
    path = write_workload(folder, f"{include}{HEAD}{body}\n}}", "cuda", grid=[blocks], block=[32], args=args)
    return Inspection(device, *prepare(task_for(device.info), device, Subject(path)), CheckOptions(mode)).run()


@pytest.mark.parametrize("mode", ["all", "bounds"])
@pytest.mark.parametrize("name", CASES)
def test_an_access_may_reach_the_end_of_its_array_and_no_further(device, tmp_path, name, mode):
    body, (region, largest, too_large) = CASES[name]
    line = (HEAD + body).partition("// here")[0].count("\n") + 1
    report = checked(device, tmp_path, body, mode, largest)
    assert not report.findings
    assert all(mode == "all" and what.startswith("races") for _, _, what in report.unchecked)
    found = checked(device, tmp_path, body, mode, too_large).findings
    assert [(own.kind, own.party.site.location.line) for own in found] == [("out_of_bounds", line)]
    # In the unoptimized build a shared address comes from a call, and has no room for a tag.
    assert (name, mode) == ("rows", "all") or found[0].region.name == region


@pytest.mark.parametrize("mode", MODES)
def test_a_grid_wide_sync_orders_accesses(device, tmp_path, mode):
    body = """auto grid = cooperative_groups::this_grid();
    a[grid.thread_rank()] = tile[at];
    grid.sync();
    b[grid.thread_rank()] = a[127 - grid.thread_rank()];
    if (at) grid.sync();
    a[grid.thread_rank()] = 2;"""
    report = checked(device, tmp_path, body, mode, 1, blocks=4)
    assert not report.findings and not report.unchecked
    kinds = {own.kind for own in checked(device, tmp_path, body, mode, 0, blocks=4).findings}
    assert kinds == (set() if mode == "bounds" else {"race"})


def test_fragments_past_the_limit_are_listed_as_unchecked(device, tmp_path, monkeypatch):
    monkeypatch.setattr(spans, "MAX_FRAGMENTS", 1)
    body = CASES["fragment_store"][0] + "\nstore_matrix_sync(a, own, 16, mem_row_major);"
    report = checked(device, tmp_path, body, "bounds", 24)
    assert [own.region.name for own in report.findings] == ["b"]
    assert [location.line for _, location, _ in report.unchecked] == [(HEAD + body).count("\n") + 1]
