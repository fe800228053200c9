"""Times kernels fused into one launch against serial launches and concurrent streams."""

from functools import partial

from warplab.backends.base import Launch, Plan, in_order
from warplab.experiments.contest import run_contest
from warplab.experiments.fuse.whole_blocks import concatenated, interleaved
from warplab.experiments.task import Outcome, Task, prepare
from warplab.workload.model import Array

_STRATEGIES = {"concatenated": concatenated, "interleaved": interleaved}
_QUICK_STRATEGIES = ("interleaved",)


def measure(task: Task) -> Outcome:
    device = task.open_device()
    launches: list[Launch] = []
    arrays: dict[str, Array] = {}
    params: dict[str, dict[str, int | float]] = {}
    for subject in task.subjects:
        workload, launch = prepare(task, device, subject)
        name = workload.name
        while name in params:
            name = f"{workload.name}_{len(params) + 1}" if name == workload.name else name + "_"
        params[name] = dict(workload.params)
        launches.append(launch.with_prefix(f"{name}."))
        arrays |= {f"{name}.{key}": array for key, array in workload.arrays.items()}

    streams: Plan = tuple((launch,) for launch in launches)
    baselines = {"serial": in_order(*launches), "streams": streams}
    if task.preset != "quick":
        baselines["streams reversed"] = streams[::-1]
    names = _QUICK_STRATEGIES if task.preset == "quick" else _STRATEGIES
    rewrites = {name: partial(_STRATEGIES[name], launches, device) for name in names}
    rows, samples = run_contest(task, device, arrays, baselines, rewrites)
    return Outcome({"fuse": rows}, samples, params)
