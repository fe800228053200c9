"""Picks rows out of the table `fuse`. In a result that names no forms or strategies, every variant is generic."""

import pandas as pd

from warplab.figures.rows import mean_of_workloads, row_names
from warplab.results.variants import GENERIC, PREFETCHING, SPECIALIZED


def of_form(table: pd.DataFrame, form: str = GENERIC) -> pd.DataFrame:
    rows = table.assign(strategy=table["strategy"].fillna(table["variant"]))
    return rows[rows["form"].fillna(GENERIC).eq(form) & rows["strategy"].notna()]


def of_strategy(table: pd.DataFrame, strategy: str) -> pd.DataFrame:
    """Where prefetching gained nothing for either kernel, the same without it."""
    rows = of_form(table)
    own = pd.concat([rows[rows["strategy"] == name] for name in (strategy, strategy.removesuffix(PREFETCHING))])
    return own[~row_names(own).duplicated()]


def best(table: pd.DataFrame, form: str = GENERIC) -> pd.DataFrame:
    rows = of_form(table, form)
    return rows[(rows["fastest"].fillna(rows["best"]) & rows["role"].eq("rewritten")).fillna(False)]


def best_without_prefetching(table: pd.DataFrame) -> pd.DataFrame:
    rows = of_form(table)
    ranked = rows[rows["rank"].notna() & ~rows["strategy"].str.endswith(PREFETCHING)].sort_values("rank", kind="stable")
    return ranked[~row_names(ranked).duplicated()]


def showing(rows: pd.DataFrame, column: str) -> pd.DataFrame:
    """Those that have the column, with it as their speedup."""
    rows = rows[rows[column].notna()]
    return rows.assign(speedup=rows[column])


def memory_with_compute(table: pd.DataFrame) -> pd.DataFrame:
    winners = best(table)
    return winners[winners["bounds"].eq("memory + compute").fillna(False)]


def fuse_headline(rows: pd.DataFrame) -> str:
    """What follows the mean, of rows that were measured."""
    winners = best(rows)
    means = {
        "with fallback": showing(winners, "with_fallback"),
        "with fallback and no prefetching": showing(best_without_prefetching(rows), "with_fallback"),
        "over the controls": showing(winners, "over_controls"),
        "memory with compute": memory_with_compute(rows),
        "HFuse": of_strategy(rows, "hfuse"),
        "specialized kernels with fallback": showing(best(rows, SPECIALIZED), "with_fallback"),
        "with specialization's own gain": showing(best(rows, SPECIALIZED), "combined_speedup"),
    }
    pairs = winners["workload"].nunique()
    return ", ".join(f"{name} {_mean(own, pairs)}" for name, own in means.items() if len(own))


def _mean(rows: pd.DataFrame, pairs: int) -> str:
    """A mean over some of the pairs cannot be set against one over all, so it says how many it has."""
    count = rows["workload"].nunique()
    return f"{mean_of_workloads(rows, 'speedup'):.2f}x" + f" ({count} of {pairs})" * (count < pairs)
