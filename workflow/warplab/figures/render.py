"""Draws an experiment's figures from its tables."""

import importlib
import warnings
from pathlib import Path

import matplotlib

from warplab.figures.catalog import FIGURE_FORMATS, FIGURES
from warplab.figures.style import RC_PARAMS
from warplab.results.files import writing
from warplab.results.tables import read_table


def render_figures(experiment: str, folder: Path) -> None:
    """`folder` holds tables/, and gets figures/."""
    module = importlib.import_module(f"{__package__}.{experiment}")
    with matplotlib.rc_context(RC_PARAMS), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        for name in FIGURES[experiment]:
            figure = getattr(module, name)(read_table(folder / "tables" / f"{name}.parquet"))
            for suffix in FIGURE_FORMATS:
                with writing(folder / "figures" / f"{name}.{suffix}") as file:
                    # With no date in it, the same table gives the same file.
                    figure.savefig(file, format=suffix, metadata={"CreationDate": None} if suffix == "pdf" else None)
