"""Lets NVIDIA's OpenCL compile in a process of its own, before the job takes the device.

Only an open device compiles, and that interrupts whatever the device is running. But such processes time nothing, so
those of all jobs hold its lock together; and it is free again while their PTX is edited and assembled.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import partial

from warplab.backends.base import Device, DeviceInfo, Kernel, Launch
from warplab.backends.discovery import open_device
from warplab.errors import WarplabError
from warplab.measure.child import claim_device, run_apart
from warplab.workload.includes import with_includes


def compiles_apart(info: DeviceInfo) -> bool:
    return info.api == "opencl" and info.runs_ptx


def open_for_job(info: DeviceInfo) -> Device:
    """It takes its lock once something needs more of it than the compiler's macros."""
    device = open_device(info, partial(claim_device, info.lock_key))
    if compiles_apart(info):
        device.macros_apart = partial(run_apart, _macros, info)
    return device


def compile_ahead(device: Device, launches: Iterable[Launch], also_built: Iterable[Kernel] = ()) -> None:
    """Then `as_ptx` of the launches' kernels does not open the device, and `also_built` are in the driver's cache."""
    if not compiles_apart(device.info):
        return
    wanted = list({launch.kernel for launch in launches} - device.known_ptx.keys())
    # Headers are staged under a new path for each build, which the cache takes for another program.
    cached = [own for own in set(also_built) if not own.is_binary and len(with_includes(own.source)) == 1]
    if wanted or cached:
        device.known_ptx.update(run_apart(_compile, device.info, wanted, cached) or {})


def _open_shared(info: DeviceInfo) -> Device:
    return open_device(info, partial(claim_device, info.lock_key, shared=True))


def _macros(info: DeviceInfo, names: Sequence[str], options: tuple[str, ...]) -> dict[str, str]:
    return _open_shared(info).predefined_macros(names, options)


def _compile(info: DeviceInfo, wanted: Sequence[Kernel], cached: Sequence[Kernel]) -> dict[Kernel, Kernel]:
    device = _open_shared(info)
    for kernel in cached:
        # Whoever builds it again knows what to make of the error.
        with suppress(WarplabError):
            device.build(kernel)
    return {kernel: device.as_ptx(kernel) for kernel in wanted}
