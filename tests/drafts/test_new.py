"""A drafted workload runs. The PTX machine faults on any access outside a buffer, and so checks the guessed sizes."""

import math
import re

import numpy as np
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from ptx_machine import PtxMachine
from support import ROOT, CudaCompilerOnly, launch_once, load, warplab
from warplab.backends.discovery import open_device
from warplab.drafts.from_source import outline
from warplab.drafts.workload import draft_workload
from warplab.errors import BadInput, DeviceFault
from warplab.workload.expressions import evaluate
from warplab.workload.file import LANGUAGE_OF_SUFFIX, WorkloadFile
from warplab.workload.model import Source

SCALE = "__kernel void scale(__global float *x, float by, int n) { int i = get_global_id(0); if (i < n) x[i] *= by; }"


def drafted(folder, name, code, kernel="", n=None):
    """The file and its keys. `n` shrinks it, as its user may."""
    (folder / name).write_text(code)
    source = Source(folder / name, LANGUAGE_OF_SUFFIX[(folder / name).suffix], kernel)
    text = draft_workload(outline(source), folder)
    path = folder / "workload.yaml"
    path.write_text(re.sub(r"\{n: \d+\}", f"{{n: {n}}}", text) if n else text)
    return path, yaml.safe_load(text)


def launched(device, path):
    """Each array before and after."""
    _, workload, launch = load(device.info, path, device)
    return {name: own.make() for name, own in workload.arrays.items()}, launch_once(device, workload.arrays, launch)


def test_the_command_writes_a_file_and_never_a_second(tmp_path):
    kernel = tmp_path / "dé jà: #1.cl"
    kernel.write_text(SCALE)
    result, path = warplab("new", kernel), tmp_path / "workload.yaml"
    assert (result.returncode, result.stdout) == (0, path.read_text())
    path.write_text(result.stdout + "# mine\n")
    again = warplab("new", kernel)
    assert again.returncode == 2 and "--out" in again.stderr and path.read_text().endswith("# mine\n")
    assert WorkloadFile(path).source("opencl").path == kernel


@pytest.mark.parametrize(("name", "n"), [("gemm_naive", 32), ("stencil", 32), ("nbody", 256), ("spmv", 32)])
def test_the_draft_of_a_bundled_kernel_stays_within_its_buffers(tmp_path, name, n):
    path, _ = drafted(tmp_path, "k.cu", (ROOT / f"kernels/workloads/{name}/{name}.cu").read_text(), n=n)
    before, after = launched(PtxMachine(), path)
    assert any((before[own] != after[own]).any() for own in before)


def test_each_array_gets_the_length_that_its_indices_need_and_no_more(tmp_path):
    code = """__global__ void k(const float *matrix, const float *x, float *y, float *pairs, int rows, int cols) {
        int row = blockIdx.x * blockDim.x + threadIdx.x;
        const float *own = matrix + row * cols;
        for (int col = 0; col < cols; col++) y[row] += own[col] * x[col];
        pairs[2 * row + 1] = y[row];
    }"""
    path, keys = drafted(tmp_path, "k.cu", code, n=256)
    assert [arg.get("shape") for arg in keys["args"]] == [["n * n"], ["n"], ["n"], ["2 * n"], None, None]
    before, after = launched(PtxMachine(), path)
    np.testing.assert_allclose(after["y"], before["y"] + before["matrix"].reshape(256, 256) @ before["x"], rtol=1e-4)
    path.write_text(path.read_text().replace("2 * n", "2 * n - 8"))
    with pytest.raises(DeviceFault):
        launched(PtxMachine(), path)


@settings(max_examples=25)
@given(
    st.lists(
        st.tuples(st.integers(1, 9), st.lists(st.sampled_from(["i", "j", "width", "radius"]), max_size=2)),
        min_size=1,
        max_size=4,
    )
)
def test_a_length_covers_any_polynomial_index_also_when_n_grows(tmp_path, terms):
    index = " + ".join(" * ".join([str(factor), *names]) for factor, names in terms)
    code = f"""kernel void k(global float *x, int width, int radius) {{
        int i = get_global_id(0);
        for (int j = 0; j <= radius; j++) x[{index}] = 1;
    }}"""
    keys = drafted(tmp_path, "k.cl", code)[1]
    for n in (keys["params"]["n"], 2**20):
        values = {"i": max(n, 256) - 1, "j": 3, "width": n, "radius": 3}
        last = sum(factor * math.prod(values[name] for name in names) for factor, names in terms)
        assert last < evaluate(keys["args"][0]["shape"][0], {"n": n}) <= 2 * last + n


def test_cuda_with_templates_namespaces_macros_constants_structs_and_shared_memory(tmp_path):
    code = """struct Step { float by; int pad[3]; };
    __constant__ float taps[4];
    namespace a { namespace b {
    template <typename T, int THREADS, bool flip = false>
    __global__ void __launch_bounds__(128) k(T *__restrict__ out, const REAL in[], Step step, float4 *wide, size_t n) {
        extern __shared__ float tile[];
        size_t i = blockIdx.x * blockDim.x + threadIdx.x;
        tile[threadIdx.x] = in[i] * taps[1] + step.by + wide[i].w;
        out[i] = tile[threadIdx.x] * COUNT;
    } } }
    __global__ void other() {}"""
    path, keys = drafted(tmp_path, "k.cu", code, n=256)
    assert (keys["kernel"], keys["block"]) == ("a::b::k<float, 256>", [128])
    assert keys["defines"] == {"REAL": "float", "COUNT": 16}
    before, after = launched(PtxMachine(), path)
    np.testing.assert_allclose(after["out"], 16 * (before["in"] * before["taps"][1] + before["wide"][:, 3]), rtol=1e-5)
    assert drafted(tmp_path, "k.cu", code, "other")[1]["args"] == []


def test_textures_and_surfaces_become_images(tmp_path):
    code = """__global__ void k(cudaTextureObject_t in, cudaSurfaceObject_t out, unsigned long long seed) {
        surf2Dwrite<float4>(tex2D<float4>(in, threadIdx.x, threadIdx.y), out, 16 * threadIdx.x, threadIdx.y + seed);
    }"""
    path, keys = drafted(tmp_path, "k.cu", code)
    assert [arg.get("image") for arg in keys["args"]] == [True, {"write": True}, None]
    assert load(CudaCompilerOnly().info, path, CudaCompilerOnly())[2].args[0].channels == 4


def test_ptx_gets_its_types_from_its_instructions(tmp_path):
    (tmp_path / "k.cu").write_text("""extern "C" __global__ void k(long n, const int *at, double *y, float a) {
        long i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i < n) y[i] += a * at[i];
    }""")
    ptx = CudaCompilerOnly().compile(Source(tmp_path / "k.cu", "cuda", "k")).code
    # As newer compilers write it.
    ptx = re.sub(r"(param ?|ld.global|st.global)\.[fu](32|64)", r"\1.b\2", ptx).replace(")\n{", ")\n.reqntid 64\n{", 1)
    path, keys = drafted(tmp_path, "k.ptx", ptx, n=128)
    described = [(arg["dtype"], "shape" in arg) for arg in keys["args"]]
    assert described == [("int64", False), ("int32", True), ("float64", True), ("float32", False)]
    assert keys["block"] == [64]
    before, after = launched(PtxMachine(), path)
    np.testing.assert_allclose(after["arg2"][:128], (before["arg2"] + 0.5 * before["arg1"])[:128])


def test_opencl_with_a_required_block_local_memory_vectors_structs_and_images(info, tmp_path):
    if info.api != "opencl":
        pytest.skip("it is OpenCL C")
    code = """typedef struct { float x; int tag; } Item;
    #if TILE % WORK
    #error
    #endif
    __kernel __attribute__((reqd_work_group_size(8, 4, 1)))
    void k(__global float *out, __global const float3 *in, __local float *tile, __global Item *items, int2 size,
           read_only image2d_t picture, sampler_t how, __global const float *packed, uchar flag) {
        int i = get_global_id(1) * size.x + get_global_id(0), own = get_local_id(1) * 8 + get_local_id(0);
        tile[own] = in[i].z + items[i].x + vload8(i, packed).s7 + 0 * read_imagef(picture, how, (int2)(0)).x;
        out[i] = tile[own] * flag;
    }"""
    path, keys = drafted(tmp_path, "k.cl", code, n=16)
    assert (keys["global"], keys["block"]) == (["n", "n"], [8, 4])
    before, after = launched(open_device(info), path)
    np.testing.assert_allclose(after["out"], before["in"][:, 2] + before["packed"][7::8], rtol=1e-6)


def test_unnamed_parameters_and_an_attribute_after_them(tmp_path):
    keys = drafted(tmp_path, "k.cl", "kernel void k(int, int) __attribute__((reqd_work_group_size(4, 1, 1))) {}")[1]
    assert (keys["block"], [arg["name"] for arg in keys["args"]]) == ([4], ["arg0", "arg1"])


@pytest.mark.parametrize(
    ("name", "code", "kernel", "message"),
    [
        ("k.cl", "int helper(void) { return 1; }", "", "k.cl: found no kernel"),
        ("k.cl", SCALE, "scal", "has no 'scal'; did you mean 'scale'?"),
        ("k.cl", '#include "absent.h"\n' + SCALE, "", "--include"),
        ("k.cl", "__kernel void k(__global int *x) { x[0] = oops; }", "", "k.cl:1: .*'oops'"),
        ("k.cu", "__global__ void k(int *x) {", "", "k.cu does not compile"),
        ("k.ptx", ".visible .entry k(", "", "k.ptx"),
    ],
)
def test_what_cannot_be_drafted_says_why(tmp_path, name, code, kernel, message):
    with pytest.raises(BadInput, match=message):
        drafted(tmp_path, name, code, kernel)
    assert not (tmp_path / "workload.yaml").exists()
