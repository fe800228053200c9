"""The instruction table, as a figure in two halves."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from warplab.figures.micro.panels import nothing_measured
from warplab.figures.names import short_name
from warplab.figures.quantities import number_text
from warplab.figures.style import GREY, PAGE_INCHES, new_figure

_ROW_INCHES, _FRAME_INCHES = 0.125, 0.75
_NAME_INCHES = 0.95
_HEADINGS = {
    "latency_cycles": "latency\n(cycles)",
    "latency_ns": "latency\n(ns)",
    "results_per_cycle": "results per\ncycle and SM",
    "throughput_gop_s": "device\n(Gop/s)",
}
_RIGHT_EDGES = {2: (0.65, 1.0), 4: (0.42, 0.57, 0.82, 1.0)}


def micro_instructions(table: pd.DataFrame) -> Figure:
    rows = table[table["status"] == "ok"]
    if rows.empty:
        return nothing_measured(table)
    columns = [column for column in _HEADINGS if rows[column].notna().any()]
    lines: list[list[str]] = []
    for family, own in rows.groupby("family", sort=False):
        lines.append([str(family)])
        for row in own.to_dict("records"):
            lines.append(
                [short_name(row["operation"], _NAME_INCHES), *(number_text(row[column]) for column in columns)]
            )
    breaks = [place for place, line in enumerate(lines) if len(line) == 1][1:] or [len(lines)]
    half = min(breaks, key=lambda place: abs(2 * place - len(lines)))
    height = max(half, len(lines) - half)
    figure = new_figure(table, _FRAME_INCHES + _ROW_INCHES * height, PAGE_INCHES)
    for axes, part in zip(
        figure.subplots(1, 2, gridspec_kw={"wspace": 0.08}), (lines[:half], lines[half:]), strict=True
    ):
        _draw(axes, [_HEADINGS[column] for column in columns], part, height)
    missing = f"; {len(table) - len(rows)} not measured, as the table says" if len(rows) < len(table) else ""
    figure.supxlabel(f"Medians of {len(rows)} operations{missing}", fontsize=7, color=GREY)
    return figure


def _draw(axes: Axes, headings: list[str], lines: list[list[str]], height: int) -> None:
    edges = _RIGHT_EDGES[len(headings)]
    axes.set_axis_off()
    axes.set_xlim(0, 1)
    axes.set_ylim(height - 0.4, -2.7)
    axes.axhline(-0.6, color="black", linewidth=0.6)
    for edge, heading in zip(edges, headings, strict=True):
        axes.text(edge, -0.8, heading, ha="right", va="bottom")
    for place, (name, *numbers) in enumerate(lines):
        axes.text(0.02 * bool(numbers), place, name, va="center", fontweight="normal" if numbers else "bold")
        for edge, number in zip(edges, numbers, strict=False):
            axes.text(edge, place, number, ha="right", va="center")
        if numbers and place % 2:
            axes.axhspan(place - 0.55, place + 0.45, color="#f0f0f0", linewidth=0)
