"""Writes a draft where there is no file yet."""

import os
from pathlib import Path

from warplab.errors import BadInput

TEMPLATES = Path(__file__).parent / "templates"


def create(path: Path, content: bytes) -> bool:
    """False, with nothing changed, if the name is taken."""
    if os.path.lexists(path):
        return False
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("xb") as file:
            file.write(content)
    except OSError as error:
        cause = "is not a folder" if isinstance(error, FileExistsError) else error.strerror
        raise BadInput(f"cannot write {path}: {error.filename or path}: {cause}") from None
    return True
