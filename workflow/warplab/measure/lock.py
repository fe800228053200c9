"""One timed job per device, across processes, users and APIs."""

import contextlib
import fcntl
import os
import time
from collections.abc import Iterator
from pathlib import Path

# Not under TMPDIR, which batch systems set per job.
_DEFAULT_FOLDER = "/tmp/warplab-locks"
# Those who share ask less often, so that several are waiting when one of them gets in.
_POLL_S, _SHARED_POLL_S = 0.005, 0.04


@contextlib.contextmanager
def device_lock(key: str, *, shared: bool = False) -> Iterator[None]:
    """`shared` is for work that times nothing. The operating system frees the lock when its holder dies."""
    folder = Path(os.environ.get("WARPLAB_LOCK_DIR", _DEFAULT_FOLDER))
    folder.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(folder / f"{key}.lock", os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o666)
    try:
        with contextlib.suppress(PermissionError):
            os.fchmod(descriptor, 0o666)
            folder.chmod(0o777)
        while not _try_lock(descriptor, fcntl.LOCK_SH if shared else fcntl.LOCK_EX):
            time.sleep(_SHARED_POLL_S if shared else _POLL_S)
        yield
    finally:
        os.close(descriptor)


def _try_lock(descriptor: int, kind: int) -> bool:
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
