"""Variants on disk. An entry appears whole or not at all, so processes share the folder without locks."""

import hashlib
import json
import os
from contextlib import suppress
from pathlib import Path

from warplab.errors import BadInput
from warplab.launcher.messages import Variant
from warplab.results.files import cache_folder, writing

MAX_BYTES = 256 << 20
# The folder may hold files of others, which are left alone.
_ENTRIES = "[0-9a-f]" * 64 + ".variant"


def _entries() -> list[Path]:
    try:
        return list(cache_folder().glob(_ENTRIES))
    except OSError:
        return []


def _seal(key: str, body: bytes) -> bytes:
    return hashlib.sha256(key.encode() + body).hexdigest().encode()


def read_entry(key: str) -> Variant | None:
    """None also if it is damaged, or was made for another key."""
    path = cache_folder() / f"{key}.variant"
    try:
        with path.open("rb") as file:
            seal, _, body = file.read(MAX_BYTES).partition(b"\n")
    except OSError:
        return None
    if seal != _seal(key, body):
        return None
    with suppress(OSError):
        os.utime(path)
    header, _, binary = body.partition(b"\n")
    variant = Variant(binary, *json.loads(header))
    return variant._replace(float_types=[kind and (kind[0], kind[1]) for kind in variant.float_types], from_cache=True)


def write_entry(key: str, variant: Variant) -> None:
    """Then drops the entries that were used longest ago. A cache that cannot be written only costs time."""
    body = json.dumps(variant[1:]).encode() + b"\n" + variant.binary
    with suppress(OSError), writing(cache_folder() / f"{key}.variant") as file:
        file.write(_seal(key, body) + b"\n" + body)
    entries = []
    for path in _entries():
        with suppress(OSError):
            status = path.stat()
            entries.append((status.st_mtime_ns, status.st_size, path))
    kept_bytes = 0
    for _, nbytes, path in sorted(entries, reverse=True):
        kept_bytes += nbytes
        if kept_bytes > MAX_BYTES:
            with suppress(OSError):
                path.unlink()


def clear() -> int:
    paths = _entries()
    for path in paths:
        try:
            path.unlink(missing_ok=True)
        except OSError as error:
            raise BadInput(f"{path}: {error.strerror}") from None
    return len(paths)
