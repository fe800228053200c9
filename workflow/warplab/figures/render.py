"""Draws an experiment's figures from its tables."""

import importlib
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import matplotlib
import pandas as pd
from matplotlib.figure import Figure

from warplab.figures.catalog import FIGURE_FORMATS, FIGURES, table_of
from warplab.figures.style import RC_PARAMS
from warplab.figures.sweeps import sweep_figure
from warplab.results.files import writing
from warplab.results.tables import read_table


def render_figures(experiment: str, folder: Path) -> None:
    """`folder` holds tables/, and gets figures/."""
    module = importlib.import_module(f"{__package__}.{experiment}")
    for name in FIGURES[experiment]:
        _render(getattr(module, name), folder, table_of(name), name)


def render_sweep(experiment: str, folder: Path) -> None:
    _render(partial(sweep_figure, experiment), folder, experiment, f"{experiment}_sweep")


def _render(draw: Callable[[pd.DataFrame], Figure], folder: Path, table: str, name: str) -> None:
    with matplotlib.rc_context(RC_PARAMS), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure = draw(read_table(folder / "tables" / f"{table}.parquet"))
        for suffix in FIGURE_FORMATS:
            with writing(folder / "figures" / f"{name}.{suffix}") as file:
                # With no date in it, the same table gives the same file.
                figure.savefig(file, format=suffix, metadata={"CreationDate": None} if suffix == "pdf" else None)
