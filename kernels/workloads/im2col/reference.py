"""im2col as a transposed sliding-window view."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view


def reference(inputs: dict[str, Any], params: dict[str, Any]) -> dict[str, np.ndarray]:
    window, stride, pad = (int(inputs[name]) for name in ("window", "stride", "pad"))
    padded = np.pad(inputs["images"], ((0, 0), (0, 0), (pad, pad), (pad, pad)))
    windows = sliding_window_view(padded, (window, window), axis=(2, 3))[:, :, ::stride, ::stride]
    return {"columns": np.ascontiguousarray(windows.transpose(0, 1, 4, 5, 2, 3))}
