"""Has a variant compiled and tried, with all the waiting done on other threads."""

import atexit
import os
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

import numpy as np

from warplab.backends.live import Layout, LiveKernel, RawCall
from warplab.errors import Refusal
from warplab.launcher.candidate import Shared
from warplab.launcher.keys import GRID, VALUE_TYPES
from warplab.launcher.messages import Request, Variant
from warplab.launcher.trial import FULL_ROUNDS, Trial, trial_costs_s

# Trials may take this share of the time that the launches so far have taken.
_TRIAL_SHARE = 0.02
# A program that waits after every launch also loses this much in each call, which takes up to half of that share.
_CALL_S = 2e-6
# The OpenCL compiler needs a context, and making and ending one stops the device for this long in all.
_CONTEXT_S = 0.02
# A smaller gain is within the noise of a few timings.
_MIN_SPEEDUP = 1.02
_PROMISED_ALIGNMENT = 16
_EXIT_WAIT_S = 10

# A thread that returns from a driver into an interpreter that is shutting down aborts the process. So exit waits for
# the call in progress, and lets no other thread begin one. The program's own exit handlers may still launch.
_IN_DRIVER = threading.RLock()
atexit.register(lambda: _IN_DRIVER.acquire(timeout=_EXIT_WAIT_S))
# The thread that holds it does not exist in a forked process.
os.register_at_fork(after_in_child=lambda: globals().update(_IN_DRIVER=threading.RLock()))


def trial_share(kernel_s: float, always_waits: bool) -> float:
    lost = _CALL_S / kernel_s if always_waits and kernel_s else 0.0
    return max(_TRIAL_SHARE - lost, _TRIAL_SHARE / 2)


class Attempt:
    def __init__(self, shared: Shared, call: RawCall, unbound: Collection[int]) -> None:
        self.variant: Variant | None = None
        self.kernel: Any = None
        self.compile_s: float | None = None
        self.speedup: float | None = None
        self._live, self._always = shared.live, shared.always
        self._spent_s = _CONTEXT_S if shared.live.api == "opencl" else 0.0
        self._due_s = 0.0
        request, load = _request(shared, call, unbound), shared.live.loader(call)
        self._begin("compiling", "a variant is being compiled", lambda: self._compile(request, load))

    def advance(self, call: RawCall, kernel_s: float, earned_s: float, always_waits: bool) -> tuple[str, str]:
        """The state and its reason. If a trial is due, it is queued ahead of `call`."""
        if self._status[0] == "compiled" and earned_s >= self._due_s:
            layout, share = self._live.layout(call), trial_share(kernel_s, always_waits)
            if rounds := 1 if self._always else self._pay_for_rounds(call, layout, kernel_s, earned_s, share):
                trial = Trial(self._live.copies(call, layout), layout, self._live.kernel, self.kernel, rounds)
                self._begin("trying", "the variant is being tried on copies", lambda: self._judge(trial, rounds))
        return self._status

    def _pay_for_rounds(self, call: RawCall, layout: Layout, kernel_s: float, earned_s: float, share: float) -> int:
        """0 if no trial can be afforded yet. Only a long kernel gets a short one, as it would wait long for more."""
        fixed_s, round_s = trial_costs_s(layout, kernel_s, is_cpu=bool(self._live.cpu_cores(call)))
        fewest = 1 if round_s > fixed_s and self.speedup is None else FULL_ROUNDS
        self._due_s = (self._spent_s + fixed_s + fewest * round_s) / share
        if earned_s < self._due_s:
            return 0
        rounds = min(fewest + int(share * (earned_s - self._due_s) / round_s), FULL_ROUNDS)
        self._spent_s += fixed_s + rounds * round_s
        return rounds

    def _begin(self, state: str, reason: str, work: Callable[[], tuple[str, str]]) -> None:
        def run() -> None:
            try:
                self._status = work()
            except Exception as error:
                self._status = ("generic", str(error) if isinstance(error, Refusal) else repr(error))
            except BaseException:
                # Ctrl-C. The program may go on, and the next launch then tries again.
                self._status = ("compiled", "the trial was interrupted")
                raise

        self._status = (state, reason)
        if self._always:
            run()
        else:
            threading.Thread(target=run, name="warplab", daemon=True).start()

    def _compile(self, request: Request, load: Callable[..., Any]) -> tuple[str, str]:
        started = time.perf_counter()
        variant = _ask_compiler(request)
        with _IN_DRIVER:
            self.kernel = load(variant.binary, variant.entry, variant.options, variant.number_types)
        self.variant, self.compile_s = variant._replace(binary=b""), time.perf_counter() - started
        return "compiled", "it has not run for long enough to pay for a trial of the variant"

    def _judge(self, trial: Trial, rounds: int) -> tuple[str, str]:
        assert self.variant is not None
        try:
            self.speedup = speedup = trial.speedup(_IN_DRIVER)
            if speedup < _MIN_SPEEDUP and not self._always:
                if rounds == FULL_ROUNDS:
                    return "generic", f"the variant is not faster ({speedup:.2f}x)"
                # A kernel's first launch is slow, so a short trial may have wronged it.
                return "compiled", f"the variant was not faster in a short trial ({speedup:.2f}x)"
            trial.compare(self.variant.float_types, _IN_DRIVER)
            return "specialized", f"the variant gave the same output, at {speedup:.2f}x the speed"
        finally:
            with _IN_DRIVER:
                trial.release()


def _request(shared: Shared, call: RawCall, unbound: Collection[int]) -> Request:
    live = shared.live
    if not live.code:
        raise Refusal(f"{live.name} was loaded without its source; pass its text as `source`")
    layout = live.layout(call)
    args: list[tuple[Any, ...]] = []
    for index, arg in enumerate(call.args):
        if index in layout.pointers:
            region, offset_bytes = layout.pointers[index]
            args.append(("pointer", region if layout.is_own_memory else 0, offset_bytes % _PROMISED_ALIGNMENT))
        else:
            args.append(_other_argument(live, index, arg, index not in unbound))
    args += [("local", nbytes) for index, nbytes in layout.local_bytes.items() if index == len(call.args)]
    return Request(
        live.api,
        live.device(call),
        live.code,
        live.name,
        live.build_options(call),
        shared.folder,
        shared.wrapped_at,
        layout.geometry,
        GRID not in unbound,
        args,
        layout.is_own_memory,
    )


def _other_argument(live: LiveKernel, index: int, arg: Any, is_bound: bool) -> tuple[Any, ...]:
    if arg is None or isinstance(arg, live.pointer_types):
        return ("null",)
    if isinstance(arg, live.local_types):
        return ("local", arg.size)  # type: ignore[attr-defined]
    if not isinstance(arg, VALUE_TYPES):
        raise Refusal(f"argument {index} is a {type(arg).__name__}, which cannot be copied for a trial")
    return "value", _plain(arg), is_bound


def _plain(value: Any) -> Any:
    """A copy, as the program may change a struct; and of a type that any process can unpickle, unlike an enum."""
    if isinstance(value, np.generic | np.ndarray):
        is_single = value.size == 1 and (value.dtype.names or value.dtype.kind in "biufc")
        return np.frombuffer(value.tobytes(), value.dtype)[0] if is_single else value.tobytes()
    kinds: tuple[type, ...] = (int, float, complex, bytes)
    return next(kind(value) for kind in kinds if isinstance(value, kind))


def _import_folders() -> list[str]:
    """Relative ones have moved if the working directory has, and warplab may have been found through one."""
    folders = [folder for folder in sys.path if isinstance(folder, str) and Path(folder).is_absolute()]
    own = str(Path(__file__).parents[2])
    return folders if own in folders else [own, *folders]


def _ask_compiler(request: Request) -> Variant:
    """The compiler ends once it has replied, its standard input is closed, or this process has ended."""
    if getattr(sys, "frozen", False):
        raise Refusal("a frozen program has no interpreter for the compiler's process")
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(_import_folders()), "OPENBLAS_NUM_THREADS": "1"}
    command = [sys.executable, "-P", "-m", "warplab.launcher.serve"]
    pipe = subprocess.PIPE
    with subprocess.Popen(
        command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, env=environment, start_new_session=True
    ) as process:
        assert process.stdin is not None and process.stdout is not None
        pickle.dump(request, process.stdin)
        process.stdin.flush()
        try:
            reply = pickle.load(process.stdout)
        except (EOFError, pickle.UnpicklingError):
            raise Refusal(f"the compiler crashed or ran out of time (exit status {process.wait()})") from None
    if isinstance(reply, str):
        raise Refusal(reply)
    return reply
