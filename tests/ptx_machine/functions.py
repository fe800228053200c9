"""One PTX function as a C function: its scopes, registers, frame and parameters."""

import re
from collections import defaultdict

from warplab.rewrite.ptx.syntax import Brace, Directive, Instruction, Label

from ptx_machine import accesses, control, copies, floats, integers, moves
from ptx_machine.declarations import Layout, UnknownPtx, declared_by, is_float, split, width
from ptx_machine.operands import Operation, Register, Target, Variable

_ON_ANY_TYPE = moves.INSTRUCTIONS | accesses.INSTRUCTIONS | control.INSTRUCTIONS | copies.INSTRUCTIONS


def _labels_by_scope(body):
    """A scope is known by the position of its brace. A label, unlike a variable, may be used before it stands."""
    labels, scopes = defaultdict(dict), [-1]
    for position, statement in enumerate(body):
        if isinstance(statement, Brace):
            scopes = [*scopes, position] if statement.text == "{" else scopes[:-1]
        elif isinstance(statement, Label):
            after = body[position + 1 : position + 2]
            is_list = after and isinstance(after[0], Directive) and after[0].name == ".branchtargets"
            choices = tuple(name for (name,) in split(after[0].tokens[1:])) if is_list else ()
            labels[scopes[-1]][statement.name] = Target(position, choices)
    return labels


class FunctionTranslator:
    def __init__(self, function, program, start):
        # Positions count from here in the module, so that threads in two functions are never at one place.
        self.start = start
        self.program, self.is_kernel = program, function.is_kernel
        self._function = function
        self._labels = _labels_by_scope(function.body)
        self._scopes = [self._labels[-1]]
        self._words, self._frame = 0, Layout()
        self._addressed = {
            operand[0]
            for code in function.instructions
            if code.operation in ("mov", "cvta")
            for operand in code.operands
        }

    def look_up(self, name):
        numbered = re.fullmatch(r"(.*?)(\d+)", name)
        for scope in reversed(self._scopes):
            # Only those of `%r<9>` that are used get a place.
            series = numbered and name not in scope and scope.get(f"{numbered[1]}<>")
            if series and int(numbered[2]) < series.numbered:
                scope[name] = self._register(series)
            if name in scope:
                return scope[name]
        return self.program.look_up(name)

    def code(self):
        function = self._function
        head = function.head
        results = split(head[head.index("(") + 1 : head.index(")")]) if "(" in head else []
        formals = [
            own for tokens in [*results, *(param.tokens for param in function.params)] for own in declared_by(tokens)
        ]
        line = next((code.line for code in function.instructions), 0)
        start, end = [], []
        for index, formal in enumerate(formals):
            if self.is_kernel:
                self._scopes[0][formal.name] = self.program.add_parameter(formal)
                continue
            own, callers = self._host_pointer(self._declare(formal), line), f"places[{index}]"
            lines, target, source = (end, callers, own) if index < len(results) else (start, own, callers)
            lines.append(f"__builtin_memcpy({target}, {source}, {formal.nbytes});")
        body = [self._statement(statement, position) for position, statement in enumerate(function.body)]
        return [
            f"u64 r[{self._words + 1}] __attribute__((aligned(16))), carry = 0, outer = ids->frame;",
            f"u64 frame = push_frame({self._frame.end}, {self._frame.alignment}, {line});",
            "fill_with_garbage(r, sizeof r);",
            *start,
            *filter(None, body),
            "end: ;",
            *end,
            "ids->frame = outer;",
        ]

    @staticmethod
    def _host_pointer(meaning, line):
        if isinstance(meaning, Register):
            return f"&{meaning.code}"
        return meaning.address if meaning.space == "call" else f"reach(LOCAL, {meaning.address}, 1, READS, {line})"

    def _reserve(self, words):
        start = self._words + (self._words % 2 if words > 1 else 0)
        self._words = start + words
        return start

    def _register(self, declared):
        bits = width(declared.type)
        return Register(self._reserve(declared.lanes * -(-bits // 64)), bits, declared.lanes)

    def _declare(self, declared):
        name, space = declared.name, declared.space
        if declared.numbered is not None:
            name, meaning = f"{name}<>", declared
        elif space == "reg":
            meaning = self._register(declared)
        elif space == "param" and name not in self._addressed:
            meaning = Variable("call", f"(u8 *)&r[{self._reserve(-(-declared.nbytes // 8))}]", declared.nbytes)
        elif space in ("param", "local"):
            meaning = Variable("local", f"frame + {self._frame.place(declared)}")
        elif space == "shared":
            meaning = self.program.add_shared(declared)
        else:
            raise UnknownPtx(f"the machine does not know a .{space} variable inside a function, as '{name}' is")
        self._scopes[-1][name] = meaning
        return meaning

    def _statement(self, statement, position):
        if isinstance(statement, Instruction):
            try:
                return self._instruction(statement, position)
            except UnknownPtx as error:
                raise UnknownPtx(f"PTX line {statement.line}, `{statement}`: {error}") from None
        if isinstance(statement, Label):
            return f"at{position}: ;"
        if isinstance(statement, Brace):
            self._scopes = [*self._scopes, self._labels[position]] if statement.text == "{" else self._scopes[:-1]
        else:
            for declared in declared_by(statement.tokens):
                self._declare(declared)
        return None

    def _instruction(self, instruction, position):
        op = Operation(instruction, self, position)
        typed = floats.INSTRUCTIONS if op.type and is_float(op.type) else integers.INSTRUCTIONS if op.type else {}
        translate = _ON_ANY_TYPE.get(op.name) or typed.get(op.name)
        if translate is None:
            raise UnknownPtx("the machine does not know this instruction")
        takes_own_step = op.name == "activemask" and not instruction.guard
        step = f"await_step({2 * (self.start + position)}, {op.line}); " * (
            self.program.in_lockstep and not takes_own_step
        )
        guard = f"if ({op.bits(instruction.guard, 'pred')}) " if instruction.guard else ""
        return f"{step}{guard}{{ {translate(op)} }}"
