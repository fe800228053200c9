"""Integer and bit instructions, in C."""

from ptx_machine.declarations import width
from ptx_machine.operands import c_type

# The expression, and the types of the result and the sources: `t` is the instruction's type, and `w` is u32.
_PLAIN = {
    "and": ("{0} & {1}", "ttt"),
    "or": ("{0} | {1}", "ttt"),
    "xor": ("{0} ^ {1}", "ttt"),
    "not": ("~{0}", "tt"),
    "cnot": ("!{0}", "tt"),
    "neg": ("-{0}", "tt"),
    "abs": ("{0} < 0 ? -{0} : {0}", "tt"),
    "min": ("{0} < {1} ? {0} : {1}", "ttt"),
    "max": ("{0} > {1} ? {0} : {1}", "ttt"),
    "div": ("{1} ? ({wide}){0} / {1} : -1", "ttt"),
    "rem": ("{1} ? ({wide}){0} % {1} : -1", "ttt"),
    "sad": ("({0} < {1} ? {1} - {0} : {0} - {1}) + {2}", "tttt"),
    "shl": ("{1} < {bits} ? {0} << {1} : 0", "ttw"),
    "shr": ("{1} < {bits} ? {0} >> {1} : -({0} < 0)", "ttw"),
    "popc": ("__builtin_popcountll({0})", "wt"),
    "clz": ("{0} ? find_bit({0}, {bits}, 1) : {bits}", "wt"),
    "brev": ("reverse_bits({0}, {bits})", "tt"),
    "bfind": ("find_bit({0} < 0 ? ~{0} : {0}, {bits}, 0)", "wt"),
    "bfind.shiftamt": ("find_bit({0} < 0 ? ~{0} : {0}, {bits}, 1)", "wt"),
    "fns": ("find_nth_bit({0}, {1}, {2})", "wwww"),
    "bfe": ("extract_field({0}, {1}, {2}, {bits}, {signed})", "ttww"),
    "bfi": ("insert_field({0}, {1}, {2}, {3}, {bits})", "tttww"),
    "bmsk.clamp": ("insert_field(~0u, 0, {0} < 32 ? {0} : 32, {1} < 32 ? {1} : 32, 32)", "www"),
    "bmsk.wrap": ("insert_field(~0u, 0, {0} & 31, {1} & 31, 32)", "www"),
    "prmt": ("permute({0}, {1}, {2})", "wwww"),
    "lop3": ("look_up_bits({0}, {1}, {2}, {3})", "wwwww"),
    "shf.l.wrap": ("((u64){1} << 32 | {0}) << ({2} & 31) >> 32", "wwww"),
    "shf.l.clamp": ("((u64){1} << 32 | {0}) << ({2} < 32 ? {2} : 32) >> 32", "wwww"),
    "shf.r.wrap": ("((u64){1} << 32 | {0}) >> ({2} & 31)", "wwww"),
    "shf.r.clamp": ("((u64){1} << 32 | {0}) >> ({2} < 32 ? {2} : 32)", "wwww"),
}


def _wide(type_):
    return f"{c_type(type_)[0]}{2 * width(type_)}"


def _plain(op):
    name = ".".join([op.name, *op.modifiers])
    if name not in _PLAIN:
        op.allow()
    template, letters = _PLAIN[name]
    result, *sources = (op.type if letter == "t" else "u32" for letter in letters)
    values = (op.bits(index, type_) for index, type_ in enumerate(sources, start=1))
    code = template.format(*values, bits=width(op.type), wide=_wide(op.type), signed=int(op.type[0] == "s"))
    return op.set_bits(0, result, code)


def _sum(op, type_, first, sign, second):
    """A subtraction adds the complement, and so sets the carry if it does not borrow: NVIDIA's division needs that."""
    if op.has("sat"):
        return op.set_bits(0, type_, f"clamp((s128){first} {sign} {second}, 32, 1)")
    carry, bits = "carry" if op.name.endswith("c") else int(sign == "-"), width(type_)
    second = f"~{second}" if sign == "-" else second
    if not op.has("cc"):
        return op.set_bits(0, type_, f"{first} + {second} + {carry}")
    total = f"u128 total = (u128)(u{bits}){first} + (u{bits}){second} + {carry};"
    return f"{total} carry = total >> {bits} & 1; {op.set_bits(0, type_, 'total')}"


def _add(op):
    op.allow("cc|sat")
    return _sum(op, op.type, op.bits(1, op.type), "+" if op.name.startswith("add") else "-", op.bits(2, op.type))


def _multiply(op):
    op.allow("lo|hi|wide|cc|sat")
    factors, shift = [op.bits(index, op.type) for index in (1, 2)], width(op.type)
    if op.name.endswith("24"):
        factors, shift = [f"({factor} << 8 >> 8)" for factor in factors], 16
    type_ = _wide(op.type) if op.has("wide") else op.type
    product = f"({c_type(type_)})(({_wide(op.type)}){factors[0]} * {factors[1]} >> {shift * op.has('hi')})"
    return op.set_bits(0, type_, product) if "mul" in op.name else _sum(op, type_, product, "+", op.bits(3, type_))


def _dot_product(op):
    op.allow()
    bytes_of = [[f"({t[0]}8)({op.bits(n, t)} >> {8 * i})" for i in range(4)] for n, t in enumerate(op.types, start=1)]
    return op.set_bits(0, "u32", " + ".join([op.bits(3, "u32"), *map(" * ".join, zip(*bytes_of, strict=True))]))


INSTRUCTIONS = {
    **{name.partition(".")[0]: _plain for name in _PLAIN},
    **dict.fromkeys(("add", "addc", "sub", "subc"), _add),
    **dict.fromkeys(("mul", "mad", "madc", "mul24", "mad24"), _multiply),
    "dp4a": _dot_product,
}
