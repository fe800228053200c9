"""The one look of all figures."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

# One column of a two-column paper, and both. Rendering replaces them with the exact widths of the chosen format.
WIDTH_INCHES = 3.33
PAGE_INCHES = 7.0
# Leaves room for a caption on the shortest page, which is ACM's.
MAX_HEIGHT_INCHES = 7.9
# From Paul Tol's high- and medium-contrast schemes, which colour-blind readers tell apart. They differ in lightness,
# and each has its own marker and line, for greyscale.
COLOURS = ("#004488", "#BB5566", "#DDAA33", "#000000", "#6699CC")
MARKERS = ("o", "s", "^", "x", "D")
LINES = ("-", (0, (4, 1.5)), (0, (1, 1)), (0, (5, 1.2, 1, 1.2)), (0, (2.2, 2.2)))
GREY = "#555555"
API_NAMES = {"cuda": "CUDA", "opencl": "OpenCL", "both": "CUDA and OpenCL"}

RC_PARAMS = {
    "font.size": 7,
    "axes.titlesize": 7,
    "figure.titlesize": 7,
    "figure.labelsize": 7,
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
    # Hinted text is wider at one resolution than at another, and the layout is made once for all.
    "text.hinting": "no_hinting",
    # A workload's name is text, also with dollar signs in it.
    "text.parse_math": False,
}


class Sheet(Figure):
    """A figure that gathers, while it is drawn, its CSV and the end of its caption."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.rows: list[pd.DataFrame] = []
        self.notes: list[str] = []


def keep_rows(owner: Figure | Axes, rows: pd.DataFrame) -> None:
    """For the figure's CSV. One that keeps none gets the whole of its tables."""
    _sheet(owner).rows.append(rows)


def add_note(owner: Figure | Axes, sentence: str) -> None:
    """To the figure's caption."""
    if sentence not in (notes := _sheet(owner).notes):
        notes.append(sentence)


def _sheet(owner: Figure | Axes) -> Sheet:
    figure = owner.get_figure(root=True)
    assert isinstance(figure, Sheet)
    return figure


def series_look(index: int) -> dict[str, Any]:
    """Past the last colour, markers and lines shift against the colours, so that no two series look alike."""
    turn, place = divmod(index, len(COLOURS))
    return {
        "color": COLOURS[place],
        "marker": MARKERS[(place + turn) % len(MARKERS)],
        "linestyle": LINES[place],
    }


def identity(table: pd.DataFrame) -> Any:
    """The device's columns, also of a table with no rows."""
    return table.iloc[0] if len(table) else table.attrs["identity"]


def device_caption(table: pd.DataFrame) -> str:
    row = identity(table)
    name = f"CPU, not a GPU: {row['device_name']}" if row["device_kind"] == "CPU" else row["device_name"]
    return f"{name}, {API_NAMES[row['api']]}" + (" (recorded run)" if row["recorded"] else "")


def new_sheet(height_inches: float, width_inches: float = WIDTH_INCHES) -> Sheet:
    return Sheet(figsize=(width_inches, height_inches), layout="constrained")


def new_figure(table: pd.DataFrame, height_inches: float, width_inches: float = WIDTH_INCHES) -> Sheet:
    figure = new_sheet(height_inches, width_inches)
    figure.suptitle(device_caption(table), fontweight="bold", wrap=True)
    return figure


@contextmanager
def styled() -> Iterator[None]:
    """A user's matplotlibrc would change sizes and fonts."""
    with matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(RC_PARAMS)  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield


def only_text(table: pd.DataFrame, text: str) -> Figure:
    """In place of a figure that the run has no data for."""
    figure = new_figure(table, 0.7)
    add_note(figure, f"Empty: {text}.")
    # With no axes to lay out, matplotlib would warn.
    figure.set_layout_engine("none")
    figure.text(0.5, 0.35, text, color=GREY, ha="center", va="center")
    return figure
