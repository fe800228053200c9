"""Checks where a command is to write, before it measures, so that a mistake costs no time."""

import os
import stat
from collections.abc import Mapping, Sequence
from pathlib import Path

from warplab.errors import BadInput
from warplab.experiments.fuse.export import EXPORTED_NAMES


def check_files(paths: Mapping[str, Path | None], inputs: Sequence[Path], points: int) -> None:
    """`paths` are by their flag."""
    taken = dict.fromkeys(map(Path.resolve, inputs), "one of the workload's own files")
    for flag, path in paths.items():
        if path is None:
            continue
        _check_one_point(flag, points)
        if not _can_write_file(path):
            raise BadInput(f"{flag}: cannot write the file {path}")
        own = path.resolve()
        if own in taken:
            raise BadInput(f"{flag}: {path} is {taken[own]}")
        if other := next((other for other in taken if other in own.parents or own in other.parents), None):
            raise BadInput(f"{flag}: {path} and {other} would make one name both a file and a folder")
        taken[own] = f"also the file of {flag}"


def _can_write_file(path: Path) -> bool:
    """A new file takes the old one's place, which must not happen to a pipe or a device."""
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            return False
    except FileNotFoundError:
        pass
    except OSError:
        return False
    folder = next(parent for parent in path.absolute().parents if os.path.lexists(parent))
    return folder.is_dir() and os.access(folder, os.W_OK)


def check_export_folder(export: Path, save: Path | None, points: int) -> None:
    _check_one_point("--export", points)
    folder = next(path for path in (export.absolute(), *export.absolute().parents) if os.path.lexists(path))
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise BadInput(f"--export: cannot write into the folder {export}")
    if save and export.resolve().is_relative_to(save.resolve()):
        raise BadInput(f"--export: {export} needs a folder where --save writes a file")
    for path in (export / name for name in EXPORTED_NAMES):
        if os.path.lexists(path):
            raise BadInput(f"--export: {path} exists, and an export overwrites nothing")
        if save and save.resolve().is_relative_to(path.resolve()):
            raise BadInput(f"--save: --export writes {path}")


def _check_one_point(flag: str, points: int) -> None:
    if points > 1:
        raise BadInput(f"{flag}: the sweep has {points} points; choose one with --param NAME=VALUE")
