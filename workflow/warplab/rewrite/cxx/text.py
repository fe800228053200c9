"""CUDA C++ files as tokens, before preprocessing, and the functions that they define."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from warplab.rewrite.words import Unbalanced, closing, split

_TOKEN = re.compile(
    r"""(?P<skip> //(?:\\\n|[^\n])* | /\*.*?\*/ ) | \#(?:\\\n|/\*.*?\*/|[^\n])*
      | R"(?P<fence>[^(\s]*)\(.*?\)(?P=fence)" | "(?:\\.|[^"\\\n])*" | '(?:\\.|[^'\\\n])*'
      | \.?\d[\w.']* | \w+ | \.\.\. | :: | -> | \+\+ | -- | && | \|\| | (?:<<|>>|[-+*/%&|^<>=!])=? | \S""",
    re.VERBOSE | re.DOTALL,
)
_NOT_NAMES = {
    *("if", "for", "while", "switch", "catch", "constexpr", "const", "volatile", "__restrict__", "__restrict"),
    *("void", "bool", "char", "short", "int", "long", "signed", "unsigned", "float", "double"),
}


def tokenize(text: str) -> list[re.Match[str]]:
    return [match for match in _TOKEN.finditer(text) if match["skip"] is None]


class Definition(NamedTuple):
    """The numbers are indices of tokens."""

    name: str
    # From the end of the declaration before it to its parameters.
    head: range
    parameters: list[range]
    open_brace: int
    close_brace: int


class Text:
    """The tokens of all files are one list. Edits add no line, so that messages name the user's."""

    def __init__(self, files: Mapping[Path, str]) -> None:
        self._files = files
        self._tokens = [(path, match) for path, text in files.items() for match in tokenize(text)]
        self.words = [match[0] for _, match in self._tokens]
        self._replaced: dict[int, str] = {}
        self._before: dict[int, list[str]] = defaultdict(list)

    def replace(self, index: int, text: str) -> None:
        self._replaced[index] = text

    def insert_before(self, index: int, text: str) -> None:
        self._before[index].append(" ".join(text.split()))

    def insert_after(self, index: int, text: str) -> None:
        self.replace(index, " ".join([self._replaced.get(index, self.words[index]), *text.split()]))

    def edited(self) -> dict[Path, str]:
        files = dict(self._files)
        for index in sorted({*self._replaced, *self._before}, reverse=True):
            path, match = self._tokens[index]
            own = " ".join(["", *self._before.get(index, ()), self._replaced.get(index, match[0])])
            files[path] = files[path][: match.start()] + own + files[path][match.end() :]
        return files

    def definitions(self) -> Iterator[Definition]:
        """Those that are spelled out: not those that a macro makes."""
        words, start = self.words, 0
        for index, word in enumerate(words):
            if word in (";", "{", "}"):
                start = index + 1
            elif word == "(" and index > start and (name := self._name_before(index, start)):
                try:
                    brace = closing(words, index) + 1
                    if words[brace : brace + 1] == ["{"]:
                        yield Definition(
                            name, range(start, index), self._parameters(index), brace, closing(words, brace)
                        )
                except Unbalanced:
                    continue

    def _name_before(self, bracket: int, start: int) -> str | None:
        """An explicit specialization has its template arguments in between."""
        depth = 0
        for word in reversed(self.words[start:bracket]):
            if depth == 0 and word not in (">", ">>"):
                return word if word.isidentifier() and word not in _NOT_NAMES else None
            depth -= _angles(word)
        return None

    def _parameters(self, bracket: int) -> list[range]:
        parameters: list[range] = []
        depth = 0
        for part in split(self.words, bracket, ","):
            parameters.append(range(parameters.pop().start, part.stop) if depth > 0 else part)
            depth += sum(_angles(self.words[index]) for index in part)
        return [own for own in parameters if self.words[own.start : own.stop] not in ([], ["void"])]

    def name_index(self, parameter: range) -> int | None:
        """None for a parameter with no name, and for any but the plain form `TYPE name = default`."""
        words = self.words[parameter.start : parameter.stop]
        words = words[: words.index("=")] if "=" in words else words
        is_plain = len(words) > 1 and words[-1].isidentifier() and words[-1] not in _NOT_NAMES and words[-2] != "::"
        # In `const Size`, the last word is the type.
        is_plain &= not {"const", "volatile", "struct", "enum"}.issuperset(words[:-1])
        is_plain &= not {"&", "&&", "__grid_constant__"}.intersection(words)
        return parameter.start + len(words) - 1 if is_plain else None


def _angles(word: str) -> int:
    return {"<": 1, ">": -1, ">>": -2}.get(word, 0)
