"""A report as the rows of tables, with a workload's suppressions applied."""

from collections.abc import Sequence
from pathlib import Path

from warplab.instrument.check.findings import Finding, Party, Report, Value, index_in
from warplab.results.records import Row
from warplab.workload.spec import Suppression

_NOUNS = {"load": "read", "store": "write", "atomic": "atomic"}


def report_tables(report: Report, suppressions: Sequence[Suppression]) -> tuple[Row, dict[str, list[Row]]]:
    """The counts for the main row, and the other tables."""
    findings, unused = [], list(suppressions)
    for finding in report.findings:
        covering = [suppression for suppression in suppressions if _covers(suppression, finding)]
        unused = [suppression for suppression in unused if suppression not in covering]
        findings.append(_finding_row(finding) | ({"suppressed_because": covering[0].reason} if covering else {}))
    severities = [row["severity"] for row in findings if "suppressed_because" not in row]
    counts = {
        "errors": severities.count("error"),
        "warnings": severities.count("warning"),
        "suppressions": len(findings) - len(severities),
        "warning": "; ".join(f"the suppression '{own.reason}' covers no finding" for own in unused) or None,
    }
    unchecked = [
        {"kernel": kernel, **(place._asdict() if place else {}), "what": what}
        for kernel, place, what in report.unchecked
    ]
    watched = [_watched_row(value) for value in report.watched]
    return counts, {"check_findings": findings, "check_unchecked": unchecked, "check_watched": watched}


def _covers(suppression: Suppression, finding: Finding) -> bool:
    """Either access of a race may be named. A file is named by the end of its path."""
    ending = Path(suppression.file).parts if suppression.file else ()
    is_there = any(
        suppression.line in (None, line) and (not ending or Path(file).parts[-len(ending) :] == ending)
        for file, line in (party.site.location for party in finding.parties)
    )
    argument = finding.region and finding.region.name
    return suppression.kind == finding.kind and is_there and suppression.argument in (None, argument)


def _finding_row(finding: Finding) -> Row:
    row = {"kind": finding.kind, "severity": finding.severity, **_party_cells(finding.party), "kernel": finding.kernel}
    row |= {"argument": finding.region and finding.region.name, "index": finding.index, "count": finding.count}
    if finding.other:
        row |= {f"other_{name}": cell for name, cell in _party_cells(finding.other).items()}
    return row | {"message": _message(finding)}


def _party_cells(party: Party) -> Row:
    block, thread = (",".join(map(str, place)) for place in (party.block, party.thread))
    return {**party.site.location._asdict(), "access": party.site.kind, "block": block, "thread": thread}


def _message(finding: Finding) -> str:
    site, region = finding.party.site, finding.region
    if finding.kind == "barrier_divergence":
        return "only part of the block reaches this barrier"
    if finding.kind == "non_finite":
        return "this makes a NaN or an infinity from finite values"
    if finding.kind == "timeout":
        return "this loop was still running at the time limit"
    access = f"{site.nbytes}-byte {_NOUNS[site.kind]}"
    if region is None:
        return f"{access} at address {finding.offset_bytes % 2**64:#x}, which is in no array"
    access += f" of {region.name}[{finding.index}]"
    if not region.element_bytes:
        access += f" (counted in {site.nbytes}-byte units)"
    if site.nbytes < region.element_bytes and finding.kind != "misaligned":
        access += f" at its byte {finding.offset_bytes % region.element_bytes}"
    if finding.kind == "out_of_bounds":
        elements = index_in(region, region.nbytes, site)
        return f"{access}; that {region.space} array has {elements} element{'s' * (elements != 1)}"
    if finding.kind == "misaligned":
        return f"{access} at byte {finding.offset_bytes}, which is not aligned for it"
    if finding.other is None:
        return f"{access}, which nothing has written"
    other = {"load": "a read", "store": "a write", "atomic": "an atomic"}[finding.other.site.kind]
    return f"{access} in {region.space} memory is not ordered with {other}" + f"; {finding.excuse}" * bool(
        finding.excuse
    )


def _watched_row(value: Value) -> Row:
    row = {
        "kernel": value.kernel,
        **value.site.location._asdict(),
        "access": value.site.kind,
        "value": str(value.value),
    }
    if value.region:
        row |= {"argument": value.region.name, "index": index_in(value.region, value.offset_bytes, value.site)}
    return row
