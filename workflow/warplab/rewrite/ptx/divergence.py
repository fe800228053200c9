"""Finds barriers and warp functions that some threads may never reach, having returned.

The hardware does not wait for a thread that has ended. One that only goes on to its next block would be waited for.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import reduce
from operator import and_

from warplab.rewrite.ptx.opcodes import MASKED, WHOLE_WARP, has_result, is_barrier, is_warp_function, written_by
from warplab.rewrite.ptx.program import Program
from warplab.rewrite.ptx.syntax import Directive, Function, Instruction, Label, symbol_of, with_unique_names
from warplab.workload.model import Geometry

# A value is the same in the whole block, or within each warp, or neither.
_SAME, _BY_WARP, _BY_THREAD = 0, 1, 2
_WARP = 32
_OWN_REGISTERS = re.compile(r"%(tid|lane|warpid|clock|globaltimer|pm\d)")
_OWN_RESULTS = MASKED | WHOLE_WARP | {"atom", "multimem", "suld", "activemask", "alloca", "addc", "subc", "madc"}
_RACING_LOADS = {"volatile", "relaxed", "acquire", "cv", "mmio", "local"}
_SPACES = {"global", "shared", "const", "param"}


@dataclass
class _Block:
    code: list[Instruction] = field(default_factory=list)
    successors: list[int] = field(default_factory=list)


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
        self._blocks = {name: _find_blocks(function) for name, function in self._functions.items()}
        self._regions = {name: _regions(blocks) for name, blocks in self._blocks.items()}
        _drop_what_follows_the_waits(self._blocks[program.entry.name])
        self._copies = {name: _copies(function) for name, function in self._functions.items()}
        self._live_masks = {name: _live_masks(function) for name, function in self._functions.items()}
        self._has_local = any(
            isinstance(s, Directive) and s.has(".local") for f in self._functions.values() for s in f.body or []
        )
        self._rows_are_warps = geometry.block[0] % _WARP == 0
        self._ids = {f"%tid.{axis}": _SAME for axis, size in zip("xyz", geometry.block, strict=True) if size == 1}
        if self._rows_are_warps:
            self._ids = {"%tid.y": _BY_WARP, "%tid.z": _BY_WARP} | self._ids
        # By function, and by register or by the number of a block. A function's own is that of its callers' paths.
        self._levels: dict[tuple[str, str | int], int] = defaultdict(int)
        self._changed = True
        while self._changed:
            self._changed = False
            for name in self._functions:
                self._propagate(name)

    def skippable_waits(self) -> Iterator[tuple[Function, Instruction]]:
        for name, blocks in self._blocks.items():
            for index, block in enumerate(blocks):
                for instruction in block.code:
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
        return max(self._levels[name, index], self._levels[name, name], *guards)

    def _propagate(self, name: str) -> None:
        for index, block in enumerate(self._blocks[name]):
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
                for inner in self._regions[name][index]:
                    self._raise(name, inner, max(self._level(name, token) for token in deciding))

    def _call(self, name: str, call: Instruction, reach: int) -> None:
        results = [token for token in call.operands[0] if token not in "(,)"] if call.operands[0][0] == "(" else []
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
        if self._is_same_in_a_warp(name, instruction):
            return _BY_WARP
        if instruction.operation in _OWN_RESULTS:
            return _BY_THREAD
        return max((self._level(name, token) for operand in instruction.operands[1:] for token in operand), default=0)

    def _is_same_in_a_warp(self, name: str, instruction: Instruction) -> bool:
        """A vote of all lanes, a warp's number, or a comparison of the thread's number that parts whole warps."""
        if instruction.operation in ("vote", "redux"):
            return self._constant(name, instruction, -1) in (-1, 2**32 - 1)
        if not self._rows_are_warps or len(instruction.operands) != 3:
            return False
        number = self._constant(name, instruction, 2)
        if number is None or self._origin(name, instruction, 1) != "%tid.x":
            return False
        match instruction.opcode.split(".")[:2]:
            case ["shr", _]:
                return 2**number >= _WARP
            case ["and", _] | ["setp", "lt" | "ge" | "lo" | "hs"]:
                return number % _WARP == 0
            case ["setp", "gt" | "le" | "hi" | "ls"]:
                return (number + 1) % _WARP == 0
        return False

    def _origin(self, name: str, instruction: Instruction, operand: int) -> str:
        text = "".join(instruction.operands[operand])
        return self._copies[name].get(text, text)

    def _constant(self, name: str, instruction: Instruction, operand: int) -> int | None:
        text = self._origin(name, instruction, operand).rstrip("U")
        return int(text, 0) if re.fullmatch(r"-?(0[xX][\da-fA-F]+|[1-9]\d*|0)", text) else None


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


def _find_blocks(function: Function) -> list[_Block]:
    """The last one is the exit. A trap ends the whole launch, so it counts as no way out."""
    blocks, labels = [_Block()], {}
    for statement in function.body or []:
        if isinstance(statement, Label):
            labels[statement.name] = len(blocks)
            blocks.append(_Block())
        elif isinstance(statement, Instruction):
            blocks[-1].code.append(statement)
            if statement.operation in ("bra", "brx", "ret", "exit"):
                blocks.append(_Block())
    tables = [s for s in function.body or [] if isinstance(s, Directive) and s.name == ".branchtargets"]
    for index, block in enumerate(blocks):
        last = block.code[-1] if block.code else Instruction("nop")
        if last.operation in ("ret", "exit"):
            block.successors = [len(blocks)]
        elif last.operation == "bra":
            block.successors = [labels[last.operands[0][0]]]
        elif last.operation == "brx":
            block.successors = [labels[token] for table in tables for token in table.tokens if token in labels]
        if last.guard or not block.successors:
            block.successors.append(index + 1)
    return [*blocks, _Block()]


def _drop_what_follows_the_waits(blocks: list[_Block]) -> None:
    """It decides nothing about them, but may write the same registers."""

    def last_wait(block: _Block) -> int:
        waits = (is_barrier(own) or is_warp_function(own) or own.operation == "call" for own in block.code)
        return max((place + 1 for place, is_wait in enumerate(waits) if is_wait), default=0)

    leading = {index for index, block in enumerate(blocks) if last_wait(block)}
    while more := {i for i, block in enumerate(blocks) if i not in leading and leading.intersection(block.successors)}:
        leading |= more
    for block in blocks:
        if leading.isdisjoint(block.successors):
            block.code, block.successors = block.code[: last_wait(block)], []


def _regions(blocks: list[_Block]) -> dict[int, set[int]]:
    """For each branch, the blocks before its paths meet again."""
    post_dominators = [-1] * (len(blocks) - 1) + [1 << len(blocks) - 1]
    changed = True
    while changed:
        changed = False
        for index in reversed(range(len(blocks) - 1)):
            bits = reduce(and_, (post_dominators[other] for other in blocks[index].successors)) | 1 << index
            changed |= bits != post_dominators[index]
            post_dominators[index] = bits
    regions = {}
    for index, block in enumerate(blocks):
        if len(block.successors) > 1:
            region = regions[index] = set[int]()
            pending = list(block.successors)
            while pending:
                inner = pending.pop()
                if inner not in region and (inner == index or not post_dominators[index] >> inner & 1):
                    region.add(inner)
                    pending += blocks[inner].successors
    return regions
