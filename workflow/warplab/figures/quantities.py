"""Spells numbers and sizes."""

from warplab.results.sizes import unit_of

TIMES = "\N{MULTIPLICATION SIGN}"
MICROSECONDS = "\N{MICRO SIGN}s"


def number_text(value: float) -> str:
    """Three digits, or all those before the point."""
    return f"{value:,.0f}" if value >= 99.95 else f"{value:.3g}"


def size_text(nbytes: float) -> str:
    unit, scale = unit_of(nbytes)
    return f"{number_text(nbytes / scale)} {unit}"


def quantity_text(value: float, unit: str) -> str:
    return size_text(value) if unit == "B" else f"{number_text(value)} {unit}"
