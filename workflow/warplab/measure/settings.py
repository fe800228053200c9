"""How carefully to measure."""

from dataclasses import dataclass

from warplab.backends.base import DeviceInfo

# Several times the largest L2 of today's GPUs, whose size OpenCL does not report.
_GPU_FLUSH_BYTES = 256 << 20


@dataclass(frozen=True)
class Settings:
    # Sampling ends when every 95% interval is within this share of its estimate, or the budget is spent.
    precision: float
    budget_s: float
    min_samples: int
    max_samples: int
    # Read between samples to empty the caches; 0 leaves them warm.
    flush_bytes: int
    time_limit_s: float = 120.0
    seed: int = 0


def default_preset(device: DeviceInfo) -> str:
    return "paper" if device.kind == "GPU" else "quick"


def default_settings(device: DeviceInfo, preset: str) -> Settings:
    twice_the_cache = 2 * (device.last_cache_bytes or 0)
    if device.kind == "CPU":
        flush_bytes = min(twice_the_cache or _GPU_FLUSH_BYTES, _GPU_FLUSH_BYTES)
    else:
        flush_bytes = max(twice_the_cache, _GPU_FLUSH_BYTES)
    flush_bytes = min(flush_bytes, device.memory_bytes // 8, device.max_buffer_bytes)
    if preset == "paper":
        return Settings(precision=0.0025, budget_s=2.0, min_samples=30, max_samples=400, flush_bytes=flush_bytes)
    return Settings(precision=0.02, budget_s=1.0, min_samples=8, max_samples=100, flush_bytes=flush_bytes)
