"""Empties host functions that do not compile, such as those written for an older toolkit. No kernel needs them."""

import re
from collections.abc import Collection, Iterator

from warplab.backends.cuda_statements import opens_a_function, tokens_outside_directives

_NEEDED_BY_KERNELS = {"__global__", "__device__", "constexpr"}
# It suits any return type. Device code cannot throw, so a device function behind a macro is an error, and never empty.
_BODY = " throw 0; "


def without_host_bodies(text: str, lines: Collection[int]) -> str:
    """Those with any of `lines`. Directives stay, as later code may need their macros, and so do the line breaks."""
    matches = tokens_outside_directives(text)
    pieces, position = [], 0
    for first, last in _host_bodies([match[0] for match in matches]):
        top, bottom = (text.count("\n", 0, matches[index].start()) + 1 for index in (first, last))
        if any(top <= line <= bottom for line in lines):
            pieces += [text[position : matches[first].end()], _BODY]
            position = matches[first].end()
            for match in matches[first + 1 : last]:
                pieces += [text[position : match.start()], re.sub(r"[^\n]", "", match[0])]
                position = match.end()
    return "".join([*pieces, text[position:]])


def _host_bodies(tokens: list[str]) -> Iterator[tuple[int, int]]:
    """The two braces of each function that is inside no other."""
    head = opening = depth = 0
    for index, token in enumerate(tokens):
        if depth:
            depth += {"{": 1, "}": -1}.get(token, 0)
            if not depth:
                if _NEEDED_BY_KERNELS.isdisjoint(tokens[head:opening]):
                    yield opening, index
                head = index + 1
        elif token == "{" and opens_a_function(tokens, index):
            opening, depth = index, 1
        elif token in (";", "{", "}"):
            head = index + 1
