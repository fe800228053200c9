"""The text that ends a run: headline numbers, and every row that was not measured."""

import textwrap
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from warplab.figures.catalog import FIGURES
from warplab.figures.check import check_headline, costs_headline, faults_headline
from warplab.figures.fuse.rows import fuse_headline
from warplab.figures.micro.headlines import instructions_headline, model_headline
from warplab.figures.rows import mean_of_workloads, row_names
from warplab.figures.specialize import specialize_headline
from warplab.figures.specialize_program import program_headline
from warplab.figures.style import device_caption
from warplab.figures.trace import modes_headline
from warplab.results.records import FAILED_STATUSES

FAILURE_HEADING = "FAILED"
_REASON_CHARS = 400
# In these, rows that were not measured and did not fail are many, and are only counted.
_COUNTED = {"micro_model": model_headline, "micro_instructions": instructions_headline}
_OWN_HEADLINES = {**_COUNTED, "check": check_headline, "check_costs": costs_headline, "check_faults": faults_headline}
_PART_COLUMNS = ("variant", "mode", "design", "component", "quantity", "operation")
_WITHOUT_STATUS = {"fuse_search", "trace_occupancy", "trace_heat"}
_HEADLINE_TABLES = {
    *(name for names in FIGURES.values() for name in names),
    "fuse_alone",
    "profile",
    *_OWN_HEADLINES,
} - _WITHOUT_STATUS


def summarize(tables: Mapping[Path, Mapping[str, pd.DataFrame]]) -> str:
    """`tables` are by their device's folder and their name."""
    lines, failures = [], []
    for folder, by_name in tables.items():
        with_status = {name: table for name, table in by_name.items() if name in _HEADLINE_TABLES and len(table)}
        lines += [device_caption(next(iter(with_status.values()))), f"  tables and figures: {folder}/"]
        for name, table in with_status.items():
            lines.append(f"  {name}: {headline(name, table)}")
            table = table.assign(workload=row_names(table))
            listed = table["status"].isin(FAILED_STATUSES) if name in _COUNTED else table["status"] != "ok"
            if "strategy" in table:
                # Most kernels rule some strategy out, and the table says why.
                listed &= ~(table["strategy"].notna() & table["status"].eq("refused"))
            for row in table[listed].to_dict("records"):
                parts = [row[column] for column in _PART_COLUMNS if pd.notna(row.get(column))]
                variant = f" ({' '.join(parts)})" if parts else ""
                text = f"{name} of {row['workload']}{variant}: {textwrap.shorten(row['reason'], _REASON_CHARS)}"
                if row["status"] in FAILED_STATUSES and not row["recorded"]:
                    failures.append(f"  {row['device']}: {row['status']}: {text}")
                else:
                    lines.append(f"    {row['status']}: {text}")
            warned = table[["workload", "warning"]].dropna().drop_duplicates()
            # Those of the modes are those of `trace` again.
            for workload, warning in warned.itertuples(index=False) if name != "trace_modes" else ():
                lines.append(f"    warning: {name} of {workload}: {textwrap.shorten(warning, _REASON_CHARS)}")
            if "throttled" in table and (marked := (table["throttled"] | table["shared_device"]).sum()):
                lines.append(f"    {marked} of {len(table)} rows were taken on a throttled or shared device")
        lines.append("")
    if failures:
        lines += [
            FAILURE_HEADING,
            *failures,
            "Each is measured again once its files change, or its raw file is deleted.",
        ]
    return "\n".join(lines).rstrip() + "\n"


def headline(name: str, table: pd.DataFrame) -> str:
    if name in _OWN_HEADLINES:
        return _OWN_HEADLINES[name](table)
    rows = table[table["status"] == "ok"]
    if rows.empty:
        return "nothing measured"
    if name == "specialize_program":
        return program_headline(rows)
    if name == "trace_modes":
        return modes_headline(table)
    share = f"{rows['workload'].nunique()} of {table['workload'].nunique()}"
    if name in ("fuse_alone", "fuse_ratios"):
        return f"{share} measured"
    if name == "profile":
        return f"{share} bound by " + ", ".join(f"{bound} ({n})" for bound, n in rows["bound"].value_counts().items())
    if name == "run":
        matched = rows.loc[rows["reference"] == "matched", "workload"].nunique()
        return f"{share} ran, {matched} matched a reference; against itself {_span(rows['self_ratio'], 3)}"
    if name == "micro_latency":
        unit = "cycles" if rows["latency_cycles"].notna().any() else "ns"
        return f"{_span(rows[f'latency_{unit}'], 1)} {unit}"
    if name == "micro_bandwidth":
        return ", ".join(f"{row.workload} {row.bandwidth_gb_s:.0f}" for row in rows.itertuples()) + " GB/s"
    column = "slowdown" if name == "trace" else "speedup"
    best = rows if name == "trace" else rows[rows["best"] & (rows["role"] == "rewritten")]
    mean = f"{column} {mean_of_workloads(best, column):.2f}x (geometric mean of {share}; {_span(best[column], 2)})"
    more = {"specialize": specialize_headline, "fuse": fuse_headline}.get(name, lambda _: "")(rows)
    return f"{mean}; {more}" if more else mean


def _span(values: pd.Series, digits: int) -> str:
    return f"{values.min():.{digits}f} to {values.max():.{digits}f}"
