"""Points with 8-bit features, and centroids drawn from among them as in the first iteration of k-means.

Up to 256 dimensions every squared distance is an integer below 2**24. That is exact in float32, so rounding cannot
flip an assignment.
"""

from typing import Any

import numpy as np


def generate(params: dict[str, Any], rng: np.random.Generator) -> dict[str, Any]:
    n, dims, clusters = (int(params[name]) for name in ("n", "dims", "clusters"))
    points = rng.integers(0, 256, (dims, n), dtype=np.uint8).astype(np.float32)
    centroids = np.ascontiguousarray(points[:, rng.choice(n, clusters, replace=False)].T)
    return {"points": points, "centroids": centroids}
