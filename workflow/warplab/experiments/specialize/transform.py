"""Makes the values of launches constants of their kernels."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from warplab.backends.base import Device, Kernel, Launch
from warplab.rewrite.editors import open_editor
from warplab.workload.model import Scalar


@dataclass(frozen=True)
class Transformations:
    arguments: bool = True
    geometry: bool = True
    unroll: bool = True
    no_alias: bool = True
    alignment: bool = True
    # The names of scalar arguments to leave alone.
    unbound: frozenset[str] = frozenset()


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
    by_kernel: dict[Kernel, list[Launch]] = defaultdict(list)
    for launch in launches:
        by_kernel[launch.kernel].append(launch)
    notes: list[Note] = []
    kernels = {kernel: _specialize(own, device, transformations, notes) for kernel, own in by_kernel.items()}
    return Specialized(tuple(replace(launch, kernel=kernels[launch.kernel]) for launch in launches), tuple(notes))


def _specialize(launches: Sequence[Launch], device: Device, wanted: Transformations, notes: list[Note]) -> Kernel:
    name = launches[0].kernel.source.kernel
    editor = open_editor(launches[0].kernel, device)
    for index, args in enumerate(zip(*(launch.parameters for launch in launches), strict=True)):
        values = {arg.data if isinstance(arg, Scalar) and arg.name not in wanted.unbound else None for arg in args}
        if wanted.arguments and len(values) == 1 and (data := values.pop()):
            editor.bind_parameter(index, data)
            notes.append(Note(name, "arguments", True, f"`{args[0].name}`"))
    geometries = {launch.geometry for launch in launches}
    if wanted.geometry and len({(other.block, other.dimensions) for other in geometries}) == 1:
        editor.bind_geometry(launches[0].geometry, with_grid=len(geometries) == 1)
        notes.append(Note(name, "geometry", True, "block and grid" if len(geometries) == 1 else "block"))
    return editor.finish()
