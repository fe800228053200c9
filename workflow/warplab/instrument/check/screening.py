"""Runs the quick test of bounds, on a device that runs PTX."""

from collections.abc import Mapping, Sequence

import numpy as np

from warplab.backends.base import Device, Launch, Plan
from warplab.instrument.check.builds import grouped, make_request, memory_key
from warplab.instrument.check.model import Checks
from warplab.instrument.check.ptx.screen import screened
from warplab.measure.memory import DeviceArrays
from warplab.workload.model import Array

# They are given out eight to a thread at a time, in each quarter of an SM.
_BLOCK_REGISTERS = 65536
_FLAG = "\0bad access"


def screened_launches(device: Device, launches: Sequence[Launch], arrays: Mapping[str, Array]) -> list[Launch] | None:
    """None if a kernel's accesses need the exact check."""
    kernels = {}
    for key, group in grouped(launches).items():
        original, request = device.as_ptx(group[0].kernel), make_request(group, arrays, Checks())
        # A limit changes how the assembler treats the whole kernel, so it is only set where it is needed.
        kernel = screened(original, group, request, fits_block=False)
        if kernel is None:
            return None
        size = device.code_size(kernel)
        if size is None or size.registers > _BLOCK_REGISTERS // (-(-request.block_threads // 128) * 128) // 8 * 8:
            kernel = screened(original, group, request, fits_block=True) or kernel
        kernels[key] = kernel
    return [launch.instrumented(kernels[memory_key(launch)], _FLAG) for launch in launches]


def run_screen(launches: Sequence[Launch], memory: DeviceArrays, arrays: Mapping[str, Array]) -> tuple[Plan, bool]:
    """What was run, and whether every access was good. The flag is only ever set, so it is zeroed once."""
    memory.add_zeroed(_FLAG, np.dtype(np.uint32), (1,))
    plan = (tuple(launches),)
    memory.run_afresh(plan, arrays)
    return plan, not memory.read(_FLAG)[0]
