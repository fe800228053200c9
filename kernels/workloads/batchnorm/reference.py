"""Two-pass mean and variance in float64."""

from typing import Any

import numpy as np


def reference(inputs: dict[str, Any], params: dict[str, Any]) -> dict[str, np.ndarray]:
    channels = inputs["input"].swapaxes(0, 1)
    return {
        "mean": np.array([channel.mean(dtype=np.float64) for channel in channels]),
        "variance": np.array([channel.var(dtype=np.float64) for channel in channels]),
    }
