"""`warplab infer`"""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from warplab.cli.options import AsJson
from warplab.cli.output import print_table
from warplab.inference.curves import read_curve
from warplab.inference.levels import CPU_RULES, GPU_RULES, Level, find_levels
from warplab.measure.statistics import Estimate
from warplab.results.records import FORMAT_VERSION
from warplab.results.sizes import unit_of


def infer(
    curve: Annotated[Path, typer.Argument(metavar="CURVE.csv", help="A table with the columns bytes,latency.")],
    as_json: AsJson = False,
    cpu: Annotated[bool, typer.Option("--cpu", help="The curve is a CPU's, whose edges are slow ramps.")] = False,
) -> None:
    """Find the cache levels in a curve of latency against working set."""
    levels = find_levels(*read_curve(curve), CPU_RULES if cpu else GPU_RULES)
    if as_json:
        print(json.dumps({"format_version": FORMAT_VERSION, "status": "ok", "levels": list(map(_as_json, levels))}))
        return
    rows = [[str(number), *_cells(level)] for number, level in enumerate(levels, 1)]
    print_table(["level", "capacity", "latency", "plateau"], rows)
    edge = "half of the loads miss" if cpu else "latency starts to rise"
    print(f"A capacity is where {edge}. Brackets hold intervals.")


def _is_unfinished(level: Level) -> bool:
    return level.capacity_bytes is None and level.first_bytes == level.last_bytes


def _as_json(level: Level) -> dict[str, Any]:
    name = "capacity_bytes"
    capacity = level.capacity_bytes.columns(name) if level.capacity_bytes else {}
    return {
        **{key: round(capacity[key]) if capacity else None for key in (name, f"{name}_low", f"{name}_high")},
        # Undoes the rounding errors of the fit's logarithms.
        **{key: float(f"{value:.12g}") for key, value in level.latency.columns("latency").items()},
        "latency_is_lower_bound": _is_unfinished(level),
        "first_bytes": round(level.first_bytes),
        "last_bytes": round(level.last_bytes),
    }


def _cells(level: Level) -> list[str]:
    if _is_unfinished(level):
        return ["-", f"at least {level.latency.value:.4g}", "not reached"]
    capacity = (
        _with_interval(level.capacity_bytes, *unit_of(level.capacity_bytes.value)) if level.capacity_bytes else "-"
    )
    return [capacity, _with_interval(level.latency), f"{_size(level.first_bytes)} to {_size(level.last_bytes)}"]


def _size(size: float) -> str:
    name, scale = unit_of(size)
    return f"{size / scale:.4g} {name}"


def _with_interval(estimate: Estimate, unit: str = "", scale: int = 1) -> str:
    value, low, high = (f"{number / scale:.4g}" for number in estimate)
    return f"{value} [{low}, {high}] {unit}".rstrip()
