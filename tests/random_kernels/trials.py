"""Puts a random kernel through each tool, and asserts that the tool's answer is the one worked out in Python."""

import random
from itertools import islice

import numpy as np
from fusing import Fusion
from support import BRIEF, launch_once, load, task_for
from warplab.errors import Refusal
from warplab.experiments.check.inspection import Inspection
from warplab.experiments.check.options import MODES, CheckOptions
from warplab.experiments.fuse.variants import VARIANTS
from warplab.experiments.prepare import compile_workload, prepare
from warplab.experiments.profile.counting import Counting
from warplab.experiments.specialize.transform import Transformations, specialize_with_notes
from warplab.experiments.task import Subject
from warplab.experiments.trace.counts import LineCounts
from warplab.experiments.trace.modes import DESIGNS, chosen_designs
from warplab.instrument.filters import Filters
from warplab.measure.bench import Bench

from random_kernels.kernels import RandomKernel

FAULTS = ("out_of_bounds", "race", "barrier_divergence")
_FILTERS = Filters(max_bytes=16 << 20)


def _prepared(kernel, device, folder):
    return prepare(task_for(device.info), device, Subject(kernel.write(folder, device.info.api)))


def _assert_outputs(outputs, kernel):
    for name, values in kernel.expected().arrays.items():
        np.testing.assert_array_equal(outputs[name], values, name)


def run(seed, device, folder):
    kernel = RandomKernel(seed)
    _, workload, launch = load(device.info, kernel.write(folder, device.info.api), device)
    _assert_outputs(launch_once(device, workload.arrays, launch), kernel)


def specialize(seed, device, folder):
    workload, launches = _prepared(kernel := RandomKernel(seed), device, folder)
    rewritten, _ = specialize_with_notes(launches, device, Transformations(coarsen=True))
    _assert_outputs(launch_once(device, workload.arrays, *rewritten), kernel)


def fuse(seed, device, folder):
    """With the next seed's kernel, by two of the strategies that take them."""
    kernels = [RandomKernel(seed), RandomKernel(seed + 1)]
    paths = [kernel.write(folder, device.info.api, name) for kernel, name in zip(kernels, "ab", strict=True)]
    expected = {f"{at}{name}": own for at, k in enumerate(kernels) for name, own in k.expected().arrays.items()}
    fusion, strategies = Fusion(device.info, paths, device), random.Random(seed).sample(list(VARIANTS), len(VARIANTS))
    # One that prefetches is passed over where there is no PTX.
    strategies = [name for name in strategies if device.info.runs_ptx or "prefetching" not in name]
    accepted = (name for name in strategies if not fusion.check(expected, seed, most=1, variants=[name]))
    if not list(islice(accepted, 2)):
        raise Refusal("no strategy takes these kernels")


def trace(seed, device, folder):
    workload, launches = _prepared(kernel := RandomKernel(seed), device, folder)
    bench = Bench(device, (launches,), workload.arrays, BRIEF)
    designs = chosen_designs(["sequence"], device.info)
    for mode, name in designs:
        design = DESIGNS[mode][name](launches, device, _FILTERS)
        bench.verify(design.plan(bench))
        design.collect(bench)
        design.release(bench)
    if device.info.api == "cuda":
        _, launches = compile_workload(workload, device, for_line_counts=True)
    counted = {row["line"]: row["count"] for row in LineCounts(launches, device, _FILTERS).run(bench)}
    expected = kernel.expected().line_counts
    if device.info.api == "cuda":
        # Even the unoptimized build has no code for a statement whose result is never used.
        reached = {line for line, count in expected.items() if count}
        assert 2 * len(counted.keys() & reached) >= len(reached)
        expected = {line: count for line, count in expected.items() if line in counted}
    wrong = {line: (counted.get(line, 0), count) for line, count in expected.items() if counted.get(line, 0) != count}
    assert not wrong, wrong


def profile(seed, device, folder):
    workload, launches = _prepared(RandomKernel(seed), device, folder)
    counting = Counting(launches, workload.arrays, device)
    assert counting.run(Bench(device, (launches,), workload.arrays, BRIEF)), counting.reasons


def check(seed, device, folder):
    workload, launches = _prepared(kernel := RandomKernel(seed), device, folder)
    inspection = Inspection(device, workload, launches, CheckOptions(MODES[seed % len(MODES)]))
    bench = Bench(device, (launches,), workload.arrays, BRIEF)
    report = inspection.run(bench.memory)
    assert not report.findings and not report.unchecked, report
    _assert_outputs({name: bench.memory.read(name) for name in ("out", "sums")}, kernel)


def find(seed, device, folder):
    workload, launches = _prepared(kernel := RandomKernel(seed, FAULTS[seed % len(FAULTS)]), device, folder)
    report = Inspection(device, workload, launches, CheckOptions()).run()
    found = {(own.kind, party.site.location.line) for own in report.findings for party in own.parties}
    expected = kernel.expected().findings
    assert expected <= found and bool(found) == bool(expected), (found, expected)


TRIALS = {trial.__name__: trial for trial in (run, specialize, fuse, trace, profile, check, find)}
