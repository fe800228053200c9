"""Checks in the compiled code that a timed loop holds the instructions that it claims to time."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from warplab.backends.base import Device, Kernel
from warplab.backends.cuda_disassembly import CLOCK_MARK, Line, disassemble
from warplab.errors import Refusal, Unsupported
from warplab.experiments.task import ok, unmeasured
from warplab.results.records import Row
from warplab.rewrite.ptx.parser import parse_module
from warplab.rewrite.ptx.syntax import Instruction, Label

_LISTED_OPCODES = 6


class Claim(NamedTuple):
    """A turn of the timed loop of `entry` has `at_least` opcodes that start like each of two regular expressions."""

    loop: str
    entry: str
    ptx: str
    sass: str
    at_least: int


def audit(device: Device, kernel: Kernel, claims: Sequence[Claim], has_ptx: bool) -> list[Row]:
    """A row for the PTX and one for the SASS of each claim."""
    if not claims:
        return []
    architecture = device.info.architecture
    if architecture is None or not has_ptx:
        unchecked = unmeasured(Unsupported("only kernels with inline PTX have their code checked"))
        return [{"loop": claim.loop, "form": "PTX", **unchecked} for claim in claims]
    code = device.compiled_ptx(kernel)
    ptx = _ptx_lines(code)
    rows = [_check(claim, "PTX", claim.ptx, ptx[claim.entry]) for claim in claims]
    try:
        sass = disassemble(replace(kernel, code=code), architecture)
    except Unsupported as error:
        return rows + [{"loop": claim.loop, "form": "SASS", **unmeasured(error)} for claim in claims]
    return rows + [_check(claim, "SASS", claim.sass, sass[claim.entry]) for claim in claims]


def _ptx_lines(code: str) -> dict[str, list[Line]]:
    def lines(body: Sequence[object]) -> Iterator[Line]:
        for statement in body:
            if isinstance(statement, Label):
                yield statement.name
            elif isinstance(statement, Instruction):
                target = next(statement.tokens) if statement.operation == "bra" else None
                yield statement.opcode + (CLOCK_MARK if "%clock64" in statement.tokens else ""), target

    return {function.name: list(lines(function.body or [])) for function in parse_module(code).functions}


def timed_loops(lines: Sequence[Line]) -> Iterator[list[str]]:
    """The opcodes of every loop that lies between two reads of the clock."""
    reads = [index for index, line in enumerate(lines) if not isinstance(line, str) and line[0].endswith(CLOCK_MARK)]
    labels: dict[str | None, int] = {}
    for index, line in enumerate(lines):
        if isinstance(line, str):
            labels[line] = index
        elif line[1] in labels and reads and reads[0] < labels[line[1]] <= index < reads[-1]:
            yield [other[0] for other in lines[labels[line[1]] : index + 1] if not isinstance(other, str)]


def _check(claim: Claim, form: str, pattern: str, lines: Sequence[Line]) -> Row:
    def matching(loop: list[str]) -> int:
        return sum(1 for opcode in loop if re.match(pattern, opcode))

    loop = max(timed_loops(lines), key=lambda loop: (matching(loop), len(loop)), default=[])
    found = matching(loop)
    row = {
        "loop": claim.loop,
        "form": form,
        "claimed": pattern,
        "claimed_count": claim.at_least,
        "found_count": found,
        "contents": ", ".join(f"{count} {opcode}" for opcode, count in Counter(loop).most_common(_LISTED_OPCODES)),
    }
    if found >= claim.at_least:
        return row | ok([])
    reason = (
        f"the timed loop's {form} has {found} of {claim.at_least} {pattern}; it holds {row['contents'] or 'nothing'}"
    )
    return row | unmeasured(Refusal(reason))
