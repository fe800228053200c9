"""Reads what compute-sanitizer and Oclgrind print."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from warplab.backends.staging import with_user_paths

# The kind of a report that is none of `check`'s.
OTHER = "other"
# The first that a report's words match is its kind.
_KINDS = {
    "misaligned": r"misaligned|unaligned|not aligned",
    "uninitialized": r"uninitialized",
    "race": r"race reported|data race|hazard detected",
    "barrier_divergence": r"barrier error|divergence detected",
    "out_of_bounds": r"invalid (\S+ )?(read|write|atomic)\b|out.of.(bounds|range)|exceeds static array size",
}
_SANITIZER_PREFIX = "========="
_SANITIZER_PLACE = re.compile(r" in (\S+):(\d+)")
_SANITIZER_FAILURE = re.compile(r"Internal Sanitizer Error|not supported|Failed to initialize", re.IGNORECASE)
_OCLGRIND_PLACE = re.compile(r"^\tAt line (\d+) \(column \d+\) of (.*):$", re.MULTILINE)
_FILE_DIRECTIVE = re.compile(r'^(\s*\.file\s+\d+\s+")(/warplab-user/)?([^"]*)', re.MULTILINE)
_MARK = re.compile(r"/warplab-job-(\d+)_")


@dataclass(frozen=True)
class PeerFinding:
    """A report that names two lines, as for a race, makes a finding for each."""

    kind: str
    severity: Literal["error", "warning"]
    file: str | None
    line: int | None
    # The report's first line.
    message: str = field(default="", compare=False)


class Report(NamedTuple):
    # Where it starts in the text.
    offset: int
    findings: tuple[PeerFinding, ...]
    # The number that `marked` gave its kernel.
    job: int | None = None
    # Why the tool itself gave up.
    failure: str | None = None


def marked(ptx: str, job: int) -> str:
    """With the job's number in its file names: compute-sanitizer prints from another process, and so maybe late."""

    def mark(match: re.Match[str]) -> str:
        # With its slashes encoded too, a user's path comes back whole from a tool that tidies `//` and `..` away.
        name = match[2] + match[3].replace("/", "%2F") if match[2] else match[3]
        return f"{match[1]}/warplab-job-{job}_{name}"

    return _FILE_DIRECTIVE.sub(mark, ptx)


def _kind(words: str) -> str:
    return next((kind for kind, pattern in _KINDS.items() if re.search(pattern, words, re.IGNORECASE)), OTHER)


def _findings(kind: str, title: str, places: list[tuple[str, str]]) -> tuple[PeerFinding, ...]:
    severity: Literal["error", "warning"] = "warning" if title.startswith("Warning") else "error"
    # A compiler gives line 0 to code that it merged from several lines.
    known = [PeerFinding(kind, severity, with_user_paths(file), int(line), title) for file, line in places if int(line)]
    return tuple(known) or (PeerFinding(kind, severity, None, None, title),)


def read_sanitizer(text: str) -> Iterator[Report]:
    """A report is a line with one space after the prefix, and the lines with more that follow it."""
    for match in re.finditer(rf"^{_SANITIZER_PREFIX} (\S.*)((?:\n{_SANITIZER_PREFIX}  .*)*)", text, re.MULTILINE):
        whole, mark = match[0], _MARK.search(match[0])
        places = [(_MARK.sub("", file), line) for file, line in _SANITIZER_PLACE.findall(whole)]
        # The names of functions and files may hold any word.
        title = re.sub(r"(access) at .*", r"\1", match[1])
        kind = _kind(" ".join([title, *re.findall(r"is misaligned$", whole, re.MULTILINE)]))
        if kind == OTHER and not places:
            if _SANITIZER_FAILURE.search(title):
                yield Report(match.start(), (), failure=title)
            continue
        # An access inside a header of the toolkit belongs to the user's line that called it.
        own = [place for place in places if with_user_paths(place[0]) != place[0]] or places
        yield Report(match.start(), _findings(kind, title, own if kind == "race" else own[:1]), mark and int(mark[1]))


def read_oclgrind(text: str) -> Iterator[Report]:
    """A report is a line at the margin, and the indented lines that follow it, the first naming the kernel."""
    for match in re.finditer(r"^OCLGRIND FATAL ERROR.*\n(.*)|^(\S.*)\n(\tKernel:.*(?:\n\t.*)*)", text, re.MULTILINE):
        failure, title, details = match.groups()
        if failure is not None:
            yield Report(match.start(), (), failure=f"Oclgrind cannot run it: {failure}")
        else:
            places = [(file, line) for line, file in _OCLGRIND_PLACE.findall(details)]
            yield Report(match.start(), _findings(_kind(title), title, places))
