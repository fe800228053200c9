"""CUDA beside OpenCL, on one GPU."""

import pandas as pd
from matplotlib.figure import Figure

from warplab.figures.axes import log_y_axis, power_axis, ratio_axis
from warplab.figures.micro.panels import draw_curve
from warplab.figures.style import COLOURS, GREY, PAGE_INCHES, new_figure

_AGREEMENT = 0.05
_ROW_INCHES, _FRAME_INCHES, _MIN_INCHES = 0.125, 0.9, 2.6
_SHOWN = ("latency", "capacity", "reach", "latency of the smallest block", "latency of the largest block")


def micro_apis(pairs: pd.DataFrame, cuda: pd.DataFrame, opencl: pd.DataFrame) -> Figure:
    """`cuda` and `opencl` are the tables `micro_latency`."""
    ratios = _shown_ratios(pairs)
    figure = new_figure(pairs, max(_FRAME_INCHES + _ROW_INCHES * len(ratios), _MIN_INCHES), PAGE_INCHES)
    left, right = figure.subplots(1, 2)
    tables = {"CUDA": cuda[cuda["status"] == "ok"], "OpenCL": opencl[opencl["status"] == "ok"]}
    for index, (api, rows) in enumerate(tables.items()):
        draw_curve(left, rows["working_set_bytes"], rows, "latency_ns", index, api)
    if len(sizes := pd.concat(tables.values())["working_set_bytes"]):
        power_axis(left, sizes.astype(float), is_size=True)
        log_y_axis(left)
    left.set(xlabel="working set", ylabel="latency of a dependent load (ns)")
    left.legend()
    left.grid()
    right.axvspan(1 - _AGREEMENT, 1 + _AGREEMENT, color="#f0f0f0", linewidth=0)
    for place, values in enumerate(ratios.values()):
        right.plot(values, [place] * len(values), "o", color=COLOURS[0])
    right.set_yticks(range(len(ratios)), list(ratios))
    right.set_ylim(len(ratios) - 0.4, -0.6)
    right.tick_params(axis="y", length=0)
    right.grid(axis="y")
    ratio_axis(right, max_ticks=4)
    right.set_xlabel("OpenCL over CUDA")
    figure.supxlabel(f"Medians; the band is {_AGREEMENT:.0%} to each side", fontsize=7, color=GREY)
    return figure


def _shown_ratios(pairs: pd.DataFrame) -> dict[str, list[float]]:
    """What the device's own clock timed, and sizes. Instructions share a row for each family."""
    rows = pairs[pairs["quantity"].isin(_SHOWN) & pairs["unit"].isin(("cycles", "B"))]
    # Past their first level, these paths repeat the global one.
    rows = rows[~rows["component"].str.match(r"(read-only|texture) (?!L1$)")]
    names = (rows["family"] + " operations").fillna(rows["component"]) + ": " + rows["quantity"]
    return {str(name): list(own) for name, own in rows["opencl_over_cuda"].groupby(names, sort=False)}
