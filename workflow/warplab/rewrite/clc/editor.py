"""The editor interface, on OpenCL C source."""

import re
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from typing import Self

from clang.cindex import CursorKind

from warplab.backends.base import Kernel
from warplab.rewrite.base import Access, AccessProbe, BasicBlock, Editor, Parameter, Probe, Variable
from warplab.rewrite.clc import accesses
from warplab.rewrite.clc.blocks import BlockFinder
from warplab.rewrite.clc.merge import merge_programs
from warplab.rewrite.clc.preprocess import MacroQuery
from warplab.rewrite.clc.program import Program
from warplab.rewrite.clc.sites import AccessFinder
from warplab.rewrite.clc.specialize import specialize
from warplab.rewrite.clc.teams import ClcPart
from warplab.rewrite.facts import Applied, Facts, MemoryUse
from warplab.rewrite.layout import BlockLayout
from warplab.rewrite.signature import parameter_of_type
from warplab.rewrite.teams import Part
from warplab.workload.model import Geometry


class ClcEditor(Editor):
    language = "c"

    def __init__(self, kernel: Kernel, architecture: str | None, query_macros: MacroQuery) -> None:
        self.ptx_target = int(architecture.removeprefix("sm_")) if architecture else None
        self._program = Program(kernel, architecture is not None, query_macros)

    def parameters(self) -> list[Parameter]:
        program = self._program
        parameters = []
        for tokens, cursor in zip(
            program.parameter_ranges(program.entry), program.entry.cursor.get_arguments(), strict=True
        ):
            c_type = cursor.type.get_canonical()
            # `float a[]` is a pointer.
            spelling = c_type.spelling.partition("[")[0] + "*" * ("[" in c_type.spelling and "*" not in c_type.spelling)
            declaration = " ".join(program.document.words[tokens.start : tokens.stop]).replace("* ", "*")
            pointee = c_type.get_array_element_type() if "*" not in c_type.spelling else c_type.get_pointee()
            pointee_bytes = pointee.get_size() if "*" in spelling and not pointee.spelling.endswith("void") else 0
            parameters.append(parameter_of_type(spelling, declaration, c_type.get_size(), pointee_bytes))
        return parameters

    def parameter_names(self) -> list[str]:
        return [cursor.spelling for cursor in self._program.entry.cursor.get_arguments()]

    def variables(self) -> list[Variable]:
        """Only OpenCL 2.0 has any, and the host cannot reach them."""
        program = self._program
        used = {program.document.words[index] for function in program.definitions for index in function.body}
        inner = [cursor for own in program.definitions if "static" in used for cursor in own.cursor.walk_preorder()]
        return [
            Variable(name, name, cursor.type.get_size(), cursor.type.get_align(), False, name in used, False, None)
            for cursor in [*program.declarations, *inner]
            if cursor.kind == CursorKind.VAR_DECL and (name := cursor.spelling)
            if re.search(r"^(?!.*\bconst\b).*\b__global\b", cursor.type.get_canonical().spelling.rpartition("*")[2])
        ]

    def memory_use(self, pointers: Collection[int]) -> MemoryUse:
        return accesses.memory_use(self._program, pointers)

    def operations(self) -> int:
        return sum(len(function.body) for function in self._program.definitions) // 2

    def specialize(self, facts: Facts) -> Applied:
        applied = specialize(self._program, self.parameters(), facts, self.ptx_target is not None)
        # With a required size, the assembler keeps to the registers of a full compute unit.
        if facts.geometry and not facts.registers:
            self.require_block(facts.geometry)
        return applied

    def require_block(self, geometry: Geometry) -> None:
        program, entry = self._program, self._program.entry
        if not any("reqd_work_group_size" in word for word in program.document.words[entry.first : entry.open_brace]):
            program.document.insert_before(entry.name_index, f"__attribute__((reqd_work_group_size{geometry.block}))")

    @cached_property
    def _finder(self) -> BlockFinder:
        return BlockFinder(self._program)

    def basic_blocks(self) -> list[BasicBlock]:
        return self._finder.blocks

    def accesses(self) -> list[Access]:
        return AccessFinder(self._program).accesses

    def insert_probe(self, probe: Probe) -> None:
        self._finder.insert_probe(probe)
        if isinstance(probe, AccessProbe):
            AccessFinder(self._program).insert_probe(probe)

    def finish(self) -> Kernel:
        return self._program.finish()

    @classmethod
    def merge(cls, parts: Sequence[Self], layout: BlockLayout) -> Kernel:
        # OpenCL wants every work-item at a barrier, but NVIDIA's hardware does not wait for those that have ended.
        return merge_programs([part._program for part in parts], layout, parts[0].ptx_target is not None)

    def as_part(self, index: int, geometry: Geometry, dynamic_bytes: Mapping[int | None, int]) -> Part:
        return ClcPart(self._program, index, geometry, self.ptx_target is not None)
