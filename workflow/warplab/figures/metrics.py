"""The headline results. Each line here becomes LaTeX macros, and rows of `warplab compare`."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import NamedTuple

import pandas as pd

from warplab.figures.fuse.rows import best, best_without_prefetching, memory_with_compute, of_strategy
from warplab.figures.quantities import MICROSECONDS, TIMES
from warplab.figures.rows import row_names
from warplab.figures.specialize import best_on_own_grid, best_variant
from warplab.figures.specialize_program import at_most_launches
from warplab.results.variants import SPECIALIZED

# The standard deviation, as a share, of the difference between two runs, beyond what their intervals allow.
# Each is about a third of the largest difference between recordings on several H100 cards; docs/publishing.md has them.
TIME, SPEEDUP, SLOWDOWN, BANDWIDTH = 0.016, 0.012, 0.03, 0.007
# Now and then a search ends on another candidate, or an edge on another point of its curve.
FUSION = MODEL = 0.03
# For counts, which no run may change.
EXACT = 0.0

Rows = Callable[[pd.DataFrame], pd.DataFrame]


class Metric(NamedTuple):
    # In words. A `{column}` in it makes a result for each value of that column.
    name: str
    table: str
    column: str
    # None for a result that `compare` leaves out: one of the host, or one that follows from others.
    spread: float | None
    rows: Rows = lambda table: table
    # A `{column}` is filled in here too.
    unit: str = TIMES
    # Whether a result has a row for each workload and is their geometric mean, or is a single row.
    is_mean: bool = True


def _where(query: str) -> Rows:
    return lambda table: table[table.eval(query, engine="python").fillna(False).astype(bool)]  # type: ignore[union-attr]


_single = partial(Metric, is_mean=False)
_model = partial(_single, "micro {component} {quantity}", "micro_model", "value", unit="{unit}")
_operation = partial(_single, table="micro_instructions", spread=MODEL)
_specialized = partial(best, form=SPECIALIZED)
_hfuse = partial(of_strategy, strategy="hfuse")
_adaptive = partial(at_most_launches, mode="adaptive")

METRICS = (
    Metric("run time", "run", "time_us", TIME, unit=MICROSECONDS),
    Metric("run self ratio", "run", "self_ratio", None),
    _model(MODEL, _where("workload != 'overheads'")),
    _model(None, _where("workload == 'overheads'")),
    _single("micro {workload} bandwidth", "micro_bandwidth", "bandwidth_gb_s", BANDWIDTH, unit="GB/s"),
    _operation("micro {operation} cycles", column="latency_cycles", unit="cycles"),
    _operation("micro {operation} rate", column="throughput_gop_s", unit="Gop/s"),
    Metric("specialize speedup", "specialize", "speedup", SPEEDUP, best_variant),
    Metric("specialize without coarsening", "specialize", "speedup", SPEEDUP, best_on_own_grid),
    Metric("specialize over restrict", "specialize", "over_restrict", SPEEDUP, best_variant),
    Metric("specialize compile time", "specialize", "compile_cold_ms", None, best_variant, "ms"),
    Metric("specialize program speedup", "specialize_program", "speedup", None, _adaptive),
    Metric("fuse speedup", "fuse", "speedup", FUSION, best),
    Metric("fuse with fallback", "fuse", "with_fallback", None, best),
    Metric("fuse without prefetching", "fuse", "with_fallback", FUSION, best_without_prefetching),
    Metric("fuse over controls", "fuse", "over_controls", FUSION, best),
    Metric("fuse memory with compute", "fuse", "speedup", None, memory_with_compute),
    Metric("fuse HFuse", "fuse", "speedup", FUSION, _hfuse),
    Metric("fuse HFuse with fallback", "fuse", "with_fallback", None, _hfuse),
    Metric("fuse specialized", "fuse", "with_fallback", None, _specialized),
    Metric("fuse combined", "fuse", "combined_speedup", FUSION, _specialized),
    Metric("trace slowdown", "trace", "slowdown", SLOWDOWN),
    Metric("trace {mode} {design}", "trace_modes", "slowdown", SLOWDOWN),
    Metric("trace {mode} {design} end to end", "trace_modes", "end_to_end", None),
    Metric("profile time", "profile", "time_us", TIME, unit=MICROSECONDS),
    Metric("profile roof share", "profile_kernels", "roof_share", None, _where("roof_share > 0"), ""),
    Metric("check {tool} {mode}", "check_costs", "slowdown", SLOWDOWN),
    _single("check {workload} errors", "check", "errors", EXACT, unit=""),
)
# Whole numbers, by their name: a table, and what to count in it.
COUNTS: dict[str, tuple[str, Callable[[pd.DataFrame], int]]] = {
    "run workloads": ("run", lambda table: table["workload"].nunique()),
    "run matched": ("run", lambda table: _where("reference == 'matched'")(table)["workload"].nunique()),
    "micro values": ("micro_model", lambda table: table["status"].eq("ok").sum()),
    "micro operations": ("micro_instructions", lambda table: table["status"].eq("ok").sum()),
    "fuse pairs": ("fuse", lambda table: table["workload"].nunique()),
    "trace events lost": ("trace_modes", lambda table: table["events_lost"].sum()),
    "profile workloads": ("profile", lambda table: table["workload"].nunique()),
    "check errors": ("check", lambda table: table["errors"].sum()),
    "check warnings": ("check", lambda table: table["warnings"].sum()),
    "check faults": ("check_faults", lambda table: table["tool"].eq("warplab").sum()),
    "check faults found": ("check_faults", lambda table: table.loc[table["tool"] == "warplab", "found_at_line"].sum()),
}
METRIC_TABLES = tuple(dict.fromkeys([*(metric.table for metric in METRICS), *(own for own, _ in COUNTS.values())]))
_COLUMNS = ["result", "table", "item", "workload", "value", "low", "high", "unit", "spread", "is_mean", "status"]


def metric_rows(tables: Mapping[str, pd.DataFrame], metrics: Iterable[Metric] = METRICS) -> pd.DataFrame:
    """A row for each result and `item`, which is a workload at one point. Only `ok` rows have a value."""
    found = []
    for metric in metrics:
        rows = metric.rows(tables[metric.table]) if len(tables.get(metric.table, ())) else pd.DataFrame()
        for row, item in zip(rows.to_dict("records"), row_names(rows) if len(rows) else (), strict=True):
            status, value = row.get("status", "ok"), row[metric.column]
            if status == "ok" and pd.isna(value):
                continue
            ends = (row.get(f"{metric.column}_{end}") for end in ("low", "high"))
            numbers = [value, *(value if pd.isna(end) else end for end in ends)] if status == "ok" else [None] * 3
            words = {column: "" if pd.isna(cell) else cell for column, cell in row.items()}
            name, unit = metric.name.format_map(words).strip(), metric.unit.format_map(words)
            described = [unit, metric.spread, metric.is_mean, status]
            found.append([name, metric.table, item, row["workload"], *numbers, *described])
    numeric = dict.fromkeys(("value", "low", "high", "spread"), float)
    return pd.DataFrame(found, columns=_COLUMNS).astype({**numeric, "is_mean": bool})
