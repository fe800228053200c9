"""Finds loops that only wait for another block to write to global memory, as in a grid-wide sync made by hand."""

from collections.abc import Iterator

from warplab.rewrite.ptx.look_ahead import innermost_loops
from warplab.rewrite.ptx.opcodes import read_by, words_of, written_by
from warplab.rewrite.ptx.syntax import Function, Instruction

_FRESH_LOADS = {"volatile", "relaxed", "acquire", "cv"}
_WRITES = {"st", "atom", "red"}


def polling_reads(function: Function) -> Iterator[Instruction]:
    body = function.body or []
    for span in innermost_loops(body):
        code = [statement for index in span if isinstance(statement := body[index], Instruction)]
        reads = list(filter(_reads_afresh, code))
        results = {name for read in reads for name in written_by(read)}
        if not any(own.operation in _WRITES and not _passes_on(own, results) for own in code if own not in reads):
            changed = {name for own in code for name in written_by(own)}
            yield from (read for read in reads if read.operands[1][1] not in changed)


def _passes_on(write: Instruction, results: set[str]) -> bool:
    """One thread may poll for its block, and leave what it saw in shared memory."""
    return "shared" in words_of(write) and not results.isdisjoint(read_by(write))


def _reads_afresh(instruction: Instruction) -> bool:
    """An atomic that leaves the value as it is serves as a load."""
    words = set(instruction.opcode.replace("::", ".").split("."))
    if instruction.operation not in ("ld", "atom") or words & {"shared", "local", "cta"}:
        return False
    if instruction.operation == "ld":
        return bool(words & _FRESH_LOADS)
    values = instruction.operands[2:]
    return values[0] == values[1] if "cas" in words else bool(words & {"add", "or"}) and values[0] == ("0",)
