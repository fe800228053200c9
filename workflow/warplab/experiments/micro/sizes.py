"""The sizes that the microbenchmarks use where the device's file gives none."""

from warplab.backends.base import DeviceInfo

_MIB = 1 << 20
# Used where the driver reports no line: the longest of today's GPUs.
_GPU_LINE_BYTES = 128
_TLB_SHARE = 0.9


def past_the_caches(device: DeviceInfo) -> int:
    """The same on both APIs of one GPU, though only CUDA reports its L2, so that their curves can be compared."""
    # Other vendors' last caches reach 256 MiB, and OpenCL does not report them.
    least = 64 * _MIB if device.kind != "GPU" else 256 * _MIB if device.runs_ptx else 1024 * _MIB
    return max(4 * (device.last_cache_bytes or 0), least)


def default_sizes(device: DeviceInfo, preset: str) -> dict[str, int]:
    room = min(device.memory_bytes // 8, device.max_buffer_bytes)
    if preset == "quick":
        room = min(room, 128 * _MIB)
    return {
        "latency_min_bytes": 4096,
        "latency_max_bytes": min(past_the_caches(device), room),
        "latency_points_per_octave": 2 if preset == "quick" else 4,
        "latency_stride_bytes": device.cache_line_bytes or _GPU_LINE_BYTES,
        # What is still in the last cache when a kernel ends was never written to memory; this keeps that share small.
        "bandwidth_bytes": min(4 * past_the_caches(device), room),
        # Only a few thousand lines of it are ever touched.
        "tlb_max_bytes": int(_TLB_SHARE * device.max_buffer_bytes)
        if device.kind == "GPU" and preset != "quick"
        else room,
    }
