"""What is known while one function is written anew, and the calls through which its parts reach each other."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable
from typing import Any, NamedTuple

from warplab.instrument.check.model import Site
from warplab.instrument.check.opencl.survey import Survey
from warplab.rewrite.base import Location
from warplab.rewrite.clc.c_types import CType
from warplab.rewrite.clc.nodes import Node, Variable
from warplab.rewrite.clc.program import Function

# The names that every function has: the state of support.h, and the runtime's.
ITEM, THREAD = "warplab_self", "warplab_self->thread"
RESULT = "warplab_result"


class Origin(NamedTuple):
    """An expression of type `warplab_origin`. It is valid just after its pointer has been evaluated."""

    text: str
    # Where it is known before the run.
    region: int | None = None
    # Whether it is valid before that too.
    is_settled: bool = True

    @property
    def holder(self) -> Hashable:
        """What stands for it in `Uses`."""
        return self.text if self.region is None else self.region


NOWHERE = Origin("warplab_nowhere()", 0)
# Of the pointer that a helper function has just returned.
RETURNED = Origin(f"{ITEM}->result", is_settled=False)


class Pointer(NamedTuple):
    text: str
    origin: Origin


class Scope(ABC):
    def __init__(self, survey: Survey, function: Function) -> None:
        self.survey, self.function = survey, function
        self.checks, self.catalog = survey.request.checks, survey.request.catalog
        self.words = survey.program.document.words
        # Variables of our own that the function declares first.
        self.declarations: list[str] = []
        self.origins: dict[Variable, Origin] = {}
        # Expressions that have been evaluated ahead of their statement.
        self.evaluated: dict[Node, Pointer] = {}

    @abstractmethod
    def value(self, node: Node) -> str:
        """The expression with its checks."""

    @abstractmethod
    def pointer(self, node: Node) -> Pointer:
        """The same, of an expression that is or becomes a pointer."""

    @abstractmethod
    def statement(self, node: Node) -> str: ...

    @abstractmethod
    def jump(self, node: Node) -> str:
        """What a `break`, `continue` or `goto` becomes."""

    @abstractmethod
    def leave(self) -> str:
        """A statement that ends the function."""

    @property
    def waits(self) -> str:
        """An expression that is not 0 in a work-item that only keeps the others company."""
        return "0"

    def fresh(self, role: str) -> str:
        return f"warplab_{role}{next(self.survey.numbers)}"

    def new_origin(self) -> Origin:
        name = self.fresh("origin")
        self.declarations.append(f"warplab_origin {name} = {NOWHERE.text};")
        return Origin(name, is_settled=False)

    def copy(self, source: Origin, target: Origin) -> str:
        """An assignment."""
        self.survey.uses.hand_on(source.holder, target.text)
        return f"{target.text} = {source.text}"

    def location(self, token: int) -> Location:
        return self.survey.program.document.tokens[token].location

    def site(self, token: int, kind: Any, nbytes: int = 0, **flags: Any) -> int:
        return self.catalog.site(Site(self.location(token), kind, nbytes, **flags))

    def cannot_check(self, node: Node, what: str) -> None:
        self.catalog.cannot_check(self.location(node.tokens.start), what)

    def splice(self, tokens: range, parts: Iterable[Node], write: Callable[[Node], str]) -> str:
        """The tokens, with each of `parts` written anew."""
        texts, start = [], tokens.start
        for part in sorted(parts, key=lambda part: part.tokens.start):
            if part.tokens.start >= start:
                texts += [self.survey.plain(range(start, part.tokens.start)), write(part)]
                start = part.tokens.stop
        return " ".join(filter(None, [*texts, self.survey.plain(range(start, tokens.stop))]))

    def type_of(self, node: Node) -> str:
        """The type of its value. A constant's may depend on the compiler's options."""
        is_sure = node.type.name and node.type.scalar != "double"
        return node.type.name if is_sure else value_type(self.survey.plain(node.tokens))

    def hold(self, node: Node, setup: list[str]) -> Pointer:
        """Adds the statements that evaluate it into a variable."""
        name = self.fresh("value")
        if not node.type.is_address:
            setup.append(f"{self.type_of(node)} {name} = ({self.value(node)});")
            return Pointer(name, NOWHERE)
        text, origin = self.pointer(node)
        setup.append(f"{self.type_of(node)} {name} = ({text});")
        return Pointer(name, origin)


def given(function: str, index: int) -> Origin:
    """The parameter that holds the origin of a helper's parameter."""
    return Origin(f"warplab_given_{function}_{index}")


def value_type(text: str) -> str:
    """The comma drops qualifiers, the address space among them, and makes a pointer of an array."""
    return f"__typeof__(((void)0, {text}))"


def zero(c_type: CType) -> str:
    return "{}" if c_type.kind == "record" else "0"


def block_value(statements: Iterable[str], result: str = "(void)0") -> str:
    return f"({{ {' '.join(statements)} {result}; }})"
