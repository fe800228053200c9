"""Runs the quick test of bounds, on a device that runs PTX."""

from collections.abc import Mapping, Sequence

import numpy as np

from warplab.backends.base import Device, Launch, Plan
from warplab.instrument.check.builds import grouped, make_request, memory_key
from warplab.instrument.check.model import Checks
from warplab.instrument.check.ptx.screen import screened
from warplab.measure.memory import DeviceArrays
from warplab.workload.model import Array

_FLAG = "\0bad access"


def screened_launches(device: Device, launches: Sequence[Launch], arrays: Mapping[str, Array]) -> list[Launch] | None:
    """None if a kernel's accesses need the exact check."""
    kernels = {}
    for key, group in grouped(launches).items():
        kernel = screened(device.as_ptx(group[0].kernel), make_request(group, arrays, Checks()))
        if kernel is None:
            return None
        kernels[key] = kernel
    return [launch.instrumented(kernels[memory_key(launch)], _FLAG) for launch in launches]


def run_screen(launches: Sequence[Launch], memory: DeviceArrays, arrays: Mapping[str, Array]) -> tuple[Plan, bool]:
    """What was run, and whether every access was good. The flag is only ever set, so it is zeroed once."""
    memory.add_zeroed(_FLAG, np.dtype(np.uint32), (1,))
    plan = (tuple(launches),)
    memory.run_afresh(plan, arrays)
    return plan, not memory.read(_FLAG)[0]
