"""Max pooling as the maximum of shifted views of the padded images."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view


def reference(inputs: dict[str, Any], params: dict[str, Any]) -> dict[str, np.ndarray]:
    window, stride, pad = (int(inputs[name]) for name in ("window", "stride", "pad"))
    padded = np.pad(inputs["input"], ((0, 0), (0, 0), (pad, pad), (pad, pad)), constant_values=-np.inf)
    windows = sliding_window_view(padded, (window, window), axis=(2, 3))[:, :, ::stride, ::stride]
    output = np.full(windows.shape[:4], -np.inf, dtype=np.float32)
    # Several times faster than reducing over the two short axes.
    for row, column in np.ndindex(window, window):
        np.maximum(output, windows[..., row, column], out=output)
    return {"output": output}
