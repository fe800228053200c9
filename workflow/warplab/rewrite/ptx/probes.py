"""Puts a probe into PTX: at blocks, on edges and before accesses."""

from collections import defaultdict
from dataclasses import replace
from itertools import groupby

from warplab.rewrite.base import AccessProbe, BasicBlock, EdgeProbe, Probe
from warplab.rewrite.ptx.blocks import Span, find_blocks
from warplab.rewrite.ptx.function_pointers import refuse_shared_function_pointers
from warplab.rewrite.ptx.opcodes import JUMPS
from warplab.rewrite.ptx.parser import parse_statements
from warplab.rewrite.ptx.program import Program, insert_at_start
from warplab.rewrite.ptx.sites import find_accesses, with_probes
from warplab.rewrite.ptx.syntax import Brace, Directive, Function, Instruction, Label, Statement, Tokens

_EXIT_LABEL = "$warplab_exit"
_BUFFER_PARAM = "warplab_buffer_param"
# Only a kernel can read its parameters, so it leaves the buffer's address here for the functions that it calls.
_BUFFER_VARIABLE = "warplab_buffer_address"


def insert_probe(program: Program, probe: Probe) -> None:
    refuse_shared_function_pointers(program)
    blocks = find_blocks(program)
    accesses = find_accesses(program) if isinstance(probe, AccessProbe) else []
    has_helpers = len(program.module.functions) > 1
    for function in program.module.functions:
        own = [(block, span) for block, span in blocks if block.function == function.name]
        # What takes the place of each statement, and what goes before that.
        code = [[_through_exit_label(program, function, statement)] for statement in function.body or []] + [[]]
        before: dict[int, list[Statement]] = defaultdict(list)
        if isinstance(probe, AccessProbe):
            probes = [(a, site, probe.access(a)) for a, site in accesses if a.function == function.name and a.nbytes]
            for position, together in groupby(probes, key=lambda own: own[1].position):
                code[position] = with_probes(program, function, list(together))
        for block, span in own:
            before[span.start] += parse_statements(probe.visit(block))
            if isinstance(probe, EdgeProbe):
                edges = {target: parse_statements(probe.edge(block, target)) for target in set(block.successors)}
                if span.code and span.code[-1].operation in JUMPS:
                    code[span.last] = _jump_with_edges(code[span.last][0], block, span, edges)
                else:
                    before[_after_scopes(function, span) if span.code else span.start] += edges[block.successors[0]]
        body = [statement for position, part in enumerate(code) for statement in (*before[position], *part)]
        own_blocks = [block for block, _ in own]
        function.body = [*body, *parse_statements(f"{_EXIT_LABEL}:\n{probe.end(own_blocks)}\nret;")]
        begin = _load_buffer(function, has_helpers) + probe.begin(own_blocks)
        insert_at_start(function, parse_statements(begin), limit=own[0][1].start if own else 0)
    # NVIDIA's OpenCL learns from these words that an argument is a buffer.
    pointer = (".ptr", ".global", ".align", "8") if program.kernel.is_binary else ()
    program.entry.params.append(Directive((".param", ".u64", *pointer, _BUFFER_PARAM)))
    program.declare(probe.definitions() + (f".global .align 8 .u64 {_BUFFER_VARIABLE};" if has_helpers else ""))


def _after_scopes(function: Function, span: Span) -> int:
    body, position = function.body or [], span.last + 1
    while body[position : position + 1] == [Brace("}")]:
        position += 1
    return position


def _jump_with_edges(
    jump: Statement, block: BasicBlock, span: Span, edges: dict[int, list[Statement]]
) -> list[Statement]:
    assert isinstance(jump, Instruction)
    taken = block.successors[: -1 if jump.guard else None]
    fallen = edges[block.successors[-1]] if jump.guard else []
    if not any(edges[target] for target in taken):
        return [*_guarded(fallen, _negated(jump.guard)), jump] if fallen and _is_plain(fallen) else [jump, *fallen]
    if jump.operation != "brx" and _is_plain(edges[taken[0]]) and _is_plain(fallen):
        return [*_guarded(edges[taken[0]], jump.guard), *_guarded(fallen, _negated(jump.guard)), jump]
    name, always = f"$warplab_from{block.index}", replace(jump, guard=())
    code = _jumps_through_table(always, name, span, taken, edges) if jump.operation == "brx" else None
    code = code or [*edges[taken[0]], always]
    if not jump.guard:
        return code
    return [Instruction("bra", ((name,),), _negated(jump.guard)), *code, Label(name), *fallen]


def _jumps_through_table(
    jump: Instruction, name: str, span: Span, targets: tuple[int, ...], edges: dict[int, list[Statement]]
) -> list[Statement]:
    stops = {target: f"{name}_to{place}" for place, target in enumerate(targets)}
    code = parse_statements(f"{name}_table: .branchtargets {', '.join(stops[target] for target in targets)};")
    code.append(replace(jump, operands=(jump.operands[0], (f"{name}_table",))))
    for target, label in dict(zip(targets, span.labels, strict=True)).items():
        code += [Label(stops[target]), *edges[target], Instruction("bra", ((label,),))]
    return code


def _is_plain(code: list[Statement]) -> bool:
    """Such code takes the jump's own guard, which leaves the branches as they were."""
    return all(isinstance(statement, Instruction) and not statement.guard for statement in code)


def _guarded(code: list[Statement], guard: Tokens) -> list[Statement]:
    return [replace(statement, guard=guard) for statement in code if isinstance(statement, Instruction)]


def _negated(guard: Tokens) -> Tokens:
    return guard[1:] if guard[:1] == ("!",) else ("!", *guard)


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
