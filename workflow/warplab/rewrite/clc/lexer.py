"""A C lexer for pcpp, whose own splits `1.f` and `0x1p-3` apart and keeps macros from expanding in pragmas."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from pcpp import parser as pcpp_parser

PRAGMA_BEGIN = "PRAGMA_BEGIN"
PRAGMA_END = "PRAGMA_END"

_PUNCTUATORS = sorted(
    [*"+-*/%|&~^<>=!?()[]{}.,;:#", "<<=", ">>=", "->", "++", "--", "<<", ">>", "&&", "||", "..."]
    + [operator + "=" for operator in "+-*/%|&^<>=!"],
    key=len,
    reverse=True,
)
_TOKEN = re.compile(
    r"""(?P<PRAGMA> ^[ \t]*\#[ \t]*pragma\b(?![ \t]*once\b) )
      | (?P<CPP_DPOUND> (?:[ \t]|\\[ \t]*\n)* \#\# (?:[ \t]|\\[ \t]*\n)* )
      | (?P<CPP_WS> [ \t\f\v]+ | \n ) | (?P<CPP_LINECONT> \\[ \t]*\n )
      | (?P<CPP_COMMENT1> /\*.*?\*/ ) | (?P<CPP_COMMENT2> //(?:\\[ \t]*\n|[^\n])* )
      | (?P<CPP_STRING> "(?:\\.|[^"\\\n])*" ) | (?P<CPP_CHAR> '(?:\\.|[^'\\\n])*' )
      | (?P<NUMBER> \.?\d(?:[eEpP][-+]|[\w.])* ) | (?P<CPP_ID> [A-Za-z_]\w* )
      | (?P<PUNCTUATOR> """
    + "|".join(map(re.escape, _PUNCTUATORS))
    + " | . )",
    re.VERBOSE | re.MULTILINE | re.DOTALL,
)
_INTEGER = re.compile(r"(0[xX][0-9a-fA-F]+|\d+)[uUlL]*")
# pcpp evaluates `#if` by these token types, and each of its rules for a punctuator spells that punctuator.
_PUNCTUATOR_TYPES = {
    pattern.replace("\\", ""): name.removeprefix("t_")
    for name, pattern in vars(pcpp_parser).items()
    if name.startswith("t_CPP_") and isinstance(pattern, str)
}


@dataclass(eq=False)
class LexToken:
    type: str
    value: str
    lineno: int
    lexpos: int = 0
    source: str = field(default="", repr=False)


class Lexer:
    """The part of a PLY lexer's interface that pcpp uses. A pragma comes out as ordinary tokens between two marks."""

    def __init__(self) -> None:
        self.lineno = 1
        self._tokens: Iterator[LexToken] = iter(())

    def clone(self) -> "Lexer":
        return Lexer()

    def input(self, text: str) -> None:
        self._tokens = self._scan(text)

    def token(self) -> LexToken | None:
        return next(self._tokens, None)

    def _scan(self, text: str) -> Iterator[LexToken]:
        in_pragma = expands = False
        for match in _TOKEN.finditer(text):
            kind, value, line = str(match.lastgroup), match[0], self.lineno
            self.lineno += value.count("\n")
            if kind == "PRAGMA":
                # Compilers expand macros in loop hints, but not in `OPENCL` or `STDC` pragmas.
                in_pragma, expands = True, not text[match.end() :].lstrip().startswith(("OPENCL", "STDC"))
                kind, value = PRAGMA_BEGIN, "pragma"
            elif in_pragma and value == "\n":
                in_pragma = False
                yield LexToken(PRAGMA_END, "end", line)
            elif kind == "CPP_ID" and in_pragma and not expands:
                kind = "CPP_STRING"
            elif kind == "CPP_DPOUND":
                value = "##"
            elif kind == "CPP_LINECONT":
                value = value[1:-1]
            elif kind == "CPP_STRING":
                value = re.sub(r"\\[ \t]*\n", "", value)
            elif kind == "NUMBER":
                kind = "CPP_INTEGER" if _INTEGER.fullmatch(value) else "CPP_FLOAT"
            elif kind == "PUNCTUATOR":
                kind = _PUNCTUATOR_TYPES.get(value, value)
            yield LexToken(kind, value, line, match.start())
        if in_pragma:
            yield LexToken(PRAGMA_END, "end", self.lineno)
