"""Finds barriers and warp functions that some threads may never reach, having returned.

The hardware does not wait for a thread that has ended. One that only goes on to its next block would be waited for.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from warplab.rewrite.ptx.dataflow import Dataflow
from warplab.rewrite.ptx.opcodes import (
    MASKED,
    WHOLE_WARP,
    call_parts,
    has_result,
    is_barrier,
    is_warp_function,
    written_by,
)
from warplab.rewrite.ptx.origins import alignment_of, find_alignments, integer_in
from warplab.rewrite.ptx.program import Program
from warplab.rewrite.ptx.syntax import Directive, Function, Instruction, symbol_of, with_unique_names
from warplab.rewrite.ptx.wait_paths import blocks_by_function, unheld_code
from warplab.workload.model import Geometry

# A value is the same in the whole block; or within each warp; or there but for its low five bits, as a thread's number.
_SAME, _BY_WARP, _IN_LOW_BITS, _BY_THREAD = range(4)
_WARP = 32
_OWN_REGISTERS = re.compile(r"%(tid|lane|warpid|clock|globaltimer|pm\d)")
_OWN_RESULTS = MASKED | WHOLE_WARP | {"atom", "multimem", "suld", "activemask", "alloca", "addc", "subc", "madc"}
_INTEGER = re.compile(r"[bsu](16|32|64)")
_RACING_LOADS = {"volatile", "relaxed", "acquire", "cv", "mmio", "local"}
_SPACES = {"global", "shared", "const", "param"}


def find_skippable_wait(program: Program, geometry: Geometry) -> tuple[Function, Instruction] | None:
    """It errs towards finding one."""
    if not any(is_barrier(i) or is_warp_function(i) for f in program.module.functions for i in f.instructions):
        return None
    return next(_Analysis(program, geometry).skippable_waits(), None)


class _Analysis:
    """It takes no notice of the order of instructions, so a register varies as much as any value that it gets."""

    def __init__(self, program: Program, geometry: Geometry) -> None:
        self._originals = {function.name: function for function in program.module.functions}
        self._functions = {name: with_unique_names(function) for name, function in self._originals.items()}
        self._blocks = blocks_by_function(program, self._functions)
        self._copies = {name: _copies(function) for name, function in self._functions.items()}
        self._live_masks = {name: _live_masks(function) for name, function in self._functions.items()}
        self._has_local = any(
            isinstance(s, Directive) and s.has(".local") for f in self._functions.values() for s in f.body or []
        )
        self._ids = {"%laneid": _IN_LOW_BITS}
        if geometry.block[0] % _WARP == 0:
            self._ids |= {"%tid.x": _IN_LOW_BITS, "%tid.y": _BY_WARP, "%tid.z": _BY_WARP}
        self._ids |= {f"%tid.{axis}": _SAME for axis, size in zip("xyz", geometry.block, strict=True) if size == 1}
        self._sizes = {f"%ntid.{axis}": size for axis, size in zip("xyz", geometry.block, strict=True)}
        self._sizes["WARP_SZ"] = _WARP
        known = {name: alignment_of(size) for name, size in self._sizes.items()}
        self._alignments = {name: find_alignments(Dataflow(own), known) for name, own in self._originals.items()}
        # By function, and by register or by the number of a block. A function's own is that of its callers' paths.
        self._levels: dict[tuple[str, str | int], int] = defaultdict(int)
        self._changed = True
        while self._changed:
            self._changed = False
            for name in self._functions:
                self._propagate(name)

    def skippable_waits(self) -> Iterator[tuple[Function, Instruction]]:
        for name, blocks in self._blocks.items():
            for index, code in unheld_code(blocks).items():
                for instruction in code:
                    level = self._reach(name, index, instruction)
                    if level > (_SAME if is_barrier(instruction) else _BY_WARP) and self._waits(name, instruction):
                        place = [*map(id, self._functions[name].instructions)].index(id(instruction))
                        yield self._originals[name], self._originals[name].instructions[place]

    def _waits(self, name: str, instruction: Instruction) -> bool:
        """A mask that the warp itself gave names the threads that are there. Any other may name more."""
        if instruction.operation in MASKED or instruction.opcode == "bar.warp.sync":
            return "sync" in instruction.opcode and instruction.operands[-1][0] not in self._live_masks[name]
        return is_barrier(instruction) or is_warp_function(instruction)

    def _raise(self, name: str, key: str | int, level: int) -> None:
        if level > self._levels[name, key]:
            self._levels[name, key], self._changed = level, True

    def _level(self, name: str, token: str) -> int:
        if _OWN_REGISTERS.match(token):
            return self._ids.get(token, _BY_THREAD)
        return self._levels.get((name, symbol_of(token)), _SAME)

    def _reach(self, name: str, index: int, instruction: Instruction) -> int:
        """How much threads differ in whether they run this."""
        guards = (self._level(name, token) for token in instruction.guard)
        level = max(self._levels[name, index], self._levels[name, name], *guards)
        return _BY_THREAD if level == _IN_LOW_BITS else level

    def _propagate(self, name: str) -> None:
        for index, block in self._blocks[name].items():
            for instruction in block.code:
                reach = self._reach(name, index, instruction)
                if instruction.operation == "call":
                    self._call(name, instruction, reach)
                elif instruction.opcode.startswith("st.param"):
                    self._raise(name, instruction.operands[0][1], max(reach, self._result(name, instruction)))
                elif has_result(instruction):
                    level = max(reach, self._result(name, instruction))
                    for target in written_by(instruction):
                        self._raise(name, target, level)
            if len(block.successors) > 1:
                last = block.code[-1]
                deciding = (*last.guard, *(last.operands[0] if last.operation == "brx" else ()))
                for inner in block.region:
                    self._raise(name, inner, max(self._level(name, token) for token in deciding))

    def _call(self, name: str, call: Instruction, reach: int) -> None:
        results = call_parts(call)[0]
        named = [self._functions[token] for token in call.tokens if token in self._functions]
        level = max(reach, *(self._level(name, token) for token in call.tokens if token not in results))
        is_indirect = not named and any(token.startswith("%") for token in call.tokens)
        for callee in named or [f for f in self._functions.values() if is_indirect and not f.is_kernel]:
            self._raise(callee.name, callee.name, level if is_indirect else reach)
            for param in callee.params:
                self._raise(callee.name, param.declared_names[0], level)
        returned = max((self._level(f.name, token) for f in named for token in f.head), default=_BY_THREAD)
        for result in results:
            self._raise(name, result, max(reach, returned))

    def _result(self, name: str, instruction: Instruction) -> int:
        words = set(re.split(r"[.:]", instruction.opcode))
        if instruction.operation in ("ld", "ldu") and (
            words & _RACING_LOADS or (self._has_local and not words & _SPACES)
        ):
            return _BY_THREAD
        if is_barrier(instruction):
            return _SAME
        if instruction.operation in ("vote", "redux") and self._constant(name, instruction, -1) in (-1, 2**32 - 1):
            return _BY_WARP
        if instruction.operation in _OWN_RESULTS:
            return _BY_THREAD
        levels = [max(self._level(name, token) for token in operand) for operand in instruction.operands[1:]]
        level = max(levels, default=_SAME)
        return self._from_low_bits(name, instruction, levels) if level == _IN_LOW_BITS else level

    def _from_low_bits(self, name: str, instruction: Instruction, levels: list[int]) -> int:
        """Multiples of the warp's size move such a value as a whole, and part it only between warps."""
        *words, last = instruction.opcode.split(".")
        if not _INTEGER.fullmatch(last) or any("{" in operand for operand in instruction.operands):
            return _BY_THREAD
        alignments = [self._alignment(name, instruction, place + 1) for place in range(len(levels))]
        whole = [own % _WARP == 0 and level <= _BY_WARP for own, level in zip(alignments, levels, strict=True)]
        number = self._constant(name, instruction, 2) if len(levels) > 1 else None
        match words:
            case ["and"] if any(whole):
                return _BY_WARP
            case ["shr"] if number is not None and number >= math.log2(_WARP):
                return _BY_WARP
            # A negative quotient is rounded the other way.
            case ["div"] if whole[1] and (last[0] == "u" or self._origin(name, instruction, 1) == "%tid.x"):
                return _BY_WARP
            case ["setp", "lt" | "ge" | "lo" | "hs"] if whole[1]:
                return _BY_WARP
            case ["setp", "gt" | "le" | "hi" | "ls"] if whole[0] or (number is not None and (number + 1) % _WARP == 0):
                return _BY_WARP
            case ["mov" | "and" | "or" | "xor"] | ["cvt", "u32" | "s32" | "u64" | "s64"]:
                return _IN_LOW_BITS
            case ["add"] if any(whole):
                return _IN_LOW_BITS
            case ["mad", "lo" | "wide"] if max(levels[:2]) <= _BY_WARP and math.prod(alignments[:2]) % _WARP == 0:
                return _IN_LOW_BITS
        return _BY_THREAD

    def _alignment(self, name: str, instruction: Instruction, operand: int) -> int:
        if (number := self._constant(name, instruction, operand)) is not None:
            return alignment_of(number)
        return self._alignments[name].get("".join(instruction.operands[operand]), 1)

    def _origin(self, name: str, instruction: Instruction, operand: int) -> str:
        text = "".join(instruction.operands[operand])
        return self._copies[name].get(text, text)

    def _constant(self, name: str, instruction: Instruction, operand: int) -> int | None:
        text = self._origin(name, instruction, operand)
        return self._sizes.get(text, integer_in((text,)))


def _copies(function: Function) -> dict[str, str]:
    """What each register holds that is written once, with a copy of another or with a literal."""
    code = list(filter(has_result, function.instructions))
    writes = Counter(name for instruction in code for name in written_by(instruction))
    copies: dict[str, str] = {}
    for instruction in (own for own in code if writes[own.operands[0][0]] == 1 and not own.guard):
        target = instruction.operands[0][0]
        sources = [copies.get(text, text) for text in map("".join, instruction.operands[1:])]
        match [instruction.operation if instruction.operation == "mov" else instruction.opcode, *sources]:
            case ["mov" | "cvt.u64.u32", source] | ["add.s32", source, "0"]:
                copies[target] = source
            # A signed division begins with these.
            case ["shr.s32", "%tid.x", "31"] | ["shr.u32", "0", _]:
                copies[target] = "0"
    return copies


def _live_masks(function: Function) -> set[str]:
    """The registers that only ever hold some of the lanes which answered a vote, a match or `activemask`."""
    code = list(filter(has_result, function.instructions))
    masks = {token for instruction in code for token in instruction.operands[0]}

    def gives_live_lanes(instruction: Instruction) -> bool:
        sources = ["".join(operand) in masks for operand in instruction.operands[1:]]
        if instruction.operation in ("mov", "and"):
            return any(sources)
        return instruction.operation in ("activemask", "vote", "match")

    while others := {token for own in code if not gives_live_lanes(own) for token in own.operands[0]} & masks:
        masks -= others
    return masks
