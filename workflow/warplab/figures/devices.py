"""Figures across devices, and across CUDA and OpenCL."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import pandas as pd
from matplotlib.axes import Axes

from warplab.figures.axes import log_y_axis, name_rows, power_axis, ratio_axis
from warplab.figures.catalog import ACROSS_DEVICES
from warplab.figures.dots import rows_height
from warplab.figures.micro.panels import draw_curve
from warplab.figures.names import short_names
from warplab.figures.rows import MEAN_LABEL, interval_arms, mean_of_workloads, with_interval
from warplab.figures.style import (
    API_NAMES,
    COLOURS,
    GREY,
    MARKERS,
    PAGE_INCHES,
    WIDTH_INCHES,
    Sheet,
    add_note,
    keep_rows,
    new_sheet,
)
from warplab.results.layout import without_api

_APIS = ("cuda", "opencl")
# As many panels as a page has room for, side by side.
_MAX_PANELS = 5


class Run(NamedTuple):
    """One device through one API."""

    # Under results/.
    folder: str
    # The device's columns.
    identity: Mapping[str, str]
    tables: Mapping[str, pd.DataFrame]
    # Of `metric_rows`.
    results: pd.DataFrame

    @property
    def card(self) -> str:
        """Its name in a figure, which both APIs of a GPU share."""
        marks = ["not a GPU"] * (self.identity["device_kind"] == "CPU") + ["recorded"] * bool(self.identity["recorded"])
        return without_api(self.identity["device"]) + f" ({', '.join(marks)})" * bool(marks)

    def measured(self, result: str) -> pd.DataFrame:
        rows = self.results[self.results["result"].eq(result) & self.results["status"].eq("ok")]
        return rows.rename(columns={"low": "value_low", "high": "value_high"})


def across_devices(name: str, runs: Sequence[Run]) -> Sheet:
    """The figure of this name in the catalog."""
    if name == "devices":
        return _with_full_names(_overview(runs), runs, (run.card for run in runs))
    if name == "devices_latency":
        return _latency(runs)
    if name == "devices_apis":
        return _by_workload(runs, _api_ratios(runs), "time in OpenCL over time in CUDA")
    result = ACROSS_DEVICES[name.removeprefix("devices_")]
    return _by_workload(runs, _panels(runs, result), result.replace(" ", ": ", 1))


def _with_full_names(figure: Sheet, runs: Sequence[Run], shown: Iterable[str]) -> Sheet:
    """The caption spells out the cards that the figure shows."""
    full_names = {run.card: run.identity["device_name"] for run in runs}
    add_note(figure, "; ".join(f"{card}: {full_names[card]}" for card in dict.fromkeys(shown)) + ".")
    return figure


def _nothing() -> Sheet:
    figure = new_sheet(0.4)
    figure.text(0.5, 0.5, "nothing was measured that devices share", ha="center", va="center", color=GREY)
    return figure


def _overview(runs: Sequence[Run]) -> Sheet:
    results = [own for own in ACROSS_DEVICES.values() if any(len(run.measured(own)) for run in runs)]
    if not results:
        return _nothing()
    figure = new_sheet(0.5 + 0.18 * len(runs), PAGE_INCHES)
    cards = (title.replace("\n", " ") for title in _titles([run.card for run in runs], 0.9))
    labels = [f"{card}, {API_NAMES[run.identity['api']]}" for card, run in zip(cards, runs, strict=True)]
    for axes, result in zip(figure.subplots(1, len(results), sharey=True, squeeze=False)[0], results, strict=True):
        for place, run in enumerate(runs):
            if len(rows := run.measured(result)):
                mean = _keep(axes, rows.assign(device=run.folder))
                axes.plot(rows["value"], [place] * len(rows), "|", color=COLOURS[0], markersize=5)
                axes.plot(mean, place, "D", color=COLOURS[2], markersize=4.5, mec="black", mew=0.5)
                axes.text(1.01, place, f"{mean:.2f}", transform=axes.get_yaxis_transform(), va="center")
        name_rows(axes, labels, shorten=False)
        ratio_axis(axes, max_ticks=4)
        axes.set_xlabel(result.replace(" ", ": ", 1))
    return figure


def _keep(axes: Axes, rows: pd.DataFrame) -> float:
    """Keeps one device's rows of a result for the CSV, with their mean, and returns that."""
    mean = mean_of_workloads(rows, "value")
    keep_rows(axes, rows[["device", "result", "item", *with_interval("value")]].rename(columns={"item": "workload"}))
    keep_rows(axes, rows[["device", "result"]].head(1).assign(workload=MEAN_LABEL, value=mean))
    return mean


def _panels(runs: Sequence[Run], result: str) -> dict[str, dict[int, pd.DataFrame]]:
    panels: dict[str, dict[int, pd.DataFrame]] = {}
    for run in runs:
        if len(rows := run.measured(result)):
            panels.setdefault(run.card, {})[_APIS.index(run.identity["api"])] = rows.assign(device=run.folder)
    return panels


def _api_ratios(runs: Sequence[Run]) -> dict[str, dict[int, pd.DataFrame]]:
    times = {(run.card, run.identity["api"]): run.measured("run time") for run in runs}
    panels = {}
    for card in (card for card, api in times if api == "cuda" and (card, "opencl") in times):
        rows = times[card, "opencl"].merge(times[card, "cuda"], on=["item", "workload"], suffixes=("", "_cuda"))
        ends = zip(with_interval("value"), ("value_cuda", "value_high_cuda", "value_low_cuda"), strict=True)
        if len(rows):
            ratios = {top: rows[top] / rows[bottom] for top, bottom in ends}
            panels[card] = {0: rows.assign(**ratios).assign(device=card, result="OpenCL over CUDA")}
    return panels


def _by_workload(runs: Sequence[Run], panels: Mapping[str, Mapping[int, pd.DataFrame]], label: str) -> Sheet:
    """A panel for each card, with a series for each API, by its place in _APIS."""
    shown = list(panels)[:_MAX_PANELS]
    if not shown:
        return _nothing()
    names = list(dict.fromkeys(item for card in shown for rows in panels[card].values() for item in rows["item"]))
    figure = new_sheet(rows_height(len(names), 1.2), PAGE_INCHES if len(shown) > 1 else WIDTH_INCHES)
    if len(shown) < len(panels):
        add_note(figure, f"The first {len(shown)} of {len(panels)} devices.")
    grid, handles = figure.subplots(1, len(shown), sharex=True, sharey=True, squeeze=False)[0], {}
    for axes, card, title in zip(grid, shown, _titles(shown, 5.2 / max(len(shown), 3)), strict=True):
        for api, rows in panels[card].items():
            offset, look = (api - 0.5) * 0.26 * (len(panels[card]) > 1), {"color": COLOURS[api], "fmt": MARKERS[api]}
            arms = interval_arms(rows, "value")
            places = [names.index(item) + offset for item in rows["item"]]
            handles[api] = axes.errorbar(rows["value"], places, xerr=arms, elinewidth=0.7, **look)
            axes.errorbar(_keep(axes, rows), len(names) + offset, **look)
        axes.set_title(title)
        axes.axhline(len(names) - 0.5, color=GREY, linewidth=0.5)
        name_rows(axes, [*names, MEAN_LABEL])
    for axes in grid:
        ratio_axis(axes)
    grid[0].get_yticklabels()[-1].set_fontweight("bold")
    if "OpenCL" in label:
        figure.supxlabel(label)
    else:
        apis = [API_NAMES[_APIS[api]] for api in sorted(handles)]
        figure.legend([handles[api] for api in sorted(handles)], apis, loc="outside lower center", ncols=2, title=label)
    return _with_full_names(figure, runs, shown)


def _titles(cards: Sequence[str], inches: float) -> list[str]:
    """What a card's name has in brackets gets a line of its own."""
    names, marks = zip(*(card.partition(" (")[::2] for card in cards), strict=True)
    return [name + f"\n({mark}" * bool(mark) for name, mark in zip(short_names(names, inches), marks, strict=True)]


def _latency(runs: Sequence[Run]) -> Sheet:
    """A curve for each card, through CUDA where it has both APIs."""
    curves: dict[str, pd.DataFrame] = {}
    for run in sorted(runs, key=lambda run: run.identity["api"]):
        if (table := run.tables.get("micro_latency")) is not None and table["status"].eq("ok").any():
            curves.setdefault(run.card, table[table["status"] == "ok"].assign(device=run.folder))
    if not curves:
        return _nothing()
    figure = new_sheet(2.3 + 0.14 * -(-len(curves) // 2))
    axes = figure.subplots()
    for index, (label, rows) in enumerate(zip(short_names(curves, 1.1), curves.values(), strict=True)):
        draw_curve(axes, rows["working_set_bytes"], rows, "latency_ns", index, label)
        keep_rows(axes, rows[["device", "working_set_bytes", *with_interval("latency_ns")]])
    power_axis(axes, pd.concat(curves.values())["working_set_bytes"].astype(float), is_size=True)
    log_y_axis(axes)
    axes.set(xlabel="working set", ylabel="latency of a dependent load (ns)")
    axes.grid()
    figure.legend(axes.lines, short_names(curves, 1.1), loc="outside lower center", ncols=2, columnspacing=1)
    return _with_full_names(figure, runs, curves)
