"""A new study: a Snakefile that includes warplab's, the configuration, and workloads to start with."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from warplab.bundled import ROOT
from warplab.drafts.files import TEMPLATES, create
from warplab.errors import BadInput
from warplab.study.selection import WORKLOAD_FOLDER, own_workloads
from warplab.workload.textfile import read_text

# One that waits for memory and one that computes, so that each experiment has something to show.
_EXAMPLES = ("saxpy", "conv2d")


def write_study(folder: Path) -> dict[Path, bool]:
    """Whether each of a study's files was written. One that is there already is kept."""
    for snakefile in (folder / "Snakefile", folder / "workflow" / "Snakefile"):
        if os.path.lexists(snakefile) and not re.search("warplab|workflow/Snakefile", read_text(snakefile)):
            raise BadInput(f"{snakefile} is another workflow's; choose a new folder, or use warplab as its module")
    return {folder / name: create(folder / name, source.read_bytes()) for name, source in list(_files(folder))}


def _files(folder: Path) -> Iterator[tuple[Path, Path]]:
    yield Path("Snakefile"), TEMPLATES / "Snakefile.txt"
    yield Path(".gitignore"), TEMPLATES / "gitignore.txt"
    examples = [] if own_workloads(folder) else [WORKLOAD_FOLDER / name for name in _EXAMPLES]
    for part in (Path("config"), Path("profiles"), *(own for own in examples if not os.path.lexists(folder / own))):
        for source in sorted((ROOT / part).rglob("*")):
            if source.is_file() and source.suffix != ".pyc":
                yield source.relative_to(ROOT), source
