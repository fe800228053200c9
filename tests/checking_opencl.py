"""Checks a kernel of OpenCL C in this process."""

import re
from typing import NamedTuple

import pytest
from support import launch_once, load, write_workload
from warplab.backends.discovery import open_device
from warplab.instrument.check.checker import Checker, Limits
from warplab.instrument.check.findings import Report
from warplab.instrument.check.model import Checks
from warplab.measure.memory import INITIAL, DeviceArrays
from warplab.measure.utilities import Utilities

ALL = Checks()


class Checked(NamedTuple):
    report: Report
    outputs: dict
    # Runs the kernel as it was written.
    plain_outputs: object

    @property
    def found(self):
        return {(f.kind, party.site.location.line) for f in self.report.findings for party in f.parties}


def marked(code):
    """The findings that the comments promise."""
    lines = enumerate(code.split("\n"), 1)
    return {(kind, number) for number, line in lines for kind in re.findall(r"// fault: (\w+)", line)}


def checker_on(info):
    if info.api != "opencl":
        pytest.skip("these kernels are OpenCL C")
    device = open_device(info)
    utilities = Utilities(device)

    def check(folder, code, checks=ALL, loop_s=60.0, watched_thread=(0, 0, 0), **keys):
        _, workload, launch = load(info, write_workload(folder, code, **keys), device)
        checker, memory = Checker(device, [launch], workload.arrays, checks), DeviceArrays(device, utilities, [launch])
        for name, contents in workload.arrays.items():
            memory.add(name, contents)
            memory.snapshot(INITIAL, [name])
        report = checker.run(memory, Limits(1 << 28, loop_s, watched_thread))
        outputs = {name: memory.read(name) for name in workload.arrays}
        return Checked(report, outputs, lambda: launch_once(device, workload.arrays, launch))

    return check
