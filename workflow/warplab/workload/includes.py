"""Finds the user's files that a workload depends on, so that editing one is noticed."""

import re
from pathlib import Path

from warplab.workload.model import Source
from warplab.workload.textfile import read_text

_INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*["<]([^">\n]+)[">]', re.MULTILINE)
_IMPORT = re.compile(r"^[ \t]*(?:from|import)[ \t]+([\w, \t]+)", re.MULTILINE)


def with_includes(source: Source) -> list[Path]:
    """The source, its preludes, and every header of the user's that they can reach, whichever way conditionals go."""
    folders = [source.path.parent, *source.include_dirs]
    pending = [source.path, *source.preludes]
    found = {path.resolve(): path for path in pending}
    while pending:
        file = pending.pop()
        for name in _INCLUDE.findall(read_text(file)):
            header = next((folder / name for folder in [file.parent, *folders] if (folder / name).is_file()), None)
            if header and header.resolve() not in found:
                found[header.resolve()] = header
                pending.append(header)
    return list(found.values())


def with_imports(script: Path) -> list[Path]:
    """`script` and the modules beside it that it imports."""
    found = [script]
    for file in found:
        names = (
            name.split()[0] for line in _IMPORT.findall(read_text(file)) for name in line.split(",") if name.strip()
        )
        beside = dict.fromkeys(script.with_name(f"{name}.py") for name in names)
        found += [module for module in beside if module.is_file() and module not in found]
    return found
