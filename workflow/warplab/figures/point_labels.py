"""Names the points of a scatter plot so that it is plain which name belongs to which."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from numpy.typing import NDArray

from warplab.figures.style import GREY

Floats = NDArray[np.float64]

# Lengths are in points. A name at the first distance needs no leader.
_DISTANCES = (4, 10, 17, 26, 38)
_DIRECTIONS = 16
_MARKER_RADIUS = 2.5
_NAME_GAP = 1.5
# A name with no leader would seem to belong to any marker this near.
_AMBIGUOUS_RADIUS = 5
# What each flaw of a place costs, against 1 for each point of distance.
_COVERS, _CROSSES_LEADER, _AMBIGUOUS, _CROSSES_LINE = 1000, 100, 40, 15
# Later sweeps let a name give way to those that came after it.
_SWEEPS = 3


class _Places(NamedTuple):
    """A row for each place of one name."""

    offsets: Floats
    # Left, bottom, right, top.
    boxes: Floats
    # Points along the leader; NaN where there is none.
    leaders: Floats


def label_points(axes: Axes, points: Floats, names: Sequence[str], lines: Sequence[Line2D], fontsize: float) -> None:
    """Call it last: it goes by the finished layout. Names keep off `lines` where they can."""
    figure = axes.get_figure(root=True)
    assert figure is not None
    figure.draw_without_rendering()
    scale = 72 / figure.dpi
    centres = axes.transData.transform(points) * scale
    fixed = np.array([text.get_window_extent().extents for text in axes.texts]).reshape(-1, 4) * scale
    ends = [axes.transData.transform(np.asarray(line.get_xydata())) * scale for line in lines]
    on_lines = np.array([np.linspace(own[0], own[-1], 200) for own in ends]).reshape(-1, 2)
    frame = np.array(axes.get_window_extent().extents) * scale

    texts, places, costs = [], [], []
    for number, (name, point) in enumerate(zip(names, points, strict=True)):
        text = axes.annotate(name, tuple(point), (0, 0), textcoords="offset points", fontsize=fontsize)
        text.set(in_layout=False, horizontalalignment="left", verticalalignment="bottom")
        text.set_bbox({"facecolor": "white", "edgecolor": "none", "alpha": 0.8, "pad": 0})
        own = _places(centres[number], np.array(text.get_window_extent().size) * scale + (_NAME_GAP, 0))
        texts.append(text)
        places.append(own)
        costs.append(_fixed_costs(own, np.delete(centres, number, axis=0), fixed, on_lines, frame))

    for text, own, choice, centre in zip(texts, places, _choose(places, costs), centres, strict=True):
        text.set_position(tuple(own.boxes[choice, :2] - centre))
        if not np.isnan(own.leaders[choice]).any():
            style = {"arrowstyle": "-", "color": GREY, "linewidth": 0.4, "shrinkA": 0.5, "shrinkB": 2}
            offset = tuple(own.offsets[choice])
            axes.annotate("", text.xy, offset, textcoords="offset points", arrowprops=style).set_in_layout(False)


def _places(centre: Floats, size: Floats) -> _Places:
    angles = np.linspace(0, 2 * np.pi, _DIRECTIONS, endpoint=False)
    directions = np.tile(np.column_stack([np.cos(angles), np.sin(angles)]), (len(_DISTANCES), 1))
    offsets = directions * np.repeat(_DISTANCES, _DIRECTIONS)[:, None]
    # The box touches its offset with the corner or side that faces the marker.
    corners = centre + offsets + size * (np.clip(directions * (3, 1.5), -1, 1) - 1) / 2
    leaders = centre + offsets[:, None] * np.linspace(0.2, 0.95, 12)[:, None]
    leaders[:_DIRECTIONS] = np.nan
    return _Places(offsets, np.hstack([corners, corners + size]), leaders)


def _fixed_costs(places: _Places, markers: Floats, texts: Floats, on_lines: Floats, frame: Floats) -> Floats:
    offsets, boxes, leaders = places
    around = np.hstack([markers - _MARKER_RADIUS, markers + _MARKER_RADIUS])
    near = np.hstack([markers - _AMBIGUOUS_RADIUS, markers + _AMBIGUOUS_RADIUS])
    is_outside = (boxes[:, :2] < frame[:2]).any(axis=1) | (boxes[:, 2:] > frame[2:]).any(axis=1)
    covered = _overlap(boxes, np.vstack([around, texts])).sum(axis=1) + is_outside * (len(markers) + 1)
    costs: Floats = (
        _COVERS * covered
        + _CROSSES_LEADER * _cross(leaders, around).sum(axis=1)
        + _AMBIGUOUS * _overlap(boxes, near).any(axis=1) * np.where(np.isnan(leaders[:, 0, 0]), 1, 0.25)
        + _CROSSES_LINE * _cross(on_lines[None], boxes)[0]
        # Straight to the right reads best.
        + 2 * np.hypot(*offsets.T)
        - offsets[:, 0]
    )
    return costs


def _choose(places: Sequence[_Places], costs: Sequence[Floats]) -> list[int]:
    choices: dict[int, int] = {}
    for _ in range(_SWEEPS):
        for number, own in enumerate(places):
            others = [(places[other], choice) for other, choice in choices.items() if other != number]
            total = costs[number]
            if others:
                boxes = np.array([other.boxes[choice] for other, choice in others])
                leaders = np.array([other.leaders[choice] for other, choice in others])
                crossings = _cross(own.leaders, boxes).sum(axis=1) + _cross(leaders, own.boxes).sum(axis=0)
                total = total + _COVERS * _overlap(own.boxes, boxes).sum(axis=1) + _CROSSES_LEADER * crossings
            choices[number] = int(np.argmin(total))
    return list(choices.values())


def _overlap(boxes: Floats, others: Floats) -> NDArray[np.bool_]:
    meets = (boxes[:, None, :2] <= others[:, 2:]) & (boxes[:, None, 2:] >= others[:, :2])
    return np.asarray(meets.all(axis=2))


def _cross(paths: Floats, boxes: Floats) -> NDArray[np.bool_]:
    """Whether each path has a point in each box."""
    is_inside = (paths[:, :, None] > boxes[:, :2]) & (paths[:, :, None] < boxes[:, 2:])
    return np.asarray(is_inside.all(axis=3).any(axis=1))
