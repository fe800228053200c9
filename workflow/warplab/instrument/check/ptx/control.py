"""Follows barriers, fences and loops."""

from collections.abc import Iterator
from dataclasses import replace

from warplab.instrument.check.model import Request, Site
from warplab.instrument.check.ptx import writer
from warplab.instrument.check.ptx.calls import Unit
from warplab.instrument.check.ptx.touches import is_barrier_object, words_of
from warplab.instrument.check.ptx.writer import only_if, runtime_call
from warplab.rewrite.ptx.origins import integer_in
from warplab.rewrite.ptx.syntax import Instruction

_TURNS_PER_POLL = 64
# Barriers that are not of a whole block release and acquire at addresses of their own, in no region.
_MBARRIERS, _CLUSTER = 4 * 16, 4 * 17


def synchronized(
    unit: Unit, position: int, instruction: Instruction, access: str | None, request: Request
) -> str | None:
    """What takes the place of a barrier or a fence. `access` is the instruction with its address made plain."""
    checks, catalog, words = request.checks, request.catalog, words_of(instruction)
    plain = access or str(writer.unguarded(instruction))
    if instruction.operation in ("bar", "barrier") and not {"warp", "cluster"} & set(words):
        # The result and the predicate of a reduction stand around its number and count.
        number, *count = instruction.operands[1:-1] if "red" in words else instruction.operands
        if not count:
            return _whole_barrier(unit, position, instruction, request)
        before, after = _handover(4 * (integer_in(number) or 0), 0)
        code = before + plain + after * ("arrive" not in words)
    elif not checks.races:
        return None
    elif words[:2] == ["cp", "async"] and words[2] in ("commit_group", "wait_group", "wait_all"):
        newest = "".join(instruction.operands[0]) if instruction.operands else -1
        call = runtime_call("commit_copies") if "commit_group" in words else runtime_call("await_copies", newest)
        return writer.under_guard(instruction, plain + call)
    elif instruction.operation in ("bar", "shfl", "vote") and "sync" in words:
        # The mask goes first, as the result may take its register.
        code = f".reg .b64 %warplab_mask; cvt.u64.u32 %warplab_mask, {''.join(instruction.operands[-1])}; {plain}"
        code += runtime_call("share_tickets", "%warplab_mask")
        if instruction.operation == "bar":
            catalog.has_warp_syncs = True
            code += runtime_call("warp_sync", "%warplab_mask")
        return writer.under_guard(instruction, code)
    elif instruction.operation == "barrier" or is_barrier_object(instruction):
        is_cluster = instruction.operation == "barrier"
        before, after = _handover(_CLUSTER if is_cluster else _MBARRIERS, int("cluster" in words))
        # Copies that arrive at a barrier are done for whoever has waited there.
        before = runtime_call("await_copies", -1) * (instruction.operation == "cp") + before
        code = before * ("arrive" in instruction.opcode) + plain + after * ("wait" in instruction.opcode)
    elif instruction.operation in ("membar", "fence") and not {"proxy", "mbarrier_init"} & set(words):
        code = plain + runtime_call("fence", int("cta" not in words))
    else:
        return None
    catalog.has_fences = True
    return writer.under_guard(instruction, code)


def _handover(address: int, reaches_device: int) -> tuple[str, str]:
    return runtime_call("fence", reaches_device) + runtime_call("release", 0, address), runtime_call(
        "acquire", 0, address
    )


def _whole_barrier(unit: Unit, position: int, instruction: Instruction, request: Request) -> str | None:
    if not (request.checks.barriers or request.checks.races):
        return None
    site = request.catalog.site(Site(unit.locations[position], "barrier")) * request.checks.barriers
    barrier = writer.unguarded(instruction)
    if site:
        # This form lets the threads of a warp wait at different instructions, so a divergent block still ends.
        opcode = ".".join(["barrier", *(word for word in instruction.opcode.split(".")[1:] if word != "aligned")])
        barrier = replace(barrier, opcode=opcode)
    return writer.under_guard(instruction, f"{runtime_call('arrive', site)} {barrier} {runtime_call('depart', site)}")


def timed_loops(unit: Unit, request: Request) -> Iterator[tuple[int, str]]:
    """What takes the place of each loop's label and of the branches back to it."""
    body = unit.function.body or []
    for header, edges in unit.flow.loops.items():
        first = next(place for place in range(header, len(body)) if place in unit.flow.code)
        site = request.catalog.site(Site(min(unit.locations[place] for place in (first, *edges)), "loop"))
        turns, since, again = f"%warplab_turns{header}", f"%warplab_since{header}", f"$warplab_again{header}"
        poll = f"mov.u32 {turns}, 0; {runtime_call('poll', site, since, result=since)}"
        poll += f"setp.eq.u64 %warplab_due, {since}, 0; @%warplab_due exit;"
        code = f"{body[header]} mov.u32 {turns}, 0; mov.u64 {since}, 0; {again}: add.u32 {turns}, {turns}, 1;"
        code += f"{{ .reg .pred %warplab_due; setp.eq.u32 %warplab_due, {turns}, {_TURNS_PER_POLL};"
        yield header, f"{code} {only_if('%warplab_due', poll)} }}"
        for place in edges:
            branch = body[place]
            assert isinstance(branch, Instruction)
            yield place, str(replace(branch, operands=((again,),)))


def loop_registers(unit: Unit) -> str:
    return "".join(f".reg .b32 %warplab_turns{place}; .reg .b64 %warplab_since{place};" for place in unit.flow.loops)
