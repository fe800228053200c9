"""The roofline: each kernel's rate of operations against its operations for each byte of footprint."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import NullLocator, StrMethodFormatter
from matplotlib.transforms import Bbox

from warplab.figures.cells import only_text
from warplab.figures.dots import row_names, short_name
from warplab.figures.profile_text import BOUNDS
from warplab.figures.style import COLOURS, GREY, MARKERS, PAGE_INCHES, new_figure

_LOOKS = {
    "bandwidth": (COLOURS[0], MARKERS[0]),
    "compute": (COLOURS[1], MARKERS[1]),
    "uncoalesced": (COLOURS[2], MARKERS[2]),
    "bank_conflicts": (COLOURS[2], "v"),
    "divergence": (COLOURS[2], "<"),
    "cache": (COLOURS[4], MARKERS[4]),
    "shared_memory": (COLOURS[4], "P"),
    "latency": (GREY, "X"),
    "too_few_blocks": (GREY, ">"),
    "launch": (GREY, "*"),
}
_LABEL_POINTS = 7
# Where a label may go, in points from its marker, the best first. The roofs are on the left.
_OFFSETS = [(4, 0), (4, -5), (4, 5), (7, -10), (7, 10), (10, -15), (10, 15), (-4, 0), (-4, 5), (-7, 10), (13, -20)]


def profile_roofline(kernels: pd.DataFrame, ceilings: pd.DataFrame, width_inches: float = PAGE_INCHES) -> Figure:
    rows = kernels[kernels["intensity"].notna()]
    if rows.empty:
        return only_text(kernels, "no kernel has both operations and bytes")
    figure = new_figure(kernels, 0.45 * width_inches + 0.5, width_inches)
    axes = figure.subplots()
    rates = ceilings.groupby("ceiling")["value"].median()
    peaks = rows.groupby("roof_kind")["peak_gop_s"].median()
    left = min(rows["intensity"].min(), rows["requested_intensity"].min(), peaks.min() / rates["dram"] / 4) / 2.5
    right = max(rows["intensity"].max(), peaks.max() / rates["dram"] * 3) * 4
    axes.set(xscale="log", yscale="log", xlim=(left, right))
    axes.set_ylim(min(rows["gop_s"].min(), rates["dram"] * left * 2) / 2, max(peaks.max(), rows["gop_s"].max()) * 2)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(StrMethodFormatter("{x:,g}"))
        axis.set_minor_locator(NullLocator())
    axes.set(xlabel="operations per byte of footprint", ylabel="Gop/s")
    axes.grid()
    handles = _draw_roofs(axes, rates, peaks)
    axes.hlines(rows["gop_s"], rows["requested_intensity"], rows["intensity"], color="#bbbbbb", linewidth=0.4, zorder=1)
    handles += axes.plot(rows["requested_intensity"], rows["gop_s"], "|", color="#999999", label="per requested byte")
    for bound, (colour, marker) in _LOOKS.items():
        if len(own := rows[rows["bound"] == bound]):
            label = BOUNDS[bound] + " (modelled)" * bool(own["is_modelled"].any())
            handles += axes.plot(own["intensity"], own["gop_s"], marker, color=colour, markersize=4, label=label)
    axes.legend(handles=handles, loc="upper left", bbox_to_anchor=(1, 1), handlelength=1.6)
    if (above := rows["roof_share"] > 1).any():
        note = "* above its roof: caches served part of it, or the compiler merged operations"
        figure.supxlabel(note, fontsize=_LABEL_POINTS, color=GREY)
    _label(figure, axes, rows, [name + "*" * star for name, star in zip(_names(rows), above, strict=True)])
    return figure


def _draw_roofs(axes: Axes, rates: pd.Series, peaks: pd.Series) -> list[Line2D]:
    left, right = axes.get_xlim()
    handles = []
    for level, style in (("dram", "-"), ("l2", "--")):
        if level in rates:
            ends = np.array([left, peaks.max() / rates[level]])
            label = f"{level.upper()} {rates[level]:,.0f} GB/s"
            handles += axes.plot(ends, ends * rates[level], style, color="black", linewidth=0.8, label=label)
    for kind, peak in peaks.items():
        axes.plot([peak / rates.get("l2", rates["dram"]), right], [peak, peak], color="black", linewidth=0.8)
        label = f"{str(kind).replace('_', ' ')} {peak:,.0f}"
        axes.annotate(label, (right, peak), (0, 1.5), textcoords="offset points", ha="right", fontsize=_LABEL_POINTS)
    return handles


def _names(rows: pd.DataFrame) -> list[str]:
    """With the kernel's where a workload has several, and with the kind of operation where that is not fp32."""
    names = list(row_names(rows))
    return [
        short_name(kernel if len(set(names)) == 1 else f"{name}: {kernel}" if names.count(name) > 1 else name)
        + f" ({kind.replace('integer', 'int').replace('_', ' ')})" * (kind != "fp32")
        for name, kernel, kind in zip(names, rows["kernel"], rows["roof_kind"], strict=True)
    ]


def _label(figure: Figure, axes: Axes, rows: pd.DataFrame, names: Sequence[str]) -> None:
    """Each goes to the first place where it covers no marker and no other label."""
    figure.draw_without_rendering()
    points = rows[["intensity", "gop_s"]].to_numpy(float)
    reach, inside = 2.5 * figure.dpi / 72, axes.get_window_extent()
    taken = [Bbox([centre - reach, centre + reach]) for centre in axes.transData.transform(points)]
    taken += [text.get_window_extent() for text in axes.texts]
    for name, (x, y) in zip(names, points, strict=True):
        text = axes.annotate(name, (x, y), (0, 0), textcoords="offset points", va="center", fontsize=_LABEL_POINTS)
        text.set(in_layout=False, bbox={"facecolor": "white", "edgecolor": "none", "alpha": 0.8, "pad": 0.3})
        for offset in [*_OFFSETS, _OFFSETS[0]]:
            text.set(position=offset, horizontalalignment="left" if offset[0] > 0 else "right")
            box = text.get_window_extent()
            if not box.count_overlaps(taken) and inside.contains(*box.p0) and inside.contains(*box.p1):
                break
        taken.append(box)
        if abs(offset[0]) > _OFFSETS[0][0]:
            leader = {"arrowstyle": "-", "color": GREY, "linewidth": 0.3, "shrinkA": 0, "shrinkB": 2}
            axes.annotate("", (x, y), offset, textcoords="offset points", arrowprops=leader).set_in_layout(False)
