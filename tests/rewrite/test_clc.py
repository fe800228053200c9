"""OpenCL C as people write it keeps its result through every edit."""

import pytest
from support import array, saved, scalar, task_for, write_workload
from warplab.errors import Refusal
from warplab.experiments.fuse import experiment as fuse
from warplab.experiments.specialize import experiment as specialize
from warplab.experiments.trace import experiment as trace

BARRIER = "barrier(CLK_LOCAL_MEM_FENCE);"
CASES = {
    "vector loads": ("if (i < 4) vstore4(vload4(i, a) * 2, i, a);", [2 * i for i in range(16)]),
    "pointers to built-ins": ("float whole; fract(i + 0.5f, &whole); a[i] = whole + n;", [i + 3 for i in range(16)]),
    "a local scalar": (
        f"__local int count; if (i % 8 == 0) count = 0; {BARRIER} atomic_inc(&count); {BARRIER} a[i] = count;",
        [8] * 16,
    ),
    "two constants": ("__constant int x[2] = {1, 2}, y = 5; a[i] = x[i % 2] + y;", [6, 7] * 8),
    "types that the kernel declares": (
        f"""enum {{ R = 2 }}; __constant float w[R] = {{1, 2}}; struct cell {{ float v[R]; }};
        typedef struct cell cell_t; __local cell_t cells[8]; cells[i % 8].v[1] = w[i % R];
        {BARRIER} a[i] = cells[7 - i % 8].v[1];""",
        [2, 1] * 8,
    ),
    "a newer standard": (
        "\n#if __OPENCL_C_VERSION__ >= 200\n a[get_global_linear_id()] = n;\n#else\n a[i] = n;\n#endif\n",
        [3] * 16,
    ),
}


def workload(folder, body, extra_parameter=""):
    code = f"__kernel void k(__global float *a, int n{extra_parameter}) {{ int i = get_global_id(0); {body} }}"
    args = [array("a", "float32", 16, fill="arange"), scalar("n", "int32", 3)]
    args += [scalar("unused", "uint32", 0)] * bool(extra_parameter)
    return write_workload(folder, code, grid=[2], block=[8], args=args)


def outputs(info, path):
    for experiment in (specialize, trace):
        yield saved(experiment.measure, info, path, preset="quick")[1]["a"].tolist()
    yield from (values.tolist() for values in saved(fuse.measure, info, path, path, preset="quick")[1].values())


@pytest.mark.parametrize("case", CASES)
def test_every_edit_keeps_the_result(info, tmp_path, case):
    if info.api != "opencl":
        pytest.skip("this is OpenCL C")
    body, expected = CASES[case]
    assert list(outputs(info, workload(tmp_path, body))) == [expected] * 4


def test_fused_kernels_keep_their_own_number_of_dimensions(info, tmp_path):
    if info.api != "opencl":
        pytest.skip("this is OpenCL C")
    code = "__kernel void k(__global int *a) { a[get_global_id(0)] = get_work_dim(); }"
    paths = [
        write_workload(tmp_path, code, name=f"k{len(grid)}", grid=grid, block=[8], args=[array("a", "int32", 16)])
        for grid in ([2], [2, 1, 1])
    ]
    arrays = saved(fuse.measure, info, *paths, preset="quick")[1]
    assert {name: set(values) for name, values in arrays.items()} == {"k1.a": {1}, "k3.a": {3}}


def test_a_parameter_with_no_name(cpu, tmp_path):
    assert list(outputs(cpu, workload(tmp_path, "a[i] = n;", ", uint"))) == [[3] * 16] * 4


def test_a_constant_that_cannot_leave_the_kernel_is_refused(cpu, tmp_path):
    path = workload(tmp_path, "float R[2]; __constant float w[2] = {1, sizeof R}; a[i] = w[i % 2];")
    with pytest.raises(Refusal, match=r"k\.cl:1: .*'w' .* uses the kernel's 'R'"):
        fuse.measure(task_for(cpu, path, path))
