"""The editor interface, on PTX."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Self

import numpy as np

from warplab.backends.base import Kernel
from warplab.errors import Refusal
from warplab.rewrite.base import Access, BasicBlock, Editor, Parameter, Probe, Variable
from warplab.rewrite.cxx.recompile import recompile
from warplab.rewrite.facts import Applied, Facts, MemoryUse
from warplab.rewrite.layout import BlockLayout
from warplab.rewrite.ptx import blocks
from warplab.rewrite.ptx.accesses import PointerFlow
from warplab.rewrite.ptx.constants import bind_loads
from warplab.rewrite.ptx.division import reduce_divisions
from warplab.rewrite.ptx.evaluate import Evaluator
from warplab.rewrite.ptx.function_pointers import refuse_shared_function_pointers
from warplab.rewrite.ptx.load_ahead import load_ahead
from warplab.rewrite.ptx.merge import MERGED_NAME, merge_programs, merged_source
from warplab.rewrite.ptx.probes import insert_probe
from warplab.rewrite.ptx.program import Program
from warplab.rewrite.ptx.sites import find_accesses
from warplab.rewrite.ptx.syntax import Directive, spell
from warplab.rewrite.ptx.teams import PtxPart
from warplab.rewrite.ptx.variables import module_variables
from warplab.rewrite.signature import parameter_of_type
from warplab.rewrite.teams import Part
from warplab.workload.model import Geometry


class PtxEditor(Editor):
    language = "ptx"

    def __init__(self, kernel: Kernel) -> None:
        self._program = Program(kernel)
        self.ptx_target = self._program.target

    def parameters(self) -> list[Parameter]:
        params, c_types = self._program.entry.params, self._program.kernel.parameter_types
        if c_types is None or len(c_types) != len(params):
            return [_from_declaration(param) for param in params]
        described = zip(c_types, params, self._program.kernel.pointee_bytes, strict=True)
        return [parameter_of_type(name, name, _size_bytes(param), pointee) for name, param, pointee in described]

    def parameter_names(self) -> list[str]:
        return [param.declared_names[0] for param in self._program.entry.params]

    def variables(self) -> list[Variable]:
        return module_variables(self._program)

    def memory_use(self, pointers: Collection[int]) -> MemoryUse:
        return self._flow(pointers).memory_use()

    def _flow(self, pointers: Collection[int]) -> PointerFlow:
        numbers = [index for index, parameter in enumerate(self.parameters()) if parameter.kind == "scalar"]
        return PointerFlow(self._program, pointers, numbers)

    def operations(self) -> int:
        return sum(len(function.instructions) for function in self._program.module.functions)

    def specialize(self, facts: Facts) -> Applied:
        """In the source where that can be edited, and then in the PTX, where only the assembler gains from it."""
        refuse_shared_function_pointers(self._program)
        try:
            applied = self._recompile(facts)
        except Refusal as error:
            if facts.coarsening:
                raise
            applied = Applied(replace(facts, unaliased=facts.read_only, alignments={}), [], str(error))
        entry = self._program.entry
        # The compiler does not mark these loads itself once it has been told of an alignment.
        if facts.read_only:
            loads = self._flow(facts.read_only).mark_read_only(facts.read_only)
            if facts.unrolling:
                load_ahead(entry, loads)
        for index, value in facts.values.items():
            bind_loads(entry, entry.params[index].declared_names[0], value.data)
        if facts.geometry:
            self._bind_geometry(facts.geometry, facts.with_grid)
        for function in self._program.module.functions:
            reduce_divisions(function)
        registers = None if self._has_register_limit() else facts.registers
        if registers:
            self.limit_registers(registers)
        return applied._replace(facts=replace(applied.facts, values=facts.values, registers=registers))

    def limit_registers(self, registers: int) -> None:
        """Unless the kernel has a limit of its own."""
        if not self._has_register_limit():
            self._program.entry.attributes.append(Directive((".maxnreg", str(registers))))

    def _has_register_limit(self) -> bool:
        """Warps that hand registers to each other count on the number that they start with."""
        names = {attribute.name for attribute in self._program.entry.attributes}
        names.update(instruction.operation for _, instruction in self._program.instructions)
        return not names.isdisjoint((".minnctapersm", ".maxnreg", "setmaxnreg"))

    def raise_target(self, target: int, version: tuple[int, int]) -> None:
        self._program.raise_target(target, version)
        self.ptx_target = self._program.target

    def _recompile(self, facts: Facts) -> Applied:
        original = self._program
        kernel, applied = recompile(original.kernel, len(original.entry.params), facts, f"sm_{original.target}")
        program = Program(kernel)
        kept = {variable.name for variable in module_variables(program)}
        for variable in module_variables(original):
            if variable.is_used and variable.name not in kept:
                raise Refusal(f"compiled again, the kernel loses the variable `{variable.label}`")
        self._program = program
        return applied

    def _bind_geometry(self, geometry: Geometry, with_grid: bool) -> None:
        registers, prologue = {}, ""
        for name, sizes in [("ntid", geometry.block), *[("nctaid", geometry.grid)] * with_grid]:
            for axis, size in zip("xyz", sizes, strict=True):
                register = registers[f"%{name}.{axis}"] = f"%warplab_bound_{name}_{axis}"
                prologue += f".reg .b32 {register}; mov.u32 {register}, {size};"
        self._program.replace_special_registers(registers, prologue)
        self.require_block(geometry)

    def bind_dynamic_bytes(self, nbytes: int) -> None:
        self._program.bind_dynamic_bytes(nbytes)

    def require_block(self, geometry: Geometry) -> None:
        entry = self._program.entry
        entry.attributes = [
            attribute for attribute in entry.attributes if attribute.name not in (".maxntid", ".reqntid")
        ]
        entry.attributes.insert(0, Directive((".reqntid", *" , ".join(map(str, geometry.block)).split())))

    def basic_blocks(self) -> list[BasicBlock]:
        return [block for block, _ in blocks.find_blocks(self._program)]

    def evaluator(self, scalars: Mapping[int, bytes]) -> Evaluator:
        return Evaluator(self._program.entry, [span.code for _, span in blocks.find_blocks(self._program)], scalars)

    def accesses(self) -> list[Access]:
        return [access for access, _ in find_accesses(self._program)]

    def insert_probe(self, probe: Probe) -> None:
        insert_probe(self._program, probe)

    def finish(self) -> Kernel:
        return replace(self._program.kernel, code=str(self._program.without_debug_info()), statement_lines=())

    @classmethod
    def merge(cls, parts: Sequence[Self], layout: BlockLayout) -> Kernel:
        programs = [part._program for part in parts]
        source = merged_source([program.kernel for program in programs])
        return Kernel(
            str(merge_programs(programs, layout)), MERGED_NAME, source, is_binary=programs[0].kernel.is_binary
        )

    def as_part(self, index: int, geometry: Geometry, dynamic_bytes: Mapping[int | None, int]) -> Part:
        return PtxPart(self._program, index, geometry, dynamic_bytes)


def _size_bytes(param: Directive) -> int:
    # Textures and surfaces have no scalar type; they are passed as 64-bit handles.
    bits = param.scalar_type[1] if param.scalar_type else 64
    return bits // 8 * (int(param.tokens[-2]) if param.tokens[-1] == "]" else 1)


def _from_declaration(param: Directive) -> Parameter:
    nbytes = _size_bytes(param)
    if param.has(".ptr"):
        return Parameter(spell(param.tokens), "pointer", None, nbytes)
    if param.scalar_type and param.scalar_type[0] == "f" and param.tokens[-1] != "]":
        return Parameter(spell(param.tokens), "scalar", np.dtype(f"f{nbytes}"), nbytes)
    return Parameter(spell(param.tokens), "bits", None, nbytes)
