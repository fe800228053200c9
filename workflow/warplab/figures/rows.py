"""What figures, typeset tables and summaries all ask of a table's rows: names, means, intervals and footnotes."""

import numpy as np
import pandas as pd

from warplab.measure.statistics import geometric_mean

MEAN_LABEL = "geometric mean"


def row_names(table: pd.DataFrame) -> pd.Series:
    return table["workload"] + (" (" + table["point"] + ")").fillna("")


def distinct_row_names(table: pd.DataFrame) -> list[str]:
    return list(dict.fromkeys(row_names(table)))


def workload_means(rows: pd.DataFrame, column: str) -> pd.Series:
    """The geometric mean of each workload's points."""
    return (
        rows[column].astype(float).apply(np.log).groupby(rows["workload"].to_numpy()).mean(skipna=False).apply(np.exp)
    )


def mean_of_workloads(rows: pd.DataFrame, column: str) -> float:
    """Each workload counts once, however many points its sweep has."""
    return geometric_mean(list(workload_means(rows, column)))


def with_interval(column: str) -> tuple[str, str, str]:
    return column, f"{column}_low", f"{column}_high"


def interval_arms(rows: pd.DataFrame, column: str) -> list[pd.Series]:
    """As `errorbar` takes them."""
    value, low, high = (rows[name] for name in with_interval(column))
    return [value - low, high - value]


def row_marks(rows: pd.DataFrame) -> dict[str, str]:
    """The footnotes that apply to these rows."""
    marks = {}
    if "throttled" in rows and is_disturbed(rows):
        marks["*"] = "throttled, or shared with another process"
    if "warning" in rows and rows["warning"].notna().any():
        marks["†"] = "outputs only weakly checked: see the table's warning"
    return marks


def is_disturbed(rows: pd.DataFrame) -> bool:
    return bool(rows["throttled"].any() or rows["shared_device"].any())
