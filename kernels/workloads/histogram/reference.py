"""The histogram by numpy.bincount."""

from typing import Any

import numpy as np

CHUNK = 2**18  # bincount widens its input to 64 bits.


def reference(inputs: dict[str, Any], params: dict[str, Any]) -> dict[str, np.ndarray]:
    data, counts = inputs["data"], inputs["counts"].copy()
    for start in range(0, data.size, CHUNK):
        counts += np.bincount(data[start : start + CHUNK], minlength=counts.size).astype(counts.dtype)
    return {"counts": counts}
