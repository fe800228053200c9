"""Makes short loops ask L2 for what their next turns will load, so that fewer warps keep as many loads in flight.

A prefetch changes no value and never faults, so the address need not be right. Far past the end of an array it may
be slow, though, so a loop whose step is not known to be short leaves it out in its last turns.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from warplab.rewrite.ptx.opcodes import written_by
from warplab.rewrite.ptx.parser import parse_statements
from warplab.rewrite.ptx.syntax import Instruction, Label, Statement, Tokens, rename_in

_LOAD = re.compile(r"ld\.global(\.nc)?(\.v\d)?\.[busf]\d+")
_ARITHMETIC = re.compile(r"(add|sub|shl|shr|and|or|mov|mul\.(lo|wide)|mad\.(lo|wide)|cvt\.[su](32|64))\.[bsu](32|64)")
_LOADS_AHEAD = 4
# A longer loop hides the latency by itself, and is slow to assemble twice.
_MAX_LOOP_INSTRUCTIONS = 256
_MAX_ADDRESS_INSTRUCTIONS = 10


def with_look_ahead(body: Sequence[Statement]) -> list[Statement] | None:
    """None if no load's address follows from a loop's counter, or if a loop has many loads in flight already.

    Their prefetches would need so many registers that the assembler would schedule the whole kernel to save some.
    """
    prefetches: dict[int, list[Statement]] = {}
    for span in innermost_loops(body):
        code = {index: statement for index in span if isinstance(statement := body[index], Instruction)}
        loads = {index: load for index, load in code.items() if _LOAD.fullmatch(load.opcode)}
        if len(loads) > _LOADS_AHEAD:
            return None
        if loads and len(code) <= _MAX_LOOP_INSTRUCTIONS:
            loop = _Loop(list(code.values()), body[span.stop], turns=-(-_LOADS_AHEAD // len(loads)))
            prefetches |= {index: found for index, load in loads.items() if (found := loop.prefetch_for(load))}
    if not prefetches:
        return None
    return [new for index, old in enumerate(body) for new in (*prefetches.get(index, ()), old)]


def innermost_loops(body: Sequence[Statement]) -> Iterator[range]:
    labels: dict[str, int] = {}
    last_end = -1
    for index, statement in enumerate(body):
        if isinstance(statement, Label):
            labels[statement.name] = index
        elif isinstance(statement, Instruction) and statement.operation == "bra":
            start = labels.get(statement.operands[0][0])
            if start is not None and start > last_end:
                yield range(start, index)
            last_end = last_end if start is None else index


class _Loop:
    def __init__(self, code: Sequence[Instruction], back: Statement, turns: int) -> None:
        assert isinstance(back, Instruction)
        self._goes_on, self._turns = back.guard, turns
        self._under_way: set[str] = set()
        self._writers: dict[str, list[Instruction]] = defaultdict(list)
        for instruction in code:
            for name in written_by(instruction):
                self._writers[name].append(instruction)

    def prefetch_for(self, load: Instruction) -> list[Statement] | None:
        base, later, lines = load.operands[1][1], dict[str, str](), list[str]()
        if base not in self._writers or not self._compute_later(base, later, lines):
            return None
        steps = (self._step(register, self._writers[register][0]) for register in later)
        may_leap = any(step and step.startswith("%") for step in steps)
        guard = (self._will_go_on(dict(later), lines) if may_leap else ()) or load.guard
        prefetch = rename_in(Instruction("prefetch.global.L2", load.operands[1:2], guard), {base: later[base]})
        return parse_statements("\n".join(["{", *lines, str(prefetch), "}"]))

    def _will_go_on(self, later: dict[str, str], lines: list[str]) -> Tokens:
        """Adds the loop's own test, of the counter as it will be. Empty where that is no plain comparison."""
        tests = self._writers.get(self._goes_on[-1], []) if self._goes_on else []
        if [(test.operation, len(test.operands), len(test.operands[0])) for test in tests] != [("setp", 3, 1)]:
            return ()
        test, own = tests[0], list[str]()
        if not all(self._compute_later(token, later, own) for operand in test.operands[1:] for token in operand):
            return ()
        lines += [".reg .pred %warplab_goes_on;", *own]
        lines.append(str(rename_in(test, later | {self._goes_on[-1]: "%warplab_goes_on"})))
        return (*self._goes_on[:-1], "%warplab_goes_on")

    def _compute_later(self, register: str, later: dict[str, str], lines: list[str]) -> bool:
        """Adds the code for the register's value some turns on, and that value's name to `later`."""
        if register not in self._writers or register in later:
            return register not in self._under_way
        writer = self._only_writer(register)
        if writer is None or len(later) >= _MAX_ADDRESS_INSTRUCTIONS:
            return False
        name = later[register] = f"%warplab_later{len(later)}"
        bits = 64 if re.search(r"wide|^cvt\..64|^(?!cvt).*64$", writer.opcode) else 32
        lines.insert(0, f".reg .b{bits} {name};")
        if step := self._step(register, writer):
            lines.append(f"mad.lo.s{bits} {name}, {step}, {self._turns}, {register};")
            return True
        sources = [token for operand in writer.operands[1:] for token in operand]
        self._under_way.add(register)
        is_known = all(self._compute_later(source, later, lines) for source in sources)
        self._under_way.remove(register)
        lines.append(str(rename_in(writer, later)))
        return is_known

    def _only_writer(self, register: str) -> Instruction | None:
        writer, *others = self._writers[register]
        is_plain = _ARITHMETIC.fullmatch(writer.opcode) and writer.operands[0] == (register,) and not writer.guard
        return writer if is_plain and not others else None

    def _step(self, register: str, writer: Instruction) -> str | None:
        """What each turn adds to a counter."""
        copied = "".join(writer.operands[1])
        if writer.operation == "mov" and copied in self._writers:
            writer = self._only_writer(copied) or writer
        terms = ["".join(operand) for operand in writer.operands[1:]]
        if writer.operation != "add" or register not in terms:
            return None
        terms.remove(register)
        return None if terms[0] in self._writers else terms[0]
