"""The diffusion step as one 3x3 filter, in float64."""

from typing import Any

import numpy as np
from scipy import ndimage


def reference(inputs: dict[str, Any], params: dict[str, Any]) -> dict[str, np.ndarray]:
    rate = float(inputs["rate"])
    weights = np.array([[0, rate, 0], [rate, 1 - 4 * rate, rate], [0, rate, 0]])
    return {"output": ndimage.correlate(inputs["input"], weights, output=np.float64, mode="nearest")}
