"""Times kernels fused into one launch against serial launches and concurrent streams."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import zip_longest

from warplab.backends.base import Device, Launch, Plan, in_order
from warplab.errors import Refusal
from warplab.experiments.contest import Contest
from warplab.experiments.fuse.group import Group
from warplab.experiments.fuse.whole_blocks import concatenated, interleaved
from warplab.experiments.prepare import Launches, prepare
from warplab.experiments.task import Outcome, Task
from warplab.results.files import write_arrays

Strategy = Callable[[Sequence[Launch], Device], Launch]

_STRATEGIES: dict[str, Strategy] = {"concatenated": concatenated, "interleaved": interleaved}
_QUICK_STRATEGIES = ("interleaved",)
# Each is a program of its own to compile.
_MAX_FUSED_STEPS = 64


def measure(task: Task) -> Outcome:
    device = task.open_device()
    group = Group([prepare(task, device, subject) for subject in task.subjects])
    streams: Plan = tuple(group.lanes.values())
    baselines = {"serial": in_order(*(launch for lane in streams for launch in lane)), "streams": streams}
    if task.preset != "quick":
        baselines["streams reversed"] = streams[::-1]
    names = _QUICK_STRATEGIES if task.preset == "quick" else _STRATEGIES
    rewrites = {name: partial(_fuse_in_step, _STRATEGIES[name], streams, device) for name in names}
    contest = Contest(task, device, group.arrays, baselines, rewrites)
    group.refuse_dependence(contest.bench)
    rows, samples, best = contest.run()
    if task.save:
        outputs = contest.bench.outputs(best)
        write_arrays(task.save, {name: outputs[buffer] for name, buffer in group.buffers.items()})
    return Outcome({"fuse": rows}, samples, group.params)


def _fuse_in_step(strategy: Strategy, lanes: Plan, device: Device) -> Launches:
    """The first launches of all workloads become one, then the second ones; what is left of the longest runs alone."""
    steps = [tuple(filter(None, step)) for step in zip_longest(*lanes)]
    distinct = {step for step in steps if len(step) > 1}
    if len(distinct) > _MAX_FUSED_STEPS:
        raise Refusal(
            f"launches: these sequences need {len(distinct)} fused kernels, past the limit of {_MAX_FUSED_STEPS}"
        )
    fused = {step: strategy(step, device) for step in distinct}
    return tuple(fused.get(step, step[0]) for step in steps)
