"""Softmax by SciPy, in float64."""

from typing import Any

import numpy as np
from scipy import special


def reference(inputs: dict[str, Any], params: dict[str, Any]) -> dict[str, np.ndarray]:
    probabilities = np.empty(inputs["logits"].shape)
    for row, logits in enumerate(inputs["logits"]):
        probabilities[row] = special.softmax(logits.astype(np.float64))
    return {"probabilities": probabilities}
