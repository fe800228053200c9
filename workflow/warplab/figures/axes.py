"""Scales and ticks that several figures share."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import FixedLocator, FuncFormatter, MaxNLocator, NullLocator

from warplab.figures.names import short_names
from warplab.figures.quantities import number_text, size_text

MAX_POWER_TICKS = 5


def name_rows(axes: Axes, names: Sequence[str], shorten: bool = True) -> None:
    axes.set_yticks(range(len(names)), short_names(names) if shorten else names)
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.grid()


def ratio_axis(axes: Axes, max_ticks: int = 7) -> None:
    """Logarithmic, so that a half and a double lie equally far from the line at 1."""
    axes.set_xscale("log")
    axes.axvline(1.0, color="black", linewidth=0.7)
    low, high = axes.get_xlim()
    low, high = min(low, 0.97), max(high, 1.03)
    axes.set_xlim(low, high)
    plain_log_ticks(axes, _ratio_ticks(low, high, max_ticks))


def _ratio_ticks(low: float, high: float, max_ticks: int) -> list[float]:
    if high / low < 2.5:
        return [
            float(tick)
            for tick in MaxNLocator(max_ticks, steps=[1, 2, 5, 10]).tick_values(low, high)
            if low <= tick <= high
        ]
    if high / low < 8:
        return [tick for tick in (0.2, 0.3, 0.5, 0.7, 1, 1.5, 2, 3, 5, 7) if low <= tick <= high]
    step = int(np.ceil(np.log2(high / low) / 6))
    return [2.0**power for power in range(-20 * step, 20 * step, step) if low <= 2.0**power <= high]


def plain_log_ticks(axes: Axes, ticks: Sequence[float]) -> None:
    axes.xaxis.set_major_locator(FixedLocator(ticks))
    axes.xaxis.set_major_formatter(
        FuncFormatter(lambda value, _: f"{value:.0f}" if 1000 <= value < 1e6 else f"{value:.3g}")
    )
    axes.xaxis.set_minor_locator(NullLocator())


def power_axis(axes: Axes, values: pd.Series, is_size: bool, max_ticks: int = MAX_POWER_TICKS) -> None:
    """A logarithmic x axis with ticks at powers of two."""
    axes.set_xscale("log", base=2)
    axis = axes.xaxis
    low, high = int(np.ceil(np.log2(values.min()) - 0.5)), int(np.log2(values.max()) + 0.1)
    step = max(-(-(high - low + 1) // max_ticks), 1)
    axis.set_major_locator(FixedLocator([2.0**power for power in range(low, high + 1, step)]))
    axis.set_major_formatter(FuncFormatter(lambda value, _: (size_text if is_size else number_text)(value)))
    axis.set_minor_locator(NullLocator())


def log_y_axis(axes: Axes) -> None:
    axes.set_yscale("log")
    low, high = axes.get_ylim()
    steps = (1, 2, 5) if high / low < 300 else (1,)
    axes.yaxis.set_major_locator(FixedLocator([step * 10.0**power for power in range(-4, 7) for step in steps]))
    axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: number_text(value)))
    axes.yaxis.set_minor_locator(NullLocator())
