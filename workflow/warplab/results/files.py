"""Writes files so that a killed run leaves each one whole or absent."""

import os
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import numpy as np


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


def write_arrays(path: Path, arrays: Mapping[str, np.ndarray]) -> None:
    """An .npz file. numpy.savez would take an array named `file` for its own argument."""
    with writing(path) as file, zipfile.ZipFile(file, "w") as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)
