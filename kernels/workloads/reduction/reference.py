"""The sum of each chunk in float64."""

from typing import Any

import numpy as np


def reference(inputs: dict[str, Any], params: dict[str, Any]) -> dict[str, np.ndarray]:
    values, chunk = inputs["input"], int(inputs["chunk"])
    sums = [values[start : start + chunk].sum(dtype=np.float64) for start in range(0, values.size, chunk)]
    return {"sums": np.array(sums)}
