"""Works out, on the host, the integer arithmetic that decides a kernel's branches in one launch.

A value is an array with the axes (block z, block y, block x, warp, lane), of length 1 along each that it does not
depend on. It is None where it is unknown: loaded from memory, floating-point, or too large to be worth working out.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np

from warplab.backends.base import Launch
from warplab.rewrite.ptx.syntax import Function, Instruction, Tokens
from warplab.rewrite.ptx.uniformity import step_of
from warplab.workload.model import Geometry, Scalar

Value = Any
Values = dict[str, Value]

MAX_ELEMENTS = 1 << 18
# NVIDIA's OpenCL runs a larger grid as several, with other offsets.
_MAX_UNSPLIT_GROUPS = 65535
_INTEGER = re.compile(r"-?(0[xX][0-9a-fA-F]+|[1-9][0-9]*|0)U?")
_TYPE = re.compile(r"[bus](8|16|32|64)|pred")
_COMPARISONS = {
    **{"eq": np.equal, "ne": np.not_equal, "lt": np.less, "le": np.less_equal, "gt": np.greater},
    **{"ge": np.greater_equal, "lo": np.less, "ls": np.less_equal, "hi": np.greater, "hs": np.greater_equal},
}
_PLAIN: dict[str, Callable[..., Value]] = {
    **{"add": np.add, "sub": np.subtract, "mul.lo": np.multiply, "min": np.minimum, "max": np.maximum},
    **{"and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor, "not": np.invert, "neg": np.negative},
    **{"abs": np.abs, "mov": lambda a: a, "mad.lo": lambda a, b, c: a * b + c},
    "div": lambda a, b: (a - np.fmod(a, b)) // b if np.all(b) else None,
    "rem": lambda a, b: np.fmod(a, b) if np.all(b) and np.all(a >= 0) and np.all(b > 0) else None,
    **{f"setp.{name}": compare for name, compare in _COMPARISONS.items()},
}


class Evaluator:
    """`code` is that of each block. `scalars` has the bytes of the parameters that are known, by their place."""

    def __init__(self, entry: Function, code: Sequence[Sequence[Instruction]], scalars: Mapping[int, bytes]) -> None:
        self._parameters = {entry.params[index].declared_names[0]: data for index, data in scalars.items()}
        self._guards = [part[-1].guard if part and part[-1].operation != "brx" else () for part in code]
        steps = [[(instruction, step_of(instruction, set())) for instruction in part] for part in code]
        wanted, size = {guard[-1] for guard in self._guards if guard}, -1
        while size != (size := len(wanted)):
            wanted.update(*(step.read for part in steps for _, step in part if step.is_pure and step.written & wanted))
        self._code = [[(own, step.written) for own, step in part if step.written & wanted] for part in steps]
        # Roughly, in instructions on single numbers.
        self.work = 0

    def written(self, block: int) -> set[str]:
        return {name for _, names in self._code[block] for name in names}

    def run(self, block: int, values: Values) -> None:
        for instruction, written in self._code[block]:
            result = self._result(instruction, values) if len(instruction.operands[0]) == 1 else None
            for name in written:
                values[name] = (
                    select(_read(instruction.guard, values), result, values.get(name)) if instruction.guard else result
                )
            self.work += 1 + (0 if result is None else result.size >> 11)

    def condition(self, block: int, values: Values) -> Value:
        """Whether threads go to the block's first successor."""
        return _read(self._guards[block], values) if self._guards[block] else None

    def _result(self, instruction: Instruction, values: Values) -> Value:
        operation, types = _parts(instruction.opcode)
        if operation == "ld.param" and types:
            return self._parameter(instruction.operands[1], types[0])
        operands = [_read(operand, values) for operand in instruction.operands[1:]]
        if not types or any(operand is None for operand in operands) or not fits(*operands):
            return None
        typed = [operand.astype(types[-1], copy=False) for operand in operands]
        if operation in _PLAIN:
            return collapsed(_PLAIN[operation](*typed))
        comparison, _, joining = operation.rpartition(".")
        if comparison in _PLAIN and joining in ("and", "or", "xor"):
            return collapsed(_PLAIN[joining](_PLAIN[comparison](*typed[:2]), operands[2].astype(bool)))
        if operation == "cvt":
            return typed[0].astype(types[0])
        if operation == "selp":
            return np.where(operands[2], typed[0], typed[1])
        bits = 8 * types[-1].itemsize
        if operation in ("shl", "shr"):
            # numpy and PTX agree on a shift by the whole width.
            distance = np.minimum(operands[1].astype(np.uint32), bits).astype(types[-1])
            return typed[0] << distance if operation == "shl" else typed[0] >> distance
        if operation in ("mul.wide", "mad.wide", "mul.hi") and bits < 64:
            wide = np.dtype(f"{types[-1].kind}{bits // 4}")
            product = typed[0].astype(wide) * typed[1].astype(wide)
            if operation == "mul.hi":
                return (product >> bits).astype(types[-1])
            return product + operands[2].astype(wide) if operation == "mad.wide" else product
        return None

    def _parameter(self, address: Tokens, dtype: np.dtype) -> Value:
        data, offset = self._parameters.get(address[1]), "".join(address[3:-1]) or "0"
        if data is None or not offset.isdigit() or int(offset) + dtype.itemsize > len(data):
            return None
        return np.frombuffer(data, dtype, 1, int(offset))[0]


def common_scalars(launches: Sequence[Launch]) -> dict[int, bytes]:
    """The bytes of each parameter that has one value in all of them, by its place."""
    return {
        index: argument.data
        for index, argument in enumerate(launches[0].parameters)
        if isinstance(argument, Scalar) and all(launch.parameters[index] == argument for launch in launches)
    }


def has_plain_ids(launch: Launch) -> bool:
    return launch.kernel.language == "cuda" or max(launch.geometry.grid[1:]) <= _MAX_UNSPLIT_GROUPS


def launch_sizes(geometry: Geometry, is_opencl: bool) -> dict[str, int]:
    """The special registers that are the same for all threads of a launch that `has_plain_ids`."""
    sizes: dict[str, int] = {}
    for place, (axis, blocks, size) in enumerate(zip("xyz", geometry.grid, geometry.block, strict=True)):
        sizes |= {f"%ntid.{axis}": size, f"%nctaid.{axis}": blocks}
        if is_opencl:
            # NVIDIA's driver passes the offsets of groups and of work-items, and the number of groups, in these.
            sizes |= {f"%envreg{place + 3 * own}": value for own, value in enumerate((0, 0, blocks))}
    return sizes


def launch_values(geometry: Geometry, with_block_ids: bool, is_opencl: bool) -> tuple[Values, np.ndarray]:
    """The special registers, and which lanes of each warp have a thread."""
    threads = np.arange(-(-geometry.block_threads // 32) * 32, dtype=np.uint32).reshape(1, 1, 1, -1, 32)
    values: Values = {name: np.uint32(size) for name, size in launch_sizes(geometry, is_opencl).items()}
    values["%laneid"] = threads[..., :1, :]
    for place, (axis, blocks, size) in enumerate(zip("xyz", geometry.grid, geometry.block, strict=True)):
        values[f"%tid.{axis}"] = collapsed(threads // int(np.prod(geometry.block[:place])) % size)
        if with_block_ids and blocks <= MAX_ELEMENTS:
            ids = np.arange(blocks, dtype=np.uint32)
            values[f"%ctaid.{axis}"] = collapsed(ids.reshape([-1 if own == 2 - place else 1 for own in range(5)]))
    return values, threads < geometry.block_threads


def fits(*values: Value) -> bool:
    return all(not value.ndim for value in values) or np.broadcast(*values).size <= MAX_ELEMENTS


def collapsed(value: Value) -> Value:
    """Without the axes that it does not depend on."""
    if value is None or not value.ndim:
        return value
    for axis in range(value.ndim):
        if value.shape[axis] > 1 and (value == (first := value.take([0], axis))).all():
            value = first
    return value.flat[0] if value.size == 1 else value


def select(condition: Value, chosen: Value, other: Value) -> Value:
    if condition is not None and not condition.ndim:
        return chosen if condition else other
    if condition is None or chosen is None or other is None or not fits(condition, chosen, other):
        return None
    return collapsed(np.where(condition, chosen.astype(np.int64), other.astype(np.int64)))


def _read(operand: Tokens, values: Values) -> Value:
    if operand[0] == "!":
        value = values.get(operand[-1])
        return None if value is None else np.logical_not(value)
    return values[operand[0]] if len(operand) == 1 and operand[0] in values else _number(operand)


@cache
def _number(operand: Tokens) -> Value:
    text = "".join(operand)
    return np.uint64(int(text.rstrip("U"), 0) % 2**64) if _INTEGER.fullmatch(text) else None


@cache
def _parts(opcode: str) -> tuple[str, list[np.dtype]]:
    """Any word that is not an integer type stays in the operation, which is then unknown."""
    words = opcode.split(".")
    types = [word for word in words if _TYPE.fullmatch(word)]
    dtypes = ["?" if word == "pred" else f"{'i' if word[0] == 's' else 'u'}{int(word[1:]) // 8}" for word in types]
    return ".".join(word for word in words if word not in types), [np.dtype(own) for own in dtypes]
