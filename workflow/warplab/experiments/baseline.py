"""Sets up the unmodified kernel, checked against the workload's reference."""

from dataclasses import replace

from warplab.backends.base import Device, Launch, in_order
from warplab.errors import WrongResult
from warplab.experiments.task import Task
from warplab.measure.bench import Bench
from warplab.measure.compare import difference
from warplab.results.files import write_arrays
from warplab.workload.model import Workload
from warplab.workload.scripts import reference_outputs


def checked_bench(task: Task, device: Device, workload: Workload, launch: Launch) -> Bench:
    """Raises WrongResult unless the arrays that the reference returns match."""
    inputs = {name: array.make() for name, array in workload.arrays.items()}
    expected = reference_outputs(workload, inputs) if workload.reference else {}
    arrays = {name: replace(array, make=inputs.pop(name).view) for name, array in workload.arrays.items()}
    bench = Bench(device, in_order(launch), arrays, task.settings)
    if task.save:
        write_arrays(task.save, bench.outputs(in_order(launch)))
    for name, values in expected.items():
        if found := difference(
            bench.memory.read(name), values, arrays[name].tolerance or bench.tolerance(name, values)
        ):
            raise WrongResult(f"'{name}' does not match {workload.reference}: {found.description}")
    if expected:
        bench.warnings += [
            f"the reference does not cover '{name}'"
            for name in bench.written
            if name not in expected and arrays[name].is_compared
        ]
    return bench
