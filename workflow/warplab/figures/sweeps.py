"""An experiment's main figure against the swept params: a panel for each swept workload."""

import textwrap

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullLocator, StrMethodFormatter

from warplab.figures.dots import plain_log_ticks
from warplab.figures.style import COLOURS, GREY, MARKERS, new_figure

_PANEL_INCHES = 1.6
_MAX_TICKS = 6
# Values that span this factor get a logarithmic axis.
_LOG_SPAN = 8
_MEASURES = {"run": ("time_us", "time (us)"), "trace": ("slowdown", "slowdown")}
_MEASURES["profile"] = _MEASURES["run"]


def sweep_figure(experiment: str, table: pd.DataFrame) -> Figure:
    column, label = _MEASURES.get(experiment, ("speedup", "speedup of the best variant"))
    swept = table[table["point"].notna()]
    figure = new_figure(table, 0.3 + _PANEL_INCHES * swept["workload"].nunique())
    panels = figure.subplots(swept["workload"].nunique(), squeeze=False)[:, 0]
    for axes, (workload, rows) in zip(panels, swept.groupby("workload", sort=False), strict=True):
        params = [name for name in rows.columns if name.startswith("param_") and rows[name].notna().any()]
        rows = rows[rows["status"] == "ok"]
        if "best" in rows:
            rows = rows[rows["best"] & (rows["role"] == "rewritten")]
        _draw_panel(axes, rows, sorted(params, key=lambda name: -rows[name].nunique()), column)
        axes.set_title(textwrap.shorten(str(workload), 50), loc="left")
        axes.set_ylabel(label)
    return figure


def _draw_panel(axes: Axes, rows: pd.DataFrame, params: list[str], column: str) -> None:
    """The param with the most values is the axis, and each combination of the others is a line."""
    along, *others = params
    axes.set_xlabel(f"{along.removeprefix('param_')} (medians with 95% intervals)")
    axes.grid()
    if rows.empty:
        axes.text(0.5, 0.5, "nothing measured", transform=axes.transAxes, ha="center", color=GREY)
        return
    for index, (values, line) in enumerate(rows.groupby(others) if others else [((), rows)]):
        line = line.sort_values(along)
        name = ", ".join(f"{key.removeprefix('param_')}={value:g}" for key, value in zip(others, values, strict=True))
        arms = [line[column] - line[f"{column}_low"], line[f"{column}_high"] - line[column]]
        look = {
            "color": COLOURS[index % len(COLOURS)],
            "marker": MARKERS[(index + index // len(COLOURS)) % len(MARKERS)],
        }
        axes.errorbar(line[along], line[column], yerr=arms, elinewidth=0.7, label=name, **look)  # type: ignore[arg-type]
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
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1), borderaxespad=0.2, handlelength=1.2)
