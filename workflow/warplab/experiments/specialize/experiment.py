"""Times a kernel with its scalar arguments, its geometry, and both as constants."""

from functools import partial

from warplab.backends.base import in_order
from warplab.experiments.contest import run_contest
from warplab.experiments.specialize.transform import specialize_launch
from warplab.experiments.task import Outcome, Task, prepare

_VARIANTS = {
    "arguments": {"arguments": True, "geometry": False},
    "geometry": {"arguments": False, "geometry": True},
    "both": {"arguments": True, "geometry": True},
}
_QUICK_VARIANTS = ("both",)


def measure(task: Task) -> Outcome:
    device = task.open_device()
    workload, launch = prepare(task, device, task.subjects[0])
    names = _QUICK_VARIANTS if task.preset == "quick" else _VARIANTS
    rewrites = {name: partial(specialize_launch, launch, device, **_VARIANTS[name]) for name in names}
    rows, samples = run_contest(task, device, workload.arrays, {"original": in_order(launch)}, rewrites)
    return Outcome({"specialize": rows}, samples, {workload.name: dict(workload.params)})
