"""The recorded H100 runs, and the rows of the docs' tables that give their figures."""

import numpy as np
import warplab
from support import ROOT
from warplab.results.records import read_record

APIS = ["cuda", "opencl"]
PUBLISHED = ROOT / "results/published"


def records(api, experiment):
    paths = sorted(PUBLISHED.glob(f"h100-{api}/raw/{experiment}/*.json"))
    return [record for record in map(read_record, paths) if experiment in record.tables]


def load(table, api):
    return warplab.results.load(table, PUBLISHED, device=f"h100-{api}")


def cells(page, label, last=False):
    """Of the page's first or last row with this label."""
    lines = [line for line in (ROOT / page).read_text().splitlines() if line.startswith(f"| {label} |")]
    return [cell.strip() for cell in lines[-last].split("|")[2:-1]]


def column(page, labels, api):
    return {label: cells(page, label)[APIS.index(api)] for label in labels}


def unsaid(page, *phrases):
    """Those that the page does not hold, wherever its lines break."""
    text = " ".join((ROOT / page).read_text().split())
    return [phrase for phrase in phrases if phrase not in text]


def geometric_mean(ratios):
    return np.exp(np.mean(np.log(ratios)))
