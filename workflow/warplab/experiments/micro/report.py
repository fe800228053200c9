"""Collects what one part of the suite measured, inferred, and could not find."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from warplab.errors import DeviceFault, WarplabError
from warplab.experiments.task import Outcome, ok, unmeasured
from warplab.measure.statistics import Estimate, median
from warplab.results.records import Row, to_digits

_DIGITS = 6


@dataclass(frozen=True)
class Reading:
    """Samples of one loop, in `unit` (cycles or ns). Each is `overhead` and then `count` of whatever the loop does."""

    unit: str
    samples: list[int]
    count: float
    overhead: float = 0.0

    @property
    def each(self) -> Estimate:
        return median([(sample - self.overhead) / self.count for sample in self.samples])

    @property
    def rate(self) -> Estimate:
        """How many in a cycle, or in a nanosecond."""
        each = self.each
        return Estimate(1 / each.value, 1 / each.high, 1 / each.low)


def pooled(readings: Sequence[Reading]) -> Reading:
    """Of loops that differ only in their data. More than one must be in cycles, as only those have equal counts."""
    return replace(readings[0], samples=[sample for reading in readings for sample in reading.samples])


class Curve(NamedTuple):
    name: str
    x_unit: str
    # For a curve of rates; otherwise y is the time of one operation, in the reading's unit.
    rate_unit: str | None = None


def rounded(estimate: Estimate, name: str) -> Row:
    return to_digits(estimate.columns(name), _DIGITS)


@dataclass
class Report:
    tables: dict[str, list[Row]] = field(default_factory=dict)
    samples: list[Row] = field(default_factory=list)

    def add(self, table: str, row: Row) -> None:
        self.tables.setdefault(table, []).append(row)

    def keep(self, variant: str, reading: Reading) -> Reading:
        """Stores the raw samples."""
        column = "cycles" if reading.unit == "cycles" else "elapsed_ns"
        overhead = f", after {reading.overhead:.0f} {reading.unit}" if reading.overhead else ""
        name = f"{variant}; {reading.count:.0f} operations{overhead}"
        self.samples.append({"variant": name, "phase": "final", column: reading.samples})
        return reading

    def point(self, curve: Curve, x: float, reading: Reading, series: str | None = None) -> Estimate:
        self.keep(", ".join(filter(None, (curve.name, series, f"{x} {curve.x_unit}"))), reading)
        y = reading.rate if curve.rate_unit else reading.each
        self.plot(curve, x, y, curve.rate_unit or reading.unit, series)
        return y

    def plot(self, curve: Curve, x: float, y: Estimate, unit: str, series: str | None = None) -> None:
        row = {"curve": curve.name, "series": series, "x": x, "x_unit": curve.x_unit, "y_unit": unit}
        self.add("micro_curves", row | rounded(y, "y"))

    @contextmanager
    def about(self, component: str, *quantities: str, curve: Curve | None = None) -> Iterator["Topic"]:
        """An error inside becomes the row of each of `quantities` that has none yet, and the part goes on."""
        topic = Topic(self, component, curve)
        try:
            yield topic
        except DeviceFault:
            raise
        except WarplabError as error:
            told = {row["quantity"] for row in self.tables.get("micro_model", []) if row["component"] == component}
            for quantity in [quantity for quantity in quantities if quantity not in told] or ["further probes"]:
                topic.tell(quantity, unmeasured(error))

    def outcome(self, conditions: Row) -> Outcome:
        for table in ("micro_model", "micro_instructions"):
            for row in self.tables.get(table, []):
                row |= conditions
        return Outcome(self.tables, self.samples)


@dataclass
class Topic:
    """Writes the rows of the device model for one component."""

    report: Report
    component: str
    curve: Curve | None

    def value(self, quantity: str, estimate: Estimate, unit: str, reported: float | None = None) -> None:
        """`reported` is the driver's figure, which only stands beside it."""
        self.tell(quantity, {**rounded(estimate, "value"), "unit": unit, "reported": reported, **ok([])})

    def count(self, quantity: str, count: int, unit: str, reported: float | None = None) -> None:
        self.value(quantity, Estimate(count, count, count), unit, reported)

    def time(self, quantity: str, reading: Reading) -> None:
        self.value(quantity, self.report.keep(f"{self.component} {quantity}", reading).each, reading.unit)

    def rate(self, quantity: str, reading: Reading, unit: str) -> None:
        self.value(quantity, self.report.keep(f"{self.component} {quantity}", reading).rate, unit)

    def finding(self, quantity: str, text: str) -> None:
        self.tell(quantity, {"finding": text, **ok([])})

    def tell(self, quantity: str, columns: Row) -> None:
        curve = self.curve.name if self.curve and columns["status"] != "skipped" else None
        self.report.add("micro_model", {"component": self.component, "quantity": quantity, "curve": curve, **columns})
