"""A page for each figure and table, which `snakemake --report` gathers into one file."""

import base64
import mimetypes
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

# First: pyarrow would load the system's libstdc++, which can be too old for conda's PyOpenCL.
import numpy  # noqa: F401
import pyarrow.parquet
from jinja2 import Template
from PIL import Image

from warplab.figures.style import RC_PARAMS

# The report opens a page as a data URL, which browsers refuse past 2 MB. These keep a page under that.
_MAX_DOWNLOAD_BYTES = 400_000
# A larger table is offered as Parquet, to keep the report small.
_MAX_CSV_BYTES = 100_000
_MAX_IMAGE_BYTES = 500_000
_MAX_ROWS, _MAX_CELL_CHARS, _MAX_TABLE_CHARS = 500, 500, 350_000
# Tables of samples are there for programs to read.
_SAMPLE_ROWS = 100
_PIXELS_PER_INCH = 150
_DEVICE_COLUMNS = ("device_name", "device_kind", "api", "recorded")


def figure_page(png: Path, page: Path) -> None:
    with Image.open(png) as image:
        width = round(image.width / float(RC_PARAMS["savefig.dpi"]) * _PIXELS_PER_INCH)  # type: ignore[arg-type]
        shown = _uri(png) if png.stat().st_size <= _MAX_IMAGE_BYTES else _smaller(image, page.with_suffix(".png"))
    caption = png.with_suffix(".txt").read_text(encoding="utf-8")
    downloads = _downloads(png.with_suffix(suffix) for suffix in (".pdf", ".csv", ".tex"))
    write_page(page, png.stem, caption=caption, image=shown, image_width=width, downloads=downloads)


def _smaller(image: Image.Image, scratch: Path) -> str:
    scratch.parent.mkdir(parents=True, exist_ok=True)
    for factor in (1, 2, 4):
        image.convert("RGB").reduce(factor).quantize(64, Image.Quantize.FASTOCTREE).save(scratch)
        if scratch.stat().st_size <= _MAX_IMAGE_BYTES:
            break
    uri = _uri(scratch)
    scratch.unlink()
    return uri


def table_page(parquet: Path, page: Path, device: str = "") -> None:
    """Without the columns that are empty, or that `device` says in words."""
    table = pyarrow.parquet.read_table(parquet)
    names = [name for name in table.column_names if table[name].null_count < len(table)]
    names = [name for name in names if not device or name not in ("device", *_DEVICE_COLUMNS)]
    rows, characters = [names], 0
    for row in table.select(names)[: _SAMPLE_ROWS if parquet.stem.endswith("_samples") else _MAX_ROWS].to_pylist():
        rows.append([_cell(value) for value in row.values()])
        if (characters := characters + sum(len(cell) + len("<td></td>") for cell in rows[-1])) > _MAX_TABLE_CHARS:
            break
    count = f"The first {len(rows) - 1:,} of {len(table):,}" if len(rows) <= len(table) else f"{len(table):,}"
    caption = f"{device}. " * bool(device) + f"{count} rows, from {parquet}."
    csv = parquet.with_suffix(".csv")
    downloads = _downloads([parquet.with_suffix(".tex"), csv if csv.stat().st_size < _MAX_CSV_BYTES else parquet])
    write_page(page, parquet.stem, caption=caption, rows=rows if len(table) else None, downloads=downloads)


def _cell(value: Any) -> str:
    if value is None:
        return ""
    return f"{value:.6g}" if isinstance(value, float) else str(value)[:_MAX_CELL_CHARS]


def _downloads(paths: Iterable[Path]) -> Sequence[tuple[str, str]]:
    """Those that there is room for."""
    room, found = _MAX_DOWNLOAD_BYTES, []
    for path in paths:
        if path.exists() and (size := path.stat().st_size) <= room:
            room -= size
            found.append((path.name, _uri(path)))
    return found


def _uri(path: Path) -> str:
    kind = mimetypes.guess_type(path)[0] or "application/octet-stream"
    return f"data:{kind};base64,{base64.b64encode(path.read_bytes()).decode()}"


def write_page(page: Path, title: str, **parts: Any) -> None:
    """Snakemake makes their folder anew each time, so pages need not be written whole or not at all."""
    page.parent.mkdir(parents=True, exist_ok=True)
    page.write_text(_template().render(title=title, **parts), encoding="utf-8")


@cache
def _template() -> Template:
    return Template(Path(__file__).with_name("page.html.jinja").read_text(), autoescape=True, trim_blocks=True)
