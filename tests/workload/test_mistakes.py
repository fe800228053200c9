"""A wrong use of each form names its key."""

import re

import numpy as np
import pytest
import yaml
from support import ROOT, fake_info
from warplab.errors import BadInput
from warplab.workload.file import WorkloadFile
from warplab.workload.load import load_workload
from warplab.workload.params import Target, sweep_points
from warplab.workload.spec import WorkloadSpec
from warplab.workload.validation import validate

BASE = {"source": "k.cl", "kernel": "k", "grid": 1, "block": 1, "params": {"n": 4}}
ARRAY = "name: a, shape: 4, fill: zeros"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "args: [{name: a, dtype: int8, shape: 4, fill: random, range: [0, 300]}]",
            "args[0] (a): range: 299 does not fit",
        ),
        (
            "args: [{name: a, dtype: float, shape: 4, fill: random, range: [2, 1]}]",
            "args[0] (a): range: [2, 1) is empty",
        ),
        ("args: [{name: a, fill: generated}]", "args[0] (a): no generator returned an array 'a'"),
        ("args: [{name: a, file: two.npz, key: firts}]", "args[0] (a): key: ...has no 'firts'; did you mean 'first'?"),
        ("args: [{name: a, dtype: float4, file: two.npz, key: first}]", "float4 needs a last axis of 4"),
        (f"args: [{{{ARRAY}, dtype: float5}}]", "args[0] (a): unknown type 'float5'"),
        ("args: [{name: v, dtype: int2, value: [1, 2, 3]}]", "args[0] (v): value: expected 2 values, not 3"),
        ("args: [{name: v, dtype: bool, value: 2}]", "args[0] (v): 2 does not fit in bool"),
        ("structs: {P: {x: flot}}", "structs.P.x: unknown type 'flot'"),
        ("structs: {P: {x: P}}", "structs.P: a struct cannot hold itself"),
        ("structs: {P: {x: int, __align__: 3}}", "structs.P.__align__: 3 is not a power of two"),
        (
            "{structs: {P: {xs: int}}, args: [{name: p, dtype: P, value: {x: 1}}]}",
            "unknown field 'x'; did you mean 'xs'?",
        ),
        ("{structs: {P: {x: int}}, args: [{name: p, dtype: P, value: {}}]}", "(p): value: the field 'x' is missing"),
        (f"args: [{{{ARRAY}, dtype: double, image: true}}]", "args[0] (a): image: a pixel has"),
        (f"args: [{{{ARRAY}, dtype: int, image: {{filter: linear}}}}]", "image.filter: linear needs floats"),
        (f"args: [{{{ARRAY}, dtype: int, image: {{address: repeat}}}}]", "args[0].image: 'address: repeat' needs"),
        (f"symbols: [{{{ARRAY}, dtype: int}}]", "symbols: OpenCL's host cannot set a variable"),
        (
            f"args: [{{{ARRAY}, dtype: int, tolerance: {{rtl: 1}}}}]",
            "args[0].tolerance: unknown key 'rtl'; did you mean",
        ),
        ("defines: {H: n / 8}", "defines.H: 'n / 8' is 0.5 here, but C would round it"),
        ("structs: {P: {x: 'float*'}}", "structs.P.x: 'float*' is a pointer"),
        ("structs: {P: {x: []}}", "structs.P.x: unknown type"),
        ("structs: {P: {__align__: [1]}}", "structs.P.__align__: expected a number"),
        ("args: [{name: a, dtype: half, shape: 70000, fill: arange}]", "69999 does not fit in float16"),
        (f"args: [{{{ARRAY}, dtype: int, shared: s}}, {{name: b, file: two.npz, shared: s}}]", "'s' is given twice"),
        ("prelude: none.h", "prelude: ...none.h does not exist"),
        ("source: {git: somewhere, path: k.cl}", "source[0]: a source from git needs both 'git' and 'commit'"),
        (f"source: {{git: nowhere, commit: {'a' * 40}, path: k.cl}}", "source: git: cannot fetch nowhere"),
        ("opencl: {kernl: k}", "opencl: unknown key 'kernl'; did you mean 'kernel'?"),
        ("opencl: {args: [{name: n, dtype: int, value: m}]}", "opencl.args[0] (n): unknown param 'm'"),
        ("cuda: {kernel: k}", "cuda: there is no cuda source"),
        ("params: {n: warp_sise}", "params.n: unknown param 'warp_sise'; did you mean 'warp_size'?"),
        ("sweep: {n: []}", "sweep.n: "),
        ("sweep: {n: [1, m]}", "sweep.n: unknown param 'm'"),
        (f"sweep: {{n: {list(range(40))}, m: {list(range(40))}}}", "sweep: 1600 points, past the limit"),
        ("launches: [{args: [b]}]", "launches[0].args[0] (b): use: 'b' is not an array"),
        ("launches: [{}, {for: {i: 3}, grid: 2 - i}]", "launches[1].grid at i = 2: each size must be at least 1"),
        ("launches: [{for: {n: 3}}]", "launches[0].for.n: 'n' is already a param"),
        ("launches: [{for: {i: [0, 4, 0]}}]", "launches[0].for.i: "),
        ("launches: [{for: {i: 10**12}}]", "more than the limit of 10000 launches"),
        ("launches: [{for: {i: 0}}]", "launches: every loop is empty"),
        (
            f"launches: [{{args: [{{{ARRAY}, dtype: int}}]}}, {{args: [{{{ARRAY}, dtype: int}}]}}]",
            "'a' is declared twice",
        ),
    ],
)
def test_a_wrong_use_names_file_and_key(tmp_path, text, message):
    (tmp_path / "k.cl").touch()
    np.savez(tmp_path / "two.npz", first=np.zeros(3, np.float32), second=[1])
    path = tmp_path / "w.yaml"
    path.write_text(yaml.safe_dump(BASE | yaml.safe_load(text)))
    target = Target("opencl", device_params=fake_info().as_params)
    with pytest.raises(BadInput, match=".*".join(map(re.escape, [f"{path}: ", *message.split("...")]))):
        sweep_points(WorkloadFile(path), target, {})
        load_workload(WorkloadFile(path), target)


def test_the_examples_in_the_docs_are_valid():
    pages = [ROOT / "README.md", ROOT / "docs/workloads.md"]
    examples = [text for page in pages for text in re.findall(r"```yaml\n(.*?)```", page.read_text(), re.DOTALL)]
    used = {
        key for text in examples for key in validate(WorkloadSpec, yaml.safe_load(text), "an example").model_fields_set
    }
    assert used == WorkloadSpec.model_fields.keys() - {"loop"}
