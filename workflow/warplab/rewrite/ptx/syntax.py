"""PTX as a small typed form that prints back to the same program."""

import re
from collections import ChainMap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

Tokens = tuple[str, ...]

_WORD_CHARACTER = re.compile(r'[\w$%."]')
_TYPE = re.compile(r"\.([busf])(8|16|32|64|128)(x2)?")
_DECLARING_NOTHING = (".loc", ".file", ".section", ".callprototype")


def spell(tokens: Sequence[str]) -> str:
    text = ""
    for token in tokens:
        is_word = _WORD_CHARACTER.match(token)
        text += " " + token if text and is_word and not text.endswith(tuple("[({<!-+|")) else token
    return text


def symbol_of(token: str) -> str:
    """The name in a token such as `vector.x`; empty for a directive."""
    return token.partition(".")[0]


def rename(tokens: Tokens, names: Mapping[str, str]) -> Tokens:
    return tuple(
        names[symbol] + token[len(symbol) :] if (symbol := symbol_of(token)) in names else token for token in tokens
    )


def type_bits(words: str) -> tuple[str, int] | None:
    """The class (b, u, s or f) and width of the last type among dotted words such as `ld.param.v2.u32`."""
    types = [match for word in words.replace(" ", "").split(".") if (match := _TYPE.fullmatch("." + word))]
    return (types[-1][1], int(types[-1][2]) * (2 if types[-1][3] else 1)) if types else None


@dataclass(frozen=True)
class Label:
    name: str

    def __str__(self) -> str:
        return f"{self.name}:"


@dataclass(frozen=True)
class Brace:
    text: str

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Instruction:
    opcode: str
    operands: tuple[Tokens, ...] = ()
    guard: Tokens = ()
    # In the text that was parsed.
    line: int = field(default=0, compare=False)

    @property
    def operation(self) -> str:
        return self.opcode.partition(".")[0]

    @property
    def tokens(self) -> Iterator[str]:
        return (token for operand in self.operands for token in operand)

    def __str__(self) -> str:
        guard = f"@{''.join(self.guard)} " if self.guard else ""
        return f"{guard}{self.opcode} {', '.join(spell(operand) for operand in self.operands)}".rstrip() + ";"


@dataclass(frozen=True)
class Directive:
    """Anything that starts with a dot and is no function: a declaration, `.loc`, `.pragma`, a debug section."""

    tokens: Tokens

    @property
    def name(self) -> str:
        return self.tokens[0]

    def has(self, *words: str) -> bool:
        """Whether one of the dotted words is there; they may be run together, as in `.reg.b32`."""
        return any("." + part in words for token in self.tokens if token[0] == "." for part in token.split("."))

    @cached_property
    def declared_names(self) -> list[str]:
        if self.name in _DECLARING_NOTHING:
            return []
        if not self.has(".reg", ".param", ".local", ".shared", ".global", ".const", ".texref", ".surfref"):
            return []
        head = self.tokens[: self.tokens.index("=")] if "=" in self.tokens else self.tokens
        return [token for token in head if re.match(r"[A-Za-z_$%]", token)]

    @property
    def scalar_type(self) -> tuple[str, int] | None:
        return type_bits("".join(token for token in self.tokens if token[0] == "."))

    def __str__(self) -> str:
        if self.name == ".section":
            return re.sub(r" (?=\.b(8|16|32|64) |\S+:|})", "\n", " ".join(self.tokens).replace(" :", ":"))
        return spell(self.tokens)


Statement = Label | Brace | Instruction | Directive


def rename_in(statement: Statement, names: Mapping[str, str]) -> Statement:
    if isinstance(statement, Instruction):
        operands = tuple(rename(operand, names) for operand in statement.operands)
        return replace(statement, operands=operands, guard=rename(statement.guard, names))
    if isinstance(statement, Directive):
        return Directive(rename(statement.tokens, names))
    return Label(names.get(statement.name, statement.name)) if isinstance(statement, Label) else statement


@dataclass
class Function:
    # Everything before the name: linkage, `.entry` or `.func`, and return values.
    head: Tokens
    name: str
    params: list[Directive]
    # Such as `.maxntid 256, 1, 1`.
    attributes: list[Directive]
    # None for a prototype.
    body: list[Statement] | None

    @property
    def is_kernel(self) -> bool:
        return ".entry" in self.head

    @property
    def instructions(self) -> list[Instruction]:
        return [statement for statement in self.body or [] if isinstance(statement, Instruction)]

    def __str__(self) -> str:
        params = ",".join(f"\n\t{param}" for param in self.params)
        lines = [f"{spell(self.head)} {self.name}({params}\n)", *map(str, self.attributes)]
        if self.body is None:
            return "\n".join([*lines, ";"])
        body = [str(statement) if isinstance(statement, Label) else f"\t{statement}" for statement in self.body]
        return "\n".join([*lines, "{", *body, "}"])


def with_unique_names(function: Function) -> Function:
    """For analysis only: a name that a nested scope declares, as inline assembly does, gets that scope's number."""
    declared: dict[int, dict[str, str]] = {}
    scopes: list[int] = []
    nesting = []
    for position, statement in enumerate(function.body or []):
        if isinstance(statement, Brace):
            scopes = [*scopes, position] if statement.text == "{" else scopes[:-1]
        elif scopes and not isinstance(statement, Instruction):
            names = [statement.name] if isinstance(statement, Label) else statement.declared_names
            declared.setdefault(scopes[-1], {}).update({name: f"{name}#{scopes[-1]}" for name in names})
        nesting.append(scopes)
    body = [
        rename_in(statement, ChainMap(*(declared.get(scope, {}) for scope in own[::-1]))) if own else statement
        for statement, own in zip(function.body or [], nesting, strict=True)
    ]
    return replace(function, body=body)


@dataclass
class Module:
    items: list[Directive | Function]

    @property
    def functions(self) -> list[Function]:
        """Those with a body."""
        return [item for item in self.items if isinstance(item, Function) and item.body is not None]

    def directives(self, name: str) -> list[Directive]:
        return [item for item in self.items if isinstance(item, Directive) and item.name == name]

    def __str__(self) -> str:
        return "\n".join(map(str, self.items)) + "\n"
