"""One kind of launch: watched until it has earned a variant, which is then compiled, tried, and kept or dropped."""

import math
import time
from typing import TYPE_CHECKING, Any

import numpy as np

from warplab.backends.live import LiveKernel, RawCall, Stopwatch
from warplab.errors import Refusal
from warplab.launcher.keys import GRID

if TYPE_CHECKING:
    from warplab.launcher.background import Attempt

MAX_VARIANTS = 8
# A shorter kernel ends before Python has queued the next one, so nothing is saved by speeding it up.
_MIN_KERNEL_S = 20e-6
# Starting the compiler and loading its output hold a program up for some milliseconds, which must stay within a few
# percent of the time that it has run. It is expected to run as long again, and to save several times that cost.
_EARNED_S = 0.2
# Where the device is the CPU, the compiler takes this long of one of its cores, and is expected to save this share.
_COMPILE_S = 1.5
_EXPECTED_SAVING = 0.2
_MIN_TIMINGS = 2
_MAX_LAUNCHES_UNSEEN = 32


class Shared:
    """By all the candidates of one kernel."""

    def __init__(self, live: LiveKernel, always: bool, wrapped_at: float, folder: str) -> None:
        self.live, self.always = live, always
        self.wrapped_at, self.folder = wrapped_at, folder
        self.variants = 0


class Candidate:
    """A launch runs `kernel`, or `look` once `launches` has reached `next_look`."""

    def __init__(self, shared: Shared, bound: dict[int, Any], unbound: dict[int, str]) -> None:
        self.kernel = shared.live.kernel
        self.launches = 0
        # The first launch may compile the generic kernel, so its time says nothing.
        self.next_look: float = 1 if shared.always else 2
        self._shared, self._live = shared, shared.live
        self._bound = {index: np.array(value).tolist() for index, value in bound.items()}
        self._unbound = unbound
        self._state, self._reason = "watching", "it has not run for long enough to pay for a variant"
        self._stopwatches: list[Stopwatch] = []
        self._times_s: list[float] = []
        self._next_timing = 2
        self._attempt: Attempt | None = None
        self._generic_launches: int | None = None
        # The time and the launches at the last look, and the least time that a launch has taken between two looks.
        self._last_look, self._quickest_call_s = (-math.inf, 0), math.inf

    def settle(self, state: str, reason: str) -> None:
        self._state, self._reason, self.next_look = state, reason, math.inf

    def retire(self) -> bool:
        """Returns whether there is anything to tell of it."""
        self.settle("retired", "an argument or the grid turned out to change")
        return self._attempt is not None

    def look(self, call: RawCall) -> Any:
        """Takes the next step that is due, and makes the launch. A failed step only leaves the kernel generic."""
        if self.next_look != math.inf and not self._live.is_off_limits(call):
            self.next_look = self.launches + 1 + min(self.launches // 16, _MAX_LAUNCHES_UNSEEN)
            (then, launches), self._last_look = self._last_look, (time.perf_counter(), self.launches)
            call_s = (self._last_look[0] - then) / max(self.launches - launches, 1)
            self._quickest_call_s = min(self._quickest_call_s, call_s)
            try:
                self._step(call)
            except Exception as error:
                self.settle("generic", str(error) if isinstance(error, Refusal) else repr(error))
            if self._state == "watching":
                if self.launches >= self._next_timing:
                    self._next_timing = 2 * self.launches - 1
                    result, stopwatch = self._live.launch_timed(call)
                    self._stopwatches.append(stopwatch)
                    return result
                self.next_look = min(self.next_look, self._next_timing)
        return self._live.launch(self.kernel, call)

    def _step(self, call: RawCall) -> None:
        if self._attempt is None:
            if not self._shared.always and not self._has_earned_a_variant(call):
                return
            if self._shared.variants >= MAX_VARIANTS:
                raise Refusal(f"the kernel has its {MAX_VARIANTS} variants")
            from warplab.launcher.background import Attempt

            self._attempt = Attempt(self._shared, call, self._unbound)
            self._shared.variants += 1
        kernel_s = self._kernel_s()
        # Launches that are only queued count too: the program cannot end before they have.
        earned_s, always_waits = self.launches * kernel_s, self._quickest_call_s > kernel_s / 2
        self._state, self._reason = self._attempt.advance(call, kernel_s, earned_s, always_waits)
        if self._state == "specialized":
            variant, has_fixed_values = self._attempt.kernel, self._unbound.keys() <= {GRID}
            self.kernel = self._live.with_fixed_values(variant, call) if has_fixed_values else variant
            self._generic_launches = self.launches - 1
        if self._state in ("specialized", "generic"):
            self.settle(self._state, self._reason)

    def _kernel_s(self) -> float:
        return sorted(self._times_s)[(len(self._times_s) - 1) // 2] if self._times_s else 0.0

    def _has_earned_a_variant(self, call: RawCall) -> bool:
        while self._stopwatches and (elapsed_s := self._stopwatches[0]()) is not None:
            self._times_s.append(elapsed_s)
            del self._stopwatches[0]
        if len(self._times_s) < _MIN_TIMINGS:
            return False
        kernel_s = self._kernel_s()
        if kernel_s < _MIN_KERNEL_S:
            self._reason = f"it takes {kernel_s * 1e6:.0f} us, too little to save any of it"
            self.next_look = self._next_timing
            return False
        cores = self._live.cpu_cores(call)
        needed_s = max(_EARNED_S, _COMPILE_S / cores / _EXPECTED_SAVING if cores else 0)
        self._reason = (
            f"it has run for {self.launches * kernel_s:.2g} s, and a variant is expected to pay after {needed_s:.2g} s"
        )
        return self.launches * kernel_s >= needed_s

    def explain(self) -> dict[str, Any]:
        names = {GRID: "(grid)", **dict(enumerate(self._live.parameter_names()))}
        attempt = self._attempt
        variant = attempt and attempt.variant
        return {
            "state": self._state,
            "reason": self._reason,
            "launches": self.launches,
            "specialized_launches": 0 if self._generic_launches is None else self.launches - self._generic_launches,
            "values": {names.get(index, index): value for index, value in self._bound.items()},
            "unbound": {names.get(index, index): reason for index, reason in self._unbound.items()},
            "applied": list(variant.applied) if variant else [],
            "withheld": list(variant.withheld) if variant else [],
            "speedup": attempt and attempt.speedup,
            "compile_s": attempt and attempt.compile_s,
            "from_cache": variant and variant.from_cache,
        }
