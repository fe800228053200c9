import numpy as np
import pytest
from support import array, load_cuda, saved, write_workload
from warplab.backends.cuda_compiler import assemble, compile_source
from warplab.backends.cuda_cooperation import syncs_its_grid
from warplab.backends.machine_code import code_size
from warplab.errors import Refusal
from warplab.experiments import run
from warplab.rewrite.ptx.program import Program
from warplab.workload.model import Source

GRIDS = """#include <cooperative_groups.h>
namespace cg = cooperative_groups;
__device__ __noinline__ void wait_for_all() { cg::this_grid().sync(); }
__global__ void ids_only(int *a) { a[cg::this_grid().thread_rank()] = 1; cg::this_thread_block().sync(); }
__global__ void k(int *a, int *b) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    a[i] = 3 * i;
    wait_for_all();
    b[i] = a[gridDim.x * blockDim.x - 1 - i];
}
"""


@pytest.mark.parametrize("is_unoptimized", [False, True])
@pytest.mark.parametrize(("name", "expected"), [("ids_only", False), ("k", True)])
def test_only_a_kernel_that_reaches_a_grid_wide_sync_is_cooperative(tmp_path, name, expected, is_unoptimized):
    (tmp_path / "k.cu").write_text(GRIDS)
    kernel = compile_source(Source(tmp_path / "k.cu", "cuda", name), "sm_90", for_line_counts=is_unoptimized)
    assert syncs_its_grid(kernel.code, kernel.name) == expected
    assert syncs_its_grid(str(Program(kernel).without_debug_info()), kernel.name) == expected


def test_a_grid_wide_sync_runs_if_its_blocks_fit(info, tmp_path):
    if info.api != "cuda":
        pytest.skip("only CUDA has a grid-wide sync")

    def outputs(blocks):
        args = [array(name, "int32", 64 * blocks) for name in "ab"]
        return saved(run.measure, info, write_workload(tmp_path, GRIDS, "cuda", grid=[blocks], block=[64], args=args))[
            1
        ]

    np.testing.assert_array_equal(outputs(8)["b"], 3 * np.arange(512)[::-1])
    with pytest.raises(Refusal, match="blocks must run at once"):
        outputs(100 * info.compute_units)


@pytest.mark.parametrize(
    "options", [["-Xptxas", "-v,--maxrregcount=24"], ["--ptxas-options=-maxrregcount=24"], ["--maxrregcount=24"]]
)
def test_options_for_the_assembler_reach_it(tmp_path, options):
    code = """__global__ void k(float *a) {
        float own[60];
        for (int i = 0; i < 60; i++) own[i] = a[i];
        __syncthreads();
        for (int i = 0; i < 60; i++) a[i] = own[59 - i];
    }"""

    def registers(options):
        kernel = load_cuda(write_workload(tmp_path, code, "cuda", options=options, args=[array("a", "float", 60)]))[
            2
        ].kernel
        return code_size(assemble(kernel, "sm_90"), kernel.name).registers

    assert registers(options) <= 24 < registers([])
