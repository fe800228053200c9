"""Whole-program time against the number of launches."""

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullLocator

from warplab.figures.axes import plain_log_ticks
from warplab.figures.dots import keep_series
from warplab.figures.rows import row_names
from warplab.figures.style import new_figure, only_text, series_look

_MODES = {"generic": series_look(3), "always": series_look(1), "adaptive": series_look(0)}


def specialize_program(table: pd.DataFrame) -> Figure:
    """A row for each workload: the times, and beside them the ratios that a logarithmic axis hides."""
    rows = table[table["status"] == "ok"]
    if rows.empty:
        return only_text(table, "no whole program was timed in this run")
    workloads = rows.groupby(row_names(rows), sort=False)
    figure = new_figure(table, 0.75 + 1.1 * len(workloads))
    grid = figure.subplots(len(workloads), 2, sharex=True, squeeze=False)
    for (times, ratios), (name, own) in zip(grid, workloads, strict=True):
        for mode, look in _MODES.items():
            series = own[own["mode"] == mode]
            keep_series(times, mode, series, "launches", "time_ms", "speedup")
            style = look | {"markersize": 2.4, "linewidth": 0.8, "markevery": 3}
            times.loglog(series["launches"].astype(float), series["time_ms"], label=mode, **style)
            ratios.semilogx(series["launches"].astype(float), series["speedup"], **style)
        times.set_title(str(name), loc="left")
        times.set_ylabel("time (ms)")
        times.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        times.yaxis.set_minor_locator(NullLocator())
        ratios.set_ylabel("speedup")
        ratios.set_ylim(bottom=0)
        for axes in (times, ratios):
            plain_log_ticks(axes, [10**power for power in range(7) if 10**power <= rows["launches"].max()])
            axes.grid()
    for axes in grid[-1]:
        axes.set_xlabel("launches")
    figure.legend(*grid[0][0].get_legend_handles_labels(), loc="outside lower center", ncols=len(_MODES))
    return figure


def at_most_launches(table: pd.DataFrame, mode: str | None = None) -> pd.DataFrame:
    """The last row of each program that was measured, or of those of one mode."""
    rows = table[table["status"] == "ok"].drop_duplicates(["workload", "point", "mode"], keep="last")
    return rows if mode is None else rows[rows["mode"] == mode]


def program_headline(rows: pd.DataFrame) -> str:
    """Of rows that were measured."""
    adaptive, last = rows[rows["mode"] == "adaptive"], at_most_launches(rows, "adaptive")
    speedups = ", ".join(
        f"{row.speedup:.2f}x after {row.launches} launches of {row.workload}" for row in last.itertuples()
    )
    judged = adaptive["meets_target"].dropna()
    verdict = f"; on target at {judged.sum()} of {len(judged)} launch counts" if len(judged) else ""
    return f"adaptive launcher {speedups}{verdict}"
