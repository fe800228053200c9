"""Speedup from launch-time constants."""

import pandas as pd
from matplotlib.figure import Figure

from warplab.figures.dots import by_variant, ratio_figure


def specialize(table: pd.DataFrame) -> Figure:
    series = by_variant(table[table["role"].eq("rewritten").fillna(False)])
    return ratio_figure(table, "speedup", series, "speedup from constant arguments and geometry (95% intervals)")
