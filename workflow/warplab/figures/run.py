"""Each kernel's time, and the harness's own error."""

import pandas as pd
from matplotlib.figure import Figure

from warplab.figures.axes import ratio_axis
from warplab.figures.dots import draw_rows, label_axis, rows_figure


def run(table: pd.DataFrame) -> Figure:
    figure = rows_figure(table, extra_rows=1)
    times, ratios = figure.subplots(1, 2, sharey=True)
    in_ms = table.assign(**{f"time_ms{end}": table[f"time_us{end}"] / 1e3 for end in ("", "_low", "_high")})
    draw_rows(times, table, "time_ms", {"time": in_ms}, mean=False)
    times.set_xlim(0, times.get_xlim()[1] * 1.05)
    times.set_xlabel("time (ms)")
    draw_rows(ratios, table, "self_ratio", {"against itself": table}, mean=False)
    ratio_axis(ratios, max_ticks=4)
    ratios.set_xlabel("against itself")
    label_axis(figure, table, "medians with 95% intervals")
    return figure
