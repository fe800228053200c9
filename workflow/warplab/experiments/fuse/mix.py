"""Launches that are to run as one, and the candidates that the strategies make of them."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from warplab.backends.base import Device, Kernel, Launch, Plan, Symbol, in_order
from warplab.errors import Refusal
from warplab.experiments.device_model import DeviceModel, in_eights
from warplab.experiments.fuse.seating import Pace, seat
from warplab.rewrite.base import merged_name
from warplab.rewrite.editors import open_editor
from warplab.rewrite.teams import MAX_TEAMS, Part, TeamLayout
from warplab.workload.model import Geometry, LocalMemory

# Four warps: the step of HFuse's search, and the unit that can change its number of registers.
STEP_THREADS = 128
# What the merged kernel keeps in shared memory for itself.
_OWN_SHARED_BYTES = 640


@dataclass(frozen=True)
class Candidate:
    plan: Plan
    # In words, what sets it apart from the strategy's others.
    setting: str = ""
    # The first part's share of the threads, as they start.
    share: float | None = None
    max_registers: int | None = None
    # That a block uses.
    barriers: int = 1
    # Whether it counts on having exactly `max_registers`, and would wait for ever with fewer.
    moves_registers: bool = False
    paces: tuple[Pace, ...] = ()
    # The plan that the same teams make of a mix with other paces.
    in_mix: Callable[["Mix"], Plan] | None = field(default=None, compare=False)


class Mix:
    """The launches must share no buffer that one of them writes. `resizable` are those whose block may change."""

    def __init__(
        self, launches: Sequence[Launch], device: Device, model: DeviceModel, resizable: Sequence[int] = ()
    ) -> None:
        self.launches, self.device, self.model, self.resizable = launches, device, model, resizable
        self.paces: Sequence[Pace] = [Pace()] * len(launches)
        self._parts: dict[tuple[int, Geometry], Part] = {}
        self._kernels: dict[tuple[tuple[Part, ...], TeamLayout], Kernel] = {}

    def with_paces(self, paces: Sequence[Pace]) -> "Mix":
        other = copy.copy(self)
        other.paces = paces
        return other

    def with_geometries(self, geometries: Sequence[Geometry]) -> "Mix":
        other = copy.copy(self)
        other.launches = [replace(old, geometry=new) for old, new in zip(self.launches, geometries, strict=True)]
        return other

    @property
    def parts(self) -> list[Part]:
        """Raises the Refusal of a kernel that cannot run in a team."""
        for index, launch in enumerate(self.launches):
            if (index, launch.geometry) not in self._parts:
                editor = open_editor(launch.kernel, self.device)
                self._parts[index, launch.geometry] = editor.as_part(index, launch.geometry, _dynamic_bytes(launch))
        return [self._parts[index, launch.geometry] for index, launch in enumerate(self.launches)]

    @cached_property
    def registers(self) -> list[int] | None:
        """Of each kernel alone. None where a number of registers cannot be asked for."""
        sizes = [self.device.code_size(launch.kernel) if launch.kernel.is_ptx else None for launch in self.launches]
        return [in_eights(size.registers) for size in sizes if size] if all(sizes) else None

    def whole_team(self, index: int) -> int:
        """The threads of a team that runs a block at a time."""
        return -(-self.launches[index].geometry.block_threads // self.model.warp) * self.model.warp

    def smallest_team(self, index: int) -> int:
        """Only equal pieces will do: spare lanes could not end, and a warp function would wait for them."""
        is_divisible = self.parts[index].needs.is_divisible and self.model.info.kind != "CPU"
        has_equal_pieces = self.launches[index].geometry.block_threads % STEP_THREADS == 0
        return STEP_THREADS if is_divisible and has_equal_pieces else self.whole_team(index)

    def symbols(self, indices: Sequence[int]) -> tuple[Symbol, ...]:
        return tuple(replace(s, name=merged_name(i, s.name)) for i in indices for s in self.launches[i].symbols)

    def resident_blocks(self, layout: TeamLayout, teams: Sequence[int], only: int | None = None) -> int:
        """Of a block with `teams[i]` teams of part i; 0 where that cannot be launched."""
        parts = self._chosen(only)
        named = [n for n, part in zip(teams, parts, strict=True) if layout.pulls or not part.needs.is_divisible]
        together = sum if layout.side_by_side else max
        if together([0, *named]) > MAX_TEAMS or any(n > part.max_teams for n, part in zip(teams, parts, strict=True)):
            return 0
        threads = together(count * role.team_threads for count, role in zip(teams, layout.roles, strict=True))
        shared_bytes = together(count * part.needs.shared_bytes for count, part in zip(teams, parts, strict=True))
        barriers = _barriers(parts, layout)
        return self.model.resident_blocks(threads, layout.max_registers, shared_bytes + _OWN_SHARED_BYTES, barriers)

    def in_teams(
        self,
        layout: TeamLayout,
        teams: Sequence[int],
        blocks: int,
        tickets: Sequence[int] = (),
        only: int | None = None,
    ) -> Launch:
        """Of each compute unit's blocks, `tickets[i]` begin with part i. With `only`, that part runs alone."""
        parts = self._chosen(only)
        if (parts, layout) not in self._kernels:
            if any(r.pieces(part.geometry) >= 2**31 for r, part in zip(layout.roles, parts, strict=True)):
                raise Refusal("the kernels have more blocks than a 32-bit counter can hand out")
            self._kernels[parts, layout] = type(parts[0]).merge(parts, layout)
        kernel, indices = self._kernels[parts, layout], [part.index for part in parts]
        own = [self.launches[part.index].parameters[k] for part in parts for k in part.kept_parameters]
        seating = seat(parts, layout, teams, blocks, tickets, [self.paces[index] for index in indices])
        shared = [LocalMemory("shared memory of the teams", max(seating.shared_bytes, 16))] * kernel.is_ptx
        geometry = Geometry.of([blocks], [seating.threads])
        return Launch(kernel, geometry, (*own, *seating.args, *shared), self.symbols(indices))

    def candidate(
        self, layout: TeamLayout, teams: Sequence[int], blocks: int, tickets: Sequence[int] = ()
    ) -> Candidate:
        threads = [count * role.team_threads for count, role in zip(teams, layout.roles, strict=True)]
        weights, unit = (threads, "threads") if layout.side_by_side else (tickets, "blocks")
        own_registers = [role.registers for role in layout.roles if role.registers]
        registers = listed(own_registers) or layout.max_registers
        words = [f"{listed(weights)} {unit}"] * bool(weights) + [f"{registers} registers"] * bool(registers)
        return Candidate(
            in_order(self.in_teams(layout, teams, blocks, tickets)),
            ", ".join(words),
            weights[0] / sum(weights) if weights else None,
            layout.max_registers,
            _barriers(self.parts, layout),
            bool(own_registers),
            tuple(self.paces),
            lambda mix: in_order(mix.in_teams(layout, teams, blocks, tickets)),
        )

    def _chosen(self, only: int | None) -> tuple[Part, ...]:
        return tuple(self.parts) if only is None else (self.parts[only],)


def listed(numbers: Sequence[int]) -> str:
    return " + ".join(map(str, numbers))


def _barriers(parts: Sequence[Part], layout: TeamLayout) -> int:
    """The assembler sets all 16 aside for a kernel that computes a barrier's number."""
    roles = zip(layout.roles, parts, strict=True)
    if any(not role.is_only_team for role, part in roles if layout.pulls or not part.needs.is_divisible):
        return 16
    return 1 + (len(parts) if layout.side_by_side else 1)


def _dynamic_bytes(launch: Launch) -> dict[int | None, int]:
    if launch.kernel.language == "cuda":
        return {None: launch.local_bytes}
    return {index: arg.nbytes for index, arg in enumerate(launch.args) if isinstance(arg, LocalMemory)}
