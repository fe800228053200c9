"""Turns a workload into launches of its unmodified kernels, checked against their signatures and the device."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace

from warplab.backends.base import Device, Kernel, Launch, Symbol
from warplab.errors import BadInput, BadKey, Refusal
from warplab.experiments.task import Subject, Task
from warplab.measure.memory import check_fits
from warplab.rewrite.base import Parameter, Variable
from warplab.rewrite.editors import open_editor
from warplab.rewrite.signature import check_arguments
from warplab.workload.dtypes import is_float
from warplab.workload.file import WorkloadFile
from warplab.workload.load import load_workload
from warplab.workload.model import Array, Source, Workload
from warplab.workload.validation import suggestion

Launches = tuple[Launch, ...]


def prepare(task: Task, device: Device, subject: Subject) -> tuple[Workload, Launches]:
    workload = load_workload(WorkloadFile(subject.path), task.target({**subject.params, **subject.point}))
    with naming(f"{workload.path}: "):
        check_fits(workload.arrays, task.device)
    return compile_workload(workload, device)


def compile_workload(workload: Workload, device: Device, *, for_line_counts: bool = False) -> tuple[Workload, Launches]:
    """The workload comes back with an array for each variable that its kernels may change, so that it is restored."""
    arrays = dict(workload.arrays)
    compiled: dict[Source, tuple[Kernel, list[Parameter] | None, tuple[Symbol, ...]]] = {}
    labels: set[str] = set()
    launches = []
    for step in workload.steps:
        with naming(f"{workload.path}: {step.key}"):
            if step.source not in compiled:
                kernel = device.compile(step.source, for_line_counts=for_line_counts)
                parameters, variables = _interface(kernel, device)
                labels.update(variable.label for variable in variables)
                symbols = [_symbol(variable, kernel, workload, arrays) for variable in variables if variable.is_used]
                compiled[step.source] = (kernel, parameters, tuple(filter(None, symbols)))
            kernel, parameters, bound = compiled[step.source]
            launches.append(Launch(kernel, step.geometry, step.args, bound))
            device.check_limits(launches[-1])
            if parameters is not None:
                check_arguments(step.source.kernel, parameters, launches[-1].parameters, arrays)
    for name in workload.symbols:
        if name not in labels:
            raise BadInput(f"{workload.path}: symbols: the source has no variable '{name}'{suggestion(name, labels)}")
    return replace(workload, arrays=arrays), tuple(launches)


def raise_own_errors(launches: Iterable[Launch], device: Device) -> None:
    """Where a rewrite has failed: if the user's own kernel does not compile, that is the cause to report."""
    for launch in launches:
        device.build(launch.kernel)


def _interface(kernel: Kernel, device: Device) -> tuple[list[Parameter] | None, list[Variable]]:
    try:
        editor = open_editor(kernel, device)
    except Refusal:
        # A kernel that the editor cannot read may still run; the driver then checks the count and sizes.
        return None, []
    return editor.parameters(), editor.variables()


def _symbol(variable: Variable, kernel: Kernel, workload: Workload, arrays: dict[str, Array]) -> Symbol | None:
    label = variable.label
    if kernel.language == "opencl":
        raise Refusal(f"{kernel.source.path}: the host cannot restore the __global variable '{label}' between samples")
    if label in workload.symbols:
        return _declared_symbol(variable, arrays)
    if variable.is_constant and not variable.has_initializer:
        raise BadInput(
            f"{workload.path}: symbols: {kernel.source.kernel} reads the __constant__ '{label}' "
            f"({variable.nbytes} bytes), which nothing sets; add it to 'symbols', with `fill: zeros` if that is meant"
        )
    if variable.is_constant or variable.initial is None:
        return None
    # No argument's name can start with this.
    buffer = f"::{label}"
    arrays.setdefault(buffer, Array.of(variable.initial))
    return Symbol(variable.name, buffer, variable.nbytes, is_constant=False)


def _declared_symbol(variable: Variable, arrays: Mapping[str, Array]) -> Symbol:
    array, label = arrays[variable.label], variable.label
    element_bytes = array.dtype.itemsize * array.lanes
    # The start of a constant array may be set alone, as with cudaMemcpyToSymbol. What may be written is restored whole.
    is_start = variable.is_constant and array.size > array.lanes and array.nbytes < variable.nbytes
    is_start &= variable.nbytes % element_bytes == 0 and element_bytes >= variable.alignment
    if array.nbytes != variable.nbytes and not is_start:
        raise BadKey(f"symbols: '{label}' has {array.nbytes} bytes, but the compiler makes it {variable.nbytes}")
    # PTX keeps the type of a single number; anything else is bytes there.
    own = variable.initial
    if (
        own is not None
        and own.size == 1
        and own.itemsize > 2
        and (array.size > 1 or is_float(array.dtype) != is_float(own.dtype))
    ):
        raise BadKey(f"symbols: '{label}' holds {array.dtype}, but the compiler makes it one {own.dtype}")
    return Symbol(variable.name, label, array.nbytes, variable.is_constant)


@contextmanager
def naming(where: str) -> Iterator[None]:
    try:
        yield
    except BadKey as error:
        raise BadInput(f"{where}{error}") from None
