"""a * x + y in float64."""

from typing import Any

import numpy as np


def reference(inputs: dict[str, Any], params: dict[str, Any]) -> dict[str, np.ndarray]:
    return {"y": float(inputs["a"]) * inputs["x"].astype(np.float64) + inputs["y"]}
