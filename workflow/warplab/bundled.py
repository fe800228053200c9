"""Where the workflow, the kernels and the other files that come with warplab are."""

from pathlib import Path

_PACKAGE = Path(__file__).parent
# A wheel holds them in this folder, laid out as in the checkout. hatch_build.py lists them.
_IN_WHEEL = _PACKAGE / "_bundled"
ROOT = _IN_WHEEL if _IN_WHEEL.is_dir() else _PACKAGE.parents[1]


def own_or_bundled(relative: str | Path) -> Path:
    """The study's file or folder of this name if it has one, as the checkout does, and otherwise warplab's."""
    return Path(relative) if Path(relative).exists() else ROOT / relative
