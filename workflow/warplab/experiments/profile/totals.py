"""Sums of a tally: for a site, a line, or a whole kernel."""

from collections import Counter
from collections.abc import Iterable, Mapping

from warplab.instrument.accesses.footprint import FIRST_TOUCHES, SECTOR_BYTES
from warplab.instrument.tally.base import Site, Tally

OPERATIONS = ("fp16", "fp32", "fp64", "integer", "special")
TENSOR_OPERATIONS = tuple(f"tensor_{kind}" for kind in ("f16", "tf32", "s8", "f64"))
# What shared memory and the L1 deliver in one pass.
PASS_BYTES = 128
# A site is uncoalesced if it needs this many times the sectors that would hold its bytes.
_UNCOALESCED = 1.5
# Loads with this many threads in a sector have a short stride, which the L1 absorbs. Stores go on to the L2.
_THREADS_IN_A_SECTOR = 3

Totals = Counter[str]


def site_totals(site: Site, counts: Mapping[str, float]) -> Totals:
    nbytes, requests = site.nbytes * counts["accesses"], counts["requests"]
    totals: dict[str, float] = {f"{site.space}_bytes": nbytes, "unsampled": counts["unsampled"]}
    if site.space in ("global", "private"):
        sectors = counts["sectors"] if site.space == "global" else nbytes / SECTOR_BYTES
        totals["l1_passes"] = max(requests, sectors * SECTOR_BYTES / PASS_BYTES)
    if site.space == "global":
        sectors, needed = counts["sectors"], max(requests, nbytes / SECTOR_BYTES)
        # One more sector in each request comes of a start that is not aligned.
        is_uncoalesced = sectors >= _UNCOALESCED * needed and sectors > needed + requests
        totals |= {"global_requests": requests, "sectors": sectors, "needed_sectors": needed}
        if is_uncoalesced:
            totals |= {"uncoalesced_sectors": sectors, "excess_sectors": sectors - needed}
            if site.kind != "load" or counts["accesses"] < _THREADS_IN_A_SECTOR * sectors:
                totals |= {"scattered_sectors": sectors, "l1_passes": needed * SECTOR_BYTES / PASS_BYTES}
        totals["footprint_bytes"] = SECTOR_BYTES * sum(counts[name] for name in FIRST_TOUCHES)
        # The most that coalesced accesses could make memory move. An atomic both reads and writes.
        coalesced = SECTOR_BYTES * (needed if is_uncoalesced else max(sectors, needed))
        totals["coalesced_bytes"] = coalesced * (2 if site.kind == "atomic" else 1)
        totals["atomics"] = counts["accesses"] * (site.kind == "atomic")
    elif site.space == "shared":
        # A wide request takes a pass for each 128 bytes, but half as many where threads read the same words.
        totals |= {"shared_passes": requests * max(site.nbytes / 8, 1), "bank_conflicts": counts["bank_conflicts"]}
        totals["shared_phases"] = requests * max(site.nbytes / 4, 1)
    return summed([totals])


def summed(parts: Iterable[Mapping[str, float]]) -> Totals:
    totals: Totals = Counter()
    for part in parts:
        totals.update(part)
    return totals


def kernel_totals(tally: Tally) -> Totals:
    return summed([*tally.lines.values(), *(site_totals(*item) for item in tally.sites.items())])


def count_columns(totals: Totals) -> dict[str, int]:
    columns = {f"{kind}_ops": totals[kind] for kind in OPERATIONS}
    columns["tensor_ops"] = sum(totals[kind] for kind in TENSOR_OPERATIONS)
    columns |= {"requested_bytes": totals["global_bytes"], "shared_requested_bytes": totals["shared_bytes"]}
    return {name: round(count) for name, count in columns.items()}
