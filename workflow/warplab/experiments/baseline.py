"""Sets up the unmodified kernel, checked against the workload's reference."""

from warplab.backends.base import Device, Plan
from warplab.errors import WrongResult
from warplab.experiments.task import Task
from warplab.measure.bench import Bench, fits_on_host
from warplab.measure.spool import spooled
from warplab.results.files import write_arrays
from warplab.workload.model import Array, Workload
from warplab.workload.scripts import reference_outputs


def checked_bench(task: Task, device: Device, workload: Workload, plan: Plan) -> Bench:
    """Raises WrongResult unless the arrays that the reference returns match."""
    arrays, expected = _inputs_and_expected(workload, are_small=fits_on_host(workload.arrays, device))
    bench = Bench(device, plan, arrays, task.settings)
    if task.save:
        write_arrays(task.save, bench.outputs(plan))
    for name, values in expected.items():
        if found := bench.difference_from(name, values):
            raise WrongResult(f"'{name}' does not match {workload.reference}: {found.description}")
    unchecked = [name for name in bench.written if name not in expected and arrays[name].is_compared]
    if expected:
        bench.warnings += [f"the reference does not cover '{name}'" for name in unchecked]
    return bench


def _inputs_and_expected(workload: Workload, are_small: bool) -> tuple[dict[str, Array], dict[str, Array]]:
    """The reference gets copies of its own. Large inputs are made again, and their outputs wait in files."""
    if workload.reference is None:
        return dict(workload.arrays), {}
    arrays = {name: array.held() if are_small else array for name, array in workload.arrays.items()}
    expected = reference_outputs(workload, {name: array.make() for name, array in arrays.items()})
    return arrays, expected if are_small else {name: spooled(array) for name, array in expected.items()}
