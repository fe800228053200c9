"""How a fusion's gain moves with the split of the threads, and with the ratio of the kernels' run times."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from warplab.figures.axes import plain_log_ticks
from warplab.figures.dots import keep_series
from warplab.figures.fuse.rows import best, best_without_prefetching, of_strategy
from warplab.figures.names import short_names
from warplab.figures.rows import interval_arms, row_names, with_interval
from warplab.figures.style import COLOURS, MARKERS, PAGE_INCHES, add_note, new_figure, only_text, series_look
from warplab.results.variants import GENERIC, PREFETCHING

_COLUMNS, _MAX_PAIRS, _MAX_PANELS = 3, 6, 12
_PANEL_INCHES, _FRAME_INCHES = 1.45, 0.75
_SEARCHED = {"teams": 0, "persistent": 1, "hfuse": 2}


def fuse_search(candidates: pd.DataFrame, table: pd.DataFrame) -> Figure:
    """Pairs from the greatest gain to the least, evenly picked."""
    candidates = candidates[candidates["form"].eq(GENERIC) & candidates["share"].notna()]
    winners = best(table).sort_values("speedup", ascending=False)
    winners = winners[row_names(winners).isin(row_names(candidates))]
    if winners.empty:
        return only_text(table, "this run searched no splits")
    winners = winners.iloc[np.unique(np.linspace(0, len(winners) - 1, _MAX_PAIRS).round().astype(int))]
    figure = _figure(table, len(winners), "the first kernel's share of the threads (%)")
    baselines_ns = winners["time_us"] * winners["speedup"] * 1e3
    for (axes, name), baseline_ns in zip(_panels(figure, list(row_names(winners))), baselines_ns, strict=True):
        own = candidates[row_names(candidates) == name]
        for strategy, style in _SEARCHED.items():
            for suffix, face in (("", COLOURS[style]), (PREFETCHING, "none")):
                if len(rows := own[own["strategy"] == strategy + suffix]):
                    label, speedups = strategy.replace("hfuse", "HFuse") + suffix, baseline_ns / rows["elapsed_ns"]
                    keep_series(axes, label, rows.assign(speedup=speedups), "share", "speedup")
                    look = {"color": COLOURS[style], "markerfacecolor": face, "markeredgewidth": 0.6}
                    axes.plot(rows["share"] * 100, speedups.astype(float), MARKERS[style], label=label, **look)  # type: ignore[arg-type]
        axes.set_xlim(-4, 104)
    return _with_legend(figure)


def fuse_ratios(ratios: pd.DataFrame, table: pd.DataFrame) -> Figure:
    pairs = list(dict.fromkeys(ratios["pair"].dropna()))
    if not pairs:
        return only_text(table, "this run swept no time ratios")
    figure = _figure(table, len(pairs[:_MAX_PANELS]), "the first kernel's time over the second's")
    if len(pairs) > _MAX_PANELS:
        add_note(figure, f"The first {_MAX_PANELS} of {len(pairs)} pairs.")
    for axes, pair in _panels(figure, pairs[:_MAX_PANELS]):
        own = pd.concat([ratios[ratios["pair"].eq(pair).fillna(False)], table[table["workload"] == pair]])
        series = {
            "best": best(own),
            "no prefetching": best_without_prefetching(own),
            "HFuse": of_strategy(own, "hfuse"),
        }
        for style, (label, rows) in enumerate(series.items()):
            rows = rows[rows["status"] == "ok"].sort_values("time_ratio")
            arms = interval_arms(rows, "speedup")
            keep_series(axes, label, rows, "time_ratio", *with_interval("speedup"))
            axes.errorbar(rows["time_ratio"], rows["speedup"], arms, label=label, elinewidth=0.7, **series_look(style))
        axes.set_xscale("log")
        low, high = axes.get_xlim()
        plain_log_ticks(axes, [tick for power in range(-5, 6) if low <= (tick := 2.0**power) <= high])
    return _with_legend(figure)


def _figure(table: pd.DataFrame, panels: int, x_label: str) -> Figure:
    figure = new_figure(table, _FRAME_INCHES + _PANEL_INCHES * -(-panels // _COLUMNS), PAGE_INCHES)
    grid = figure.subplots(-(-panels // _COLUMNS), min(panels, _COLUMNS), squeeze=False, sharey=True)
    for axes in grid[:, 0]:
        axes.set_ylabel("speedup")
    for axes in grid.flat[panels:]:
        axes.remove()
    figure.axes[-1 - (panels % _COLUMNS == 0)].set_xlabel(x_label)
    return figure


def _panels(figure: Figure, names: Sequence[str]) -> Iterator[tuple[Axes, str]]:
    for axes, name, title in zip(figure.axes, names, short_names(names, 1.9), strict=True):
        axes.set_title(title)
        axes.axhline(1, color="black", linewidth=0.7)
        axes.grid()
        yield axes, name


def _with_legend(figure: Figure) -> Figure:
    entries = {
        label: line for axes in figure.axes for line, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    figure.legend(list(entries.values()), list(entries), loc="outside lower center", ncols=len(entries))
    return figure
