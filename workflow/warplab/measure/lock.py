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
# A free lock goes to whoever asks next, so without a rule for the overdue a job could lose every time.
_PATIENCE_S = 20.0


@contextlib.contextmanager
def device_lock(key: str, *, shared: bool = False) -> Iterator[None]:
    """`shared` is for work that times nothing. The operating system frees the lock when its holder dies."""
    folder = Path(os.environ.get("WARPLAB_LOCK_DIR", _DEFAULT_FOLDER))
    folder.mkdir(parents=True, exist_ok=True)
    with _open_to_all(folder / f"{key}.lock") as device:
        with _open_to_all(folder / f"{key}.overdue") as overdue:
            _wait_for_turn(device, overdue, shared)
        yield


def _wait_for_turn(device: int, overdue: int, shared: bool) -> None:
    """Those who have waited long share the lock on `overdue`. The rest stand back, until they are overdue too."""
    patient_until = time.monotonic() + _PATIENCE_S
    while True:
        if is_overdue := time.monotonic() >= patient_until:
            _try_lock(overdue, fcntl.LOCK_SH)
        if (is_overdue or _is_free(overdue)) and _try_lock(device, fcntl.LOCK_SH if shared else fcntl.LOCK_EX):
            return
        time.sleep(_SHARED_POLL_S if shared else _POLL_S)


@contextlib.contextmanager
def _open_to_all(path: Path) -> Iterator[int]:
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o666)
    try:
        with contextlib.suppress(PermissionError):
            os.fchmod(descriptor, 0o666)
            path.parent.chmod(0o777)
        yield descriptor
    finally:
        os.close(descriptor)


def _is_free(descriptor: int) -> bool:
    return _try_lock(descriptor, fcntl.LOCK_EX) and _try_lock(descriptor, fcntl.LOCK_UN)


def _try_lock(descriptor: int, kind: int) -> bool:
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
