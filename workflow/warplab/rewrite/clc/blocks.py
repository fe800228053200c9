"""Finds the basic blocks of OpenCL C, and puts probes in them.

A block is a run of statements that always begin together. `&&`, `||` and `?:` stay inside their statement.
"""

from dataclasses import dataclass, field

from clang.cindex import Cursor, CursorKind

from warplab.rewrite.base import EXIT, BasicBlock, Location, Probe
from warplab.rewrite.clc.flow import Flow, Point
from warplab.rewrite.clc.program import Function, Program
from warplab.rewrite.clc.whole_group import barrier_calls

_LABELS = (CursorKind.LABEL_STMT, CursorKind.CASE_STMT, CursorKind.DEFAULT_STMT)
_LOOPS = (CursorKind.FOR_STMT, CursorKind.WHILE_STMT, CursorKind.DO_STMT)
# As words, so that a jump out of a statement expression ends a block too.
_JUMPS = {"return", "break", "continue", "goto"}
_EXIT_LABEL = "warplab_exit"
# PoCL 7.1 miscompiles code that a jump past a barrier shares with the other path, unless it begins with a barrier.
_BARRIER_ON_A_CPU = "#if defined(__x86_64__) || defined(__aarch64__)\nbarrier(CLK_LOCAL_MEM_FENCE);\n#endif"


@dataclass
class _Span:
    function: Function
    first_token: int
    repeats: bool
    point: Point
    lines: list[Location] = field(default_factory=list)
    calls: list[str] = field(default_factory=list)
    covers: set[Location] = field(default_factory=set)
    statements: int = 0


class BlockFinder:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._document = program.document
        self._spans: list[_Span] = []
        # The first and last tokens of bodies that need braces before they can hold a probe as well.
        self._bare_bodies: list[tuple[int, int]] = []
        self._last_location: Location | None = None
        for function in sorted(program.definitions, key=lambda function: function.first):
            self._function = function
            has_goto = "goto" in self._document.words[function.body.start : function.body.stop]
            body = next(child for child in function.cursor.get_children() if child.kind == CursorKind.COMPOUND_STMT)
            self._flow = Flow()
            self._calls = set(program.calls(function, {helper.name for helper in program.helpers}))
            self._visit(body, None, repeats=has_goto or function is not program.entry)
            self._flow.enter(Point(EXIT))
        self.blocks = [self._block(index, span) for index, span in enumerate(self._spans)]
        self.first_tokens = [span.first_token for span in self._spans]

    def _block(self, index: int, span: _Span) -> BasicBlock:
        name = self._program.distinct_name(span.function)
        described = (index, name, self._location(span.first_token), span.repeats, tuple(span.lines))
        return BasicBlock(
            *described, span.point.next_blocks(), tuple(span.calls), span.statements, covers=frozenset(span.covers)
        )

    def _location(self, index: int) -> Location:
        return self._document.tokens[index].location

    def _visit(self, statement: Cursor, span: _Span | None, repeats: bool) -> _Span | None:
        """Returns the block that the next statement continues, if it begins whenever this one does."""
        if statement.kind == CursorKind.COMPOUND_STMT:
            for child in statement.get_children():
                span = self._visit(child, span, repeats)
            return span
        if statement.kind in _LABELS:
            self._flow.label(statement.spelling if statement.kind == CursorKind.LABEL_STMT else None)
            return self._visit(list(statement.get_children())[-1], None, repeats)
        if statement.kind == CursorKind.NULL_STMT:
            return span
        first = self._first_token(statement)
        if span is None:
            span = _Span(self._function, first, repeats, Point(len(self._spans)))
            self._spans.append(span)
            self._flow.enter(span.point)
        span.statements += 1
        if self._location(first) != self._last_location:
            self._last_location = self._location(first)
            span.lines.append(self._last_location)
        statement = _without_attributes(statement)
        bodies = _bodies(statement)
        extents = [range(self._first_token(body), self._last_token(body) + 1) for body in bodies]
        own = [i for i in range(first, self._last_token(statement)) if not any(i in extent for extent in extents)]
        words = self._document.words
        span.covers.update(map(self._location, own))
        span.calls += [words[index] for index in own if index in self._calls]
        jumps = [(words[index], words[index + 1]) for index in own if words[index] in _JUMPS]
        self._flow.jump(jumps, is_certain=words[first] in _JUMPS)
        for body, extent, _ in zip(bodies, extents, self._flow.bodies(statement.kind, len(bodies)), strict=True):
            if body.kind != CursorKind.COMPOUND_STMT:
                self._bare_bodies.append((extent[0], extent[-1]))
            self._visit(body, None, repeats or statement.kind in _LOOPS)
        return None if bodies or jumps else span

    def _first_token(self, statement: Cursor) -> int:
        """An extent can leave out attributes and qualifiers that lead a statement."""
        index = self._program.first_token(statement)
        words = self._document.words
        while words[index - 2 : index] == [")", ")"] or words[index - 1] == "__extension__":
            start = next(
                (i for i in range(index - 1, -1, -1) if words[i] in ("__attribute__", "__extension__", ";")), 0
            )
            if words[start] == ";" or (
                words[start] == "__attribute__" and self._document.closing(start + 1) != index - 1
            ):
                break
            index = start
        return index

    def _last_token(self, statement: Cursor) -> int:
        statement = _without_attributes(statement)
        first = self._program.first_token(statement)
        if statement.kind == CursorKind.COMPOUND_STMT:
            return self._document.closing(first)
        if statement.kind == CursorKind.DO_STMT:
            return self._document.find(";", self._last_token(_bodies(statement)[0]) + 1)
        if statement.kind in _LABELS or _bodies(statement):
            return self._last_token(list(statement.get_children())[-1])
        return self._document.find(";", first)

    def insert_probe(self, probe: Probe) -> None:
        program, document, entry = self._program, self._document, self._program.entry
        assert entry.open_brace is not None
        program.preamble.append(probe.definitions())
        document.insert_at_block_start(entry.open_brace, probe.begin(self.blocks))
        for first, last in self._bare_bodies:
            document.insert_before_statement(first, "{")
            document.insert_after(last, "}")
        for block, span in zip(self.blocks, self._spans, strict=True):
            document.insert_before_statement(span.first_token, probe.visit(block))
        program.replace_returns(_EXIT_LABEL)
        document.insert_before(entry.last, f"{_EXIT_LABEL}:;")
        if barrier_calls(program) and any(document.words[index] == "return" for index in entry.body):
            document.insert_before(entry.last, _BARRIER_ON_A_CPU)
        document.insert_before(entry.last, probe.end(self.blocks))
        program.append_parameter(entry, "__global ulong *warplab_buffer")
        program.hand_to_helpers("__private ulong *", "warplab_state")


def _without_attributes(statement: Cursor) -> Cursor:
    return list(statement.get_children())[-1] if statement.kind == CursorKind.UNEXPOSED_STMT else statement


def _bodies(statement: Cursor) -> list[Cursor]:
    """The statements that this one controls."""
    if statement.kind not in (*_LOOPS, CursorKind.IF_STMT, CursorKind.SWITCH_STMT):
        return []
    children = list(statement.get_children())
    if statement.kind == CursorKind.IF_STMT:
        return children[1:]
    return children[:1] if statement.kind == CursorKind.DO_STMT else children[-1:]
