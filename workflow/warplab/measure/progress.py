"""Tells whoever waits for a long measurement what it is doing."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

# Lines come from the parent, and so rarely, as a redrawn bar would compete with a kernel that is timed on the CPU.
_INTERVAL_S = 5.0
_activity = ""


def note_activity(activity: str) -> None:
    global _activity
    _activity = activity


@contextmanager
def showing_progress(interval_s: float = _INTERVAL_S) -> Iterator[None]:
    """Work that ends within the first interval shows nothing."""
    started, done = time.monotonic(), threading.Event()

    def report() -> None:
        while not done.wait(interval_s):
            print(f"  {time.monotonic() - started:.0f} s: {_activity}", file=sys.stderr)

    note_activity("compiling and making inputs")
    thread = threading.Thread(target=report, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
