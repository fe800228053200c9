"""Reads a curve of latency against working set from anyone's CSV file."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from warplab.errors import BadInput
from warplab.inference.numerals import MAX_NUMBER, Numeral, bytes_in, is_ambiguous, parse_numeral, possible_marks
from warplab.inference.rows import Row, split_rows
from warplab.workload.textfile import read_text

MAX_CURVE_BYTES = 4 << 20
MAX_CURVE_LINES = 50_000
MIN_CURVE_SIZES = 4

# Patterns for a column's name in lower-case words; the earliest that any column has decides.
_SIZE_NAMES = ("bytes", "working set bytes", r".*\b(working ?set|size|footprint)\b.*", r".*\b(bytes?|[kmg]i?b)\b.*")
_LATENCY_NAMES = ("latency", "latency cycles", "latency ns", r".*\blatenc(y|ies)\b.*", r".*\b(cycles|ns|time)\b.*")
_LATENCY_UNITS = ("", "cycles", "cycle", "cyc", "clk", "ns", "us", "μs")
# Where one of these varies, a table holds several curves.
_CURVE_KEYS = ("device", "api", "stride bytes")


class Curve(NamedTuple):
    sizes: list[float]
    latencies: list[float]


class _Column(NamedTuple):
    name: str
    rows: Sequence[Row]
    numerals: list[Numeral]


def read_curve(path: Path) -> Curve:
    """In the file's order, with sizes in bytes."""
    text = read_text(path, MAX_CURVE_BYTES)
    if text.count("\n") > MAX_CURVE_LINES:
        raise BadInput(f"{path}: more than the limit of {MAX_CURVE_LINES:,} lines")
    rows, delimiter = split_rows(path, text)
    names, rows = _names_and_body(path, rows)
    size_at, latency_at = _choose_columns(path, names, rows)
    sizes, latencies = _column(path, rows, size_at, "size"), _column(path, rows, latency_at, "latency")
    header_unit = next(filter(bytes_in, names[size_at].split()[::-1] if names else []), "b")
    units = _size_units(path, sizes, header_unit)
    _check_latency_units(path, latencies)

    size_marks, latency_marks = possible_marks(sizes.numerals), possible_marks(latencies.numerals)
    # Bytes are whole, so that 1,024 and 1.024 can only be a thousand and more.
    if grouped := [n for n, unit in zip(sizes.numerals, units, strict=True) if unit == 1 and is_ambiguous(n)]:
        size_marks = size_marks - set(grouped[0].digits) or size_marks
    size_values = _values(path, sizes, size_marks & latency_marks or size_marks, delimiter)
    latency_values = _values(path, latencies, latency_marks & size_marks or latency_marks, delimiter)
    curve = Curve([value * unit for value, unit in zip(size_values, units, strict=True)], latency_values)
    if (count := len(set(curve.sizes))) < MIN_CURVE_SIZES:
        raise BadInput(f"{path}: a curve needs at least {MIN_CURVE_SIZES} different sizes, and this one has {count}")
    return curve


def _words(cell: str) -> str:
    return " ".join(re.findall("[a-z0-9]+", cell[:200].lower()))


def _cell(row: Row, index: int) -> str:
    return row.cells[index] if index < len(row.cells) else ""


def _named(names: Sequence[str], patterns: Sequence[str]) -> list[int]:
    matches = ([index for index, name in enumerate(names) if re.fullmatch(pattern, name)] for pattern in patterns)
    return next(filter(None, matches), [])


def _names_and_body(path: Path, rows: list[Row]) -> tuple[list[str], list[Row]]:
    """The names of the columns, if a header above the first numbers has those of a curve; and the measured rows."""
    first = next((i for i, row in enumerate(rows) if not row.is_comment and len(row.numeric_columns()) > 1), len(rows))
    for index in sorted(range(first), key=lambda index: (rows[index].is_comment, -index)):
        names = [_words(cell) for cell in rows[index].cells]
        sizes, latencies = _named(names, _SIZE_NAMES), _named(names, _LATENCY_NAMES)
        # A comment's words are names only if there is one for each column.
        fits = not rows[index].is_comment or (first < len(rows) and len(names) == len(rows[first].cells))
        if sizes and latencies and sizes != latencies and fits:
            # Between the header and the first numbers there may be a row of units, or a rule.
            body = [row for row in rows[index + 1 : first] if row.numeric_columns()] + rows[first:]
            body = [row for row in body if not row.is_comment and row.cells != rows[index].cells]
            return names, _measured_rows(path, names, body)
    if first == len(rows):
        raise BadInput(f"{path}: no row holds two numbers; expected the columns bytes,latency")
    # A first row with one bad cell is not a title.
    above = rows[first - 1]
    if first and len(above.cells) == len(rows[first].cells) and above.numeric_columns():
        first -= 1
    return [], [row for row in rows[first:] if not row.is_comment]


def _measured_rows(path: Path, names: list[str], rows: list[Row]) -> list[Row]:
    if "status" in names and "working set bytes" in names:
        rows = [row for row in rows if _cell(row, names.index("status")) == "ok"]
    for key in (key for key in _CURVE_KEYS if key in names):
        values = [_cell(row, names.index(key)) for row in rows]
        for row, value in zip(rows, values, strict=True):
            if value and value != values[0]:
                raise BadInput(
                    f"{path}:{row.line}: the {key} changes from '{values[0]}' to '{value}'; keep the rows of one curve"
                )
    return rows


def _choose_columns(path: Path, names: list[str], rows: list[Row]) -> tuple[int, int]:
    """Of the size and of the latency."""
    if not rows:
        raise BadInput(f"{path}: no measured rows below the header")
    for row in rows:
        if len(row.cells) > (width := len(names) or max(len(rows[0].cells), 2)):
            raise BadInput(
                f"{path}:{row.line}: {len(row.cells)} cells where {width} were expected; quote numbers that hold commas"
            )
    if names:
        # warplab's own table leaves cycles empty where a kernel can read no clock.
        filled = [name if any(_cell(row, index) for row in rows) else "" for index, name in enumerate(names)]
        latencies = _named(filled, _LATENCY_NAMES) or _named(names, _LATENCY_NAMES)
        sizes = _named(names, _SIZE_NAMES)
        for wanted, found in (("bytes", sizes), ("latency", latencies)):
            if len(found) > 1:
                choices = ", ".join(f"'{names[index]}'" for index in found[:5])
                raise BadInput(f"{path}: several columns could be '{wanted}' ({choices}); give just one that name")
        return sizes[0], latencies[0]
    numeric = next(columns for row in rows if len(columns := row.numeric_columns()) > 1)
    if len(numeric) > 2:
        raise BadInput(f"{path}:{rows[0].line}: {len(numeric)} columns of numbers; name two of them bytes and latency")

    def largest(index: int) -> float:
        numerals = filter(None, (parse_numeral(_cell(row, index)) for row in rows))
        return max(max(map(numeral.value, numeral.marks())) * (bytes_in(numeral.unit) or 1) for numeral in numerals)

    # Sizes come first, unless the second column is clearly the one that is in bytes.
    left, right = numeric
    return (right, left) if largest(right) > 10_000 and largest(right) > 10 * largest(left) else (left, right)


def _column(path: Path, rows: Sequence[Row], index: int, name: str) -> _Column:
    numerals = []
    for row in rows:
        cell = _cell(row, index)
        if not (numeral := parse_numeral(cell)):
            cause = f"'{cell[:40]}' is not a number" if cell else "is missing"
            raise BadInput(f"{path}:{row.line}: the {name} {cause}")
        numerals.append(numeral)
    return _Column(name, rows, numerals)


def _size_units(path: Path, sizes: _Column, header_unit: str) -> list[float]:
    units = []
    for row, numeral in zip(sizes.rows, sizes.numerals, strict=True):
        if not (unit := bytes_in(numeral.unit or header_unit)):
            raise BadInput(f"{path}:{row.line}: '{numeral.unit}' is not a unit of size, such as B, KiB or MB")
        units.append(unit)
    return units


def _check_latency_units(path: Path, latencies: _Column) -> None:
    seen = ""
    for row, numeral in zip(latencies.rows, latencies.numerals, strict=True):
        if numeral.unit not in _LATENCY_UNITS:
            raise BadInput(f"{path}:{row.line}: '{numeral.unit}' is not a unit of latency, such as cycles or ns")
        seen = seen or numeral.unit
        if numeral.unit not in ("", seen):
            raise BadInput(f"{path}:{row.line}: this latency is in {numeral.unit}, and those above in {seen}")


def _values(path: Path, column: _Column, marks: set[str], delimiter: str) -> list[float]:
    """`marks` are the decimal marks that the file's numbers leave possible."""
    if len(marks) == 2:
        # A mark that every number has is not one of thousands. Otherwise only the delimiter hints at the locale.
        shared = marks.intersection(*(numeral.digits for numeral in column.numerals))
        has_commas = any("," in numeral.digits for numeral in column.numerals)
        marks = shared or ({"."} if delimiter == "," or (delimiter != ";" and not has_commas) else marks)
    values = []
    for row, numeral in zip(column.rows, column.numerals, strict=True):
        place = f"{path}:{row.line}: the {column.name} '{numeral.digits}{numeral.exponent}'"
        if len(marks) != 1 and is_ambiguous(numeral):
            raise BadInput(f"{place} may have decimals or thousands; write it without a separator of thousands")
        value = numeral.value(min(marks & numeral.marks() or numeral.marks()))
        if not 1 / MAX_NUMBER <= value <= MAX_NUMBER:
            raise BadInput(f"{place} must be {'positive' if value <= 0 else f'within 1e-30 and {MAX_NUMBER:g}'}")
        values.append(value)
    return values
