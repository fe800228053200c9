"""Outlines a kernel from its PTX. Types are told by the instructions that a parameter's value reaches."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from warplab.backends.base import Kernel
from warplab.drafts.outline import Outline
from warplab.rewrite.base import Parameter
from warplab.rewrite.ptx.editor import PtxEditor
from warplab.rewrite.ptx.program import Program
from warplab.rewrite.ptx.syntax import Directive, Instruction, type_bits


def outline_ptx(kernel: Kernel) -> Outline:
    program, editor = Program(kernel), PtxEditor(kernel)
    code = [instruction for function in program.module.functions for instruction in function.instructions]
    tokens = {token for instruction in code for token in instruction.tokens}
    axes = ("xyz".index(token[-1]) + 1 for token in tokens if re.fullmatch(r"%(tid|ctaid)\.[xyz]", token))
    sizes = {own.name: [int(word) for word in own.tokens if word.isdigit()] for own in program.entry.attributes}
    parameters = editor.parameters()
    if kernel.parameter_types is None:
        declared = zip(parameters, editor.parameter_names(), strict=True)
        parameters = [_typed(parameter, name, program.entry.instructions) for parameter, name in declared]
    shared = (item for item in program.module.items if isinstance(item, Directive) and item.has(".shared"))
    return Outline(
        kernel.source,
        {f"arg{index}": parameter for index, parameter in enumerate(parameters)},
        max(axes, default=1),
        required_block=sizes.get(".reqntid", ()),
        max_threads=math.prod(sizes.get(".maxntid", [Outline.max_threads])),
        has_dynamic_shared=any(item.has(".extern") and tokens.intersection(item.declared_names) for item in shared),
        has_loops=any(block.repeats for block in editor.basic_blocks()),
        variables=editor.variables(),
    )


def _typed(parameter: Parameter, name: str, code: Sequence[Instruction]) -> Parameter:
    if parameter.kind == "scalar" or parameter.declaration.endswith("]"):
        return parameter
    values = {token for i in code if i.operation == "ld" and name in i.tokens for token in i.operands[0]}
    addresses = _offsets_from(values, code) if parameter.nbytes == 8 else set()
    accesses = [i for i in code if any(own[0] == "[" and addresses.intersection(own) for own in i.operands)]
    is_converted = any(i.operation == "cvta" and addresses.intersection(i.tokens) for i in code)
    if parameter.kind == "bits" and not accesses and not is_converted:
        return replace(parameter, kind="scalar", dtype=_number(8 * (parameter.nbytes or 4), values, code))
    kind, bits = next(filter(None, (type_bits(access.opcode) for access in accesses)), ("f", 32))
    moved = {token for access in accesses for own in access.operands if own[0] != "[" for token in own}
    dtype = np.dtype(f"f{bits // 8}") if kind == "f" else _number(min(bits, 64), moved, code)
    return replace(parameter, kind="pointer", dtype=dtype, pointee_bytes=dtype.itemsize)


def _offsets_from(registers: set[str], code: Sequence[Instruction]) -> set[str]:
    """A number is scaled on its way into an address, and a pointer is not."""
    reached = set(registers)
    for instruction in [*code, *code]:
        if instruction.operation in ("mov", "cvta", "add", "mad"):
            sources = instruction.operands[3 if instruction.operation == "mad" else 1 :]
            if any(reached.intersection(operand) for operand in sources):
                reached.add(instruction.operands[0][0])
    return reached


def _number(bits: int, registers: set[str], code: Sequence[Instruction]) -> np.dtype:
    """Compilers move floats as plain bits, so it is arithmetic that tells them from integers."""
    registers = registers - set("{,}")
    is_float = any(type_bits(i.opcode) == ("f", bits) and registers.intersection(i.tokens) for i in code)
    return np.dtype(f"{'f' if is_float else 'i'}{bits // 8}")
