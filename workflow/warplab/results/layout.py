"""Where things are under results/, and what a folder's name tells. Planning reads this, so it imports nothing heavy."""

import re
from collections.abc import Collection
from pathlib import Path

RESULTS = Path("results")
# The raw files of recorded runs, which are in git; and the tables and figures that are built from them.
PUBLISHED, RECORDED = "published", "recorded"

# A device's folder ends in its API, and then in its number among like cards.
_API_MARK = re.compile(r"-(cuda|opencl)(?=(-\d+)?$)")


def raw_path(device: str, experiment: str, unit: str) -> Path:
    return RESULTS / device / "raw" / experiment / f"{unit}.json"


def table_path(folder: Path, table: str) -> Path:
    return folder / "tables" / f"{table}.parquet"


def is_recorded(folder: Path) -> bool:
    """Of a device's folder."""
    return folder.parent.name in (PUBLISHED, RECORDED)


def without_api(name: str) -> str:
    return _API_MARK.sub("", name)


def api_pairs(names: Collection[str]) -> dict[str, tuple[str, str]]:
    """The CUDA and the OpenCL folder of each GPU that has both, by the name of a folder for the two together."""
    pairs = {}
    for name in names:
        if (opencl := _API_MARK.sub("-opencl", name)) != name and opencl in names:
            pairs[_API_MARK.sub("-both", name)] = (name, opencl)
    return pairs
