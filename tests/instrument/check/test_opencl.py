import numpy as np
import pytest
from checking_opencl import checker_on, marked
from support import KERNELS, array, scalar
from warplab.errors import BuildError, Refusal
from warplab.instrument.check.model import Checks


@pytest.fixture(scope="module")
def check(info):
    return checker_on(info)


def assert_unchanged(checked):
    assert checked.found == set()
    plain = checked.plain_outputs()
    assert plain
    for name, values in plain.items():
        np.testing.assert_array_equal(checked.outputs[name].view(np.uint8), values.view(np.uint8), name)


@pytest.mark.parametrize("over", [0, 1])
def test_every_kind_of_access_may_reach_its_last_byte_and_no_further(check, tmp_path, over):
    code = (KERNELS / "check" / "bounds.cl").read_text()
    args = [array("a", "int32", 16, fill="arange"), array("b", "int32", 16, fill="arange")]
    args += [{"name": "view", "view": {"of": "b", "offset": 8}}, array("f", "float32", 16, fill="arange")]
    args += [array("records", "int32", 16), {"name": "nothing", "value": None}, array("fixed", "int32", 16, fill=3)]
    args += [{"name": "dynamic", "local_bytes": 16}, array("out", "int32", 64, fill=-1), scalar("over", "int32", over)]
    checked = check(tmp_path, code, args=args)
    assert not checked.report.unchecked
    if not over:
        assert_unchanged(checked)
        return
    assert checked.found == marked(code)
    # Bad loads gave zero, and the kernel ran to its end.
    out = checked.outputs["out"]
    assert not out[:14].any() and out[out != -1][-1] == np.flatnonzero(out != -1)[-1]
    named = {(f.region.name, f.index) for f in checked.report.findings if f.region}
    assert {("a", 16), ("a", -1), ("b", -1), ("table", 4), ("own", 4), ("lone", 1), ("beside", 4)} <= named
    assert ("own[1]", -1) in named


@pytest.mark.parametrize("checks", [Checks(), Checks(False, False, False, False)], ids=["all", "bounds"])
def test_odd_but_correct_code_computes_what_it_did(check, tmp_path, checks):
    code = (KERNELS / "check" / "oddities.cl").read_text()
    args = [array("out", "int32", 32), array("f", "float32", 10, fill="arange"), array("tight", "uint8", 18)]
    args += [array("links", "int64", 4), array("bodies", "float32", 16, fill="arange")]
    assert_unchanged(check(tmp_path, code, checks, args=args))


# A kernel of its own: PoCL 7.1 crashes on such a loop beside a barrier or another loop, checked or not.
@pytest.mark.parametrize("count", [6, 7, 8])
def test_a_loop_may_be_entered_in_its_middle(check, tmp_path, count):
    code = """__kernel void k(__global int *out, int count) {
        int turns = (count + 2) / 3, i = 0;
        switch (count % 3) {
            case 0: do { out[i++] = 1;
            case 2: out[i++] = 2;
            case 1: out[i++] = 3;  // fault: out_of_bounds
            } while (--turns > 0);
        }
    }"""
    checked = check(tmp_path, code, args=[array("out", "int32", 7), scalar("count", "int32", count)])
    assert checked.found == (marked(code) if count > 7 else set())
    assert checked.outputs["out"].tolist() == [*([1, 2, 3] * 3)[-count:], 0][:7]


def test_barriers_that_all_or_none_reach_are_not_reported_and_change_nothing(check, tmp_path):
    code = (KERNELS / "check" / "barriers.cl").read_text()
    checked = check(tmp_path, code, grid=[3], block=[8], args=[array("out", "int32", 24), scalar("never", "int32", 0)])
    assert checked.found == set()
    assert checked.outputs["out"].tolist() == [value for group in range(3) for value in _barriers_by_hand(group)]


def test_a_kernel_may_take_all_local_memory(check, info, tmp_path):
    code = """__kernel void k(__global int *out) {
        __local int tile[SIZE];
        const int t = get_local_id(0);
        tile[SIZE - 1 - t] = t;
        for (int i = 0; i < out[64]; i++) barrier(CLK_LOCAL_MEM_FENCE);
        out[t] = tile[SIZE - 64 + t];
        if (t < 40) barrier(CLK_LOCAL_MEM_FENCE);  // fault: barrier_divergence
    }"""
    defines, args = {"SIZE": min(info.local_bytes, 48 << 10) // 4}, [array("out", "int32", 65, fill=2)]
    checked = check(tmp_path, code, block=[64], defines=defines, args=args)
    assert checked.found == marked(code)
    assert checked.outputs["out"][:64].tolist() == list(range(64))[::-1]


def _barriers_by_hand(group):
    def neighbour(values):
        return values[t ^ 1] + 2 * (1 - values[t ^ 1] % 2)

    t = np.arange(8)
    tile = neighbour(3 * t) + 3 * t
    total = 3 * t + neighbour(tile)
    if group:
        total, tile = total + (neighbour(total) > 9) + 1, 1
    else:
        total = total + t
    total = total + tile + t + 1
    total = total + neighbour(total) + 7 * (t < 3) + [sum(range(min(own, 4))) for own in t]
    total = total if group == 2 else 2 * (total + (group == 0)) + (t == 0)
    for _ in range(2):
        total = total + neighbour(total) % 8
    return (total + 3 * (1 - t % 2) + (t != 5)).tolist()


def test_races_are_decided_by_the_bytes_touched_and_the_flags_of_barriers(check, tmp_path):
    code = """typedef struct { char tag; int first, second; } Record;
    __kernel void k(__global int4 *v, __global Record *r, __global int *g, __global int *out) {
        __local int tile[2], copied[2], early[2];
        __local Record kept;
        __local float3 point;
        const int t = get_local_id(0);
        if (t) kept.tag = 1, vstore3((float3)1, 0, (__local float *)&point);
        if (t) v[0].x = v[1].even.y, v[2].xz = 1, r->first = 1;
        else v[0].y = v[1].z, v[2].yw = 2, r->second = 2;
        if (t) v[3].xy = 1;  // fault: race
        else v[3].yz = 2;  // fault: race
        tile[t] = t;  // fault: race
        barrier(CLK_GLOBAL_MEM_FENCE);
        g[t] = tile[1 - t];  // fault: race
        barrier(CLK_LOCAL_MEM_FENCE);
        out[t] = 0;
        g[2 + t] = t;  // fault: race
        barrier(CLK_LOCAL_MEM_FENCE);
        out[t] += g[3 - t];  // fault: race
        Record whole = kept;
        out[t] += whole.tag + point.z;
        out[t] += kept.first;  // fault: uninitialized
        event_t event = async_work_group_copy(copied, g + 4, 2, 0);
        async_work_group_copy(early, g + 4, 2, event);  // fault: race
        out[t] += early[t];  // fault: race
        wait_group_events(1, &event);
        out[t] += copied[t];
        copied[t] = 2;  // fault: race
        event = async_work_group_copy(g + 6, copied, 2, 0);  // fault: race
        wait_group_events(1, &event);
    }"""
    args = [array("v", "int32", 16), array("r", "int32", 3), array("g", "int32", 8), array("out", "int32", 2)]
    assert check(tmp_path, code, block=[2], args=args).found == marked(code)


def test_a_race_across_the_turns_of_a_loop_is_found_beside_phases_that_only_read(check, tmp_path):
    code = """int other(__local int *tile) { return tile[1 - get_local_id(0)]; }  // fault: race
    __kernel void k(__global int *out) {
        __local int safe[2], late[2], counts[1];
        const int t = get_local_id(0);
        if (t) safe[0] = safe[1] = counts[0] = 0;
        for (int i = 0; i < 2; i++) {
            late[t] = i;  // fault: race
            barrier(CLK_LOCAL_MEM_FENCE);
            out[t] += safe[1 - t] + other(late) + atomic_inc(counts);
        }
    }"""
    checked = check(tmp_path, code, Checks(True, False, False, False), block=[2], args=[array("out", "int32", 2)])
    assert checked.found == marked(code)


def test_locks_and_flags_order_what_they_guard(check, tmp_path):
    code = """int peek(volatile __global int *flag) { return *flag; }
    __kernel void k(__global int *lock, __global int *sums, __global int *seen) {
        while (atomic_cmpxchg(lock, 0, 1)) {}
        mem_fence(CLK_GLOBAL_MEM_FENCE);
        ((volatile __global int *)sums)[0] += 1;
        mem_fence(CLK_GLOBAL_MEM_FENCE);
        atomic_xchg(lock, 0);
        if (get_group_id(0) == 0) {
            sums[1] = 5;
            write_mem_fence(CLK_GLOBAL_MEM_FENCE);
            *(volatile __global int *)(lock + 1) = 1;
        } else {
            while (!peek(lock + 1)) {}
            seen[get_group_id(0)] = ((volatile __global int *)sums)[1];
        }
        sums[2] = get_group_id(0);  // fault: race
    }"""
    args = [array("lock", "int32", 2), array("sums", "int32", 3), array("seen", "int32", 3)]
    checked = check(tmp_path, code, grid=[3], args=args)
    assert checked.found == marked(code)
    assert checked.outputs["sums"][0] == 3 and checked.outputs["seen"].tolist() == [0, 5, 5]


@pytest.mark.parametrize("standard", ["CL2.0", "CL3.0"])
def test_ordered_atomics_and_generic_pointers(check, tmp_path, standard):
    code = """int sum(const int *values, int n) {
        return values[0] + values[n];  // fault: out_of_bounds
    }
    __kernel void k(__global atomic_int *tickets, __global int *parts, __global int *out) {
        __local int tile[2];
        int own[2] = {1, 2}, expected = 0, group = get_group_id(0);
        tile[0] = tile[1] = 3;
        parts[group] = sum(own, 1) + sum(tile, 1) + sum(tile, 2);
        parts[2 + group] = vload2(0, tile).y;
        if (atomic_fetch_add(tickets, 1) == 1) out[0] = sum(parts, 1);
        atomic_compare_exchange_strong(tickets + 3, &expected, 1);  // fault: out_of_bounds
        atomic_store_explicit(tickets + 2, atomic_load(tickets + 2), memory_order_release, memory_scope_device);
        parts[4 + group] = 1;  // fault: race
        if (atomic_fetch_add_explicit(tickets + 1, 1, memory_order_relaxed) == 1)
            out[1] = parts[5 - group];  // fault: race
    }"""
    args = [array("tickets", "int32", 3), array("parts", "int32", 6), array("out", "int32", 2)]
    try:
        checked = check(tmp_path, code, grid=[2], args=args, options=f"-cl-std={standard}")
    except BuildError:
        pytest.skip("this driver has no generic address space")
    assert checked.found == marked(code)
    assert checked.outputs["out"][0] == 24


ENDLESS = """int spin(int n) { while (n) n |= 1; return 1 << 20; }
__kernel void k(__global int *out, int which) {
    const int t = get_local_id(0);
    if (which == 2 && t == 1) out[spin(1) - 1] = 1;
    for (int i = 0; which == 4; i++) {
        for (int j = 0; j < 100; j += which) out[get_global_id(0)]++;
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    back: if (which == 8 && t) goto back;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = 1;
}"""


@pytest.mark.parametrize(("which", "line"), [(2, 1), (4, 5), (8, 9)])
def test_a_loop_that_does_not_end_is_stopped_with_no_further_finding(check, tmp_path, which, line):
    args = [array("out", "int32", 16), scalar("which", "int32", which)]
    assert check(tmp_path, ENDLESS, loop_s=0.05, grid=[4], block=[4], args=args).found == {("timeout", line)}


def test_the_operation_that_makes_a_value_non_finite_is_found(check, tmp_path):
    code = f"""__kernel void k(__global float *x, __global half *h) {{
        const int t = get_global_id(0);
        float zero = x[t], big = 1e30f + zero, own = big, sum = {" + ".join(["zero"] * 400)};
        float4 v = (float4)(INFINITY, big, 1, NAN);
        own = fmax(own, -INFINITY) + (t > 99 ? 1.0f / 0.0f : zero), sum += v.x * 2 + v.w, v = v * 2 + sqrt(v);
        if (t == 0) x[t] = 1 / zero;  // fault: non_finite
        if (t == 1) own *= big;  // fault: non_finite
        if (t == 2) x[t] /= zero;  // fault: non_finite
        if (t == 3) v = v * big;  // fault: non_finite
        if (t == 4) v.zw = log((float2)(1, zero));  // fault: non_finite
        if (t == 5) own = (double)big * big;  // fault: non_finite
        if (t == 6) v.xy = convert_float2((double2)(big) * big);  // fault: non_finite
        if (t == 7) vstore_half(big, 0, h);  // fault: non_finite
        if (t == 8) own = dot(v.yy, v.yy);  // fault: non_finite
        x[t] = own + sum + v.y;
    }}"""
    args = [array("x", "float32", 10), array("h", "float16", 1)]
    assert check(tmp_path, code, Checks(non_finite=True), block=[10], args=args).found == marked(code)


def test_a_watch_logs_each_number_that_one_thread_moves_on_its_line(check, tmp_path):
    code = """__kernel void k(__global float2 *v, __global char *c) {
        const int t = get_global_id(0);
        int own[1] = {-7};
        v[t].yx = v[t] * own[0], c[t]--;
        c[t] = 3;
    }"""
    args = [array("v", "float32", 8, fill="arange"), array("c", "int8", 4)]
    checked = check(tmp_path, code, Checks(watched_line=4), watched_thread=(3, 0, 0), grid=[2], block=[2], args=args)
    logged = [(v.site.kind, v.region.name, v.offset_bytes, v.value) for v in checked.report.watched]
    loads = [("load", "v", 24, 6), ("load", "v", 28, 7), ("load", "own", 0, -7)]
    stores = [("store", "v", 28, -42), ("store", "v", 24, -49)]
    assert logged == [*loads, *stores, ("load", "c", 3, 0), ("store", "c", 3, -1)]


def test_what_cannot_be_checked_is_named_or_refused_at_its_line(check, tmp_path):
    args = [array("out", "int32", 1)]
    code = "__kernel void k(__global int *out) {\n *out = (int[]){1, 2}[*out + 1]; }"
    checked = check(tmp_path, code, args=args)
    assert [(place.line, what) for _, place, what in checked.report.unchecked] == [
        (2, "accesses of an object with no name")
    ]
    assert checked.outputs["out"][0] == 2
    with pytest.raises(Refusal, match=r"k\.cl:3: the OpenCL editor cannot"):
        code = "__kernel void k(__global int *out) {\n\n __builtin_choose_expr(1, out[0], out[1]) = 1; }"
        check(tmp_path, code, args=args)
    with pytest.raises((BuildError, Refusal), match=r"k\.cl:2:.*missing"):
        check(tmp_path, "__kernel void k(__global int *out) {\n *out = missing; }", args=args)


def test_a_branch_to_a_loop_before_a_barrier_is_taken_only_by_its_own_work_items(check, tmp_path):
    code = """void put(__local int *cells, int at, int n) { for (int i = 0; i < n; i++) cells[at + 16 * i] = at; }
    void steps(__local int *cells, __global int *out, int n, int turns) {
        int t = get_local_id(0), edge = t < 3 ? 8 + t : 0;
        for (int turn = 0; turn < turns; turn++) {
            put(cells, t, n);
            if (t < 3) put(cells, edge, n);
            barrier(CLK_LOCAL_MEM_FENCE);
            out[t] += cells[7 - t];
            barrier(CLK_LOCAL_MEM_FENCE);
        }
    }
    __kernel void k(__global int *out, int n) { __local int cells[64]; steps(cells, out, n, 2); }"""
    checked = check(tmp_path, code, block=[8], args=[array("out", "int32", 8), scalar("n", "int32", 3)])
    assert not checked.found and checked.outputs["out"].tolist() == list(range(14, -1, -2))


def test_a_race_is_found_among_more_accesses_than_are_inlined(check, tmp_path):
    code = f"""int sum(__local int *cells) {{ return {" + ".join(f"cells[{i}]" for i in range(8))}; }}
    __kernel void k(__global int *out) {{
        __local int cells[8];
        cells[get_local_id(0)] = get_local_id(0);
        barrier(CLK_LOCAL_MEM_FENCE);
        out[get_local_id(0) / 2] = get_local_id(0) + {" + ".join(["sum(cells)"] * 9)};  // fault: race
    }}"""
    assert check(tmp_path, code, block=[8], args=[array("out", "int32", 4)]).found == marked(code)
