"""Reads PTX's types, literals and declarations."""

import math
import re
import struct
from typing import NamedTuple

from ptx_machine.memory import aligned

TYPE = re.compile(r"pred|[bus](8|16|32|64)|b128|f32|f64|b?f16(x2)?")
_SPACES = ("reg", "param", "local", "shared", "global", "const")
_INTEGER = re.compile(r"(0[xX][\da-fA-F]+|0[bB][01]+|\d+)U?")
_OPERATORS = {"+", "-", "*", "~", "(", ")", "<<", ">>", "&", "|", "^"}
_DECLARATOR = re.compile(r"([A-Za-z_$%][\w$]*) (?:< (\d+) > )?((?:\[ \w* ?\] )*)")


class UnknownPtx(Exception):
    """PTX that the machine cannot translate."""


def width(type_):
    return 8 if type_ == "pred" else 32 if type_.endswith("x2") else int(type_.lstrip("busf"))


def is_float(type_):
    return "f" in type_


def integer(tokens):
    """The value of a constant expression."""
    words = []
    for token in tokens:
        if match := _INTEGER.fullmatch(token.replace("WARP_SZ", "32")):
            words.append(str(int(match[1], 8 if re.fullmatch(r"0\d+", match[1]) else 0)))
        elif token in _OPERATORS:
            words.append(token)
        else:
            raise UnknownPtx(f"'{token}' is not declared")
    return eval(" ".join(words) or "0")


def literal_bits(tokens, type_):
    text = "".join(tokens)
    if match := re.fullmatch(r"(-?)0[fFdD]([\da-fA-F]{8}|[\da-fA-F]{16})", text):
        size = 4 * len(match[2])
        bits = int(match[2], 16) ^ bool(match[1]) << size - 1
        if size == width(type_):
            return bits
        (value,) = struct.unpack("<f" if size == 32 else "<d", bits.to_bytes(size // 8, "little"))
    elif re.fullmatch(r"-?(\d+\.\d*|\d+(?=[eE]))([eE][-+]?\d+)?", text):
        value = float(text)
    elif is_float(type_):
        value = integer(tokens)
    else:
        return int(integer(tokens) != 0) if type_ == "pred" else integer(tokens) % 2 ** width(type_)
    return int.from_bytes(struct.pack({16: "<e", 32: "<f", 64: "<d"}[width(type_)], value), "little")


def split(tokens):
    """At the commas, without any braces."""
    return [part.split() for part in " ".join(t for t in tokens if t not in "{};").split(",") if part.strip()]


class Declared(NamedTuple):
    name: str
    space: str
    type: str
    lanes: int
    nbytes: int
    alignment: int
    # Of registers such as `%r<9>`.
    numbered: int | None
    initializer: list[list[str]]
    is_extern: bool


def declared_by(tokens):
    """Empty for a directive that declares no variable."""
    if tokens[0] in (".section", ".callprototype", ".loc", ".file", ".pragma"):
        return []
    end = tokens.index("=") if "=" in tokens else len(tokens)
    head, initializer = tokens[:end], split(tokens[end + 1 :])
    words = [word for token in head if token[0] == "." for word in token.split(".")]
    space = next((word for word in words if word in _SPACES), None)
    if space is None:
        return []
    type_ = next((word for word in words if TYPE.fullmatch(word)), None)
    if type_ is None:
        raise UnknownPtx(f"the machine does not know the type in `{' '.join(head)}`")
    lanes = next((int(word[1]) for word in words if re.fullmatch(r"v\d", word)), 1)
    element_bytes = lanes * width(type_) // 8
    # After `.ptr`, an alignment is that of what is pointed to.
    stated = re.search(r"\.align (\d+)", " ".join(head).partition(".ptr")[0])
    alignment = max(int(stated[1]) if stated else 1, element_bytes)
    names = " ".join(token for token in head if token[0] != ".") + " "
    found = []
    for name, numbered, shape in _DECLARATOR.findall(names):
        sizes = [integer([size]) if size else len(initializer) for size in re.findall(r"\[ (\w*) ?\]", shape)]
        nbytes, count = element_bytes * math.prod(sizes), int(numbered) if numbered else None
        found.append(Declared(name, space, type_, lanes, nbytes, alignment, count, initializer, "extern" in words))
    return found


class Layout:
    """Variables one after the other."""

    def __init__(self, start=0):
        self.end, self.alignment = start, 1

    def place(self, variable):
        start = aligned(self.end, variable.alignment)
        self.end, self.alignment = start + variable.nbytes, max(self.alignment, variable.alignment)
        return start
