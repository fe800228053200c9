"""PTX that the CUDA compiler seldom writes, through every edit, against answers worked out here."""

from dataclasses import replace

import numpy as np
import pytest
from emulated_gpu import EmulatedGpu
from fusing import Fusion
from ptx_machine import PtxMachine
from support import BRIEF, array, launch_once, load, load_cuda, scalar, write_workload
from warplab.backends.base import Kernel
from warplab.errors import Refusal
from warplab.experiments.specialize.transform import specialize_launches
from warplab.experiments.trace.accesses import Accesses
from warplab.experiments.trace.modes import DESIGNS
from warplab.instrument.filters import Filters
from warplab.measure.bench import Bench
from warplab.rewrite.facts import Facts
from warplab.rewrite.layout import BlockLayout
from warplab.rewrite.ptx.dataflow import Dataflow
from warplab.rewrite.ptx.editor import PtxEditor
from warplab.rewrite.ptx.origins import find_alignments
from warplab.rewrite.ptx.program import Program
from warplab.rewrite.teams import Role, TeamLayout
from warplab.workload.model import Geometry, Source

BLOCKS, THREADS, N = 40, 64, 7
# %t is the thread, %id its number in the grid, %from its word of `data`, and %v goes to its word of `out`.
FRAME = """{header}
{module}
.visible .entry k(.param .u64 data, .param .u64 out, .param .u32 n) {attributes}
{{ .reg .b64 %from, %to, %d<4>; .reg .b32 %t, %b, %id, %v, %r<8>; .reg .pred %p;
mov.u32 %t, %tid.x; mov.u32 %b, %ctaid.x; mad.lo.u32 %id, %b, 64, %t; mov.u32 %v, 0;
ld.param.u64 %from, [data]; mad.wide.u32 %from, %id, 4, %from; ld.param.u64 %to, [out]; mad.wide.u32 %to, %id, 4, %to;
{body}
st.global.u32 [%to], %v; ret; }}"""
HEADER = ".version 8.3 .target sm_90 .address_size 64"
ID = np.arange(BLOCKS * THREADS)
T = ID % THREADS
TILE = "mov.u32 %r0, tile; mad.lo.u32 %r1, %t, 4, %r0;"

# The module's declarations, the body, and what it leaves in `out`.
CASES = {
    "hidden registers": (
        "",
        """mov.u32 %r1, 3; { mov.u32 %v, %r1; .reg .b64 %r<2>, %r; mov.u64 %r1, 9; cvt.u32.u64 %r2, %r1; }
        ld.param.u32 %r3, [n]; div.u32 %r4, %id, %r1; mad.lo.u32 %v, %v, %r3, %r4; add.u32 %v, %v, %r2;""",
        3 * N + ID // 3 + 9,
    ),
    "a hidden parameter": (
        ".func (.param .b32 result) twice(.param .b32 x) "
        "{ .reg .b32 y; ld.param.b32 y, [x]; add.u32 y, y, y; st.param.b32 [result], y; ret; }",
        """{ .param .b32 x; .param .b32 n; st.param.b32 [x], %t; call (n), twice, (x); ld.param.b32 %v, [n]; }
        ld.param.u32 %r0, [n]; add.u32 %v, %v, %r0;""",
        2 * T + N,
    ),
    "registers named like special ones": (
        "",
        ".reg .b32 %ntid, %laneid; mov.u32 %laneid, 5; mov.u32 %ntid, 6; mad.lo.u32 %v, %laneid, %ntid, %t;",
        30 + T,
    ),
    "special registers as vectors": (
        "",
        """mov.v4.u32 {%r0, %r1, %r2, %r3}, %ctaid; mov.v4.u32 {%r4, %r5, %r6, %r7}, %ntid; mov.u32 %r1, %nctaid.r;
        mad.lo.u32 %v, %r0, %r4, %r1; add.u32 %v, %v, %r5;""",
        ID - T + BLOCKS + 1,
    ),
    "a lane of a vector as a divisor": (
        "",
        """.reg .v2 .u32 %w; mov.u32 %w.x, 3; mov.u32 %r0, 5; mov.v2.u32 %w, {%r0, %r0};
        mov.u32 %r1, %w.x; div.u32 %v, %id, %r1;""",
        ID // 5,
    ),
    "repeated labels": (
        "",
        "{ .reg .pred q; setp.lt.u32 q, %t, 9; @q bra DONE; ld.volatile.global.u32 %r0, [%from]; "
        "add.u32 %v, %v, %r0; DONE: }"
        + "{ ld.volatile.global.u32 %r0, [%from]; setp.lt.u32 %p, %t, 20; @%p bra DONE; add.u32 %v, %v, %r0; DONE: }",
        ID * (T >= 9) + ID * (T >= 20),
    ),
    "shared variables in every spelling": (
        ".shared .u32 first[64], tile[64];"
        ".func (.reg .b32 old) swap(.reg .b32 new) { .shared .u32 own[64]; .reg .b32 at, t; mov.u32 t, %tid.x;"
        "mov.u32 at, own; mad.lo.u32 at, t, 4, at; atom.shared.exch.b32 old, [at], new; ret; }",
        TILE
        + """.shared .u32 own[64]; st.shared.u32 [%r1], %id; mov.u32 %r2, first; mad.lo.u32 %r2, %t, 4, %r2;
        st.shared.u32 [%r2], 0; mov.u32 %r2, own; mad.lo.u32 %r2, %t, 4, %r2; st.shared.u32 [%r2], %t;
        call (%r3), swap, (%b); bar.sync 0; ld.shared.u32 %v, [%r2]; ld.u32 %r3, [tile+4]; add.u32 %v, %v, %r3;
        mov.u32 %r3, tile+8; ld.shared.u32 %r3, [%r3]; add.u32 %v, %v, %r3;""",
        T + 2 * (ID - T) + 3,
    ),
    "widely aligned shared memory": (
        ".shared .b8 small[4]; .shared .align 256 .u32 tile[64];",
        TILE
        + """st.shared.u32 [%r1], %id; st.shared.u8 [small], 1; bar.sync 0;
        xor.b32 %r1, %r1, 252; ld.shared.u32 %v, [%r1]; and.b32 %r0, %r0, 255; add.u32 %v, %v, %r0;""",
        ID ^ 63,
    ),
    "a copy that is never waited for": (
        ".shared .u32 tile[64];",
        TILE
        + """st.shared.u32 [%r1], %b; cp.async.wait_all; bar.sync 0; ld.shared.u32 %v, [%r1];
        cp.async.ca.shared.global [%r1], [%from], 4;""",
        ID // THREADS,
    ),
    "copies that fill in zeros": (
        ".shared .u32 tile[128];",
        TILE
        + """setp.lt.u32 %p, %t, 40; selp.u32 %r2, 4, 0, %p; selp.u64 %d0, %from, 0, %p;
        cp.async.ca.shared.global [%r1], [%d0], 4, %r2; cp.async.commit_group;
        cp.async.ca.shared.global [%r1+256], [%from], 4, %p; cp.async.commit_group;
        cp.async.wait_group 1; ld.shared.u32 %v, [%r1]; cp.async.wait_group 0; ld.shared.u32 %r3, [%r1+256];
        mad.lo.u32 %v, %r3, 2, %v;""",
        np.where(T < 40, ID, 2 * ID),
    ),
    # Each warp stores a matrix of 8 by 8 halves that count up, in rows 128 bytes apart, and loads it transposed.
    "matrices": (
        ".shared .align 16 .b8 tile[2048];",
        """mov.u32 %r0, tile; and.b32 %r1, %t, 7; mad.lo.u32 %r0, %r1, 128, %r0; shr.u32 %r1, %t, 5;
        mad.lo.u32 %r0, %r1, 1024, %r0; and.b32 %r2, %t, 31; mad.lo.u32 %r2, %r2, 0x20002, 0x10000;
        stmatrix.sync.aligned.m8n8.x1.shared.b16 [%r0], {%r2};
        ldmatrix.sync.aligned.m8n8.x1.trans.shared.b16 {%v}, [%r0];""",
        (T % 4 * 16 + T % 32 // 4) * 0x10001 + (8 << 16),
    ),
}
PARTNER = """__global__ void k(int *out) {
    __shared__ int own[65]; own[threadIdx.x] = threadIdx.x; __syncthreads(); out[threadIdx.x] = own[63 - threadIdx.x];
}"""


def text_of(body, module="", attributes="", header=HEADER):
    return FRAME.format(body=body, module=module, attributes=attributes, header=header)


def workload_of(folder, text, *more):
    args = [array("data", "uint32", ID.size, fill="arange"), array("out", "uint32", ID.size), scalar("n", "uint32", N)]
    return write_workload(folder, text, "ptx", grid=[BLOCKS], block=[THREADS], args=[*args, *more])


def partner_in(folder):
    return write_workload(folder, PARTNER, "cuda", "partner", block=[64], args=[array("out", "int32", 64)])


def editor_of(folder, *parts, **named):
    """The text need not assemble."""
    return PtxEditor(Kernel(text_of(*parts, **named), "k", Source(folder / "k.ptx", "cuda", "k")))


def merged(editor):
    return PtxEditor.merge([editor], BlockLayout.of([Geometry.of([BLOCKS], [THREADS])], 1))


def part_of(editor):
    return editor.as_part(0, Geometry.of([BLOCKS], [THREADS]), {None: 0})


@pytest.fixture
def device(any_device):
    if any_device.info.api != "cuda" or any_device.info.architecture != "sm_90":
        pytest.skip("these PTX files are for sm_90")
    return any_device


def traced(device, workload, launch, design):
    made = design((launch,), device, Filters(max_bytes=16 << 20))
    bench = Bench(device, ((launch,),), workload.arrays, BRIEF)
    bench.verify(made.plan(bench))
    made.collect(bench)
    return made


@pytest.mark.parametrize("name", CASES)
def test_every_edit_keeps_the_result(device, tmp_path, name):
    module, body, expected = CASES[name]
    path = workload_of(tmp_path, text_of(body, module))
    _, workload, launch = load(device.info, path, device)
    for own in (launch, *specialize_launches([launch], device)):
        np.testing.assert_array_equal(launch_once(device, workload.arrays, own)["out"], expected)
    for design in (DESIGNS["counts"]["needed"], Accesses):
        traced(device, workload, launch, design)
    fusion = Fusion(device.info, [path, partner_in(tmp_path)], device)
    outputs = {"0out": expected, "1out": np.arange(64)[::-1]}
    assert not fusion.check(outputs, most=1, variants=["persistent", "interleaved"])


@pytest.mark.parametrize(
    ("name", "opcode_lines", "expected"),
    [
        # Accesses, requests, sectors and conflicts of a block.
        ("copies that fill in zeros", (8, 9), {("load", "global"): (64, 3, 8, 0), ("store", "shared"): (128, 4, 0, 0)}),
        ("matrices", (9, 10), {("load", "shared"): (16, 2, 0, 14), ("store", "shared"): (16, 2, 0, 14)}),
    ],
)
def test_copies_and_rows_of_matrices_count_as_accesses(device, tmp_path, name, opcode_lines, expected):
    module, body, _ = CASES[name]
    device = EmulatedGpu() if isinstance(device, PtxMachine) else device
    _, workload, launch = load(device.info, workload_of(tmp_path, text_of(body, module)), device)
    rows = traced(device, workload, launch, Accesses).analyse()["trace_accesses"]
    for site, totals in expected.items():
        own = [row for row in rows if row["line"] in opcode_lines and (row["kind"], row["space"]) == site]
        keys = ("accesses", "requests", "sectors", "bank_conflicts")
        assert [sum(row.get(key) or 0 for row in own) for key in keys] == [BLOCKS * total for total in totals]


def test_swizzled_shared_memory_keeps_its_alignment_beside_other_variables(device, tmp_path):
    # The fence is never reached, as it is illegal in a block with half a warpgroup.
    body = TILE + "ld.param.u32 %r2, [n]; setp.ne.u32 %p, %r2, 0; @%p bra PAST; wgmma.fence.sync.aligned; PAST:"
    body += "st.shared.u32 [%r1], %t; ld.volatile.shared.u32 %v, [%r1];"
    body += "and.b32 %r0, %r0, 1023; add.u32 %v, %v, %r0;"
    text = text_of(
        body, ".extern .shared .align 16 .b8 tile[];", header=HEADER.replace(".target sm_90", "\n.target sm_90a")
    )
    path = workload_of(tmp_path, text, {"name": "tile", "local_bytes": 256})
    _, workload, launch = load(device.info, path, device)
    traced(device, workload, launch, DESIGNS["timed"]["two_pass"])
    assert not Fusion(device.info, [path, partner_in(tmp_path)], device).check({"0out": T}, variants=["concatenated"])


def test_a_hidden_register_does_not_make_a_branch_uniform(tmp_path):
    body = """mov.u32 %r0, 0; setp.eq.u32 %p, %t, 0; @%p bra JOINED; mov.u32 %r0, 1;
    JOINED: { .reg .b32 %r0; mov.u32 %r0, 0; } setp.eq.u32 %p1, %r0, 0; @%p1 bra END; mov.u32 %v, 1; END:"""
    blocks = editor_of(tmp_path, ".reg .pred %p1;" + body).basic_blocks()
    assert [block.is_uniform for block in blocks if len(block.successors) == 2] == [False, False]


@pytest.mark.parametrize(("body", "name"), [("novel.b32 %r0, %r1;", "novel"), ("mov.u32 %r0, %novel;", "%novel")])
def test_what_the_editor_does_not_know_withholds_promises_and_fusion(tmp_path, body, name):
    use = editor_of(tmp_path, body).memory_use([0, 1])
    assert use.written >= {0, 1} and all(f"`{name}`" in own for own in (use.untracked, use.placement))
    for edit in (merged, part_of):
        with pytest.raises(Refusal, match=rf"k\.ptx:7: .*`{name}`, which the PTX editor does not know"):
            edit(editor_of(tmp_path, body))
    assert len(editor_of(tmp_path, body).basic_blocks()) == 1


def test_an_unknown_instruction_may_write_any_of_its_registers(tmp_path):
    body = "mov.u32 %r0, 8; novel.b32 %r1, %r0; div.u32 %v, %id, %r0; setp.eq.u32 %p, %r0, 8; @%p ret;"
    editor = editor_of(tmp_path, body)
    values = {}
    editor.evaluator({}).run(0, values)
    assert values["%p"] is None and not editor.basic_blocks()[0].is_uniform
    assert find_alignments(Dataflow(Program(editor.finish()).entry), {})["%r0"] == 1
    editor.specialize(Facts())
    assert "div.u32" in editor.finish().code


@pytest.mark.parametrize(
    ("between", "moves"), [("", True), ("novel;", False), ("wgmma.wait_group.sync.aligned 0;", False)]
)
def test_a_load_starts_early_only_past_what_is_known_to_be_done(tmp_path, between, moves):
    editor = editor_of(tmp_path, f"sqrt.rn.f32 %r0, %r1; {between} ld.global.u32 %v, [%from];")
    editor.specialize(Facts(read_only=frozenset([0]), unrolling=(1,)))
    code = editor.finish().code
    assert (code.index("ld.global.nc") < code.index("sqrt")) == moves


def test_an_unknown_jump_or_kind_of_launch_is_refused(tmp_path):
    with pytest.raises(Refusal, match=r"k\.ptx:7: `novel END;` may jump"):
        editor_of(tmp_path, "novel END; mov.u32 %v, 1; END:").basic_blocks()
    with pytest.raises(Refusal, match=r"`\.blocksareclusters`"):
        editor_of(tmp_path, "", attributes=".reqntid 64 .reqnctapercluster 2 .blocksareclusters")


@pytest.mark.parametrize(
    ("body", "field", "word"),
    [
        ("cp.async.bulk.prefetch.tensor.1d.L2.global [%from, {%r0}];", "untracked", "tensor"),
        ("multimem.st.global.u32 [%to], %t;", "untracked", "multimem"),
        ("ldmatrix.sync.aligned.m8n8.x1.b16 {%v}, [%from];", "communication", "warp functions"),
        ("alloca.u64 %d0, 16;", "placement", "alloca"),
    ],
)
def test_what_ties_threads_or_pointers_together_is_seen(tmp_path, body, field, word):
    assert word in getattr(editor_of(tmp_path, body).memory_use([0, 1]), field)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("setmaxnreg.dec.sync.aligned.u32 40;", "registers and warps"),
        ("mov.u32 %v, %aggr_smem_size;", "size of shared"),
    ],
)
def test_what_needs_its_own_block_is_never_fused(tmp_path, body, cause):
    with pytest.raises(Refusal, match=cause):
        merged(editor_of(tmp_path, body))


def test_warps_that_move_registers_get_no_limit(tmp_path):
    editor = editor_of(tmp_path, "setmaxnreg.dec.sync.aligned.u32 40;")
    assert editor.specialize(Facts(registers=255)).facts.registers is None and ".maxnreg" not in editor.finish().code


def test_one_thread_that_polls_for_its_block_is_refused_in_a_team(tmp_path):
    body = """setp.eq.u32 %p, %t, 0; AGAIN: @%p ld.acquire.gpu.global.u32 %r0, [%from]; @%p st.shared.u32 [seen], %r0;
    bar.sync 0; ld.shared.u32 %r1, [seen]; bar.sync 0; setp.eq.u32 %p1, %r1, 0; @%p1 bra AGAIN;"""
    with pytest.raises(Refusal, match="waits for another block"):
        part_of(editor_of(tmp_path, ".reg .pred %p1;" + body, ".shared .u32 seen;"))


@pytest.mark.parametrize("header", [".version 5.0 .target sm_60 .address_size 64", ".version 7.0 .target compute_80"])
def test_older_ptx_is_fused(tmp_path, header):
    device, _, launch = load_cuda(workload_of(tmp_path, text_of("", header=header)))
    other = load_cuda(partner_in(tmp_path))[2]
    layout = BlockLayout.of([launch.geometry, other.geometry], 1)
    kernels = [PtxEditor.merge([PtxEditor(own.kernel) for own in (launch, other)], layout)]
    part = part_of(PtxEditor(launch.kernel))
    for role in (Role(128), Role(128, registers=40)):
        kernels.append(type(part).merge([part], TeamLayout((role,), True, True, 64)))
    for kernel in kernels:
        device.assemble(replace(launch, kernel=kernel))


def test_a_shuffle_with_no_mask_is_refused_where_it_cannot_stay(tmp_path):
    header = ".version 5.0 .target sm_60 .address_size 64"
    with pytest.raises(Refusal, match=r"k\.ptx:7: .* has no `\.sync`"):
        part_of(editor_of(tmp_path, "shfl.down.b32 %v, %t, 1, 31;", header=header))


def test_variables_are_read_from_lists_and_are_not_the_compilers(tmp_path):
    module = ".global .u32 a[2] = {1, 2}, b = 3, k$4; .global .u32 rows[2][2] = {{1}, {2, 3}};"
    found = {own.name: own.initial for own in editor_of(tmp_path, "", module).variables()}
    assert found.keys() == {"a", "b", "rows"} and found["rows"] is None
    assert (found["a"].tolist(), found["b"].tolist()) == ([1, 2], [3])


def test_a_fused_kernel_sees_the_size_of_its_own_dynamic_shared_memory(device, tmp_path):
    text = text_of("mov.u32 %v, %dynamic_smem_size;")
    paths = [workload_of(tmp_path / str(size), text, {"name": "tile", "local_bytes": size}) for size in (40, 1000)]
    expected = {"0out": np.full(ID.size, 40), "1out": np.full(ID.size, 1000)}
    assert not Fusion(device.info, paths, device).check(expected, most=1, variants=["persistent", "interleaved"])


def test_a_block_that_is_its_own_cluster_is_fused(tmp_path):
    body, module = "ld.relaxed.cluster.shared::cluster.u32 %v, [tile];", ".shared .u32 tile;"
    device, _, launch = load_cuda(workload_of(tmp_path, text_of(body, module)))
    device.assemble(replace(launch, kernel=merged(PtxEditor(launch.kernel))))
    for other in ({"body": "barrier.cluster.arrive;"}, {"body": "", "attributes": ".reqnctapercluster 2"}):
        with pytest.raises(Refusal, match="uses thread block clusters"):
            merged(editor_of(tmp_path, **other))
