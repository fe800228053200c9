"""Runs one part of the suite. The task's subject is the part's name within the folder of the kernels."""

import importlib

from warplab.experiments.micro.parts import PARTS
from warplab.experiments.micro.rig import Rig
from warplab.experiments.task import Outcome, Task


def measure(task: Task) -> Outcome:
    rig, part = Rig(task), PARTS[task.subjects[0].path.name]
    importlib.import_module(f"{__package__}.{part.module}").measure(rig, *part.args)
    return rig.outcome()
