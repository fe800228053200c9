"""Spells text for LaTeX, so that a user's name stays text and never stops a compilation."""

import re
import unicodedata
from itertools import pairwise

_SPELLINGS = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\textquotesingle\textquotesingle{}",
    "`": r"\textasciigrave{}",
    # At the start of a row, these would be read as options of the line break before it.
    "[": "{[}",
    "*": "{*}",
    "]": "{]}",
    "\N{MULTIPLICATION SIGN}": r"\ensuremath{\times}",
    "\N{MICRO SIGN}": r"\ensuremath{\mu}",
    "\N{EN DASH}": "--",
    "†": r"\dag{}",
    "…": r"\dots{}",
    "ß": r"\ss{}",
    "ø": r"\o{}",
    "Ø": r"\O{}",
    "æ": r"\ae{}",
    "ł": r"\l{}",
}
_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0308\u030a\u030c\u0327", "`'^~\"rvc", strict=True))
_DIGITS = ("Zero", "One", "Two", "Three", "Four", "Five", "Six", "Seven", "Eight", "Nine")


def escape(text: str) -> str:
    """In ASCII. A character that pdfLaTeX has no glyph for becomes its code point."""
    text = unicodedata.normalize("NFC", re.sub(r"\s", " ", text))
    # Two hyphens would join into a dash.
    return "".join(_spelled(own) + "{}" * (own == following == "-") for own, following in pairwise(text + " "))


def _spelled(character: str) -> str:
    if character in _SPELLINGS:
        return _SPELLINGS[character]
    if character.isascii() and character.isprintable():
        return character
    letter, *marks = list(unicodedata.normalize("NFD", character))
    if letter.isascii() and letter.isalpha() and len(marks) == 1 and marks[0] in _ACCENTS:
        return f"\\{_ACCENTS[marks[0]]}{{{letter}}}"
    return f"{{[}}U+{ord(character):04X}{{]}}"


def macro_name(words: str) -> str:
    """A command's name has letters only: `micro L2 near latency` gives MicroLTwoNearLatency."""
    parts = re.findall(r"[A-Za-z]+|[0-9]", words)
    return "".join(_DIGITS[int(part)] if part.isdigit() else part[0].upper() + part[1:] for part in parts)


def key(name: str) -> str:
    """A folder's name as it can stand in a label, or in a macro's argument."""
    return re.sub(r"[^A-Za-z0-9_./+-]", "-", name)
