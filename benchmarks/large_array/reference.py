from typing import Any

import numpy as np


def reference(inputs: dict[str, Any], params: dict[str, Any]) -> dict[str, np.ndarray]:
    data = inputs["data"]
    data += np.uint8(1)
    data[2**31 :] += np.uint8(1)
    return {"data": data}
