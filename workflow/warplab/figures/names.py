"""Fits users' names into the room that a label has."""

import warnings
from collections.abc import Iterable
from functools import cache

from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

# Leaves a column's figure half of its width.
LABEL_INCHES = 1.3
# How much of a shortened name is taken from its start, in the order tried.
_HEAD_SHARES = (0.5, 0.25, 0.75, 0.0, 1.0)


def short_name(name: str, inches: float = LABEL_INCHES) -> str:
    return _shortened(name, inches, _HEAD_SHARES[0])


def short_names(names: Iterable[str], inches: float = LABEL_INCHES) -> list[str]:
    """Names that differ keep differing: by where they are cut, or else by a number."""
    names = list(names)
    distinct = list(dict.fromkeys(names))
    for share in _HEAD_SHARES:
        labels = {name: _shortened(name, inches, share) for name in distinct}
        if len(set(labels.values())) == len(distinct):
            break
    else:
        labels = {name: short_name(f"{number}. {name}", inches) for number, name in enumerate(distinct, 1)}
    return [labels[name] for name in names]


def _shortened(name: str, inches: float, head_share: float) -> str:
    name = " ".join(name.split())
    if sum(map(_width, name)) <= inches:
        return name
    room = inches - _width("…")
    head = _start(name, room * head_share)
    return f"{head}…{_start(name[::-1], room - sum(map(_width, head)))[::-1]}"


def _start(text: str, inches: float) -> str:
    for count, character in enumerate(text):
        if (inches := inches - _width(character)) < 0:
            return text[:count]
    return text


@cache
def _width(character: str) -> float:
    """In inches, with the gap to its neighbour."""
    font = FontProperties(size=7)
    with warnings.catch_warnings(action="ignore"):
        between, without = (
            text_to_path.get_text_width_height_descent(text, font, False)[0] for text in (f"|{character}|", "||")
        )
    return (between - without) / 72
