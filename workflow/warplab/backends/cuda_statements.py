"""Finds where statements start in CUDA C++, from its tokens alone.

PTX marks code with a line only where the line changes. Giving every statement a line of its own makes each start
visible. A declaration outside any function is found too, which is harmless: it has no code.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

_TOKEN = re.compile(
    r"""(?P<skip> ^[ \t]*\#(?:\\\n|/\*.*?\*/|[^\n])* | //(?:\\\n|[^\n])* | /\*.*?\*/ )
      | R"(?P<fence>[^(\s]*)\(.*?\)(?P=fence)" | "(?:\\.|[^"\\\n])*" | '(?:\\.|[^'\\\n])*'
      | \d[\w.']* | \w+ | :: | \S""",
    re.VERBOSE | re.MULTILINE | re.DOTALL,
)
_HEADERS = {"if", "for", "while", "switch"}


@dataclass
class _Scope:
    """The state inside one pair of braces."""

    holds_statements: bool
    is_statement: bool
    brackets: list[bool] = field(default_factory=list)
    open_do_loops: int = 0


def one_statement_per_line(text: str) -> tuple[str, dict[int, int]]:
    """The text with a line break before each statement, and for the first statement of each line, new line -> old."""
    pieces = []
    first_statements: dict[int, int] = {}
    position, line, last_line = 0, 1, 0
    for breaks, start in enumerate(_statement_starts(text), start=1):
        pieces.append(text[position:start])
        line += pieces[-1].count("\n")
        position = start
        if line != last_line:
            first_statements[line + breaks] = last_line = line
    pieces.append(text[position:])
    # Code that the compiler would inline even in a debug build shows up once per call, with no way to tell the copies.
    return re.sub(r"\b__forceinline__\b", "inline", "\n".join(pieces)), first_statements


def _statement_starts(text: str) -> Iterator[int]:
    matches = [match for match in _TOKEN.finditer(text) if match["skip"] is None]
    tokens = [match[0] for match in matches]
    scopes = [_Scope(holds_statements=True, is_statement=True)]
    at_start = in_label = False
    for index, token in enumerate(tokens):
        scope = scopes[-1]
        previous = tokens[index - 1] if index else ""
        starts_here, at_start = at_start, False
        if starts_here and token not in ("{", "}", ";", "else"):
            if token in ("case", "default") or (token.isidentifier() and tokens[index + 1 : index + 2] == [":"]):
                in_label = True
            elif token == "while" and scope.open_do_loops and previous in ("}", ";"):
                scope.open_do_loops -= 1  # This `while` ends a statement.
                continue
            else:
                yield matches[index].start()
        if token in ("(", "["):
            scope.brackets.append(previous in _HEADERS or previous == "constexpr")
        elif token in (")", "]") and scope.brackets:
            at_start = scope.brackets.pop()
        elif token == "{":
            is_body = starts_here or previous in (")", "]") or _is_declaration_body(tokens, index)
            scopes.append(_Scope(is_body, is_statement=starts_here))
            at_start = is_body
        elif token == "}" and len(scopes) > 1:
            # After a loop made by a macro, `FOR(i) {...}`, a word follows; after a lambda, punctuation.
            following = tokens[index + 1] if index + 1 < len(tokens) else ""
            at_start = scopes.pop().is_statement or (scope.holds_statements and following.isidentifier())
        elif token == ";":
            at_start = scope.holds_statements and not scope.brackets
        elif token == ":" and in_label:
            at_start, in_label = True, False
        elif token in ("else", "do"):
            scope.open_do_loops += token == "do"
            at_start = True


def _is_declaration_body(tokens: list[str], brace: int) -> bool:
    """Whether a brace after a word opens a function, class or namespace, rather than an initializer."""
    for index in range(brace - 1, -1, -1):
        if tokens[index] in ("struct", "class", "union", "namespace", "extern", ")"):
            return "=" not in tokens[index:brace] and tokens[brace - 1] not in (",", "(")
        if tokens[index] in (";", "{", "}"):
            break
    return False
