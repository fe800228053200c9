"""Reads an NVIDIA GPU's clocks and users. Every answer is None where NVML cannot give it."""

from collections.abc import Callable
from typing import Any

import pynvml

# Power cap, hardware slowdown, and the thermal and power-brake slowdowns; not idling or application clocks.
_THROTTLE_REASONS = 0x4 | 0x8 | 0x20 | 0x40 | 0x80


def _ask(query: Callable[..., Any], *args: Any) -> Any:
    try:
        return query(*args)
    except pynvml.NVMLError:
        return None


def driver_version() -> str | None:
    _ask(pynvml.nvmlInit)
    return _ask(pynvml.nvmlSystemGetDriverVersion)


def installed_gpus() -> dict[str, str]:
    """Each card's name by its UUID, in the order of the PCI bus. CUDA_VISIBLE_DEVICES does not change this."""
    _ask(pynvml.nvmlInit)
    cards = {}
    for index in range(_ask(pynvml.nvmlDeviceGetCount) or 0):
        handle = _ask(pynvml.nvmlDeviceGetHandleByIndex, index)
        if handle is not None and (uuid := _ask(pynvml.nvmlDeviceGetUUID, handle)):
            cards[uuid.removeprefix("GPU-")] = _ask(pynvml.nvmlDeviceGetName, handle) or ""
    _ask(pynvml.nvmlShutdown)
    return cards


class GpuSensors:
    def __init__(self, uuid: str) -> None:
        _ask(pynvml.nvmlInit)
        self._handle = _ask(pynvml.nvmlDeviceGetHandleByUUID, f"GPU-{uuid}")

    def _read(self, query: Callable[..., Any], *args: Any) -> Any:
        return None if self._handle is None else _ask(query, self._handle, *args)

    def clock_mhz(self) -> int | None:
        return self._read(pynvml.nvmlDeviceGetClockInfo, pynvml.NVML_CLOCK_SM)

    def is_throttled(self) -> bool | None:
        reasons = self._read(pynvml.nvmlDeviceGetCurrentClocksThrottleReasons)
        return None if reasons is None else bool(reasons & _THROTTLE_REASONS)

    def process_count(self) -> int | None:
        """Counted, not named: inside a container NVML's process ids are the host's."""
        processes = self._read(pynvml.nvmlDeviceGetComputeRunningProcesses)
        return None if processes is None else len({process.pid for process in processes})
