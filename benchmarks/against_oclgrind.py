"""Times all of warplab's checks on the CPU beside Oclgrind with its race detection on.

python benchmarks/against_oclgrind.py [WORKLOAD ...] [--shrink 16]

Oclgrind needs minutes for some workloads at their CPU sizes, so both tools get each one's size divided by `--shrink`.
"""

import argparse
import time
from pathlib import Path

from warplab.backends.discovery import list_devices, select_device
from warplab.experiments.check.options import CheckOptions
from warplab.experiments.runner import run_task
from warplab.experiments.task import Subject, Task
from warplab.measure.settings import default_settings
from warplab.measure.statistics import geometric_mean
from warplab.workload.file import WorkloadFile
from warplab.workload.load import load_workload


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", type=Path, default=sorted(Path("kernels/workloads").iterdir()))
    parser.add_argument("--shrink", type=int, default=16)
    arguments = parser.parse_args()
    info = select_device("opencl:cpu", list_devices())
    options = CheckOptions(timed_modes=("all",), peers=("oclgrind",))
    print("workload, original_us, warplab_us, oclgrind_us, ratio, warplab_wall_s, oclgrind_wall_s")
    ratios = []
    for path in arguments.workloads:
        task = Task(info, "quick", default_settings(info, "quick"), ())
        workload = load_workload(WorkloadFile(path), task.target({}))
        name = workload.size_param
        subjects = (Subject(path, {name: max(workload.params[name] // arguments.shrink, 1)} if name else {}),)
        # A whole check as a user would wait for it: its process, compiling, and the comparison with the reference.
        started = time.monotonic()
        run_task("check", workload.name, Task(info, "quick", task.settings, subjects))
        wall_s = time.monotonic() - started
        record, _ = run_task("check", workload.name, Task(info, "quick", task.settings, subjects, check=options))
        rows = {row["tool"]: row for row in record.tables.get("check_costs", []) if row["status"] == "ok"}
        if len(rows) < 2:
            print(f"{workload.name}: not measured: {[row['reason'] for row in record.unmeasured] or 'no Oclgrind'}")
            continue
        own, other = rows["warplab"], rows["oclgrind"]
        ratios.append(other["time_us"] / own["time_us"])
        cells = [own["original_us"], own["time_us"], other["time_us"], ratios[-1], wall_s, other["wall_s"]]
        print(workload.name, *(f"{cell:.1f}" for cell in cells), sep=", ", flush=True)
    if ratios:
        print(f"{len(ratios)} workloads: geometric mean {geometric_mean(ratios):.0f}x, least {min(ratios):.0f}x")


if __name__ == "__main__":
    main()
