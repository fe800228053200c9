"""Figures of few and of many workloads can be read: in print, in grey, and by colour-blind readers."""

import importlib
from dataclasses import replace
from functools import cache
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.colors import to_rgb
from presenting import AWKWARD, faults_of_labels, legible, recorded, renamed, tables_from
from warplab.figures.captions import CAPTIONS
from warplab.figures.catalog import FIGURES, TYPESET_TABLES, drawn_from
from warplab.figures.devices import Run, across_devices
from warplab.figures.metrics import metric_rows
from warplab.figures.names import short_names
from warplab.figures.style import COLOURS, new_sheet, series_look
from warplab.figures.sweeps import sweep_figure
from warplab.figures.typesetting import LAYOUTS

# acmart's \textheight, less four lines of caption.
PAGE_HEIGHT_INCHES = (626 - 48) / 72.27
# Those that do not grow with the number of workloads are drawn from the recorded run itself.
FIXED = ("specialize_program", "fuse_ratios")
# These have no row for each workload, or the layout of another figure.
DRAWN_ONCE = ("fuse_search", "trace_modes", "specialize_code", "trace", "fuse")
BY_WORKLOAD = [
    (own, name) for own in ("run", "specialize", "fuse", "trace") for name in FIGURES[own] if name not in FIXED
]


def names(count):
    return [AWKWARD, *(f"WIDE_AND_LONG workload number {index} of a user's study" for index in range(1, count))]


@cache
def study(experiment, count):
    records = renamed(experiment, names(count))
    marked = [row | {"throttled": True, "warning": "all zero"} for row in records[1].tables[experiment]]
    records[1] = replace(records[1], tables=records[1].tables | {experiment: marked})
    if count > 2:
        records[2] = replace(records[2], tables={experiment: [{"status": "failed", "reason": "crashed"}]})
    return tables_from(experiment, records)


def draw(experiment, name, tables):
    function = getattr(importlib.import_module(f"warplab.figures.{experiment}"), name)
    return legible(function, *(tables[table] for table in drawn_from(name)))


@pytest.mark.parametrize(
    ("experiment", "name", "count"),
    [(*own, count) for own in BY_WORKLOAD for count in (2, 60) if count == 2 or own[1] not in DRAWN_ONCE],
)
def test_labels_are_whole_and_apart_and_the_figure_fits_a_page(experiment, name, count):
    figure, texts = draw(experiment, name, study(experiment, count))
    assert figure.get_figheight() <= PAGE_HEIGHT_INCHES
    if name not in ("trace_modes", "trace_heat", "fuse_search"):
        assert len({text for text in texts if "…" in text}) >= count - 2


@pytest.mark.parametrize("name", FIXED)
def test_so_are_those_of_the_recorded_run(name):
    experiment = name.partition("_")[0]
    records = [record for record in recorded(experiment) if name in record.tables or "batchnorm" in record.workload]
    assert len(draw(experiment, name, tables_from(experiment, records))[1]) > 20


def test_so_are_those_of_the_checkers_costs():
    tools = [*(("warplab", mode) for mode in ("bounds", "races", "all")), ("compute-sanitizer", "memcheck")]
    rows = [{"tool": tool, "mode": mode, "slowdown": 9.0**n, "status": "ok"} for n, (tool, mode) in enumerate(tools)]
    records = [replace(own, experiment="check", tables={"check_costs": rows}) for own in renamed("run", names(60))]
    figure, texts = draw("check", "check_costs", tables_from("check", records))
    assert figure.get_figheight() <= PAGE_HEIGHT_INCHES and "compute-sanitizer" in texts


@pytest.mark.parametrize("count", [2, 12, 21, 60])
def test_so_are_those_of_the_roofline(count):
    figure, texts = draw("profile", "profile_roofline", tables_from("profile", renamed("profile", names(count))))
    assert figure.get_figheight() <= PAGE_HEIGHT_INCHES
    assert len({text for text in texts if "…" in text}) >= count - 1


@pytest.mark.parametrize("api", ["cuda", "opencl"])
def test_the_recorded_roofline_names_each_point_in_place(api):
    records = recorded("profile", api)
    _, texts = draw("profile", "profile_roofline", tables_from("profile", records, api))
    assert {record.workload for record in records} <= {text.partition(" ")[0] for text in texts}


def test_so_are_those_of_many_sweeps():
    points = [{"n": 10**power, "threads": threads} for power in (1, 4, 9) for threads in (32, 1024)]
    records = [replace(record, sweep=point) for record in renamed("run", names(11)) for point in points]
    figure, _ = legible(sweep_figure, "run", tables_from("run", records)["run"])
    assert figure.get_figheight() <= PAGE_HEIGHT_INCHES and figure.notes == ["The first 10 of 11 swept workloads."]


@pytest.mark.parametrize(
    ("name", "cards", "count"), [("devices", 6, 2), ("devices_trace", 1, 2), ("devices_trace", 5, 60)]
)
def test_so_are_those_across_devices(name, cards, count):
    tables = {"trace": study("trace", count)["trace"]}
    device = {"device_name": "GPU", "device_kind": "CPU", "recorded": True}
    runs = [
        Run(
            f"{card}-{api}",
            device | {"device": f"a-rather-long-name-{card}-{api}", "api": api},
            tables,
            metric_rows(tables),
        )
        for card in range(cards)
        for api in ("cuda", "opencl")
    ]
    figure, texts = legible(across_devices, name, runs)
    assert figure.get_figheight() <= PAGE_HEIGHT_INCHES and any("OpenCL" in text for text in texts)


def test_the_reader_of_labels_finds_each_fault():
    figure = new_sheet(1)
    figure.set_layout_engine("none")
    for x, y, text, size in [
        (0.1, 0.5, "first", 7),
        (0.12, 0.52, "second", 7),
        (0.98, 0.2, "edge", 7),
        (0.5, 0.1, "tiny", 6),
    ]:
        figure.text(x, y, text, fontsize=size)
    assert faults_of_labels(figure)[1] == ["small: tiny", "clipped: edge", "overlap: first, second"]


def test_every_figure_has_a_caption_and_every_typeset_table_a_layout():
    assert {name for own in FIGURES.values() for name in own} <= CAPTIONS.keys()
    assert {name for own in TYPESET_TABLES.values() for name in own} == LAYOUTS.keys()


@given(st.lists(st.text("W_il ", min_size=1, max_size=3).map(lambda core: f"{'M' * 20}{core}{'M' * 20}"), unique=True))
def test_shortened_names_stay_distinct(long_names):
    assert len(set(short_names(long_names))) == len(long_names)


# Machado, Oliveira and Fernandes (2009), at full severity, on linear RGB.
VISION = {
    "protanopia": [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    "deuteranopia": [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    "tritanopia": [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
}


def cielab(colour, vision=None):
    rgb = np.array(to_rgb(colour))
    linear = np.where(rgb > 0.04045, ((rgb + 0.055) / 1.055) ** 2.4, rgb / 12.92)
    seen = np.clip(np.dot(VISION[vision], linear), 0, 1) if vision else linear
    xyz = np.dot([[0.4339, 0.3762, 0.1899], [0.2126, 0.7152, 0.0722], [0.0177, 0.1095, 0.8728]], seen)
    x, y, z = np.where(xyz > 0.008856, np.cbrt(xyz), 7.787 * xyz + 16 / 116)
    return np.array([116 * y - 16, 500 * (x - y), 200 * (y - z)])


def test_series_differ_in_grey_and_to_colour_blind_readers():
    for a, b in combinations(COLOURS, 2):
        assert abs(cielab(a)[0] - cielab(b)[0]) > (19 if {a, b} <= set(COLOURS[:4]) else 9)
        assert all(np.linalg.norm(cielab(a, vision) - cielab(b, vision)) > 20 for vision in VISION)
    assert len({(look["marker"], look["linestyle"]) for look in map(series_look, range(25))}) == 25
