"""Watches for what makes a time untrustworthy: throttling, and other users of the device."""

import time
from dataclasses import dataclass

import psutil

from warplab.backends.base import DeviceInfo
from warplab.backends.nvml import GpuSensors

# Other processes count as sharing a CPU once they keep this share of its cores busy.
_CPU_SHARE_OF_OTHERS = 0.15
# The kernel counts CPU time in ticks of 10 ms, so a shorter stretch says nothing.
_MIN_CPU_WATCH_S = 0.2


@dataclass(frozen=True)
class Conditions:
    """None where the device cannot tell."""

    throttled: bool | None = None
    shared_device: bool | None = None
    clock_mhz_min: int | None = None
    clock_mhz_max: int | None = None


class Watch:
    """`own_processes` is how many of ours have the device open as it starts and finishes."""

    def __init__(self, device: DeviceInfo, own_processes: int = 1) -> None:
        self._own_processes = own_processes
        self._is_cpu = device.kind == "CPU"
        self._sensors = GpuSensors(device.uuid) if device.runs_ptx and device.uuid else None
        self._clocks: list[int] = []
        self._throttled: list[bool] = []
        self._processes = [self._sensors.process_count()] if self._sensors else []
        self._started, self._others_cpu_s = time.monotonic(), _cpu_seconds_of_others()

    def look(self) -> None:
        if self._sensors is None:
            return
        if (clock := self._sensors.clock_mhz()) is not None:
            self._clocks.append(clock)
        if (throttled := self._sensors.is_throttled()) is not None:
            self._throttled.append(throttled)

    def finish(self) -> Conditions:
        return Conditions(
            throttled=any(self._throttled) if self._throttled else None,
            shared_device=self._was_shared(),
            clock_mhz_min=min(self._clocks, default=None),
            clock_mhz_max=max(self._clocks, default=None),
        )

    def _was_shared(self) -> bool | None:
        if self._sensors:
            # Where even ours are not listed, the list is hidden.
            listed = [*self._processes, self._sensors.process_count()]
            counts = [count for count in listed if count is not None and count >= self._own_processes]
            return max(counts) > self._own_processes if counts else None
        elapsed = time.monotonic() - self._started
        if not self._is_cpu or elapsed < _MIN_CPU_WATCH_S:
            return None
        others = _cpu_seconds_of_others() - self._others_cpu_s
        return others > _CPU_SHARE_OF_OTHERS * elapsed * (psutil.cpu_count() or 1)


def _cpu_seconds_of_others() -> float:
    machine, own = psutil.cpu_times(), psutil.Process().cpu_times()
    return (
        machine.user + machine.nice + machine.system - (own.user + own.system + own.children_user + own.children_system)
    )
