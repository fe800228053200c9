"""Checks the unmodified kernel against its reference, and times it against a second build of itself."""

from dataclasses import replace

from warplab.experiments.baseline import checked_bench
from warplab.experiments.prepare import prepare
from warplab.experiments.sequences import add_kernel_rows
from warplab.experiments.task import Outcome, Task, ok
from warplab.measure.statistics import ratio


def measure(task: Task) -> Outcome:
    device = task.open_device()
    workload, launches = prepare(task, device, task.subjects[0])
    # The harness's own error: whatever makes this ratio differ from 1 is in every other ratio too.
    kernels = {
        kernel: replace(kernel, code=kernel.code + "\n// twin\n") for kernel in {launch.kernel for launch in launches}
    }
    original, twin = (launches,), (tuple(replace(launch, kernel=kernels[launch.kernel]) for launch in launches),)
    device.build_ahead(twin)
    bench = checked_bench(task, device, workload, original)
    if bench.can_verify:
        bench.verify(twin)
    samples = bench.time({"original": original, "twin": twin if bench.can_verify else original})
    row = {
        "reference": "matched" if workload.reference else "none",
        **ratio(samples.elapsed_ns["original"], samples.elapsed_ns["twin"]).columns("self_ratio"),
        **samples.columns("original"),
        **ok(bench.warnings),
    }
    outcome = Outcome({"run": [row]}, samples.rows("final"), {workload.name: dict(workload.params)})
    add_kernel_rows(outcome, "run_kernels", bench, {"original": original})
    return outcome
