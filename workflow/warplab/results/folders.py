"""Finds the devices of a run, and reads their tables."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path

import pandas as pd

from warplab.errors import BadInput
from warplab.results.layout import PUBLISHED, RESULTS, is_recorded, table_path
from warplab.results.records import read_record
from warplab.results.schemas import EXPERIMENTS, tables_of
from warplab.results.tables import build_tables, read_table, take_provenance
from warplab.workload.validation import suggestion

EXPERIMENT_OF = {table: experiment for experiment in EXPERIMENTS for table in tables_of(experiment)}


def device_folders(path: Path) -> dict[str, Path]:
    """By name. `path` is a device's folder, a folder of those, or a study."""
    if not path.is_dir():
        raise BadInput(f"{path}: " + ("not a folder; unpack an export first" if path.exists() else "no such folder"))
    if _is_device(path):
        return {path.resolve().name: path}
    for parent in (path, path / RESULTS):
        if found := {own.name: own for own in sorted(parent.glob("[!.]*")) if _is_device(own)}:
            return found
    recorded = [own for own in (path / PUBLISHED, path / RESULTS / PUBLISHED) if own.is_dir()]
    hint = f"; the recorded runs are in {recorded[0]}" if recorded else ""
    raise BadInput(f"{path}: no results here: no device's folder with raw/ or tables/{hint}")


def _is_device(folder: Path) -> bool:
    return any((folder / "raw" / own).is_dir() or _stored(folder, next(iter(tables_of(own)))) for own in EXPERIMENTS)


def _stored(folder: Path, table: str) -> Path | None:
    return path if (path := table_path(folder, table)).is_file() else None


def read_device(folder: Path, names: Iterable[str]) -> dict[str, pd.DataFrame]:
    """Those of the tables that the device has.

    Stored tables come first, as raw/ may also hold jobs that the study no longer asks for.
    """
    tables, built = {}, {}
    for name in names:
        experiment = EXPERIMENT_OF[name]
        if path := _stored(folder, name):
            tables[name] = read_table(path)
        elif experiment in built or (files := sorted((folder / "raw" / experiment).glob("[!.]*.json"))):
            if experiment not in built:
                built[experiment] = _from_raw(folder.resolve(), experiment, files)
            tables[name] = built[experiment][name]
    return tables


def _from_raw(folder: Path, experiment: str, files: list[Path]) -> dict[str, pd.DataFrame]:
    records = [read_record(file) for file in files]
    try:
        return build_tables(experiment, folder.name, records, is_recorded(folder))
    except (KeyError, TypeError, ValueError) as error:
        raise BadInput(f"{folder / 'raw' / experiment}: not raw results of warplab ({error!r})") from None


def load_table(name: str, folder: str | PathLike[str], device: str | None) -> pd.DataFrame:
    if name not in EXPERIMENT_OF:
        raise BadInput(f"there is no table '{name}'{suggestion(name, EXPERIMENT_OF)}")
    folders = device_folders(Path(folder))
    if device is not None and device not in folders:
        raise BadInput(f"{folder}: there is no device '{device}'{suggestion(device, folders)}")
    found = {own: read_device(path, [name]).get(name) for own, path in folders.items() if device in (None, own)}
    tables = {own: table for own, table in found.items() if table is not None}
    if not tables:
        raise BadInput(f"{folder}: {EXPERIMENT_OF[name]} was not measured on {', '.join(found)}")
    provenance = {own: take_provenance(table) for own, table in tables.items()}
    joined = pd.concat(tables.values(), ignore_index=True)
    joined.attrs = {"provenance": provenance}
    return joined
