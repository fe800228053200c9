"""Speedup of fused launches over the best unfused baseline, by pair and by strategy."""

import pandas as pd
from matplotlib.figure import Figure

from warplab.figures.cells import draw_cells
from warplab.figures.dots import label_axis, ratio_figure, rows_figure
from warplab.figures.fuse.rows import best, best_without_prefetching, of_form, of_strategy, showing
from warplab.figures.style import GREY, PAGE_INCHES, only_text
from warplab.results.variants import SPECIALIZED

_FULL_SHADE = 1.8
_GROUPS = {
    "baselines": ("serial", "streams", "streams reversed", "graph", "graph reversed"),
    "controls": ("vertical", "persistent alone", "persistent alone, prefetching"),
    "fused": (
        "concatenated",
        "interleaved",
        "hfuse",
        "persistent",
        "persistent, prefetching",
        "teams",
        "teams, prefetching",
    ),
}


def fuse(table: pd.DataFrame) -> Figure:
    hfuse = of_strategy(table, "hfuse")
    series = {"best": best(table), "no prefetching": best_without_prefetching(table), "HFuse": hfuse}
    if not of_form(table)["strategy"].str.contains("prefetching").any():
        del series["no prefetching"]
    series = {name: rows for name, rows in series.items() if name == "best" or rows["status"].eq("ok").any()}
    return ratio_figure(table, "speedup", series, "speedup over the best unfused baseline (95% intervals)")


def fuse_strategies(table: pd.DataFrame) -> Figure:
    tried, winners, specialized = set(of_form(table)["strategy"]), best(table), best(table, SPECIALIZED)
    if not tried:
        return only_text(table, "nothing measured")
    groups = [{_heading(own): of_strategy(table, own) for own in names if own in tried} for names in _GROUPS.values()]
    groups += [
        {
            "best, with\nfallback": showing(winners, "with_fallback"),
            "best, over\nthe controls": showing(winners, "over_controls"),
            "ceiling": showing(winners, "ceiling"),
        },
        {
            "specialized:\nfusion's gain": specialized,
            "specialized:\ncombined": showing(specialized, "combined_speedup"),
        },
    ]
    groups = [kept for group in groups if (kept := {name: rows for name, rows in group.items() if len(rows)})]
    figure = rows_figure(table, extra_rows=4, width_inches=PAGE_INCHES)
    axes = figure.subplots()
    draw_cells(axes, table, {name: rows for group in groups for name, rows in group.items()}, _FULL_SHADE)
    for count in range(1, len(groups)):
        axes.axvline(sum(map(len, groups[:count])) - 0.5, color=GREY, linewidth=0.5)
    label_axis(figure, table, "speedup over the best unfused baseline of the same kernels")
    return figure


def _heading(strategy: str) -> str:
    return strategy.replace("hfuse", "HFuse").replace(", ", ",\n").replace(" reversed", "\nreversed")
