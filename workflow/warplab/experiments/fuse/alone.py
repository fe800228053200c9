"""Measures one workload of the fusions alone, beforehand: its time, how that grows with its size, and its demands."""

import math
from dataclasses import replace

from warplab.errors import Refusal
from warplab.experiments.device_model import DeviceModel
from warplab.experiments.fuse.balance import rounded_size
from warplab.experiments.fuse.demands import estimate_demands
from warplab.experiments.prepare import prepare
from warplab.experiments.task import Outcome, Task, ok
from warplab.measure.bench import Bench, held_if_small
from warplab.measure.statistics import median
from warplab.results.records import read_record

_ROUNDS = 10
# With less, the time says too little about the size.
_MIN_EXPONENT = 0.3


def measure(task: Task) -> Outcome:
    device, subject = task.open_device(), task.subjects[0]
    workload, launches = prepare(task, device, subject)
    runs, name = [(workload, launches)], workload.size_param
    if name is not None:
        params = {**subject.params, name: rounded_size(workload.params[name] / 2)}
        runs.append(prepare(task, device, replace(subject, params=params)))
    # Made now, as the device is held from the first bench on.
    arrays = [held_if_small(own.arrays, device) for own, _ in runs[1:]]
    bench = Bench(device, (launches,), workload.arrays, task.settings)
    samples = bench.time({"alone": (launches,)}, _ROUNDS)
    row = samples.columns("alone") | ok(bench.warnings)
    try:
        model = DeviceModel.of(task.device, [read_record(path) for path in task.records])
        row |= estimate_demands(launches, workload.arrays, device, bench, model)
    except Refusal as error:
        row["warning"] = f"its demands cannot be counted: {error}"
    if name is not None and (half := runs[1][0].params[name]) != workload.params[name]:
        plan = (runs[1][1],)
        half_ns = Bench(device, plan, arrays[0], task.settings).time({"half": plan}, _ROUNDS).elapsed_ns["half"]
        exponent = math.log(row["time_us"] * 1e3 / median(half_ns).value) / math.log(workload.params[name] / half)
        row |= {"size_param": name, "size": int(workload.params[name])}
        row["size_exponent"] = exponent if exponent >= _MIN_EXPONENT else None
    return Outcome({"fuse_alone": [row]}, samples.rows("final"), {workload.name: dict(workload.params)})
