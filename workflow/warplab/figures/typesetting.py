"""Which rows and columns of a table a paper has room for."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import pandas as pd

from warplab.figures.booktabs import booktabs
from warplab.figures.fuse.rows import best
from warplab.figures.metrics import Rows
from warplab.figures.names import short_names
from warplab.figures.quantities import MICROSECONDS, quantity_text
from warplab.figures.rows import MEAN_LABEL, mean_of_workloads, row_marks, row_names
from warplab.figures.specialize import best_variant
from warplab.figures.specialize_program import at_most_launches
from warplab.figures.style import device_caption
from warplab.figures.trace import design_means

_NONE = "\N{EN DASH}"
_INTERVALS = "Brackets hold 95% intervals."
# A cell's text is shortened to this, as measured in the figures' font, which is wider than a paper's.
_TEXT_INCHES = {False: 1.3, True: 2.0}


class Layout(NamedTuple):
    caption: str
    # Headings by column. With a final `~`, a column shows its interval.
    columns: Mapping[str, str]
    # None for all rows. Otherwise a workload of which it picks none still gets a line, with its status.
    rows: Rows | None = None
    # Columns of ratios, which get a last row with their geometric mean.
    means: tuple[str, ...] = ()
    wide: bool = False


def _model_values(table: pd.DataFrame) -> pd.DataFrame:
    rows = table[table["status"] == "ok"]
    texts = [
        finding if pd.isna(value) else quantity_text(value, unit)
        for value, unit, finding in rows[["value", "unit", "finding"]].itertuples(index=False)
    ]
    return rows.assign(text=pd.Series(texts, rows.index, "string"))


LAYOUTS = {
    "run": Layout(
        f"Median time of each unmodified kernel, and its ratio to a second build of itself. {_INTERVALS}",
        {"workload": "Workload", "time_us~": f"Time ({MICROSECONDS})", "self_ratio": "Ratio"},
    ),
    "micro_model": Layout(
        "The device as the microbenchmarks find it.",
        {"component": "Component", "quantity": "Quantity", "text": "Value"},
        _model_values,
        wide=True,
    ),
    "micro_bandwidth": Layout(
        f"Median memory bandwidth. {_INTERVALS}",
        {"workload": "Kernel", "bandwidth_gb_s~": "GB/s", "datasheet_gb_s": "Datasheet"},
    ),
    "micro_instructions": Layout(
        "Median latency and throughput of each operation.",
        {"operation": "Operation", "latency_cycles": "Cycles", "latency_ns": "ns", "throughput_gop_s": "Gop/s"},
    ),
    "specialize": Layout(
        f"The best variant compiled for each launch, and its speedup over the original. {_INTERVALS}",
        {"workload": "Workload", "variant": "Variant", "speedup~": "Speedup", "over_restrict": "Over restrict"}
        | {
            "time_us": f"Time ({MICROSECONDS})",
            "compile_cold_ms": "Compiling (ms)",
            "break_even_cold": "Launches to pay",
        },
        best_variant,
        ("speedup", "over_restrict"),
        wide=True,
    ),
    "specialize_program": Layout(
        "Whole programs at their most launches, compiling included.",
        {"workload": "Workload", "mode": "Mode", "launches": "Launches", "time_ms": "ms", "speedup": "Speedup"},
        at_most_launches,
    ),
    "fuse": Layout(
        f"The best fusion of each pair, and its speedup over the best unfused baseline. {_INTERVALS}",
        {"workload": "Kernels", "strategy": "Strategy", "speedup~": "Speedup", "with_fallback": "With fallback"}
        | {"over_controls": "Over controls", "ceiling": "Ceiling"},
        best,
        ("speedup", "with_fallback", "over_controls", "ceiling"),
        wide=True,
    ),
    "fuse_alone": Layout(
        "Each kernel of the fusions alone, and what bounds its time.",
        {"workload": "Workload", "bound": "Bound", "time_us": f"Time ({MICROSECONDS})"},
    ),
    "trace": Layout(
        f"Slowdown from exact counts of basic blocks. {_INTERVALS}",
        {"workload": "Workload", "basic_blocks": "Blocks", "slowdown~": "Slowdown"},
        means=("slowdown",),
    ),
    "trace_modes": Layout(
        "Kernel slowdown of each design of tracing, and its cost end to end over one untraced launch.",
        {"design": "Design", "workloads": "Workloads", "slowdown": "Geometric mean", "mean": "Mean"}
        | {"median": "Median", "end_to_end": "End to end", "events_lost": "Events lost"},
        design_means,
        wide=True,
    ),
    "profile": Layout(
        "What bounds each workload's main kernel, and the workload's median time.",
        {"workload": "Workload", "bound": "Bound", "time_us": f"Time ({MICROSECONDS})"},
    ),
    "check": Layout(
        "What checking found in each kernel.", {"workload": "Workload", "errors": "Errors", "warnings": "Warnings"}
    ),
}


def typeset(name: str, table: pd.DataFrame, folder_key: str) -> str:
    layout = LAYOUTS[name]
    rows = _shown_rows(layout, table)
    names = [column.removesuffix("~") for column in layout.columns]
    cells = [_cells(rows, column, _TEXT_INCHES[layout.wide]) for column in layout.columns]
    lines = [list(line) for line in zip(*cells, strict=True)]
    notes: dict[str, str] = {}
    for place, line in enumerate(lines):
        row = rows.iloc[[place]]
        notes |= (marks := row_marks(row))
        line[0] += "".join(f" {mark}" for mark in marks)
        if "status" in row and (status := row["status"].iloc[0]) != "ok" and line[-1] == _NONE:
            line[1:] = [status, *[_NONE] * (len(line) - 2)]
    last = [MEAN_LABEL, *(_mean(rows, own) if own in layout.means else "" for own in names[1:])]
    caption = [layout.caption, f"{device_caption(table)}.", *(f"{mark} {text}." for mark, text in notes.items())]
    alignment = "".join("r" if pd.api.types.is_numeric_dtype(rows[own]) else "l" for own in names)
    heading, label = list(layout.columns.values()), f"tab:{folder_key}:{name}"
    return booktabs(" ".join(caption), label, alignment, heading, lines, last if layout.means else (), layout.wide)


def _shown_rows(layout: Layout, table: pd.DataFrame) -> pd.DataFrame:
    rows = layout.rows(table) if layout.rows else table
    if "workload" not in layout.columns:
        return rows[rows[next(iter(layout.columns))].notna()]
    names = row_names(table)
    lacking = table[~names.isin(row_names(rows)) & ~names.duplicated(keep="last") & table["status"].ne("ok")]
    return pd.concat([rows, lacking]).sort_index() if len(lacking) else rows


def _cells(rows: pd.DataFrame, column: str, inches: float) -> list[str]:
    name = column.removesuffix("~")
    if not pd.api.types.is_numeric_dtype(rows[name]):
        return short_names((row_names(rows) if name == "workload" else rows[name]).fillna(_NONE), inches)
    if name == column:
        return [_number(value, value) for value in rows[name].astype(object)]
    return [
        _number(value, value) + (f" [{_number(low, value)}, {_number(high, value)}]" if pd.notna(low) else "")
        for value, low, high in rows[[name, f"{name}_low", f"{name}_high"]].itertuples(index=False)
    ]


def _number(value: Any, like: Any) -> str:
    """With as many decimals as suit `like`."""
    if pd.isna(value):
        return _NONE
    decimals = 0 if isinstance(like, int) or like >= 1000 else 1 if like >= 100 else 2 if like >= 10 else 3
    return f"{value:,.{decimals}f}"


def _mean(rows: pd.DataFrame, column: str) -> str:
    measured = rows[rows["status"].eq("ok") & rows[column].notna()]
    return _number(mean := mean_of_workloads(measured, column), mean) if len(measured) else _NONE
