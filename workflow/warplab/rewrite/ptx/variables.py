"""The `.const` and `.global` variables of a PTX module."""

import math
import re

import numpy as np

from warplab.backends.mangling import demangle
from warplab.rewrite.base import Variable
from warplab.rewrite.ptx.program import Program
from warplab.rewrite.ptx.syntax import Directive, symbol_of

# The compiler's strings, tables and initializers, and warplab's own.
_NOT_THE_USERS = re.compile(r"\$|__(unnamed|cudart|nv|T\d)|_ZT[VIS]|.*warplab_|.*\$\d+$")
_HIDDEN_SCOPE = re.compile(r"(_INTERNAL_\w+|\(anonymous namespace\))::")


def module_variables(program: Program) -> list[Variable]:
    functions = program.module.functions
    used = {symbol_of(token) for function in functions for code in function.instructions for token in code.tokens}
    # A variable is declared before any whose initializer holds its address.
    for item in reversed(program.module.items):
        if isinstance(item, Directive) and used.intersection(item.declared_names):
            used.update(item.tokens)
    variables = []
    for item in program.module.items:
        if not isinstance(item, Directive) or not item.has(".const", ".global") or item.has(".extern"):
            continue
        if item.scalar_type is None or _NOT_THE_USERS.match(name := item.declared_names[0]):
            continue
        head, _, initializer = " ".join(item.tokens).partition("=")
        type_class, bits = item.scalar_type
        dtype = np.dtype(f"{ {'s': 'i', 'f': 'f'}.get(type_class, 'u') }{min(bits, 64) // 8}")
        words = re.findall(r"[^\s{},;]+", initializer.replace("- ", "-"))
        lanes = re.search(r"\.v(\d)\b", head)
        sizes = [int(size or len(words)) for size in re.findall(r"\[ (\d*) ?\]", head)]
        count = math.prod(sizes) * (int(lanes[1]) if lanes else 1) * max(bits // 64, 1)
        alignment = re.search(r"\.align (\d+)", head)
        label = _HIDDEN_SCOPE.sub("", demangle(name))
        # Each short row of a table is filled up by itself.
        has_short_rows = initializer.count("{") > 1 and len(words) < count
        initial = None if has_short_rows else _initial_values(words, dtype, count)
        variables.append(
            Variable(
                name,
                label,
                count * dtype.itemsize,
                int(alignment[1]) if alignment else dtype.itemsize,
                item.has(".const"),
                name in used,
                bool(words),
                initial,
            )
        )
    return variables


def _initial_values(words: list[str], dtype: np.dtype, count: int) -> np.ndarray | None:
    values = np.zeros(count, dtype)
    bits = values.view(f"u{dtype.itemsize}")
    try:
        for index, word in enumerate(words):
            if re.match("0[fFdD]", word):
                bits[index] = int(word[2:], 16)
            elif dtype.kind == "f":
                values[index] = float(word)
            else:
                bits[index] = int(word.rstrip("U"), 0) % 2 ** (8 * dtype.itemsize)
    except ValueError:
        return None
    return values
