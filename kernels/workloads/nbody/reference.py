"""Accelerations in float64, as sum_j w_ij m_j p_j - p_i sum_j w_ij m_j with w = distance ** -3."""

from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

CHUNK = 8  # Rows of the distance matrix at a time: few enough to stay in cache.


def reference(inputs: dict[str, Any], params: dict[str, Any]) -> dict[str, np.ndarray]:
    bodies = inputs["bodies"].astype(np.float64)
    positions, masses = np.ascontiguousarray(bodies[:, :3]), bodies[:, 3:]
    moments = np.hstack((masses * positions, masses))
    accelerations = np.zeros_like(bodies)
    for start in range(0, len(bodies), CHUNK):
        own = positions[start : start + CHUNK]
        squared = cdist(own, positions, "sqeuclidean")
        squared += float(inputs["softening_squared"])
        weights = np.sqrt(squared)
        weights *= squared
        sums = np.reciprocal(weights, out=weights) @ moments
        accelerations[start : start + CHUNK, :3] = sums[:, :3] - own * sums[:, 3:]
    return {"accelerations": float(inputs["gravity"]) * accelerations}
