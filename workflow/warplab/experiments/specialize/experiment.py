"""Times a kernel with its scalar arguments, its geometry, and both as constants."""

from functools import partial

from warplab.experiments.contest import Contest
from warplab.experiments.prepare import prepare
from warplab.experiments.sequences import add_kernel_rows
from warplab.experiments.specialize.transform import Transformations, specialize_launches
from warplab.experiments.task import Outcome, Task
from warplab.results.files import write_arrays

_VARIANTS = {
    "arguments": Transformations(geometry=False),
    "geometry": Transformations(arguments=False),
    "both": Transformations(),
}
_QUICK_VARIANTS = ("both",)


def measure(task: Task) -> Outcome:
    device = task.open_device()
    workload, launches = prepare(task, device, task.subjects[0])
    names = _QUICK_VARIANTS if task.preset == "quick" else _VARIANTS
    rewrites = {name: partial(specialize_launches, launches, device, _VARIANTS[name]) for name in names}
    contest = Contest(task, device, workload.arrays, {"original": (launches,)}, rewrites)
    rows, samples, best = contest.run()
    if task.save:
        write_arrays(task.save, contest.bench.outputs(best))
    outcome = Outcome({"specialize": rows}, samples, {workload.name: dict(workload.params)})
    add_kernel_rows(outcome, "specialize_kernels", contest.bench, contest.plans)
    return outcome
