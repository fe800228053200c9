"""An experiment's main figure against the swept params: a panel for each swept workload."""

from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullLocator, StrMethodFormatter

from warplab.figures.axes import plain_log_ticks
from warplab.figures.catalog import SWEPT
from warplab.figures.dots import keep_series
from warplab.figures.names import short_name, short_names
from warplab.figures.rows import interval_arms, with_interval
from warplab.figures.style import GREY, PAGE_INCHES, WIDTH_INCHES, add_note, new_figure, series_look

_PANEL_INCHES = 1.5
# What one column and one page hold, and the lines that a panel's legend has room for.
_COLUMN_PANELS, _MAX_PANELS, _MAX_LINES = 3, 10, 8
_MAX_TICKS = 6
# Values that span this factor get a logarithmic axis.
_LOG_SPAN = 8


def sweep_figure(experiment: str, table: pd.DataFrame) -> Figure:
    column, label = SWEPT[experiment]
    swept = table[table["point"].notna()]
    workloads = list(swept.groupby("workload", sort=False))[:_MAX_PANELS]
    across = 1 + (len(workloads) > _COLUMN_PANELS)
    down = -(-len(workloads) // across)
    figure = new_figure(table, 0.35 + _PANEL_INCHES * down, PAGE_INCHES if across > 1 else WIDTH_INCHES)
    if (count := swept["workload"].nunique()) > len(workloads):
        add_note(figure, f"The first {len(workloads)} of {count} swept workloads.")
    titles = short_names((str(name) for name, _ in workloads), 2.4)
    for place, (title, (_, rows)) in enumerate(zip(titles, workloads, strict=True), 1):
        axes = figure.add_subplot(down, across, place)
        params = [name for name in rows.columns if name.startswith("param_") and rows[name].notna().any()]
        rows = rows[rows["status"] == "ok"]
        if "best" in rows:
            rows = rows[rows["best"] & (rows["role"] == "rewritten")]
        _draw_panel(axes, rows, sorted(params, key=lambda name: -rows[name].nunique()), column)
        axes.set_title(title, loc="left")
        axes.set_ylabel(label)
    return figure


def _draw_panel(axes: Axes, rows: pd.DataFrame, params: list[str], column: str) -> None:
    """The param with the most values is the axis, and each combination of the others is a line."""
    along, *others = params
    axes.set_xlabel(short_name(along.removeprefix("param_")))
    axes.grid()
    if rows.empty:
        axes.text(0.5, 0.5, "nothing measured", transform=axes.transAxes, ha="center", color=GREY)
        return
    lines = {_line_name(others, values): own for values, own in (rows.groupby(others) if others else [((), rows)])}
    if len(lines) > _MAX_LINES:
        add_note(axes, f"A panel shows at most {_MAX_LINES} combinations of the other params.")
    for index, (name, label) in enumerate(zip(list(lines)[:_MAX_LINES], short_names(lines, 1.0), strict=False)):
        line = lines[name].sort_values(along)
        keep_series(axes, name, line, *params, *with_interval(column))
        arms = interval_arms(line, column)
        axes.errorbar(line[along], line[column], yerr=arms, elinewidth=0.7, label=label, **series_look(index))
    ticks = sorted(set(rows[along]))
    if ticks[0] > 0 and ticks[-1] >= _LOG_SPAN * ticks[0]:
        axes.set_xscale("log")
    plain_log_ticks(axes, ticks[:: -(-len(ticks) // _MAX_TICKS)])
    if column != "time_us":
        axes.axhline(1.0, color="black", linewidth=0.7)
    elif rows[column].max() >= _LOG_SPAN * rows[column].min():
        axes.set_yscale("log")
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 3)))
        axes.yaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
        axes.yaxis.set_minor_locator(NullLocator())
    if others:
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1), borderaxespad=0.2, labelspacing=0.15)


def _line_name(params: list[str], values: Any) -> str:
    return ", ".join(f"{key.removeprefix('param_')}={value:g}" for key, value in zip(params, values, strict=True))
