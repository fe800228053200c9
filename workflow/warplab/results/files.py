"""Writes files so that a killed run leaves each one whole or absent."""

import os
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import numpy as np

from warplab.workload.arrays import converted
from warplab.workload.dtypes import fields_of, is_bfloat16
from warplab.workload.model import Array


def cache_folder() -> Path:
    shared = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "warplab")
    return Path(os.environ.get("WARPLAB_CACHE_DIR") or shared).expanduser()


@contextmanager
def writing(path: Path) -> Iterator[BinaryIO]:
    """Nothing is visible until the block ends without an error."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        # A file with no name vanishes with its process. Network file systems have none.
        descriptor, is_nameless = os.open(path.parent, os.O_TMPFILE | os.O_RDWR, 0o666), True
    except OSError:
        descriptor, is_nameless = os.open(partial, os.O_CREAT | os.O_TRUNC | os.O_RDWR, 0o666), False
    try:
        with os.fdopen(descriptor, "w+b") as file:
            yield file
            file.flush()
            os.fsync(descriptor)
            if is_nameless:
                os.link(f"/proc/self/fd/{descriptor}", partial, src_dir_fd=descriptor, follow_symlinks=True)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with writing(path) as file:
        file.write(text.encode())


def write_arrays(path: Path, arrays: Mapping[str, Array]) -> None:
    """An .npz file, written a chunk at a time. It has no bfloat16, so that is widened to float32."""
    with writing(path) as file, zipfile.ZipFile(file, "w") as archive:
        for name, array in arrays.items():
            stored = converted(array, _storable(array.dtype))
            header = {"descr": np.lib.format.dtype_to_descr(stored.dtype), "fortran_order": False, "shape": array.shape}
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array_header_2_0(member, header)
                for chunk in stored.chunks():
                    member.write(chunk.tobytes())


def _storable(dtype: np.dtype) -> np.dtype:
    if dtype.names is None or all(not is_bfloat16(field.dtype) for _, field in fields_of(np.zeros(0, dtype))):
        return np.dtype(np.float32) if is_bfloat16(dtype) else dtype
    return np.dtype([(name, _storable(dtype[name].base), dtype[name].shape) for name in dtype.names])
