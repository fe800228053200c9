"""Derived counts against a plain simulation of threads and warps, and the arithmetic that foresees branches."""

import math
import operator
import re
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from emulated_gpu import EmulatedGpu
from hypothesis import given, settings
from hypothesis import strategies as st
from jumping import Step, graphs, walk, write_jumping
from support import BRIEF, WORKLOADS, array, load, load_cuda, scalar, write_workload
from warplab.backends.discovery import open_device
from warplab.experiments.trace.counts import Counts
from warplab.instrument.counts.counters import EdgeCounters
from warplab.instrument.counts.derivation import FORESEEN, LAUNCHED, needed_edges
from warplab.instrument.counts.foresight import foresee
from warplab.instrument.filters import Filters
from warplab.measure.bench import Bench
from warplab.rewrite.editors import open_editor
from warplab.rewrite.ptx.evaluate import Evaluator
from warplab.rewrite.ptx.parser import parse_module

HEAD = ".version 7.0\n.target sm_80\n.address_size 64\n"
# Loops whose trips differ by thread, one in another, and four branches within them.
BUSY = [Step("thread", 2), Step("always", 8), Step("thread", 4), Step("thread", 5), Step("thread", 4)]
BUSY += [Step("thread", 7), Step("block", 7), Step("thread", 2)]


def jumping(folder, device, steps, grid, block, by_id=False, by_lane=False):
    """The workload, its launch, and the steps that each thread runs.

    With `by_id`, no branch depends on memory. With `by_lane`, a `block` step jumps by the thread's id.
    """
    path, states = write_jumping(folder, device.info.api, steps, grid, block)
    if device.info.api == "cuda":
        code = path.with_suffix(".ptx").read_text()
        code = re.sub(r"(add.u32 %x\d+), %b,", r"\1, %t,", code) if by_lane else code
        if by_id:
            code = code.replace("ld.global.u32 %state, [%at]", "mul.lo.u32 %state, %t, 2654435761")
            states = np.arange(len(states), dtype=np.uint32) * np.uint32(2654435761)
        path.with_suffix(".ptx").write_text(code)
    ran = [
        walk(steps, thread // (1 if by_lane else math.prod(block)), int(state))[0]
        for thread, state in enumerate(states)
    ]
    return *load(device.info, path, device)[1:], ran


def counted(device, workload, launch, design="needed", **filters):
    counts = Counts((launch,), device, Filters(**filters), design)
    bench = Bench(device, ((launch,),), workload.arrays, BRIEF)
    bench.verify(counts.plan(bench))
    return counts, counts.collect(bench)


def joining_place(blocks, branch):
    """By trial: of the blocks without which the end cannot be reached, the one that every path meets first."""

    def reaches(start, goal, without):
        found = list(blocks[start].successors)
        for index in found:
            found += [b for b in blocks[index].successors if b not in found] if index not in (without, -1) else []
        return goal in found

    musts = [index for index in range(len(blocks)) if index != branch and not reaches(branch, -1, index)]
    return next((a for a in musts if not any(reaches(branch, b, a) for b in musts if b != a)), -1)


def run_warp(blocks, paths):
    """With a stack of diverged groups. Returns the blocks that the warp ran, and the lanes that took each edge."""
    rest, visits, taken = [iter([*path[1:], -1]) for path in paths], Counter(), []
    joins = [joining_place(blocks, index) for index in range(len(blocks))]

    def run(index, stop, lanes):
        while index not in (stop, -1):
            visits[index] += 1
            targets = {lane: next(rest[lane]) for lane in lanes}
            sides = {target: [lane for lane in lanes if targets[lane] == target] for target in set(targets.values())}
            taken.extend(((index, target), own) for target, own in sides.items())
            assert len(sides) == 1 or not blocks[index].is_uniform
            for target, own in sides.items() if len(sides) > 1 else ():
                run(target, joins[index], own)
            index = joins[index] if len(sides) > 1 else next(iter(sides))

    run(0, -1, range(len(paths)))
    return visits, taken


@settings(max_examples=120)
@given(graphs(), st.booleans(), st.booleans(), st.booleans())
def test_threads_and_warps_follow_from_the_chosen_edges(tmp_path_factory, steps, by_id, by_lane, foresees):
    device = EmulatedGpu()
    _, launch, ran = jumping(tmp_path_factory.mktemp("graph"), device, steps, [2, 1], [12, 3], by_id, by_lane)
    editor = open_editor(launch.kernel, device)
    blocks, foresight = editor.basic_blocks(), foresee(editor, [launch], range(2)) if foresees else None
    derivation = needed_edges(blocks, foresight and foresight.runs)
    paths = [[0, *(step + 1 for step in own), len(steps) + 1] for own in ran]
    threads, warps, by_threads, by_warps = Counter(), Counter(), Counter({LAUNCHED: 72}), Counter({LAUNCHED: 4})
    for warp in (paths[:32], paths[32:36], paths[36:68], paths[68:]):
        visits, taken = run_warp(blocks, warp)
        threads.update(index for path in warp for index in path)
        warps.update(visits)
        for number, (edge, kind) in enumerate(derivation.sites):
            groups = [lanes for own, lanes in taken if own == edge]
            by_lane = Counter(lane for lanes in groups for lane in lanes)
            most = max(by_lane.values(), default=0)
            by_threads[number] += by_lane.total()
            by_warps[number] += {"once": min(most, 1), "most": most, "voted": len(groups)}[kind]
    for index in range(len(blocks)) if foresight else ():
        by_threads[FORESEEN - index], by_warps[FORESEEN - index] = foresight.threads[index], foresight.warps[index]
    for known, expected in ((by_threads, threads), (by_warps, warps)):
        derived = [sum(factor * known[term] for term, factor in own.items()) for own in derivation.sums]
        assert derived == [expected[index] for index in range(len(blocks))]
    assert not (by_id and foresees and derivation.sites)


@settings(max_examples=12)
@given(graphs(), st.sampled_from([[32], [5, 7]]), st.sampled_from(["needed", "edges", "every_block"]))
def test_the_probes_count_any_graph(tmp_path_factory, steps, block, design):
    device = EmulatedGpu()
    workload, launch, ran = jumping(tmp_path_factory.mktemp("graph"), device, steps, [2], block)
    expected = Counter(step for own in ran for step in own)
    rows = counted(device, workload, launch, design)[0].block_rows()
    assert [row["count"] for row in rows[1:-1]] == [expected[step] for step in range(len(steps))]


@settings(max_examples=4)
@given(graphs())
def test_few_counters_in_opencl_c_count_any_graph(cpu, tmp_path_factory, steps):
    device = open_device(cpu)
    workload, launch, ran = jumping(tmp_path_factory.mktemp("graph"), device, steps, [3], [5])
    expected = Counter(step for own in ran for step in own)
    lines = {row["line"]: row["count"] for row in counted(device, workload, launch)[0].line_rows()}
    assert [lines[step + 2] for step in range(len(steps))] == [expected[step] for step in range(len(steps))]


@pytest.fixture(params=["emulated", "gpu-cuda"])
def gpu(request, present):
    found = [info for info in present if info.api == "cuda"]
    return EmulatedGpu() if request.param == "emulated" else open_device(found[0]) if found else pytest.skip("no GPU")


@pytest.mark.parametrize("design", ["needed", "edges", "every_block"])
def test_a_sample_of_the_blocks_of_a_3d_grid(gpu, tmp_path, design):
    workload, launch, ran = jumping(tmp_path, gpu, BUSY, [2, 2, 2], [4, 3, 3])
    expected = Counter(step for block in (1, 4, 7) for own in ran[36 * block :][:36] for step in own)
    rows = counted(gpu, workload, launch, design, blocks=range(1, 99), sample=3)[0].block_rows()
    assert [row["count"] for row in rows[1:-1]] == [expected[step] for step in range(len(BUSY))]
    assert (rows[0]["count"], rows[0]["warps"]) == (108, 6)


@pytest.mark.parametrize(("threads", "most"), [(32, 9), (35, 9), (2, 2100)])
@pytest.mark.parametrize("design", ["needed", "every_block"])
def test_warps_in_loops_whose_trips_differ_and_outgrow_packed_counters(gpu, tmp_path, design, threads, most):
    if most > 99 and design == "every_block":
        pytest.skip("its counters are not packed")
    code = """.visible .entry k(.param .u64 trips) {
        .reg .b32 %i, %n, %x; .reg .b64 %at; .reg .pred %odd, %third, %more;
        mov.u32 %i, %tid.x; ld.param.u64 %at, [trips]; cvta.to.global.u64 %at, %at; mad.wide.u32 %at, %i, 4, %at;
        ld.global.u32 %n, [%at]; mov.u32 %i, 0; and.b32 %x, %n, 1; setp.eq.u32 %odd, %x, 1;
        $loop: add.u32 %i, %i, 1; @!%odd bra $even;
        add.u32 %x, %x, 1;
        $even: .reg .b32 %y; add.u32 %y, %i, %n; rem.u32 %y, %y, 3; setp.eq.u32 %third, %y, 0; @!%third bra $next;
        add.u32 %x, %x, 2;
        $next: setp.lt.u32 %more, %i, %n; @%more bra $loop;
        st.global.u32 [%at], %x; ret; }"""
    trips = [most - lane % 7 for lane in range(threads)]
    np.save(tmp_path / "trips.npy", np.array(trips, np.uint32))
    path = write_workload(tmp_path, HEAD + code, "ptx", block=[threads], args=[{"name": "trips", "file": "trips.npy"}])
    counts, collected = counted(gpu, *load(gpu.info, path, gpu)[1:], design)
    turns = [(lane // 32, i, n) for lane, n in enumerate(trips) for i in range(1, n + 1)]
    visits = [turns, [t for t in turns if t[2] % 2], turns, [t for t in turns if (t[1] + t[2]) % 3 == 0], turns]
    assert [(row["count"], row["warps"]) for row in counts.block_rows()[1:-1]] == [
        (len(own), len({turn[:2] for turn in own})) for own in visits
    ]
    assert collected.note is None or (isinstance(gpu, EmulatedGpu) and most > 99)


def test_a_jump_table_and_one_label_in_two_scopes(gpu, tmp_path):
    code = """.visible .entry k(.param .u64 data) {
        .reg .b32 %t, %v; .reg .b64 %at; .reg .pred %p;
        mov.u32 %t, %tid.x; ld.param.u64 %at, [data]; cvta.to.global.u64 %at, %at; mad.wide.u32 %at, %t, 4, %at;
        ld.global.u32 %v, [%at]; rem.u32 %t, %v, 4;
        $table: .branchtargets $a, $b, $a, $c; brx.idx %t, $table;
        $a: { setp.lt.u32 %p, %v, 9; @%p bra $skip; add.u32 %v, %v, 100; $skip: add.u32 %v, %v, 1; }
        $b: { setp.lt.u32 %p, %v, 20; @%p bra $skip; add.u32 %v, %v, 200; $skip: add.u32 %v, %v, 1; }
        $c: st.global.u32 [%at], %v; ret; }"""
    path = write_workload(tmp_path, HEAD + code, "ptx", block=[32], args=[array("data", "uint32", 32, fill="arange")])
    device, workload, launch = load_cuda(path)
    editor = open_editor(launch.kernel, device)
    assert [block.successors for block in editor.basic_blocks()][:5] == [(1, 4, 1, 7), (3, 2), (3,), (4,), (6, 5)]
    device.assemble(replace(launch, kernel=EdgeCounters(editor, launch, range(1)).kernel))
    rows = counted(gpu, workload, launch)[0].block_rows()
    assert [row["count"] for row in rows] == [32, 16, 11, 16, 24, 14, 24, 32]


def test_the_launch_alone_gives_counts_past_32_bits(tmp_path):
    code = """
    KERNEL k(GLOBAL float *out, int width, int trips) {
        int x = GLOBAL_ID(0);
        if (x >= width) return;
        float sum = 0;
        #pragma unroll 1
        for (int i = 0; i < trips; i++) sum += out[i];
        out[x] = sum;
    }"""
    args = [array("out", "float32", 1000), scalar("width", "int32", 1000), scalar("trips", "int32", 900)]
    path = write_workload(tmp_path, code, "cuda", dialect=True, grid=[8, 60000], block=[128], args=args)
    device, _, launch = load_cuda(path)
    editor, chosen = open_editor(launch.kernel, device), range(launch.geometry.blocks)
    counters = EdgeCounters(editor, launch, chosen, 1, foresee(editor, [launch], chosen))
    assert counters.kernel == launch.kernel
    assert max(counters.block_counts(np.zeros(counters.table_shape, np.uint64))) == (
        1000 * 60000 * 900,
        32 * 60000 * 900,
    )


def _signed(value, bits):
    return (value + 2 ** (bits - 1)) % 2**bits - 2 ** (bits - 1)


_OPERATIONS = {
    **{"add": operator.add, "sub": operator.sub, "mul.lo": operator.mul, "min": min, "max": max},
    "div": lambda a, b: abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1),
    "rem": operator.mod,
    "shr": lambda a, b: a >> min(b % 2**32, 64),
    "setp.lt": operator.lt,
    "mul.wide": operator.mul,
    "mul.hi": operator.mul,
}


@settings(max_examples=400)
@given(st.sampled_from(list(_OPERATIONS)), st.sampled_from("su"), st.sampled_from([16, 32, 64]), st.data())
def test_foreseen_arithmetic_is_that_of_python(operation, sign, bits, data):
    numbers = st.integers(0, 2**bits - 1) | st.sampled_from([1, 31, 32, 33, 64, 2 ** (bits - 1), 2**bits - 1])
    words = [data.draw(numbers) for _ in range(2)]
    code = f".entry k() {{ {operation}.{sign}{bits} %p, {words[0]}, {words[1]}; @%p bra $end; $end: ret; }}"
    (entry,) = parse_module(code).functions
    values = {}
    with np.errstate(all="ignore"):
        Evaluator(entry, [entry.instructions[:2]], {}).run(0, values)
    a, b = (_signed(word, bits) if sign == "s" else word for word in words)
    if values["%p"] is None:
        assert b == 0 or (operation == "rem" and min(a, b) < 0) or (operation.startswith("mul.") and bits == 64)
        return
    expected = _OPERATIONS[operation](a, words[1] if operation == "shr" else b) >> bits * (operation == "mul.hi")
    width = 2 * bits if operation == "mul.wide" else bits
    assert int(values["%p"]) % 2**width == expected % 2**width


@pytest.mark.parametrize("workload", WORKLOADS, ids=lambda path: path.name)
def test_derived_counts_equal_those_of_every_block(info, workload):
    if not info.runs_ptx:
        pytest.skip("it takes too long on a CPU")
    device, loaded, launch = load(info, workload)
    counts = {name: Counts((launch,), device, Filters(), name) for name in ("needed", "edges", "every_block")}
    bench = Bench(device, ((launch,),), loaded.arrays, BRIEF)
    for design in counts.values():
        bench.verify(design.plan(bench))
        assert "every block" not in (design.collect(bench).note or "")
    needed, edges, every = ([*map(tuple, design.counts.values())] for design in counts.values())
    # Which thread of bfs wins a vertex is a race.
    np.testing.assert_allclose([needed, edges], [every, every], rtol=0.03 if workload.name == "bfs" else 0)
