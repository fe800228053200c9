"""The parts of the CUDA launcher that need no device."""

import numpy as np
import pytest
from support import fake_info
from warplab.backends.cuda_numbers import number_conversions
from warplab.errors import BadInput, Refusal
from warplab.launcher import compiler
from warplab.launcher.messages import Request

PRELUDE = """typedef float real; using count_t = unsigned long long int;
#define INDEX short
#ifdef WIDE
typedef double either;
#else
typedef float either;
#endif
// __global__ void k(double *old, double x) {
"""


def convert(c_type, value, signature=None):
    code = f'{PRELUDE}extern "C" __global__ void __launch_bounds__(64) k(Grid<int, 2> *out, {c_type} x) {{}}'
    return number_conversions("k", signature, code, ["-DGIVEN=double"], [object, type(value)]).get(1, lambda x: x)(
        value
    )


@pytest.mark.parametrize(
    ("c_type", "value", "expected"),
    [
        ("float", 2.5, np.float32(2.5)),
        ("const real", 3, np.float32(3)),
        ("float", np.float64(-0.0), np.float32(-0.0)),
        ("GIVEN", np.float32(0.5), np.float64(0.5)),
        ("count_t", 2**64 - 1, np.uint64(2**64 - 1)),
        ("long int", np.int32(-1), np.int64(-1)),
        ("std::size_t", 1, np.uint64(1)),
        ("INDEX", True, np.int16(1)),
        ("int", np.uint32(2**31), np.uint32(2**31)),
        ("unsigned short", np.float16(1), np.float16(1)),
        ("either", np.float32(1), np.float32(1)),
        ("complex<float>", 1j, np.complex64(1j)),
    ],
)
def test_a_number_gets_its_parameters_type(c_type, value, expected):
    converted = convert(c_type, value)
    assert (converted.dtype, converted.tobytes()) == (expected.dtype, expected.tobytes())


def test_a_number_that_would_be_garbage_is_refused():
    for c_type, value in [("int", 2.0), ("int", np.float32(2)), ("float *", 1.0), ("float", 1j)]:
        with pytest.raises(BadInput, match="but its parameter is"):
            convert(c_type, value)
    for c_type in ("either", "T", "MACRO(a)", "int y, float"):
        with pytest.raises(BadInput, match=r"argument 1 of k is a Python float, .*; pass a NumPy scalar"):
            convert(c_type, 1.0)
    assert convert("T", 1.0, signature="Grid<int, 2>*, float").dtype == np.float32


@pytest.mark.parametrize(
    ("prelude", "options", "c_type"),
    [
        ("#define float double", [], "float"),
        ("#ifdef WIDE\n#define float double\n#endif", ["-DWIDE"], "float"),
        ("", ["-Dfloat=double", "-w"], "float"),
        ("#ifndef REAL\n#define REAL float\n#endif", ["--define-macro=REAL=double"], "REAL"),
        ("#ifndef REAL\n#define REAL float\n#endif", ["-D", "REAL=double"], "REAL"),
        ('#include "settings.h"\n#ifndef REAL\n#define REAL float\n#endif', [], "REAL"),
    ],
)
def test_a_double_is_not_narrowed_where_a_macro_may_have_widened_its_parameter(prelude, options, c_type):
    code = f"{prelude}\n__global__ void k({c_type} x) {{}}"
    assert number_conversions("k", None, code, options, [np.float64]) == {}


def test_a_cuda_variant_is_assembled_unless_the_kernel_has_state(monkeypatch, tmp_path):
    def make(declaration):
        code = f"{declaration}\ntemplate <class T> __global__ void k(T *out, int n) {{ *out = table[out[1] > n]; }}"
        args = [("pointer", 0, 0), ("value", np.int32(3), True), ("local", 64)]
        options = ["-ftz=true"]
        return compiler.make_variant(
            Request("cuda", 0, code, "k<float>", options, ".", 0, ([4], [32]), True, args, True)
        )

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(compiler, "find_device", lambda *_: fake_info())
    variant = make("__constant__ const float table[2] = {1, 2};")
    assert variant.binary.startswith(b"\x7fELF") and variant.entry.encode() in variant.binary
    assert "arguments: `n`" in variant.applied and variant.float_types == [("float32", 1e-5), None]
    for declaration in ("__constant__ float table[2] = {1, 2};", "__device__ float table[2];"):
        with pytest.raises(Refusal, match="uses the variable `table`"):
            make(declaration)
    with pytest.raises(Refusal, match="uses the variable"):
        make("__device__ float *own() { static float kept[2]; kept[0]++; return kept; }\n#define table own()")
