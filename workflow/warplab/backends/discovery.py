"""Finds the devices of this machine, and opens one."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from warplab.backends.base import Device, DeviceInfo
from warplab.errors import BadInput, WarplabError

SELECTOR = re.compile(r"cuda:\d+|opencl:(\d+|cpu|gpu)")


class WrongDevice(WarplabError):
    """A job did not get the device, or the driver, that it was planned for."""


def list_devices() -> list[DeviceInfo]:
    # Imported here, so that only a process that needs a driver loads it.
    from warplab.backends.cuda_devices import describe_cuda_devices
    from warplab.backends.opencl_devices import describe_opencl_devices

    return describe_cuda_devices() + describe_opencl_devices()


def default_devices(devices: Sequence[DeviceInfo]) -> list[DeviceInfo]:
    """Every GPU through every API that reaches it; with no GPU, one CPU."""
    chosen = [device for device in devices if device.kind == "GPU"]
    chosen = chosen or [device for device in devices if device.kind == "CPU"][:1]
    if not chosen:
        raise BadInput("no CUDA or OpenCL device was found; `./reproduce setup` installs PoCL, which runs on the CPU")
    return chosen


def unreachable_gpus_note(devices: Sequence[DeviceInfo]) -> str | None:
    """Says which API is missing where an NVIDIA driver is loaded, so that leaving it out is never silent."""
    if not Path("/proc/driver/nvidia/version").exists():
        return None
    remedies = {
        "cuda": "CUDA (run `./reproduce setup --cuda auto`, and check CUDA_VISIBLE_DEVICES)",
        "opencl": "OpenCL (/etc/OpenCL/vendors needs a file nvidia.icd that names libnvidia-opencl.so.1)",
    }
    missing = [text for api, text in remedies.items() if not any(d.api == api and d.runs_ptx for d in devices)]
    return f"note: an NVIDIA driver is loaded, but no GPU is seen through {' or '.join(missing)}" if missing else None


def select_device(selector: str, devices: Sequence[DeviceInfo]) -> DeviceInfo:
    """The device that `cuda:N`, `opencl:N`, `opencl:cpu` or `opencl:gpu` names."""
    api, _, which = selector.partition(":")
    for device in devices:
        if device.api == api and which in (str(device.index), device.kind.lower()):
            return device
    raise BadInput(f"there is no device '{selector}'; {describe_present(devices)}")


def describe_present(devices: Sequence[DeviceInfo], place: str = "this machine") -> str:
    return f"{place} has " + (", ".join(f"{device.selector} ({device.name})" for device in devices) or "none")


def open_device(info: DeviceInfo, before_open: Callable[[], None] = lambda: None) -> Device:
    # Not a closure, as a device that is not yet open may be sent to another process.
    confirm = partial(_confirm_number, info, before_open)
    if info.api == "cuda":
        from warplab.backends.cuda import CudaDevice

        return CudaDevice(info, confirm)
    from warplab.backends.opencl import OpenCLDevice

    return OpenCLDevice(info, confirm)


def describe_exactly(devices: Sequence[DeviceInfo]) -> str:
    texts = (", ".join(filter(None, [d.name, f"{d.compute_units} units", d.driver, d.uuid])) for d in devices)
    return "; ".join(texts) or "no device"


def _confirm_number(info: DeviceInfo, before_open: Callable[[], None]) -> None:
    """A backend opens a device by its number, which another environment or a new driver may give to another."""
    if info.api == "cuda":
        from warplab.backends.cuda_devices import describe_cuda_devices as describe
    else:
        from warplab.backends.opencl_devices import describe_opencl_devices as describe

    found = describe()[info.index : info.index + 1]
    if [(own.uuid, own.name, own.driver) for own in found] != [(info.uuid, info.name, info.driver)]:
        raise WrongDevice(f"{info.selector} was {describe_exactly([info])}, but is now {describe_exactly(found)}")
    # Loading the driver takes a tenth of a second and leaves the device alone, so it needs no lock.
    before_open()
