import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from ids_kernel import expected_ids, ids_workload
from support import array, launch_once, load, saved, scalar, specialize_launch, write_workload
from warplab.backends.discovery import open_device
from warplab.experiments.specialize.experiment import measure
from warplab.experiments.specialize.transform import Transformations, specialize_launches, specialize_with_notes
from warplab.workload.model import Geometry, Scalar

SCALARS = [
    ("float", "float32", 0.0),
    ("float", "float32", -0.0),
    ("float", "float32", float("nan")),
    ("float", "float32", 1e-45),
    ("float", "float32", 0.1),
    ("double", "float64", -1 / 3),
    ("int", "int32", -(2**31)),
    ("int", "int32", 1),
    ("unsigned", "uint32", 2**32 - 1),
    ("long", "int64", -(2**63)),
    ("unsigned long", "uint64", 2**64 - 1),
    ("short", "int16", -2),
    ("unsigned short", "uint16", 65535),
    ("signed char", "int8", -128),
    ("unsigned char", "uint8", 200),
]


def test_scalars_are_bound_bit_for_bit_and_no_longer_read(info, tmp_path):
    params = ", ".join(f"GLOBAL {c} *out{i}, const {c} v{i}" for i, (c, _, _) in enumerate(SCALARS))
    body = " ".join(f"*out{i} = v{i};" for i in range(len(SCALARS)))
    args = [a for i, (_, t, v) in enumerate(SCALARS) for a in (array(f"out{i}", t, 1, fill=3), scalar(f"v{i}", t, v))]
    code = f"\nKERNEL k({params}, GLOBAL long *wide) {{ {body} *wide = (long)v11 + v13 + v14; }}"
    path = write_workload(tmp_path, code, info.api, dialect=True, args=[*args, array("wide", "int64", 1)])
    device, workload, launch = load(info, path)
    bound = specialize_launch(launch, device)
    decoys = tuple(Scalar.of(a.name, a.dtype.type(9)) if isinstance(a, Scalar) else a for a in bound.args)
    outputs = launch_once(device, workload.arrays, replace(bound, args=decoys))
    for i, (_, dtype, value) in enumerate(SCALARS):
        assert outputs[f"out{i}"].tobytes() == np.array(value, dtype).tobytes(), (dtype, value)
    assert outputs["wide"].tolist() == [-2 - 128 + 200]


def test_a_parameter_that_is_assigned_to_and_a_zero_divisor_not_used(info, tmp_path):
    code = """
    KERNEL k(GLOBAL int *out, int n, int divisor) {
        while (n > 0) out[0] += n--;
        if (out[1] == 7) out[0] /= divisor;
    }"""
    args = [array("out", "int32", 2), scalar("n", "int32", 4), scalar("divisor", "int32", 0)]
    _, arrays = saved(measure, info, write_workload(tmp_path, code, info.api, dialect=True, args=args))
    assert arrays["out"].tolist() == [10, 0]


def test_a_struct_and_a_vector_are_bound_field_by_field(info, tmp_path):
    code = """
    typedef struct { char tag; double mass; short cell[3]; } Body;
    KERNEL k(GLOBAL double *out, Body body, const float4 v) {
        body.cell[0] += 1;
        out[0] = body.tag; out[1] = body.mass; out[2] = body.cell[0]; out[3] = body.cell[(int)out[3]]; out[4] = v.z;
    }"""
    body = scalar("body", "Body", {"tag": 7, "mass": -0.0, "cell": [4, -5, -6]})
    args = [array("out", "float64", 5, fill=2), body, scalar("v", "float4", [1, 2, 3.5, 4])]
    structs = {"Body": {"tag": "int8", "mass": "float64", "cell": "int16[3]"}}
    device, workload, launch = load(
        info, write_workload(tmp_path, code, info.api, dialect=True, args=args, structs=structs)
    )
    bound = specialize_launch(launch, device)
    decoys = tuple(replace(a, data=bytes(len(a.data))) if isinstance(a, Scalar) else a for a in bound.args)
    out = launch_once(device, workload.arrays, replace(bound, args=decoys))["out"]
    assert out.tobytes() == np.array([7, -0.0, 5, -6, 3.5]).tobytes()


def test_what_differs_between_launches_or_is_forbidden_stays_an_argument(info, tmp_path):
    code = """
    KERNEL k(GLOBAL float *out, int at, float a, float b) { out[at] = a; out[at + 2] = b * BLOCKS(0); }"""
    args = [array("out", "float32", 4, fill=9), scalar("at", "int32", 0), *(scalar(n, "float32", 0.0) for n in "ab")]
    device, workload, first = load(info, write_workload(tmp_path, code, info.api, dialect=True, args=args))
    others = (Scalar.of("at", np.int32(1)), Scalar.of("a", np.float32(-0.0)))
    second = replace(first, args=(first.args[0], *others, first.args[3]), geometry=Geometry.of([3], [1]))
    launches, notes = specialize_with_notes([first, second], device, Transformations(unbound=frozenset("b")))
    launches = [replace(own, args=(*own.args[:3], Scalar.of("b", np.float32(2)))) for own in launches]
    assert launch_once(device, workload.arrays, *launches)["out"].tobytes() == np.float32([0, -0.0, 2, 6]).tobytes()
    assert {"arguments: `a` differs between launches", "geometry: block"} <= set(map(str, notes))


def test_buffers_are_as_aligned_as_the_compiler_is_told(info, tmp_path):
    code = """
    KERNEL k(GLOBAL long *out, GLOBAL char *a, GLOBAL char *b) { *out = (size_t)a % 128; out[1] = (size_t)b % 128; }"""
    args = [array("out", "int64", 2, fill=1), array("a", "int8", 77), {"name": "b", "view": {"of": "a", "offset": 5}}]
    device, workload, launch = load(info, write_workload(tmp_path, code, info.api, dialect=True, args=args))
    for own in (launch, specialize_launch(launch, device)):
        assert launch_once(device, workload.arrays, own)["out"].tolist() == [0, 5]


def test_overlapping_views_see_each_others_writes(info, tmp_path):
    code = "\nKERNEL k(GLOBAL const int *a, GLOBAL int *b, int n) { for (int i = 0; i < n; i++) b[i] = 2 * a[i]; }"
    args = [array("a", "int32", 9, fill=1), {"name": "b", "view": {"of": "a", "offset": 1}}, scalar("n", "int32", 8)]
    device, workload, launch = load(info, write_workload(tmp_path, code, info.api, dialect=True, args=args))
    assert launch_once(device, workload.arrays, specialize_launch(launch, device))["a"].tolist() == [
        2**i for i in range(9)
    ]


def test_threads_still_exchange_data_through_a_buffer(info, tmp_path):
    code = """
    KERNEL k(GLOBAL int *a, GLOBAL int *out) {
        int t = THREAD(0);
        out[t] = a[63 - t];
        GLOBAL_BARRIER();
        a[t] = t;
        GLOBAL_BARRIER();
        out[t] += a[63 - t];
    }"""
    args = [array("a", "int32", 64, fill=100), array("out", "int32", 64)]
    device, workload, launch = load(info, write_workload(tmp_path, code, info.api, dialect=True, block=[64], args=args))
    assert launch_once(device, workload.arrays, specialize_launch(launch, device))["out"].tolist() == [
        *range(163, 99, -1)
    ]


MIXER = """
KERNEL k(GLOBAL const unsigned *a, GLOBAL unsigned *b, int count, unsigned divisor, unsigned long salt, int skip) {
    int x = GLOBAL_ID(0), y = BLOCK(1) * THREADS(1) + THREAD(1), z = GLOBAL_ID(2);
    int id = (z * GLOBAL_SIZE(1) + y) * GLOBAL_SIZE(0) + x;
    if (id % 7 == skip) return;
    a += id;
    b += id;
    #pragma unroll 2
    for (int i = 0; i <= count; i++) *b += *a / divisor + (unsigned)(salt >> i) % divisor;
    salt += THREAD(0) + 3 * THREAD(1) + 5 * BLOCK(0) + 7 * BLOCK(1) + 11 * BLOCKS(1);
    *b ^= (unsigned)salt;
}"""


def mixed(grid, block, is_aliased, count, divisor, salt, skip):
    grid, block = ([*sizes, 1, 1][:3] for sizes in (grid, block))
    _, y, x = np.indices(np.multiply(grid, block)[::-1]).reshape(3, -1)
    a = np.arange(len(x), dtype=np.uint32)
    start = a.copy() if is_aliased else np.ones_like(a)
    b = start.copy()
    for i in range(count + 1):
        b += (b if is_aliased else a) // np.uint32(divisor) + np.uint32((salt >> i) % 2**32 % divisor)
    place = x % block[0] + 3 * (y % block[1]) + 5 * (x // block[0]) + 7 * (y // block[1]) + 11 * grid[1]
    return np.where(a % 7 == skip, start, b ^ (place + salt % 2**32).astype(np.uint32))


SIZES = st.lists(st.tuples(st.sampled_from([1, 5, 12, 64]), st.sampled_from([1, 3, 4])), min_size=1, max_size=3)
NUMBERS = st.tuples(st.integers(0, 40), st.integers(1, 2**32 - 1), st.integers(0, 2**64 - 1), st.integers(-1, 6))
EVERYTHING = Transformations(coarsen=True)


@settings(max_examples=5)
@example([(132, 5)], False, (3, 7, 2**63, 2), EVERYTHING)
@example([(12, 3), (12, 4)], False, (1, 1, 5, 0), EVERYTHING)
@example([(12, 2), (9, 5)], True, (2, 2**31, 2**64 - 1, -1), EVERYTHING)
@given(SIZES, st.booleans(), NUMBERS, st.builds(Transformations, *[st.sampled_from([True, True, False])] * 5))
def test_random_arguments_and_geometry_give_what_numpy_does(info, tmp_path_factory, sizes, is_aliased, numbers, wanted):
    grid, block = map(list, zip(*sizes, strict=True))
    threads = math.prod(grid) * math.prod(block)
    b = {"name": "b", "view": {"of": "a", "offset": 0}} if is_aliased else array("b", "uint32", threads, fill=1)
    scalars = map(scalar, ("count", "divisor", "salt", "skip"), ("int32", "uint32", "uint64", "int32"), numbers)
    keys = {"grid": grid, "block": block, "args": [array("a", "uint32", threads, fill="arange"), b, *scalars]}
    # Few compute units make a small grid worth coarsening.
    device = open_device(replace(info, compute_units=1))
    _, workload, launch = load(
        info, write_workload(tmp_path_factory.mktemp("k"), MIXER, info.api, dialect=True, **keys), device
    )
    (specialized,) = specialize_launches([launch], device, wanted)
    assert launch.geometry.blocks // specialized.geometry.blocks in ((3, 4) if wanted.coarsen else (1,))
    out = launch_once(device, workload.arrays, specialized)["a" if is_aliased else "b"]
    np.testing.assert_array_equal(out, mixed(grid, block, is_aliased, *numbers))


@pytest.mark.parametrize(("grid", "block"), [([3], [33]), ([2, 3], [4, 5])])
def test_ids_and_sizes_stay_what_they_were(info, tmp_path, grid, block):
    device, workload, launch = load(info, ids_workload(tmp_path, info.api, grid, block))
    out = launch_once(device, workload.arrays, specialize_launch(launch, device))["out"]
    np.testing.assert_array_equal(out, expected_ids(grid, block))


def test_the_experiment_has_every_variant_and_the_costs_of_the_best(info, tmp_path):
    grid, block = [2, 1, 3], [2, 3, 4]
    outcome, arrays = saved(measure, info, ids_workload(tmp_path, info.api, grid, block))
    np.testing.assert_array_equal(arrays["out"], expected_ids(grid, block))
    rows = {row["variant"]: row for row in outcome.tables["specialize"]}
    added = [f"with {name}" for name in ("geometry", "unroll", "no-alias", "alignment", "coarsening")]
    assert [*rows] == ["original", "restrict", "arguments", *added]
    assert {row["status"] for row in rows.values()} == {"ok"}
    original, best = (row for row in rows.values() if row["best"])
    assert (original["role"], rows["restrict"]["role"], best["rank"]) == ("baseline", "comparison", 1)
    assert best["over_restrict"] == pytest.approx(rows["restrict"]["time_us"] / best["time_us"])
    assert best["compile_cold_ms"] > best["compile_warm_ms"] >= 0
    assert ("registers" in best) == ("instructions" in original) == info.runs_ptx
    # A barrier rules coarsening out, so that variant is the one before it.
    assert rows["with coarsening"]["time_us"] == rows["with alignment"]["time_us"]
    withheld = {note["detail"] for note in outcome.tables["specialize_notes"] if not note["applied"]}
    assert {"`out` is written in a kernel with barriers", "the kernel uses barriers"} <= withheld


def test_the_grid_is_a_constant_in_helpers_too(info, tmp_path):
    code = "\nHELPER int blocks(void) { return BLOCKS(0); }\nKERNEL k(GLOBAL int *out) { *out = blocks(); }"
    path = write_workload(tmp_path, code, info.api, dialect=True, grid=[5], args=[array("out", "int32", 1)])
    device, workload, launch = load(info, path)
    on_another_grid = replace(specialize_launch(launch, device), geometry=Geometry.of([1], [1]))
    assert launch_once(device, workload.arrays, on_another_grid)["out"].tolist() == [5]
