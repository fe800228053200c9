"""BLAKE2b of every message by hashlib."""

import hashlib
from typing import Any

import numpy as np


def reference(inputs: dict[str, Any], params: dict[str, Any]) -> dict[str, np.ndarray]:
    messages = np.ascontiguousarray(inputs["messages"].T, dtype="<u8")
    digests = b"".join(hashlib.blake2b(message).digest() for message in messages)
    return {"digests": np.ascontiguousarray(np.frombuffer(digests, dtype="<u8").reshape(-1, 8).T)}
