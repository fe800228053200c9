"""A row for each workload, with a dot and its 95% interval for each series."""

import textwrap
from collections.abc import Mapping

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from warplab.figures.axes import name_rows, ratio_axis
from warplab.figures.names import LABEL_INCHES, short_names
from warplab.figures.quantities import TIMES
from warplab.figures.rows import (
    MEAN_LABEL,
    distinct_row_names,
    interval_arms,
    mean_of_workloads,
    row_marks,
    row_names,
    with_interval,
)
from warplab.figures.style import (
    COLOURS,
    GREY,
    MARKERS,
    MAX_HEIGHT_INCHES,
    WIDTH_INCHES,
    add_note,
    keep_rows,
    new_figure,
)

ROW_INCHES = 0.135
# Rows shrink to this so that a figure fits the page; their labels need it.
_MIN_ROW_INCHES = 0.102
_FRAME_INCHES = 0.95
_MARK_INCHES = 0.08
_LEGEND_COLUMNS = 3


def rows_figure(table: pd.DataFrame, extra_rows: int = 0, width_inches: float = WIDTH_INCHES) -> Figure:
    frame_inches = _FRAME_INCHES + ROW_INCHES * extra_rows + _MIN_ROW_INCHES * len(row_marks(table))
    return new_figure(table, rows_height(row_names(table).nunique(), frame_inches), width_inches)


def rows_height(rows: int, frame_inches: float) -> float:
    return max(min(frame_inches + ROW_INCHES * rows, MAX_HEIGHT_INCHES), frame_inches + _MIN_ROW_INCHES * rows)


def keep_series(axes: Axes, series: str, rows: pd.DataFrame, *columns: str) -> None:
    """For the figure's CSV."""
    keep_rows(axes, rows[["workload", "point", *columns]].assign(series=series))


def keep_mean(axes: Axes, series: str, column: str, mean: float) -> None:
    keep_rows(axes, pd.DataFrame({"workload": [MEAN_LABEL], "series": series, column: mean}))


def draw_rows(axes: Axes, table: pd.DataFrame, column: str, series: Mapping[str, pd.DataFrame], mean: bool) -> None:
    """`table` gives the rows. A row with no dot shows its status instead."""
    names = distinct_row_names(table)
    drawn: set[str] = set()
    means = []
    for index, (label, rows) in enumerate(series.items()):
        rows = rows[rows["status"] == "ok"]
        drawn.update(row_names(rows))
        keep_series(axes, label, rows, *with_interval(column))
        offset = (index - (len(series) - 1) / 2) * min(0.22, 0.7 / len(series))
        positions = [names.index(name) + offset for name in row_names(rows)]
        arms = interval_arms(rows, column)
        colour, marker = COLOURS[index], MARKERS[index]
        axes.errorbar(rows[column], positions, xerr=arms, fmt=marker, color=colour, elinewidth=0.7, label=label)
        if mean and len(rows):
            value = mean_of_workloads(rows, column)
            axes.plot(value, len(names) + offset, marker, color=colour)
            keep_mean(axes, label, column, value)
            share = f"{rows['workload'].nunique()} of {table['workload'].nunique()}"
            means.append(f"{label} " * (len(series) > 1) + f"{value:.2f}{TIMES} ({share})")
    if means:
        add_note(axes, f"Geometric mean: {', '.join(means)}.")
    by_name = dict(list(table.groupby(row_names(table), sort=False)))
    for name in (name for name in names if name not in drawn):
        status = by_name[name]["status"].iloc[-1]
        keep_rows(axes, by_name[name][["workload", "point", "status"]].tail(1))
        look = {"va": "center", "color": GREY, "bbox": {"facecolor": "white", "linewidth": 0, "pad": 0}}
        axes.text(0.02, names.index(name), status, look, transform=axes.get_yaxis_transform())
    name_rows(axes, row_labels(table) + [MEAN_LABEL] * mean, shorten=False)
    if mean:
        axes.get_yticklabels()[-1].set_fontweight("bold")
        axes.axhline(len(names) - 0.5, color=GREY, linewidth=0.5)


def row_labels(table: pd.DataFrame, inches: float = LABEL_INCHES) -> list[str]:
    """Each row's name with the marks of its footnotes, in this much room."""
    groups = list(table.groupby(row_names(table), sort=False))
    marks = ["".join(f" {mark}" for mark in row_marks(rows)) for _, rows in groups]
    names = short_names((str(name) for name, _ in groups), inches - _MARK_INCHES * len(row_marks(table)))
    return [name + own for name, own in zip(names, marks, strict=True)]


def label_axis(figure: Figure, table: pd.DataFrame, text: str) -> None:
    """Centred on the figure, as long names leave the axes too narrow for it."""
    notes = "".join(f"\n{mark} {meaning}" for mark, meaning in row_marks(table).items())
    figure.supxlabel(textwrap.fill(text, 62) + notes, fontsize=7)


def ratio_figure(table: pd.DataFrame, column: str, series: Mapping[str, pd.DataFrame], axis_label: str) -> Figure:
    legend_rows = -(-len(series) // _LEGEND_COLUMNS) * (len(series) > 1)
    figure = rows_figure(table, extra_rows=1 + legend_rows)
    axes = figure.subplots()
    draw_rows(axes, table, column, series, mean=True)
    ratio_axis(axes)
    label_axis(figure, table, axis_label)
    if legend_rows:
        place = {"loc": "lower right", "bbox_to_anchor": (1, 1), "borderaxespad": 0.1, "labelspacing": 0.2}
        axes.legend(ncols=_LEGEND_COLUMNS, handletextpad=0.2, columnspacing=0.7, handlelength=1.2, **place)  # type: ignore[call-overload]
    return figure
