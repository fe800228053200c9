"""Finds where statements start in CUDA C++, from its tokens alone.

PTX marks code with a line only where the line changes. Giving every statement a line of its own makes each start
visible.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field

_TOKEN = re.compile(
    r"""(?P<skip> ^[ \t]*\#(?:\\\n|/\*.*?\*/|[^\n])* | //(?:\\\n|[^\n])* | /\*.*?\*/ )
      | R"(?P<fence>[^(\s]*)\(.*?\)(?P=fence)" | "(?:\\.|[^"\\\n])*" | '(?:\\.|[^'\\\n])*'
      | \d[\w.']* | \w+ | :: | -> | \S""",
    re.VERBOSE | re.MULTILINE | re.DOTALL,
)
_HEADERS = {"if", "for", "while", "switch", "constexpr"}
_BEFORE_A_FUNCTION_BODY = {")", "]", "const", "noexcept", "mutable", "override", "final"}
_MACRO_NAME = re.compile(r"[A-Z_][A-Z0-9_]+")


@dataclass
class _Scope:
    """The state inside one pair of braces."""

    holds_statements: bool
    # The word before each open bracket, and its place.
    brackets: list[tuple[str, int]] = field(default_factory=list)
    open_do_loops: int = 0
    is_statement: bool = False


@dataclass
class _Statement:
    """Token indices. A statement that controls others ends, for this purpose, where its header does."""

    first: int
    last: int


def tokens_outside_directives(text: str) -> list[re.Match[str]]:
    return [match for match in _TOKEN.finditer(text) if match["skip"] is None]


def without_forced_inlining(text: str) -> str:
    """Even a debug build has a copy of such a function's code for each call, with no way to tell the copies apart."""
    return re.sub(r"\b(__)?always_inline(__)?\b", "unused", re.sub(r"\b__forceinline__\b", "inline", text))


def one_statement_per_line(text: str) -> tuple[str, dict[int, int]]:
    """The text with a line break before each statement, and which of its lines hold a line's first statement.

    The map goes from the new line to the line of `text` on which that statement starts.
    """
    tokens = tokens_outside_directives(text)
    line_starts = [0, *(match.end() for match in re.finditer("\n", text))]
    pieces: list[str] = []
    own_lines: dict[int, int] = {}
    position, previous_line, previous_last, is_mapped = 0, 0, 0, False
    for breaks, statement in enumerate(_find_statements(tokens), start=1):
        start = tokens[statement.first].start()
        pieces.append(text[position:start])
        position = start
        line, last_line = (bisect_right(line_starts, tokens[i].start()) for i in (statement.first, statement.last))
        # The first statement may have no code, as in `int i; for (...)`. The one right after it begins as often.
        follows_directly = statement.first == previous_last + 1 and tokens[previous_last][0] == ";"
        is_mapped = line != previous_line or (is_mapped and follows_directly)
        if is_mapped:
            own_lines |= dict.fromkeys(range(line + breaks, last_line + breaks + 1), line)
        previous_line, previous_last = line, statement.last
    return without_forced_inlining("\n".join([*pieces, text[position:]])), own_lines


def _find_statements(matches: list[re.Match[str]]) -> list[_Statement]:
    tokens = [match[0] for match in matches]
    statements: list[_Statement] = []
    is_open = False
    for index, starts in _boundaries(matches):
        if is_open:
            statements[-1].last = index - 1
        is_open = starts and tokens[index] not in ("{", "}", ";", "else")
        if is_open:
            statements.append(_Statement(index, index))
    return statements


def _boundaries(matches: list[re.Match[str]]) -> Iterator[tuple[int, bool]]:
    """Each token before which a statement or its header has ended, and whether another may start there."""
    tokens = [*(match[0] for match in matches), ""]
    scopes = [_Scope(holds_statements=False)]
    at_start = in_label = False
    start = -1
    for index, token in enumerate(tokens[:-1]):
        scope, previous, following = scopes[-1], tokens[index - 1], tokens[index + 1]
        starts_here, at_start = at_start, False
        if starts_here:
            in_label = token in ("case", "default") or (token.isidentifier() and following == ":")
            ends_a_do_loop = token == "while" and scope.open_do_loops > 0 and previous in ("}", ";")
            scope.open_do_loops -= ends_a_do_loop
            start = index
            yield index, not (in_label or ends_a_do_loop)
        if token in ("(", "["):
            scope.brackets.append((previous if token == "(" else "", index))
        elif token in (")", "]") and scope.brackets:
            word, opening = scope.brackets.pop()
            # A word cannot follow `name(...)` in one statement, so that was a macro.
            is_macro = opening == start + 1 and word.isidentifier() and following.isidentifier()
            at_start = scope.holds_statements and (word in _HEADERS or is_macro)
        elif token == "{":
            at_start = starts_here or opens_a_function(tokens, index)
            scopes.append(_Scope(at_start, is_statement=starts_here))
        elif token == "}" and len(scopes) > 1:
            scopes.pop()
            # After a loop made by a macro, `FOR(i) {...}`, a word follows; after a lambda, punctuation.
            is_block = scope.is_statement or (scope.holds_statements and following.isidentifier())
            at_start = scopes[-1].holds_statements and is_block
        elif token == ";":
            # The arms of an `#if` can leave brackets open, but only a header has a semicolon inside.
            scope.brackets = [bracket for bracket in scope.brackets if bracket[0] in _HEADERS]
            at_start = scope.holds_statements and not scope.brackets
        elif token == ":" and in_label:
            at_start, in_label = True, False
        elif token in ("else", "do"):
            scope.open_do_loops += token == "do"
            at_start = scope.holds_statements
        elif starts_here and _MACRO_NAME.fullmatch(token) and following.isidentifier():
            at_start = "\n" in matches[index].string[matches[index].end() : matches[index + 1].start()]


def opens_a_function(tokens: list[str], brace: int) -> bool:
    """Rather than an initializer, a class or a namespace."""
    # A constructor's last member may be initialized in braces.
    if tokens[brace - 1] in _BEFORE_A_FUNCTION_BODY or tokens[brace - 1] == "}":
        return True
    for index in range(brace - 1, 0, -1):
        if tokens[index] in (";", "{", "}", "=", "("):
            break
        if tokens[index] == "->":
            return tokens[index - 1] in _BEFORE_A_FUNCTION_BODY
    return False
