"""Files as people save and type them read like clean ones, or get a message that says what to change."""

import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from ptx_machine import PtxMachine
from support import launch_once, load
from warplab.backends.discovery import open_device
from warplab.errors import BadInput
from warplab.workload.expressions import evaluate
from warplab.workload.file import WorkloadFile
from warplab.workload.load import load_workload
from warplab.workload.params import Target, as_source_text

WORKLOAD = """# Größe
source: src/k.cl
kernel: k
defines: {A: 1}
grid: 1
block: [4]
args:
  - {name: x, dtype: float32, shape: [4], fill: 0.5}
"""
KERNEL = """// Größe, in µm
#define TWICE(x) \\
    (2 * (x))
__kernel void k(__global float *x) {
    x[get_global_id(0)] = TWICE(x[get_global_id(0)]) + A;
}"""
SAVED = {
    "windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "latin-1": lambda text: text.encode("latin-1"),
    "utf-16": lambda text: text.encode("utf-16"),
    "pasted": lambda text: text.replace("  ", "\xa0\xa0").encode(),
}


def written(folder, workload=WORKLOAD, kernel=KERNEL, suffix="cl", save=str.encode):
    (folder / "src").mkdir(parents=True)
    (folder / f"src/k.{suffix}").write_bytes(save(kernel))
    (folder / "workload.yaml").write_bytes(save(workload.replace("k.cl", f"k.{suffix}")))
    return folder / "workload.yaml"


@pytest.mark.parametrize("suffix", ["cl", "cu"])
@pytest.mark.parametrize("saved", SAVED)
def test_a_kernel_and_its_workload_however_they_were_saved(cpu, tmp_path, saved, suffix):
    cuda = KERNEL.replace("__global ", "").replace("__kernel", "__global__").replace("get_global_id(0)", "threadIdx.x")
    device, kernel = (open_device(cpu), KERNEL) if suffix == "cl" else (PtxMachine(), cuda)
    _, workload, launch = load(
        device.info, written(tmp_path / "mes données", WORKLOAD, kernel, suffix, SAVED[saved]), device
    )
    assert launch_once(device, workload.arrays, launch)["x"].tolist() == [2] * 4


def loaded(folder, old, new):
    assert old in WORKLOAD
    return load_workload(WorkloadFile(written(folder, WORKLOAD.replace(old, new))), Target("opencl"))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        *(("float32", name) for name in ("Float32", "const float", "cl_float", "torch.float32")),
        *(("0.5", number) for number in ("0.5f", "5e-1F", "1 \N{MINUS SIGN} 0.5", "0.25 \N{MULTIPLICATION SIGN} 2")),
        *(("[4]", size) for size in ("[4u]", "[4 B]", "[4 kib // 1024]", "[4kB // 1000]")),
        ("src/", ".\\src\\"),
    ],
)
def test_another_spelling_is_the_same_workload(tmp_path, old, new):
    workload = loaded(tmp_path, old, new)
    np.testing.assert_array_equal(workload.arrays["x"].make(), np.full(4, 0.5, np.float32), strict=True)
    assert (workload.steps[0].geometry.block, workload.steps[0].source.path) == ((4, 1, 1), tmp_path / "src/k.cl")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("A: 1", "A:1", ":4: 'A:1' stands alone in braces; write `key: value`"),
        ("A: 1", "A=1", ":4: 'A=1' stands alone in braces; write `key: value`"),
        ("A: 1", "A: 0,5", ":4: '5' stands alone in braces; a comma ends a number"),
        ("A: 1", "A: min(1, 2)", "put an expression with a comma in quotes"),
        ("grid: 1", "grid: 1 000", "without separators"),
        ("grid: 1", "grid: (2, 2)", "square brackets"),
        ("grid: 1", "grid: 2^4", "`**`"),
        ("grid: 1", "grid: 4k", "KiB"),
        ("  - ", "\t- ", "spaces, not tabs"),
        ("k.cl", "K.cl", "did you mean 'k.cl'?"),
        ("float32", "cl_float16", "unknown type 'cl_float16'"),
    ],
)
def test_a_slip_gets_its_remedy(tmp_path, old, new, message):
    with pytest.raises(BadInput, match=re.escape(message)):
        loaded(tmp_path, old, new)


def test_a_kernel_in_place_of_its_workload_points_to_new(tmp_path):
    with pytest.raises(BadInput, match="warplab new"):
        WorkloadFile(written(tmp_path).parent / "src/k.cl")


@given(st.integers(0, 2**64))
def test_a_hexadecimal_number_is_never_taken_for_a_unit_or_a_suffix(number):
    assert evaluate(f"0x{number:X}B", {}) - 11 == evaluate(f"0x{number:x}f", {}) - 15 == 16 * number


@pytest.mark.parametrize("text", ["0.5f", "n * 0.5f", "16u", "1B"])
def test_a_define_with_a_suffix_reaches_the_compiler_as_written(text):
    assert as_source_text(text, {"n": 4}) == text
