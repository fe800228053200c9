"""The filter by SciPy, in float64."""

from typing import Any

import numpy as np
from scipy import ndimage


def reference(inputs: dict[str, Any], params: dict[str, Any]) -> dict[str, np.ndarray]:
    return {"output": ndimage.correlate(inputs["input"], inputs["weights"], output=np.float64, mode="nearest")}
