"""Preprocessed OpenCL C as tokens, with edits that never move them."""

from collections import defaultdict
from collections.abc import Iterable

from warplab.backends.staging import line_directive
from warplab.rewrite.clc.preprocess import Token

_OPENING, _CLOSING = "([{", ")]}"
# These belong at the start of a block; every other pragma belongs to the statement after it.
BLOCK_PRAGMAS = ("#pragma OPENCL", "#pragma STDC", "#pragma clang fp")


class Document:
    def __init__(self, tokens: list[Token]) -> None:
        self.tokens = tokens
        self.words = [token.text for token in tokens]
        self._texts = list(self.words)
        self._before: dict[int, list[str]] = defaultdict(list)
        self._after: dict[int, list[str]] = defaultdict(list)

    def replace(self, index: int, text: str) -> None:
        self._texts[index] = text

    def delete(self, indices: Iterable[int]) -> None:
        for index in indices:
            self._texts[index] = ""

    def insert_before(self, index: int, text: str) -> None:
        self._before[index].append(text)

    def insert_after(self, index: int, text: str) -> None:
        self._after[index].append(text)

    def insert_before_statement(self, index: int, text: str) -> None:
        """Keeps a loop together with its `#pragma unroll`."""
        while self.tokens[index - 1].is_pragma and not self.words[index - 1].startswith(BLOCK_PRAGMAS):
            index -= 1
        self.insert_before(index, text)

    def insert_at_block_start(self, brace: int, text: str) -> None:
        index = brace + 1
        while self.words[index].startswith(BLOCK_PRAGMAS):
            index += 1
        self.insert_before(index, text)

    def closing(self, opening: int) -> int:
        """The bracket that closes the one at `opening`."""
        return self.find(_CLOSING[_OPENING.index(self.words[opening])], opening + 1)

    def find(self, word: str, start: int) -> int:
        """The first `word` from `start` on that is not inside brackets."""
        index = start
        while self.words[index] != word:
            index = self.closing(index) + 1 if self.words[index] in tuple(_OPENING) else index + 1
        return index

    def text(self, indices: Iterable[int]) -> str:
        """These tokens as replaced so far, without what was inserted around them."""
        return " ".join(filter(None, (self._texts[index] for index in indices)))

    def __str__(self) -> str:
        """The edited source. Compiler messages about it name the user's lines."""
        lines: list[list[str]] = []
        location = None
        for index, token in enumerate(self.tokens):
            for text in (*self._before.get(index, ()), self._texts[index], *self._after.get(index, ())):
                # Text that starts with a directive keeps its own lines.
                if text.startswith("#"):
                    lines.append([text])
                    location = None
                elif text:
                    if token.location != location:
                        if location is None or token.location != location._replace(line=location.line + 1):
                            lines.append([line_directive(*token.location)])
                        lines.append([])
                        location = token.location
                    lines[-1].append(" ".join(text.splitlines()))
        return "\n".join(" ".join(line) for line in lines) + "\n"
