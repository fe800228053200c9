"""Copies a captured kernel's source, and the headers that it reaches, into its folder."""

import os
import re
import shlex
import shutil
from pathlib import Path
from typing import Any

from warplab.backends.calls import Call
from warplab.workload.includes import with_includes
from warplab.workload.model import Source


def copy_sources(call: Call, folder: Path) -> dict[str, Any]:
    """Returns the workload's keys that say how to compile it."""
    path = folder / f"kernel{call.suffix}"
    path.write_text(call.code, encoding="utf-8")
    options, searched = _split_options(call)
    headers = headers_of(call, path)
    roots = [next(root for root in searched if header.is_relative_to(root)) for header in headers]
    # Headers keep their places relative to each other, as one may be included through `..`.
    common = Path(os.path.commonpath([*roots, *(os.path.normpath(header.parent) for header in headers)] or ["/"]))

    def mirrored(original: Path) -> Path:
        return "include" / Path(os.path.normpath(original)).relative_to(common)

    for header, root in zip(headers, roots, strict=True):
        for directory in (root, header.parent):
            (folder / mirrored(directory)).mkdir(parents=True, exist_ok=True)
        shutil.copyfile(header, folder / mirrored(header))
    include_dirs = [str(mirrored(root)) for root in dict.fromkeys(searched) if root in roots]
    keys = {"source": path.name, "kernel": call.kernel, "options": options, "include_dirs": include_dirs}
    return {key: value for key, value in keys.items() if value}


def headers_of(call: Call, path: Path) -> list[Path]:
    """`path` is a file with the call's source."""
    return with_includes(Source(path, call.device.api, call.kernel, include_dirs=tuple(_split_options(call)[1])))[1:]


def _split_options(call: Call) -> tuple[list[str], list[Path]]:
    """The options without those that name folders of headers; and the folders that are searched."""
    options, searched = [], []
    words = iter(
        word for option in call.options for word in (option.split(" ", 1) if re.match("-[ID] ", option) else [option])
    )
    for word in words:
        if include := re.fullmatch(r"(?:-I|--include-path=?)(.*)", word):
            searched.append(Path(include[1] or next(words, "")).resolve())
        # PoCL lists the options that it adds by itself.
        elif word != "-cl-kernel-arg-info":
            options.append(shlex.quote(word))
    return options, [*searched, Path.cwd()]
