"""The most that the device does in a second, as `micro` measured it: in a study, or else once for this user's cache."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from filelock import FileLock

from warplab.backends.base import DeviceInfo
from warplab.errors import BadInput
from warplab.experiments.device_model import DeviceModel
from warplab.experiments.task import Task
from warplab.measure.child import note_stage, run_apart
from warplab.measure.settings import default_preset, default_settings
from warplab.results.files import cache_folder
from warplab.results.records import Record, Row, read_record, write_record

# Each ceiling is the best of these rows of micro_instructions.
_WITH_PTX = {
    "fp16": ("fma.f16x2",),
    "fp32": ("fma.f32",),
    "fp64": ("fma.f64",),
    "integer": ("mad.s32",),
    "special": ("rsqrt.approx",),
    "logic": ("logic.b32",),
    **{f"tensor_{kind}": (f"mma.{kind}",) for kind in ("f16", "tf32", "s8", "f64")},
}
# A CPU's compiler may make vectors of any code, and micro times only this operation on vectors.
_WITHOUT_PTX = {"fp32": ("fma.f32x8",), "special": ("rsqrt.approx",)}
# And of these rows of micro_model.
_COMPONENTS = {
    ("L2", "bandwidth"): "l2",
    ("L2 near", "bandwidth"): "l2",
    ("shared memory", "bandwidth"): "shared",
    ("wgmma.f16", "throughput"): "tensor_f16",
}
_BANDWIDTHS = ("dram", "l2", "shared")
# What stands in for a GPU where there is none: one SM of an H100 in one cycle, rounded from its recorded run.
MODEL_GPU = {"dram": 12.0, "l2": 28.0, "shared": 128.0, "fp32": 256.0, "fp64": 128.0, "special": 16.0, "logic": 64.0}
# Part of a cached file's name. Raise it when the ceilings are measured in another way.
_METHOD = 1


@dataclass(frozen=True)
class Ceilings:
    # In GB/s, or in Gop/s.
    rates: Mapping[str, float]
    model: DeviceModel
    last_cache_bytes: float | None
    source: str

    def rows(self) -> list[Row]:
        return [
            {"ceiling": name, "value": rate, "unit": "GB/s" if name in _BANDWIDTHS else "Gop/s", "source": self.source}
            for name, rate in self.rates.items()
        ]


def find_ceilings(task: Task) -> Ceilings:
    """Before the device is opened, so that no other job waits for the cache while this one holds the device."""
    info = task.device
    records = [record for record in map(read_record, task.records) if _is_of(record, info)]
    if _is_complete(found := read_ceilings(info, records, "this study's micro")):
        return found
    path = cache_folder() / f"ceilings-{_cache_key(info)}.json"
    with ExitStack() as held:
        # A cache that cannot be written only costs time.
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            held.enter_context(FileLock(path.with_suffix(".lock")))
        with suppress(BadInput, KeyError, TypeError, AttributeError):
            if _is_complete(found := read_ceilings(info, [read_record(path)], _described(path))):
                return found
        record = _measure(task)
        with suppress(OSError):
            write_record(path, record)
    return read_ceilings(info, [record], _described(path))


def read_ceilings(info: DeviceInfo, records: Sequence[Record], source: str) -> Ceilings:
    names = {operation: name for name, own in _operations(info).items() for operation in own}
    rates: dict[str, float] = {}
    capacities = [info.last_cache_bytes or 0]
    for row in _measured_rows(records):
        topic = (row.get("component", ""), row.get("quantity", ""))
        if "bandwidth_gb_s" in row:
            name, rate = "dram", row["bandwidth_gb_s"]
        elif row.get("operation") in names:
            name, rate = names[row["operation"]], row["throughput_gop_s"]
        elif topic in _COMPONENTS and info.runs_ptx:
            name, rate = _COMPONENTS[topic], row["value"]
        else:
            capacities += [row["value"]] if topic in (("L2", "capacity"), ("L2 far", "capacity")) else []
            continue
        rates[name] = max(rates.get(name, 0), rate)
    return Ceilings(rates, DeviceModel.of(info, records), max(capacities) or None, source)


def _operations(info: DeviceInfo) -> Mapping[str, tuple[str, ...]]:
    if info.runs_ptx:
        return _WITH_PTX
    return _WITHOUT_PTX | ({} if info.kind == "CPU" else {"fp32": ("fma.f32", "fma.f32x8"), "fp64": ("fma.f64",)})


def _measured_rows(records: Sequence[Record]) -> Iterable[Row]:
    return (row for record in records for rows in record.tables.values() for row in rows if row.get("status") == "ok")


def _is_complete(ceilings: Ceilings) -> bool:
    return ceilings.rates.keys() >= {"dram", "fp32", *(("shared", "l2") if ceilings.model.info.runs_ptx else ())}


def _is_of(record: Record, info: DeviceInfo) -> bool:
    device = record.provenance.get("device", {})
    return all(device.get(key) == getattr(info, key) for key in ("api", "name", "driver", "compute_units"))


def _cache_key(info: DeviceInfo) -> str:
    identity = (_METHOD, info.api, info.name, info.driver, info.uuid, info.compute_units)
    return hashlib.sha256(repr(identity).encode()).hexdigest()[:16]


def _described(path: Path) -> str:
    return f"micro's kernels, cached as {path.name}"


def _measure(task: Task) -> Record:
    """With the device's own defaults, as every later profile will use the result."""
    # Imported here: most profiles do without.
    from warplab.experiments.micro.ceilings import measure_ceilings

    info = task.device
    own = replace(task, preset=default_preset(info), settings=default_settings(info, "quick"), compiler_options=())
    operations = [operation for names in _operations(info).values() for operation in names]
    note_stage("measuring the device's ceilings")
    tables = run_apart(measure_ceilings, own, operations) or measure_ceilings(own, operations)
    return Record("micro", "ceilings", tables, provenance={"device": asdict(info)})
