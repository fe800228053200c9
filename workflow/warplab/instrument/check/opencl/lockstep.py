"""Writes a function with barriers so that every work-item of a group reaches every one of them.

A work-item that would branch round a barrier notes in `warplab_waits` the place where it will go on, and keeps the
others company until then, skipping all code of the user's. A loop turns while any work-item is in it. So no barrier
can hang, and at each the group sees whether all of it, none of it or only a part really came.
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import count, groupby

from warplab.instrument.check.opencl import roles
from warplab.instrument.check.opencl.hoisting import ahead
from warplab.instrument.check.opencl.scope import ITEM
from warplab.instrument.check.opencl.statements import Writer
from warplab.instrument.check.opencl.survey import Survey
from warplab.rewrite.clc.nodes import LOOPS, Node
from warplab.rewrite.clc.program import Function

WAITS = "warplab_waits"
# The place of a work-item that has returned, or that was waiting already when the function was called.
_OUTSIDE = 1


class LockstepWriter(Writer):
    def __init__(self, survey: Survey, function: Function) -> None:
        super().__init__(survey, function)
        self._places: dict[tuple[Node, str], int] = {}
        self._place_numbers = count(_OUTSIDE + 1)
        self._skip_label = ""
        nodes = list(survey.bodies[function.first].walk())
        # The nodes that all work-items go through.
        self.shared = {nodes[0]}
        self._share([node for node in nodes if survey.synchronizes(node) or node.kind == "label"])
        self._share([node for node in nodes if node.kind == "case" and node.owner in self.shared])
        self._backward = [node for node in nodes if node.kind == "goto" and roles.may_not_end(node)]

    def _share(self, nodes: list[Node]) -> None:
        self.shared.update(outer for node in nodes for outer in (node, *node.ancestors()))

    @property
    def waits(self) -> str:
        return WAITS

    def _place(self, node: Node, role: str = "") -> int:
        if (node, role) not in self._places:
            self._places[node, role] = next(self._place_numbers)
        return self._places[node, role]

    def go_to(self, node: Node, role: str = "") -> str:
        return f"{WAITS} = {self._place(node, role)};"

    def resume(self, node: Node, role: str = "") -> str:
        return f"if ({WAITS} == {self._place(node, role)}) {WAITS} = 0;"

    def alone(self, write: Callable[[], str]) -> str:
        """Code that waiting work-items skip. A jump, unlike a branch, leaves its declarations in scope."""
        label = self._skip_label = self.fresh("skip")
        return f"if ({WAITS}) goto {label}; {write()} {label}:;"

    def leave(self) -> str:
        return f"{{ {WAITS} = {_OUTSIDE}; goto {self._skip_label}; }}"

    def returning(self, node: Node) -> str:
        return self.returning_later(node)

    def jump(self, node: Node) -> str:
        target = roles.label_of(node) if node.kind == "goto" else node.owner
        if target not in self.shared:
            return super().jump(node)
        return f"{{ {self.go_to(target, '' if node.kind == 'goto' else node.kind)} goto {self._skip_label}; }}"

    def contents(self, block: Node) -> str:
        return self.sequence(block, block.children) if block in self.shared else super().contents(block)

    def sequence(self, block: Node, children: list[Node]) -> str:
        spans = dict(self._jumps_back(block))
        ends = {child for span in spans.values() for child in span}
        texts = []
        for is_shared, group in groupby(children, lambda child: child in self.shared or child in ends):
            run = list(group)
            if not is_shared:
                texts.append(self.alone(partial(self.in_turn, run)))
                continue
            for child in run:
                texts += [f"warplab_back{self._place(label)}:;" for label, span in spans.items() if span[0] is child]
                texts.append(self.together(child))
                texts += [self._turn_back(label) for label, span in spans.items() if span[1] is child]
        return " ".join(texts)

    def _jumps_back(self, block: Node) -> Iterator[tuple[Node, tuple[Node, Node]]]:
        """The labels whose jumps back this is the innermost block to hold, with their first and last statement."""
        for label in dict.fromkeys(map(roles.label_of, self._backward)):
            gotos = [goto for goto in self._backward if goto.word == label.word]
            if block is next(b for b in label.ancestors() if b.kind == "block" and all(map(b.holds, gotos))):
                first, last = (next(c for c in block.children if c.holds(node)) for node in (label, gotos[-1]))
                yield label, (first, last)

    def _turn_back(self, label: Node) -> str:
        turn = f"if (warplab_any({ITEM}, {WAITS} == {self._place(label)})) goto warplab_back{self._place(label)};"
        return f"if (!{WAITS}) {self.go_to(label, 'after')} {turn} {self.resume(label, 'after')}"

    def together(self, node: Node) -> str:
        """Any statement, where all work-items come."""
        children = node.children
        if node not in self.shared:
            return self.alone(lambda: self.statement(node))
        if node.kind in LOOPS:
            return self._shared_loop(node)
        match node.kind:
            case "block":
                return self.statement(node)
            case "if":
                return self.branch(node, *(partial(self.together, body) for body in children[1:]))
            case "switch":
                return self._switch(node)
            case "label" | "case":
                timer = f"if (!{WAITS}) {{ {self.start_timers(node)} }}" * (node.kind == "label")
                return f"{timer} {self.resume(node)} {self.together(children[0])}"
            case "declaration":
                return " ".join(self._declarators(node))
        return f"{ahead(self, node)} {self.alone(lambda: self.statement(node))}"

    def unless(self, condition: Node, then: str) -> str:
        return f"{ahead(self, condition)} {self.alone(lambda: f'if (!({self.value(condition)})) {then}')}"

    def branch(self, node: Node, first: Callable[[], str], second: Callable[[], str] = str) -> str:
        texts = [self.unless(node.children[0], self.go_to(node, "else")), f"{{ {first()} }}"]
        texts += [f"if (!{WAITS}) {self.go_to(node, 'end')}", self.resume(node, "else")]
        return " ".join([*texts, f"{{ {second()} }}", self.resume(node, "end")])

    def _switch(self, node: Node) -> str:
        condition, body = node.children
        cases = [case for case in body.walk() if case.kind == "case" and case.owner is node]
        arms = [f"{self.survey.plain(range(case.tokens.start, case.at))}: {self.go_to(case)} break;" for case in cases]
        arms += [f"default: {self.go_to(node, 'break')}"] * all(case.word != "default" for case in cases)
        choice = ahead(self, condition) + self.alone(lambda: f"switch ({self.value(condition)}) {{ {' '.join(arms)} }}")
        return f"{{ {choice} {self.together(body)} {self.resume(node, 'break')} }}"

    def _shared_loop(self, loop: Node) -> str:
        start, condition, step, body = loop.children
        first = self.together(start) if start.tokens else ""
        test = self.unless(condition, self.go_to(loop, "break")) if condition.tokens else ""
        turn = f"{self.alone(lambda: self.poll(loop))} {self.together(body)} {self.resume(loop, 'continue')}"
        # A jump may go into the loop.
        entries = [self._place(node) for node in body.walk() if node.kind in ("label", "case") and node in self.shared]
        is_inside = " || ".join([f"!{WAITS}", *(f"{WAITS} == {place}" for place in entries)])
        vote = f"if (!warplab_any({ITEM}, {is_inside})) break;"
        if loop.kind == "do" and condition.number == 0:
            return f"{{ {turn} {self.resume(loop, 'break')} }}"
        parts = [vote, turn, test] if loop.kind == "do" else [test, vote, turn, self.together(step) * bool(step.tokens)]
        whole = f"\n#pragma nounroll\nfor (;;) {{ {' '.join(parts)} }}"
        return f"{{ {first} {self.start_timers(loop)} {whole} {self.resume(loop, 'break')} }}"

    def _declarators(self, node: Node) -> Iterator[str]:
        """Each becomes a declaration of its own, as a later one may use an earlier one."""
        start = name = node.children[0].tokens.start
        while self.words[name - 1] in ("*", "(", "const", "volatile", "restrict", "__restrict", "__restrict__"):
            name -= 1
            start = name if self.words[name] in "*(" else start
        specifiers = self.survey.plain(range(node.tokens.start, start))
        for declarator in node.children:
            is_last = declarator is node.children[-1]
            tokens = range(start, node.tokens[-1] if is_last else self.survey.program.document.find(",", start))
            yield ahead(self, declarator)
            yield self.alone(partial(self.declaration, tokens, [declarator], specifiers))
            start = tokens.stop + 1

    def stop_if_asked(self) -> str:
        return f"if ({ITEM}->is_stopped) {WAITS} = {_OUTSIDE};" * self.checks.loops
