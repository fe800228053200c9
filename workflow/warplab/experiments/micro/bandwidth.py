"""Memory bandwidth: the bytes of a streaming kernel's arrays, each touched once, over its time."""

from warplab.experiments.baseline import checked_bench
from warplab.experiments.prepare import prepare
from warplab.experiments.task import Outcome, Task, ok
from warplab.measure.statistics import Estimate, median


def measure(task: Task) -> Outcome:
    device = task.open_device()
    workload, launches = prepare(task, device, task.subjects[0])
    bench = checked_bench(task, device, workload, (launches,))
    samples = bench.time({"original": (launches,)})
    moved = sum(array.nbytes for array in workload.arrays.values())
    time_ns = median(samples.elapsed_ns["original"])
    row = {
        "bytes_moved": moved,
        **Estimate(moved / time_ns.value, moved / time_ns.high, moved / time_ns.low).columns("bandwidth_gb_s"),
        "datasheet_gb_s": task.datasheet_gb_s,
        **samples.columns("original"),
        **ok(bench.warnings),
    }
    return Outcome({"micro_bandwidth": [row]}, samples.rows("final"), {workload.name: dict(workload.params)})
