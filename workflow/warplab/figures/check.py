"""What checking costs and finds, beside other tools."""

import pandas as pd
from matplotlib.figure import Figure

from warplab.figures.dots import ratio_figure
from warplab.figures.rows import mean_of_workloads

_MODES = {"bounds": "bounds", "races": "races", "all": "all checks"}


def check_costs(table: pd.DataFrame) -> Figure:
    rows = table.assign(**{end: table[end].fillna(table["slowdown"]) for end in ("slowdown_low", "slowdown_high")})
    return ratio_figure(table, "slowdown", _series(rows), "slowdown of the kernel under each check (95% intervals)")


def _series(table: pd.DataFrame) -> dict[str, pd.DataFrame]:
    own = table[table["tool"] == "warplab"]
    series = {label: own[own["mode"] == mode] for mode, label in _MODES.items()}
    series |= {str(tool): rows for tool, rows in table[table["tool"] != "warplab"].groupby("tool")}
    return {label: rows for label, rows in series.items() if len(rows)}


def check_headline(table: pd.DataFrame) -> str:
    checked = table[table["errors"].notna()]
    counts = ", ".join(f"{checked[name].sum()} {name}" for name in ("errors", "warnings"))
    faulty = ", ".join(dict.fromkeys(checked.loc[checked["errors"] > 0, "workload"]))
    where = f" (errors in {faulty}: see check_findings)" if faulty else ""
    return f"{counts} in {checked['workload'].nunique()} of {table['workload'].nunique()} workloads{where}"


def costs_headline(table: pd.DataFrame) -> str:
    series = _series(table[table["status"] == "ok"])
    means = [f"{label} {mean_of_workloads(rows, 'slowdown'):.3g}x" for label, rows in series.items()]
    return f"{', '.join(means)} (geometric means)" if means else "nothing measured"


def faults_headline(table: pd.DataFrame) -> str:
    parts = [
        f"{tool} {rows['found_at_line'].sum()} of {len(rows)}, {(rows['twin_errors'] > 0).sum()} twins blamed"
        for tool, rows in table.groupby("tool", sort=False)
    ]
    return f"found at their line: {'; '.join(parts)}" if parts else "nothing measured"
