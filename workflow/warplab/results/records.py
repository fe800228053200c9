"""The raw result of one job, stored as one JSON file."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from warplab.errors import BadInput
from warplab.results.files import write_text
from warplab.results.schemas import STORED_BY_COLUMN, tables_of
from warplab.workload.textfile import read_text

FORMAT_VERSION = 1
_MAX_RECORD_BYTES = 256 << 20

Row = dict[str, Any]

# A skipped or refused row was not measured, but nothing went wrong.
FAILED_STATUSES = ("failed", "wrong")


@dataclass
class Record:
    experiment: str
    workload: str
    tables: dict[str, list[Row]]
    samples: list[Row] = field(default_factory=list)
    provenance: dict[str, Any] = field(default_factory=dict)
    # The values of the swept params.
    sweep: dict[str, int | float] = field(default_factory=dict)

    @property
    def point(self) -> str | None:
        return ", ".join(f"{name}={value}" for name, value in self.sweep.items()) or None

    @property
    def label(self) -> str:
        return f"{self.workload} ({self.point})" if self.sweep else self.workload

    def rows(self, table: str) -> Iterator[Row]:
        """A stored row whose cells are lists stands for one row for each of their elements."""
        for row in self.tables.get(table, []):
            lists = {name: cell for name, cell in row.items() if isinstance(cell, list)}
            for cells in zip(*lists.values(), strict=True) if lists else [()]:
                yield row | dict(zip(lists, cells, strict=True))

    @property
    def unmeasured(self) -> list[Row]:
        return [row for rows in self.tables.values() for row in rows if row.get("status", "ok") != "ok"]


def warnings_of(row: Row) -> list[str]:
    """Why its figures deserve less trust than usual."""
    warnings = [
        row.get("warning"),
        row.get("throttled") and "the device throttled while it was timed",
        row.get("shared_device") and "another process used the device while it was timed",
    ]
    return [warning for warning in warnings if warning]


def to_digits(value: Any, digits: int) -> Any:
    """Of a number, a row, or tables. Further digits are noise, and would double the size of a stored record."""
    if isinstance(value, dict):
        return {key: to_digits(own, digits) for key, own in value.items()}
    if isinstance(value, list):
        return [to_digits(own, digits) for own in value]
    return float(f"{value:.{digits}g}") if isinstance(value, float) else value


def write_record(path: Path, record: Record) -> None:
    schemas = tables_of(record.experiment)
    for table, rows in record.tables.items():
        for row in rows:
            assert row.keys() <= schemas[table].keys(), f"{table} has no column {row.keys() - schemas[table].keys()}"
    stored = {"format_version": FORMAT_VERSION, **asdict(record)}
    if columns := {name: _by_column(record.tables[name]) for name in STORED_BY_COLUMN if record.tables.get(name)}:
        stored |= {
            "tables": {name: rows for name, rows in record.tables.items() if name not in columns},
            "columns": columns,
        }
    write_text(path, json.dumps(stored, allow_nan=False, separators=(",", ":")) + "\n")


def _by_column(rows: list[Row]) -> dict[str, Any]:
    """A column of equal cells is stored as that cell, unless it is the first."""
    columns = {name: [row.get(name) for row in rows] for name in dict.fromkeys(key for row in rows for key in row)}
    first = next(iter(columns))
    return {name: cells if name == first or len(set(cells)) > 1 else cells[0] for name, cells in columns.items()}


def _by_row(columns: dict[str, Any]) -> list[Row]:
    count = len(next(iter(columns.values())))
    whole = (cells if isinstance(cells, list) else [cells] * count for cells in columns.values())
    return [
        {name: cell for name, cell in zip(columns, cells, strict=True) if cell is not None}
        for cells in zip(*whole, strict=True)
    ]


def read_record(path: Path) -> Record:
    try:
        fields = json.loads(read_text(path, _MAX_RECORD_BYTES))
        check_version(path, fields.pop("format_version"))
        fields["tables"] |= {name: _by_row(columns) for name, columns in fields.pop("columns", {}).items()}
        return Record(**fields)
    except (ValueError, KeyError, TypeError, AttributeError, StopIteration) as error:
        raise BadInput(f"{path}: not a raw result of warplab ({error!r}); delete it to measure again") from None


def check_version(path: Path, version: int) -> None:
    if version > FORMAT_VERSION:
        raise BadInput(f"{path}: format version {version} is newer than this warplab, which reads {FORMAT_VERSION}")
