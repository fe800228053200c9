"""Floating-point instructions and conversions, in C. An approximate one gives the correctly rounded result."""

from ptx_machine.declarations import is_float, width

# Halves are worked out in doubles. `f` is the suffix of C's functions for floats.
_EXPRESSIONS = {
    "add": "{0} + {1}",
    "sub": "{0} - {1}",
    "mul": "{0} * {1}",
    "div": "{0} / {1}",
    "fma": "__builtin_fma{f}({0}, {1}, {2})",
    "mad": "__builtin_fma{f}({0}, {1}, {2})",
    "neg": "-{0}",
    "abs": "__builtin_fabs{f}({0})",
    "copysign": "__builtin_copysign{f}({1}, {0})",
    "min": "extreme({0}, {1}, 0, {keeps_nan})",
    "max": "extreme({0}, {1}, 1, {keeps_nan})",
    "rcp": "1 / {0}",
    "sqrt": "__builtin_sqrt{f}({0})",
    "rsqrt": "1 / __builtin_sqrt({0})",
    "sin": "__builtin_sin({0})",
    "cos": "__builtin_cos({0})",
    "tanh": "__builtin_tanh({0})",
    "ex2": "__builtin_exp2({0})",
    "lg2": "__builtin_log2({0})",
}
_CLASSES = {
    "finite": "__builtin_isfinite({0})",
    "infinite": "!!__builtin_isinf({0})",
    "number": "{0} == {0}",
    "notanumber": "{0} != {0}",
    "normal": "__builtin_isnormal({0}) || {0} == 0",
    "subnormal": "__builtin_isfinite({0}) && !__builtin_isnormal({0}) && {0} != 0",
}
_TO_WHOLE = {"rni": "rint", "rzi": "trunc", "rmi": "floor", "rpi": "ceil"}
_EXPONENT_MASKS = {"f16": 0x7C00, "bf16": 0x7F80, "f32": 0xFF << 23, "f64": 0x7FF << 52}


def _flushed(op, type_, bits):
    if not op.has("ftz") or (op.name == "cvt" and type_ != "f32"):
        return bits
    sign = 1 << width(type_) - 1
    return f"({{ u64 x = {bits}; x & {_EXPONENT_MASKS[type_]}ull ? x : x & {sign}ull; }})"


def source(op, index, type_, shift=0):
    """The number in an operand, or in the half of it at `shift`."""
    if not is_float(type_):
        return op.bits(index, type_)
    single = type_.removesuffix("x2")
    return f"as_{single}({_flushed(op, single, f'{op.bits(index, type_)} >> {shift}')})"


def _set_numbers(op, type_, values):
    """Two values for a pair of halves, the low one first."""
    single, parts = type_.removesuffix("x2"), []
    for index, value in enumerate(values):
        value = f"saturate({value})" if op.has("sat") else f"extreme({value}, 0, 1, 1)" if op.has("relu") else value
        parts.append(f"(u64){_flushed(op, single, f'from_{single}({value})')} << {16 * index}")
    code, mode = op.set_bits(0, type_, " | ".join(parts)), op.one_of(("rz", "rm", "rp"), "rn")
    return code if mode == "rn" else f"set_rounding({mode.upper()}); {code} set_rounding(RN);"


def _arithmetic(op):
    op.allow("r[nzmp]|ftz|sat|relu|approx|full|NaN")
    words = {"f": "f" * (op.type == "f32"), "keeps_nan": int(op.has("NaN"))}
    values = [
        _EXPRESSIONS[op.name].format(*(source(op, n, op.type, shift) for n in range(1, len(op.operands))), **words)
        for shift in ((0, 16) if op.type.endswith("x2") else (0,))
    ]
    return _set_numbers(op, op.type, values)


def _test(op):
    return op.set_bits(0, "pred", _CLASSES[op.one_of(_CLASSES)].format(op.value(1, op.type)))


def convert(op):
    op.allow("r[nzmp]i?|ftz|sat|relu")
    target, origin = op.types
    if target.endswith("x2"):
        return _set_numbers(op, target, [source(op, index, origin) for index in (2, 1)])
    value = source(op, 1, origin)
    if whole := op.one_of(_TO_WHOLE, ""):
        value = f"__builtin_{_TO_WHOLE[whole]}({value})"
    if is_float(target):
        return _set_numbers(op, target, [value])
    limits = f"{width(target)}, {int(target[0] == 's')}"
    if is_float(origin):
        value = f"to_integer({value}, {limits}, {int(origin != 'f64' and width(target) < 64)})"
    return op.set_bits(0, target, f"clamp({value}, {limits})" if op.has("sat") else value)


INSTRUCTIONS = dict.fromkeys(_EXPRESSIONS, _arithmetic) | {"testp": _test}
