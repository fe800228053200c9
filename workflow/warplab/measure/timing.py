"""Takes interleaved samples of several plans, by device events."""

import random
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from warplab.backends.base import Device, Plan, Timing
from warplab.measure import statistics
from warplab.measure.conditions import Conditions, Watch
from warplab.measure.memory import FLAG, DeviceArrays
from warplab.measure.settings import Settings
from warplab.measure.utilities import Utilities

_FLUSH = "\0flush"
# The gate starts near 0.05 ms on a GPU, and doubles whenever the host was too slow to queue a plan behind it.
_MIN_GATE_STEPS = 1 << 12
_MAX_GATE_STEPS = 1 << 24
_GATE_DECAY = 0.97
# Fewer cannot give a 95% interval of a median, so the budget cannot end the sampling sooner.
_FEWEST_SAMPLES = 6
_WARM_UP_ROUNDS = 2


@dataclass(frozen=True)
class Samples:
    """Nanoseconds by plan. Entry i of every list was taken in the same round."""

    elapsed_ns: dict[str, list[int]]
    conditions: Conditions
    waited_for_host: bool

    def rows(self, phase: str) -> list[dict[str, Any]]:
        """The raw samples, as they are stored."""
        return [{"variant": name, "phase": phase, "elapsed_ns": samples} for name, samples in self.elapsed_ns.items()]

    def columns(self, name: str) -> dict[str, Any]:
        """What every timed row of a table says about its samples."""
        samples = self.elapsed_ns[name]
        return {
            **statistics.median(samples).columns("time_us", 1e-3),
            "samples": len(samples),
            **asdict(self.conditions),
        }


class Timer:
    def __init__(self, device: Device, utilities: Utilities, memory: DeviceArrays, settings: Settings) -> None:
        self._device = device
        self._utilities = utilities
        self._memory = memory
        self._settings = settings
        self._gate_steps = _MIN_GATE_STEPS
        self._order = random.Random(settings.seed)
        if settings.flush_bytes:
            memory.add_zeroed(_FLUSH, np.dtype(np.uint8), (settings.flush_bytes,))

    def once(self, plan: Plan, reset: Callable[[Plan], None] = lambda _: None) -> int:
        return self._take(plan, reset, each_launch=False).elapsed_ns

    def each_launch(self, plan: Plan, reset: Callable[[Plan], None]) -> Sequence[int]:
        return self._take(plan, reset, each_launch=True).launch_ns

    def _take(self, plan: Plan, reset: Callable[[Plan], None], each_launch: bool) -> Timing:
        """One sample, from emptied caches and with the host's launch latency hidden behind the gate."""
        while True:
            reset(plan)
            if self._settings.flush_bytes:
                eviction = self._utilities.evict(_FLUSH, self._settings.flush_bytes, FLAG)
                self._device.enqueue(eviction, self._memory.buffers)
            gate = self._utilities.gate(FLAG, self._gate_steps)
            timing = self._device.time(plan, self._memory.buffers, gate, each_launch)
            # A driver whose queue is shorter than the plan never lets the host get ahead.
            if timing.queued_in_time or self._gate_steps == _MAX_GATE_STEPS:
                break
            self._gate_steps = min(2 * self._gate_steps, _MAX_GATE_STEPS)
        if timing.queued_in_time:
            self._gate_steps = max(int(self._gate_steps * _GATE_DECAY), _MIN_GATE_STEPS)
        return timing

    def sample(
        self, plans: Mapping[str, Plan], reset: Callable[[Plan], None], max_rounds: int | None, by_kernel: bool
    ) -> Samples:
        settings = self._settings
        for plan in [*plans.values()] * _WARM_UP_ROUNDS:
            self._take(plan, reset, by_kernel)
        elapsed_ns: dict[str, list[int]] = defaultdict(list, {name: [] for name in plans if not by_kernel})
        watch, deadline = Watch(self._device.info), time.monotonic() + settings.budget_s
        next_check, late = settings.min_samples, Counter[str]()
        for rounds in range(1, (max_rounds or settings.max_samples) + 1):
            # A new order each round, so that no plan always follows the same other one.
            for name in self._order.sample(list(plans), len(plans)):
                timing = self._take(plans[name], reset, by_kernel)
                late[name] += not timing.queued_in_time
                for series, ns in (
                    _by_kernel(name, plans[name], timing) if by_kernel else {name: timing.elapsed_ns}
                ).items():
                    elapsed_ns[series].append(max(ns, 1))
            watch.look()
            if rounds >= _FEWEST_SAMPLES and time.monotonic() > deadline:
                break
            if rounds >= next_check:
                if _widest_interval(elapsed_ns) <= settings.precision:
                    break
                next_check = rounds * 3 // 2
        # A few late samples do not move a median.
        return Samples(dict(elapsed_ns), watch.finish(), waited_for_host=2 * max(late.values()) > rounds)


def _by_kernel(name: str, plan: Plan, timing: Timing) -> Counter[str]:
    totals: Counter[str] = Counter()
    for launch, elapsed_ns in zip(plan[0], timing.launch_ns, strict=True):
        if launch.kernel.source.kernel:
            totals[f"{name}: {launch.kernel.source.kernel}"] += elapsed_ns
    return totals


def _widest_interval(elapsed_ns: Mapping[str, list[int]]) -> float:
    first, *others = elapsed_ns.values()
    estimates = [statistics.ratio(first, other) for other in others] or [statistics.median(first)]
    return max(estimate.relative_width for estimate in estimates)
