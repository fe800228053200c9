"""Writes the statements of a function that each work-item goes through by itself."""

import re
from typing import get_args

from warplab.backends.staging import line_directive
from warplab.instrument.check.opencl import expressions, origins, pointers, roles
from warplab.instrument.check.opencl.places import is_in_memory
from warplab.instrument.check.opencl.scope import ITEM, RESULT, RETURNED, THREAD, Pointer, Scope
from warplab.rewrite.clc.c_types import describe
from warplab.rewrite.clc.document import BLOCK_PRAGMAS
from warplab.rewrite.clc.nodes import LOOPS, Expression, Node

_EXPRESSIONS = frozenset(get_args(Expression))


class Writer(Scope):
    def value(self, node: Node) -> str:
        return expressions.value(self, node)

    def pointer(self, node: Node) -> Pointer:
        return expressions.pointer(self, node)

    def jump(self, node: Node) -> str:
        return f"{node.kind} {node.word};"

    def leave(self) -> str:
        return f"return {RESULT};" if describe(self.function.cursor.result_type).kind != "void" else "return;"

    def contents(self, block: Node) -> str:
        return self.in_turn(block.children)

    def in_turn(self, statements: list[Node]) -> str:
        return " ".join([self.statement(statement) for statement in statements])

    def statement(self, node: Node) -> str:
        return f"\n{line_directive(*self.location(node.tokens.start))}\n{self._statement(node)}"

    def _statement(self, node: Node) -> str:
        children = node.children
        if node.kind in _EXPRESSIONS:
            return f"{self.value(node)};"
        if node.kind in LOOPS:
            return self._loop(node)
        match node.kind:
            case "block":
                return f"{{ {self.block_pragmas(node)} {self.contents(node)} }}"
            case "if" | "switch":
                bodies = " else ".join([f"{{ {self.statement(body)} }}" for body in children[1:]])
                return f"{node.kind} ({self.value(children[0])}) {bodies}"
            case "case":
                return f"{self.survey.plain(range(node.tokens.start, node.at))}: {self.statement(children[0])}"
            case "label":
                return f"{self.start_timers(node)} {node.word}: {self.statement(children[0])}"
            case "goto":
                return f"{{ {self.poll(node)} {self.jump(node)} }}"
            case "break" | "continue":
                return self.jump(node)
            case "return":
                return self.returning(node)
            case "declaration":
                return self.declaration(node.tokens, children)
            case "asm":
                return self._assembly(node)
        return ";"

    def block_pragmas(self, block: Node) -> str:
        """Those that stand between its statements. They mean the same at its start."""
        words, index, pragmas = self.words, block.tokens.start + 1, []
        while index < block.tokens[-1]:
            pragmas += [f"\n{words[index]}\n"] * words[index].startswith(BLOCK_PRAGMAS)
            index = self.survey.program.document.closing(index) + 1 if words[index] == "{" else index + 1
        return "".join(pragmas)

    def returning(self, node: Node) -> str:
        if node.children and describe(self.function.cursor.result_type).kind == "pointer":
            return self.returning_later(node)
        return f"return {self.value(node.children[0]) if node.children else ''};"

    def returning_later(self, node: Node) -> str:
        """By way of the result's variable."""
        kind = describe(self.function.cursor.result_type).kind
        if not node.children:
            return self.leave()
        if kind == "pointer":
            text, origin = self.pointer(node.children[0])
            return f"{{ {RESULT} = ({text}); {self.copy(origin, RETURNED)}; {self.leave()} }}"
        return f"{{ {f'{RESULT} = ' * (kind != 'void')}({self.value(node.children[0])}); {self.leave()} }}"

    def declaration(self, tokens: range, declarators: list[Node], specifiers: str = "") -> str:
        """With `specifiers`, the tokens are those of one declarator."""

        def write(initializer: Node) -> str:
            variable = initializer.parent.variable if initializer.parent else None
            if variable and variable.type.kind == "pointer":
                return pointers.first_value(self, variable, initializer)
            return self.value(initializer)

        text = self.splice(tokens, [value for declarator in declarators for value in declarator.children], write)
        variables = [declarator.variable for declarator in declarators]
        text = f"{self.survey.alignment_for(variables)} {specifiers} {text}{';' * bool(specifiers)}"
        for variable in filter(None, variables):
            # Another work-item may hand over a pointer into it.
            if variable.type.space in ("shared", "constant") and variable.type.kind != "opaque" and variable.uses:
                text += f" warplab_remember({ITEM}, {origins.origin_of(self, variable).text});"
        return text

    def _timer(self, node: Node) -> str:
        declaration = f"warplab_timer warplab_timer{node.tokens.start} = {{0, 0}};"
        self.declarations += [declaration] * (declaration not in self.declarations)
        return f"warplab_timer{node.tokens.start}"

    def start_timers(self, node: Node) -> str:
        """Before a loop, or before a label that jumps go back to."""
        if not self.checks.loops or not (node.kind == "label" or roles.may_not_end(node)):
            return ""
        return f"warplab_restart(&{self._timer(node)});"

    def poll(self, node: Node) -> str:
        """At each turn of a loop, or before a jump."""
        if not self.checks.loops or not roles.may_not_end(node):
            return ""
        timer = self._timer(roles.label_of(node) if node.kind == "goto" else node)
        return f"if (warplab_must_stop({ITEM}, {self.site(node.tokens.start, 'loop')}, &{timer})) {self.leave()}"

    def _loop_hints(self, loop: Node) -> str:
        """Unrolled checks cost a CPU's compiler much time, and gain little."""
        if not self.survey.is_nvidia:
            return "\n#pragma nounroll\n"
        first = loop.tokens.start
        while self.words[first - 1].startswith("#pragma") and not self.words[first - 1].startswith(BLOCK_PRAGMAS):
            first -= 1
        return "".join(f"\n{word}\n" for word in self.words[first : loop.tokens.start])

    def _loop(self, loop: Node) -> str:
        start, condition, step, body = loop.children
        first = self.statement(start) if start.tokens else ""
        test, last = (self.value(part) if part.tokens else "" for part in (condition, step))
        turn = f"{{ {self.poll(loop)} {self.statement(body)} }}"
        text = f"do {turn} while ({test});" if loop.kind == "do" else f"for (; {test}; {last}) {turn}"
        return f"{{ {first} {self.start_timers(loop)} {self._loop_hints(loop)} {text} }}"

    def _constraint(self, operand: Node) -> str:
        return next(word for word in reversed(self.words[: operand.tokens.start]) if word.startswith('"'))

    def _assembly(self, node: Node) -> str:
        values = [operand for operand in node.children if not re.search("[=+m]", self._constraint(operand))]
        text = self.splice(node.tokens, values, self.value)
        if any(each.type.is_address or (each not in values and is_in_memory(self, each)) for each in node.children):
            self.cannot_check(node, "accesses of inline assembly")
            self.catalog.has_unseen_writes = True
        if re.search(r"\b(membar|fence)\.", text):
            self.catalog.has_fences = True
            return f"{{ warplab_item_fence({THREAD}, {int('.cta' not in text)}); {text}; }}"
        if re.search(r"\b(bar|barrier|mbarrier)\.", text):
            self.cannot_check(node, "races after a barrier in inline assembly")
            return f"{{ {THREAD}->is_blind = 1; {text}; }}"
        return f"{text};"
