"""Speedup from launch-time constants, what each transformation adds, and what it costs."""

from collections.abc import Mapping

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from warplab.figures.axes import name_rows, plain_log_ticks
from warplab.figures.cells import draw_cells
from warplab.figures.dots import keep_series, label_axis, ratio_figure, rows_figure
from warplab.figures.rows import distinct_row_names, mean_of_workloads, row_names
from warplab.figures.specialize_program import specialize_program as specialize_program
from warplab.figures.style import COLOURS, GREY, MARKERS, only_text
from warplab.results.variants import COARSENED

_ESTIMATE = ("", "_low", "_high")
_FULL_SHADE = 3.0


def best_variant(table: pd.DataFrame, role: str = "rewritten") -> pd.DataFrame:
    rows = table[table["status"] == "ok"]
    return rows[rows["best"] & (rows["role"] == role)]


def best_on_own_grid(table: pd.DataFrame) -> pd.DataFrame:
    """Empty for a run that did not try coarsening."""
    ranked = table[table["rank"].notna()].sort_values("rank", kind="stable")
    ranked = ranked[ranked["variant"] != COARSENED]
    return ranked[~row_names(ranked).duplicated()]


def specialize_headline(rows: pd.DataFrame) -> str:
    """What follows the mean, of rows that were measured."""
    best, own_grid = best_variant(rows), best_on_own_grid(rows)
    parts = [f"median {best['speedup'].median():.2f}x"]
    if len(own_grid):
        parts.append(f"without coarsening {mean_of_workloads(own_grid, 'speedup'):.2f}x")
    if len(compared := best[best["over_restrict"].notna()]):
        parts.append(f"over restrict {mean_of_workloads(compared, 'over_restrict'):.2f}x")
    return ", ".join(parts)


def specialize(table: pd.DataFrame) -> Figure:
    best = best_variant(table)
    series = {"best": best}
    if len(own_grid := best_on_own_grid(table)):
        series["no coarsening"] = own_grid
    if len(compared := best[best["over_restrict"].notna()]):
        series["over restrict"] = compared.assign(**{f"speedup{e}": compared[f"over_restrict{e}"] for e in _ESTIMATE})
    return ratio_figure(table, "speedup", series, "speedup from specializing for the launch (95% intervals)")


def specialize_ablation(table: pd.DataFrame) -> Figure:
    """A column for each variant, in the order in which the transformations were added."""
    rows = table[table["role"].isin(["comparison", "rewritten"])]
    variants = list(dict.fromkeys(rows["variant"]))
    if not variants:
        return only_text(table, "nothing measured")
    figure = rows_figure(table, extra_rows=4)
    axes = figure.subplots()
    columns = {name.replace("with ", "+ "): rows[rows["variant"] == name] for name in variants}
    draw_cells(axes, table, columns, _FULL_SHADE)
    if variants[0] == "restrict":
        axes.axvline(0.5, color=GREY, linewidth=0.5)
    note = "; + includes the earlier ones" * any(name.startswith("with ") for name in variants)
    label_axis(figure, table, f"speedup over the original{note}")
    return figure


def specialize_code(table: pd.DataFrame) -> Figure:
    if table["registers"].isna().all():
        return only_text(table, "this run has no counts of registers and instructions")
    sides = {"original": best_variant(table, "baseline"), "best variant": best_variant(table)}
    panels = {"registers": "registers\na thread", "instructions": "instructions\nin the code"}
    return _two_panels(
        table, {label: {side: (rows, column) for side, rows in sides.items()} for column, label in panels.items()}
    )


def specialize_compile(table: pd.DataFrame) -> Figure:
    if table["compile_cold_ms"].isna().all():
        return only_text(table, "this run has no compile times")
    panels = {"compile_{}_ms": "compile time\n(ms)", "break_even_{}": "launches to\nbreak even"}
    return _two_panels(
        table,
        {
            label: {f"{cache} cache": (best_variant(table), column.format(cache)) for cache in ("cold", "warm")}
            for column, label in panels.items()
        },
    )


def _by_name(rows: pd.DataFrame, column: str) -> pd.Series:
    values = pd.Series(rows[column].astype(float).to_numpy(), row_names(rows))
    return values[values > 0]


def _two_panels(table: pd.DataFrame, panels: Mapping[str, Mapping[str, tuple[pd.DataFrame, str]]]) -> Figure:
    """Each panel has a dot for each workload of each series, which is rows and their column, on a logarithmic axis."""
    names = distinct_row_names(table)
    figure = rows_figure(table, extra_rows=2)
    for axes, (label, series) in zip(figure.subplots(1, 2, sharey=True), panels.items(), strict=True):
        for index, (name, (rows, column)) in enumerate(series.items()):
            keep_series(axes, name, rows, column)
            values = _by_name(rows, column)
            places = [names.index(own) + (index - 0.5) * 0.18 for own in values.index]
            axes.plot(values.to_numpy(), places, MARKERS[index], color=COLOURS[index], label=name)
        _log_axis(axes, pd.concat([_by_name(*own) for own in series.values()]))
        axes.set_xlabel(label)
        name_rows(axes, names)
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
    return figure


def _log_axis(axes: Axes, values: pd.Series) -> None:
    low, high = (values.min() / 1.5, values.max() * 1.5) if len(values) else (1, 10)
    axes.set_xlim(low, high)
    axes.set_xscale("log")
    locator = LogLocator(2 if high / low < 40 else 10, numticks=20)
    ticks = [tick for tick in locator.tick_values(low, high) if low <= tick <= high]
    plain_log_ticks(axes, ticks[:: 1 + len(ticks) // 5])
