"""The outputs of the three streaming kernels, told apart by their arguments."""

from typing import Any

import numpy as np


def reference(inputs: dict[str, Any], params: dict[str, Any]) -> dict[str, np.ndarray]:
    if "folded" in inputs:
        words = inputs["in"].reshape(params["blocks"], params["words_per_thread"], params["threads"], 4)
        return {"folded": np.bitwise_xor.reduce(np.bitwise_xor.reduce(words, axis=1), axis=-1)}
    if "in" in inputs:
        return {"out": inputs["in"]}
    out = np.arange(inputs["out"].size, dtype=np.uint32)
    out *= np.uint32(2654435761)
    return {"out": out}
