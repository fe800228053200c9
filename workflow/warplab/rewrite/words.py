"""Finds brackets, lists and statements among the tokens of C or C++. A directive or pragma is one token."""

from collections.abc import Sequence

_OPENING, _CLOSING = ("(", "[", "{"), (")", "]", "}")


class Unbalanced(Exception):
    """The arms of an `#if`, or a macro, leave the brackets unpaired."""


def find(words: Sequence[str], wanted: Sequence[str], start: int) -> int:
    """The first of `wanted` from `start` on that is not inside brackets, or the bracket that closes around `start`."""
    depth = 0
    for index in range(start, len(words)):
        if depth == 0 and (words[index] in wanted or words[index] in _CLOSING):
            return index
        depth += (words[index] in _OPENING) - (words[index] in _CLOSING)
    raise Unbalanced


def closing(words: Sequence[str], opening: int) -> int:
    return find(words, (), opening + 1)


def opening(words: Sequence[str], closing: int) -> int:
    depth = 0
    for index in range(closing, -1, -1):
        depth += (words[index] in _CLOSING) - (words[index] in _OPENING)
        if depth == 0:
            return index
    raise Unbalanced


def split(words: Sequence[str], opening: int, separator: str) -> list[range]:
    """The parts of the list inside the bracket at `opening`."""
    parts = [range(opening + 1, find(words, [separator], opening + 1))]
    while words[parts[-1].stop] == separator:
        parts.append(range(parts[-1].stop + 1, find(words, [separator], parts[-1].stop + 1)))
    return parts


def statement_end(words: Sequence[str], first: int) -> int:
    """The last token of the statement that starts at `first`."""
    while first < len(words) - 1 and (words[first].startswith("#") or words[first] == "else"):
        first += 1
    if words[first] == "{":
        return closing(words, first)
    if words[first] not in ("if", "for", "while", "switch"):
        return find(words, [";"], first)
    last = statement_end(words, closing(words, find(words, ["("], first)) + 1)
    return statement_end(words, last + 1) if words[first] == "if" and words[last + 1] == "else" else last
