"""A launch that the user's own program is about to make, in terms that neither API owns."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from warplab.backends.base import DeviceInfo
from warplab.workload.model import Geometry, LocalMemory


@dataclass(eq=False)
class Allocation:
    """`read` waits for the device, and returns the bytes that are there then. An API may not know type or shape."""

    read: Callable[[], np.ndarray]
    dtype: np.dtype | None = None
    shape: tuple[int, ...] | None = None


@dataclass(frozen=True)
class Address:
    allocation: Allocation
    offset_bytes: int
    dtype: np.dtype | None = None


# A number is one that the API may convert to the parameter's type; None is a null pointer.
CallArgument = Address | bytes | int | float | np.number | LocalMemory | None


@dataclass(frozen=True)
class Call:
    device: DeviceInfo
    code: str
    suffix: str
    kernel: str
    options: list[str]
    geometry: Geometry
    args: list[CallArgument]
    # From a variable's name in the module, and its size.
    variable: Callable[[str, int], Allocation] | None = None
