"""The roofline draws the tables' own numbers."""

from dataclasses import asdict

import matplotlib
import pytest
from presenting import recorded
from support import fake_info
from warplab.figures.profile import profile_roofline
from warplab.figures.profile_page import write_page
from warplab.results.records import Record
from warplab.results.tables import build_tables


def record(name, intensity, gop_s):
    roof = min(1000, 100 * intensity)
    row = {"kernel": "k", "bound": "compute", "is_modelled": False, "roof_kind": "fp32", "peak_gop_s": 1000}
    row |= {"intensity": intensity, "requested_intensity": intensity / 2, "gop_s": gop_s, "roof_share": gop_s / roof}
    tables = {"profile_kernels": [row], "profile_ceilings": [{"ceiling": "dram", "value": 100.0}]}
    return Record("profile", name, tables, provenance={"device": asdict(fake_info())})


def test_points_the_ridge_and_labels_that_do_not_cover_each_other():
    records = [record("a", 50, 500), record("b", 50, 505), record("c", 51, 500), record("cached", 1, 150)]
    tables = build_tables("profile", "gpu", records, False)
    figure = profile_roofline(tables["profile_kernels"], tables["profile_ceilings"])
    lines = {line.get_label(): line.get_xydata().tolist() for line in figure.axes[0].lines}
    assert lines["computing"] == [[50, 500], [50, 505], [51, 500], [1, 150]]
    assert lines["DRAM 100 GB/s"][-1] == pytest.approx([10, 1000])
    boxes = {text.get_text(): text.get_window_extent() for text in figure.axes[0].texts if text.get_text()}
    assert {"a", "b", "c", "cached*"} <= boxes.keys()
    assert all(box.count_overlaps(list(boxes.values())) == 1 for box in boxes.values())


def test_a_users_matplotlibrc_does_not_change_the_page(tmp_path):
    write_page(tmp_path / "plain.html", recorded("profile")[0])
    with matplotlib.rc_context({"axes.facecolor": "black"}):
        write_page(tmp_path / "dark.html", recorded("profile")[0])
    assert len({page.read_text() for page in tmp_path.iterdir()}) == 1
