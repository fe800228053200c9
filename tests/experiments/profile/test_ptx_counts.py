"""What PTX tells with no GPU. Where the launch decides every branch, the host works out the blocks' counts."""

import re
import subprocess

import numpy as np
import pytest
from profiling import h100_records
from support import BRIEF, ROOT, CudaCompilerOnly, array, load_cuda, task_for, write_workload
from warplab.backends.cuda_frontends import find_tool
from warplab.backends.machine_code import code_size
from warplab.experiments.device_model import DeviceModel
from warplab.experiments.prepare import prepare
from warplab.experiments.profile.resources import resource_columns
from warplab.experiments.profile.totals import summed
from warplab.experiments.task import Subject
from warplab.instrument.accesses.footprint import Footprint
from warplab.instrument.counts.counters import Count
from warplab.instrument.counts.foresight import foresee
from warplab.instrument.tally.ptx import PtxTallier, tally_blocks
from warplab.measure.bench import Bench
from warplab.rewrite.ptx.editor import PtxEditor
from warplab.rewrite.ptx.operations import access_lines, operations_of
from warplab.rewrite.ptx.parser import parse_statements
from warplab.rewrite.ptx.program import Program


class Assembling(CudaCompilerOnly):
    def as_ptx(self, kernel):
        return kernel

    def code_size(self, kernel):
        return code_size(self.cubin, kernel.name)


@pytest.mark.parametrize(
    ("name", "params", "operations"),
    [
        ("saxpy", {"n": 1003}, 2 * 1003),
        ("gemm_naive", {"m": 24, "n": 40, "k": 37}, 2 * 24 * 40 * 37 + 3 * 24 * 40),
        ("gemm_tiled", {"m": 70, "n": 130, "k": 37}, 2 * 128 * 192 * 48 + 3 * 70 * 130),
    ],
)
def test_operations_equal_their_closed_forms_and_the_probes_assemble(name, params, operations):
    device, path = Assembling(), ROOT / "kernels/workloads" / name / "workload.yaml"
    workload, (launch,) = prepare(task_for(device.info), device, Subject(path, params))
    foresight = foresee(PtxEditor(launch.kernel), [launch], range(launch.geometry.blocks))
    assert not any(foresight.runs.values())
    blocks = range(len(PtxEditor(launch.kernel).basic_blocks()))
    tally = tally_blocks(Program(launch.kernel), [Count(foresight.threads[b], foresight.warps[b]) for b in blocks])
    assert summed(tally.lines.values())["fp32"] == operations
    for counting in PtxTallier([launch], device, Footprint(workload.arrays), "").instrumented():
        device.assemble(counting)


def test_launches_of_any_size_add_to_a_table_with_rows_for_the_largest(any_device, tmp_path):
    if not any_device.info.runs_ptx:
        pytest.skip("the device runs no PTX")
    code = "\nKERNEL k(GLOBAL int *data) { data[THREAD(0)] = 7; }"
    keys = {"block": [2], "args": [array("data", "int32", 2)], "launches": [{"grid": n} for n in (1, 300, 3)]}
    path = write_workload(tmp_path, code, any_device.info.api, dialect=True, **keys)
    workload, launches = prepare(task_for(any_device.info), any_device, Subject(path))
    tallier = PtxTallier(launches, any_device, Footprint(workload.arrays), "sums")
    bench = Bench(any_device, (launches,), workload.arrays, BRIEF)
    tallier.allocate(bench)
    bench.verify((tuple(own for launch in launches for own in tallier.launches(bench, 1, launch)),))
    assert [own["accesses"] for own in tallier.read(bench).sites.values()] == [2 * 304]
    table = bench.memory.read(tallier.instrumented()[-1].args[-1].buffer)
    # Each row has at least its total and its bin.
    assert np.count_nonzero(table) >= 2 * 256


@pytest.mark.parametrize(
    ("opcode", "operations"),
    [
        ("fma.rn.f16x2", {"fp16": 4}),
        ("add.rn.bf16", {"fp16": 1}),
        ("mul.f64", {"fp64": 1}),
        ("mad.wide.s32", {"integer": 2}),
        ("div.rn.f32", {"special": 1}),
        ("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32", {"tensor_f16": 128}),
        ("wgmma.mma_async.sync.aligned.m64n8k8.f32.tf32.tf32", {"tensor_tf32": 64}),
        *((own, {}) for own in ("wmma.load.a.sync.aligned.row.m16n16k16.f16", "and.pred", "cvt.rn.f32.s32", "neg.f32")),
    ],
)
def test_operations_of_an_instruction(opcode, operations):
    assert operations_of(parse_statements(f"{opcode} %a, %b;")[0]) == operations


def test_code_from_the_toolkit_belongs_to_the_line_that_calls_it(tmp_path):
    code = '#include <cuda/atomic>\nextern "C" __global__ void k(int *a) {\n'
    code += "cuda::atomic_ref<int>(*a).fetch_add(1);\n}"
    _, _, launch = load_cuda(write_workload(tmp_path, code, "cuda", args=[array("a", "int32", 1)]))
    assert set(access_lines(Program(launch.kernel))) == {(str(tmp_path / "k.cu"), 3)}


@pytest.mark.parametrize(
    ("cap", "shared_floats", "limit", "blocks"),
    [(32, 1, "threads", 8), (255, 1, "registers", 2), (32, 12000, "shared memory", 4)],
)
def test_resources_are_what_the_assembler_says(tmp_path, cap, shared_floats, limit, blocks):
    code = """extern "C" __global__ void k(float *a) {
        __shared__ float s[FLOATS];
        float live[96];
        _Pragma("unroll") for (int i = 0; i < 96; i++) live[i] = a[i * 256 + threadIdx.x];
        s[threadIdx.x % FLOATS] = live[0];
        __syncthreads();
        _Pragma("unroll") for (int i = 0; i < 96; i++) a[i * 256 + threadIdx.x] = live[95 - i] * s[0];
    }"""
    keys = {"defines": {"FLOATS": shared_floats}, "options": f"--maxrregcount={cap}", "block": [256]}
    _, _, launch = load_cuda(write_workload(tmp_path, code, "cuda", args=[array("a", "float32", 96 * 256)], **keys))
    device = Assembling()
    device.cubin = device.assemble(launch)
    (tmp_path / "k.ptx").write_text(launch.kernel.code)
    command = [find_tool("ptxas"), "-v", "-arch=sm_90", f"--maxrregcount={cap}", "k.ptx"]
    log = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stderr
    said = {
        what: int(number) for number, what in re.findall(r"(\d+) (?:bytes )?(registers|stack|spill stores|smem)", log)
    }
    row = resource_columns(launch, device, DeviceModel.of(device.info, h100_records()))
    assert (row["registers"], row["stack_bytes"], row["shared_bytes"]) == (
        said["registers"],
        said["stack"],
        said["smem"],
    )
    assert bool(row["spill_bytes"]) == bool(said["spill stores"]) == (cap == 32)
    assert (row["occupancy_limit"], row["resident_blocks"]) == (limit, blocks)
