"""A profile as one HTML page, which loads nothing and runs no script."""

import base64
import io
from pathlib import Path

import jinja2
import matplotlib

from warplab.figures import profile_text
from warplab.figures.profile import profile_roofline
from warplab.figures.style import device_caption, styled
from warplab.results.files import write_text
from warplab.results.records import Record, warnings_of
from warplab.results.tables import build_tables

_TEMPLATE = Path(__file__).with_suffix(".html.jinja")
_ROOFLINE_INCHES = 5.6


def write_page(path: Path, record: Record, recorded: bool = False) -> None:
    tables = build_tables("profile", "", [record], recorded)
    picture = io.BytesIO()
    # With a fixed salt and no date, the same record gives the same page.
    with styled(), matplotlib.rc_context({"svg.hashsalt": "warplab"}):
        figure = profile_roofline(tables["profile_kernels"], tables["profile_ceilings"], _ROOFLINE_INCHES)
        figure.savefig(picture, format="svg", metadata={"Date": None})
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    page = environment.from_string(_TEMPLATE.read_text(encoding="utf-8")).render(
        record=record,
        main=record.tables["profile"][0],
        warnings=warnings_of(record.tables["profile"][0]),
        device=device_caption(tables["profile"]),
        roofline=base64.b64encode(picture.getvalue()).decode(),
        text=profile_text,
    )
    write_text(path, page)
