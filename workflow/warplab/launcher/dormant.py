"""Passes a kernel's first launches straight on. Loading the launcher takes some 5 ms, which must be earned first."""

import math
import os
import threading
import time
from collections.abc import Callable, Sequence
from typing import Any

from warplab.backends.standin import StandIn, api_of
from warplab.errors import BadInput

DORMANT_S = 0.4


def wrap(kernel: Any, source: str | None, bind: Any, unbound: Any, always: bool) -> Any:
    if source is not None and not isinstance(source, str):
        raise BadInput(f"source: expected the kernel's text, not a {type(source).__name__}")
    launcher = (_DormantCuda if api_of(kernel, "specialize") == "cuda" else _DormantOpenCL)(kernel, source)
    # A mistake in these is reported now, not in the middle of the program.
    return _awake(launcher, bind, unbound, always) if always or bind != () or unbound != () else launcher


def _working_directory() -> str:
    try:
        return os.getcwd()  # noqa: PTH109
    except FileNotFoundError:
        return os.sep


class Dormant(StandIn):
    def __init__(self, kernel: Any, source: str | None) -> None:
        self._kernel, self._source = kernel, source
        # When the headers were those of the generic kernel, and where relative paths to them start.
        self._wrapped_at, self._folder = time.time(), _working_directory()
        self._lock = threading.RLock()
        # In a list, which is quicker to change than an attribute of a StandIn.
        self._launches = [0]
        self._wake_at = math.inf
        self._conversions: dict[tuple[type, ...], dict[int, Callable[[Any], Any]]] = {}

    def explain(self) -> list[dict[str, Any]]:
        return _awake(self).explain()


def _count(launcher: Dormant) -> None:
    """No method, as another thread may have woken the launcher meanwhile."""
    launcher._launches[0] += 1
    if launcher._wake_at == math.inf:
        launcher._wake_at = time.perf_counter() + DORMANT_S


def _awake(launcher: Any, bind: Any = (), unbound: Any = (), always: bool = False) -> Any:
    """The same object with another class, as handing each call on to a second one would cost too much."""
    with launcher._lock:
        if isinstance(launcher, Dormant):
            from warplab.launcher.wrapper import make_launcher

            awake = make_launcher(launcher, bind, unbound, always)
            vars(launcher).update(vars(awake))
            object.__setattr__(launcher, "__class__", type(awake))
    return launcher


class _DormantCuda(Dormant):
    def __call__(self, grid: Any, block: Any, args: Sequence[Any], **options: Any) -> None:
        if time.perf_counter() > self._wake_at:
            return _awake(self)(grid, block, args, **options)
        types = tuple(map(type, args))
        if types not in self._conversions:
            from warplab.backends.cuda_numbers import kernel_conversions

            self._conversions[types] = kernel_conversions(self._kernel, self._source, types)
        if conversions := self._conversions[types]:
            args = tuple(conversions[index](arg) if index in conversions else arg for index, arg in enumerate(args))
        self._kernel(grid, block, args, **options)
        _count(self)


class _DormantOpenCL(Dormant):
    def __call__(self, *args: Any, **options: Any) -> Any:
        if time.perf_counter() > self._wake_at:
            return _awake(self)(*args, **options)
        with self._lock:
            event = self._kernel(*args, **options)
            _count(self)
            return event
