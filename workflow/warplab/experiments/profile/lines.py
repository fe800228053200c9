"""The counts of each source line, and the lines that deserve a look."""

from collections import defaultdict
from collections.abc import Iterator

from warplab.experiments.profile.totals import Totals, count_columns, site_totals, summed
from warplab.instrument.probes import WARP_THREADS
from warplab.instrument.tally.base import Tally
from warplab.results.records import Row
from warplab.rewrite.base import Location

# Of the kernel's own total, below which a line's loss is not worth a finding.
_NOTABLE_SHARE = 0.05
_FINDINGS_OF_A_KIND = 3


def line_rows(tally: Tally, block_threads: int) -> list[Row]:
    """Where a line has several sites, the sectors and the ways are those of the one that loses most."""
    sites: dict[Location | None, list[Totals]] = defaultdict(list)
    for site, counts in tally.sites.items():
        sites[site.location].append(site_totals(site, counts))
    rows = []
    for line in sorted(filter(None, {*tally.lines, *sites})):
        totals = summed([tally.lines.get(line, {}), *sites[line]])
        row: Row = {"count": totals["count"], **count_columns(totals)}
        row |= {name: round(totals[name]) for name in ("excess_sectors", "bank_conflicts")}
        if totals["slots"]:
            row["active_lanes"] = round(WARP_THREADS * totals["steps"] / totals["slots"], 1)
            # Lanes past the end of a block are no divergence.
            launched = block_threads / (-(-block_threads // WARP_THREADS) * WARP_THREADS)
            row["idle_slots"] = max(round(totals["slots"] * launched - totals["steps"]), 0)
        if totals["global_requests"]:
            worst = max(sites[line], key=lambda own: (own["excess_sectors"], own["sectors"]))
            row["sectors_per_request"] = round(worst["sectors"] / worst["global_requests"], 2)
            row["needed_sectors_per_request"] = round(worst["needed_sectors"] / worst["global_requests"], 2)
        if totals["shared_phases"]:
            worst = max(sites[line], key=lambda own: (own["bank_conflicts"], own["shared_phases"]))
            row["bank_ways"] = round(1 + worst["bank_conflicts"] / worst["shared_phases"], 2)
        rows.append({**line._asdict(), **{name: value for name, value in row.items() if value}})
    return rows


def findings(rows: list[Row], totals: Totals) -> Iterator[Row]:
    """Of each kind, the worst line first. `rows` lose the column that only this needs."""
    kinds = {
        "uncoalesced": (
            "excess_sectors",
            totals["sectors"],
            "{sectors_per_request:.1f} sectors for each request, where {needed_sectors_per_request:.1f} would do",
        ),
        "bank_conflicts": (
            "bank_conflicts",
            totals["shared_phases"] + totals["bank_conflicts"],
            "{bank_ways:.1f}-way bank conflicts",
        ),
        "divergence": ("idle_slots", totals["slots"], "{active_lanes:.1f} of 32 lanes are active"),
    }
    for kind, (column, whole, text) in kinds.items():
        notable = [row for row in rows if row.get(column, 0) > _NOTABLE_SHARE * whole]
        for row in sorted(notable, key=lambda row: -row[column])[:_FINDINGS_OF_A_KIND]:
            yield {"kind": kind, "file": row["file"], "line": row["line"], "detail": text.format(**row)}
    for row in rows:
        row.pop("idle_slots", None)
