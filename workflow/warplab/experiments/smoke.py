"""Launches one small kernel, to find a broken installation before a study does."""

import numpy as np

from warplab.backends.base import DeviceInfo
from warplab.backends.discovery import open_device
from warplab.errors import WrongResult
from warplab.measure.child import claim_device
from warplab.measure.memory import DeviceArrays
from warplab.measure.utilities import Utilities
from warplab.workload.model import Array


def launch_one_kernel(info: DeviceInfo) -> None:
    device = open_device(info, lambda: claim_device(info.lock_key))
    memory = DeviceArrays(device, Utilities(device), [])
    memory.add("data", Array.of(np.ones(1024, np.uint32)))
    device.enqueue(memory.zeroing("data"), memory.buffers)
    if memory.read("data").any():
        raise WrongResult("a kernel that clears a buffer left it as it was")


def remedy(info: DeviceInfo) -> str:
    if info.api == "cuda":
        return (
            "The CUDA packages must suit the driver and the card: run `./reproduce setup --cuda 12` for a driver older "
            "than 580 or a card older than Turing, and `--cuda 13` otherwise."
        )
    if info.is_pocl:
        return (
            "PoCL from pip links each kernel with the system's files (Debian, Ubuntu: `apt install gcc libc6-dev`), "
            "and its LLVM may not know a newer CPU. PoCL from conda-forge has neither limit: put micromamba on PATH "
            "and run `WARPLAB_INSTALLER=conda ./reproduce`."
        )
    return "Check the driver with `clinfo`, or leave this device out of `devices` in config/config.yaml."
