"""One timed job per device, across processes, users and APIs."""

import contextlib
import os
from pathlib import Path

from filelock import FileLock

# Not under TMPDIR, which batch systems set per job.
_DEFAULT_FOLDER = "/tmp/warplab-locks"


def device_lock(key: str) -> FileLock:
    """The operating system frees it when its holder dies."""
    folder = Path(os.environ.get("WARPLAB_LOCK_DIR", _DEFAULT_FOLDER))
    folder.mkdir(parents=True, exist_ok=True)
    with contextlib.suppress(PermissionError):
        folder.chmod(0o777)
    return FileLock(folder / f"{key}.lock", mode=0o666, poll_interval=0.01)
