"""Lists OpenCL devices in a stable order, without opening them."""

import ctypes
import re
import uuid
from typing import Any, Literal

import pyopencl as cl

from warplab.backends.base import DeviceInfo

_CL_DEVICE_UUID_KHR = 0x106A


def opencl_devices() -> list[Any]:
    """GPUs first, then by name: the order in which the loader lists platforms changes between runs."""
    try:
        platforms = cl.get_platforms()
    except cl.Error:
        return []
    devices = []
    for platform in platforms:
        try:
            devices += platform.get_devices()
        except cl.Error:
            continue
    return sorted(devices, key=lambda device: (_kind(device) != "GPU", device.platform.name, device.platform.version))


def describe_opencl_devices() -> list[DeviceInfo]:
    return [_describe(index, device) for index, device in enumerate(opencl_devices())]


def _kind(device: Any) -> Literal["GPU", "CPU", "other"]:
    # A simulator such as Oclgrind claims every type at once.
    is_gpu, is_cpu = device.type & cl.device_type.GPU, device.type & cl.device_type.CPU
    return "GPU" if is_gpu and not is_cpu else "CPU" if is_cpu and not is_gpu else "other"


def _describe(index: int, device: Any) -> DeviceInfo:
    extensions = device.extensions.split()
    is_nvidia = "cl_nv_device_attribute_query" in extensions and "NVIDIA" in device.platform.name
    is_amd_gpu = "cl_amd_device_attribute_query" in extensions and _kind(device) == "GPU"
    return DeviceInfo(
        api="opencl",
        index=index,
        # PoCL puts its driver's name, and the CPU's generation, before the model.
        name=re.sub(r"^(pthread|cpu)-([a-z0-9-]+-)?", "", " ".join(device.name.split())),
        kind=_kind(device),
        vendor=device.vendor.strip(),
        driver=f"{device.platform.name.strip()} {device.driver_version.strip()}",
        uuid=_uuid(device) if "cl_khr_device_uuid" in extensions else None,
        architecture=f"sm_{device.compute_capability_major_nv}{device.compute_capability_minor_nv}"
        if is_nvidia
        else None,
        compute_units=device.max_compute_units,
        warp_size=device.warp_size_nv if is_nvidia else device.wavefront_width_amd if is_amd_gpu else None,
        max_block_threads=device.max_work_group_size,
        max_block=tuple(device.max_work_item_sizes[:3]),
        max_grid=None,
        memory_bytes=device.global_mem_size,
        # NVIDIA reports a quarter of its memory, yet allocates more.
        max_buffer_bytes=device.global_mem_size if is_nvidia else device.max_mem_alloc_size,
        local_bytes=device.local_mem_size,
        # On GPUs this property is the L1 on some drivers and the L2 on others.
        last_cache_bytes=device.global_mem_cache_size or None if _kind(device) == "CPU" else None,
        cache_line_bytes=device.global_mem_cacheline_size or None,
    )


def _uuid(device: Any) -> str | None:
    """PyOpenCL does not know this query, so it goes straight to the ICD loader that PyOpenCL links to."""
    get_device_info = ctypes.CDLL(cl._cl.__file__).clGetDeviceInfo
    get_device_info.argtypes = (ctypes.c_void_p, ctypes.c_uint32, ctypes.c_size_t, ctypes.c_void_p, ctypes.c_void_p)
    value = ctypes.create_string_buffer(16)
    if get_device_info(device.int_ptr, _CL_DEVICE_UUID_KHR, len(value), value, None) != 0:
        return None
    return str(uuid.UUID(bytes=value.raw))
