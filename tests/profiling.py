"""What the tests of `profile` share."""

from dataclasses import asdict, replace

from support import ROOT, task_for
from warplab.experiments.profile.experiment import measure
from warplab.experiments.profile.units import MICRO_UNITS
from warplab.experiments.runner import make_record
from warplab.experiments.task import Subject
from warplab.measure.settings import default_settings
from warplab.results.records import Record, read_record, write_record

RECORDED = ROOT / "results/published/h100-cuda/raw/micro"


def h100_records():
    return [read_record(RECORDED / f"{unit}.json") for unit in MICRO_UNITS]


def ceilings_file(info, folder):
    """Ceilings of a plain CPU, so that no test depends on this one's speed or waits for them to be measured."""
    rates = {"fma.f32": 100.0, "fma.f32x8": 100.0, "rsqrt.approx": 1.0}
    levels = {"L2": 50.0, "shared memory": 200.0}
    tables = {
        "micro_model": [
            {"component": k, "quantity": "bandwidth", "value": v, "status": "ok"} for k, v in levels.items()
        ],
        "micro_bandwidth": [{"bandwidth_gb_s": 20.0, "status": "ok"}],
        "micro_instructions": [{"operation": k, "throughput_gop_s": v, "status": "ok"} for k, v in rates.items()],
    }
    path = folder / "results/cpu/raw/micro/read.json"
    write_record(path, Record("micro", "read", tables, provenance={"device": asdict(info)}))
    return (path,)


def profiled(info, path, folder=None, measures_ceilings=False, **params):
    """The record of a workload."""
    task = task_for(info, records=() if measures_ceilings else ceilings_file(info, folder or path.parent))
    flush_bytes = default_settings(info, "paper").flush_bytes if info.kind == "GPU" else 0
    task = replace(task, subjects=(Subject(path, params),), settings=replace(task.settings, flush_bytes=flush_bytes))
    return make_record("profile", path.stem, task, measure(task))


def kernel_row(record):
    (row,) = record.tables["profile_kernels"]
    return row
