"""What a reader needs in order to trust or repeat a measurement."""

import hashlib
import importlib.metadata
import os
import platform
import subprocess
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from warplab.errors import BadInput

_MAX_HASHED_BYTES = 16 << 20
_PACKAGE_ROOT = Path(__file__).parents[1]
_DISTRIBUTIONS = (
    *("warplab", "numpy", "snakemake", "pyopencl", "libclang", "pcpp", "cupy-cuda12x", "cupy-cuda13x", "cuda-bindings"),
    *("nvidia-cuda-nvrtc", "nvidia-cuda-nvrtc-cu12", "nvidia-cuda-nvcc", "nvidia-cuda-nvcc-cu12"),
)


def file_hashes(paths: Iterable[Path]) -> dict[str, str]:
    hashes = {}
    for path in paths:
        with path.open("rb") as file:
            hashes[str(path)] = hashlib.file_digest(file, "sha256").hexdigest()
    return hashes


def fingerprints(paths: Iterable[Path]) -> dict[str, str]:
    """Like `file_hashes`, but quick enough for planning: a large file is known by its size and time of change."""
    found: dict[str, str] = {}
    for path in paths:
        try:
            status = path.stat()
        except OSError as error:
            raise BadInput(f"{path}: {error.strerror}") from None
        is_large = status.st_size > _MAX_HASHED_BYTES
        found |= {str(path): f"{status.st_size} {status.st_mtime_ns}"} if is_large else file_hashes([path])
    return found


@cache
def code_hash(*parts: str) -> str:
    """Of these modules and packages of warplab. Snakemake does not see imports, so rules carry this instead."""
    roots = [_PACKAGE_ROOT / part for part in parts]
    files = [file for root in roots for file in (sorted(root.rglob("*.*")) if root.is_dir() else [root])]
    hashes = file_hashes(file for file in files if file.suffix in (".py", ".jinja", ".cu", ".cl", ".h"))
    return hashlib.sha256("".join(hashes.values()).encode()).hexdigest()[:16]


def package_versions() -> dict[str, str]:
    versions = {"python": platform.python_version()}
    for name in _DISTRIBUTIONS:
        with suppress(importlib.metadata.PackageNotFoundError):
            versions[name] = importlib.metadata.version(name)
    return versions


def software() -> dict[str, Any]:
    return {"commit": os.environ.get("WARPLAB_COMMIT") or _commit(), "versions": package_versions()}


def _commit() -> str | None:
    command = ["git", "--no-optional-locks", "describe", "--always", "--abbrev=40", "--exclude=*", "--dirty"]
    try:
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()
    except (OSError, subprocess.CalledProcessError):
        return None
