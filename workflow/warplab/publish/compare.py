"""Tells which results moved between two runs, by more than runs differ anyway."""

from collections.abc import Iterator
from pathlib import Path
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from warplab.errors import BadInput
from warplab.figures.metrics import EXACT, METRICS, metric_rows
from warplab.figures.rows import MEAN_LABEL, row_names
from warplab.publish.provenance import facts_of
from warplab.results.folders import device_folders, read_device
from warplab.results.records import FAILED_STATUSES
from warplab.results.tables import take_provenance

# The chance that two runs of the same code differ anywhere, however many rows they have.
FALSE_ALARM_RATE = 0.05
# Of a row's spread, the share that all workloads of a run have in common, and that no mean averages out.
_COMMON_SHARE = 0.2
_INTERVAL_WIDTH = 2 * NormalDist().inv_cdf(0.975)
_COMPARED = [metric for metric in METRICS if metric.spread is not None]
_LOST_STATUSES = (*FAILED_STATUSES, "refused")
_UNREMARKABLE = ("date", "commit", "version of", "SHA-256")
_COLUMNS = ["device", "result", "item", "unit", "a", "b", "deviation", "verdict"]


class Comparison(NamedTuple):
    # `verdict` is same, moved, lost (B failed at it), only in A, or only in B. `change` and `margin` are shares of A.
    rows: pd.DataFrame
    # What else tells the runs apart.
    notes: list[str]

    @property
    def differing(self) -> pd.DataFrame:
        return self.rows[self.rows["verdict"].isin(["moved", "lost"])]


class _Run(NamedTuple):
    results: pd.DataFrame
    # The tables and items of which something failed.
    failed: set[tuple[str, str]]
    # By table and job.
    jobs: dict[tuple[str, str], dict[str, Any]]


def compare_runs(first: Path, second: Path, spread: float | None = None) -> Comparison:
    """`spread` replaces the run-to-run spread that each metric declares."""
    pairs, notes = _pair_devices(device_folders(first), device_folders(second))
    found: list[list[Any]] = []
    for device, folders in pairs.items():
        a, b = map(_read, folders)
        found += ([device, *row] for row in _rows(a, b, spread))
        notes += (f"{device}: {note}" for note in _differences(a, b, spread))
    rows = pd.DataFrame(found, columns=_COLUMNS).astype(dict.fromkeys(("a", "b", "deviation"), float))
    is_tested = rows["verdict"] == "same"
    if not is_tested.any() and not rows["verdict"].eq("lost").any():
        raise BadInput(f"{first} and {second} have no measured result in common")
    # Bonferroni's correction, which holds however the rows depend on each other.
    allowed = NormalDist().inv_cdf(1 - FALSE_ALARM_RATE / 2 / max(is_tested.sum(), 1)) * rows.pop("deviation")
    low, high = np.minimum(rows["a"], rows["b"]), np.maximum(rows["a"], rows["b"])
    rows.loc[is_tested & (high > low * np.exp(allowed)) & (high != low), "verdict"] = "moved"
    return Comparison(rows.assign(change=rows["b"] / rows["a"] - 1, margin=np.expm1(allowed)), notes)


def _pair_devices(a: dict[str, Path], b: dict[str, Path]) -> tuple[dict[str, tuple[Path, Path]], list[str]]:
    if len(a) == len(b) == 1 and a.keys() != b.keys():
        return {f"{min(a)} / {min(b)}": (a[min(a)], b[min(b)])}, []
    if not (pairs := {name: (a[name], b[name]) for name in a if name in b}):
        raise BadInput(f"no device is in both runs (A: {', '.join(a)}; B: {', '.join(b)}); name one folder of each")
    sides = {"A": a, "B": b}
    return pairs, [f"{name} is only in {side}" for side, own in sides.items() for name in own if name not in pairs]


def _read(folder: Path) -> _Run:
    tables = read_device(folder, dict.fromkeys(metric.table for metric in _COMPARED))
    jobs: dict[tuple[str, str], dict[str, Any]] = {}
    failed = set()
    for name, table in tables.items():
        provenance = take_provenance(table)
        jobs |= {(name, item): provenance[item] for item in set(row_names(table)) if item in provenance}
        # A job that was refused as a whole has one row. Some of a job's variants are refused in every run.
        is_alone = ~row_names(table).duplicated(keep=False)
        is_failed = table["status"].isin(FAILED_STATUSES) | (table["status"].eq("refused") & is_alone)
        failed |= {(name, item) for item in row_names(table[is_failed])}
    return _Run(metric_rows(tables, _COMPARED), failed, jobs)


def _rows(a: _Run, b: _Run, spread: float | None) -> Iterator[list[Any]]:
    """With the standard deviation of log(B / A) that chance alone gives."""
    keys = ["result", "table", "item", "workload"]
    sides = [run.results.drop_duplicates(keys) for run in (a, b)]
    both = sides[0].merge(sides[1], how="outer", on=keys, suffixes=("", "_b"))
    for result, rows in both.groupby("result", sort=False):
        shared = []
        for row in rows.to_dict("records"):
            unit = row["unit"] if pd.notna(row["unit"]) else row["unit_b"]
            described = [result, row["item"], unit, row["value"], row["value_b"]]
            if pd.notna(row["value"]) and pd.notna(row["value_b"]) and row["unit"] == row["unit_b"]:
                between = row["spread"] if spread is None or row["spread"] == EXACT else spread
                within = [_error(row[f"low{side}"], row[f"high{side}"]) for side in ("", "_b")]
                shared.append(row | {"between": between, "deviation": float(np.linalg.norm([between, *within]))})
                yield [*described, shared[-1]["deviation"], "same"]
            elif pd.notna(row["value"]):
                is_lost = row["status_b"] in _LOST_STATUSES or (row["table"], row["item"]) in b.failed
                yield [*described, None, "lost" if is_lost else "only in A"]
            elif pd.notna(row["value_b"]):
                yield [*described, None, "only in B"]
        if len(shared) > 1 and shared[0]["is_mean"]:
            yield [result, MEAN_LABEL, shared[0]["unit"], *_means(pd.DataFrame(shared)), "same"]


def _error(low: float, high: float) -> float:
    return float(np.log(high / low)) / _INTERVAL_WIDTH if 0 < low <= high else 0.0


def _means(rows: pd.DataFrame) -> list[float]:
    """Of the rows that both runs have, each workload counting once; and the deviation of their ratio."""
    weights = 1 / rows.groupby("workload")["item"].transform("size") / rows["workload"].nunique()
    means = [float(np.exp((np.log(rows[column]) * weights).sum())) for column in ("value", "value_b")]
    # The points of one workload are taken to move together.
    own = (rows["deviation"] * weights).groupby(rows["workload"]).sum()
    return [*means, float(np.linalg.norm([*own, _COMMON_SHARE * rows["between"].max()]))]


def _differences(a: _Run, b: _Run, spread: float | None) -> Iterator[str]:
    shared = [key for key in a.jobs if key in b.jobs]
    first, second = (facts_of(run.jobs[key] for key in shared) for run in (a, b))
    for name in dict.fromkeys([*first, *second]):
        if first.get(name) != second.get(name) and name == "code":
            yield "warplab's measuring code differs"
        elif first.get(name) != second.get(name) and not name.startswith(_UNREMARKABLE):
            yield f"{name} differs: {', '.join(first.get(name, ['none']))} and {', '.join(second.get(name, ['none']))}"
    readers = {"sources": lambda job: sorted(job.get("sources", {}).values()), "params": lambda job: job.get("params")}
    for what, read in readers.items():
        if names := sorted({key[1] for key in shared if read(a.jobs[key]) != read(b.jobs[key])}):
            yield f"the {what} differ of {', '.join(names[:5])}" + f" and {len(names) - 5} more" * (len(names) > 5)
    if spread is None and any(job["device"].get("kind") == "CPU" for job in a.jobs.values()):
        yield "the margins were calibrated on GPUs; a CPU needs a larger --spread"
