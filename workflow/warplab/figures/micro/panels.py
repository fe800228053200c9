"""Panels that draw rows of the table `micro_curves`."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FixedLocator, FuncFormatter, MaxNLocator

from warplab.figures.axes import MAX_POWER_TICKS, log_y_axis, power_axis
from warplab.figures.quantities import size_text
from warplab.figures.rows import with_interval
from warplab.figures.style import GREY, PAGE_INCHES, WIDTH_INCHES, keep_rows, new_figure, only_text, series_look

_ROW_INCHES, _FRAME_INCHES = 1.75, 0.45
_MAX_NARROW_TICKS = 3


class Panel(NamedTuple):
    title: str
    x_label: str
    # `{}` is the curve's unit.
    y_label: str
    # By the label of each; a lone curve is labelled by its own series.
    curves: Mapping[str, str]
    log_x: bool = False
    log_y: bool = False
    joined: bool = True


def nothing_measured(table: pd.DataFrame) -> Figure:
    return only_text(table, "not measured: the table says why")


def panel_figure(curves: pd.DataFrame, panels: Sequence[Panel], max_columns: int) -> tuple[Figure, dict[str, Axes]]:
    """Only the panels that have data, and their axes by title."""
    panels = [panel for panel in panels if curves["curve"].isin(panel.curves.values()).any()]
    if not panels:
        return nothing_measured(curves), {}
    columns = min(max_columns, len(panels))
    rows = -(-len(panels) // columns)
    figure = new_figure(curves, _FRAME_INCHES + rows * _ROW_INCHES, PAGE_INCHES if columns > 1 else WIDTH_INCHES)
    by_title = {panel.title: figure.add_subplot(rows, columns, place) for place, panel in enumerate(panels, start=1)}
    for panel in panels:
        _draw(by_title[panel.title], curves, panel, MAX_POWER_TICKS if columns < 3 else _MAX_NARROW_TICKS)
    figure.supxlabel("Medians with 95% intervals", fontsize=7, color=GREY)
    return figure, by_title


def _draw(axes: Axes, curves: pd.DataFrame, panel: Panel, max_ticks: int) -> None:
    rows = curves[curves["curve"].isin(panel.curves.values())]
    keep_rows(axes, rows[["curve", "series", "x", "x_unit", *with_interval("y"), "y_unit"]])
    labels = rows["curve"].map({curve: label for label, curve in panel.curves.items()})
    series = rows.groupby(rows["series"].fillna("") if len(panel.curves) == 1 else labels, sort=False)
    for index, (label, points) in enumerate(series):
        draw_curve(axes, points["x"], points, "y", index, str(label), panel.joined)
    if len(series) > 1:
        axes.legend(
            handlelength=2.4 if panel.joined else 1,
            markerscale=1.3,
            handletextpad=0.4,
            labelspacing=0.15,
            borderaxespad=0.2,
        )
    is_size = rows["x_unit"].iloc[0] == "B"
    if panel.log_x:
        power_axis(axes, rows["x"], is_size, max_ticks)
    elif is_size and rows["x"].max() > 1024:
        ticks = MaxNLocator(4, steps=[1, 2, 4, 5, 10]).tick_values(rows["x"].min() / 1024, rows["x"].max() / 1024)
        axes.xaxis.set_major_locator(FixedLocator([1024 * float(tick) for tick in ticks]))
        axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: size_text(value)))
    if panel.log_y:
        log_y_axis(axes)
    axes.set_title(panel.title)
    axes.set_xlabel(panel.x_label)
    axes.set_ylabel(panel.y_label.format(rows["y_unit"].iloc[0]))
    axes.grid()


def draw_curve(
    axes: Axes, x: pd.Series, rows: pd.DataFrame, column: str, index: int, label: str = "", joined: bool = True
) -> None:
    x = x.astype(float).sort_values()
    rows, look = rows.loc[x.index], series_look(index)
    look["linestyle"] = look["linestyle"] if joined else ""
    colour = look["color"]
    if joined:
        axes.fill_between(x, rows[f"{column}_low"], rows[f"{column}_high"], color=colour, alpha=0.25, linewidth=0)
    else:
        axes.vlines(x, rows[f"{column}_low"], rows[f"{column}_high"], color=colour, linewidth=0.5)
    axes.plot(x, rows[column], markersize=2 if len(x) > 40 else 2.8, mew=0.5, linewidth=0.8, label=label, **look)
