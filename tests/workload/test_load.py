import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import array, scalar, write_workload
from warplab.errors import BadInput
from warplab.workload.file import WorkloadFile
from warplab.workload.load import load_workload
from warplab.workload.model import Geometry, LocalMemory, Pointer, Scalar
from warplab.workload.params import Target

EXAMPLE = """\
# Größe: 64
source: gemm.cl
kernel: gemm
defines: {TILE: 16, HALF: n / 2, REAL: float, ALPHA: 0.5f, MIX: 0x9E3779B9, THIRD: 1.0 / n, TEN: on, PAGE: 4 KiB}
params: {n: 64, on: 1e1}
cpu_params: {n: 32}
global: [ceil_div(n, 1) + 1, n]
block: [32, 8]
args:
  - {name: a, dtype: Float32, shape: [n, n], fill: random}
  - {name: b, file: b.npy}
  - {name: d, view: {of: a, offset: 32}}
  - {name: p, value: null}
  - {name: n, dtype: int, value: n + on}
  - {name: tile, local_bytes: 1 KiB}
"""


def read(path, **target):
    return load_workload(WorkloadFile(path), Target("opencl", **target))


@pytest.fixture
def example(tmp_path):
    folder = tmp_path / "gemm"
    folder.mkdir()
    (folder / "gemm.cl").touch()
    np.save(folder / "b.npy", np.asfortranarray(np.arange(6, dtype=">i2").reshape(2, 3)))
    (folder / "workload.yaml").write_text(EXAMPLE)
    return folder / "workload.yaml"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_every_form_of_argument_however_the_file_was_saved(example, encoding, newline):
    example.write_text(EXAMPLE, encoding=encoding, newline=newline)
    workload = read(example)
    assert workload.name == "gemm"
    assert workload.steps[0].geometry == Geometry((3, 8, 1), (32, 8, 1), 2)
    assert dict(workload.steps[0].source.defines) == {
        "TILE": "16",
        "HALF": "32",
        "REAL": "float",
        "ALPHA": "0.5f",
        "MIX": "0x9E3779B9",
        "THIRD": "0.015625",
        "TEN": "10",
        "PAGE": "4096",
    }
    assert workload.steps[0].args == (
        Pointer("a", "a"),
        Pointer("b", "b"),
        Pointer("d", "a", 128),
        Pointer("p", None),
        Scalar.of("n", np.int32(74)),
        LocalMemory("tile", 1024),
    )
    assert workload.arrays["b"].make().tobytes() == np.arange(6, dtype=np.int16).tobytes()


def test_the_device_file_overrides_the_sizes_for_a_cpu(example):
    assert read(example, is_cpu=True).arrays["a"].shape == (32, 32)
    assert read(example, is_cpu=True, overrides={"n": "2 * 8"}).arrays["a"].shape == (16, 16)


def test_random_inputs_depend_on_seed_and_name_alone(tmp_path):
    def make(names, seed):
        path = write_workload(tmp_path, "", args=[array(name, "float32", 64, fill="random") for name in names])
        return {name: made.make().tolist() for name, made in read(path, seed=seed).arrays.items()}

    both = make("ab", 0)
    assert both["b"] == make("b", 0)["b"] != make("b", 1)["b"]
    assert both["a"] != both["b"]


@given(st.sampled_from(["float16", "float32", "float64", "int8", "int64"]), st.integers(-100, 100), st.integers(1, 27))
def test_a_random_range_is_half_open_and_filled(tmp_path_factory, dtype, low, width):
    args = [array("a", dtype, 4000, fill="random", range=[low, low + width])]
    values = read(write_workload(tmp_path_factory.mktemp("range"), "", args=args)).arrays["a"].make()
    assert values.dtype == dtype
    assert low <= values.min() < low + 0.1 * width
    assert low + 0.9 * width - 1 <= values.max() < low + width


def test_a_generator_gives_arrays_and_params(tmp_path):
    (tmp_path / "g.py").write_text(
        "import numpy as np\ndef generate(params, rng):\n    return {'a': np.arange(params['n']), 'm': np.int64(9)}"
    )
    args = [{"name": "a", "fill": "generated"}, scalar("m", "uint8", "m + 1")]
    path = write_workload(tmp_path, "", args=args, generator="g.py", params={"n": 3})
    assert read(path).arrays["a"].make().tolist() == [0, 1, 2]
    assert read(path).steps[0].args[1].value == 10
    (tmp_path / "g.py").write_text("def generate(params, rng):\n    return params['missing']")
    with pytest.raises(BadInput, match=r"g\.py:2: KeyError: 'missing'"):
        read(path)


def test_a_generator_may_import_its_neighbours_but_not_replace_a_param(tmp_path):
    def generating(folder, returned):
        path = write_workload(folder, "", generator="g.py", params={"n": 3})
        (folder / "g.py").write_text("import os, shared as s\ndef generate(params, rng):\n    return s.VALUES")
        (folder / "shared.py").write_text(f"VALUES = {returned}")
        return path

    path = generating(tmp_path / "one", {"m": 1})
    assert read(path).params == {"n": 3, "m": 1}
    assert path.with_name("shared.py") in WorkloadFile(path).files_used("opencl")
    with pytest.raises(BadInput, match=r"returns 'n', which .* already has"):
        read(generating(tmp_path / "two", {"n": 1}))


def test_a_range_as_wide_as_its_type(tmp_path):
    args = [array("a", "float32", 1000, fill="random", range=[-3e38, 3e38])]
    values = read(write_workload(tmp_path, "", args=args)).arrays["a"].make()
    assert values.min() < -2e38 < 2e38 < values.max() < np.inf


def test_the_files_that_a_language_uses(example):
    folder = example.parent
    (folder / "gemm.cl").write_text('#include "a.h"\n#include <stdio.h>')
    (folder / "a.h").write_text('#if 0\n  # include "b.h"\n#endif')
    (folder / "b.h").write_text('#include "a.h"')
    names = [path.name for path in WorkloadFile(example).files_used("opencl")]
    assert names == ["workload.yaml", "gemm.cl", "a.h", "b.h", "b.npy"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("kernel:", "kernal:", "unknown key 'kernal'; did you mean 'kernel'?"),
        ("shape:", "shap:", "args[0]: unknown key 'shap'; did you mean 'shape'?"),
        ("block: [32, 8]\n", "", "block: this key is required"),
        ("block: [32, 8]\n", "block: 32\nblock: 8\n", "9: the key 'block' is given twice"),
        ("block: [32, 8]", "block: [32, 0]", "block: each size must be at least 1"),
        ("block: [32, 8]", "block: [32, 8]\ngrid: 1", "give either 'grid' (in blocks) or 'global'"),
        ("Float32", "flaot32", "args[0] (a): unknown type 'flaot32'; did you mean 'float32'?"),
        ("fill: random", "fill: zeroes", "unknown fill 'zeroes'; did you mean 'zeros'?"),
        ("n + on", "2**31", "args[4] (n): 2147483648 does not fit in int32"),
        ("n + on", "1.5", "1.5 is not a whole number"),
        ("offset: 32", "offset: n * n + 1", "view.offset: 4097 is outside 'a'"),
        ("of: a", "of: aa", "'aa' is not an array; did you mean 'a'?"),
        ("file: b.npy", "file: b.npy, dtype: float32", "dtype says float32, but the array holds int16"),
        ("file: b.npy", "file: gemm.cl", "is not a .npy or .npz file"),
        ("file: b.npy", "file: b.npy, shape: [3, 2]", "shape says [3, 2], but the array has [2, 3]"),
        ("file: b.npy", "file: " + "c" * 300, "does not exist"),
        ("dtype: int, value: n + on", "dtype: float, value: 1e-60", "too small for float32"),
        ("kernel: gemm", "kernel: !!bool maybe", "not valid YAML"),
        ("file: b.npy", "file: c.npy", "c.npy does not exist"),
        ("name: p, value: null", "name: a, value: null", "two arguments are named 'a'"),
        ("value: null", "value: 1", "'p' has a value, so it needs a 'dtype'"),
        ("cpu_params: {n:", "cpu_params: {nn:", "cpu_params: 'nn' is not a param of gemm; did you mean 'n'?"),
        ("source: gemm.cl", "source: gemm.c", "must end in .cu, .cuh, .ptx, .cl"),
        ("kernel: gemm", "kernel: [gemm", "not valid YAML"),
        ("kernel: gemm", "kernel: " + "[" * 40 + "]" * 40, "nested deeper than the limit"),
    ],
)
def test_a_mistake_names_file_key_and_cause(example, old, new, message):
    example.write_text(EXAMPLE.replace(old, new))
    with pytest.raises(BadInput, match=re.escape(str(example)) + ".*" + re.escape(message)):
        read(example)


def test_files_past_the_limits_are_refused(example):
    example.write_text("a0: &a0 [1]\n" + "".join(f"a{i + 1}: &a{i + 1} [{f'*a{i}, ' * 9}]\n" for i in range(12)))
    with pytest.raises(BadInput, match="more than the limit"):
        read(example)
    example.write_text("#" * (2 << 20))
    with pytest.raises(BadInput, match="larger than the limit of 1 MiB"):
        read(example)
