"""What names stand for in C, and an instruction with the means to read and write its operands."""

import re
from typing import NamedTuple

from ptx_machine.declarations import TYPE, UnknownPtx, integer, is_float, literal_bits, split, width

_SPECIAL = {
    **{
        f"%{name}.{axis}": f"{array}[{index}]"
        for name, array in [
            ("tid", "ids->tid"),
            ("ctaid", "ids->ctaid"),
            ("ntid", "launch->block"),
            ("nctaid", "launch->grid"),
        ]
        for axes in ("xyz", "rgb")
        for index, axis in enumerate(axes)
    },
    **{f"%{name}": f"ids->{name}" for name in ("laneid", "warpid", "smid")},
    "%nwarpid": "64",
    "%nsmid": "launch->sms",
    "%gridid": "launch->number",
    "%lanemask_eq": "1u << ids->laneid",
    "%lanemask_lt": "(1u << ids->laneid) - 1",
    "%lanemask_le": "(2u << ids->laneid) - 1",
    "%lanemask_ge": "~0u << ids->laneid",
    "%lanemask_gt": "~1u << ids->laneid",
    **dict.fromkeys(("%clock", "%clock64"), "read_clock()"),
    "%clock_hi": "read_clock() >> 32",
    **dict.fromkeys(("%globaltimer", "%globaltimer_lo"), "read_timer()"),
    "%globaltimer_hi": "read_timer() >> 32",
    "%dynamic_smem_size": "launch->dynamic_bytes",
    "%total_smem_size": "(launch->shared_bytes + 127) / 128 * 128",
}
_LANES = dict(zip("xyzwrgba", [0, 1, 2, 3] * 2, strict=True))


class Register(NamedTuple):
    """Its first word in the array `r`. The bits above its width hold anything."""

    index: int
    bits: int
    lanes: int = 1

    @property
    def code(self):
        return f"(*(u128 *)&r[{self.index}])" if self.bits == 128 else f"r[{self.index}]"


class Variable(NamedTuple):
    """In the space `call`, a call's parameter, `address` is a pointer of the host's."""

    space: str
    address: str
    nbytes: int = 0


class Target(NamedTuple):
    """A label. One that names a list of `.branchtargets` has them as `choices`."""

    position: int
    choices: tuple = ()


def c_type(type_):
    """The integer type that holds its bits."""
    return f"{'s' if type_[0] == 's' else 'u'}{width(type_)}"


class Operation:
    """An instruction in its function. Operands are given by their number, or as tokens."""

    def __init__(self, instruction, function, position):
        self.name, *words = instruction.opcode.split(".")
        self.types = [word for word in words if TYPE.fullmatch(word)]
        self.type = self.types[-1] if self.types else None
        self.modifiers = [word for word in words if word not in self.types]
        self.operands, self.line = instruction.operands, instruction.line
        self.function, self.position = function, position

    def has(self, *modifiers):
        return any(modifier in self.modifiers for modifier in modifiers)

    def allow(self, pattern=""):
        for modifier in self.modifiers:
            if not re.fullmatch(pattern, modifier):
                raise UnknownPtx(f"the machine does not know '.{modifier}' here")

    def one_of(self, choices, default=None):
        found = next((modifier for modifier in self.modifiers if modifier in choices), default)
        if found is None:
            raise UnknownPtx(f"the machine needs one of {', '.join(choices)} here")
        return found

    def meaning(self, token):
        name, _, lane = token.partition(".")
        found = self.function.look_up(name)
        return Register(found.index + _LANES[lane], found.bits) if lane and isinstance(found, Register) else found

    def elements(self, operand):
        """Those of a vector, or the operand alone."""
        tokens = self._tokens(operand)
        if isinstance(found := self.meaning(tokens[0]), Register) and found.lanes > 1:
            return [[f"{tokens[0]}.{lane}"] for lane in "xyzw"[: found.lanes]]
        if found is None and f"{tokens[0]}.x" in _SPECIAL:
            return [*([f"{tokens[0]}.{axis}"] for axis in "xyz"), ["0"]]
        return split(tokens)

    def bits(self, operand, type_):
        """As an integer, even of a float."""
        tokens = self._tokens(operand)
        if tokens[0] == "!":
            return f"!{self.bits(tokens[1:], type_)}"
        found = self.meaning(tokens[0])
        if isinstance(found, Register):
            code = f"({found.code} + {integer(tokens[1:])}ll)" if tokens[1:] else found.code
            return f"({code} & 1)" if type_ == "pred" else f"({c_type(type_)}){code}"
        if isinstance(found, Variable):
            return f"({c_type(type_)})({found.address} + {integer(tokens[1:])}ll)"
        if tokens[0] in _SPECIAL:
            return f"({c_type(type_)})({_SPECIAL[tokens[0]]})"
        return f"({c_type(type_)}){literal_bits(tokens, type_):#x}ull"

    def value(self, operand, type_):
        return f"as_{type_}({self.bits(operand, type_)})" if is_float(type_) else self.bits(operand, type_)

    def set_bits(self, operand, type_, code):
        """A register that is wider than the type gets the value extended."""
        (token,) = self._tokens(operand)
        if token == "_":
            return f"(void)({code});"
        if not isinstance(found := self.meaning(token), Register):
            raise UnknownPtx(f"'{token}' is not a register")
        return f"{found.code} = ({c_type(type_)})({code});"

    def set_pair(self, type_, first, second):
        """For a result such as `%r|%p`, whose predicate may be left out."""
        tokens = self.operands[0]
        return self.set_bits(tokens[:1], type_, first) + (
            self.set_bits(tokens[2:], "pred", second) if tokens[2:] else ""
        )

    def _tokens(self, operand):
        return self.operands[operand] if isinstance(operand, int) else operand
