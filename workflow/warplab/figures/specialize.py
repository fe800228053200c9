"""Speedup from launch-time constants, what each transformation adds, and what it costs."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from warplab.figures.dots import (
    label_axis,
    mean_of_workloads,
    plain_log_ticks,
    ratio_figure,
    row_names,
    rows_figure,
    short_name,
)
from warplab.figures.specialize_program import specialize_program as specialize_program
from warplab.figures.style import COLOURS, GREY, MARKERS, new_figure

_ESTIMATE = ("", "_low", "_high")
_COARSENED = "with coarsening"
_SHADES = LinearSegmentedColormap.from_list("speedup", [COLOURS[1], "white", "#56B4E9"])
# A cell has the deepest shade from this speedup or slowdown on.
_FULL_SHADE = 3.0
_CENTRED: dict[str, Any] = {"ha": "center", "va": "center"}


def _best(table: pd.DataFrame, role: str = "rewritten") -> pd.DataFrame:
    rows = table[table["status"] == "ok"]
    return rows[rows["best"] & (rows["role"] == role)]


def _best_on_own_grid(table: pd.DataFrame) -> pd.DataFrame:
    """Empty for a run that did not try coarsening."""
    ranked = table[table["rank"].notna()].sort_values("rank", kind="stable")
    ranked = ranked[ranked["variant"] != _COARSENED]
    return ranked[~row_names(ranked).duplicated()]


def specialize_headline(rows: pd.DataFrame) -> str:
    """What follows the mean, of rows that were measured."""
    best, own_grid = _best(rows), _best_on_own_grid(rows)
    parts = [f"median {best['speedup'].median():.2f}x"]
    if len(own_grid):
        parts.append(f"without coarsening {mean_of_workloads(own_grid, 'speedup'):.2f}x")
    if len(compared := best[best["over_restrict"].notna()]):
        parts.append(f"over restrict {mean_of_workloads(compared, 'over_restrict'):.2f}x")
    return ", ".join(parts)


def specialize(table: pd.DataFrame) -> Figure:
    best = _best(table)
    series = {"best": best}
    if len(own_grid := _best_on_own_grid(table)):
        series["no coarsening"] = own_grid
    if len(compared := best[best["over_restrict"].notna()]):
        series["over restrict"] = compared.assign(**{f"speedup{e}": compared[f"over_restrict{e}"] for e in _ESTIMATE})
    return ratio_figure(table, "speedup", series, "speedup from specializing for the launch (95% intervals)")


def specialize_ablation(table: pd.DataFrame) -> Figure:
    """A column for each variant, in the order in which the transformations were added."""
    rows = table[table["role"].isin(["comparison", "rewritten"])]
    names, variants = list(dict.fromkeys(row_names(table))), list(dict.fromkeys(rows["variant"]))
    if not variants:
        return _nothing(table, "nothing measured")
    figure = rows_figure(table, extra_rows=4)
    axes = figure.subplots()
    cells = np.full((len(names) + 1, len(variants)), np.nan)
    for column, variant in enumerate(variants):
        own = rows[rows["variant"] == variant]
        for name, speedup, status in zip(row_names(own), own["speedup"], own["status"], strict=True):
            cells[names.index(name), column] = speedup
            axes.text(column, names.index(name), f"{speedup:.2f}" if status == "ok" else status, **_CENTRED)
        if len(measured := own[own["status"] == "ok"]):
            cells[-1, column] = mean_of_workloads(measured, "speedup")
            axes.text(column, len(names), f"{cells[-1, column]:.2f}", fontweight="bold", **_CENTRED)
    axes.imshow(np.log(cells), cmap=_SHADES, vmin=-np.log(_FULL_SHADE), vmax=np.log(_FULL_SHADE), aspect="auto")
    axes.set_yticks(range(len(names) + 1), [*map(short_name, names), "geometric mean"])
    axes.get_yticklabels()[-1].set_fontweight("bold")
    axes.set_xticks(range(len(variants)), [name.replace("with ", "+ ") for name in variants], rotation=90)
    axes.xaxis.tick_top()
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    axes.axhline(len(names) - 0.5, color=GREY, linewidth=0.5)
    if variants[0] == "restrict":
        axes.axvline(0.5, color=GREY, linewidth=0.5)
    note = "; + includes the earlier ones" * any(name.startswith("with ") for name in variants)
    label_axis(figure, table, f"speedup over the original{note}")
    return figure


def specialize_code(table: pd.DataFrame) -> Figure:
    if table["registers"].isna().all():
        return _nothing(table, "this run has no counts of registers and instructions")
    sides = {"original": _best(table, "baseline"), "best variant": _best(table)}
    panels = {"registers": "registers a thread", "instructions": "instructions in the code"}
    return _two_panels(
        table,
        {label: {side: _by_name(rows, column) for side, rows in sides.items()} for column, label in panels.items()},
    )


def specialize_compile(table: pd.DataFrame) -> Figure:
    if table["compile_cold_ms"].isna().all():
        return _nothing(table, "this run has no compile times")
    panels = {"compile_{}_ms": "compile time (ms)", "break_even_{}": "launches to break even\n(no dot: no gain)"}
    return _two_panels(
        table,
        {
            label: {f"{cache} cache": _by_name(_best(table), column.format(cache)) for cache in ("cold", "warm")}
            for column, label in panels.items()
        },
    )


def _by_name(rows: pd.DataFrame, column: str) -> pd.Series:
    values = pd.Series(rows[column].astype(float).to_numpy(), row_names(rows))
    return values[values > 0]


def _two_panels(table: pd.DataFrame, panels: Mapping[str, Mapping[str, pd.Series]]) -> Figure:
    """Each panel has a dot of each series for each workload, on a logarithmic axis."""
    names = list(dict.fromkeys(row_names(table)))
    figure = rows_figure(table, extra_rows=2)
    for axes, (label, series) in zip(figure.subplots(1, 2, sharey=True), panels.items(), strict=True):
        for index, (name, values) in enumerate(series.items()):
            places = [names.index(own) + (index - 0.5) * 0.18 for own in values.index]
            axes.plot(values.to_numpy(), places, MARKERS[index], color=COLOURS[index], label=name)
        _log_axis(axes, pd.concat(series.values()))
        axes.set_xlabel(label)
        axes.set_yticks(range(len(names)), map(short_name, names))
        axes.set_ylim(len(names) - 0.4, -0.6)
        axes.tick_params(axis="y", length=0)
        axes.grid()
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
    return figure


def _log_axis(axes: Axes, values: pd.Series) -> None:
    low, high = (values.min() / 1.5, values.max() * 1.5) if len(values) else (1, 10)
    axes.set_xlim(low, high)
    axes.set_xscale("log")
    locator = LogLocator(2 if high / low < 40 else 10, numticks=20)
    ticks = [tick for tick in locator.tick_values(low, high) if low <= tick <= high]
    plain_log_ticks(axes, ticks[:: 1 + len(ticks) // 5])


def _nothing(table: pd.DataFrame, text: str) -> Figure:
    figure = new_figure(table, 0.7)
    figure.text(0.5, 0.35, text, color=GREY, **_CENTRED)
    return figure
