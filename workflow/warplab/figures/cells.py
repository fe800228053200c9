"""A grid of speedups, a row for each workload, shaded by gain and loss."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap

from warplab.figures.dots import keep_mean, keep_series, row_labels
from warplab.figures.rows import MEAN_LABEL, distinct_row_names, mean_of_workloads, row_names
from warplab.figures.style import GREY, add_note
from warplab.results.records import FAILED_STATUSES

# Light enough for black text.
_SHADES = LinearSegmentedColormap.from_list("speedup", ["#DDAA33", "white", "#6699CC"])
_CENTRED: dict[str, Any] = {"ha": "center", "va": "center"}
_LABEL_INCHES = 1.25


def draw_cells(axes: Axes, table: pd.DataFrame, columns: Mapping[str, pd.DataFrame], full_shade: float) -> None:
    """Each column's rows have a `speedup`. A cell has the deepest shade from a gain or loss of `full_shade` on."""
    names = distinct_row_names(table)
    cells = np.full((len(names) + 1, len(columns)), np.nan)
    for column, (heading, own) in enumerate(columns.items()):
        heading = " ".join(heading.split())
        keep_series(axes, heading, own, "speedup", "status")
        for name, speedup, status in zip(row_names(own), own["speedup"], own["status"], strict=True):
            cells[names.index(name), column] = speedup
            _write(axes, column, names.index(name), speedup, status)
        if len(measured := own[own["status"] == "ok"]):
            cells[-1, column] = mean_of_workloads(measured, "speedup")
            keep_mean(axes, heading, "speedup", cells[-1, column])
            _write(axes, column, len(names), cells[-1, column], "ok")
    for name, rows in table.groupby(row_names(table), sort=False):
        if len(rows) == 1 and (status := rows["status"].iloc[0]) != "ok":
            _write(axes, 0, names.index(str(name)), np.nan, status)
    edges = (np.arange(count + 1) - 0.5 for count in cells.shape[::-1])
    axes.pcolormesh(*edges, np.log(cells), cmap=_SHADES, vmin=-np.log(full_shade), vmax=np.log(full_shade))
    axes.invert_yaxis()
    axes.set_yticks(range(len(names) + 1), [*row_labels(table, _LABEL_INCHES), MEAN_LABEL])
    axes.get_yticklabels()[-1].set_fontweight("bold")
    axes.set_xticks(range(len(columns)), list(columns), rotation=90)
    axes.xaxis.tick_top()
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    axes.axhline(len(names) - 0.5, color=GREY, linewidth=0.5)


def _write(axes: Axes, column: int, row: int, speedup: float, status: str) -> None:
    """In grey a gain and a loss have the same shade, so a loss is slanted too."""
    if status == "ok":
        text = f"{speedup:.{2 if speedup < 9.995 else 1 if speedup < 99.95 else 0}f}"
    elif status in FAILED_STATUSES:
        text = "fail"
        add_note(axes, "A variant marked fail crashed or gave a wrong result.")
    else:
        text = "n/a"
        add_note(axes, "A variant marked n/a was refused or skipped, and is not in its column's mean.")
    slant = "italic" if text.startswith("0") else "normal"
    axes.text(column, row, text, fontstyle=slant, in_layout=False, **_CENTRED)
