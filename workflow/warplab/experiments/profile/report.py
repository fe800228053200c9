"""The rows of one kernel: its counts, its place on the roofline, its verdict and its lines."""

from collections.abc import Iterator
from dataclasses import replace

from warplab.backends.base import Launch
from warplab.experiments.profile.ceilings import Ceilings
from warplab.experiments.profile.demands import roofline_columns
from warplab.experiments.profile.lines import findings, line_rows
from warplab.experiments.profile.totals import count_columns, kernel_totals
from warplab.experiments.profile.verdict import ABOVE_THE_ROOF, Evidence, judge
from warplab.instrument.probes import WARP_THREADS
from warplab.instrument.tally.base import Tally
from warplab.results.records import Row
from warplab.workload.model import Image


def counted_rows(
    tally: Tally, launch: Launch, evidence: Evidence, ceilings: Ceilings
) -> tuple[Row, list[Row], list[Row]]:
    """The kernel's columns, its lines and its findings. `evidence` has all that needs no counts."""
    totals, lines = kernel_totals(tally), line_rows(tally, evidence.block_threads)
    found = list(findings(lines, totals))
    places = {row["kind"]: f"{row['file'].rpartition('/')[2]}:{row['line']}" for row in reversed(found)}
    verdict = judge(replace(evidence, totals=totals, places=places), ceilings)
    row: Row = {"bound": verdict.bound, "verdict": verdict.text, "is_modelled": verdict.is_modelled}
    row["is_reached"] = verdict.is_reached
    row |= count_columns(totals) | {name: round(totals[name]) for name in ("footprint_bytes", "bank_conflicts")}
    row |= roofline_columns(totals, ceilings.rates, evidence.time_ns, verdict.memory)
    row |= {f"{bound}_share": share for bound, share in verdict.shares.items()}
    if tally.static_shared_bytes is not None:
        row["shared_bytes"] = tally.static_shared_bytes + launch.local_bytes
    if totals["slots"]:
        row["active_lanes"] = WARP_THREADS * totals["steps"] / totals["slots"]
    if totals["global_requests"]:
        row["sectors_per_request"] = totals["sectors"] / totals["global_requests"]
    if tally.unprobed or any(isinstance(arg, Image) for arg in launch.args):
        row["verdict"] += " That leaves out accesses that could not be counted."
    row["note"] = "; ".join(_notes(row, tally, launch, totals["unsampled"])) or None
    return row, lines, found


def resource_findings(row: Row) -> Iterator[Row]:
    if row.get("spill_bytes"):
        yield {"kind": "spills", "detail": f"each thread spills {row['spill_bytes']} bytes of registers"}
    elif row.get("stack_bytes"):
        yield {"kind": "stack", "detail": f"{row['stack_bytes']} bytes of private arrays are in memory"}
    if idle := -row["block_threads"] % WARP_THREADS:
        yield {"kind": "partial_warps", "detail": f"the last warp of each block lacks {idle} of {WARP_THREADS} threads"}


def _notes(row: Row, tally: Tally, launch: Launch, unsampled: float) -> Iterator[str]:
    if max(row.get("roof_share", 0), row["bandwidth_share"]) > ABOVE_THE_ROOF:
        if row["bandwidth_share"] > ABOVE_THE_ROOF:
            yield "above the roof: part of its footprint came from a cache, or was still there when it ended"
        else:
            yield "above the roof: the compiler does the counted operations in fewer or wider instructions than micro's"
    if tally.unprobed:
        yield f"{len(tally.unprobed)} accesses of unknown extent are left out, such as `{tally.unprobed[0].text}`"
    if any(isinstance(arg, Image) for arg in launch.args):
        yield "reads and writes of images are left out"
    if unsampled:
        yield f"{unsampled:,} accesses are at places that no sampled warp reached, and have no sectors or conflicts"
