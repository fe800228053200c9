"""Looks up and spells the values of the device model."""

import pandas as pd

from warplab.figures.quantities import quantity_text


class Model:
    def __init__(self, table: pd.DataFrame) -> None:
        rows = table.dropna(subset=["component"]).to_dict("records")
        self._rows = {(row["component"], row["quantity"]): row for row in rows}

    def levels(self, curve: str) -> list[str]:
        """The components that were found in a curve of latency against size, nearest first."""
        found = (key[0] for key, row in self._rows.items() if row["status"] == "ok" and row["curve"] == curve)
        return list(dict.fromkeys(found))

    def value(self, component: str, quantity: str, column: str = "value") -> float | None:
        row = self._rows.get((component, quantity))
        return None if row is None or pd.isna(row[column]) else float(row[column])

    def text(self, component: str, quantity: str) -> str | None:
        row = self._rows.get((component, quantity))
        if row is None or row["status"] != "ok":
            return None
        return str(row["finding"]) if pd.isna(row["value"]) else quantity_text(row["value"], row["unit"])
