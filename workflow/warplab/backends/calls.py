"""A launch that the user's own program is about to make, in terms that neither API owns."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from warplab.backends.base import DeviceInfo
from warplab.workload.model import Geometry, LocalMemory


class Place(NamedTuple):
    """A range of bytes. Space 0 is the process's addresses; an OpenCL buffer that has none is a space of its own."""

    space: int
    start: int
    stop: int

    def overlaps(self, other: "Place") -> bool:
        return self.space == other.space and max(self.start, other.start) < min(self.stop, other.stop)


@dataclass(eq=False)
class Allocation:
    """`read` waits for the device, and returns the bytes that are there then. An API may not know type or shape."""

    read: Callable[[], np.ndarray]
    place: Place
    dtype: np.dtype | None = None
    shape: tuple[int, ...] | None = None


@dataclass(frozen=True)
class Address:
    allocation: Allocation
    offset_bytes: int
    # From the first to the last byte of the view that was passed.
    place: Place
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

    @property
    def views(self) -> dict[int, Address]:
        """By their position among the arguments."""
        return {position: arg for position, arg in enumerate(self.args) if isinstance(arg, Address)}
