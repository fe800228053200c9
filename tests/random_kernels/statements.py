"""Statements: their lines, and what a thread does in them. `run` yields at each barrier."""

from dataclasses import dataclass, field

from random_kernels.expressions import MASK, Expression


class Jump(Exception):
    def __init__(self, word, value=None):
        self.word, self.value = word, value


class Statement:
    def lines(self):
        """Each line's text, with the statement that starts it if its count is known."""
        raise NotImplementedError

    def steps(self, thread):
        raise NotImplementedError

    def run(self, thread):
        thread.counts[self] += 1
        yield from self.steps(thread) or ()


def lines_of(statements):
    return [(f"    {text}", owner) for statement in statements for text, owner in statement.lines()]


def run_all(statements, thread):
    for statement in statements:
        yield from statement.run(thread)


@dataclass(eq=False)
class Simple(Statement):
    text: str
    action: object
    # The kind of finding that running it must give.
    fault: str | None = None

    def lines(self):
        return [(self.text, self)]

    def steps(self, thread):
        return self.action(thread)


def assign(name, value: Expression):
    return Simple(f"{name} = {value.text};", lambda thread: thread.values.update({name: value.of(thread)}))


def add_to(array, index: Expression, value: Expression, template="{} += {};"):
    def action(thread):
        place, addend = index.of(thread), value.of(thread)
        thread.values[array][place] = (thread.values[array][place] + addend) & MASK

    return Simple(template.format(f"{array}[{index.text}]", value.text), action)


def barrier():
    return Simple("BARRIER();", lambda _: [None])


def jump(word, value: Expression | None = None):
    def action(thread):
        raise Jump(word, value and value.of(thread))

    return Simple(f"{word} {value.text};" if value else f"{word};", action)


@dataclass(eq=False)
class If(Statement):
    test: Expression
    then: list
    otherwise: list = field(default_factory=list)

    def lines(self):
        rest = [("} else {", None), *lines_of(self.otherwise)] if self.otherwise else []
        return [(f"if ({self.test.text}) {{", self), *lines_of(self.then), *rest, ("}", None)]

    def steps(self, thread):
        return run_all(self.then if self.test.of(thread) else self.otherwise, thread)


@dataclass(eq=False)
class Loop(Statement):
    form: str
    counter: str
    # Evaluated at each turn, and small.
    limit: Expression
    body: list

    def lines(self):
        i, limit = self.counter, self.limit.text
        first, last = {
            "for": (f"for (unsigned {i} = 0; {i} < {limit}; {i}++) {{", "}"),
            "while": (f"{{ unsigned {i} = ~0u; while (++{i} < {limit}) {{", "} }"),
            "do": (f"{{ unsigned {i} = 0; do {{", f"}} while (++{i} < {limit}); }}"),
        }[self.form]
        return [(first, self if self.form == "for" else None), *lines_of(self.body), (last, None)]

    def steps(self, thread):
        turn = 0
        while (self.form == "do" and turn == 0) or turn < self.limit.of(thread):
            thread.values[self.counter] = turn
            try:
                yield from run_all(self.body, thread)
            except Jump as left:
                if left.word == "break":
                    return
                if left.word != "continue":
                    raise
            turn += 1


@dataclass(eq=False)
class Switch(Statement):
    selector: Expression
    # Each falls into the next, and the last is the default.
    cases: list

    def lines(self):
        lines = [(f"switch ({self.selector.text}) {{", self)]
        for value, body in enumerate(self.cases):
            lines += [("default:" if body is self.cases[-1] else f"case {value}:", None), *lines_of(body)]
        return [*lines, ("}", None)]

    def steps(self, thread):
        try:
            for body in self.cases[min(self.selector.of(thread), len(self.cases) - 1) :]:
                yield from run_all(body, thread)
        except Jump as left:
            if left.word != "break":
                raise


@dataclass(eq=False)
class Labelled(Statement):
    """A block that `goto` leaves."""

    label: str
    body: list

    def lines(self):
        return [("{", None), *lines_of(self.body), (f"}} {self.label}: ;", None)]

    def steps(self, thread):
        try:
            yield from run_all(self.body, thread)
        except Jump as left:
            if left.word != f"goto {self.label}":
                raise
