"""Gathers raw records into tables, and stores them as Parquet and CSV."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd
import pyarrow
import pyarrow.parquet

from warplab.errors import BadInput
from warplab.results.files import write_text, writing
from warplab.results.records import FORMAT_VERSION, Record, Row, check_version
from warplab.results.schemas import tables_of

_METADATA_KEY = b"warplab"


def build_tables(experiment: str, device: str, records: Sequence[Record], recorded: bool) -> dict[str, pd.DataFrame]:
    """Every table of the experiment. Each one's `attrs` hold the format version and the provenance of each job."""
    provenance = {record.label: record.provenance for record in records}
    # For a table with no rows to say whose it is.
    identity = _device_columns(records[0], device, recorded) if records else {}
    swept: dict[str, str] = {}
    for name, value in (item for record in records for item in record.sweep.items()):
        is_integer = isinstance(value, int) and abs(value) < 2**63 and swept.get(f"param_{name}") != "float64"
        swept[f"param_{name}"] = "Int64" if is_integer else "float64"
    tables = {}
    for name, schema in tables_of(experiment).items():
        rows = [
            {**_identity(record, device, recorded), **row}
            for record in records
            for row in (_sample_rows(record) if name.endswith("_samples") else record.rows(name))
        ]
        tables[name] = pd.DataFrame(
            {
                column: pd.Series([r.get(column) for r in rows], dtype=dtype)
                for column, dtype in (schema | swept).items()
            }
        )
        tables[name].attrs = {"format_version": FORMAT_VERSION, "provenance": provenance, "identity": identity}
    return tables


def _device_columns(record: Record, device: str, recorded: bool) -> Row:
    info = record.provenance["device"]
    return {
        "device": device,
        "device_name": info["name"],
        "device_kind": info["kind"],
        "api": info["api"],
        "recorded": recorded,
    }


def _identity(record: Record, device: str, recorded: bool) -> Row:
    return {
        **_device_columns(record, device, recorded),
        "workload": record.workload,
        "point": record.point,
        **{f"param_{name}": value for name, value in record.sweep.items()},
    }


def _sample_rows(record: Record) -> Iterator[Row]:
    for series in record.samples:
        for unit in ("elapsed_ns", "cycles"):
            for index, sample in enumerate(series.get(unit, ())):
                yield {"variant": series["variant"], "phase": series["phase"], "round": index, unit: sample}


def write_table(folder: Path, name: str, table: pd.DataFrame, with_csv: bool = True) -> None:
    plain = table.copy()
    plain.attrs = {}
    arrow = pyarrow.Table.from_pandas(plain, preserve_index=False)
    arrow = arrow.replace_schema_metadata({**arrow.schema.metadata, _METADATA_KEY: json.dumps(table.attrs)})
    with writing(folder / f"{name}.parquet") as file:
        pyarrow.parquet.write_table(arrow, file)
    if with_csv:
        write_csv(folder / f"{name}.csv", plain)


def write_csv(path: Path, table: pd.DataFrame) -> None:
    plain = table.copy()
    for column in (name for name, dtype in plain.dtypes.items() if dtype.kind == "O"):
        # A spreadsheet would run these as formulas.
        plain[column] = plain[column].astype("string").str.replace(r"^([=+\-@\t\r])", r"'\1", regex=True)
    write_text(path, plain.to_csv(index=False, float_format="%.6g"))


def read_table(path: Path) -> pd.DataFrame:
    try:
        arrow = pyarrow.parquet.read_table(path)
        attrs = json.loads(arrow.schema.metadata[_METADATA_KEY])
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise BadInput(f"{path}: not a table of warplab ({error})") from None
    check_version(path, attrs["format_version"])
    table: pd.DataFrame = arrow.to_pandas()
    table.attrs = attrs
    return table


def read_rows(path: Path) -> pd.DataFrame:
    """The table without its provenance."""
    table = read_table(path)
    take_provenance(table)
    return table


def take_provenance(table: pd.DataFrame) -> dict[str, dict]:
    """By job. It leaves the table, as pandas would copy it at every operation."""
    return table.attrs.pop("provenance", {})
