"""The microbenchmarks' lines in the summary."""

import pandas as pd

from warplab.figures.micro.model import Model


def model_headline(table: pd.DataFrame) -> str:
    model = Model(table)
    levels = [
        " ".join(filter(None, (name, model.text(name, "capacity"), "at", model.text(name, "latency"))))
        for name in model.levels("latency")
    ]
    return "; ".join([*filter(None, [", ".join(levels)]), _counts(table, "values")])


def instructions_headline(table: pd.DataFrame) -> str:
    return _counts(table, "operations")


def _counts(table: pd.DataFrame, things: str) -> str:
    counts = table["status"].value_counts()
    others = [f"{count} {status}" for status, count in sorted(counts.items()) if status != "ok"]
    return f"{counts.get('ok', 0)} {things}" + (f" ({', '.join(others)}: the table says why)" if others else "")
