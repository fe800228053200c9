"""What passes between the user's process and the compiler's."""

from typing import Any, NamedTuple

import numpy as np


class Request(NamedTuple):
    api: str
    device: Any
    code: str
    kernel: str
    options: list[str]
    folder: str
    wrapped_at: float
    geometry: tuple[list[int], list[int]] | None
    binds_grid: bool
    # Each is ("pointer", region, address modulo 16), ("null",), ("local", bytes) or ("value", value, is bound).
    args: list[tuple[Any, ...]]
    knows_alignment: bool


class Variant(NamedTuple):
    binary: bytes
    entry: str
    # Some of them act only when an OpenCL driver builds the binary.
    options: list[str]
    # For each argument, the NumPy type that a number is converted to, if it is.
    number_types: list[str | None]
    # For each argument that points to floats: their NumPy type, and their relative tolerance.
    float_types: list[tuple[str, float] | None]
    applied: list[str]
    withheld: list[str]
    from_cache: bool = False


def bytes_of(value: Any) -> bytes:
    return value if isinstance(value, bytes) else np.asarray(value).tobytes()
