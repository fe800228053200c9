"""Latency against working set, and memory bandwidth."""

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import FixedLocator, FuncFormatter, NullLocator

from warplab.figures.dots import draw_rows, label_axis, rows_figure
from warplab.figures.style import COLOURS, GREY, new_figure


def micro_latency(table: pd.DataFrame) -> Figure:
    figure = new_figure(table, 2.3)
    axes = figure.subplots()
    rows = table[table["status"] == "ok"]
    unit = "cycles" if rows["latency_cycles"].notna().any() else "ns"
    sizes, column = rows["working_set_bytes"].astype(float), f"latency_{unit}"
    if rows.empty:
        axes.text(0.5, 0.5, table["status"].iloc[0], transform=axes.transAxes, ha="center", color=GREY)
    else:
        axes.fill_between(
            sizes, rows[f"{column}_low"], rows[f"{column}_high"], color=COLOURS[0], alpha=0.25, linewidth=0
        )
        axes.plot(sizes, rows[column], "o-", color=COLOURS[0], markersize=2)
        disturbed = rows["throttled"].fillna(False) | rows["shared_device"].fillna(False)
        axes.plot(sizes[disturbed], rows.loc[disturbed, column], "*", color="black", markersize=4, markeredgewidth=0)
        axes.set_xscale("log", base=2)
        axes.set_yscale("log")
        axes.xaxis.set_major_locator(FixedLocator([8**power * 4096 for power in range(-1, 9)]))
        axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: _size_text(value)))
        axes.yaxis.set_major_locator(FixedLocator([step * 10**power for power in range(5) for step in (1, 2, 5)]))
        axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        axes.yaxis.set_minor_locator(NullLocator())
    axes.grid()
    axes.set_ylabel(f"latency of a dependent load ({unit})")
    label_axis(figure, table, "working set (medians with 95% intervals)")
    return figure


def _size_text(nbytes: float) -> str:
    power = min(int(nbytes).bit_length() - 1, 30) // 10
    return f"{nbytes / 1024**power:g} {('B', 'KiB', 'MiB', 'GiB')[power]}"


def micro_bandwidth(table: pd.DataFrame) -> Figure:
    figure = rows_figure(table, extra_rows=2)
    axes = figure.subplots()
    draw_rows(axes, table, "bandwidth_gb_s", {"measured": table}, mean=False)
    for position, value in enumerate(table["bandwidth_gb_s_low"]):
        if pd.notna(value):
            text = f"{table['bandwidth_gb_s'].iloc[position]:,.{0 if value >= 100 else 1}f}"
            axes.annotate(text, (value, position), (-5, 0), textcoords="offset points", ha="right", va="center")
    rated = table["datasheet_gb_s"].max()
    if pd.notna(rated):
        axes.axvline(rated, color="black", linewidth=0.7, linestyle="--")
        axes.set_title(f"datasheet: {rated:,.0f}", loc="right")
    axes.set_xlim(0, axes.get_xlim()[1] * 1.03)
    label_axis(figure, table, "memory bandwidth (GB/s, medians with 95% intervals)")
    return figure
