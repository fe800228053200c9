"""The compiler's process: reads one request, writes one reply, and never outlives the program that asked."""

import os
import pickle
import select
import shutil
import signal
import sys
import tempfile
import threading
import time

from warplab.errors import WarplabError

_TIME_LIMIT_S = 120
_POLL_S = 0.1


def main() -> None:
    program = os.getppid()
    request = pickle.load(sys.stdin.buffer)
    replies = os.fdopen(os.dup(1), "wb")
    # Compilers print.
    os.dup2(2, 1)
    scratch = tempfile.tempdir = os.environ["TMPDIR"] = tempfile.mkdtemp(prefix="warplab-")
    threading.Thread(target=_end_with_the_request, args=(program, scratch)).start()
    try:
        from warplab.launcher.compiler import make_variant

        reply = pickle.dumps(make_variant(request))
    except Exception as error:
        reply = pickle.dumps(str(error) if isinstance(error, WarplabError) else f"warplab itself failed: {error!r}")
    replies.write(reply)
    replies.flush()
    _end(scratch)


def _end_with_the_request(program: int, scratch: str) -> None:
    """The end of the input is not enough, as every process that the program has forked keeps that open."""
    deadline = time.monotonic() + _TIME_LIMIT_S
    while os.getppid() == program and time.monotonic() < deadline:
        if select.select([0], [], [], _POLL_S)[0]:
            break
    _end(scratch)


def _end(scratch: str) -> None:
    shutil.rmtree(scratch, ignore_errors=True)
    # The group that this process leads holds only itself and the compilers that it started.
    os.killpg(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    main()
