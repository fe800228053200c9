from dataclasses import replace

import numpy as np
import pytest
from support import BRIEF, array, load, scalar, task_for, write_workload
from warplab.backends.base import in_order
from warplab.errors import Refusal, WrongResult
from warplab.experiments.contest import Contest
from warplab.measure.bench import Bench
from warplab.workload.model import Scalar

# `fault` 1 spoils the last output, and 2 an input.
ADD = """
KERNEL k(GLOBAL int *in, GLOBAL int *sum, int fault) {
    int i = GLOBAL_ID(0);
    sum[i] += in[i] + (fault == 1 && i == 4);
    if (fault == 2) in[i] = -1;
}"""


@pytest.fixture
def adding(info, tmp_path):
    args = [array("in", "int32", 5, fill="arange"), array("sum", "int32", 5, fill=10), scalar("fault", "int32", 0)]
    return load(info, write_workload(tmp_path, ADD, info.api, dialect=True, block=[5], args=args))


def with_fault(launch, fault):
    return replace(launch, args=(*launch.args[:2], Scalar.of("fault", np.int32(fault))))


def test_buffers_are_restored_before_every_sample(adding):
    device, workload, launch = adding
    bench = Bench(device, in_order(launch), workload.arrays, replace(BRIEF, flush_bytes=1 << 16))
    samples = bench.time({"a": in_order(launch), "b": in_order(launch)})
    assert [len(series) for series in samples.elapsed_ns.values()] == [5, 5]
    assert bench.memory.read("sum").tolist() == [10, 11, 12, 13, 14]
    assert (bench.written, bench.warnings) == (["sum"], [])


@pytest.mark.parametrize(("fault", "message"), [(1, r"'sum' .* \[4\] is 15, not 14"), (2, "'in' .* 5 of 5")])
def test_a_wrong_plan_is_caught_cannot_be_timed_and_leaves_no_trace(adding, fault, message):
    device, workload, launch = adding
    bench = Bench(device, in_order(launch), workload.arrays, BRIEF)
    wrong = in_order(with_fault(launch, fault))
    with pytest.raises(WrongResult, match=message) as caught:
        bench.verify(wrong)
    # The runner tells this from a reference's verdict by these words.
    assert "what the original kernel gives" in str(caught.value)
    with pytest.raises(AssertionError, match="must be verified"):
        bench.time({"wrong": wrong})
    assert bench.outputs(in_order(launch))["sum"].make().tolist() == [10, 11, 12, 13, 14]


def test_a_wrong_or_refused_variant_keeps_its_row_and_gets_no_time(info, adding):
    device, workload, launch = adding

    def refuse():
        raise Refusal("not this one")

    rewrites = {"wrong": lambda: (with_fault(launch, 1),), "refused": refuse, "right": lambda: (with_fault(launch, 3),)}
    rows, samples, _ = Contest(task_for(info), device, workload.arrays, {"original": in_order(launch)}, rewrites).run()
    assert [(row["status"], row["best"], "time_us" in row) for row in rows] == [
        ("ok", True, True),
        ("wrong", False, False),
        ("refused", False, False),
        ("ok", True, True),
    ]
    assert {series["variant"] for series in samples} == {"original", "right"}


@pytest.mark.parametrize(("body", "warning"), [("", "changes no array"), ("*out = 0;", "'out' ends as all zero")])
def test_a_comparison_that_proves_nothing_is_flagged(info, tmp_path, body, warning):
    args = [array("out", "float32", 1, fill="ones")]
    code = f"\nKERNEL k(GLOBAL float *out) {{ {body} }}"
    device, workload, launch = load(info, write_workload(tmp_path, code, info.api, dialect=True, args=args))
    (found,) = Bench(device, in_order(launch), workload.arrays, BRIEF).warnings
    assert warning in found


def changing_kernel(cpu, tmp_path, monkeypatch, dtype, value, **keys):
    """Its scalar `run` is another at each launch, as the order of atomics would be."""
    code = f"__kernel void k(__global {dtype} *out, int run) {{ int i = get_global_id(0); out[i] = {value}; }}"
    path = write_workload(tmp_path, code, block=[8], args=[array("out", dtype, 8, **keys), scalar("run", "int32", 0)])
    device, workload, launch = load(cpu, path)
    runs, time = iter(range(100)), device.time

    def time_with_next_run(plan, *rest):
        return time(in_order(replace(launch, args=(launch.args[0], Scalar.of("run", np.int32(next(runs)))))), *rest)

    monkeypatch.setattr(device, "time", time_with_next_run)
    return Bench(device, in_order(launch), workload.arrays, BRIEF), in_order(launch, launch)


@pytest.mark.parametrize(
    ("dtype", "value", "warning"),
    [("int", "(i + run) % 8", "compared sorted"), ("float", "1 + run * 1e-4f", "may differ by")],
)
def test_the_originals_own_noise_is_allowed_for_and_flagged(cpu, tmp_path, monkeypatch, dtype, value, warning):
    bench, variant = changing_kernel(cpu, tmp_path, monkeypatch, dtype, value)
    bench.verify(variant)
    assert warning in bench.warnings[0]


def test_nothing_is_verified_against_an_original_that_never_repeats(cpu, tmp_path, monkeypatch):
    bench, variant = changing_kernel(cpu, tmp_path, monkeypatch, "float", "i + run")
    with pytest.raises(Refusal, match="another result each time in 'out'"):
        bench.verify(variant)
    bench, variant = changing_kernel(cpu, tmp_path, monkeypatch, "float", "i + run", compare=False)
    bench.verify(variant)
    assert "proves nothing" in bench.warnings[0]
