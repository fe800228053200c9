import random

import numpy as np
import pytest
from fusing import thorough
from ids_kernel import expected_ids, ids_workload
from support import array, launch_once, load, saved, scalar, task_for, write_workload
from warplab.backends.discovery import open_device
from warplab.errors import BadInput
from warplab.experiments.device_model import DeviceModel
from warplab.experiments.fuse.experiment import measure
from warplab.experiments.fuse.mix import Mix
from warplab.experiments.fuse.whole_blocks import fuse_in_rounds


@pytest.mark.parametrize("seed", range(6))
def test_each_part_sees_its_own_ids_in_random_geometries(info, tmp_path, seed):
    rng, device = random.Random(seed), open_device(info)
    shapes = [[64], [8, 8], [4, 2, 8], [48], [3, 5, 2], [1], [20, 20]]
    blocks = [rng.choice(shapes) for _ in range(2 + seed % 2)] if seed else [[8, 8], [8, 8]]
    launches, arrays, expected = [], {}, {}
    for index, block in enumerate(blocks):
        grid = [rng.randint(1, 4) for _ in range(rng.randint(1, 3))]
        _, workload, launch = load(info, ids_workload(tmp_path / str(index), info.api, grid, block, index), device)
        launches.append(launch.with_buffers({"out": f"{index}out"}))
        arrays[f"{index}out"] = workload.arrays["out"]
        expected[f"{index}out"] = expected_ids(grid, block, index)
    outputs = launch_once(
        device, arrays, fuse_in_rounds(Mix(launches, device, DeviceModel.of(info)), rounds=rng.randint(1, 5))
    )
    for name, values in expected.items():
        np.testing.assert_array_equal(outputs[name], values)


def test_a_kernel_fuses_with_itself_and_the_speedup_is_over_the_best_baseline(info, tmp_path):
    path = ids_workload(tmp_path, info.api, [5], [32])
    outcome, arrays = saved(measure, info, path, path)
    assert set(arrays) == {"k.out", "k_2.out"}
    np.testing.assert_array_equal(arrays["k_2.out"], expected_ids([5], [32]))
    rows = {row["variant"]: row for row in outcome.tables["fuse"]}
    assert {"serial", "streams", "streams reversed", "concatenated", "interleaved", "persistent"} <= rows.keys()
    assert ("graph" in rows) == (info.api == "cuda")
    medians = {
        phase: {s["variant"]: np.median(s["elapsed_ns"]) for s in outcome.samples if s["phase"] == phase}
        for phase in ("search", "final")
    }

    def winner(form, role):
        names = [name for name, row in rows.items() if (row["form"], row["role"], row["status"]) == (form, role, "ok")]
        return min(names, key=medians["search"].get)

    assert [name for name, row in rows.items() if row["best"]] == [
        winner("generic", r) for r in ("baseline", "rewritten")
    ]
    for form in ("generic", "specialized"):
        baseline, fused, final = winner(form, "baseline"), winner(form, "rewritten"), medians["final"]
        assert rows[fused]["speedup"] == pytest.approx(final[baseline] / final[fused])
        assert rows[fused]["combined_speedup"] == pytest.approx(final[winner("generic", "baseline")] / final[fused])
        is_chosen = medians["search"][fused] < medians["search"][baseline]
        assert rows[fused]["with_fallback"] == (rows[fused]["speedup"] if is_chosen else 1)


def test_dynamic_local_memory_and_constants_of_the_same_name_stay_apart(info, tmp_path):
    def part(name, factor, threads):
        code = {
            "opencl": f"""
                __constant int table[2] = {{{factor}, 1}};
                __kernel void k(__global int *out, __local int *tile) {{
                    __constant int one = 1;
                    __local int total, unused[2][3];
                    int i = get_local_id(0), n = get_local_size(0);
                    if (i == 0) total = n;
                    tile[i] = i * table[0];
                    barrier(CLK_LOCAL_MEM_FENCE);
                    out[i] = tile[n - one - i] + total;
                }}""",
            "cuda": f"""
                __constant__ int table[2] = {{{factor}, 1}};
                __global__ void k(int *out) {{
                    extern __shared__ int tile[];
                    __shared__ int total;
                    int i = threadIdx.x, n = blockDim.x;
                    if (i == 0) total = n;
                    tile[i] = i * table[0];
                    __syncthreads();
                    out[i] = tile[n - 1 - i] + total;
                }}""",
        }[info.api]
        args = [array("out", "int32", threads), {"name": "tile", "local_bytes": 4 * threads * factor}]
        return write_workload(tmp_path, code, info.api, name, block=[threads], args=args)

    _, arrays = saved(measure, info, part("a", 2, 32), part("b", 3, 32), preset=thorough(info))
    assert arrays["a.out"].tolist() == [2 * i + 32 for i in reversed(range(32))]
    assert arrays["b.out"].tolist() == [3 * i + 32 for i in reversed(range(32))]


def test_kernels_of_one_name_have_times_of_their_own(cpu, tmp_path, monkeypatch):
    device = type(open_device(cpu))
    time = device.time

    def by_blocks(self, plan, *args):
        return time(self, plan, *args)._replace(launch_ns=[1000 * launch.geometry.blocks for launch in plan[0]])

    monkeypatch.setattr(device, "time", by_blocks)
    paths = [ids_workload(tmp_path / str(blocks), "opencl", [blocks], [32]) for blocks in (8, 2)]
    tables = measure(task_for(cpu, *paths, preset="quick")).tables
    assert [row["time_us"] for row in tables["fuse_parts"]] == [8, 2]
    assert {row["time_ratio"] for row in tables["fuse"]} == {4}


def test_names_that_also_name_members(cpu, tmp_path):
    code = """
    struct pair { int scale, x; };
    __constant int scale = 3, x = 5;
    typedef struct { int v; } box;
    __attribute__((overloadable)) box least(box a, box b) { return a.v < b.v ? a : b; }
    __attribute__((overloadable)) int least(int a, int b) { return min(a, b); }
    __kernel void other(__global int *out) { out[0] = -1; }
    __kernel __attribute__((reqd_work_group_size(1, 1, 1))) void k(__global int out[], int n) {
        struct pair p = {.scale = scale, .x = x};
        box a = {n}, b = {4};
        int2 v = (int2)(x, 1);
        out[0] = p.scale * 1000 + v.x * 100 + least(a, b).v * 10 + least(n, 2);
    }"""
    path = write_workload(tmp_path, code, args=[array("out", "int32", 1), scalar("n", "int32", 9)])
    _, arrays = saved(measure, cpu, path, path, preset="quick")
    assert arrays["k.out"].tolist() == arrays["k_2.out"].tolist() == [3542]


def test_a_function_keeps_the_name_that_it_reads(cpu, tmp_path):
    code = """
    int initial(void) { return __func__[0]; }
    __kernel void k(__global int *out) { out[0] = initial(); out[1] = __func__[0]; out[2] = sizeof(__FUNCTION__); }"""
    path = write_workload(tmp_path, code, args=[array("out", "int32", 3)])
    _, arrays = saved(measure, cpu, path, path, preset="quick")
    assert arrays["k.out"].tolist() == arrays["k_2.out"].tolist() == [ord("i"), ord("k"), 2]


def test_shuffles_and_votes_in_a_smaller_block(info, tmp_path):
    if info.api != "cuda":
        pytest.skip("warp functions are CUDA's")
    code = """
    #include <cooperative_groups.h>
    template <class T, int N> __global__ void k(T *out) {
        T sum = threadIdx.x + threadIdx.y * blockDim.x;
        for (int step = 16; step; step /= 2) sum += __shfl_xor_sync(~0u, sum, step);
        int odd = __syncthreads_count(threadIdx.x % 2);
        cooperative_groups::this_thread_block().sync();
        out[threadIdx.x + threadIdx.y * blockDim.x] = sum + odd * N;
    }"""
    keys = {"kernel": "k<int, 10000>", "block": [16, 4], "args": [array("out", "int32", 64)]}
    _, arrays = saved(
        measure, info, write_workload(tmp_path, code, "cuda", "a", **keys), ids_workload(tmp_path, "cuda", [3], [100])
    )
    assert arrays["a.out"].tolist() == [320_496] * 32 + [321_520] * 32


def test_a_size_param_that_is_none_of_the_params_is_named(cpu, tmp_path):
    keys = {"params": {"count": 4}, "size_param": "cont", "args": [array("out", "int32", "count")]}
    with pytest.raises(BadInput, match=r"k\.yaml: size_param: 'cont' is not a param.*count"):
        load(cpu, write_workload(tmp_path, "__kernel void k(__global int *out) { *out = 1; }", **keys))
