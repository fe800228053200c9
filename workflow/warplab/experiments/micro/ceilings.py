"""The few measurements of the suite that a roofline needs, for a device that no study has measured."""

from collections.abc import Sequence
from dataclasses import replace

from warplab.bundled import ROOT
from warplab.experiments.micro import bandwidth, instructions, occupancy, shared_memory, stream
from warplab.experiments.micro.parts import BANDWIDTH
from warplab.experiments.micro.rig import Rig
from warplab.experiments.micro.routes import Route
from warplab.experiments.micro.sizes import default_sizes
from warplab.experiments.task import Subject, Task
from warplab.results.records import Row

_FOLDER = ROOT / "kernels" / "micro"
# For each compute unit: together that fits in every L2, and the loads bypass the L1.
_L2_BYTES = 32 << 10


def measure_ceilings(task: Task, operations: Sequence[str]) -> dict[str, list[Row]]:
    """Rows of micro's tables: the bandwidth of memory, these of operations.yaml, and on NVIDIA what an SM has."""
    info, sizes = task.device, default_sizes(task.device, task.preset)
    rig = Rig(replace(task, subjects=(Subject(_FOLDER / "ceilings", {**sizes}),)))
    instructions.measure(rig, *operations)
    if info.runs_ptx:
        occupancy.measure(rig)
        shared_memory.measure(rig)
        with rig.report.about("L2", "bandwidth") as topic:
            route = Route(rig, "global", _L2_BYTES * info.compute_units)
            route.allocate()
            topic.rate("bandwidth", stream.bandwidth(route, route.nbytes, first_level_bytes=0), "GB/s")
    tables = {name: rows for name, rows in rig.outcome().tables.items() if name != "micro_curves"}
    for path in sorted((_FOLDER / BANDWIDTH).glob("*.yaml")):
        streaming = replace(task, subjects=(Subject(path, {"bandwidth_bytes": sizes["bandwidth_bytes"]}),))
        tables.setdefault("micro_bandwidth", []).extend(bandwidth.measure(streaming).tables["micro_bandwidth"])
    return tables
