"""Arithmetic in YAML files, evaluated from its syntax tree and never by `eval`."""

import ast
import math
import operator
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from warplab.workload.validation import suggestion

Number = int | float

MAX_EXPRESSION_CHARS = 1000
# Far past any size or scalar, and small enough that `9**9**9` is refused at once.
MAX_INTEGER_BITS = 1024

_UNIT = re.compile(r"(?<![\w.])(\d+(?:\.\d+)?)\s*(?i:([KMGT])(i?)B|(?<=\s)B)\b")
_C_LITERAL = re.compile(r"([-+]?\d+)[uUlL]{1,3}|([-+]?(?:\d+\.\d*|\.\d+|\d+(?=[eE]))(?:[eE][-+]?\d+)?)[fF]")
_TYPOGRAPHY = str.maketrans("\N{MINUS SIGN}\N{EN DASH}\N{MULTIPLICATION SIGN}", "--*")
# For what is refused: a pattern, and what its writer most likely meant.
_HINTS = (
    (r"\d,\d{3}\b|\d \d{3}\b", "write a number without separators, or with `_`"),
    (r"^\(?[^()]*,|\dx\d", "a list stands in square brackets, and a decimal mark is a point"),
    (r"\^", "a power is written `**`"),
    (r"(?i)\d\s*[KMGT]i?\b", "write KiB, MiB, GiB for powers of 1024, or kB, MB, GB for powers of 1000"),
)
_WHOLE_POWER_OF_TEN = re.compile(r"(?<![\w.])([1-9]\d*)[eE]\+?0*(\d+)\b(?!\.)")
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: lambda a, b: int(a // b),
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.LShift: operator.lshift,
    ast.RShift: operator.rshift,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {"ceil_div": lambda a, b: -int(-a // b), "min": min, "max": max}
_CONSTANTS = {"inf": math.inf, "nan": math.nan}


def evaluate(expression: Number | str, params: Mapping[str, Number]) -> Number:
    """Raises ValueError, with the cause, for anything but arithmetic on `params`."""
    if isinstance(expression, int | float):
        return expression
    if not isinstance(expression, str):
        raise ValueError(f"expected a number or arithmetic, not '{expression}'")
    try:
        # Only alone: with a suffix inside it, a define is C for the compiler.
        literal = len(expression) <= MAX_EXPRESSION_CHARS and _C_LITERAL.fullmatch(expression.strip())
        return _evaluate_node(_parse(literal[1] or literal[2] if literal else expression), params)
    except (ArithmeticError, TypeError) as error:
        raise ValueError(f"cannot evaluate '{expression}': {error}") from None


def evaluate_integer(expression: Number | str, params: Mapping[str, Number]) -> int:
    value = evaluate(expression, params)
    if isinstance(value, float) and not value.is_integer():
        raise ValueError(f"'{expression}' is {value}, not a whole number (// and ceil_div round)")
    return int(value)


def has_unit(expression: str) -> bool:
    return bool(_UNIT.fullmatch(expression.strip()))


def names_in(expression: str) -> set[str]:
    """The params that an expression reads."""
    names = {node.id for node in ast.walk(_parse(expression)) if isinstance(node, ast.Name)}
    return names - _FUNCTIONS.keys()


def _parse(expression: str) -> ast.expr:
    if len(expression) > MAX_EXPRESSION_CHARS:
        raise ValueError(f"an expression may have {MAX_EXPRESSION_CHARS} characters, not {len(expression)}")
    text = _UNIT.sub(_in_bytes, expression.translate(_TYPOGRAPHY))
    text = _WHOLE_POWER_OF_TEN.sub(r"(\1 * 10 ** \2)", text)
    try:
        return ast.parse(text.strip(), mode="eval").body
    except (SyntaxError, RecursionError, MemoryError):
        raise ValueError(f"'{expression}' is neither a number nor arithmetic{_hint(expression)}") from None


def _in_bytes(size: re.Match[str]) -> str:
    power = "KMGT".index(size[2].upper()) + 1 if size[2] else 0
    return str(round(float(size[1]) * (1024 if size[3] else 1000) ** power))


def _hint(text: str) -> str:
    return next((f"; {hint}" for pattern, hint in _HINTS if re.search(pattern, text)), "")


def _evaluate_node(node: ast.expr, params: Mapping[str, Number]) -> Number:
    match node:
        case ast.Constant(value=int() | float() as value):
            return value
        case ast.Name(id=name) if name in params:
            return params[name]
        case ast.Name(id=name) if name in _CONSTANTS:
            return _CONSTANTS[name]
        case ast.Name(id=name):
            raise ValueError(f"unknown param '{name}'{suggestion(name, params)}")
        case ast.UnaryOp(op=op, operand=operand) if type(op) in _OPERATORS:
            return _OPERATORS[type(op)](_evaluate_node(operand, params))
        case ast.BinOp(left=left, op=op, right=right) if type(op) in _OPERATORS:
            return _apply(op, _evaluate_node(left, params), _evaluate_node(right, params))
        case ast.Call(func=ast.Name(id=name), args=args, keywords=[]) if name in _FUNCTIONS:
            return _FUNCTIONS[name](*(_evaluate_node(arg, params) for arg in args))
    allowed = "+ - * / // % ** << >>, " + ", ".join(_FUNCTIONS)
    raise ValueError(f"'{ast.unparse(node)}' is not arithmetic (allowed: {allowed}){_hint(ast.unparse(node))}")


def _apply(op: ast.operator, left: Number, right: Number) -> Number:
    if isinstance(op, ast.Pow | ast.LShift) and abs(right) > MAX_INTEGER_BITS:
        raise OverflowError("the result is too large")
    result = _OPERATORS[type(op)](left, right)
    if isinstance(result, complex):
        raise ArithmeticError("the result is not real")
    if isinstance(result, int) and result.bit_length() > MAX_INTEGER_BITS:
        raise OverflowError("the result is too large")
    return result


class Params(Mapping[str, Number]):
    """Named expressions that may read each other, in any order; each is evaluated when first read."""

    def __init__(self, expressions: Mapping[str, Number | str]) -> None:
        self._expressions = dict(expressions)
        self._reading: list[str] = []

    def __getitem__(self, name: str) -> Number:
        if name in self._reading:
            raise ValueError("params depend on each other: " + " -> ".join([*self._reading, name]))
        self._reading.append(name)
        try:
            value = self._expressions[name] = evaluate(self._expressions[name], self)
        except RecursionError:
            raise ValueError("params are nested too deeply") from None
        finally:
            self._reading.pop()
        return value

    def __contains__(self, name: object) -> bool:
        return name in self._expressions

    def __iter__(self) -> Iterator[str]:
        return iter(self._expressions)

    def __len__(self) -> int:
        return len(self._expressions)
