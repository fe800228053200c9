"""Makes the values of launches constants of their kernels."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from warplab.backends.base import Device, Kernel, Launch
from warplab.rewrite.editors import open_editor
from warplab.workload.model import Scalar


def specialize_launches(
    launches: Sequence[Launch], device: Device, *, arguments: bool = True, geometry: bool = True
) -> tuple[Launch, ...]:
    """Each kernel is compiled once, for what all its launches have in common. It is right for those only."""
    by_kernel: dict[Kernel, list[Launch]] = defaultdict(list)
    for launch in launches:
        by_kernel[launch.kernel].append(launch)
    kernels = {kernel: _specialize(own, device, arguments, geometry) for kernel, own in by_kernel.items()}
    return tuple(replace(launch, kernel=kernels[launch.kernel]) for launch in launches)


def _specialize(launches: Sequence[Launch], device: Device, arguments: bool, geometry: bool) -> Kernel:
    editor = open_editor(launches[0].kernel, device)
    for index, args in enumerate(zip(*(launch.parameters for launch in launches), strict=True)):
        values = {arg.data if isinstance(arg, Scalar) else None for arg in args}
        if arguments and len(values) == 1 and (data := values.pop()):
            editor.bind_parameter(index, data)
    geometries = {launch.geometry for launch in launches}
    if geometry and len({(other.block, other.dimensions) for other in geometries}) == 1:
        editor.bind_geometry(launches[0].geometry, with_grid=len(geometries) == 1)
    return editor.finish()
