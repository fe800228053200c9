"""Random expressions of unsigned integers: their text, and their value for a thread."""

import operator
from collections.abc import Callable
from typing import NamedTuple

MASK = 2**32 - 1
LANES = "xyzw"
_ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul, "^": operator.xor, "|": operator.or_}
_COMPARISONS = {"<": operator.lt, ">=": operator.ge, "==": operator.eq, "!=": operator.ne}


class Expression(NamedTuple):
    text: str
    of: Callable


class Scope(NamedTuple):
    """What an expression may name. In a uniform one, all threads of a block get the same value."""

    uniform_names: tuple = ()
    names: tuple = ()
    pure_helpers: tuple = ()
    is_uniform: bool = False


def named(name):
    return Expression(name, lambda thread: thread.values[name])


def number(value):
    return Expression(f"{value}u", lambda _: value)


def combined(template, function, *parts):
    text = template.format(*(part.text for part in parts))
    return Expression(text, lambda thread: int(function(*(part.of(thread) for part in parts))) & MASK)


def below(limit, inner):
    return combined("({} % {})", operator.mod, inner, limit)


def element(array, index):
    return Expression(f"{array}[{index.text}]", lambda thread: thread.values[array][index.of(thread)])


def expression(rng, scope, depth=2):
    if depth == 0 or rng.random() < 0.15:
        return _leaf(rng, scope)
    a, b = (expression(rng, scope, depth - 1) for _ in range(2))
    match rng.choice(["arithmetic"] * 4 + ["shift", "divide", "choice", "least", "load", "load", "private", "call"]):
        case "shift":
            sign, function = rng.choice([("<<", operator.lshift), (">>", operator.rshift)])
            return combined(f"({{}} {sign} ({{}} & 15))", lambda x, y: function(x, y & 15), a, b)
        case "divide":
            sign, function = rng.choice([("/", operator.floordiv), ("%", operator.mod)])
            divisor = rng.choice([named("n"), combined("({} | 1)", lambda x: x | 1, b)])
            return combined(f"({{}} {sign} {{}})", function, a, divisor)
        case "choice":
            test = condition(rng, scope, depth - 1)
            text = f"({test.text} ? {a.text} : {b.text})"
            return Expression(text, lambda thread: (a if test.of(thread) else b).of(thread))
        case "least":
            return combined("min({}, {})", min, a, b)
        case "load":
            return element("in" if scope.is_uniform else "from", below(named("n"), a))
        case "private" if not scope.is_uniform:
            return element("own", below(number(4), a))
        case "call" if scope.pure_helpers and not scope.is_uniform:
            helper = rng.choice(scope.pure_helpers)
            text = f"{helper.name}(in, from, n, {a.text}, {b.text})"
            return Expression(text, lambda thread: helper.value(thread, a.of(thread), b.of(thread)))
    sign = rng.choice(list(_ARITHMETIC))
    return combined(f"({{}} {sign} {{}})", _ARITHMETIC[sign], a, b)


def condition(rng, scope, depth=1):
    sign = rng.choice(list(_COMPARISONS))
    left = below(number(rng.choice([2, 3, 5])), expression(rng, scope, depth))
    test = combined(f"{{}} {sign} {{}}", _COMPARISONS[sign], left, number(1))
    if depth == 0 or rng.random() < 0.7:
        return test
    other = condition(rng, scope, depth - 1)
    if rng.random() < 0.5:
        return Expression(f"({test.text} && {other.text})", lambda thread: test.of(thread) and other.of(thread))
    return Expression(f"({test.text} || {other.text})", lambda thread: test.of(thread) or other.of(thread))


def _leaf(rng, scope):
    choice = rng.random()
    if choice < 0.2:
        return number(rng.choice([1, 3, 7, 2654435761, rng.getrandbits(32)]))
    if choice < 0.35:
        query = rng.choice(["BLOCK", "BLOCKS", "THREADS"] + ["THREAD", "GLOBAL_ID"] * (not scope.is_uniform))
        axis = rng.randrange(2)
        return Expression(f"(unsigned){query}({axis})", lambda thread: thread.ids[query][axis])
    if choice < 0.45 and not scope.is_uniform:
        return named(f"wide.{rng.choice(LANES)}")
    return named(rng.choice(scope.uniform_names + scope.names * 2 * (not scope.is_uniform)))
