"""Bilinear resizing as a product with one interpolation matrix per axis."""

from typing import Any

import numpy as np


def interpolation_matrix(in_size: int, out_size: int) -> np.ndarray:
    """Column j is the response to an impulse at input pixel j."""
    in_centres = (np.arange(in_size) + 0.5) / in_size
    out_centres = (np.arange(out_size) + 0.5) / out_size
    return np.column_stack([np.interp(out_centres, in_centres, impulse) for impulse in np.eye(in_size)])


def reference(inputs: dict[str, Any], params: dict[str, Any]) -> dict[str, np.ndarray]:
    vertical = interpolation_matrix(int(inputs["in_height"]), int(inputs["out_height"]))
    horizontal = interpolation_matrix(int(inputs["in_width"]), int(inputs["out_width"]))
    return {"output": vertical @ inputs["input"].astype(np.float64) @ horizontal.T}
