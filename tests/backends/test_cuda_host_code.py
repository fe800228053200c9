import shutil

import pytest
from ptx_machine import PtxMachine
from support import array, launch_once, load, load_cuda, write_workload
from warplab.backends.cuda_frontends import find_tool
from warplab.errors import BuildError, Refusal
from warplab.experiments.prepare import compile_workload

pytestmark = pytest.mark.skipif(not (find_tool("nvcc") and shutil.which("g++")), reason="host code needs nvcc and g++")

HEADER = """
struct Timer {
    Timer() : started{0} { a_call_that_is_gone(); }
    int started;
    __device__ static int three() { return 3; }
};
"""
CODE = """#include <stdio.h>
#include "timer.h"
static float set_up(int n) {
#define SEVEN 7
    if (n) { another_that_is_gone("}"); }
    return 1; } __global__ void k(int *out) {
    *out = SEVEN * Timer::three() + 100 * __LINE__;
}
int main() { cudaDeviceProp own; printf("%d", own.no_such_member); }
"""


def test_errors_in_host_functions_do_not_stop_a_kernel(any_device, tmp_path):
    if any_device.info.api != "cuda":
        pytest.skip("only CUDA has host code")
    (tmp_path / "timer.h").write_text(HEADER)
    path = write_workload(tmp_path, CODE, "cuda", args=[array("out", "int32", 1)])
    _, workload, launch = load(any_device.info, path, any_device)
    assert launch_once(any_device, workload.arrays, launch)["out"].tolist() == [721]
    lines = compile_workload(workload, any_device, for_line_counts=True)[1][0].kernel.statement_lines
    assert len(set(lines)) == len(lines) and 7 in {line for _, _, line in lines}


@pytest.mark.parametrize("space", ["__device__", "DEVICE", "BOTH", "template <class = int> BOTH"])
def test_an_error_in_a_device_function_is_reported(tmp_path, space):
    code = f"""#define DEVICE __device__
    #define BOTH __host__ __device__
    {space} int one() {{ return misspelled; }}
    __global__ void k(int *out) {{ *out = one(); }}
    int main() {{ a_call_that_is_gone(); }}"""
    with pytest.raises(BuildError, match=r'k.cu\(3\): error: identifier "misspelled"') as caught:
        load_cuda(write_workload(tmp_path, code, "cuda", args=[array("out", "int32", 1)]))
    assert "exception" not in str(caught.value)


@pytest.mark.parametrize("header", ["cuda.h", "cuda_runtime.h", "cuda_profiler_api.h", "device_launch_parameters.h"])
def test_a_program_may_include_the_host_headers_of_the_runtime(tmp_path, header):
    code = f"#include <stdio.h>\n#include <{header}>\n__global__ void k(int *out) {{ *out = 42; }}\nint main() {{}}"
    path = write_workload(tmp_path, code, "cuda", args=[array("out", "int32", 1)])
    device = PtxMachine()
    _, workload, launch = load(device.info, path, device)
    assert launch_once(device, workload.arrays, launch)["out"].tolist() == [42]


def test_dynamic_parallelism_is_refused_by_name(tmp_path):
    code = "__global__ void child(int *out) { *out = 1; }\n__global__ void k(int *out) { child<<<1, 1>>>(out); }"
    path = write_workload(tmp_path, code, "cuda", args=[array("out", "int32", 1)], options=["-rdc=true"])
    device = PtxMachine()
    with pytest.raises(Refusal, match="dynamic parallelism"):
        device.build(load(device.info, path, device)[2].kernel)
