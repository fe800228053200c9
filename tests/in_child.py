"""Functions that a test runs in a child process, which cannot import a test's own module."""

from dataclasses import replace

from warplab.experiments.ahead import compile_ahead
from warplab.experiments.prepare import prepare


def prepare_and_compile(task, macros):
    device = task.open_device()
    _, (launch,) = prepare(task, device, task.subjects[0])
    compile_ahead(device, (), [launch.kernel, replace(launch.kernel, code="does not compile")])
    return device.macros(macros, ())
