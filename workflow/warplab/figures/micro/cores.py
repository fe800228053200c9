"""What happens inside an SM, and between host and device."""

import pandas as pd
from matplotlib.figure import Figure

from warplab.figures.micro.panels import Panel, panel_figure

_ATOMICS = {"shared": "shared atomics", "global": "global atomics"}
_PANELS = [
    Panel("Divergence", "paths in a warp", "{} per step", {"": "divergence"}),
    Panel("Warp width", "neighbours on the same path", "{} per step", {"": "warp width"}, log_x=True),
    Panel("Barrier", "threads in the block", "{}", {"": "barrier"}),
    Panel("Bank conflicts", "stride between threads (B)", "{} per load", {"": "bank conflicts"}, joined=False),
    Panel("Occupancy by registers", "registers of a thread", "{}", {"": "occupancy by registers"}),
    Panel("Occupancy by shared memory", "shared memory of a block", "{}", {"": "occupancy by shared memory"}),
    Panel("Atomic additions", "threads to a counter", "{}", _ATOMICS, log_x=True, log_y=True),
    Panel("Occupancy by threads", "threads in the block", "{}", {"": "occupancy by threads"}),
    Panel("Transfers", "size", "{}", {"": "transfers"}, log_x=True, log_y=True),
]
# One for each of an SM's pipelines.
_SCALED = ("fma.f32", "add.s32", "fma.f64", "exp2.approx", "shuffle", "mma.f16")


def micro_cores(curves: pd.DataFrame) -> Figure:
    return panel_figure(curves, _PANELS, max_columns=3)[0]


def micro_scaling(curves: pd.DataFrame) -> Figure:
    panels = [Panel(name, "warps on one SM", "{}", {"": f"{name} scaling"}, log_x=True) for name in _SCALED]
    figure, by_title = panel_figure(curves, panels, max_columns=3)
    for axes in by_title.values():
        if legend := axes.get_legend():
            # The curves rise to the upper right.
            legend.set_loc("lower right")
    return figure


def micro_partitions(curves: pd.DataFrame) -> Figure:
    panel = Panel("L2 latency by SM", "SM", "latency of a load ({})", {"": "L2 by SM"}, joined=False)
    figure, by_title = panel_figure(curves, [panel], max_columns=1)
    for axes in by_title.values():
        low, high = axes.get_ylim()
        # Room for the legend.
        axes.set_ylim(low, high + (high - low) / 2)
    return figure
