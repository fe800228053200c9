"""A square sparsity pattern whose entries scatter around the diagonal, as those of a reordered mesh do."""

from typing import Any

import numpy as np


def generate(params: dict[str, Any], rng: np.random.Generator) -> dict[str, Any]:
    rows = int(params["rows"])
    lengths = rng.integers(1, 2 * int(params["mean_row_length"]), rows)
    row_offsets = np.concatenate(([0], np.cumsum(lengths))).astype(np.int32)
    starts, nonzeros = row_offsets[:-1], int(row_offsets[-1])

    # Positive gaps make each row's columns distinct and sorted.
    gaps = rng.integers(1, 2 * int(params["mean_gap"]), nonzeros, dtype=np.int32)
    gaps[starts] = 0
    spans = np.add.reduceat(gaps, starts, dtype=np.int32)
    if spans.max() >= rows:
        raise ValueError(f"a row spans {spans.max() + 1} columns of {rows}: raise rows or lower mean_gap")
    first = np.clip(np.arange(rows) - spans // 2, 0, rows - 1 - spans)

    # A row's first gap jumps from the last column of the row before, so one running sum gives every column.
    gaps[starts] = first - np.concatenate(([0], (first + spans)[:-1]))
    return {"row_offsets": row_offsets, "columns": np.cumsum(gaps, out=gaps), "nonzeros": nonzeros}
