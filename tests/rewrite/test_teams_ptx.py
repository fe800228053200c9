"""What the PTX editor decides about a kernel that is to run in a team. None of it needs a GPU."""

import numpy as np
import pytest
from fusing import Fusion
from support import CudaCompilerOnly, array, load_cuda, scalar, write_workload
from warplab.errors import Refusal
from warplab.experiments.device_model import DeviceModel
from warplab.experiments.fuse.mix import Mix
from warplab.experiments.fuse.variants import VARIANTS
from warplab.rewrite.ptx.editor import PtxEditor
from warplab.rewrite.ptx.look_ahead import with_look_ahead
from warplab.rewrite.ptx.parser import parse_statements

pytest.importorskip("cuda.bindings")

GROUPS = "#include <cooperative_groups.h>"
HELPERS = """
__device__ __noinline__ void wait(int turns) { for (int i = 0; i < turns; i++) __syncthreads(); }
"""


def _workload(folder, body, block=(64,), name="k", blocks=500):
    code = GROUPS * ("cooperative" in body) + HELPERS
    code += f"__global__ void k(int *out, int n) {{ int id = threadIdx.x; {body} out[id] += n; }}"
    args = [array("out", "int32", 1024), scalar("n", "int32", 3)]
    return write_workload(folder, code, "cuda", name, grid=[blocks], block=list(block), args=args)


def _part(folder, body, block=(64,)):
    _, _, launch = load_cuda(_workload(folder, body, block))
    return PtxEditor(launch.kernel).as_part(0, launch.geometry, {None: 0})


@pytest.mark.parametrize(
    "body",
    [
        "if (id >= n) return; __syncthreads();",
        "if (id >= 32) return; __syncthreads();",
        "for (int i = id; i < n; i += 64) { out[i]++; __syncthreads(); }",
        "if (out[id]) return; wait(n);",
        "wait(id);",
        "if (atomicAdd(out, 1) > n) return; __syncthreads();",
        "if (*(volatile int *)out) return; __syncthreads();",
        "int turns = n; if (out[id]) { turns = out[99]; out[98] = 1; } while (turns-- > 0) __syncthreads();",
        "if (id >= 40) return; n += __shfl_xor_sync(~0u, id, 1);",
        "if (id >= n) return; n += __shfl_xor_sync(0xffffu << (id & 16), id, 1);",
        "if ((blockIdx.x * blockDim.x + id + 1) / 32 >= n) return; n += __shfl_xor_sync(~0u, id, 1);",
        "if ((blockIdx.x * 48 + id) / 32 >= n) return; n += __shfl_xor_sync(~0u, id, 1);",
        "if ((id + 64 * n) / warpSize < 0) return; n += __shfl_xor_sync(~0u, id, 1);",
        "if (blockIdx.x * blockDim.x + id > 32 * n) return; n += __shfl_xor_sync(~0u, id, 1);",
        "if (2 * id / 32 >= n) return; n += __shfl_xor_sync(~0u, id, 1);",
        "if (n > 9) { __syncthreads(); } if (id < n) n += __shfl_xor_sync(0xffff, id, 1); if (blockIdx.x) wait(1);",
        "unsigned mask = n > 5 ? __activemask() : ~0u; if (id >= n) return; n += __shfl_xor_sync(mask, id, 1);",
    ],
)
def test_a_wait_that_some_threads_may_skip_is_refused_at_its_line(tmp_path, body):
    with pytest.raises(Refusal, match=r"k\.cu:\d+: `(bar|shfl).*threads that have returned"):
        _part(tmp_path, body)


@pytest.mark.parametrize(
    "body",
    [
        "if (blockIdx.x >= n) return; __syncthreads();",
        "__syncthreads(); if (id >= n) return;",
        "for (int i = 0; i < out[blockIdx.x]; i++) { if (id < i) out[id + 64]++; __syncthreads(); }",
        "while (__syncthreads_or(out[id]-- > 0)) __syncthreads(); if (__syncthreads_count(id < n) > 2) wait(n);",
        "if (id >= 32) return; n += __shfl_xor_sync(~0u, id, 1);",
        "if ((blockIdx.x * blockDim.x + id) / warpSize >= n) return; n += __shfl_xor_sync(~0u, id, 1);",
        "for (int i = blockIdx.x * 64 + id; i < 32 * n; i += blockDim.x) out[i] = __shfl_xor_sync(~0u, id, 1);",
        "if ((threadIdx.y * blockDim.x + id) & ~31) return; n += __shfl_xor_sync(~0u, id, 1);",
        "if (id < 8) n += __shfl_xor_sync(0xffu, id, 1); __syncthreads();",
        "if (id / 32 == n) n += __shfl_xor_sync(~0u, id, 1);",
        "unsigned mask = __ballot_sync(~0u, id < n); if (id < n) n += __shfl_sync(mask, id, 0);",
        "if (id >= n) return; n += __shfl_sync(__activemask() & 0xffffu << (id & 16), id, 0);",
        "while (atomicCAS(out + 99, 0, 1)) {} out[98]++; atomicExch(out + 99, 0);",
        "for (int i = 0; i < out[99]; i++) n += ((volatile int *)out)[i];",
    ],
)
def test_a_wait_that_all_its_threads_reach_is_kept(tmp_path, body):
    needs = _part(tmp_path, body).needs
    assert (needs.has_barriers, needs.has_warp_functions) == ("syncthreads" in body, "shfl" in body)


def test_rows_shorter_than_a_warp_do_not_part_whole_warps(tmp_path):
    body = "if (threadIdx.y >= n) return; n += __shfl_xor_sync(~0u, id, 1);"
    assert _part(tmp_path, body, (32, 4)).needs.has_warp_functions
    with pytest.raises(Refusal, match="have returned"):
        _part(tmp_path, body, (16, 4))


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("cooperative_groups::this_grid().sync();", "grid-wide sync"),
        ('asm volatile("bar.sync 1, 32;");', "named barrier already"),
        ("cooperative_groups::tiled_partition<64>(cooperative_groups::this_thread_block()).sync();", "reserved shared"),
        ("int *own = (int *)alloca(4 * n); own[out[0]] = id; n = own[out[1]];", "takes stack"),
        *(
            (f"if (!id) {{ atomicAdd(out, 1); while ({read} != n) {{}} }} __syncthreads();", "waits for another block")
            for read in ("*(volatile int *)out", "atomicAdd(out, 0)", "atomicCAS(out, n, n)")
        ),
    ],
)
def test_what_needs_the_real_block_or_grid_is_refused(tmp_path, body, cause):
    with pytest.raises(Refusal, match=cause):
        _part(tmp_path, body)


def test_shared_variables_get_room_of_their_own(tmp_path):
    body = (
        "__shared__ char a[5]; __shared__ double b[3][7]; a[id % 5] = n; b[n][id % 7] = 1; wait(1); n = a[n] + b[1][n];"
    )
    assert _part(tmp_path, body).needs.shared_bytes == 16 + 176


@pytest.mark.parametrize("architecture", ["sm_75", "sm_90"])
def test_every_strategy_assembles_for_three_kernels(tmp_path, architecture):
    device = CudaCompilerOnly(architecture)
    device.code_size = lambda kernel: type("Size", (), {"registers": 60 if "shfl" in kernel.code else 20})
    bodies = {
        "__shared__ int a[128]; a[id] = n; __syncthreads(); n = a[127 - id];": (128,),
        "for (int i = id; i < n; i += gridDim.x) n += __ldg(out + i) & 1; __syncwarp();": (32, 8),
        "wait(n); n += __shfl_xor_sync(~0u, id, 1);": (256,),
    }
    paths = [_workload(tmp_path, body, block, f"k{i}") for i, (body, block) in enumerate(bodies.items())]
    launches = Fusion(device.info, paths, device).originals
    mix = Mix(launches, device, DeviceModel.of(device.info))
    for name, variant in VARIANTS.items():
        candidates = variant.strategy(mix)
        moves = [candidate for candidate in candidates if candidate.moves_registers]
        assert bool(moves) == (name.startswith("teams") and architecture == "sm_90")
        if variant.pace != "prefetching":
            launch = (moves or candidates)[0].plan[0][0]
            device.assemble(launch)
            assert launch.kernel.code.partition(".entry")[2].partition(")")[0].count(".param") == len(launch.parameters)


def _mix(*paths):
    device = CudaCompilerOnly()
    device.code_size = lambda kernel: None
    return Mix(Fusion(device.info, paths, device).originals, device, DeviceModel.of(device.info))


@pytest.mark.parametrize(("threads", "team"), [(256, 128), (250, 256), (192, 192)])
def test_a_block_is_divided_only_into_equal_pieces(tmp_path, threads, team):
    assert _mix(_workload(tmp_path, "n += __shfl_sync(~0u, id, 0);", (threads,))).smallest_team(0) == team


def test_a_kernel_of_one_block_leaves_hfuse_the_whole_device(tmp_path):
    mix = _mix(_workload(tmp_path, "", name="few", blocks=1), _workload(tmp_path, "", name="many", blocks=50_000))
    grids = {candidate.plan[0][0].geometry.blocks for candidate in VARIANTS["hfuse"].strategy(mix)}
    assert grids == {mix.device.info.compute_units}


def _prefetched(loop, registers):
    """Runs the integer code that the editor put before the loop's load, and returns the address, if it prefetches."""
    body = with_look_ahead(parse_statements(loop))
    operations = {"mad": lambda a, b, c: a * b + c, "mul": np.multiply, "add": np.add, "setp": np.less}
    for instruction in (statement for statement in body if "warplab" in str(statement) and hasattr(statement, "guard")):
        if instruction.operation == "prefetch":
            _, base, *offset, _ = instruction.operands[0]
            return registers[base] + int("".join(offset) or 0) if all(map(registers.get, instruction.guard)) else None
        (target,), *sources = instruction.operands
        values = [registers[word] if word[0] == "%" else int(word) for (word,) in sources]
        registers[target] = operations[instruction.operation](*values)


@pytest.mark.parametrize(("index", "address"), [(10, 1000 + 4 * (10 + 4 * 7) + 8), (72, None)])
def test_a_loop_prefetches_four_turns_ahead_until_its_end(index, address):
    loop = """$top: mul.wide.u32 %a, %i, 4; add.s64 %b, %base, %a; ld.global.f32 %f, [%b+8];
        add.s32 %i, %step, %i; setp.lt.u32 %p, %i, %n; @%p bra $top;"""
    assert _prefetched(loop, {"%i": index, "%step": 7, "%n": 100, "%base": 1000}) == address


def test_an_address_that_a_load_decides_is_not_prefetched():
    assert (
        with_look_ahead(parse_statements("$top: ld.global.u64 %a, [%a]; setp.ne.u64 %p, %a, 0; @%p bra $top;")) is None
    )
