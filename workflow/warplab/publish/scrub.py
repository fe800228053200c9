"""Takes host names and home folders out of the text of an export."""

import codecs
import os
import re
import socket
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

OUTSIDE = "external"
_HOST = "HOST"
# The start and the end of a path.
_BEFORE, _AFTER = r"(?:(?<![\w./~-])|(?<=-I))", r"(?![\w.-])"
_ANY_HOME = re.compile(_BEFORE + r"/(?:home|Users)/[^/\s'\":]+")
_C_COMMENT = r"//[^\n]*|/\*.*?\*/"
_COMMENTS = dict.fromkeys((".cu", ".cl", ".h", ".cuh", ".hpp", ".ptx"), _C_COMMENT)
# In results, the cells that hold a tool's or a user's own words. Others hold names that a host's might equal.
FREE_TEXT = ("reason", "warning", "detail", "note", "message", "file", "other_file", "what")


def codec_of(content: bytes) -> tuple[str, str]:
    """An encoding and an error handler that give back every byte that is not replaced."""
    by_mark = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
    if content[:2] in by_mark and len(content) % 2 == 0:
        return by_mark[content[:2]], "surrogatepass"
    return "utf-8", "surrogateescape"


class Scrubber:
    def __init__(self, study: Path, hosts: Iterable[str] = ()) -> None:
        # Each as it was given, and as its links lead.
        self._studies = list(dict.fromkeys([study.resolve(), Path(os.path.normpath(study.absolute()))]))
        self._homes = [home for home in dict.fromkeys([Path.home().resolve(), Path.home()]) if home != Path("/")]
        own = socket.gethostname()
        names = sorted({own, own.partition(".")[0], *hosts} - {"", "localhost"}, key=len, reverse=True)
        self._hosts = re.compile(rf"(?<![\w-])(?:{'|'.join(map(re.escape, names)) or '(?!)'})(?![\w-])", re.IGNORECASE)

    def place(self, path: Path) -> Path:
        """Where a file goes in the export."""
        path = Path(os.path.normpath(self._studies[0] / path))
        for root, inside in self._roots():
            if path.is_relative_to(root):
                return inside / path.relative_to(root)
        return Path(OUTSIDE, _ANY_HOME.sub("", str(path)).lstrip("/"))

    def _roots(self) -> list[tuple[Path, Path]]:
        return [(study, Path()) for study in self._studies] + [(home, Path(OUTSIDE)) for home in self._homes]

    def paths(self, text: str, base: Path = Path()) -> str:
        """Absolute paths become relative to `base`, a folder of the export, so that they still lead to their files."""
        for root, inside in self._roots():
            relative = os.path.relpath(Path("/", inside), Path("/", base))
            text = re.sub(_BEFORE + re.escape(str(root)) + _AFTER, relative.replace("\\", r"\\"), text)
        return _ANY_HOME.sub(os.path.relpath(Path("/", OUTSIDE), Path("/", base)), text).replace("././", "./")

    def words(self, text: str) -> str:
        return self._hosts.sub(_HOST, self.paths(text))

    def source(self, text: str, suffix: str, base: Path) -> str:
        """A host's name goes from comments only: elsewhere it may be a variable's too."""
        comment = re.compile(_COMMENTS.get(suffix, r"#[^\n]*"), re.DOTALL)
        return comment.sub(lambda found: self._hosts.sub(_HOST, found[0]), self.paths(text, base))

    def tree(self, value: Any, change: Callable[[str], str] | None = None) -> Any:
        """Of JSON."""
        if isinstance(value, dict):
            return {
                self.paths(key): self.tree(own, self.words if key in FREE_TEXT else None) for key, own in value.items()
            }
        if isinstance(value, list):
            return (
                [self.tree(own, change) for own in value]
                if any(isinstance(own, str | dict | list) for own in value)
                else value
            )
        if isinstance(value, str) and (change or "/" in value):
            return (change or self.paths)(value)
        return value

    def finds(self, content: bytes) -> bool:
        """Whether a host's name or a home folder is still there."""
        text = content.decode(*codec_of(content))
        return bool(self._hosts.search(text)) or self.paths(text) != text.replace("././", "./")
