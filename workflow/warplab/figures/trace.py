"""The cost of each way of tracing, and some of what it shows."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from warplab.figures.axes import plain_log_ticks, ratio_axis
from warplab.figures.dots import ROW_INCHES, keep_mean, keep_series, ratio_figure, rows_height
from warplab.figures.names import short_names
from warplab.figures.quantities import MICROSECONDS
from warplab.figures.rows import is_disturbed, mean_of_workloads, row_names, workload_means
from warplab.figures.style import (
    COLOURS,
    MAX_HEIGHT_INCHES,
    PAGE_INCHES,
    WIDTH_INCHES,
    add_note,
    keep_rows,
    new_figure,
    only_text,
)

_PANELS_ACROSS = 7
_HEAT_CELLS = 256
# What one page holds.
_MAX_PANELS, _MAX_ARGUMENTS = 63, 120


def trace(table: pd.DataFrame) -> Figure:
    return ratio_figure(table, "slowdown", {"counts": table}, "slowdown from counting basic blocks (95% intervals)")


def trace_modes(table: pd.DataFrame) -> Figure:
    rows = table[table["status"] == "ok"]
    if rows.empty:
        return only_text(table, "no mode was measured")
    designs = _by_design(rows)
    figure = new_figure(table, 1.15 + 1.3 * ROW_INCHES * len(designs), PAGE_INCHES)
    kernel, whole = figure.subplots(1, 2, sharey=True)
    for axes, column in ((kernel, "slowdown"), (whole, "end_to_end")):
        values = [(value, place) for place, own in enumerate(designs.values()) for value in own[column]]
        axes.plot(*zip(*values, strict=True), "|", color=COLOURS[0], markersize=5, label="a workload")
        means = [mean_of_workloads(own, column) for own in designs.values()]
        axes.plot(means, range(len(designs)), "D", color=COLOURS[2], mec="black", mew=0.5, label="geometric mean")
        for place, ((name, own), mean) in enumerate(zip(designs.items(), means, strict=True)):
            keep_series(axes, name, own, column)
            keep_mean(axes, name, column, mean)
            text = f"{mean:.2f}" if mean < 10 else f"{mean:,.0f}"
            axes.text(1.01, place, text, transform=axes.get_yaxis_transform(), va="center")
        axes.grid(axis="both")
        axes.tick_params(axis="y", length=0)
        ratio_axis(axes)
    if (most := rows["slowdown"].max()) > 8:
        plain_log_ticks(kernel, [tick for tick in (1, 1.5, 2, 3, 5, 10, 20, 50, 100, 300, 1000) if tick <= most])
    if (most := rows["end_to_end"].max()) > 100:
        plain_log_ticks(whole, [10.0**power for power in range(int(np.log10(most)) + 1)])
    kernel.set_yticks(range(len(designs)), [name + " *" * is_disturbed(own) for name, own in designs.items()])
    if is_disturbed(rows):
        figure.supxlabel("* throttled, or shared with another process", fontsize=7)
    kernel.set_ylim(len(designs) - 0.4, -0.6)
    for label, own in zip(kernel.get_yticklabels(), designs.values(), strict=True):
        label.set_fontweight("bold" if own["is_default"].any() else "normal")
    kernel.set_xlabel("kernel slowdown (default designs in bold)")
    whole.set_xlabel("end to end, over one untraced kernel")
    whole.legend(ncols=2, loc="lower right", bbox_to_anchor=(1, 1), borderaxespad=0.1)
    return figure


def trace_occupancy(table: pd.DataFrame) -> Figure:
    if table.empty:
        return only_text(table, "no timeline with times was recorded")
    workloads = list(table.groupby(row_names(table), sort=False))
    count, workloads = len(workloads), workloads[:_MAX_PANELS]
    across = min(len(workloads), _PANELS_ACROSS)
    down = -(-len(workloads) // across)
    width = PAGE_INCHES if across > 2 else WIDTH_INCHES
    figure = new_figure(table, min(0.8 + 0.95 * down, MAX_HEIGHT_INCHES), width)
    if count > len(workloads):
        add_note(figure, f"The first {len(workloads)} of {count} workloads.")
    titles = short_names((str(name) for name, _ in workloads), (width - 0.5) / across - 0.1)
    panels = figure.subplots(down, across, sharey=True, squeeze=False).ravel()
    for axes, title, (_, own) in zip(panels, titles, workloads, strict=False):
        keep_rows(axes, own[["workload", "point", "from_us", "to_us", "warps_per_sm"]])
        axes.stairs(own["warps_per_sm"], [*own["from_us"], own["to_us"].iloc[-1]], fill=True, color=COLOURS[0])
        axes.set_title(title)
        axes.set_xlim(0, own["to_us"].max())
        axes.locator_params(nbins=3)
    for axes in panels[len(workloads) :]:
        axes.set_visible(False)
    figure.supxlabel(f"time since the first warp began ({MICROSECONDS})", fontsize=7)
    figure.supylabel("running warps per SM", fontsize=7)
    return figure


def trace_heat(table: pd.DataFrame) -> Figure:
    if table.empty:
        return only_text(table, "no accesses were recorded")
    groups = table.groupby(row_names(table) + ": " + table["argument"], sort=False)
    heat = {str(name): _shares(own["accesses"].to_numpy(float)) for name, own in groups}
    uneven = set(sorted(heat, key=lambda name: heat[name].mean())[:_MAX_ARGUMENTS])
    names = [name for name in heat if name in uneven]
    arguments = list(zip(short_names(names, 1.5), (heat[name] for name in names), strict=True))
    columns = 1 + (len(arguments) > 30)
    down = -(-len(arguments) // columns)
    figure = new_figure(table, rows_height(down, 1.3), PAGE_INCHES if columns > 1 else WIDTH_INCHES)
    if len(names) < len(heat):
        add_note(figure, f"The {len(names)} of {len(heat)} arguments that are accessed least evenly.")
    panels = figure.subplots(1, columns, squeeze=False).ravel()
    for number, axes in enumerate(panels):
        shown = arguments[number * down :][:down]
        shares = [own for _, own in shown]
        extent = (0, 100, len(shown) - 0.5, -0.5)
        image = axes.imshow(shares, "Blues", vmin=0, vmax=1, extent=extent, aspect="auto", interpolation="none")
        axes.hlines(np.arange(len(shown)) + 0.5, 0, 100, "white", linewidth=1)
        axes.set_yticks(range(len(shown)), [str(name) for name, _ in shown])
        axes.set_ylim(down - 0.4, -0.6)
        axes.tick_params(axis="y", length=0)
        axes.set_xlabel("place in the argument (%)")
    figure.colorbar(image, ax=list(panels), location="bottom", aspect=25 * columns, fraction=0.1, pad=0.01)
    figure.supxlabel("accesses, as a share of the argument's busiest bin")
    return figure


def _shares(counts: np.ndarray) -> np.ndarray:
    """Arguments have different numbers of bins, and are stretched to one width."""
    return counts[np.arange(_HEAT_CELLS) * len(counts) // _HEAT_CELLS] / max(counts.max(), 1)


def design_means(table: pd.DataFrame) -> pd.DataFrame:
    """A row for each design that was measured. `slowdown` and `end_to_end` are geometric means."""
    rows = []
    for name, own in _by_design(table[table["status"] == "ok"]).items():
        slowdowns = workload_means(own, "slowdown")
        means = (mean_of_workloads(own, "slowdown"), slowdowns.mean(), slowdowns.median())
        rows.append([name, len(slowdowns), *means, mean_of_workloads(own, "end_to_end"), own["events_lost"].sum()])
    return pd.DataFrame(
        rows, columns=["design", "workloads", "slowdown", "mean", "median", "end_to_end", "events_lost"]
    )


def modes_headline(table: pd.DataFrame) -> str:
    lines = ["kernel slowdown as geometric mean, mean and median; end to end as geometric mean"]
    for name, count, *means, end_to_end, lost in design_means(table).itertuples(index=False):
        lines.append(
            f"    {name}: {', '.join(f'{mean:.2f}x' for mean in means)}; {end_to_end:,.0f}x; "
            f"{count} of {table['workload'].nunique()} workloads, {lost:,} events lost"
        )
    return "\n".join(lines)


def _by_design(rows: pd.DataFrame) -> dict[str, pd.DataFrame]:
    return {str(name): own for name, own in rows.groupby(rows["mode"] + ":" + rows["design"], sort=False)}
