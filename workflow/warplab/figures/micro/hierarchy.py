"""A diagram of the inferred hierarchy: a row for each distance from the core, a box for each component."""

import textwrap
from typing import NamedTuple

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from warplab.figures.micro.model import Model
from warplab.figures.micro.panels import nothing_measured
from warplab.figures.quantities import number_text, size_text
from warplab.figures.style import GREY, PAGE_INCHES, new_figure

# In inches.
_LINE, _PADDING, _GAP, _LABEL_WIDTH, _CHARACTER = 0.125, 0.07, 0.16, 0.8, 0.056
_TITLE_AND_NOTE = 0.5
_FILLS = ("#e8f1f8", "#fdf0e6", "#e6f5f0", "#f2f2f2")
_CACHE = {
    "capacity": "{}",
    "latency": "latency {}",
    "bandwidth": "{}",
    "line": "line {}",
    "sector": "a miss fetches {}",
    "ways": "{}",
    "banks": "{}",
    "bank width": "each {} wide",
    "reach": "reach {}",
    "page": "page {}",
    "miss latency": "a miss adds {}",
}
_CORE = (
    ("warp", "width", "warps of {}"),
    ("SM", "resident threads", "{} resident"),
    ("SM", "resident blocks", "{} resident"),
    ("SM", "registers", "{}"),
    ("clock", "frequency", "{}"),
)


class Box(NamedTuple):
    title: str
    lines: list[str]


def micro_model(table: pd.DataFrame, bandwidths: pd.DataFrame) -> Figure:
    rows = {label: boxes for label, boxes in _rows(Model(table), bandwidths).items() if boxes}
    if not rows:
        return nothing_measured(table)
    rows = {label: [_wrapped(box, _box_width(boxes)) for box in boxes] for label, boxes in rows.items()}
    heights = [2 * _PADDING + _LINE * (1 + max(len(box.lines) for box in boxes)) for boxes in rows.values()]
    total = sum(heights) + _GAP * (len(rows) - 1)
    figure = new_figure(table, total + _TITLE_AND_NOTE, PAGE_INCHES)
    axes = figure.subplots()
    axes.set(xlim=(0, PAGE_INCHES + 0.01), ylim=(total + 0.01, -0.01))
    axes.set_axis_off()
    top = 0.0
    for index, ((label, boxes), height) in enumerate(zip(rows.items(), heights, strict=True)):
        axes.text(0, top + height / 2, textwrap.fill(label, 12), va="center", color=GREY)
        _draw_row(axes, boxes, top, height, _FILLS[index % len(_FILLS)])
        if index:
            middle = (_LABEL_WIDTH + PAGE_INCHES) / 2
            axes.annotate("", (middle, top), (middle, top - _GAP), arrowprops={"arrowstyle": "-|>", "color": GREY})
        top += height + _GAP
    note = "All values are inferred, but for those marked as the driver's. Bandwidths are of the whole device."
    figure.supxlabel(note, fontsize=7, color=GREY)
    return figure


def _rows(model: Model, bandwidths: pd.DataFrame) -> dict[str, list[Box]]:
    data = model.levels("latency")
    sides = [*model.levels("constant latency"), *model.levels("instruction latency")]
    # The last instruction level has no edge, and is the cache that data shares.
    sides = [name for name in sides if model.value(name, "capacity") or name.startswith("constant")]
    aliases = [name for name in ("read-only L1", "texture L1") if model.text(name, "storage shared with L1") == "yes"]
    own_paths = [name for name in ("read-only L1", "texture L1") if name not in aliases]
    nearest = [_box(model, name) for name in [*data[:1], *own_paths, "shared memory"]]
    if data:
        nearest[0].lines.extend(f"as {name.removesuffix(' L1')}: {model.text(name, 'latency')}" for name in aliases)
    if capacity := model.text("SM", "shared memory"):
        nearest[-1].lines.insert(0, capacity)
    private = [name for name in sides if name.endswith("L1") and (model.value(name, "SMs that share it") or 1) == 1]
    core = [form.format(text) for *key, form in _CORE if (text := model.text(*key))]
    outer = [_box(model, name) for name in data[1:] if name != "DRAM"]
    if outer and (model.value("device", "L2 partitions") or 1) > 1:
        outer[0].lines.append(
            f"{model.text('device', 'L2 partitions')}, of {model.text('device', 'SMs by L2 partition')} SMs"
        )
    memory = _box(model, "DRAM")
    measured = bandwidths[bandwidths["status"] == "ok"].to_dict("records")
    memory.lines.extend(f"{row['workload']} {number_text(row['bandwidth_gb_s'])} GB/s" for row in measured)
    count = model.text("device", "SMs")
    rows = {
        f"each of {count}" if count else "each core": [
            Box("cores", core),
            *nearest,
            *(_box(model, n) for n in private),
        ],
        "constants, code and addresses": [
            _box(model, name) for name in [*sides, *model.levels("TLB latency")] if name not in private
        ],
        "outer caches": outer,
        "memory": [memory, _host_link(model)],
    }
    return {label: [box for box in boxes if box.lines] for label, boxes in rows.items()}


def _box(model: Model, name: str) -> Box:
    forms = {"capacity": "{}", "latency": "{} per instruction"} if name.startswith("instruction") else _CACHE
    lines = [form.format(text) for quantity, form in forms.items() if (text := model.text(name, quantity))]
    if reported := model.value(name, "capacity", "reported"):
        lines[0] += f" (driver: {size_text(reported)})"
    if (model.value(name, "SMs that share it") or 1) > 1:
        are_unequal = len(set((model.text(name, "SMs by group") or "").split(", "))) > 1
        lines.append(f"shared by {'up to ' * are_unequal}{model.text(name, 'SMs that share it')}")
    return Box(name, lines)


def _host_link(model: Model) -> Box:
    names = [f"{memory} {way}" for memory in ("pinned", "pageable") for way in ("to device", "to host")]
    return Box("host transfers", [f"{name} {text}" for name in names if (text := model.text(name, "bandwidth"))])


def _box_width(boxes: list[Box]) -> float:
    return (PAGE_INCHES - _LABEL_WIDTH + _PADDING) / len(boxes) - _PADDING


def _wrapped(box: Box, width: float) -> Box:
    characters = int((width - 2 * _PADDING) / _CHARACTER)
    return Box(box.title, [part for line in box.lines for part in textwrap.wrap(line, characters)])


def _draw_row(axes: Axes, boxes: list[Box], top: float, height: float, fill: str) -> None:
    width = _box_width(boxes)
    for place, box in enumerate(boxes):
        left = _LABEL_WIDTH + place * (width + _PADDING)
        axes.add_patch(Rectangle((left, top), width, height, facecolor=fill, edgecolor=GREY, linewidth=0.6))
        for number, line in enumerate([box.title, *box.lines]):
            weight = "normal" if number else "bold"
            axes.text(left + _PADDING, top + _PADDING + (number + 0.55) * _LINE, line, va="center", fontweight=weight)
