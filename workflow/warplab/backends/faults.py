"""Turns a driver's exceptions into the project's own."""

from collections.abc import Iterator
from contextlib import contextmanager

from warplab.errors import DeviceFault


@contextmanager
def reporting_faults(*driver_errors: type[Exception]) -> Iterator[None]:
    try:
        yield
    except driver_errors as error:
        raise DeviceFault(f"the driver reported: {error}") from None
