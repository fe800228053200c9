"""The hash on whole 32-word states, for all nonces at once. Arithmetic on uint32 arrays wraps."""

from functools import reduce
from typing import Any

import numpy as np

STATE_WORDS = 32


def fnv(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return (a * np.uint32(0x01000193)) ^ b


def avalanche(x: np.ndarray) -> np.ndarray:
    x = (x ^ (x >> 16)) * np.uint32(0x85EBCA6B)
    x = (x ^ (x >> 13)) * np.uint32(0xC2B2AE35)
    return x ^ (x >> 16)


def reference(inputs: dict[str, Any], params: dict[str, Any]) -> dict[str, np.ndarray]:
    table = inputs["table"].reshape(-1, STATE_WORDS)
    seeds = avalanche(np.arange(int(inputs["count"]), dtype=np.uint32) + np.uint32(inputs["first_nonce"]))
    states = avalanche(seeds[:, None] ^ inputs["header"].ravel())
    for access in range(int(inputs["accesses"])):
        pages = fnv(seeds ^ access, states[:, access % STATE_WORDS]) % len(table)
        states = fnv(states, table[pages])
    return {"digests": reduce(fnv, (states[:, word::4] for word in range(4)))}
