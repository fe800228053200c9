"""Gives compilers clean copies of the user's files: UTF-8, with no byte order mark, under paths with no spaces."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, unquote

from warplab.workload.includes import with_includes
from warplab.workload.model import Source
from warplab.workload.textfile import read_text

# Looks absolute, so that no compiler puts the working directory before it.
_USER_FILE = "/warplab-user/"
_STAGED_FOLDER = "warplab-include"


@dataclass(frozen=True)
class StagedSources:
    # The preludes, and then the source.
    text: str
    include_dirs: list[Path]


def line_directive(path: Path | str, line: int = 1) -> str:
    """Points the compiler's messages at the user's file. The name is percent-encoded, as PTX is ASCII."""
    return f'#line {line} "{_USER_FILE}{quote(str(path))}"'


def is_users(file_name: str) -> bool:
    """Of a name as a compiler gives it."""
    return _USER_FILE in file_name


def with_user_paths(text: str) -> str:
    """A compiler's output with the file names of `line_directive` decoded."""
    return re.sub(rf"{_USER_FILE}([\w./~%-]+)", lambda match: unquote(match[1]), text).strip("\0\n ")


def follow_line_directives(log: str, main_text: str) -> str:
    """For a compiler that ignores `#line` in its messages, as NVIDIA's OpenCL does. Staged files must still exist."""

    def relocated(match: re.Match[str]) -> str:
        text = main_text if match[1] == "<kernel>" else read_text(Path(match[1]))
        earlier = text.split("\n")[: int(match[2]) - 1]
        for distance, line in enumerate(reversed(earlier)):
            if directive := re.fullmatch(r'#line (\d+) "(.*)"', line):
                return f"{directive[2]}:{int(directive[1]) + distance}"
        return match[0]

    return re.sub(rf"(<kernel>|\S*/{_STAGED_FOLDER}\d+/[^:\n]+):(\d+)", relocated, log)


def define_lines(source: Source) -> list[str]:
    """Defines go into the text: drivers differ in how they split a `-D` that holds spaces."""
    return [f"#define {name} {value}" for name, value in source.defines]


def stage_sources(
    source: Source, folder: Path, transform: Callable[[Path, str], str] = lambda _path, text: text
) -> StagedSources:
    """Copies the source and its headers into `folder`, keeping their places relative to each other."""

    def mirrored(directory: Path) -> Path:
        copy = folder / "tree" / directory.resolve().relative_to("/")
        copy.mkdir(parents=True, exist_ok=True)
        return copy

    texts = {}
    for path in with_includes(source):
        texts[path] = f"{line_directive(path)}\n{transform(path, read_text(path))}\n"
        (mirrored(path.parent) / path.name).write_text(texts[path], encoding="utf-8")
    links = []
    for index, directory in enumerate([source.path.parent, *source.include_dirs]):
        links.append(folder / f"{_STAGED_FOLDER}{index}")
        links[-1].symlink_to(mirrored(directory))
    return StagedSources("".join(texts[path] for path in [*source.preludes, source.path]), links)
