"""Latency against working set on every path to memory, and memory bandwidth."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from warplab.figures.axes import log_y_axis, power_axis
from warplab.figures.dots import draw_rows, label_axis, rows_figure
from warplab.figures.micro.model import Model
from warplab.figures.micro.panels import Panel, draw_curve, nothing_measured, panel_figure
from warplab.figures.quantities import size_text
from warplab.figures.rows import with_interval
from warplab.figures.style import COLOURS, keep_rows, new_figure

_LOAD = "latency of a load ({})"
_DATA_PATHS = {"global": "latency", "read-only": "read-only latency", "texture": "texture latency"}
_PATHS = [
    Panel("Data paths", "working set", _LOAD, _DATA_PATHS, log_x=True, log_y=True),
    Panel("Constant memory", "working set", _LOAD, {"": "constant latency"}, log_x=True),
    Panel("Instruction caches", "length of the loop", "{} per instruction", {"": "instruction latency"}, log_x=True),
    Panel("TLBs", "span of a fixed number of lines", _LOAD, {"": "TLB latency"}, log_x=True),
]
_FIRST_LEVELS = ("L1", "read-only L1", "texture L1", "constant L1")


def micro_latency(table: pd.DataFrame, model_table: pd.DataFrame) -> Figure:
    rows, model = table[table["status"] == "ok"], Model(model_table)
    if rows.empty:
        return nothing_measured(table)
    figure = new_figure(table, 2.5)
    axes = figure.subplots()
    unit = "cycles" if rows["latency_cycles"].notna().any() else "ns"
    sizes, column = rows["working_set_bytes"].astype(float), f"latency_{unit}"
    draw_curve(axes, sizes, rows, column, 0)
    keep_rows(axes, rows[["working_set_bytes", *with_interval(column)]].assign(series="curve"))
    disturbed = rows["throttled"].fillna(False) | rows["shared_device"].fillna(False)
    axes.plot(sizes[disturbed], rows.loc[disturbed, column], "*", color="black", markersize=4, markeredgewidth=0)
    power_axis(axes, sizes, is_size=True)
    log_y_axis(axes)
    axes.margins(y=0.1)
    axes.grid()
    lines = []
    for name in model.levels("latency"):
        latency, capacity = model.value(name, "latency"), model.value(name, "capacity")
        assert latency is not None
        keep_rows(axes, pd.DataFrame({"series": [name], "working_set_bytes": capacity, column: latency}))
        end = (capacity or sizes.max(), latency)
        # A CPU's capacity is halfway up its ramp, so the ring is to the right of the curve.
        if capacity and rows["device_kind"].iloc[0] == "CPU":
            axes.annotate(name, end, (5, 0), textcoords="offset points", va="center")
        else:
            axes.annotate(name, end, (-3 if capacity else 0, 3), textcoords="offset points", ha="right", va="bottom")
        if capacity:
            axes.plot(*end, "o", markersize=5, markerfacecolor="none", markeredgecolor=COLOURS[1])
        lines.append(f"{name}: " + ", ".join(filter(None, (model.text(name, "capacity"), model.text(name, "latency")))))
    backing = {"facecolor": "white", "linewidth": 0, "pad": 1}
    axes.text(1, 0.03, "\n".join(lines[::-1]), transform=axes.transAxes, ha="right", va="bottom", bbox=backing)
    axes.set_ylabel(f"latency of a dependent load ({unit})")
    label_axis(figure, table, "working set (medians with 95% intervals; rings: capacities)")
    return figure


def _mark_edges(axes: Axes, model: Model, curve: str, quantity: str) -> None:
    for name in model.levels(curve):
        if edge := model.value(name, quantity):
            keep_rows(axes, pd.DataFrame({"curve": [curve], "series": f"{name} {quantity}", "x": edge, "x_unit": "B"}))
            axes.axvline(edge, color=COLOURS[1], linewidth=0.6, linestyle="--")
            place = {"xycoords": axes.get_xaxis_transform(), "textcoords": "offset points"}
            axes.annotate(size_text(edge), (edge, 1), (-2, 0), ha="right", va="top", rotation=90, **place)  # type: ignore[arg-type]


def micro_paths(curves: pd.DataFrame, model_table: pd.DataFrame) -> Figure:
    figure, by_title = panel_figure(curves, _PATHS, max_columns=2)
    for panel in _PATHS[1:]:
        if panel.title in by_title:
            quantity = "reach" if panel.title == "TLBs" else "capacity"
            _mark_edges(by_title[panel.title], Model(model_table), panel.curves[""], quantity)
    return figure


def micro_strides(curves: pd.DataFrame) -> Figure:
    panels = [Panel(f"{name}, by stride", "span", _LOAD, {"": f"{name} strides"}) for name in _FIRST_LEVELS]
    return panel_figure(curves, panels, max_columns=2)[0]


def micro_bandwidth(table: pd.DataFrame) -> Figure:
    if table.empty:
        return nothing_measured(table)
    figure = rows_figure(table, extra_rows=2)
    axes = figure.subplots()
    draw_rows(axes, table, "bandwidth_gb_s", {"measured": table}, mean=False)
    for position, value in enumerate(table["bandwidth_gb_s"]):
        if pd.notna(value):
            text = f"{value:,.{0 if value >= 100 else 1}f}"
            axes.text(1.01, position, text, transform=axes.get_yaxis_transform(), va="center")
    rated = table["datasheet_gb_s"].max()
    if pd.notna(rated):
        axes.axvline(rated, color="black", linewidth=0.7, linestyle="--")
        keep_rows(axes, pd.DataFrame({"series": ["datasheet"], "bandwidth_gb_s": rated}))
        axes.set_title(f"datasheet: {rated:,.0f}", loc="right")
    axes.set_xlim(0, axes.get_xlim()[1] * 1.03)
    label_axis(figure, table, "memory bandwidth (GB/s, medians with 95% intervals)")
    return figure
