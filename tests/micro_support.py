"""Runs parts of the microbenchmark suite, from the bundled kernels or from a spoilt copy."""

import shutil
from dataclasses import replace

from support import BRIEF, ROOT
from warplab.experiments.micro import suite
from warplab.experiments.micro.rig import Rig
from warplab.experiments.micro.sizes import default_sizes
from warplab.experiments.task import Subject, Task

MICRO = ROOT / "kernels/micro"


def micro_task(info, part, folder=MICRO, **sizes):
    subject = Subject(folder / part, default_sizes(info, "quick") | sizes)
    return Task(info, "quick", replace(BRIEF, flush_bytes=256 << 20), (subject,))


def rig_for(info, folder=MICRO, **sizes):
    return Rig(micro_task(info, "any", folder, **sizes))


def tables_of_part(info, part, folder=MICRO, **sizes):
    return suite.measure(micro_task(info, part, folder, **sizes)).tables


def model_of(info, part, folder=MICRO, **sizes):
    rows = tables_of_part(info, part, folder, **sizes)["micro_model"]
    model = {(row["component"], row["quantity"]): row for row in rows}
    assert len(model) == len(rows)
    return model


def spoilt(folder, file, old, new):
    copy = shutil.copytree(MICRO, folder / "micro")
    text = (copy / file).read_text()
    assert old in text
    (copy / file).write_text(text.replace(old, new))
    return copy
