"""Finds the basic blocks of PTX, and the edges between them."""

from bisect import bisect_right
from dataclasses import dataclass, field, replace

from warplab.rewrite.base import EXIT, BasicBlock, Location
from warplab.rewrite.graph import reachable
from warplab.rewrite.ptx.opcodes import JUMPS, call_parts, is_known
from warplab.rewrite.ptx.program import Program
from warplab.rewrite.ptx.syntax import Brace, Directive, Function, Instruction, Label, Statement
from warplab.rewrite.ptx.uniformity import classify_branches


@dataclass
class Span:
    """Where a block lies in its function's body."""

    # Where a probe belongs.
    start: int
    # Of its last instruction.
    last: int
    label: str = ""
    code: list[Instruction] = field(default_factory=list)
    locations: list[Location] = field(default_factory=list)
    # The labels that it may jump to, in the order of its successors.
    labels: list[str] = field(default_factory=list)


def find_blocks(program: Program) -> list[tuple[BasicBlock, Span]]:
    statement_lines = {Location(file, line): Location(file, own) for file, line, own in program.kernel.statement_lines}
    blocks: list[BasicBlock] = []
    every_span: list[Span] = []
    for function in program.module.functions:
        seen: set[Location] = set()
        labels = _Labels(function.body or [])
        spans = _spans(program, function, labels)
        for span, successors in zip(spans, _successors(spans, labels, len(blocks)), strict=True):
            # The first code of a statement runs once each time that the statement begins: a loop's test comes later.
            own = span.locations if program.is_ptx_file else map(statement_lines.get, span.locations)
            lines = [location for location in dict.fromkeys(own) if location and location not in seen]
            seen.update(lines)
            first = next(iter(lines if statement_lines else span.locations), None)
            block = BasicBlock(len(blocks), function.name, first, False, tuple(lines), successors, label=span.label)
            block = replace(block, covers=frozenset(span.locations))
            only_jumps = [(i.operation, i.guard) for i in span.code] == [("bra", ())]
            blocks.append(
                replace(block, calls=_calls(program, span), instructions=len(span.code), only_jumps=only_jumps)
            )
        every_span += spans
    blocks = [replace(block, repeats=block.index in reachable(blocks, block.successors)) for block in blocks]
    blocks = classify_branches(blocks, [span.code for span in every_span], program.entry)
    return list(zip(blocks, every_span, strict=True))


class _Labels:
    """Inline assembly may use one label in several pairs of braces."""

    def __init__(self, body: list[Statement]) -> None:
        self._body = body
        self._scopes: list[tuple[int, ...]] = []
        self._positions: dict[tuple[int, str], int] = {}
        scope = [-1]
        for position, statement in enumerate(body):
            if isinstance(statement, Brace):
                scope = [position, *scope] if statement.text == "{" else scope[1:]
            elif isinstance(statement, Label):
                self._positions[scope[0], statement.name] = position
            self._scopes.append(tuple(scope))

    def find(self, name: str, used_at: int) -> int:
        keys = ((scope, name) for scope in self._scopes[used_at])
        # The assembler will name a label that is missing.
        return next((self._positions[key] for key in keys if key in self._positions), len(self._body))

    def of_jump(self, position: int) -> list[str]:
        jump = self._body[position]
        if not isinstance(jump, Instruction) or jump.operation not in ("bra", "brx"):
            return []
        name = jump.operands[-1][0]
        if jump.operation == "bra":
            return [name]
        tables = (s for s in self._body[self.find(name, position) :] if isinstance(s, Directive))
        return [token for token in next(tables, Directive(())).tokens[1:] if token not in ",;"]


def _spans(program: Program, function: Function, labels: _Labels) -> list[Span]:
    body = function.body or []
    targets = {labels.find(name, position) for position in range(len(body)) for name in labels.of_jump(position)}
    spans: list[Span] = []
    is_open, label = False, ""
    for position, (statement, location) in enumerate(program.located(function)):
        label = statement.name if isinstance(statement, Label) else label
        if position in targets:
            # So that nothing jumps to a function's first block.
            spans = spans or [Span(_before_scopes(body, position), position - 1)]
            is_open = False
        elif isinstance(statement, Instruction):
            if not is_known(statement) and any(labels.find(name, position) < len(body) for name in statement.tokens):
                raise program.refusal(function, statement, "may jump, and the PTX editor does not know it")
            if not is_open:
                spans.append(Span(_before_scopes(body, position), position, label))
            spans[-1].last, spans[-1].labels = position, labels.of_jump(position)
            spans[-1].code.append(statement)
            spans[-1].locations += [location] if location else []
            is_open = statement.operation not in JUMPS
    return spans


def _successors(spans: list[Span], labels: _Labels, first_index: int) -> list[tuple[int, ...]]:
    ends = [span.last for span in spans]

    def block_after(position: int) -> int:
        number = bisect_right(ends, position)
        return first_index + number if number < len(spans) else EXIT

    found = []
    for span in spans:
        jump = span.code[-1] if span.code and span.code[-1].operation in JUMPS else None
        targets = [block_after(labels.find(name, span.last)) for name in span.labels] or [EXIT] * bool(jump)
        found.append((*targets, *[block_after(span.last)] * (jump is None or bool(jump.guard))))
    return found


def _calls(program: Program, span: Span) -> tuple[str, ...]:
    defined = {function.name for function in program.module.functions}
    declared = {item.name for item in program.module.items if isinstance(item, Function)}
    names = (call_parts(own)[1] for own in span.code if own.operation == "call")
    return tuple(name if name in defined else "" for name in names if name in defined or name not in declared)


def _before_scopes(body: list[Statement], position: int) -> int:
    """Steps back out of the braces that open at an instruction: nothing may come between a call and its parameters."""
    start = position
    for index in range(position - 1, -1, -1):
        if body[index] == Brace("{"):
            start = index
        elif not isinstance(body[index], Directive):
            break
    return start
