"""Instruments each distinct kernel of a sequence of launches."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from warplab.backends.base import Device, Kernel, Launch
from warplab.errors import Refusal
from warplab.instrument.check.layout import Layout
from warplab.instrument.check.model import Binding, Catalog, Checks, Region, Request
from warplab.rewrite.editors import open_editor
from warplab.workload.model import Array, LocalMemory, Pointer


@dataclass(eq=False)
class Build:
    """One kernel on one set of buffers. Its launches may differ in geometry and in their scalars."""

    original: Kernel
    kernel: Kernel
    request: Request

    @property
    def name(self) -> str:
        return self.original.source.kernel

    def compile(self, device: Device) -> None:
        """OpenCL C is compiled only by an open device, and so as late as can be."""
        if not self.kernel.is_ptx:
            from warplab.instrument.check.opencl.instrument import refusing_for

            with refusing_for(self.original, device):
                device.build(self.kernel)

    @cached_property
    def layout(self) -> Layout:
        return Layout(self.request)


def make_builds(device: Device, launches: Sequence[Launch], arrays: Mapping[str, Array], checks: Checks) -> list[Build]:
    """The build of each launch."""
    builds = {}
    for key, group in grouped(launches).items():
        try:
            builds[key] = _build(device, group, arrays, checks)
        except Refusal:
            # What the editor cannot read may be a mistake, which the compiler describes better.
            device.build(group[0].kernel)
            raise
    return [builds[memory_key(launch)] for launch in launches]


def _build(device: Device, group: Sequence[Launch], arrays: Mapping[str, Array], checks: Checks) -> Build:
    kernel, request = group[0].kernel, make_request(group, arrays, checks)
    use = open_editor(kernel, device).memory_use(_pointers(group[0])) if checks.needs_shadows else None
    if use and not use.untracked:
        written = {request.bindings[index].region for index in use.written if index in request.bindings}
        kept = {number for region, number in request.catalog.regions.items() if _is_set(region, arrays, checks)}
        request = replace(request, untouched=frozenset(kept - written))
    return Build(kernel, _instrument(kernel, device, request), request)


def grouped(launches: Sequence[Launch]) -> dict[object, list[Launch]]:
    groups: dict[object, list[Launch]] = defaultdict(list)
    for launch in launches:
        groups[memory_key(launch)].append(launch)
    return groups


def memory_key(launch: Launch) -> object:
    """Launches that agree in it reach the same memory through the same parameters."""
    return launch.kernel, tuple(arg if isinstance(arg, Pointer | LocalMemory) else None for arg in launch.args)


def make_request(launches: Sequence[Launch], arrays: Mapping[str, Array], checks: Checks) -> Request:
    catalog, first = Catalog(), launches[0]
    # In the same order for every kernel, as one may leave a pointer for the next.
    numbers = {name: catalog.region(_region_of(name, array)) for name, array in arrays.items()}
    bindings = {}
    for index, arg in enumerate(first.parameters):
        if isinstance(arg, Pointer) and arg.buffer:
            bindings[index] = Binding(numbers[arg.buffer], arg.offset_bytes)
        elif isinstance(arg, LocalMemory):
            bindings[index] = Binding(catalog.region(Region(arg.name, "shared", arg.nbytes, scope=str(index))), 0)
    blocks = max(launch.geometry.blocks for launch in launches)
    threads = max(launch.geometry.block_threads for launch in launches)
    dynamic_bytes = first.local_bytes * (first.kernel.language == "cuda")
    return Request(checks, catalog, bindings, frozenset(), blocks, threads, dynamic_bytes)


def _region_of(name: str, array: Array) -> Region:
    number_type = array.dtype.str if array.dtype.kind in "fiu" and array.lanes == 1 else ""
    return Region(name, "global", array.nbytes, array.dtype.itemsize * array.lanes, name, number_type=number_type)


def _pointers(launch: Launch) -> list[int]:
    return [index for index, arg in enumerate(launch.parameters) if isinstance(arg, Pointer)]


def _is_set(region: Region, arrays: Mapping[str, Array], checks: Checks) -> bool:
    return region.buffer is not None and not (checks.uninitialized and arrays[region.buffer].is_unset)


def _instrument(kernel: Kernel, device: Device, request: Request) -> Kernel:
    # Imported here: neither language's compiler need be installed for the other.
    if kernel.language == "cuda":
        from warplab.instrument.check.ptx.instrument import instrument as instrument_ptx

        return instrument_ptx(kernel, device, request)
    from warplab.instrument.check.opencl.instrument import instrument

    return instrument(kernel, device, request)
