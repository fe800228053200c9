"""On PYTHONPATH, this turns PoCL's devices into like GPUs that CUDA_VISIBLE_DEVICES hides and renumbers.

A job notes its output in a file of the folder MOCK_GPUS for the card that it opens. It then waits until
every visible card has been opened, which happens only if they are measured at once.
"""

import os
import sys
import time
from dataclasses import replace
from pathlib import Path

import psutil
import pyopencl
from warplab.backends import cuda_devices, nvml, opencl_devices

DRIVER = os.environ.get("MOCK_DRIVER", "1.0")
CARDS = [device for device in opencl_devices.opencl_devices() if device.name.startswith(("basic", "pthread", "cpu"))]
VISIBLE = [int(number) for number in os.environ["CUDA_VISIBLE_DEVICES"].split(",")]
real_describe, real_context = opencl_devices._describe, pyopencl.Context


def describe(index, device):
    identity = {"name": "Mock GPU", "uuid": f"card-{CARDS.index(device)}", "driver": DRIVER}
    return replace(real_describe(index, device), kind="GPU", **identity)


def context(devices):
    card, folder = CARDS.index(devices[0]), Path(os.environ["MOCK_GPUS"])
    with (folder / f"card-{card}").open("a") as file:
        print(next(word for word in psutil.Process().parent().cmdline() if word.endswith(".json")), file=file)
    deadline = time.monotonic() + 60
    while not all((folder / f"card-{number}").exists() for number in VISIBLE):
        if time.monotonic() > deadline:
            sys.exit("the other cards stayed idle")
        time.sleep(0.05)
    return real_context(devices)


opencl_devices.opencl_devices = lambda: [CARDS[number] for number in VISIBLE]
opencl_devices._describe = describe
cuda_devices.describe_cuda_devices = list  # A real GPU would be measured too.
pyopencl.Context = context
nvml.installed_gpus = lambda: {f"card-{number}": "Mock GPU" for number in range(len(CARDS))}
