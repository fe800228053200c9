"""One level of the search as the product of the frontier and the adjacency matrix."""

from typing import Any

import numpy as np
from scipy import sparse


def reference(inputs: dict[str, Any], params: dict[str, Any]) -> dict[str, np.ndarray]:
    vertices, neighbours = int(inputs["vertices"]), inputs["neighbours"]
    entries = (np.ones(neighbours.size, dtype=np.float32), neighbours, inputs["row_offsets"])
    adjacency = sparse.csr_array(entries, shape=(vertices, vertices))
    found = (inputs["frontier"].astype(np.float32) @ adjacency > 0) & (inputs["visited"] == 0)
    return {
        "depth": np.where(found, int(inputs["level"]) + 1, inputs["depth"]),
        "next_frontier": found.astype(np.uint8),
    }
