"""Speedup of fused launches over the best unfused baseline."""

import pandas as pd
from matplotlib.figure import Figure

from warplab.figures.dots import by_variant, ratio_figure


def fuse(table: pd.DataFrame) -> Figure:
    series = by_variant(table[table["role"].eq("rewritten").fillna(False)])
    series["serial"] = table[table["variant"].eq("serial").fillna(False)]
    return ratio_figure(table, "speedup", series, "speedup over the best of serial and streams (95% intervals)")
