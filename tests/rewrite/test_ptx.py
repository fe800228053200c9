"""Every CUDA kernel, and every edit of its PTX, assembles with no GPU."""

import re
import struct
from dataclasses import replace

import pytest
from cuda.bindings import nvrtc
from ids_kernel import ids_workload
from support import (
    ROOT,
    WORKLOADS,
    CudaCompilerOnly,
    array,
    load,
    load_cuda,
    saved,
    scalar,
    specialize_launch,
    with_host_code,
    write_workload,
)
from warplab.backends.base import Launch
from warplab.errors import BadInput, Refusal
from warplab.experiments.device_model import DeviceModel
from warplab.experiments.fuse import experiment as fuse
from warplab.experiments.fuse.mix import Mix
from warplab.experiments.fuse.whole_blocks import concatenated, interleaved
from warplab.experiments.specialize import experiment as specialize
from warplab.experiments.trace import experiment as trace
from warplab.instrument.counts.counters import BlockCounters, EdgeCounters
from warplab.rewrite.editors import open_editor
from warplab.rewrite.ptx.parser import parse_module
from warplab.workload.model import Geometry, Source

HAND_WRITTEN = """.version 7.0
.target sm_75
.address_size 64
/* out[tid] = the sum of 1..n, negated by `sign` */
.visible .entry k(.param .u64 out, .param .u32 n, .param .s8 sign)
.maxntid 64, 1, 1
{
    .reg.b32 i, sum, factor; .reg .b16 %short; .reg .b64 %a<2>; .reg .pred done;
    ld.param.u32 i, [n]; ld.param.s8 factor, [sign + 0];
    mov.u32 sum, 0;
loop: add.u32 sum, sum, i;
    sub.u32 i, i, 1; setp.eq.u32 done, i, 0;
    @!done bra loop;
    mov.u16 %short, %tid.x;
    setp.ge.u16 done, %short, 3; @done exit;
    ld.param.u64 %a0, [out]; cvt.u64.u16 %a1, %short; mad.lo.u64 %a0, %a1, 4, %a0;
    mul.lo.s32 sum, sum, factor; st.u32 [%a0], sum;
}
"""

AWKWARD = """
#include <cuda_fp16.h>
struct Params { float scale; int offsets[3]; };
__constant__ float table[4] = {1, 2, 3, 4};
__device__ __noinline__ int twice(int x) { return 2 * x + threadIdx.y; }
__device__ __noinline__ int fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
__device__ int (*functions[])(int) = {twice, fib};
namespace space { template <class T, int N> __global__ void __launch_bounds__(128) k(T *out, int n) {
    auto lane = [] {
        unsigned id;
        asm volatile("{ .reg .u32 t; mov.u32 t, %%laneid; mov.u32 %0, t; }" : "=r"(id));
        return id;
    };
    if (n < 0) printf("%d\\n", n);
    out[lane()] = __float2half(functions[n & 1](n) * table[blockIdx.x % N] / n);
} }
"""


def machine_code(cubin):
    """The .text sections of an ELF file."""
    table, size, count, names = struct.unpack_from("<Q10xHHH", cubin, 0x28)
    headers = [struct.unpack_from("<I20xQQ", cubin, table + index * size) for index in range(count)]
    return [
        cubin[at : at + length] for name, at, length in headers if cubin.startswith(b".text.", headers[names][1] + name)
    ]


def fused(strategy, launches, device):
    return strategy(Mix(launches, device, DeviceModel.of(device.info)))[0].plan[0][0]


def all_edits(device, workload, launch, partner):
    unoptimized = replace(launch, kernel=device.compile(workload.steps[0].source, for_line_counts=True))
    yield specialize_launch(launch, device)
    editor, blocks = open_editor(launch.kernel, device), range(launch.geometry.blocks)
    counters = BlockCounters if EdgeCounters.obstacle(editor) else EdgeCounters
    yield replace(launch, kernel=counters(editor, launch, blocks).kernel)
    yield replace(launch, kernel=BlockCounters(open_editor(unoptimized.kernel, device), unoptimized, blocks).kernel)
    yield fused(interleaved, [launch, partner], device)


@pytest.fixture(scope="module")
def partner(tmp_path_factory):
    return load_cuda(ids_workload(tmp_path_factory.mktemp("partner"), "cuda", [3, 2], [5, 4, 3]), "sm_75")[2]


@pytest.mark.parametrize("folder", WORKLOADS, ids=lambda folder: folder.name)
def test_bundled_kernels_print_back_and_their_edits_assemble(folder, partner):
    device = CudaCompilerOnly()
    # A CPU's sizes keep the generators quick.
    _, workload, launch = load(replace(device.info, kind="CPU"), folder, device)
    reprinted = replace(launch, kernel=replace(launch.kernel, code=str(parse_module(launch.kernel.code))))
    assert machine_code(device.assemble(reprinted)) == machine_code(device.assemble(launch)) != []
    for edited in all_edits(device, workload, launch, partner):
        device.assemble(edited)


@pytest.mark.parametrize("architecture", ["sm_75", "sm_90"])
def test_templates_recursion_function_pointers_and_inline_assembly(tmp_path, architecture, partner):
    args = [array("out", "float16", 32), scalar("n", "int32", 5)]
    path = write_workload(tmp_path, AWKWARD, "cuda", kernel="space::k<__half, 4>", block=[32], args=args)
    device, workload, launch = load_cuda(path, architecture)
    for edited in [*all_edits(device, workload, launch, partner), fused(concatenated, [launch, launch], device)]:
        device.assemble(edited)


def test_the_harness_and_the_streaming_kernels_assemble():
    device = CudaCompilerOnly()
    harness = Source(ROOT / "workflow/warplab/measure/device_code/harness.cu", "cuda", "gate")
    device.assemble(Launch(device.compile(harness), Geometry.of([1], [1]), ()))
    for path in (ROOT / "kernels/micro/bandwidth").glob("*.yaml"):
        device.assemble(load_cuda(path)[2])


def test_constants_replace_the_reads_of_parameters_and_sizes(tmp_path):
    device, _, launch = load_cuda(ids_workload(tmp_path, "cuda", [3, 2], [8, 4]))
    reads = re.compile(r"%ntid|%nctaid|\[k_param_1\]")
    assert len(set(reads.findall(launch.kernel.code))) == 3
    assert not reads.search(specialize_launch(launch, device).kernel.code)


def hand_written(folder):
    args = [array("out", "int32", 4), scalar("n", "uint32", 10), scalar("sign", "int8", -1)]
    return write_workload(folder, HAND_WRITTEN, "ptx", block=[4], args=args)


def test_hand_written_ptx_assembles_after_each_edit(tmp_path, partner):
    device, workload, launch = load_cuda(hand_written(tmp_path))
    for edited in all_edits(device, workload, launch, partner):
        device.assemble(edited)


def test_hand_written_ptx_runs_after_each_edit(info, tmp_path):
    if info.api != "cuda":
        pytest.skip("PTX files run through CUDA")
    path = hand_written(tmp_path)
    outcome, traced = saved(trace.measure, info, path)
    fused = saved(fuse.measure, info, path, ids_workload(tmp_path, "cuda", [2], [3, 3], name="ids"))[1]
    for out in (traced["out"], saved(specialize.measure, info, path)[1]["out"], fused["k.out"]):
        assert out.tolist() == [-55, -55, -55, 0]
    counts = {row["line"]: row["count"] for row in outcome.tables["trace_lines"]}
    assert counts == {9: 4, 10: 4, 11: 40, 12: 40, 13: 40, 14: 4, 15: 4, 16: 3, 17: 3}


def test_a_grid_wide_sync_is_refused(tmp_path, partner):
    code = "#include <cooperative_groups.h>\n__global__ void k() { cooperative_groups::this_grid().sync(); }"
    device, _, launch = load_cuda(write_workload(tmp_path, code, "cuda"))
    with pytest.raises(Refusal, match="grid-wide sync"):
        fused(interleaved, [launch, partner], device)


def test_too_much_shared_memory_together_is_refused(tmp_path):
    code = "__global__ void k(int *o) { __shared__ int s[9000]; s[*o] = 1; __syncthreads(); *o = s[threadIdx.x]; }"
    device, _, launch = load_cuda(write_workload(tmp_path, code, "cuda", args=[array("o", "int32", 1)]))
    with pytest.raises(Refusal, match="too much shared"):
        device.assemble(fused(concatenated, [launch, launch], device))


def test_truncated_ptx_is_refused_at_its_line():
    with pytest.raises(Refusal, match=r"k\.ptx:10: .*ends in the middle"):
        parse_module(HAND_WRITTEN[: HAND_WRITTEN.index("0;\nloop")], "k.ptx")


def test_a_file_with_host_code_goes_through_nvcc(tmp_path, partner):
    device, workload, launch = load_cuda(with_host_code(tmp_path))
    assert launch.kernel.parameter_types == ("unsigned int*",)
    for edited in all_edits(device, workload, launch, partner):
        device.assemble(edited)
    with pytest.raises(BadInput, match=r"kernel: 'kk' in .* did you mean 'k'"):
        load_cuda(with_host_code(tmp_path, "kk"))


@pytest.mark.parametrize("name", ["batchnorm", "blackscholes", "gemm_tiled"])
def test_a_baseline_is_the_machine_code_that_nvrtc_makes_by_itself(name):
    device, workload, launch = load_cuda(ROOT / "kernels/workloads" / name)
    source = workload.steps[0].source
    options = [b"-arch=sm_90", *(f"-D{key}={value}".encode() for key, value in source.defines)]
    program = nvrtc.nvrtcCreateProgram(source.path.read_bytes(), b"k.cu", 0, [], [])[1]
    nvrtc.nvrtcAddNameExpression(program, source.kernel.encode())
    nvrtc.nvrtcCompileProgram(program, len(options), options)
    cubin = bytes(nvrtc.nvrtcGetCUBINSize(program)[1])
    nvrtc.nvrtcGetCUBIN(program, cubin)
    assert machine_code(device.assemble(launch)) == machine_code(cubin)
