"""Brings a drawn figure to the paper's exact width, and makes room for its labels."""

from itertools import pairwise

from matplotlib.axis import XAxis
from matplotlib.figure import Figure
from matplotlib.ticker import FixedLocator

from warplab.figures.formats import PAPER_FORMATS, TEX_POINTS_PER_INCH, Style
from warplab.figures.style import PAGE_INCHES, WIDTH_INCHES

_TICK_GAP_INCHES = 0.05
_TITLE_INCHES = 0.15


def is_page_wide(figure: Figure) -> bool:
    return figure.get_figwidth() > (WIDTH_INCHES + PAGE_INCHES) / 2 - 1


def lay_out(figure: Figure, style: Style) -> None:
    """Once, or each file format would do it again and draw twice."""
    paper = PAPER_FORMATS[style.format]
    figure.set_figwidth((paper.page_pt if is_page_wide(figure) else paper.column_pt) / TEX_POINTS_PER_INCH)
    if not style.titles and figure.get_suptitle():
        figure.suptitle("").set_in_layout(False)
        figure.set_figheight(figure.get_figheight() - _TITLE_INCHES)
    if figure.axes and (engine := figure.get_layout_engine()):
        engine.execute(figure)
        if sum(_thin_ticks(axes.xaxis) for axes in figure.axes):
            engine.execute(figure)
    figure.set_layout_engine("none")
    figure.set_layout_engine(None)


def _thin_ticks(axis: XAxis) -> bool:
    """Drops every other number along the axis until the rest have room, and says if it did. A 1 stays."""
    low, high = sorted(axis.get_view_interval())
    labels = [label for label in axis.get_majorticklabels() if label.get_text()]
    labels = [label for label in labels if low <= label.get_position()[0] <= high]
    if not all(label.get_text().lstrip("\N{MINUS SIGN}-")[:1].isdigit() for label in labels):
        return False
    places = [label.get_position()[0] for label in labels]
    boxes = [label.get_window_extent() for label in labels]
    gap, anchor = _TICK_GAP_INCHES * axis.figure.dpi, places.index(1) if 1 in places else 0
    for step in range(1, len(labels) + 1):
        if all(left.x1 + gap <= right.x0 for left, right in pairwise(boxes[anchor % step :: step])):
            if step > 1:
                axis.set_major_locator(FixedLocator(places[anchor % step :: step]))
            return step > 1
    return False
