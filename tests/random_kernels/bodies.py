"""Random lists of statements that end, stay in bounds, have no race, and reach each barrier with a whole block."""

import itertools
from typing import NamedTuple

from random_kernels.expressions import LANES, Scope, below, combined, condition, element, expression, named, number
from random_kernels.statements import If, Labelled, Loop, Simple, Switch, add_to, assign, barrier, jump

VARIABLES = ("x", "y")
_OUTSIDE = ("from[2 * n + y % 3]", "own[4 + y % 3]", "tile[-1 - (int)t]")


class Context(NamedTuple):
    scope: Scope
    # Whether it may write `out` and `sums`, and call `helpers`.
    has_effects: bool = False
    helpers: tuple = ()
    # Whether all threads of a block are here together, and may wait for each other.
    may_wait: bool = False
    # Those that any thread may take, and those that only a whole block may.
    jumps: tuple = ()
    uniform_jumps: tuple = ()
    depth: int = 3


class Bodies:
    def __init__(self, rng, fault=None):
        self._rng, self._fault, self._numbers = rng, fault, itertools.count()

    def block(self, context, most=3):
        return [own for _ in range(self._rng.randint(1, most)) for own in self._statements(context)]

    def _statements(self, context):
        makers = [self._private] * 3 + [self._jump] * 2 * bool(context.jumps + context.uniform_jumps)
        makers += [self._branch, self._branch, self._loop, self._loop, self._switch, self._labelled] * (
            context.depth > 0
        )
        makers += [self._global, self._call] * context.has_effects + [self._exchange] * 3 * context.may_wait
        if self._fault and (context.may_wait or self._fault == "out_of_bounds") and context.has_effects:
            makers += [self._faulty] * 2
        return self._rng.choice(makers)(context)

    def _private(self, context):
        rng, value = self._rng, expression(self._rng, context.scope)
        match rng.choice(["variable", "variable", "lane", "array", "pointer", "vector"]):
            case "lane":
                return [assign(f"wide.{rng.choice(LANES)}", value)]
            case "array":
                return [add_to("own", below(number(4), expression(rng, context.scope, 1)), value)]
            case "pointer":
                test = condition(rng, context.scope)
                return [Simple(f"from = {test.text} ? in : in + n;", lambda thread: _point(thread, test.of(thread)))]
            case "vector":
                index = below(combined("({} / 4)", lambda n: n // 4, named("n")), value)
                text = f"wide = ((GLOBAL const uint4 *)in)[{index.text}];"
                return [Simple(text, lambda thread: _load_vector(thread, index.of(thread)))]
        name = rng.choice(VARIABLES)
        return [assign(name, combined("{} * 31u + {}", lambda old, new: old * 31 + new, named(name), value))]

    def _global(self, context):
        index, value = (expression(self._rng, context.scope, depth) for depth in (1, 2))
        if self._rng.random() < 0.3:
            return [add_to("sums", below(number(4), index), value, "ATOMIC_ADD(&{}, {});")]
        return [add_to("out", combined("4 * {} + {} % 4", lambda g, i: 4 * g + i % 4, named("g"), index), value)]

    def _call(self, context):
        helpers = [helper for helper in context.helpers if context.may_wait or not helper.waits]
        if not helpers:
            return self._global(context)
        return [self._rng.choice(helpers).call(self._rng.choice(VARIABLES), expression(self._rng, context.scope, 1))]

    def _exchange(self, context):
        value, other = (expression(self._rng, context.scope, 1) for _ in range(2))
        read = element("tile", below(named("threads"), other))
        name = self._rng.choice(VARIABLES)
        steps = [add_to("tile", named("t"), value), barrier()]
        steps += self.block(self._apart(context), 1) if self._rng.random() < 0.3 else []
        return [*steps, assign(name, combined("{} ^ {}", int.__xor__, named(name), read)), barrier()]

    def _faulty(self, context):
        kind, self._fault = self._fault, None
        text = {
            # Stored, as even the unoptimized build drops a load whose value is never used.
            "out_of_bounds": f"out[4 * g] ^= {self._rng.choice(_OUTSIDE)};",
            "race": self._rng.choice(["tile[t / 2] = t;", "out[4 * (g - t)] = t + 1;"]),
            "barrier_divergence": "if (t % 2) BARRIER();",
        }[kind]
        faulty = Simple(text, lambda _: None, kind)
        return [faulty] if kind == "out_of_bounds" else [_full_barrier(), faulty, _full_barrier()]

    def _jump(self, context):
        word = self._rng.choice(context.jumps + context.uniform_jumps)
        scope = context.scope._replace(is_uniform=word not in context.jumps)
        value = expression(self._rng, context.scope, 1) if word == "return value" else None
        return [If(condition(self._rng, scope), [jump(word.removesuffix(" value"), value)])]

    def _apart(self, context):
        return context._replace(may_wait=False, uniform_jumps=(), depth=max(context.depth - 1, 0))

    def _enter(self, context, *jumps):
        """The scope of a construct's condition, and the context of its body."""
        together = context.may_wait and self._rng.random() < 0.6
        inner = context._replace(depth=context.depth - 1) if together else self._apart(context)
        own, others = (tuple(w for w in words if w not in jumps) for words in (inner.jumps, inner.uniform_jumps))
        inner = inner._replace(jumps=own + jumps * (not together), uniform_jumps=others + jumps * together)
        return context.scope._replace(is_uniform=together), inner

    def _branch(self, context):
        scope, inner = self._enter(context)
        otherwise = self.block(inner, 2) if self._rng.random() < 0.4 else []
        return [If(condition(self._rng, scope), self.block(inner), otherwise)]

    def _loop(self, context):
        rng, counter = self._rng, f"i{next(self._numbers)}"
        scope, inner = self._enter(context, "break", "continue")
        limit = rng.choice([number(2), below(number(4), named("n")), below(number(4), expression(rng, scope, 1))])
        key = "uniform_names" if scope.is_uniform else "names"
        inner = inner._replace(scope=inner.scope._replace(**{key: (*getattr(inner.scope, key), counter)}))
        return [Loop(rng.choice(["for", "for", "while", "do"]), counter, limit, self.block(inner))]

    def _switch(self, context):
        scope, inner = self._enter(context, "break")
        cases = [self.block(inner, 1) + [jump("break")] * (self._rng.random() < 0.6) for _ in range(3)]
        return [Switch(below(number(4), expression(self._rng, scope, 1)), cases)]

    def _labelled(self, context):
        label = f"past{next(self._numbers)}"
        return [Labelled(label, self.block(self._enter(context, f"goto {label}")[1]))]


def _full_barrier():
    return Simple("FULL_BARRIER();", lambda _: [None])


def _point(thread, at_start):
    thread.values["from"] = thread.values["in"][0 if at_start else thread.values["n"] :]


def _load_vector(thread, index):
    thread.values.update({f"wide.{lane}": thread.values["in"][4 * index + at] for at, lane in enumerate(LANES)})
