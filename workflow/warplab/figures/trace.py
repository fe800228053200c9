"""The cost of counting basic blocks."""

import pandas as pd
from matplotlib.figure import Figure

from warplab.figures.dots import ratio_figure


def trace(table: pd.DataFrame) -> Figure:
    return ratio_figure(
        table, "slowdown", {"counts": table}, "slowdown from counting every basic block (95% intervals)"
    )
