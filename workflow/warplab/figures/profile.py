"""The roofline: each kernel's rate of operations against its operations for each byte of footprint."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import NullLocator, StrMethodFormatter

from warplab.figures.names import short_names
from warplab.figures.point_labels import label_points
from warplab.figures.profile_text import BOUNDS
from warplab.figures.rows import row_names
from warplab.figures.style import COLOURS, GREY, MARKERS, PAGE_INCHES, new_figure, only_text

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
# With more, the points get numbers, and their names go into a key.
_MOST_NAMED, _MOST_LETTERS = 28, 320
_NAME_INCHES, _KEY_COLUMN_INCHES, _KEY_ROW_INCHES = 1.15, 1.75, 0.125


def profile_roofline(kernels: pd.DataFrame, ceilings: pd.DataFrame, width_inches: float = PAGE_INCHES) -> Figure:
    rows = kernels[kernels["intensity"].notna()]
    if rows.empty:
        return only_text(kernels, "no kernel has both operations and bytes")
    figure = new_figure(kernels, (0.45 + 0.005 * min(len(rows), _MOST_NAMED)) * width_inches + 0.5, width_inches)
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
    roofs = list(axes.lines)
    axes.hlines(rows["gop_s"], rows["requested_intensity"], rows["intensity"], color="#bbbbbb", linewidth=0.4, zorder=1)
    handles += axes.plot(rows["requested_intensity"], rows["gop_s"], "|", color="#999999", label="per requested byte")
    for bound, (colour, marker) in _LOOKS.items():
        if len(own := rows[rows["bound"] == bound]):
            label = BOUNDS[bound] + " (modelled)" * bool(own["is_modelled"].any())
            handles += axes.plot(own["intensity"], own["gop_s"], marker, color=colour, markersize=4, label=label)
    axes.legend(handles=handles, loc="upper left", bbox_to_anchor=(1, 1), handlelength=1.6)
    above = rows["roof_share"] > 1
    names = [name + "*" * star for name, star in zip(_names(rows), above, strict=True)]
    note = "* above its roof: caches served part of it, or the compiler merged operations" if above.any() else ""
    if len(names) > _MOST_NAMED or sum(map(len, names)) > _MOST_LETTERS:
        _draw_key(figure, names, note)
        names = [str(number) for number in range(1, len(names) + 1)]
    elif note:
        figure.supxlabel(note, fontsize=_LABEL_POINTS, color=GREY)
    label_points(axes, rows[["intensity", "gop_s"]].to_numpy(float), names, roofs, _LABEL_POINTS)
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


def _draw_key(figure: Figure, names: Sequence[str], note: str) -> None:
    columns = round(figure.get_figwidth() / _KEY_COLUMN_INCHES)
    figure.set_figheight(figure.get_figheight() + _KEY_ROW_INCHES * (len(names) / columns + 1))
    entries = [Line2D([], [], linestyle="", label=f"{number} {name}") for number, name in enumerate(names, 1)]
    spacing = {"handlelength": 0, "handletextpad": 0, "labelspacing": 0.25, "columnspacing": 0.8}
    figure.legend(handles=entries, loc="outside lower center", ncols=columns, title=note, **spacing)


def _names(rows: pd.DataFrame) -> list[str]:
    """With the kernel's where a workload has several, and with the kind of operation where that is not fp32."""
    names = list(row_names(rows))
    whole = [
        kernel if len(set(names)) == 1 else f"{name}: {kernel}" if names.count(name) > 1 else name
        for name, kernel in zip(names, rows["kernel"], strict=True)
    ]
    return [
        name + f" ({kind.replace('integer', 'int').replace('_', ' ')})" * (kind != "fp32")
        for name, kind in zip(short_names(whole, _NAME_INCHES), rows["roof_kind"], strict=True)
    ]
