"""Checks the unmodified kernel against its reference, and times it against a second build of itself."""

from dataclasses import replace

from warplab.backends.base import in_order
from warplab.experiments.baseline import checked_bench
from warplab.experiments.task import Outcome, Task, ok, prepare
from warplab.measure.statistics import ratio


def measure(task: Task) -> Outcome:
    device = task.open_device()
    workload, launch = prepare(task, device, task.subjects[0])
    # The harness's own error: whatever makes this ratio differ from 1 is in every other ratio too.
    twin = replace(launch, kernel=replace(launch.kernel, code=launch.kernel.code + "\n// twin\n"))
    if device.builds_on_host:
        device.build(twin.kernel)
    bench = checked_bench(task, device, workload, launch)
    if bench.can_verify:
        bench.verify(in_order(twin))
    samples = bench.time({"original": in_order(launch), "twin": in_order(twin if bench.can_verify else launch)})
    row = {
        "reference": "matched" if workload.reference else "none",
        **ratio(samples.elapsed_ns["original"], samples.elapsed_ns["twin"]).columns("self_ratio"),
        **samples.columns("original"),
        **ok(bench.warnings),
    }
    return Outcome({"run": [row]}, samples.rows("final"), {workload.name: dict(workload.params)})
