"""Each form of the workload format, through every experiment, against an answer worked out here."""

import shutil
import subprocess

import ml_dtypes
import numpy as np
import pytest
import yaml
from support import ROOT, array, load, load_cuda, saved, scalar, task_for, write_workload
from warplab.errors import BadInput, Refusal, WrongResult
from warplab.experiments import run
from warplab.experiments.fuse import experiment as fuse
from warplab.experiments.specialize import experiment as specialize
from warplab.experiments.trace import experiment as trace
from warplab.measure import memory


def every_experiment(info, path):
    """The arrays as each experiment saves them; fusing the workload with itself gives two sets."""
    for experiment in (run, specialize, trace):
        outcome, arrays = saved(experiment.measure, info, path, preset="quick")
        assert [row.get("warning") for rows in outcome.tables.values() for row in rows if row.get("warning")] == []
        yield arrays
    fused = saved(fuse.measure, info, path, path, preset="quick")[1]
    for prefix in (f"{path.stem}.", f"{path.stem}_2."):
        yield {name.removeprefix(prefix): values for name, values in fused.items() if name.startswith(prefix)}


def either(info, **by_api):
    return by_api[info.api]


def needs_cuda(info):
    if info.api != "cuda":
        pytest.skip("only CUDA has this")


def test_files_ranges_and_an_array_that_is_no_argument(info, tmp_path):
    np.savez_compressed(tmp_path / "data.npz", a=np.arange(8, dtype=np.int32), other=np.arange(0, 160, 10, dtype=">i4"))
    code = "\nKERNEL k(GLOBAL int *a, GLOBAL int *tail, GLOBAL short *r) { int i = THREAD(0); a[i] += tail[i] + r[i]; }"
    args = [{"name": "a", "file": "data.npz"}, {"name": "tail", "view": {"of": "whole", "offset": 5}}]
    args.append(array("r", "int16", 8, fill="random", range=[-3, -1]))
    arrays = [{"name": "whole", "file": "data.npz", "key": "other"}]
    for out in every_experiment(
        info, write_workload(tmp_path, code, info.api, dialect=True, block=[8], args=args, arrays=arrays)
    ):
        assert set(out["r"]) == {-3, -2}
        assert out["a"].tolist() == (11 * np.arange(8) + 50 + out["r"]).tolist()


def test_half_bfloat16_and_bool(info, tmp_path):
    code = either(
        info,
        cuda="""#include <cuda_fp16.h>
            #include <cuda_bf16.h>
            __global__ void k(__half *h, __nv_bfloat16 *b, bool *flags, __nv_bfloat16 factor, bool flip) {
                int i = threadIdx.x;
                h[i] = float(h[i]) * float(factor);
                b[i] = float(b[i]) * float(factor);
                flags[i] ^= flip;
            }""",
        opencl="""float widen(ushort bits) { return as_float((uint)bits << 16); }
            __kernel void k(__global half *h, __global ushort *b, __global uchar *flags, ushort factor, uchar flip) {
                int i = get_global_id(0);
                vstore_half(vload_half(i, h) * widen(factor), i, h);
                b[i] = as_uint(widen(b[i]) * widen(factor)) >> 16;
                flags[i] ^= flip;
            }""",
    )
    (tmp_path / "ref.py").write_text(
        "def reference(x, p):\n"
        "    return {k: x[k].astype(float) * float(x['factor']) for k in 'hb'} | {'flags': ~x['flags']}"
    )
    np.save(tmp_path / "b.npy", np.array([1.5, -3e20, 0.1, 7], ml_dtypes.bfloat16))
    args = [array("h", "half", 4, fill="arange"), {"name": "b", "dtype": "bfloat16", "file": "b.npy"}]
    args += [array("flags", "bool", 4, fill="arange"), scalar("factor", "bfloat16", -4), scalar("flip", "bool", True)]
    for out in every_experiment(
        info, write_workload(tmp_path, code, info.api, block=[4], args=args, reference="ref.py")
    ):
        assert out["h"].tolist() == [0, -4, -8, -12]
        np.testing.assert_allclose(out["b"], [-6, 1.2e21, -0.4, -28], rtol=2**-8)
        assert out["flags"].tolist() == [True, False, False, False]


def test_vectors_as_arrays_and_by_value(info, tmp_path):
    code = """
    KERNEL k(GLOBAL float3 *points, GLOBAL uchar4 *rest, float3 shift, int2 pair) {
        int i = THREAD(0);
        points[i].x += shift.x; points[i].y += shift.y; points[i].z += shift.z * pair.y + rest[i].w;
    }"""
    args = [array("points", "float3", 5, fill="ones"), {"name": "rest", "view": {"of": "bytes", "offset": 1}}]
    args += [scalar("shift", "float32x3", [1, 2, "n / 2"]), scalar("pair", "int2", [0, 10])]
    keys = {"args": args, "arrays": [array("bytes", "uchar4", 6, fill="arange")], "params": {"n": 6}}
    for out in every_experiment(info, write_workload(tmp_path, code, info.api, dialect=True, block=[5], **keys)):
        assert out["points"].shape == (5, either(info, cuda=3, opencl=4))
        assert out["points"][:, :3].tolist() == [[2, 3, 31 + 4 * i + 7] for i in range(5)]


TYPES = """
typedef struct { char tag; double mass; short cell[3]; float2 speed; } Body;
typedef struct { int count; Body bias; } Step;
"""
MOVE = """
KERNEL k(GLOBAL Body *bodies, Step step) {
    int i = THREAD(0);
    bodies[i].mass += step.bias.mass * step.count;
    bodies[i].speed.y += step.bias.cell[2] + bodies[i].tag;
}"""
BODY = {"tag": "int8", "mass": "double", "cell": "int16[3]", "speed": "float2"}
STEP = {"count": 3, "bias": {"tag": 0, "mass": 0.5, "cell": [0, 0, 20], "speed": 0}}


def moving(folder, api, body=BODY, step=None, bodies=None):
    (folder / "types.h").write_text(TYPES)
    args = [bodies or array("bodies", "Body", 4, fill="arange"), scalar("step", "Step", step or STEP)]
    structs = {"Body": body, "Step": {"count": "int32", "bias": "Body"}}
    return write_workload(folder, MOVE, api, dialect=True, block=[4], args=args, structs=structs, prelude="types.h")


def test_padded_structs_from_a_prelude_in_an_array_and_by_value(info, tmp_path):
    for out in every_experiment(info, moving(tmp_path, info.api)):
        assert out["bodies"].dtype.itemsize == 32
        assert out["bodies"]["mass"].tolist() == [1.5, 2.5, 3.5, 4.5]
        assert out["bodies"]["speed"].tolist() == [[2 * i, 3 * i + 21] for i in range(4)]


def test_a_packed_array_of_structs_is_moved_to_the_declared_layout(info, tmp_path):
    packed = np.zeros(4, [("tag", "i1"), ("mass", "f8"), ("cell", "i2", 3), ("speed", "f4", 2)])
    packed["tag"], packed["mass"] = [1, 2, 3, 4], 10
    np.save(tmp_path / "bodies.npy", packed)
    path = moving(tmp_path, info.api, bodies={"name": "bodies", "dtype": "Body", "file": "bodies.npy"})
    bodies = saved(run.measure, info, path)[1]["bodies"]
    assert (bodies["mass"].tolist(), bodies["speed"][:, 1].tolist()) == ([11.5] * 4, [21, 22, 23, 24])


@pytest.mark.parametrize("api", ["cuda", "opencl"])
def test_a_struct_of_another_size_than_the_compilers_is_refused(cpu, tmp_path, api):
    prepare = load_cuda if api == "cuda" else lambda path: load(cpu, path)
    with pytest.raises(BadInput, match=r"'bodies' is an array of elements of 23 bytes, .* the compiler makes 32 bytes"):
        prepare(moving(tmp_path, api, body={**BODY, "__packed__": True}))
    path = moving(tmp_path, api, step={**STEP, "extra": 0})
    path.write_text(path.read_text().replace("bias: Body", "bias: Body\n    extra: int64"))
    with pytest.raises(BadInput, match=r"'step' is a value .* of 48 bytes, .* the compiler makes 40 bytes"):
        prepare(path)


def test_an_empty_struct(info, tmp_path):
    if info.api == "opencl" and info.runs_ptx:
        pytest.skip("NVIDIA's OpenCL compiler rejects an empty struct as a parameter")
    if "+debian" in info.driver:
        pytest.skip("Debian's PoCL has assertions on, and one fails for an argument of no bytes")
    code = "\ntypedef struct {} Tag;\nKERNEL k(Tag tag, GLOBAL int *out, int n) { *out = n; }"
    args = [scalar("tag", "Tag", {}), array("out", "int32", 1), scalar("n", "int32", 7)]
    path = write_workload(tmp_path, code, info.api, dialect=True, args=args, structs={"Tag": {}})
    assert [out["out"].tolist() for out in every_experiment(info, path)] == [[7]] * 5


def test_images_and_textures_filtered_and_written(info, tmp_path):
    code = either(
        info,
        cuda="""__global__ void k(cudaTextureObject_t in, cudaTextureObject_t table, cudaSurfaceObject_t out) {
            int x = threadIdx.x, y = threadIdx.y;
            float v = tex2D<float>(in, x + 1.0f, y + 0.5f), w = tex1Dfetch<float4>(table, y).w;
            surf2Dwrite(make_float4(v, w, x, y), out, x * sizeof(float4), y);
        }""",
        opencl="""__kernel void k(read_only image2d_t in, sampler_t how,
                read_only image1d_buffer_t table, write_only image2d_t out) {
            int x = get_global_id(0), y = get_global_id(1);
            float v = read_imagef(in, how, (float2)(x + 1.0f, y + 0.5f)).x, w = read_imagef(table, y).w;
            write_imagef(out, (int2)(x, y), (float4)(v, w, x, y));
        }""",
    )
    args = [
        array("in", "float32", 3, 4, fill="arange", image={"filter": "linear"}),
        {"name": "how", "sampler": {"filter": "linear"}},
    ]
    args.append(array("table", "uchar4", 3, fill="arange", image={"over_buffer": True, "normalized_values": True}))
    args.append(array("out", "float4", 3, 4, image={"write": True}))
    expected = [[[4 * y + min(x + 0.5, 3), (4 * y + 3) / 255, x, y] for x in range(4)] for y in range(3)]
    for out in every_experiment(info, write_workload(tmp_path, code, info.api, block=[4, 3], args=args)):
        np.testing.assert_allclose(out["out"], expected, rtol=1e-6)


def test_a_volume_that_repeats(info, tmp_path):
    code = either(
        info,
        cuda="""__global__ void k(cudaTextureObject_t in, int *out) {
            out[threadIdx.x] = tex3D<int>(in, (threadIdx.x + 0.5f) / 4, 0.5f, 0.75f);
        }""",
        opencl="""__kernel void k(read_only image3d_t in, __global int *out) {
            const sampler_t how = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_REPEAT | CLK_FILTER_NEAREST;
            out[get_global_id(0)] = read_imagei(in, how, (float4)((get_global_id(0) + 0.5f) / 4, 0.5f, 0.75f, 0)).x;
        }""",
    )
    args = [
        array("in", "int32", 2, 3, 4, fill="arange", image={"address": "repeat", "normalized_coords": True}),
        array("out", "int32", 6),
    ]
    for out in every_experiment(info, write_workload(tmp_path, code, info.api, block=[6], args=args)):
        assert out["out"].tolist() == [16, 17, 18, 19, 16, 17]


SYMBOLS = """
namespace filter { __constant__ float weights[8]; }
static __constant__ int offset;
__constant__ int given[2] = {100, -200};
__device__ int tickets = -5;
__device__ float total[2];
__global__ void first(float *out) {
    out[threadIdx.x] = filter::weights[threadIdx.x] + offset + given[threadIdx.x % 2];
    atomicAdd(&tickets, 1);
    atomicAdd(&total[1], 1.0f);
}
__global__ void second(float *out) { out[threadIdx.x] += tickets * 1000 + total[1] * 10000; }
"""
SET = [
    scalar("filter::weights", "float32", [0, 1, 2, 3]),
    scalar("offset", "int32", 10),
    array("total", "float32", 2, fill=3),
]


def with_symbols(folder, symbols):
    keys = {"launches": [{"kernel": "first"}, {"kernel": "second"}], "args": [array("out", "float32", 4)]}
    return write_workload(folder, SYMBOLS, "cuda", block=[4], symbols=symbols, **keys)


def test_symbols_are_set_restored_and_shared_by_a_sequence(info, tmp_path):
    needs_cuda(info)
    for out in every_experiment(info, with_symbols(tmp_path, SET)):
        assert out["out"].tolist() == [69110, 68811, 69112, 68813]
        assert (out["total"].tolist(), out["::tickets"].view(np.int32).tolist()) == ([3, 7], [-1])


@pytest.mark.parametrize(
    ("symbols", "message"),
    [
        (SET[1:], r"symbols: first reads the __constant__ 'filter::weights' \(32 bytes\), which nothing sets"),
        ([*SET, scalar("ticket", "int32", 0)], "symbols: the source has no variable 'ticket'; did you mean 'tickets'"),
        ([*SET[::2], scalar("offset", "float32", 1)], "symbols: 'offset' holds float32, but the compiler makes it one"),
        ([*SET[::2], scalar("offset", "int16", 1)], "symbols: 'offset' has 2 bytes, but the compiler makes it 4"),
        ([*SET[:2], array("total", "float32", 3)], "symbols: 'total' has 12 bytes, but the compiler makes it 8"),
    ],
)
def test_a_symbol_that_is_unset_unknown_or_too_large(tmp_path, symbols, message):
    with pytest.raises(BadInput, match=message):
        load_cuda(with_symbols(tmp_path, symbols))


def test_an_opencl_global_variable_is_refused(cpu, tmp_path):
    code = "__global int count;\n__kernel void k() { count++; }"
    with pytest.raises(Refusal, match="cannot restore the __global variable 'count'"):
        load(cpu, write_workload(tmp_path, code, options="-cl-std=CL2.0"))


def sharing(folder, api, name, statement, fill="random"):
    code = f"\nKERNEL k(GLOBAL int *in, GLOBAL int *out) {{ int i = THREAD(0); {statement} }}"
    args = [array(f"{name}_in", "int32", 8, fill=fill, shared="input"), array("out", "int32", 8)]
    return write_workload(folder, code, api, name, dialect=True, block=[8], args=args)


def test_workloads_share_a_buffer_that_they_read_but_not_one_that_they_write(info, tmp_path):
    reader = sharing(tmp_path, info.api, "a", "out[i] = ~in[i];")
    out = saved(fuse.measure, info, reader, sharing(tmp_path, info.api, "b", "out[i] = in[7 - i];"), preset="quick")[1]
    assert out["a.a_in"].tolist() == out["b.b_in"].tolist() == (~out["a.out"]).tolist() == out["b.out"][::-1].tolist()
    undoing = [sharing(tmp_path, info.api, name, "in[i] = ~in[i]; out[i] = 1;") for name in "cd"]
    with pytest.raises(Refusal, match="c and d depend on each other: c writes the shared buffer 'input'"):
        fuse.measure(task_for(info, *undoing))
    rewriting = [sharing(tmp_path, info.api, name, "in[i] = 1; out[i] = 1;", fill="ones") for name in "fg"]
    with pytest.raises(Refusal, match="f may write the shared buffer 'input'"):
        fuse.measure(task_for(info, *rewriting, export=tmp_path / "out"))
    with pytest.raises(BadInput, match=r"shared: 'e\.e_in' and 'a\.a_in' are both 'input', but differ"):
        fuse.measure(task_for(info, reader, sharing(tmp_path, info.api, "e", "", fill="ones")))


def test_each_language_has_its_own_name_and_arguments_and_reads_the_device(info, tmp_path):
    (tmp_path / "k.cu").write_text(
        "template <class T, int N> __global__ void fill(T *out) { out[threadIdx.x] = N + UNITS; }"
    )
    (tmp_path / "k.cl").write_text(
        "__kernel void fill_cl(int n, __global int *out) { out[get_local_id(0)] = n + UNITS; }"
    )
    out = array("out", "int32", "width")
    spec = {
        "source": ["k.cu", "k.cl"],
        "params": {"width": "max(ceil_div(warp_size, 2), 3)"},
        "defines": {"UNITS": "compute_units"},
        "grid": 1,
        "block": "width",
        "cuda": {"kernel": "fill<int, min(width, 1 << 9) * 1000>", "args": [out]},
        "opencl": {
            "kernel": "fill_cl",
            "params": {"scale": 1000},
            "args": [scalar("n", "int32", "width * scale"), out],
        },
    }
    (tmp_path / "k.yaml").write_text(yaml.safe_dump(spec))
    width = 16 if info.warp_size == 32 else 3
    for arrays in every_experiment(info, tmp_path / "k.yaml"):
        assert arrays["out"].tolist() == [1000 * width + info.compute_units] * width


ELIMINATION = """
KERNEL scale_column(GLOBAL float *m, int n, int pivot) {
    int row = pivot + 1 + GLOBAL_ID(0);
    if (row < n) m[row * n + pivot] /= m[pivot * n + pivot];
}
KERNEL update(GLOBAL float *m, int n, int pivot) {
    int row = pivot + 1 + GLOBAL_ID(1), column = pivot + 1 + GLOBAL_ID(0);
    if (row < n && column < n)
        m[row * n + column] -= m[row * n + pivot] * m[pivot * n + column];
}"""


def elimination(folder, api):
    np.save(folder / "m.npy", (np.random.default_rng(0).random((6, 6)) + 6 * np.eye(6)).astype(np.float32))
    args = ["m", scalar("n", "int32", "n"), scalar("pivot", "int32", "p")]
    steps = [
        {"kernel": "scale_column", "global": "n - p - 1", "block": 4},
        {"kernel": "update", "global": ["n - p - 1"] * 2, "block": [2, 2]},
    ]
    keys = {
        "arrays": [{"name": "m", "file": "m.npy"}],
        "launches": [{"for": {"p": "n - 1"}, "args": args, "launches": steps}],
    }
    return write_workload(folder, ELIMINATION, api, dialect=True, params={"n": 6}, **keys)


def test_a_sequence_on_a_shrinking_grid_factors_a_matrix(info, tmp_path):
    path = elimination(tmp_path, info.api)
    outcome, arrays = saved(trace.measure, info, path)
    other = write_workload(
        tmp_path, "\nKERNEL k(GLOBAL int *x) { *x = 1; }", info.api, "x", True, args=[array("x", "int32", 1)]
    )
    fused = saved(fuse.measure, info, path, other, preset="quick")[1]
    for factors in (
        arrays["m"],
        fused["k.m"],
        *(saved(e.measure, info, path, preset="quick")[1]["m"] for e in (run, specialize)),
    ):
        product = (np.tril(factors, -1) + np.eye(6)) @ np.triu(factors)
        np.testing.assert_allclose(product, np.load(tmp_path / "m.npy"), rtol=1e-5)
    counts = {row["line"]: row["count"] for row in outcome.tables["trace_lines"]}
    assert (counts[3], counts[9]) == (8 + 4 * 4, 25 + 16 + 9 + 4 + 1)
    assert [(row["variant"], row["kernel"], row["launches"]) for row in outcome.tables["trace_kernels"]] == [
        (variant, kernel, 5) for variant in ("original", "counts") for kernel in ("scale_column", "update")
    ]


def test_a_source_pinned_in_git_is_fetched_once(info, tmp_path):
    if shutil.which("git") is None:
        pytest.skip("git is not installed")
    repository = tmp_path / "their code"
    (repository / "common").mkdir(parents=True)
    source = write_workload(
        repository / "src", "\n#include <value.h>\nKERNEL k(GLOBAL int *out) { *out = VALUE; }", info.api, dialect=True
    )
    name = f"src/{yaml.safe_load(source.read_text())['source']}"

    def git(*args):
        command = ["git", "-c", "user.name=test", "-c", "user.email=test@example.org", *args]
        return subprocess.run(command, cwd=repository, check=True, capture_output=True, text=True).stdout.strip()

    git("init")
    for value in (1, 2):
        (repository / "common/value.h").write_text(f"#define VALUE {value}")
        git("add", ".")
        git("commit", "-m", str(value))

    def pinned(commit, path=name):
        pin = {"git": repository.as_uri(), "commit": commit, "path": path, "include_dirs": "common"}
        return write_workload(
            tmp_path / "study", "", info.api, dialect=True, source=pin, args=[array("out", "int32", 1)]
        )

    first = git("rev-parse", "HEAD~")
    for commit, path, message in [
        ("main", name, "source: commit: 'main' is not a full"),
        ("a" * 40, name, "has no commit"),
        (first, "no" + name, "does not exist"),
    ]:
        with pytest.raises(BadInput, match=message):
            load(info, pinned(commit, path))
    shutil.rmtree(repository)
    assert [out["out"].tolist() for out in every_experiment(info, pinned(first))] == [[1]] * 5


def test_arrays_of_several_chunks_with_their_copies_in_files(info, tmp_path, monkeypatch):
    monkeypatch.setattr(memory, "_COPIES", 1 << 40)
    n = (1 << 22) + 1000
    (tmp_path / "ref.py").write_text("def reference(x, p):\n    return {'a': x['a'] + x['b'].astype(int)}")
    np.savez(tmp_path / "b.npz", (np.arange(n) % 251).astype(np.uint8))
    code = "\nKERNEL k(GLOBAL int *a, GLOBAL unsigned char *b) { a[GLOBAL_ID(0)] += b[GLOBAL_ID(0)]; }"
    args = [array("a", "int32", n, fill="arange"), {"name": "b", "file": "b.npz"}]
    path = write_workload(
        tmp_path, code, info.api, dialect=True, grid=[n // 8], block=[8], args=args, reference="ref.py"
    )
    for experiment in (run, specialize):
        out = saved(experiment.measure, info, path, preset="quick")[1]
        np.testing.assert_array_equal(out["a"], np.arange(n) + np.arange(n) % 251)


def test_an_array_past_2_to_the_31_elements(info):
    if info.kind != "GPU":
        pytest.skip("this takes minutes on a CPU; benchmarks/host_memory.py runs it there")
    (row,) = run.measure(task_for(info, ROOT / "benchmarks/large_array")).tables["run"]
    assert (row["reference"], row["warning"]) == ("matched", None)


def test_one_file_and_one_reference_of_three_lanes_serve_both_languages(info, tmp_path):
    np.save(tmp_path / "v.npy", np.arange(6, dtype=np.float32).reshape(2, 3))
    (tmp_path / "ref.py").write_text("def reference(x, p):\n    return {'v': x['v'][:, 2::-1]}")
    padding = either(info, cuda="", opencl="((GLOBAL float *)v)[3] = 9;")
    code = f"""
    KERNEL k(GLOBAL float3 *v, GLOBAL float3 *end) {{
        for (GLOBAL float3 *p = v; p != end; p++) {{ float x = (*p).x; (*p).x = (*p).z; (*p).z = x; }} {padding}
    }}"""
    args = [{"name": "v", "dtype": "float3", "file": "v.npy"}, {"name": "end", "view": {"of": "v", "offset": 2}}]
    path = write_workload(tmp_path, code, info.api, dialect=True, args=args, reference="ref.py")
    assert saved(run.measure, info, path)[1]["v"][:, :3].tolist() == [[2, 1, 0], [5, 4, 3]]


def test_an_unordered_output_is_compared_row_by_row(info, tmp_path):
    code = """
    KERNEL k(GLOBAL int *queue, GLOBAL int *count) {
        int slot = 2 * ATOMIC_ADD(count, 1);
        queue[slot] = GLOBAL_ID(0);
        queue[slot + 1] = 7 - GLOBAL_ID(0);
    }"""
    args = [array("queue", "int32", 8, 2, compare="unordered"), array("count", "int32", 1, compare=False)]
    path = write_workload(tmp_path, code, info.api, dialect=True, grid=[8], args=args, reference="ref.py")
    reference = "def reference(x, p):\n    return {{'queue': [[7 - i, {}] for i in range(8)]}}"
    (tmp_path / "ref.py").write_text(reference.format("i"))
    assert run.measure(task_for(info, path)).tables["run"][0]["reference"] == "matched"
    (tmp_path / "ref.py").write_text(reference.format("7 - i"))
    with pytest.raises(WrongResult, match="'queue' does not match"):
        run.measure(task_for(info, path))


@pytest.mark.parametrize(
    ("c_type", "given"),
    [("float3", array("a", "float32", 4, 3)), ("int", array("a", "bool", 4)), ("float", array("a", "S", 4))],
)
def test_an_array_that_would_be_read_as_garbage(cpu, tmp_path, c_type, given):
    code = f"__kernel void k(__global {c_type} *a) {{}}"
    with pytest.raises(BadInput, match="args: 'a' is an array of"):
        load(cpu, write_workload(tmp_path, code, args=[given], structs={"S": {"tag": "int8", "x": "float32"}}))


def test_a_variable_reached_through_anothers_initializer_is_restored(tmp_path):
    code = "__device__ int cells[4];\n__device__ int *pointer = cells;\n__global__ void k() { ++pointer[0]; }"
    assert [symbol.name for symbol in load_cuda(write_workload(tmp_path, code, "cuda"))[2].symbols] == ["cells"]
