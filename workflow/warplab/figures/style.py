"""The one look of all figures."""

import pandas as pd
from matplotlib.figure import Figure

# One column of a two-column paper.
WIDTH_INCHES = 3.4
PAGE_INCHES = 7.0
# Okabe and Ito's colours for colour-blind readers; the markers tell series apart in greyscale.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#555555", "#CC79A7")
MARKERS = ("o", "s", "^", "x", "D")
GREY = "#555555"

RC_PARAMS = {
    "font.size": 7,
    "axes.titlesize": 7,
    "figure.titlesize": 7,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "axes.axisbelow": True,
    "grid.color": "#e4e4e4",
    "grid.linewidth": 0.5,
    "legend.frameon": False,
    "lines.linewidth": 1.0,
    "lines.markersize": 3.2,
    "pdf.fonttype": 42,
    "savefig.dpi": 250,
    # A workload's name is text, also with dollar signs in it.
    "text.parse_math": False,
}


def device_caption(table: pd.DataFrame) -> str:
    row = table.iloc[0] if len(table) else table.attrs["identity"]
    api = {"cuda": "CUDA", "opencl": "OpenCL", "both": "CUDA and OpenCL"}[row["api"]]
    name = f"CPU, not a GPU: {row['device_name']}" if row["device_kind"] == "CPU" else row["device_name"]
    return f"{name}, {api}" + (" (recorded run)" if row["recorded"] else "")


def new_figure(table: pd.DataFrame, height_inches: float, width_inches: float = WIDTH_INCHES) -> Figure:
    figure = Figure(figsize=(width_inches, height_inches), layout="constrained")
    figure.suptitle(device_caption(table), fontweight="bold", wrap=True)
    return figure
