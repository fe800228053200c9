"""The matrix product in float64."""

from typing import Any

import numpy as np


def reference(inputs: dict[str, Any], params: dict[str, Any]) -> dict[str, np.ndarray]:
    a, b, c = (inputs[name].astype(np.float64) for name in ("a", "b", "c"))
    return {"c": float(inputs["alpha"]) * (a @ b) + float(inputs["beta"]) * c}
