from dataclasses import asdict

import matplotlib
import pytest
from support import fake_info
from warplab.figures.specialize import specialize, specialize_ablation, specialize_code, specialize_compile
from warplab.figures.style import RC_PARAMS
from warplab.figures.summary import summarize
from warplab.results.records import Record
from warplab.results.tables import build_tables


def table(speedups, recorded=False, **device):
    records = []
    for name, value in speedups.items():
        measured = {"variant": "both", "role": "rewritten", "best": True, "status": "ok"}
        measured |= dict.fromkeys(("speedup", "speedup_low", "speedup_high"), value)
        row = measured if value else {"status": "failed", "reason": "crashed"}
        records.append(Record("specialize", name, {"specialize": [row]}, [], {"device": asdict(fake_info(**device))}))
    return build_tables("specialize", "device", records, recorded)["specialize"]


def draw(*args, **keys):
    with matplotlib.rc_context(RC_PARAMS):
        figure = specialize(table(*args, **keys))
        figure.draw_without_rendering()
    return figure


def test_slowdowns_stay_in_the_mean_and_failures_in_the_figure(tmp_path):
    speedups = {"fast": 8.0, "slow $_{": 0.5, "broken": None}
    (axes,) = draw(speedups).axes
    assert [label.get_text() for label in axes.get_yticklabels()] == [*speedups, "geometric mean"]
    assert [line.get_xdata()[0] for line in axes.lines if list(line.get_ydata()) == [3]] == [pytest.approx(2)]
    assert [text.get_text() for text in axes.texts] == ["failed"]
    summary = summarize({tmp_path: {"specialize": table(speedups)}})
    assert "speedup 2.00x (geometric mean of 2 of 3; 0.50 to 8.00)" in summary
    assert "FAILED\n  device: failed: specialize of broken: crashed" in summary


def test_the_title_says_cpu_and_recorded():
    assert (
        draw({"a": 1.0}, kind="CPU", name="Some Chip", api="opencl").get_suptitle()
        == "CPU, not a GPU: Some Chip, OpenCL"
    )
    assert draw({"a": None}, recorded=True).get_suptitle() == "Example GPU, CUDA (recorded run)"


def test_the_ablation_and_the_summary_keep_coarsening_and_restrict_apart(tmp_path):
    def record(name, restrict, aligned, coarsened):
        rows = [{"variant": "restrict", "role": "comparison", "best": False, "speedup": restrict}]
        for variant, speedup in (("with alignment", aligned), ("with coarsening", coarsened)):
            is_best = speedup == max(aligned, coarsened)
            rows.append({"variant": variant, "role": "rewritten", "best": is_best, "rank": 2 - is_best})
            for column, value in (("speedup", speedup), ("over_restrict", speedup / restrict)):
                rows[-1] |= dict.fromkeys((column, f"{column}_low", f"{column}_high"), value)
        tables = {"specialize": [row | {"status": "ok"} for row in rows]}
        return Record("specialize", name, tables, [], {"device": asdict(fake_info())})

    records = [record("a", 4.0, 2.0, 8.0), record("b", 1.0, 2.0, 0.5)]
    both = build_tables("specialize", "device", records, False)["specialize"]
    line = "4.00x (geometric mean of 2 of 2; 2.00 to 8.00); median 5.00x, without coarsening 2.00x, over restrict 2.00x"
    assert line in summarize({tmp_path: {"specialize": both}})
    cells = {text.get_position(): text.get_text() for text in specialize_ablation(both).axes[0].texts}
    assert [cells[2, row] for row in range(3)] == ["8.00", "0.50", "2.00"]


@pytest.mark.parametrize(
    ("figure", "speedup"), [(specialize_ablation, None), (specialize_code, 2), (specialize_compile, 2)]
)
def test_a_figure_says_so_if_the_run_lacks_its_columns(figure, speedup):
    assert any("no" in text.get_text() for text in figure(table({"a": speedup})).texts)
