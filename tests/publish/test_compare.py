"""`warplab compare`. reruns.csv has three earlier recordings, each on another H100 card."""

import json
from dataclasses import asdict, replace
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import fake_info
from typer.testing import CliRunner
from warplab.cli.main import app
from warplab.errors import BadInput
from warplab.publish.compare import compare_runs
from warplab.results.records import Record, write_record
from warplab.results.tables import build_tables

RERUNS = pd.read_csv(Path(__file__).with_name("reruns.csv"))
COLUMNS = {"run": "time_us", "specialize": "speedup", "trace": "slowdown"}


def record(experiment, workload, value, low=None, high=None, **device):
    column = COLUMNS[experiment]
    row = {"status": "ok", column: value, f"{column}_low": low or value, f"{column}_high": high or value}
    row |= {"role": "rewritten", "best": True} if experiment == "specialize" else {}
    row = row if value else {"status": "failed", "reason": "crashed"}
    return Record(experiment, workload, {experiment: [row]}, [], {"device": asdict(fake_info(**device))})


def store(folder, records):
    for number, own in enumerate(records):
        write_record(folder / "raw" / own.experiment / f"{number}.json", own)
    return folder


def rerun(folder, number, factor=lambda row: 1):
    for api, rows in RERUNS[RERUNS["run"] == number].groupby("api"):
        scaled = [(row, np.array([row.value, row.low, row.high]) * factor(row)) for row in rows.itertuples()]
        store(folder / api, [record(row.experiment, row.workload, *values.tolist()) for row, values in scaled])
    return folder


@pytest.fixture(scope="module")
def reruns(tmp_path_factory):
    return [rerun(tmp_path_factory.mktemp("run"), number) for number in (1, 2, 3)]


def moved(comparison):
    return set(zip(*(comparison.differing[column] for column in ("device", "result", "item")), strict=True))


def test_real_reruns_reproduce_each_other_though_their_intervals_do_not_meet(reruns):
    first, third = (RERUNS[RERUNS["run"] == number].reset_index() for number in (1, 3))
    assert ((first["high"] < third["low"]) | (third["high"] < first["low"])).sum() > 40
    for a, b in combinations(reruns, 2):
        assert compare_runs(a, b).rows["verdict"].tolist() == ["same"] * (2 * 3 * 22)


def test_one_kernel_that_moved_is_found_and_so_is_a_small_shift_of_all(reruns, tmp_path):
    def factor(row):
        is_planted = (row.api, row.experiment, row.workload) == ("cuda", "run", "nbody")
        return 1.08 if is_planted else 0.98 if (row.api, row.experiment) == ("opencl", "specialize") else 1

    found = moved(compare_runs(reruns[0], rerun(tmp_path, 2, factor)))
    assert found == {("cuda", "run time", "nbody"), ("opencl", "specialize speedup", "geometric mean")}


@pytest.mark.parametrize(("count", "z"), [(1, 1.960), (9, 2.807), (49, 3.291)])
def test_the_margin_grows_with_the_rows_and_with_their_intervals(tmp_path, count, z):
    # By a table of the normal distribution, at 0.05 / 1, / 10 and / 50: a mean is a row too.
    wide = [record("trace", f"k{index}", 2, 2 / np.exp(1.96 * 0.04), 2 * np.exp(1.96 * 0.04)) for index in range(count)]
    exact = [record("trace", f"k{index}", 2) for index in range(count)]
    rows = compare_runs(store(tmp_path / "a", wide), store(tmp_path / "b", exact), spread=0.03).rows
    assert rows["margin"].iloc[0] == pytest.approx(np.expm1(z * 0.05), rel=1e-3)


def test_the_command_tells_failed_from_unmeasured_and_names_what_else_differs(tmp_path):
    a = store(tmp_path / "a", [record("trace", name, 1.5) for name in ("[b]=kept", "fails", "left out")])
    subset = store(tmp_path / "subset", [record("trace", "[b]=kept", 1.51, driver="2.0")])
    broken = store(tmp_path / "broken", [record("trace", "[b]=kept", 3), record("trace", "fails", None)])
    result = CliRunner().invoke(app, ["compare", str(a), str(subset)])
    assert result.exit_code == 0
    assert all(
        text in result.output for text in ("reproduces the 1 ", "2 results are only in A", "differs: 1.0 and 2.0")
    )
    result = CliRunner().invoke(app, ["compare", str(a), str(broken)])
    assert result.exit_code == 1 and "[b]=kept" in result.output and "+100.0%" in result.output
    report = json.loads(CliRunner().invoke(app, ["compare", str(a), str(broken), "--json"]).output)
    verdicts = {row["item"]: row["verdict"] for row in report["results"]}
    assert not report["reproduced"] and verdicts == {"[b]=kept": "moved", "fails": "lost", "left out": "only in A"}


def test_runs_with_nothing_in_common_are_not_called_alike(tmp_path):
    a, b = store(tmp_path / "a", [record("trace", "x", 1)]), store(tmp_path / "b", [record("run", "x", 1)])
    for other, message in ((b, "no measured result in common"), (tmp_path / "c", "no such folder")):
        with pytest.raises(BadInput, match=message):
            compare_runs(a, other)


def test_a_finding_of_check_may_not_come_or_go(tmp_path):
    def checked(name, errors):
        row = {"status": "wrong" if errors else "ok", "errors": errors}
        own = replace(record("run", "k", 1), experiment="check", tables={"check": [row]})
        assert len(build_tables("check", name, [own], False)["check"]) == 1
        return store(tmp_path / name, [own])

    assert compare_runs(checked("a", 0), checked("b", 0)).differing.empty
    assert len(compare_runs(tmp_path / "a", checked("c", 2)).differing) == 1
