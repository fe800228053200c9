"""A random directed graph with geometric out-degrees, and the state of a search that has reached `level`."""

from typing import Any

import numpy as np

UNREACHED = -1


def generate(params: dict[str, Any], rng: np.random.Generator) -> dict[str, Any]:
    vertices, level = int(params["vertices"]), int(params["level"])
    degrees = rng.geometric(1 / params["mean_degree"], vertices)
    row_offsets = np.concatenate(([0], np.cumsum(degrees))).astype(np.int32)
    neighbours = rng.integers(0, vertices, row_offsets[-1], dtype=np.int32)

    # From a single source, the frontier's size would vary severalfold with the seed.
    depth = np.full(vertices, UNREACHED, dtype=np.int32)
    depth[rng.choice(vertices, int(params["sources"]), replace=False)] = 0
    for done in range(level):
        frontier = np.flatnonzero(depth == done)
        counts = degrees[frontier]
        edges = np.arange(counts.sum()) + np.repeat(row_offsets[frontier + 1] - np.cumsum(counts), counts)
        targets = neighbours[edges]
        depth[targets[depth[targets] == UNREACHED]] = done + 1

    return {
        "row_offsets": row_offsets,
        "neighbours": neighbours,
        "frontier": (depth == level).astype(np.uint8),
        "visited": (depth != UNREACHED).astype(np.uint8),
        "depth": depth,
    }
