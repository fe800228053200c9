"""PTX text to its typed form. It knows the grammar of statements, but no opcode."""

import re
from dataclasses import replace
from functools import lru_cache

from warplab.errors import Refusal
from warplab.rewrite.ptx.syntax import Brace, Directive, Function, Instruction, Label, Module, Statement, Tokens

_TOKEN = re.compile(
    r"""(?P<skip> \s+ | //[^\n]* | /\*.*?\*/ )
      | "(?:\\.|[^"\\])*" | \d+\.?\d*[eE][-+]\d+ | [\w$%.]+(?:::[\w$.]+)* | << | >> | [<>=!]= | && | \|\| | .""",
    re.VERBOSE | re.DOTALL,
)
_ENDS_WITH_ITS_LINE = {".version", ".target", ".address_size", ".file", ".loc"}
_CLOSING = {"(": ")", "[": "]", "{": "}"}


def parse_module(text: str, origin: str = "PTX") -> Module:
    """Functions are edited in place, so each caller gets its own; statements never change."""
    return Module([item if isinstance(item, Directive) else _copied(item) for item in _parse_items(text, origin)])


def _copied(function: Function) -> Function:
    body = None if function.body is None else list(function.body)
    return replace(function, params=list(function.params), attributes=list(function.attributes), body=body)


# A trace edits one kernel in a dozen ways.
@lru_cache(maxsize=16)
def _parse_items(text: str, origin: str) -> list[Directive | Function]:
    parser = _Parser(text, origin)
    items = []
    while not parser.at_end:
        items.append(parser.module_item())
    return items


def parse_statements(text: str) -> list[Statement]:
    return _Parser("{" + text + "\n}", "inserted PTX").body()


class _Parser:
    def __init__(self, text: str, origin: str) -> None:
        self._origin = origin
        self._tokens: list[str] = []
        self._lines: list[int] = []
        self._position = 0
        line = 1
        for match in _TOKEN.finditer(text):
            if match["skip"] is None:
                self._tokens.append(match[0])
                self._lines.append(line)
            else:
                line += match[0].count("\n")

    @property
    def at_end(self) -> bool:
        return self._position >= len(self._tokens)

    def module_item(self) -> Directive | Function:
        if not self._peek().startswith("."):
            raise self._refusal(f"'{self._peek()}' outside a function (expand preprocessor lines first)")
        if self._peek() == ".section":
            return Directive((*self._until("{"), *self._group()))
        ahead = 0
        while self._peek(ahead) in (".visible", ".extern", ".weak"):
            ahead += 1
        return self._function() if self._peek(ahead) in (".entry", ".func") else self._directive()

    def _function(self) -> Function:
        head: list[str] = []
        while self._peek().startswith(".") or self._peek() == "(":
            head += self._group() if self._peek() == "(" else [self._next()]
        name = self._next()
        params = [Directive(param) for param in _split(self._group()[1:-1])] if self._peek() == "(" else []
        attributes = []
        while self._peek().startswith("."):
            attributes.append(self._directive() if self._peek() == ".pragma" else self._attribute())
        if self._peek() == ";":
            self._next()
            return Function(tuple(head), name, params, attributes, None)
        return Function(tuple(head), name, params, attributes, self.body())

    def _attribute(self) -> Directive:
        tokens = [self._next()]
        while not self._peek().startswith((".", "{", ";")):
            tokens.append(self._next())
        return Directive(tuple(tokens))

    def body(self) -> list[Statement]:
        if self._next() != "{":
            raise self._refusal("a function with no body")
        statements: list[Statement] = []
        depth = 1
        while True:
            token = self._peek()
            if token in ("{", "}"):
                depth += 1 if self._next() == "{" else -1
                if depth == 0:
                    return statements
                statements.append(Brace(token))
            elif token == ";":
                self._next()
            elif token.startswith("."):
                statements.append(self._directive())
            elif self._peek(1) == ":":
                statements.append(Label(self._next()))
                self._next()
            else:
                statements.append(self._instruction())

    def _directive(self) -> Directive:
        if self._peek() not in _ENDS_WITH_ITS_LINE:
            return Directive((*self._until(";"), self._next()))
        line, tokens = self._lines[self._position], [self._next()]
        while not self.at_end and self._lines[self._position] == line:
            # A `.loc` may name a section.
            if self._peek().startswith(".") and tokens[0] != ".loc":
                break
            tokens.append(self._next())
        return Directive(tuple(tokens))

    def _instruction(self) -> Instruction:
        line = self._lines[self._position]
        guard: Tokens = ()
        if self._peek() == "@":
            self._next()
            guard = (self._next(), self._next()) if self._peek() == "!" else (self._next(),)
        opcode = self._next()
        while self._peek().startswith(".") and not self._peek()[1:2].isdigit():
            opcode += self._next()
        operands = _split(self._until(";"))
        self._next()
        return Instruction(opcode, operands, guard, line)

    def _group(self) -> Tokens:
        """A bracket, its contents and its closing bracket."""
        opening = self._next()
        return (opening, *self._until(_CLOSING[opening]), self._next())

    def _until(self, end: str) -> Tokens:
        tokens: list[str] = []
        while self._peek() != end:
            tokens += self._group() if self._peek() in _CLOSING else [self._next()]
        return tuple(tokens)

    def _peek(self, ahead: int = 0) -> str:
        if self._position + ahead >= len(self._tokens):
            raise self._refusal("text that ends in the middle of a statement")
        return self._tokens[self._position + ahead]

    def _next(self) -> str:
        token = self._peek()
        self._position += 1
        return token

    def _refusal(self, construct: str) -> Refusal:
        line = self._lines[min(self._position, len(self._lines) - 1)] if self._lines else 1
        return Refusal(f"{self._origin}:{line}: the PTX editor cannot read {construct}")


def _split(tokens: Tokens) -> tuple[Tokens, ...]:
    """Splits at the commas that are outside brackets."""
    parts: list[list[str]] = [[]]
    depth = 0
    for token in tokens:
        depth += (token in _CLOSING) - (token in _CLOSING.values())
        if token == "," and depth == 0:
            parts.append([])
        else:
            parts[-1].append(token)
    return tuple(tuple(part) for part in parts if part)
