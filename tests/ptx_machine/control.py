"""Branches, calls, barriers and a warp's collectives, in C."""

from ptx_machine.declarations import UnknownPtx, split
from ptx_machine.operands import Register, Target, Variable

_COLLECTIVES = {
    "shfl": ("up", "down", "bfly", "idx"),
    "vote": ("all", "any", "uni", "ballot"),
    "match": ("any", "all"),
    "redux": ("add", "min", "max", "and", "or", "xor"),
}


def _target(op, label):
    if not isinstance(target := op.meaning(label), Target):
        raise UnknownPtx(f"'{label}' is not a label")
    return target


def _jump(op, label):
    position = _target(op, label).position
    return f"offer_turn({op.line}); " * (position < op.position) + f"goto at{position};"


def _branch(op):
    return _jump(op, op.operands[0][0])


def _branch_by_index(op):
    labels = _target(op, op.operands[1][0]).choices
    cases = "".join(f"case {index}: {_jump(op, label)}" for index, label in enumerate(labels))
    return f'switch ({op.bits(0, "u32")}) {{ {cases} }} fault({op.line}, "jumps past its list of targets");'


def _place_of(op, tokens):
    found = op.meaning(tokens[0])
    if isinstance(found, Register):
        return f"&{found.code}"
    if isinstance(found, Variable) and found.space == "call":
        return found.address
    return f"&(u64){{{op.bits(tokens, 'f32' if tokens[-1].lower().startswith('0f') else 'u64')}}}"


def _call(op):
    callee = next(operand[0] for operand in op.operands if operand[0] != "(")
    places = [_place_of(op, own) for operand in op.operands if operand[0] == "(" for own in split(operand[1:-1])]
    if callee == "vprintf":
        return f"*(u32 *){places[0]} = 0;" * (op.operands[0][0] == "(")
    if callee == "__assertfail":
        return f'fault({op.line}, "fails an assertion");'
    if isinstance(op.meaning(callee), Register):
        function = f"function_at({op.bits([callee], 'u64')}, {op.line})"
    else:
        function = op.function.program.c_name(callee)
    return f"{function}((void *[]){{{', '.join([*places, '0'])}}});"


def _barrier(op):
    op.allow("cta|sync|aligned|arrive|red|popc|and|or|warp")
    if op.has("warp"):
        return f"collective(WARP_SYNC, {op.bits(0, 'u32')}, 0, 0, 0, {op.line});"
    operands = op.operands[1:-1] if op.has("red") else op.operands
    which = f"{op.bits(operands[0], 'u32')}, {op.bits(operands[1], 'u32') if operands[1:] else 0}"
    if not op.has("red"):
        return f"barrier({op.one_of(('sync', 'arrive')).upper()}, {which}, 0, {op.line});"
    kind = op.one_of(("popc", "and", "or")).upper()
    return op.set_bits(0, op.type, f"barrier(RED_{kind}, {which}, {op.bits(-1, 'pred')}, {op.line})")


def _collective(op):
    op.allow("|".join(["sync", *_COLLECTIVES[op.name]]))
    op.one_of(["sync"])
    kind = f"{op.name}_{op.one_of(_COLLECTIVES[op.name])}".upper()
    value = op.bits(1, "pred" if op.name == "vote" else op.type)
    lane_and_clamp = f"{op.bits(2, 'u32')}, {op.bits(3, 'u32')}" if op.name == "shfl" else "0, 0"
    call = f"collective({kind}, {op.bits(-1, 'u32')}, {value}, {lane_and_clamp}, {op.line})"
    return f"u64 result = {call}; {op.set_pair('u32', 'result', 'result >> 32')}"


def _elect(op):
    call = f"collective(ELECT, {op.bits(1, 'u32')}, 0, 0, 0, {op.line})"
    return f"u64 result = {call}; {op.set_pair('u32', 'result', 'result >> 32')}"


def _active_mask(op):
    """Its place lies between two instructions, so that no thread is counted before it has passed the guard."""
    return op.set_bits(0, "u32", f"active_mask({2 * (op.function.start + op.position) + 1}, {op.line})")


INSTRUCTIONS = {
    **{"bra": _branch, "brx": _branch_by_index, "call": _call, "bar": _barrier, "barrier": _barrier, "elect": _elect},
    **dict.fromkeys(_COLLECTIVES, _collective),
    "ret": lambda op: "goto end;",
    "exit": lambda op: "exit_thread();",
    "trap": lambda op: f'fault({op.line}, "traps");',
    "nanosleep": lambda op: f"offer_turn({op.line});",
    "activemask": _active_mask,
    # The machine has no limit on registers.
    "setmaxnreg": lambda op: "",
}
