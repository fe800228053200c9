"""Times kernels fused into one launch against serial launches, streams and graphs."""

from dataclasses import replace

from warplab.experiments.device_model import DeviceModel
from warplab.experiments.fuse.balance import Member, balanced
from warplab.experiments.fuse.contest import FusionContest
from warplab.experiments.fuse.export import export, refuse_unexportable
from warplab.experiments.fuse.group import Group
from warplab.experiments.fuse.report import Report
from warplab.experiments.prepare import prepare
from warplab.experiments.task import Outcome, Task
from warplab.results.files import write_arrays
from warplab.results.records import read_record
from warplab.results.variants import GENERIC

# A round has up to 30 variants, so there are half as many as elsewhere; but a median's interval needs these.
_FEWEST_ROUNDS = 6


def measure(task: Task) -> Outcome:
    """With a `time_ratio` other than 1, it is one point of a sweep, and only its headline is kept."""
    records = [read_record(path) for path in task.records]
    members = balanced([Member.of(subject, records) for subject in task.subjects], task.time_ratio)
    is_quick, is_sweep = task.preset == "quick", task.time_ratio not in (None, 1)
    device, model = task.open_device(), DeviceModel.of(task.device, records)
    group = Group([prepare(task, device, member.subject) for member in members])
    if task.export:
        refuse_unexportable(group)
        group.refuse_possible_writes(device)
    contest = FusionContest(
        tuple(group.lanes.values()),
        group.arrays,
        device,
        model,
        task.settings,
        is_quick=is_quick,
        with_specialized=not (is_quick or is_sweep),
        resizable=group.resizable,
    )
    group.refuse_dependence(contest.bench)
    contest.run()
    report = Report(contest, group, members)
    outcome = report.time_afresh(max(task.settings.min_samples // 2, _FEWEST_ROUNDS))
    if task.save:
        outputs = contest.bench.outputs(contest.best(GENERIC).plan)
        write_arrays(task.save, {name: outputs[buffer] for name, buffer in group.buffers.items()})
    if task.export:
        outcome.tables["fuse_export"] = export(task.export, contest, group)
    return replace(outcome, tables={"fuse_ratios": report.ratio_rows(outcome)}) if is_sweep else outcome
