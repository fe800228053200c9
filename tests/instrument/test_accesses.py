"""Memory accesses by site, and probes of a user's own."""

import re
from dataclasses import replace

import numpy as np
import pytest
from support import BRIEF, KERNELS, ROOT, array, launch_once, load, load_cuda, scalar, write_workload
from warplab.errors import BadInput
from warplab.experiments.trace.accesses import Accesses
from warplab.experiments.trace.own_probe import Probed
from warplab.instrument.accesses.sums import AccessSums
from warplab.instrument.filters import Filters
from warplab.instrument.own_probe import OwnProbe
from warplab.instrument.probes import TemplateProbe
from warplab.measure.bench import Bench
from warplab.rewrite.editors import open_editor, open_for_probes
from warplab.workload.model import Array

STRIDED = """
    KERNEL k(GLOBAL int *data, GLOBAL int *out, int stride) {
        SHARED int tile[2048];
        int t = THREAD(0);
        tile[t * stride] = data[GLOBAL_ID(0) * stride];
        BARRIER();
        if (t < 40)
            out[GLOBAL_ID(0)] = tile[t / 2 * stride];
    }"""


def strided(folder, api, stride):
    args = [array("data", "int32", 4096, fill="arange"), array("out", "int32", 128), scalar("stride", "int32", stride)]
    return write_workload(folder, STRIDED, api, dialect=True, grid=[2], block=[64], args=args)


def tables(info, path, design, *more, **filters):
    device, workload, launch = load(info, path)
    made = design((launch,), device, Filters(**filters), *more)
    bench = Bench(device, ((launch,),), workload.arrays, BRIEF)
    bench.verify(made.plan(bench))
    made.collect(bench)
    return made.analyse()


def heat(found, argument):
    return [row["accesses"] for row in found["trace_heat"] if row["argument"] == argument]


def example(info):
    return ROOT / "kernels/probes" / ("store_offsets.ptx.jinja" if info.runs_ptx else "store_offsets.cl.jinja")


@pytest.mark.parametrize(("stride", "sectors", "ways"), [(1, 4, 1), (2, 8, 2), (32, 32, 32)])
def test_sectors_conflicts_and_heat_of_a_stride(info, tmp_path, stride, sectors, ways):
    if stride == 1 and not info.runs_ptx:
        pytest.skip("without warps, one stride is like another")
    found = tables(info, strided(tmp_path, info.api, stride), Accesses)
    rows = {(row["line"], row["kind"], row["space"]): row for row in found["trace_accesses"]}
    sites = [(5, "load", "global"), (5, "store", "shared"), (8, "load", "shared"), (8, "store", "global")]
    assert {site: row["accesses"] for site, row in rows.items()} == dict(zip(sites, (128, 128, 80, 80), strict=True))
    data, out = heat(found, "data"), heat(found, "out")
    assert data == np.bincount(np.arange(128) * stride // 128, minlength=32).tolist()
    assert (found["trace_heat"][-1]["bin_bytes"], out) == (16, 2 * ([4] * 10 + [0] * 6))
    if info.runs_ptx:
        assert [rows[site]["requests"] for site in sites] == [4, 4, 4, 4]
        assert (rows[sites[0]]["sectors_per_request"], rows[sites[3]]["sectors"]) == (sectors, 10)
        # Two threads that read one word share it: 16 words for the first warp of a block, and 4 for the second.
        assert [rows[site]["bank_conflicts"] for site in sites[1:3]] == [4 * (ways - 1), 2 * (15 + 3) * (stride == 32)]


@pytest.mark.parametrize(
    ("grid", "blocks_by_row"),
    [([1], [1]), ([3], [1, 1, 1, 0]), ([20, 15], [2] * 44 + [1] * 212)],
    ids=("1", "3", "300"),
)
def test_thread_blocks_spread_their_sums_over_the_rows(any_device, tmp_path, grid, blocks_by_row):
    code = "\nKERNEL k(GLOBAL int *data) { data[THREAD(0)] = 7; }"
    args = [array("data", "int32", 2)]
    path = write_workload(tmp_path, code, any_device.info.api, dialect=True, grid=grid, block=[2], args=args)
    device, workload, launch = load(any_device.info, path, any_device)
    sums = AccessSums(open_for_probes(launch.kernel, device), launch, Filters())
    arrays = {**workload.arrays, "sums": sums.initial_table(launch, {"data": 8})}
    table = launch_once(device, arrays, launch.instrumented(sums.kernel, "sums"))["sums"]
    rows = table[: sums.cleared_bytes // 8].reshape(len(blocks_by_row), -1)
    assert rows[:, 0].tolist() == [2 * blocks for blocks in blocks_by_row]
    assert [totals["accesses"] for _, totals in sums.by_site(table)] == [2 * np.prod(grid)]
    assert sums.heat(table).sum() == 2 * np.prod(grid)


def test_wide_and_generic_accesses_in_a_helper(info, tmp_path):
    if info.api != "cuda":
        pytest.skip("only CUDA has generic addresses")
    code = """
    HELPER float4 get(const float4 *from, int i) { return from[i]; }
    KERNEL k(float4 *data, int stride) {
        __shared__ float4 tile[64];
        tile[THREAD(0) * stride] = get(data, THREAD(0));
        BARRIER();
        data[THREAD(0)] = get(tile, (31 - THREAD(0)) * stride);
    }"""
    args = [array("data", "float32", 128, fill="arange"), scalar("stride", "int32", 2)]
    found = tables(info, write_workload(tmp_path, code, "cuda", dialect=True, block=[32], args=args), Accesses)
    helper = next(row for row in found["trace_accesses"] if row["line"] == 2)
    # Each quarter of the warp needs two passes.
    assert [helper[key] for key in ("space", "bytes", "requests", "sectors", "bank_conflicts")] == [
        "generic",
        16,
        2,
        16,
        4,
    ]
    assert heat(found, "data") == [2] * 32


def test_every_form_of_access_in_opencl_c(cpu, tmp_path):
    text = (KERNELS / "accesses.cl").read_text()
    args = [array("data", "int32", 32, fill="arange"), array("entries", "uint8", 8 * 48), array("reals", "float32", 32)]
    path = write_workload(tmp_path, text, block=[8], args=[*args, {"name": "tile", "local_bytes": 16}])
    device, _, launch = load(cpu, path)
    listed = [f"{a.location.line} {a.kind} {a.space} {a.nbytes}" for a in open_editor(launch.kernel, device).accesses()]
    lines = enumerate(text.splitlines(), start=1)
    assert listed == [f"{n} {own}" for n, line in lines for own in re.findall(r"(?<=[/,] )\w+ \w+ \d+", line)]
    found = tables(cpu, path, Accesses, lines=(range(13, 22),))
    assert [sum(heat(found, name)) for name in ("data", "entries", "reals")] == [32, 32, 16]
    assert heat(found, "reals") == [1, 0] * 16


def test_the_accesses_of_ptx_are_listed_and_their_probes_assemble(tmp_path):
    code = """.version 8.0\n.target sm_90\n.address_size 64\n.const .u32 c[2] = {1, 2};\n.global .u32 g;
    .visible .entry k(.param .u64 data) {
        .reg .b32 %r<4>; .reg .b64 %at; .reg .pred %p; .shared .align 16 .b8 tile[64]; .local .u16 own;
        ld.param.u64 %at, [data]; mov.u32 %r0, tile; setp.eq.u32 %p, %r0, 9;
        @!%p ld.global.nc.L2::128B.v2.u32 {%r1, %r2}, [%at+-8];
        st.shared::cta.v2.b32 [%r0+8], {%r1, %r2};
        ld.const.u32 %r3, [c+4]; st.local.u16 [own], 1; atom.add.u32 %r3, [g], %r3;
        red.global.add.noftz.bf16x2 [%at], %r3;
        cp.async.ca.shared.global [%r0], [%at], 4; prefetch.global.L2 [%at];
        cp.async.bulk.global.shared::cta.bulk_group [%at], [%r0], 16;
        ret; }"""
    device, _, launch = load_cuda(write_workload(tmp_path, code, "ptx", args=[array("data", "int32", 4)]))
    assert [f"{a.kind} {a.space} {a.nbytes}" for a in open_editor(launch.kernel, device).accesses()] == [
        *("load global 8", "store shared 8", "load constant 4", "store private 2", "atomic generic 4"),
        *("atomic global 4", "load global 4", "store shared 4", "update global 0"),
    ]
    sums = AccessSums(open_editor(launch.kernel, device), launch, Filters())
    probe = OwnProbe(example(device.info), launch, Filters())
    for kernel in (sums.kernel, probe.instrument(open_editor(launch.kernel, device))):
        device.assemble(replace(launch, kernel=kernel))
    assert [access.text[:8] for access in sums.unprobed] == ["cp.async"]


def test_an_access_goes_where_its_probe_sends_it(info, tmp_path):
    code = "\nKERNEL k(GLOBAL int *data) { data[THREAD(0)] = 7; }"
    path = write_workload(tmp_path, code, info.api, dialect=True, block=[2], args=[array("data", "int32", 4)])
    device, workload, launch = load(info, path)
    move = "add.u64 %warplab_address, %warplab_address, 4;" if info.runs_ptx else "warplab_address++;"
    (tmp_path / "move.jinja").write_text(f"{{% macro access(access) %}}{move}{{% endmacro %}}")
    editor = open_for_probes(launch.kernel, device)
    editor.insert_probe(TemplateProbe(tmp_path / "move.jinja"))
    arrays = {**workload.arrays, "table": Array.of(np.zeros(1, np.uint64))}
    assert launch_once(device, arrays, launch.instrumented(editor.finish(), "table"))["data"].tolist() == [0, 7, 7, 0]


def test_the_example_probe_finds_where_stores_begin(info, tmp_path):
    rows = tables(info, strided(tmp_path, info.api, 1), Probed, example(info), blocks=range(1, 2))["trace_probe"]
    assert [(row["word"], row["value"]) for row in rows] == [(4 * i, 2 if i < 8 else 1) for i in range(32)]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("p.txt", "", "must end in .ptx.jinja or .cl.jinja"),
        ("p.cl.jinja", "{% macro visit(b) %}{% endmacro %}", "needs a line such as"),
        ("p.cl.jinja", "{% set words = 1 %}{% macro vist(b) %}{% endmacro %}", "did you mean 'visit'"),
        ("p.cl.jinja", "{% set words = 1 %}\n{% macro visit(b) %}{% if %}", "p.cl.jinja:2: Expected an expression"),
        ("p.cl.jinja", "{% set words = 1 %}{% macro visit(b) %}\n\n{{ b.size }}{% endmacro %}", "jinja:3: .*'size'"),
        ("p.cl.jinja", "{% set words = 1 %}{% macro visit(b) %}nonsense;{% endmacro %}", "(?s)this probe.*nonsense"),
        ("p.ptx.jinja", "{% set words = 1 %}{% macro visit(b) %}{% endmacro %}", "must be a .cl.jinja file"),
    ],
)
def test_a_mistake_in_a_probe_is_named(cpu, tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(BadInput, match=message):
        tables(cpu, strided(tmp_path, "opencl", 1), Probed, tmp_path / name)


def test_a_probe_may_have_comments_and_names_of_its_own(info, tmp_path):
    declaration = ".reg .b64 %own; mov.u64 %own, 1;" if info.runs_ptx else "ulong own = 1;"
    own = "%own" if info.runs_ptx else "own"
    path = tmp_path / f"p.{'ptx' if info.runs_ptx else 'cl'}.jinja"
    path.write_text(
        f"""{{% set words = 3 %}}
        {{% macro begin(blocks) %}}// Nothing.{{% endmacro %}}
        {{% macro visit(block) %}}{declaration} // One.
            {{{{ add(block.index and 3, "{own}") }}}}{{% endmacro %}}
        {{% macro access(access) %}}// Stores.
            {{{{ add(1, (access.kind == "store") | int) }}}} // Done.{{% endmacro %}}
        {{% macro end(blocks) %}}{{{{ add(2) }}}} // Done.{{% endmacro %}}"""
    )
    code = "\nKERNEL k(GLOBAL volatile int *data) { int a = data[0]; while (data[0]) data[1] = a; data[2] = a; }"
    workload = write_workload(tmp_path, code, info.api, dialect=True, block=[5], args=[array("data", "int32", 3)])
    assert tables(info, workload, Probed, path)["trace_probe"] == [{"word": word, "value": 5} for word in range(3)]
