"""Nearest centroids from SciPy's distance matrix, in float64."""

from typing import Any

import numpy as np
from scipy.spatial.distance import cdist


def reference(inputs: dict[str, Any], params: dict[str, Any]) -> dict[str, np.ndarray]:
    squared = cdist(np.ascontiguousarray(inputs["points"].T), inputs["centroids"], "sqeuclidean")
    return {"labels": squared.argmin(axis=1).astype(np.int32), "distances": squared.min(axis=1)}
