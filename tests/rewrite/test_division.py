"""Division by a constant in PTX, against Python's integers: in a small interpreter, and on a GPU."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import array, launch_once, load, scalar, specialize_launch, write_workload
from warplab.rewrite.ptx.division import reduce_divisions
from warplab.rewrite.ptx.parser import parse_module

TYPES = {"u32": np.uint32, "s32": np.int32, "u64": np.uint64, "s64": np.int64}


def truncated(dividend, divisor):
    quotient = abs(dividend) // abs(divisor) * (1 if (dividend < 0) == (divisor < 0) else -1)
    return quotient, dividend - quotient * divisor


def reduced(text):
    (function,) = parse_module(f".func f() {{ {text} }}").functions
    reduce_divisions(function)
    return function.instructions


def interpret(instructions, registers):
    for instruction in instructions:
        operation, _, own_type = instruction.opcode.rpartition(".")
        bits = int(own_type[1:])
        texts = ["".join(operand) for operand in instruction.operands[1:]]
        a, b = [*((registers[text] if text[0] == "%" else int(text, 0)) % 2**bits for text in texts), 0][:2]
        if own_type[0] == "s":
            a, b = (value - 2**bits * (value >> bits - 1) for value in (a, b))
        results = {"mov": a, "add": a + b, "sub": a - b, "mul.lo": a * b, "mul.hi": a * b >> bits}
        registers[instruction.operands[0][0]] = (a >> b if operation == "shr" else results[operation]) % 2**bits
    return registers


@settings(max_examples=300)
@given(st.sampled_from(sorted(TYPES)), st.data())
def test_quotient_and_remainder_are_those_of_c(name, data):
    limits = np.iinfo(TYPES[name])
    edges = [limits.min, limits.min + 1, limits.max, limits.max // 2 + 1, 2, 3, 7, 64, 641]
    numbers = st.integers(limits.min, limits.max) | st.sampled_from(edges)
    n, d = data.draw(numbers), data.draw(numbers.filter(lambda number: abs(number) > 1))
    code = f"mov.{name} %e, {d - 1}; add.{name} %d, %e, 1; div.{name} %q, %n, %d; rem.{name} %n, %n, %d;"
    registers = interpret(reduced(code), {"%n": n})
    assert [registers["%q"], registers["%n"]] == [value % 2**limits.bits for value in truncated(n, d)]


@pytest.mark.parametrize(
    "before",
    ["mov.u32 %d, 0;", "@%p mov.u32 %d, 7;", "mov.u32 %d, 7; ld.global.v2.u32 {%c, %d}, [%a];", "mov.u32 %d, %tid.x;"],
)
def test_a_divisor_that_is_zero_or_may_change_is_left_alone(before):
    assert reduced(f"{before} div.u32 %q, %n, %d;")[-1].opcode == "div.u32"


@pytest.mark.parametrize(
    ("c_type", "name", "d"),
    [("int", "s32", -7), ("long", "s64", 641), ("unsigned", "u32", 2**31 + 1), ("size_t", "u64", 10)],
)
def test_on_the_device(info, tmp_path, c_type, name, d):
    if info.api != "cuda":
        pytest.skip("only CUDA is edited as PTX")
    # A kernel that a macro makes gets its constants in the PTX.
    body = "int i = threadIdx.x; T n = a[i] *= 0x9e3779b97f4a7c15ull; q[i] = n / d; r[i] = n % d;"
    code = f"#define K __global__ void k(T *a, T *q, T *r, T d) {{ {body} }}\nK"
    dtype = np.dtype(TYPES[name]).name
    args = [*(array(own, dtype, 256, fill="arange") for own in "aqr"), scalar("d", dtype, d)]
    device, workload, launch = load(
        info, write_workload(tmp_path, code, "cuda", block=[256], args=args, defines={"T": c_type})
    )
    specialized = specialize_launch(launch, device)
    assert "warplab_quotient" in specialized.kernel.code
    out = launch_once(device, workload.arrays, specialized)
    assert list(zip(out["q"].tolist(), out["r"].tolist(), strict=True)) == [truncated(n, d) for n in out["a"].tolist()]
