"""The units in which sizes are shown."""

# The largest first.
SIZE_UNITS = {"GiB": 1 << 30, "MiB": 1 << 20, "KiB": 1 << 10}


def unit_of(nbytes: float) -> tuple[str, int]:
    """The largest that the size reaches, and its bytes."""
    return next(((name, scale) for name, scale in SIZE_UNITS.items() if nbytes >= scale), ("B", 1))
