"""What the tests of figures and papers need: the recorded runs, studies made from them, and a reader of labels."""

from dataclasses import replace
from functools import cache
from itertools import cycle

import numpy as np
import pytest
from matplotlib.text import Text
from support import ROOT
from warplab.figures.fitting import lay_out
from warplab.figures.formats import Style
from warplab.figures.style import styled
from warplab.results.records import read_record
from warplab.results.tables import build_tables

PUBLISHED = ROOT / "results/published"
AWKWARD = "=a_b%c&d<e>f$#{é}"


@cache
def recorded(experiment, api="cuda"):
    """Without their samples, which no figure needs."""
    paths = sorted(PUBLISHED.glob(f"h100-{api}/raw/{experiment}/*.json"))
    return [replace(read_record(path), samples=[]) for path in paths]


def renamed(experiment, names, api="cuda"):
    """A record for each name, taken in turn from the recorded ones."""
    records = [record for record in recorded(experiment, api) if experiment in record.tables]
    return [replace(record, workload=name) for name, record in zip(names, cycle(records))]


def tables_from(experiment, records, api="cuda"):
    tables = build_tables(experiment, f"h100-{api}", records, recorded=True)
    for table in tables.values():
        del table.attrs["provenance"]
    return tables


def faults_of_labels(figure):
    """Each text that is drawn, and those that are under 7 pt, leave the page or overlap another."""
    boxes, original = {}, Text.draw

    def record(text, renderer):
        original(text, renderer)
        if text.get_visible() and text.get_text():
            boxes[text] = Text.get_window_extent(text, renderer)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Text, "draw", record)
        figure.draw_without_rendering()
    texts, page = [text.get_text() for text in boxes], figure.bbox.padded(0.5)
    faults = [f"small: {text.get_text()}" for text in boxes if text.get_fontsize() < 7]
    faults += [f"clipped: {text.get_text()}" for text, box in boxes.items() if page.count_contains(box.corners()) < 4]
    # A box has room for ascenders and descenders, which may share half a point with the next line's.
    left, bottom, right, top = np.array([box.padded(-figure.dpi / 288).extents for box in boxes.values()]).T
    meet = (left[:, None] < right) & (left < right[:, None]) & (bottom[:, None] < top) & (bottom < top[:, None])
    return texts, faults + [
        f"overlap: {texts[a]}, {texts[b]}" for a, b in zip(*np.nonzero(np.triu(meet, 1)), strict=True)
    ]


def legible(draw, *inputs):
    """The figure as it is rendered for the narrowest columns, and its texts."""
    with styled():
        figure = draw(*inputs)
        lay_out(figure, Style("sigplan"))
        texts, faults = faults_of_labels(figure)
    assert faults == []
    return figure, texts
