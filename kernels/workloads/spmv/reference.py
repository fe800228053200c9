"""The product by SciPy, in float64."""

from typing import Any

import numpy as np
from scipy import sparse


def reference(inputs: dict[str, Any], params: dict[str, Any]) -> dict[str, np.ndarray]:
    x = inputs["x"].astype(np.float64)
    entries = (inputs["values"].astype(np.float64), inputs["columns"], inputs["row_offsets"])
    return {"y": sparse.csr_array(entries, shape=(int(inputs["rows"]), x.size)) @ x}
