from dataclasses import replace

import numpy as np
import pytest
from ids_kernel import expected_ids, ids_workload
from support import array, launch_once, load, saved, scalar, specialize_launch, write_workload
from warplab.experiments.specialize.experiment import measure
from warplab.workload.model import Geometry, Scalar

SCALARS = [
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
    code = f"\nKERNEL k({params}, GLOBAL long *wide) {{ {body} *wide = (long)v10 + v12 + v13; }}"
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


@pytest.mark.parametrize(("grid", "block"), [([3], [33]), ([2, 3], [4, 5]), ([2, 1, 3], [2, 3, 4])])
def test_every_variant_keeps_the_geometry(info, tmp_path, grid, block):
    outcome, arrays = saved(measure, info, ids_workload(tmp_path, info.api, grid, block))
    assert [(row["variant"], row["status"]) for row in outcome.tables["specialize"]] == [
        (name, "ok") for name in ("original", "arguments", "geometry", "both")
    ]
    np.testing.assert_array_equal(arrays["out"], expected_ids(grid, block))


def test_the_grid_is_a_constant_in_helpers_too(info, tmp_path):
    code = "\nHELPER int blocks(void) { return BLOCKS(0); }\nKERNEL k(GLOBAL int *out) { *out = blocks(); }"
    path = write_workload(tmp_path, code, info.api, dialect=True, grid=[5], args=[array("out", "int32", 1)])
    device, workload, launch = load(info, path)
    on_another_grid = replace(specialize_launch(launch, device), geometry=Geometry.of([1], [1]))
    assert launch_once(device, workload.arrays, on_another_grid)["out"].tolist() == [5]
