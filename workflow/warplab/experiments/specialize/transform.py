"""Makes the values of one launch constants of its kernel."""

from dataclasses import replace

from warplab.backends.base import Device, Launch
from warplab.rewrite.editors import open_editor
from warplab.workload.model import Scalar


def specialize_launch(launch: Launch, device: Device, *, arguments: bool = True, geometry: bool = True) -> Launch:
    """The result is right for this launch's scalars and geometry only."""
    editor = open_editor(launch.kernel, device)
    if arguments:
        for index, arg in enumerate(launch.parameters):
            if isinstance(arg, Scalar):
                editor.bind_parameter(index, arg.value)
    if geometry:
        editor.bind_geometry(launch.geometry)
    return replace(launch, kernel=editor.finish())
