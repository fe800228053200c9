"""Makes a CUDA kernel check itself."""

import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace

from warplab.backends.base import Device, Kernel
from warplab.instrument.check.model import Request
from warplab.instrument.check.ptx import control, tags
from warplab.instrument.check.ptx.accesses import AccessWriter
from warplab.instrument.check.ptx.calls import callee_of, callee_place, redirected, units_of
from warplab.instrument.check.ptx.linking import link_runtime, state_bytes
from warplab.instrument.check.ptx.non_finite import formulas_among, watched_arithmetic
from warplab.instrument.check.ptx.overruns import find_overruns
from warplab.instrument.check.ptx.regions import Regions
from warplab.instrument.check.ptx.writer import THREAD, runtime_call
from warplab.rewrite.ptx.function_pointers import refuse_shared_function_pointers
from warplab.rewrite.ptx.parser import parse_statements
from warplab.rewrite.ptx.program import Program, insert_at_start
from warplab.rewrite.ptx.syntax import Directive, Function, Instruction, Statement

_THREAD_PARAM = "warplab_thread_param"
_BUFFERS = ("control", "shadow")
# With these a kernel can reach memory that is in no region.
_REACHES_FURTHER = re.compile(r"cvta\.param|mapa|call.*\b(malloc|__nv_aligned_device_malloc\w*)\b")


def instrument(kernel: Kernel, device: Device, request: Request) -> Kernel:
    program = Program(kernel)
    refuse_shared_function_pointers(program)
    regions = Regions(program, request)
    units = units_of(program)
    writers = [AccessWriter(unit, request, *regions.of(unit.function, unit.flow, unit.is_users)) for unit in units]
    find_overruns(kernel, device, writers)
    # Tags cost time, and optimized code seldom loses sight of where a pointer came from.
    is_tagged = any(own.needs_tags() for own in writers)
    code = [(unit, place, own) for unit in units for place, own in unit.flow.code.items()]
    further = [unit.locations[place] for unit, place, own in code if _REACHES_FURTHER.match(str(own))]
    for location in further[:1]:
        request.catalog.cannot_check(location, "accesses through the pointers that this makes")
    formulas = formulas_among(units)
    prototypes = [item for item in program.module.items if isinstance(item, Function)]
    external = {item.name for item in prototypes} - {unit.function.name for unit in units}
    for own in writers:
        _rewrite(own, is_tagged, formulas, external)
    for function in prototypes:
        if not function.is_kernel and function.name not in external:
            function.params.append(Directive((".param", ".b64", _THREAD_PARAM)))
    _start_kernel(program, request, regions, is_tagged)
    program.fit_block(request.block_threads)
    link_runtime(program, device, request, allows_unknown=bool(further))
    return replace(kernel, code=str(program.without_debug_info()))


def _rewrite(accesses: AccessWriter, is_tagged: bool, formulas: Collection[str], external: Collection[str]) -> None:
    unit, request = accesses.unit, accesses.request
    function, checks = unit.function, request.checks
    body = function.body or []
    replaced = dict(control.timed_loops(unit, request)) if checks.loops else {}
    before: dict[int, str] = defaultdict(str)
    after: dict[int, str] = defaultdict(str)
    for position, first, last in (
        watched_arithmetic(unit, request, formulas) if checks.non_finite and unit.is_users else ()
    ):
        before[position] += first
        after[position] += last
    for position, statement in enumerate(body):
        code = None
        if isinstance(statement, Instruction) and statement.operation == "call":
            code = _call(statement, external)
        elif isinstance(statement, Instruction):
            code = accesses.guarded(position, statement, is_tagged)
            code = control.synchronized(unit, position, statement, code, request) or code
            code = code or (tags.with_tags(unit, position, statement, accesses.places) if is_tagged else None)
        elif isinstance(statement, Directive) and statement.name == ".callprototype":
            code = _prototype(statement)
        replaced |= {position: code} if code else {}
    edited: list[Statement] = []
    for position, statement in enumerate(body):
        edited += parse_statements(before[position]) if position in before else ()
        edited += parse_statements(replaced[position]) if position in replaced else [statement]
        edited += parse_statements(after[position]) if position in after else ()
    start = f".reg .b64 {THREAD}; .reg .pred %warplab_finite, %warplab_test;" + control.loop_registers(unit)
    function.body = [*parse_statements(start), *edited]
    if not function.is_kernel:
        insert_at_start(function, parse_statements(f"ld.param.b64 {THREAD}, [{_THREAD_PARAM}];"))


def _call(call: Instruction, external: Collection[str]) -> str | None:
    """Hands on the thread's state. Nothing is printed, as a tagged string would be no valid address."""
    if callee_of(call) == "vprintf":
        return str(redirected(call, "warplab_ptx_print"))
    if callee_of(call) in external:
        return None
    place = callee_place(call) + 1
    has_list = len(call.operands) > place and call.operands[place][0] == "("
    given = call.operands[place][1:-1] if has_list else ()
    arguments = ("(", *given, *[","] * bool(given), "warplab_passed", ")")
    operands = (*call.operands[:place], arguments, *call.operands[place + has_list :])
    call = replace(call, opcode="call", operands=operands)
    return f"{{ .param .b64 warplab_passed; st.param.b64 [warplab_passed], {THREAD}; {call} }}"


def _prototype(directive: Directive) -> str:
    tokens = directive.tokens
    close = len(tokens) - 1 - tokens[::-1].index(")")
    added = (*[","] * (tokens[close - 1] != "("), ".param", ".b64", "_")
    return str(Directive((*tokens[:close], *added, *tokens[close:])))


def _start_kernel(program: Program, request: Request, regions: Regions, is_tagged: bool) -> None:
    entry = program.entry
    code = f".local .align 8 .b8 warplab_state[{state_bytes(program, request)}]; mov.u64 {THREAD}, warplab_state;"
    for name in _BUFFERS:
        entry.params.append(Directive((".param", ".u64", f"warplab_{name}_param")))
        code += f".reg .b64 %warplab_{name}; ld.param.u64 %warplab_{name}, [warplab_{name}_param];"
    code += runtime_call("begin", *(f"%warplab_{name}" for name in _BUFFERS), int(is_tagged))
    code += tags.registered([*regions.parameters.values(), *regions.variables.values()]) if is_tagged else ""
    insert_at_start(entry, parse_statements(code))
