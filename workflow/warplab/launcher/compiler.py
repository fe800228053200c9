"""Makes the variant that a request describes, or finds it in the cache. It runs in a process of its own."""

import hashlib
import json
import os
import re
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

from warplab.backends.base import DeviceInfo
from warplab.backends.calls import Call
from warplab.backends.declarations import without_comments
from warplab.backends.offline import find_device
from warplab.errors import Refusal
from warplab.launcher import cache
from warplab.launcher.messages import Request, Variant, bytes_of
from warplab.recording.sources import copy_sources, headers_of
from warplab.results.provenance import code_hash, file_hashes, package_versions
from warplab.workload.model import Geometry
from warplab.workload.textfile import read_text

_FORCED_INCLUDE = re.compile(r"--?(pre-)?include(=.*)?$|-imacros")
_COMPUTED_INCLUDE = re.compile(r"^[ \t]*#[ \t]*include[ \t]+\w", re.MULTILINE)


def make_variant(request: Request) -> Variant:
    os.chdir(request.folder if Path(request.folder).is_dir() else os.sep)
    geometry = Geometry.of(*(request.geometry or ([1], [1])))
    info = find_device(request.api, request.device, geometry if request.geometry else None, not request.binds_grid)
    suffix = ".cu" if request.api == "cuda" else ".cl"
    call = Call(info, request.code, suffix, request.kernel, request.options, geometry, [])
    with tempfile.TemporaryDirectory(prefix="warplab-") as scratch:
        # The key and the compiler both read these copies, so a header that is being edited cannot come between them.
        folder = Path(scratch)
        keys = copy_sources(call, folder)
        _check_headers(request, headers_of(call, folder / keys["source"]))
        key = cache_key(request, info, folder, keys)
        if variant := cache.read_entry(key):
            return variant
        # Imported here, as a variant from the cache needs none of it.
        from warplab.launcher.variants import build_variant

        variant = build_variant(request, call, folder, keys)
    cache.write_entry(key, variant)
    return variant


def _check_headers(request: Request, headers: list[Path]) -> None:
    for header in headers:
        if header.stat().st_ctime > request.wrapped_at:
            raise Refusal(f"{header} has changed since the kernel was wrapped, and may not be what it was built from")
    text = without_comments("\n".join([request.code, *map(read_text, headers)]))
    if any(map(_FORCED_INCLUDE.match, request.options)) or _COMPUTED_INCLUDE.search(text):
        raise Refusal("an option or a macro names an included file, so the cache would not notice a change to it")


def cache_key(request: Request, info: DeviceInfo, folder: Path, keys: dict[str, Any]) -> str:
    """Of everything that shapes the code. `folder` holds the source and its headers, and `keys` the options."""
    hashes = file_hashes(path for path in folder.rglob("*") if path.is_file())
    grid, block = request.geometry or ([], [])
    parts = [
        sorted((str(Path(path).relative_to(folder)), digest) for path, digest in hashes.items()),
        keys,
        repr(replace(info, index=0, uuid=None)),
        [package_versions(), code_hash(".")],
        [grid if request.binds_grid else len(grid), block],
        [_argument_key(*arg) for arg in request.args],
        request.knows_alignment,
    ]
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


def _argument_key(kind: str, *fields: Any) -> list[Any]:
    if kind != "value":
        return [kind, *fields]
    value, is_bound = fields
    data = bytes_of(value)
    return [kind, str(getattr(value, "dtype", type(value))), data.hex() if is_bound else len(data)]
