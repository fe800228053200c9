"""Finds the basic blocks of PTX, and puts probes in them."""

from dataclasses import dataclass, field, replace

from warplab.rewrite.base import BasicBlock, Location, Probe
from warplab.rewrite.ptx.parser import parse_statements
from warplab.rewrite.ptx.program import Program, insert_at_start
from warplab.rewrite.ptx.syntax import Brace, Directive, Function, Instruction, Label, Statement

_ENDS_A_BLOCK = {"bra", "brx", "ret", "exit", "trap"}
_EXIT_LABEL = "$warplab_exit"
_BUFFER_PARAM = "warplab_buffer_param"
# Only a kernel can read its parameters, so it leaves the buffer's address here for the functions that it calls.
_BUFFER_VARIABLE = "warplab_buffer_address"


@dataclass
class _Span:
    start: int
    locations: list[Location] = field(default_factory=list)


def find_blocks(program: Program) -> list[tuple[BasicBlock, int]]:
    """Each block, with the place in its function's body where a probe belongs."""
    statement_lines = {Location(file, line): Location(file, own) for file, line, own in program.kernel.statement_lines}
    found: list[tuple[BasicBlock, int]] = []
    for function in program.module.functions:
        loops = _loop_ranges(function)
        seen: set[Location] = set()
        for span in _spans(program, function):
            # The first code of a statement runs once each time that the statement begins: a loop's test comes later.
            own = span.locations if program.is_ptx_file else map(statement_lines.get, span.locations)
            lines = [location for location in dict.fromkeys(own) if location and location not in seen]
            seen.update(lines)
            first = next(iter(lines if statement_lines else span.locations), None)
            repeats = any(span.start in loop for loop in loops)
            found.append((BasicBlock(len(found), function.name, first, repeats, tuple(lines)), span.start))
    return found


def _spans(program: Program, function: Function) -> list[_Span]:
    body = function.body or []
    jumps = [s for s in body if isinstance(s, Instruction) and s.operation == "bra"]
    tables = [s for s in body if isinstance(s, Directive) and s.name == ".branchtargets"]
    targets = {jump.operands[0][0] for jump in jumps} | {token for table in tables for token in table.tokens}
    spans: list[_Span] = []
    is_open = False
    for position, (statement, location) in enumerate(program.located(function)):
        if isinstance(statement, Label) and statement.name in targets:
            is_open = False
        elif isinstance(statement, Instruction):
            if not is_open:
                spans.append(_Span(_before_scopes(body, position)))
            spans[-1].locations += [location] if location else []
            is_open = statement.operation not in _ENDS_A_BLOCK
    return spans


def _before_scopes(body: list[Statement], position: int) -> int:
    """Steps back out of the braces that open at an instruction: nothing may come between a call and its parameters."""
    start = position
    for index in range(position - 1, -1, -1):
        if body[index] == Brace("{"):
            start = index
        elif not isinstance(body[index], Directive):
            break
    return start


def _loop_ranges(function: Function) -> list[range]:
    """From the target of each backward branch to the branch. Every block on a cycle lies in one of these."""
    labels: dict[str, int] = {}
    loops = []
    for position, statement in enumerate(function.body or []):
        if isinstance(statement, Label):
            labels.setdefault(statement.name, position)
        elif isinstance(statement, Instruction) and statement.operation == "brx":
            loops.append(range(position + 1))
        elif isinstance(statement, Instruction) and statement.operation == "bra" and statement.operands[0][0] in labels:
            loops.append(range(labels[statement.operands[0][0]], position + 1))
    return loops


def insert_probe(program: Program, probe: Probe) -> None:
    blocks = find_blocks(program)
    has_helpers = len(program.module.functions) > 1
    for function in program.module.functions:
        own = {position: block for block, position in blocks if block.function == function.name}
        body: list[Statement] = []
        for position, statement in enumerate(function.body or []):
            if position in own:
                body += parse_statements(probe.visit(own[position]))
            body.append(_through_exit_label(program, function, statement))
        end = f"{_EXIT_LABEL}:\n{probe.end(list(own.values()))}\nret;"
        function.body = [*body, *parse_statements(end)]
        begin = _load_buffer(function, has_helpers) + probe.begin(list(own.values()))
        insert_at_start(function, parse_statements(begin))
    program.entry.params.append(Directive((".param", ".u64", _BUFFER_PARAM)))
    program.declare(probe.definitions() + (f".global .align 8 .u64 {_BUFFER_VARIABLE};" if has_helpers else ""))


def _through_exit_label(program: Program, function: Function, statement: Statement) -> Statement:
    if not isinstance(statement, Instruction) or statement.operation not in ("ret", "exit"):
        return statement
    if statement.operation == "exit" and not function.is_kernel:
        raise program.refusal(function, statement, "ends the thread inside a helper function, past its caller's probe")
    return replace(statement, opcode="bra", operands=((_EXIT_LABEL,),))


def _load_buffer(function: Function, has_helpers: bool) -> str:
    text = ".reg .b64 %warplab_buffer;"
    if not function.is_kernel:
        return text + f"ld.global.u64 %warplab_buffer, [{_BUFFER_VARIABLE}];"
    text += f"ld.param.u64 %warplab_buffer, [{_BUFFER_PARAM}]; cvta.to.global.u64 %warplab_buffer, %warplab_buffer;"
    if has_helpers:
        text += f"""{{
            .reg .b64 %known; .reg .pred %stale;
            ld.global.u64 %known, [{_BUFFER_VARIABLE}];
            setp.ne.u64 %stale, %known, %warplab_buffer;
            @%stale st.global.u64 [{_BUFFER_VARIABLE}], %warplab_buffer;
        }}"""
    return text
