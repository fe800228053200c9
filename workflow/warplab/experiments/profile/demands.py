"""The time that a kernel's counts need of each resource, and its place under the roof. Times are in ns."""

from collections.abc import Mapping
from typing import NamedTuple

from warplab.experiments.profile.totals import OPERATIONS, PASS_BYTES, TENSOR_OPERATIONS, Totals
from warplab.instrument.accesses.footprint import SECTOR_BYTES
from warplab.results.records import Row

# Each pipe of costs.py: the ceiling that gives its rate, and the operations in each instruction there.
_PIPES = {"all": ("fp32", 2), "integer": ("logic", 1), "special": ("special", 1), "double": ("fp64", 2)}
_PIPE_NAMES = {"all": "instruction issue", "integer": "integer logic", "special": "special functions", "double": "fp64"}
# With this share of the footprint unused, or of the passes in conflict, a resource's time is put down to that fault.
_FAULTY_SHARE = 0.3
# Most kernels have some integer arithmetic for their addresses, which is not what they are for.
_INTEGERS_PER_FLOAT = 10
# micro times a CPU's special functions one at a time, but a kernel may have them in vectors as wide as its fma's.
_VECTOR_LANES = 8


class Demand(NamedTuple):
    ns: float
    resource: str


def gpu_demands(totals: Totals, rates: Mapping[str, float], memory: str = "dram") -> dict[str, Demand]:
    """By the bound that each would be. `memory` is the ceiling of the level that holds the footprint."""
    pipes = [
        Demand(totals[f"issue_{pipe}"] * each / rates[name], _PIPE_NAMES[pipe])
        for pipe, (name, each) in _PIPES.items()
        if name in rates
    ]
    pipes += [Demand(totals[kind] / rates[kind], "tensor cores") for kind in TENSOR_OPERATIONS if kind in rates]
    footprint, pass_ns = totals["footprint_bytes"], PASS_BYTES / rates["shared"]
    useful = min(footprint, totals["coalesced_bytes"]) if totals["excess_sectors"] else footprint
    is_wasteful = footprint - useful > _FAULTY_SHARE * footprint
    level = "DRAM" if memory == "dram" else "L2"
    # A sector of its own takes about a cycle of an SM, whether the L2 delivers it or the L1 looks up its line.
    scattered = Demand(SECTOR_BYTES * totals["scattered_sectors"] / rates["l2"], "scattered sectors")
    passes = totals["shared_passes"] + totals["bank_conflicts"]
    has_conflicts = totals["bank_conflicts"] > _FAULTY_SHARE * (totals["shared_phases"] + totals["bank_conflicts"])
    on_chip = pass_ns * (totals["l1_passes"] + (totals["shared_passes"] if has_conflicts else passes))
    return {
        "bandwidth": Demand((useful if is_wasteful else footprint) / rates[memory], level),
        "compute": max(pipes),
        "on_chip": Demand(on_chip, "shared memory" if passes > totals["l1_passes"] else "L1"),
        "uncoalesced": max(scattered, Demand(is_wasteful * footprint / rates[memory], f"partly used {level} sectors")),
        "bank_conflicts": Demand(has_conflicts * passes * pass_ns, "passes of shared memory"),
    }


def source_demands(totals: Totals, rates: Mapping[str, float], is_cpu: bool) -> dict[str, Demand]:
    """On a device whose instructions cannot be seen. A lane of a vector does one operation, or a multiply-add."""
    vectors = sum(totals[kind] / peak(kind, rates) for kind in OPERATIONS if kind != "special")
    special_lanes = _VECTOR_LANES if is_cpu else 1
    special = totals["special"] / (special_lanes * rates["special"]) if "special" in rates else 0
    return {
        "bandwidth": Demand(totals["footprint_bytes"] / rates["dram"], "DRAM"),
        "compute": max(Demand(vectors, "arithmetic"), Demand(special, "special functions")),
    }


def peak(kind: str, rates: Mapping[str, float]) -> float:
    """Where only fp32 was measured, the others follow from the lanes that its vectors have for them."""
    return rates.get(kind) or rates["fp32"] * {"fp16": 2, "fp64": 0.5}.get(kind, 1)


def roofline_columns(totals: Totals, rates: Mapping[str, float], time_ns: float, memory: str) -> Row:
    """Its intensity is of the footprint, which is the least that `memory` can have moved."""
    floats = [kind for kind in ("fp16", "fp32", "fp64", *TENSOR_OPERATIONS) if totals[kind]]
    kind = max(floats, key=lambda kind: totals[kind] / peak(kind, rates), default="integer")
    kind = "integer" if totals["integer"] > _INTEGERS_PER_FLOAT * totals[kind] else kind
    footprint, operations = totals["footprint_bytes"], totals[kind]
    row = {"footprint_gb_s": footprint / time_ns, "requested_gb_s": totals["global_bytes"] / time_ns}
    if not operations or not footprint:
        return row
    roof = min(peak(kind, rates), rates[memory] * operations / footprint)
    return row | {
        "roof_kind": kind,
        "roof_memory": memory,
        "peak_gop_s": peak(kind, rates),
        "intensity": operations / footprint,
        "requested_intensity": operations / totals["global_bytes"],
        "gop_s": operations / time_ns,
        "roof_gop_s": roof,
        "roof_share": operations / time_ns / roof,
    }
