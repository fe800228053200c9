"""Published results beside this study's. They are of other devices and kernels, so none is a test of the other."""

from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from warplab.figures.booktabs import booktabs
from warplab.figures.devices import Run
from warplab.figures.quantities import TIMES
from warplab.figures.style import API_NAMES


class Source(NamedTuple):
    paper: str
    device: str
    kernels: str
    # Why it is not first-hand, if it is not.
    second_hand: str | None = None


class Claim(NamedTuple):
    source: Source
    what: str
    published: float
    # The headline number that corresponds to it.
    number: str


_LEE = Source(
    "Lee and Abdelrahman, GPGPU 2017", "not named in the abstract", "16 benchmarks", "from the abstract of Lee's thesis"
)
_HFUSE = Source("Li et al. (HFuse), arXiv 2007.01277", "V100, by another's notes on the paper", "16 pairs")
_DARCHE = Source("Darche and Dagenais, TOPC 2024", "AMD GPUs", "Rodinia")
_FOLLOW_UP = Source("Their follow-up", "not named in the notes", "313 kernels", "from another's notes on the paper")
_MT4G = Source("MT4G", "H100", "single timed loads")

CLAIMS = (
    Claim(_LEE, "launch-time constants, average speedup", 1.22, "specialize without coarsening"),
    Claim(_LEE, "launch-time constants, best speedup", 2.06, "specialize without coarsening max"),
    Claim(_HFUSE, "HFuse, speedup of the best pair", 1.608, "fuse HFuse max"),
    Claim(_DARCHE, "two-pass tracing, mean slowdown", 1.50, "trace timed two_pass arithmetic mean"),
    Claim(_DARCHE, "two-pass tracing, median slowdown", 1.29, "trace timed two_pass median"),
    Claim(_FOLLOW_UP, "one atomic buffer, median slowdown", 1.96, "trace timed atomic median"),
    Claim(_FOLLOW_UP, "chunks per compute unit, median slowdown", 1.32, "trace timed chunks median"),
    Claim(_MT4G, "L1 latency", 38, "micro L1 latency"),
    Claim(_MT4G, "L2 latency", 219, "micro L2 near latency"),
    Claim(_MT4G, "DRAM latency", 834, "micro DRAM latency"),
    Claim(_MT4G, "shared memory latency", 30, "micro shared memory latency"),
)
_COLUMNS = ["paper", "claim", "unit", "published", "published_device", "published_kernels", "second_hand"]
_COLUMNS += ["ours", "device", "our_device", "number"]


def claims_table(runs: Sequence[Run], numbers: pd.DataFrame) -> pd.DataFrame:
    """A row for each claim and each GPU that measured its like. The papers say nothing of CPUs."""
    ours = {(row["device"], row["number"]): row for row in numbers.to_dict("records")}
    rows = []
    for source, what, published, number in CLAIMS:
        for run in (run for run in runs if run.identity["device_kind"] == "GPU" and (run.folder, number) in ours):
            row = ours[run.folder, number]
            if row["unit"] in (TIMES, "cycles"):
                theirs = [published, source.device, source.kernels, source.second_hand]
                device = f"{run.identity['device_name']}, {API_NAMES[run.identity['api']]}"
                device += " (recorded)" * bool(run.identity["recorded"])
                rows.append([source.paper, what, row["unit"], *theirs, row["value"], run.folder, device, number])
    types = dict.fromkeys(_COLUMNS, "string") | {"published": "float64", "ours": "float64"}
    return pd.DataFrame(rows, columns=_COLUMNS).astype(types)


def typeset_claims(table: pd.DataFrame) -> str:
    lines = []
    for paper, claims in table.groupby("paper", sort=False):
        first = claims.iloc[0]
        if pd.notna(first["second_hand"]):
            paper = f"{paper} †"
        lines.append([f"{paper}; {first['published_kernels']}; device: {first['published_device']}"])
        for claim, rows in claims.groupby("claim", sort=False):
            for place, row in enumerate(rows.to_dict("records")):
                published = [str(claim), _text(row["published"], row["unit"])] if place == 0 else ["", ""]
                lines.append([*published, _text(row["ours"], row["unit"]), row["our_device"]])
    caption = "Published results beside ours. Devices and kernels differ, so neither confirms nor refutes the other."
    caption += " † Second-hand: from an abstract or another's notes, not the paper." * bool(
        table["second_hand"].count()
    )
    heading = ["Result", "Published", "Ours", "Our device"]
    return booktabs(caption, "tab:paper:claims", "lrrl", heading, lines or [["No GPU measured their like."]], wide=True)


def _text(value: float, unit: str) -> str:
    return f"{value:.2f}{unit}" if unit == TIMES else f"{value:.0f} {unit}"
