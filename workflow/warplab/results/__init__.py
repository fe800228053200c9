"""Raw records, the tables made from them, and their provenance. `load` is public; the modules are internal."""

from os import PathLike
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas

__all__ = ["load"]


def load(table: str, folder: str | PathLike[str] = "results", *, device: str | None = None) -> "pandas.DataFrame":
    """One table, such as `fuse` or `micro_model`, with the rows of every device in `folder`, or of `device` alone.

    `folder` is a study, its results/, one device's folder, or results/published. Recorded runs are never mixed in with
    a study's own. The result's `attrs["provenance"]` has each job's provenance, by device and workload.
    """
    # Imported here, as `import warplab` imports this package.
    from warplab.results.folders import load_table

    return load_table(table, folder, device)
