"""What the host proves of a kernel's addresses, against the addresses that Python works out."""

import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from ptx_machine import PtxMachine
from support import array, load, scalar, task_for, write_workload
from warplab.experiments.check.inspection import Inspection
from warplab.experiments.check.options import CheckOptions
from warplab.experiments.prepare import prepare
from warplab.experiments.task import Subject
from warplab.instrument.check.screening import screened_launches
from warplab.rewrite.ptx.dataflow import Dataflow
from warplab.rewrite.ptx.evaluate import Evaluator
from warplab.rewrite.ptx.extents import extents
from warplab.rewrite.ptx.intervals import Interval, parts_of, result
from warplab.rewrite.ptx.origins import split_address
from warplab.rewrite.ptx.parser import parse_statements
from warplab.rewrite.ptx.program import Program
from warplab.rewrite.ptx.syntax import Function

_OF_TWO = ["add", "sub", "mul.lo", "mul.hi", "mul.wide", "min", "max", "div", "rem", "shr"]
_OPCODES = [f"{name}.{kind}" for name in _OF_TWO for kind in ("s32", "u32", "s16")]
_OPCODES += ["and.b32", "or.b32", "xor.b32", "shl.b32", "mad.lo.s32", "not.b32", "neg.s32", "add.s64", "shr.s64"]
_OPCODES += ["cvt.s64.s32", "cvt.u64.u32", "cvt.u16.u32", "cvt.s32.s8", "cvt.u32.s16", "cvt.s8.s32"]
_NEAR_EDGES = st.builds(int.__add__, st.sampled_from([0, 0, 32, 2**15, 2**31, -(2**31), 2**32]), st.integers(-9, 9))
_THREE = st.lists(_NEAR_EDGES, min_size=3, max_size=3).map(sorted) | _NEAR_EDGES.map(lambda n: [n, n, n])
_OR_CLOSE = _THREE | st.builds(lambda n, a, b: [n - a, n, n + b], _NEAR_EDGES, st.integers(0, 5), st.integers(0, 5))


@settings(max_examples=1500)
@given(st.sampled_from(_OPCODES), st.lists(_OR_CLOSE, min_size=3, max_size=3))
def test_an_interval_holds_whatever_numpy_computes(opcode, operands):
    count = 3 if opcode.startswith("mad") else 1 if opcode[:3] in ("cvt", "not", "neg") else 2
    found = result(opcode, [Interval(low, high) for low, _, high in operands[:count]])
    code = parse_statements(f"{opcode} out, {', '.join('abc'[:count])}; @out bra end;")
    values = {name: np.uint64(middle % 2**64) for name, (_, middle, _) in zip("abc", operands, strict=True)}
    with np.errstate(all="ignore"):
        Evaluator(Function((), "k", [], [], []), [code], {}).run(0, values)
    if found and values["out"] is not None:
        modulus = 1 << parts_of(opcode)[1][0].bits * (2 if "wide" in opcode else 1)
        assert (int(values["out"]) - found.low) % modulus <= found.high - found.low


def _c_divide(a, b):
    return int(a / b)


_FORMS = {
    "({} + {})": int.__add__,
    "({} - {})": int.__sub__,
    "({} * 3 + {})": lambda a, b: a * 3 + b,
    "min({}, {})": min,
    "max({}, {})": max,
    "({} / 4 + {})": lambda a, b: _c_divide(a, 4) + b,
    "({} % 5 - {})": lambda a, b: a - 5 * _c_divide(a, 5) - b,
    "(({} >> 1) | ({} & 6))": lambda a, b: (a >> 1) | (b & 6),
    "((unsigned char){} + {})": lambda a, b: a % 256 + b,
}
_TESTS = {
    "{} < {}": int.__lt__,
    "{} >= {}": int.__ge__,
    "{} != {}": int.__ne__,
    "{} == {}": int.__eq__,
    "(unsigned){} <= (unsigned){}": lambda a, b: a % 2**32 <= b % 2**32,
}


def _term(rng, names, forms=_FORMS, depth=2):
    if forms is _FORMS and (not depth or rng.random() < 0.3):
        name = rng.choice([*names, *names, str(rng.randint(0, 9))])
        return name, lambda values: values[name] if name in values else int(name)
    form, (a, b) = rng.choice(list(forms)), (_term(rng, names, depth=depth - 1) for _ in range(2))
    return form.format(a[0], b[0]), lambda values: forms[form](a[1](values), b[1](values))


def _random_loops(seed, n):
    """The text of a kernel, and the indices that its threads store at."""
    rng, names = random.Random(seed), ["t", "b", "n"]
    first, end, inner = _term(rng, names, depth=1), _term(rng, names), _term(rng, [*names, "i"], depth=1)
    tests, index = [_term(rng, [*names, "i", "j"], _TESTS) for _ in range(2)], _term(rng, [*names, "i", "j"])
    step, joining = rng.choice([1, 2, 8]), rng.choice(["&&", "||"])
    code = f"""__global__ void k(volatile char *out, int n) {{
        int t = threadIdx.x, b = blockIdx.x;
        for (int i = {first[0]}; i < {end[0]}; i += {step})
            for (int j = min({inner[0]}, 6); j > 0; --j)
                if ({tests[0][0]} {joining} {tests[1][0]}) out[{index[0]}] = 1;
    }}"""
    stored = set()
    for ids in ({"t": t, "b": b, "n": n} for t in range(8) for b in range(3)):
        for i in range(first[1](ids), end[1](ids), step):
            for values in (ids | {"i": i, "j": j} for j in range(min(inner[1](ids | {"i": i}), 6), 0, -1)):
                if (all if joining == "&&" else any)(test(values) for _, test in tests):
                    stored.add(index[1](values))
    return code, stored


def test_every_address_of_random_loops_lies_in_an_extent(tmp_path, seeds=range(40)):
    device, bounded = PtxMachine(), 0
    for seed in seeds:
        code, stored = _random_loops(seed, n := 5 + seed % 20)
        args = [array("out", "int8", 1), scalar("n", "int32", n)]
        _, _, launch = load(device.info, write_workload(tmp_path, code, "cuda", grid=[3], block=[8], args=args), device)
        flow = Dataflow(entry := Program(launch.kernel).entry)
        stores = {place: split_address(own.operands[0]) for place, own in flow.code.items() if own.operation == "st"}
        held = extents(entry, flow, [launch], entry.params[0].declared_names, {p: a[0] for p, a in stores.items()})
        if all(held.values()):
            spans = [(own.low + stores[place][1], own.high + stores[place][1]) for place, own in held.items()]
            assert all(any(low <= index <= high for low, high in spans) for index in stored), code
            bounded += bool(stored) and all(high - low < 1000 for low, high in spans)
    assert bounded >= len(seeds) // 5


_PRODUCT = """
KERNEL k(GLOBAL const float *a, GLOBAL float *sums, int rows, int columns) {
    SHARED float last[32];
    int row = BLOCK(0) * THREADS(0) + THREAD(0);
    if (row >= rows) return;
    float sum = 0;
    for (int column = 0; column < columns; column++) sum += a[row * columns + column];
    last[THREAD(0) + SHIFT] = sum;
    sums[row] = ((volatile SHARED_POINTER float *)last)[THREAD(0)];
}
"""


@pytest.mark.parametrize(
    ("elements", "rows", "shift", "line"), [(450, 50, 0, None), (449, 50, 0, 7), (450, 49, 0, 9), (450, 50, 1, 8)]
)
def test_a_proved_kernel_has_no_test_and_one_element_less_is_found(any_device, tmp_path, elements, rows, shift, line):
    if not any_device.info.runs_ptx:
        pytest.skip("only PTX is proved")
    args = [array("a", "float32", elements, fill="ones"), array("sums", "float32", rows)]
    args += [scalar("rows", "int32", 50), scalar("columns", "int32", 9)]
    keys = {"grid": [2], "block": [32], "args": args, "defines": {"SHIFT": shift}}
    path = write_workload(tmp_path, _PRODUCT, any_device.info.api, dialect=True, **keys)
    workload, launches = prepare(task_for(any_device.info), any_device, Subject(path))
    findings = Inspection(any_device, workload, launches, CheckOptions("bounds")).run().findings
    assert [(own.kind, own.party.site.location.line) for own in findings] == [("out_of_bounds", line)] * bool(line)
    if line is None and any_device.info.api == "cuda":
        (launch,) = screened_launches(any_device, launches, workload.arrays)
        assert "warplab_good" not in launch.kernel.code
