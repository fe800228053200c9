"""The registers and the occupancy of each pair's kernels, alone and fused, beside the share of its ceiling."""

import pandas as pd
from matplotlib.figure import Figure

from warplab.figures.axes import name_rows
from warplab.figures.dots import keep_series, rows_figure
from warplab.figures.fuse.rows import best, of_strategy
from warplab.figures.rows import distinct_row_names, row_names
from warplab.figures.style import COLOURS, GREY, MARKERS, PAGE_INCHES, only_text
from warplab.results.variants import GENERIC

_PANELS = {
    "registers": ("registers a thread, at launch", 1),
    "occupancy": ("resident threads (% of most)", 100),
    "ceiling_share": ("ceiling reached (%)", 100),
}


def fuse_resources(table: pd.DataFrame, parts: pd.DataFrame) -> Figure:
    if table["registers"].isna().all():
        return only_text(table, "this run has no counts of registers")
    names = distinct_row_names(table)
    series = [
        ("each kernel alone", parts[parts["form"] == GENERIC], {"marker": "|", "color": GREY, "markersize": 7}),
        ("HFuse", of_strategy(table, "hfuse"), {"marker": MARKERS[2], "color": COLOURS[2], "markersize": 4.5}),
        ("best", best(table), {"marker": MARKERS[0], "color": COLOURS[0], "markersize": 2.6}),
    ]
    figure = rows_figure(table, extra_rows=1, width_inches=PAGE_INCHES)
    for axes, (column, (label, scale)) in zip(figure.subplots(1, 3, sharey=True), _PANELS.items(), strict=True):
        for name, rows, look in series:
            if column in rows and (name == "best" or column != "ceiling_share"):
                keep_series(axes, name, rows, column)
                places = [names.index(own) for own in row_names(rows)]
                axes.plot(rows[column].astype(float) * scale, places, linestyle="", label=name, **look)
        axes.set_xlim(0, None if scale == 1 else max(105, axes.get_xlim()[1]))
        axes.set_xlabel(label)
        name_rows(axes, names)
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return figure
