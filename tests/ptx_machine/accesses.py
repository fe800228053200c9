"""Loads, stores, atomics and address spaces, in C. One fiber runs at a time, so all accesses are in one order."""

from ptx_machine.declarations import UnknownPtx, integer, is_float, width
from ptx_machine.memory import WINDOWS
from ptx_machine.operands import Register, Variable, c_type

_SPACE = r"global|local|const|shared(::cta)?|param(::entry|::func)?"
_STRONG = ("volatile", "relaxed", "acquire", "release", "acq_rel", "mmio")
_QUALIFIERS = "|".join([_SPACE, *_STRONG, r"weak|cta|cluster|gpu|sys|nc|c[agsv]|lu|w[bt]|L[12]::\w+|v[248]"])
_UPDATES = {
    "add": "old + b",
    "and": "old & b",
    "or": "old | b",
    "xor": "old ^ b",
    "min": "old < b ? old : b",
    "max": "old > b ? old : b",
    "inc": "old >= b ? 0 : old + 1",
    "dec": "old == 0 || old > b ? b : old - 1",
    "exch": "b",
    "cas": "old == b ? c : old",
}


def _space(op):
    spaces = (modifier.partition(":")[0] for modifier in op.modifiers)
    return next((space for space in spaces if space in ("global", *WINDOWS)), "generic")


def _cells(op, index, count, how):
    """Declares `cells`, the host's pointer to what the operand addresses."""
    tokens, space, nbytes = op.operands[index][1:-1], _space(op), count * width(op.type) // 8
    base, declaration = op.meaning(tokens[0]), f"{c_type(op.type)} *cells ="
    if isinstance(base, Variable) and base.space == "call":
        if not 0 <= (offset := integer(tokens[1:])) <= base.nbytes - nbytes:
            raise UnknownPtx(f"the access lies outside '{tokens[0]}'")
        return f"{declaration} (void *)({base.address} + {offset});"
    if isinstance(base, Variable):
        if space not in ("generic", "param", base.space):
            raise UnknownPtx(f"'{tokens[0]}' is not in that space")
        space = base.space
    elif space == "param" and not op.function.is_kernel and not op.has("param::entry"):
        space = "local"
    address = op.bits(tokens, f"u{base.bits}" if isinstance(base, Register) else "u64")
    how += " | STRONG" * op.has(*_STRONG)
    return f"{declaration} reach({space.upper()}, {address}, {nbytes}, {how}, {op.line});"


def _load(op):
    op.allow(_QUALIFIERS)
    targets = op.elements(0)
    moves = (op.set_bits(target, op.type, f"cells[{index}]") for index, target in enumerate(targets))
    return _cells(op, 1, len(targets), "READS") + "".join(moves)


def _store(op):
    op.allow(_QUALIFIERS)
    sources = op.elements(1)
    moves = (f"cells[{index}] = {op.bits(own, op.type)};" for index, own in enumerate(sources) if own != ["_"])
    return _cells(op, 0, len(sources), "WRITES") + "".join(moves)


def _update(op):
    op.allow("|".join([_QUALIFIERS, "noftz", *_UPDATES]))
    at, kind, type_ = int(op.name == "atom"), op.one_of(_UPDATES), c_type(op.type)
    update, single = _UPDATES[kind], op.type.removesuffix("x2")
    if is_float(op.type):
        number = "{0} + {1}" if kind == "add" else f"extreme({{0}}, {{1}}, {int(kind == 'max')}, 0)"
        number = number.format(f"as_{single}(old >> {{0}})", f"as_{single}(b >> {{0}})")
        shifts = range(0, width(op.type), width(single))
        update = " | ".join(f"(u64)from_{single}({number.format(shift)}) << {shift}" for shift in shifts)
    sources = op.elements(at + 1)
    code = _cells(op, at, len(sources), "READS | WRITES | STRONG")
    swapped = f", c = {op.bits(at + 2, op.type)}" if kind == "cas" else ""
    for index, own in enumerate(sources):
        code += f"{{ {type_} old = cells[{index}], b = {op.bits(own, op.type)}{swapped}; cells[{index}] = {update};"
        code += (op.set_bits(op.elements(0)[index], op.type, "old") if at else "") + "}"
    return code


def _convert_address(op):
    op.allow(f"to|{_SPACE}")
    window = WINDOWS.get(_space(op), 0)
    return op.set_bits(0, op.type, f"{op.bits(1, op.type)} {'-' if op.has('to') else '+'} {window}ull")


def _is_in_space(op):
    op.allow(_SPACE)
    return op.set_bits(0, "pred", f"is_in({_space(op).upper()}, {op.bits(1, 'u64')})")


INSTRUCTIONS = {
    **{"ld": _load, "ldu": _load, "st": _store, "atom": _update, "red": _update},
    **{"cvta": _convert_address, "isspacep": _is_in_space},
    **dict.fromkeys(("membar", "fence", "prefetch", "prefetchu"), lambda op: ""),
    "createpolicy": lambda op: op.set_bits(0, "b64", "0"),
}
