"""Reads operations.yaml, and turns a row into the defines and inputs of instructions.cl."""

import re
from dataclasses import dataclass
from pathlib import Path
from string import Template
from typing import Annotated, Self

import ml_dtypes
import numpy as np
from pydantic import Field, RootModel, field_validator, model_validator

from warplab.errors import BadInput
from warplab.workload.textfile import read_yaml
from warplab.workload.validation import Section, one_of, validate

FILE = "operations.yaml"
INPUTS = 2048
_FIXED = "bcdefgh"


@dataclass(frozen=True)
class Word:
    """What a chain holds."""

    lane: type
    lanes: int
    # In OpenCL C; None where it has no such type.
    c_type: str | None

    @property
    def is_integer(self) -> bool:
        return np.issubdtype(self.lane, np.integer)

    @property
    def nbytes(self) -> int:
        return np.dtype(self.lane).itemsize * self.lanes


WORDS = {
    "int32": Word(np.uint32, 1, "uint"),
    "int64": Word(np.uint64, 1, "ulong"),
    "float16x2": Word(np.float16, 2, "half2"),
    "bfloat16x2": Word(ml_dtypes.bfloat16, 2, None),
    "float32": Word(np.float32, 1, "float"),
    "float32x8": Word(np.float32, 8, "float8"),
    "float64": Word(np.float64, 1, "double"),
}
# By size: untyped PTX registers, which every instruction takes.
_REGISTERS = {4: ("uint", "r"), 8: ("ulong", "l")}


class Operation(Section):
    name: str
    type: Annotated[str, one_of(*WORDS)]
    ptx: str | None = None
    sass: str = ""
    c: str | None = None
    operations: float = Field(1, gt=0)
    unroll: int = Field(256, ge=8, le=4096, multiple_of=8)
    since: int = 50
    words: int = Field(1, ge=1, le=8)
    range: tuple[float, float] | None = None

    @field_validator("sass")
    @classmethod
    def _check_pattern(cls, pattern: str) -> str:
        try:
            re.compile(pattern)
        except re.error as error:
            raise ValueError(f"not a regular expression: {error}") from None
        return pattern

    @model_validator(mode="after")
    def _check_forms(self) -> Self:
        if not (self.ptx or self.c):
            raise ValueError(f"{self.name} needs ptx or c")
        if self.range and self.range[1] - self.range[0] < (1 if self.word.is_integer else 0):
            raise ValueError(f"the range of {self.name} must rise")
        if self.c and (self.word.c_type is None or self.words > 1):
            raise ValueError(f"OpenCL C cannot hold the values of {self.name}")
        if self.ptx and self.word.nbytes not in _REGISTERS:
            raise ValueError(f"a PTX register cannot hold a {self.type}")
        if self.ptx and ("$a" not in self.ptx or re.search(rf"\$(?![a{_FIXED}]\b)", self.ptx)):
            raise ValueError(f"the ptx of {self.name} must name $a, and may name $b to $h")
        return self

    @property
    def word(self) -> Word:
        return WORDS[self.type]

    @property
    def opcode(self) -> str:
        """Of the last instruction of `ptx` that is no move."""
        opcodes = re.findall(r"(?:^|[;{])\s*([a-z][\w.:]*) ", self.ptx or "")
        return next((opcode for opcode in reversed(opcodes) if not opcode.startswith("mov")), "mov")

    def defines(self, in_ptx: bool) -> dict[str, object]:
        shared = {"WORDS": self.words, "STEPS_PER_TURN": self.unroll, "INPUTS": INPUTS}
        if not in_ptx:
            classes = (
                {"X86_CLASS": '"+r"', "ARM_CLASS": '"+r"'}
                if self.word.is_integer
                else {"X86_CLASS": '"+x"', "ARM_CLASS": '"+w"'}
            )
            hidden = classes if self.word.lanes == 1 else {}
            return {"WORD": self.word.c_type, "STEP(chain)": f"chain[0] = {self.c}", **shared, **hidden}
        c_type, letter = _REGISTERS[self.word.nbytes]
        operands = {"a": ", ".join(f"%{word}" for word in range(self.words))}
        operands |= {name: f"%{self.words + index}" for index, name in enumerate(_FIXED)}
        text = Template((self.ptx or "").replace("%", "%%")).substitute(operands)
        outputs = ", ".join(f'"+{letter}"(chain[{word}])' for word in range(self.words))
        inputs = ", ".join(f'"{letter}"({name})' for name in _FIXED)
        return {"WORD": c_type, "STEP(chain)": f'__asm__ volatile("{text}" : {outputs} : {inputs})', **shared}

    def inputs(self, rng: np.random.Generator) -> np.ndarray:
        """Odd integers, so that products never become zero; and floats that keep a chain among the normal numbers."""
        shape = (INPUTS, self.word.lanes)
        if self.word.is_integer:
            low, high = map(int, self.range or (1, 1 << 32))
            return (rng.integers(low, high, shape) | 1).astype(self.word.lane)
        return rng.uniform(*(self.range or (0.5, 0.9)), shape).astype(self.word.lane)


def read_operations(folder: Path) -> list[tuple[str, Operation]]:
    """Each with its family."""
    path = folder / FILE
    families = validate(RootModel[dict[str, list[Operation]]], read_yaml(path), path).root
    rows = [(family, operation) for family, operations in families.items() for operation in operations]
    if not rows:
        raise BadInput(f"{path}: lists no operation")
    names = [operation.name for _, operation in rows]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise BadInput(f"{path}: two operations are named '{repeated[0]}'")
    return rows
