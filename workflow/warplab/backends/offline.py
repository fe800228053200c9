"""Compiles for a device that another process is using."""

import operator
import os
from typing import Any, cast

from warplab.backends.base import DeviceInfo, Kernel
from warplab.workload.model import Geometry, Source

# PoCL has other code for grids with fewer work-items than this along every axis.
_POCL_SMALL_GRID = 65535


def find_device(api: str, identity: Any, geometry: Geometry | None, for_any_grid: bool) -> DeviceInfo:
    """`identity` is from `LiveKernel.device`. Binaries that this process makes will be for that geometry."""
    if api == "cuda":
        from warplab.backends.cuda_devices import describe_cuda_devices

        return describe_cuda_devices()[cast(int, identity)]
    if geometry:
        # PoCL would otherwise compile at the first launch, and hold up the program's queue meanwhile.
        name = "-".join(map(str, geometry.block)) + "-goffs0"
        is_small = max(map(operator.mul, geometry.grid, geometry.block)) < _POCL_SMALL_GRID
        names = [f"{name}-smallgrid"] * (for_any_grid or is_small) + [name] * (for_any_grid or not is_small)
        os.environ["POCL_BINARY_SPECIALIZE_WG"] = ",".join(names)
    from warplab.backends.opencl_devices import describe_opencl_devices, opencl_devices
    from warplab.backends.opencl_live import device_identity

    return describe_opencl_devices()[[*map(device_identity, opencl_devices())].index(identity)]


class _CudaCompiler:
    """What a CudaDevice does on the host, without the time that importing CuPy takes."""

    def __init__(self, info: DeviceInfo) -> None:
        self.info = info

    def compile(self, source: Source) -> Kernel:
        from warplab.backends.cuda_compiler import compile_source

        return compile_source(source, str(self.info.architecture))

    def binary(self, kernel: Kernel) -> bytes:
        from warplab.backends.cuda_compiler import assemble

        return assemble(kernel, str(self.info.architecture))


def open_compiler(info: DeviceInfo) -> Any:
    """Enough of a Device for the editors, and `binary`."""
    if info.api == "cuda":
        return _CudaCompiler(info)
    from warplab.backends.opencl import OpenCLDevice

    return OpenCLDevice(info, lambda: None)


def identity_of(info: DeviceInfo) -> Any:
    """What `find_device` takes."""
    if info.api == "cuda":
        return info.index
    from warplab.backends.opencl_devices import opencl_devices
    from warplab.backends.opencl_live import device_identity

    return device_identity(opencl_devices()[info.index])
