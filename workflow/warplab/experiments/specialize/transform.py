"""Makes the values of launches constants of their kernels."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from warplab.backends.base import Device, DeviceInfo, Launch, by_kernel
from warplab.errors import Refusal
from warplab.experiments.specialize import promises
from warplab.rewrite.base import Editor
from warplab.rewrite.editors import open_editor
from warplab.rewrite.facts import Applied, Coarsening, Facts, MemoryUse
from warplab.rewrite.loops import Budget
from warplab.workload.model import Scalar

_GPU_BUDGET = Budget(4096)
# A CPU's driver splits the kernel at each barrier, and compiles every piece as a loop over work-items.
_CPU_BUDGET = Budget(2048, frozenset(["barrier", "work_group_barrier"]))
_COARSENING_FACTORS = (8, 4, 3, 2)
# With fewer blocks than this for each compute unit, the last ones to end leave the others idle.
_MIN_BLOCKS_PER_UNIT = 32
_MAX_COARSENED_OPERATIONS = 4096
# Of every NVIDIA GPU since 2014, for each compute unit and for each thread.
_REGISTERS, _MAX_THREAD_REGISTERS = 65536, 255
_ROOMY_REGISTERS = 128


@dataclass(frozen=True)
class Transformations:
    arguments: bool = True
    geometry: bool = True
    unroll: bool = True
    no_alias: bool = True
    alignment: bool = True
    # The names of scalar arguments to leave alone.
    unbound: frozenset[str] = frozenset()
    # It changes the grid of the launch, and so is only for a caller that takes the new one.
    coarsen: bool = False


class Note(NamedTuple):
    """What one transformation did to one kernel, or why it held back. It may have a note of each kind."""

    kernel: str
    transformation: str
    is_applied: bool
    detail: str

    def __str__(self) -> str:
        return f"{self.transformation}: {self.detail}"


class Specialized(NamedTuple):
    launches: tuple[Launch, ...]
    notes: tuple[Note, ...]


ALL = Transformations()


def specialize_launches(
    launches: Sequence[Launch], device: Device, transformations: Transformations = ALL
) -> tuple[Launch, ...]:
    return specialize_with_notes(launches, device, transformations).launches


def specialize_with_notes(
    launches: Sequence[Launch], device: Device, transformations: Transformations = ALL
) -> Specialized:
    """Each kernel is compiled once, for what all its launches have in common. It is right for those only."""
    specializers = {kernel: _Specializer(own, device, transformations) for kernel, own in by_kernel(launches).items()}
    notes = tuple(note for specializer in specializers.values() for note in specializer.notes)
    return Specialized(tuple(specializers[launch.kernel].rewrite(launch) for launch in launches), notes)


def _spare_registers(launch: Launch, info: DeviceInfo) -> int | None:
    """The assembler saves registers for a full compute unit, which a small grid never fills."""
    if not info.runs_ptx or any("maxrregcount" in option for option in launch.kernel.source.options):
        return None
    blocks = math.ceil(launch.geometry.blocks / info.compute_units)
    # Each of a unit's four schedulers has a quarter of the registers.
    threads = math.ceil(blocks * math.ceil(launch.geometry.block_threads / 32) / 4) * 128
    registers = min(_REGISTERS // threads // 8 * 8, _MAX_THREAD_REGISTERS)
    return registers if registers >= _ROOMY_REGISTERS else None


class _Specializer:
    """Of one kernel. Creating one does the work."""

    def __init__(self, launches: Sequence[Launch], device: Device, wanted: Transformations) -> None:
        self._launches = launches
        self.notes: list[Note] = []
        editor = open_editor(launches[0].kernel, device)
        facts = self._gather(editor, device.info, wanted)
        try:
            applied = editor.specialize(facts)
        except Refusal as error:
            if not facts.coarsening:
                raise
            self._withhold("coarsen", [str(error)])
            editor = open_editor(launches[0].kernel, device)
            applied = editor.specialize(facts := replace(facts, coarsening=None))
        self._kernel, self._coarsening = editor.finish(), facts.coarsening
        self._describe(facts, applied)

    def rewrite(self, launch: Launch) -> Launch:
        geometry = self._coarsening.applied_to(launch.geometry) if self._coarsening else launch.geometry
        return replace(launch, kernel=self._kernel, geometry=geometry)

    def _gather(self, editor: Editor, info: DeviceInfo, wanted: Transformations) -> Facts:
        launches, facts = self._launches, Facts()
        if wanted.arguments:
            facts = replace(facts, values=self._common_values(editor, wanted.unbound))
        geometries = {launch.geometry for launch in launches}
        if wanted.geometry and len({(other.block, other.dimensions) for other in geometries}) == 1:
            facts = replace(facts, geometry=launches[0].geometry, with_grid=len(geometries) == 1)
            facts = replace(facts, registers=_spare_registers(launches[0], info) if facts.with_grid else None)
        elif wanted.geometry:
            self._withhold("geometry", ["the block differs between launches"])
        if wanted.unroll:
            facts = replace(facts, unrolling=_CPU_BUDGET if info.kind == "CPU" else _GPU_BUDGET)
        if wanted.alignment:
            alignments, reasons = promises.alignments(launches)
            facts = replace(facts, alignments=alignments)
            self._withhold("alignment", reasons)
        if wanted.no_alias or wanted.coarsen:
            use = editor.memory_use(promises.pointer_parameters(launches))
        if wanted.no_alias:
            unaliased, reasons = promises.unaliased_parameters(launches, use)
            facts = replace(facts, unaliased=unaliased, read_only=unaliased - use.written)
            self._withhold("no-alias", reasons)
        return replace(facts, coarsening=self._coarsening_for(facts, use, editor, info)) if wanted.coarsen else facts

    def _common_values(self, editor: Editor, unbound: frozenset[str]) -> dict[int, Scalar]:
        values = {}
        columns = zip(*(launch.parameters for launch in self._launches), strict=True)
        for index, (parameter, args) in enumerate(zip(editor.parameters(), columns, strict=True)):
            scalars = [arg for arg in args if isinstance(arg, Scalar) and arg.data and arg.name not in unbound]
            if len(scalars) < len(args) or parameter.kind not in ("scalar", "bits", "other"):
                continue
            if len({scalar.data for scalar in scalars}) == 1:
                values[index] = scalars[0]
            else:
                self._withhold("arguments", [f"`{args[0].name}` differs between launches"])
        return values

    def _coarsening_for(self, facts: Facts, use: MemoryUse, editor: Editor, info: DeviceInfo) -> Coarsening | None:
        """Threads that share nothing but global memory, and never wait for each other, may run in any order."""
        geometry = self._launches[0].geometry
        axis = next((axis for axis in (1, 2) if geometry.grid[axis] * geometry.block[axis] > 1), 0)
        most = geometry.blocks // (_MIN_BLOCKS_PER_UNIT * info.compute_units)
        most = min(most, _MAX_COARSENED_OPERATIONS // max(editor.operations(), 1))
        factors = [factor for factor in _COARSENING_FACTORS if factor <= most and geometry.grid[axis] % factor == 0]
        if tie := use.communication or use.placement:
            reason = f"the kernel uses {tie}"
        elif use.untracked:
            reason = use.untracked
        elif not facts.with_grid:
            reason = "the grid is not a constant"
        elif not factors or geometry.grid[axis] * geometry.block[axis] >= 2**32:
            reason = "the kernel is too long, or the grid is too small or does not divide"
        else:
            choices = [Coarsening(axis, factor) for factor in factors]
            return max(choices, key=lambda choice: choice.joins_neighbours(geometry))
        self._withhold("coarsen", [reason])
        return None

    def _describe(self, facts: Facts, applied: Applied) -> None:
        done, fallback = applied.facts, applied.fallback
        for transformation, given, taken in (
            ("arguments", facts.values, done.values),
            ("no-alias", facts.unaliased, done.unaliased),
            ("alignment", facts.alignments, done.alignments),
        ):
            if taken:
                self._note(transformation, True, self._names(taken))
            if left := set(given) - set(taken):
                cause = (
                    "it cannot be applied in the PTX" if fallback else "the parameter's form or use does not suit it"
                )
                self._withhold(transformation, [f"{self._names(left)}: {cause}"])
        if done.geometry:
            self._note("geometry", True, "block and grid" if done.with_grid else "block")
        if done.registers:
            self._note("geometry", True, f"the grid leaves {done.registers} registers to each thread")
        if applied.unrolled:
            self._note("unroll", True, ", ".join(f"{hint.copies} copies" for hint in applied.unrolled))
        elif facts.unrolling and not fallback:
            self._withhold("unroll", ["no further `for` loop has a known trip count that fits the budget"])
        if done.coarsening:
            self._note("coarsen", True, f"{done.coarsening.factor} threads in one along {'xyz'[done.coarsening.axis]}")
        if fallback:
            self._withhold("compiler", [f"only the assembler is told, and no loop is unrolled: {fallback}"])

    def _names(self, parameters: Iterable[int]) -> str:
        return ", ".join(f"`{self._launches[0].parameters[index].name}`" for index in sorted(parameters))

    def _withhold(self, transformation: str, reasons: Iterable[str]) -> None:
        for reason in reasons:
            self._note(transformation, False, reason)

    def _note(self, transformation: str, is_applied: bool, detail: str) -> None:
        self.notes.append(Note(self._launches[0].kernel.source.kernel, transformation, is_applied, detail))
