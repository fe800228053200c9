"""Runs device work in a child process with a time limit: a bad kernel aborts its process or poisons its context.

The child prepares on the host, then calls `claim_device`. The parent takes the device's lock for it, and holds it until
the child has gone. Time spent waiting for the lock does not count against the limit.
"""

import contextlib
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
import traceback
from collections.abc import Callable
from multiprocessing.connection import Connection, Pipe
from typing import IO, Any, Generic, TypeVar

from warplab.errors import DeviceFault, OutOfTime, WarplabError
from warplab.measure.lock import device_lock
from warplab.measure.progress import note_activity

Result = TypeVar("Result")

_OUTPUT_TAIL_BYTES = 600
# PoCL compiles during the first launch, so the moment of a crash does not tell the two causes apart.
_BAD_ADDRESS_HINT = "; the cause may be an access out of bounds, or a fault in the driver's compiler"
_parent: Connection | None = None


class Child(Generic[Result]):
    def __init__(self, function: Callable[..., Result], *args: Any, time_limit_s: float) -> None:
        self._call = (function, args)
        self._time_limit_s = time_limit_s
        self._stage = ""
        # Seconds since the epoch at which the device's lock was taken and given back.
        self.device_held: tuple[float, float] | None = None

    def run(self) -> Result:
        """The function's result. Raises its WarplabError, or DeviceFault if it crashed or ran out of time."""
        connection, child_end = Pipe()
        with contextlib.ExitStack() as held, connection, tempfile.TemporaryFile() as output:
            process = subprocess.Popen(
                [sys.executable, "-P", "-c", f"from {__name__} import serve; serve({child_end.fileno()})"],
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                pass_fds=[child_end.fileno()],
            )
            child_end.close()
            try:
                return self._converse(connection, held)
            except (EOFError, ConnectionError):
                raise DeviceFault(self._stage + _describe_crash(process.wait(), output)) from None
            except DeviceFault as error:
                raise type(error)(self._stage + str(error)) from None
            finally:
                process.kill()
                process.communicate()

    def _converse(self, connection: Connection, held: contextlib.ExitStack) -> Result:
        connection.send(self._call)
        while connection.poll(self._time_limit_s):
            kind, payload = connection.recv()
            if kind == "result":
                return payload
            if kind == "error":
                raise payload
            if kind == "stage":
                self._stage = payload
                note_activity(f"on the device, {payload.partition(', though')[0].removesuffix(': ')}")
                continue
            if kind == "apart":
                is_held = self.device_held is not None
                connection.send([] if is_held else [Child(*payload, time_limit_s=self._time_limit_s).run()])
                continue
            if self.device_held is None:
                note_activity("waiting for the device, which another job holds")
                key, shared = payload
                held.enter_context(device_lock(key, shared=shared))
                note_activity("on the device")
                since = time.time()
                self.device_held = (since, since)
                held.callback(self._note_release, since)
            connection.send("granted")
        raise OutOfTime(f"did not end within the time limit of {self._time_limit_s:g} s")

    def _note_release(self, since: float) -> None:
        self.device_held = (since, time.time())


def exit_cause(status: int) -> str:
    return f"{signal.strsignal(-status)}, signal {-status}" if status < 0 else f"exit status {status}"


def _describe_crash(status: int, output: IO[bytes]) -> str:
    output.seek(max(0, output.seek(0, os.SEEK_END) - _OUTPUT_TAIL_BYTES))
    last_words = output.read().decode(errors="replace").strip()
    hint = _BAD_ADDRESS_HINT if -status in (signal.SIGSEGV, signal.SIGBUS) else ""
    return f"crashed ({exit_cause(status)}){hint}" + (f":\n{last_words}" if last_words else "")


def claim_device(lock_key: str, *, shared: bool = False) -> None:
    """Returns once this child has the device: to itself, or with others who share. Outside a child it does nothing."""
    if _parent is not None:
        _parent.send(("claim", (lock_key, shared)))
        _parent.recv()


def run_apart(function: Callable[..., Result], *args: Any) -> Result | None:
    """In another child, which gives the device back when it ends. None where that gains nothing: outside a child, or
    in one that holds the device already."""
    if _parent is None:
        return None
    _parent.send(("apart", (function, *args)))
    return next(iter(_parent.recv()), None)


def note_stage(stage: str) -> None:
    """Says what a crash or a hang from now on should be put down to."""
    if _parent is not None:
        _parent.send(("stage", f"{stage}: "))


def serve(descriptor: int) -> None:
    global _parent
    _parent = Connection(descriptor)
    threading.Thread(target=exit_with_parent, daemon=True).start()
    function, args = _parent.recv()
    try:
        _parent.send(("result", function(*args)))
    except WarplabError as error:
        _parent.send(("error", error))
    except MemoryError:
        _parent.send(("error", WarplabError("the host ran out of memory")))
    except Exception:
        _parent.send(("error", WarplabError(f"warplab itself failed:\n{traceback.format_exc()}")))


def exit_with_parent() -> None:
    """A hung kernel must not outlive a killed run. Only the parent holds the other end of standard input."""
    os.read(0, 1)
    os._exit(1)
