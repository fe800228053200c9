"""Finds what ties a kernel to the real work-group that it runs in, and so survives no change of its ids."""

import re
from collections.abc import Iterator

from warplab.rewrite.clc.program import Program

BARRIERS = frozenset({"barrier", "work_group_barrier"})
_COLLECTIVES = re.compile(r"async_work_group_\w+|wait_group_events|work_group_\w+")
_SUB_GROUPS = re.compile(r"(intel_|get_(max_|num_|enqueued_num_)?)?sub_group\w+")
_OWN_IDS = re.compile(r"%(n?tid|n?ctaid)\b")


def collective_calls(program: Program) -> list[int]:
    """Those that all of a work-group make together, but for barriers."""
    return [call for call in _built_in_calls(program, _COLLECTIVES) if program.document.words[call] not in BARRIERS]


def sub_group_calls(program: Program) -> list[int]:
    """A driver may choose its sub-groups by the shape of the work-group, so even their ids count."""
    return _built_in_calls(program, _SUB_GROUPS)


def barrier_calls(program: Program) -> list[int]:
    return program.built_in_calls(BARRIERS)


def refuse_fixed_places(program: Program) -> None:
    words, entry = program.document.words, program.entry
    for index in _assembly_strings(program):
        if match := _OWN_IDS.search(words[index]):
            raise program.refusal(index, f"cannot change the `{match[0]}` that inline assembly reads")
    for index in range(entry.first, entry.body.start):
        if words[index].strip("_") == "intel_reqd_sub_group_size" and sub_group_calls(program):
            raise program.refusal(index, f"cannot keep `{words[index]}` to one part of a kernel")


def _assembly_strings(program: Program) -> Iterator[int]:
    document = program.document
    for index in (index for function in program.definitions for index in function.body):
        if document.words[index].strip("_") == "asm":
            yield from range(index, document.find(";", index))


def _built_in_calls(program: Program, pattern: re.Pattern[str]) -> list[int]:
    return program.built_in_calls({word for word in set(program.document.words) if pattern.fullmatch(word)})
