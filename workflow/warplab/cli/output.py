"""Shows one command's result, as text or as JSON."""

import json
import sys
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

from warplab.cli.check_output import check_lists, print_check
from warplab.cli.profile_output import print_profile, profile_lists
from warplab.cli.trace_output import trace_sections
from warplab.measure.statistics import geometric_mean
from warplab.results.records import FORMAT_VERSION, Record, Row, warnings_of
from warplab.results.variants import GENERIC


def print_table(headers: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    table = Table(box=None, pad_edge=False)
    for header in headers:
        table.add_column(header, overflow="fold")
    for row in rows:
        # As Text, so that brackets in a name are not read as markup.
        table.add_row(*map(Text, row))
    Console(width=None if sys.stdout.isatty() else 200).print(table)


def main_row(record: Record) -> Row:
    """The row that the command is about: the best rewritten kernel where there are several."""
    rows = record.tables[record.experiment]
    return next((row for row in rows if row.get("best") and row["role"] == "rewritten"), rows[0])


def print_json(records: Sequence[Record]) -> None:
    points = [_as_json(record) for record in records]
    if len(points) == 1:
        print(json.dumps(points[0]))
        return
    measured = [point for point in points if point["status"] == "ok"]
    status = next((point["status"] for point in points if point["status"] != "ok"), "ok")
    result = {"format_version": FORMAT_VERSION, "workload": records[0].workload, "status": status}
    for key in ("speedup", "slowdown"):
        if ratios := [point[key] for point in measured if key in point]:
            result[key] = geometric_mean(ratios)
    if records[0].experiment == "check":
        result["findings"] = [finding for point in points for finding in point["findings"]]
    if records[0].experiment == "trace":
        counts: Counter[tuple[str, int]] = Counter()
        for line in (line for point in measured for line in point["lines"]):
            counts[line["file"], line["line"]] += line["count"]
        result["lines"] = [
            {"file": file, "line": line, "count": count} for (file, line), count in sorted(counts.items())
        ]
    print(json.dumps({**result, "points": points}))


def _as_json(record: Record) -> dict[str, Any]:
    result: dict[str, Any] = {"format_version": FORMAT_VERSION, "workload": record.workload, **main_row(record)}
    if "variant" in result:
        result["variants"] = record.tables[record.experiment]
        del result["role"], result["best"]
    if "trace_lines" in record.tables:
        result |= {"lines": record.tables["trace_lines"], "blocks": record.tables["trace_blocks"]}
        others = (name for name in record.tables if name not in ("trace", "trace_lines", "trace_blocks"))
        result |= {name.removeprefix("trace_"): record.tables[name] for name in others}
    if record.experiment == "check":
        result |= check_lists(record)
    if record.experiment == "profile":
        result |= profile_lists(record)
    if "specialize_notes" in record.tables:
        result["notes"] = record.tables["specialize_notes"]
    if "fuse_export" in record.tables:
        result["exported"] = {row["form"]: row["files"] for row in record.tables["fuse_export"]}
    if kernels := record.tables.get(f"{record.experiment}_kernels"):
        result["kernels"] = kernels
    return {**result, "sweep": record.sweep, "raw_samples": record.samples, "provenance": record.provenance}


def print_text(records: Sequence[Record]) -> None:
    for record in records:
        if record.sweep:
            print(f"\n{record.label}")
        {"check": print_check, "profile": print_profile}.get(record.experiment, _print_record)(record)
    if records[0].experiment != "check":
        print("Brackets hold 95% intervals.")


def _print_record(record: Record) -> None:
    row = main_row(record)
    if kernels := record.tables.get(f"{record.experiment}_kernels"):
        cells = [[k["kernel"], k["variant"], str(k["launches"]), _estimate(k, "time_us", 1)] for k in kernels]
        print_table(["kernel", "variant", "launches", "time (us)"], cells)
    if row["status"] != "ok":
        print(row["status"])
    elif record.experiment == "run":
        reference = "matches its reference" if row["reference"] == "matched" else "has no reference to check"
        print(f"{record.workload} {reference}")
        print(f"time {_estimate(row, 'time_us', 1)} us over {row['samples']} samples")
        print(f"against itself {_estimate(row, 'self_ratio', 3)}")
    elif record.experiment == "trace":
        for section in trace_sections(record):
            print(section.title)
            print_table(section.headers, section.rows)
            print(section.footer)
        print(f"slowdown {_estimate(row, 'slowdown', 3)} from counting {row['basic_blocks']} basic blocks")
        for own in record.tables.get("trace_modes", ()):
            if own["mode"] != "counts" and own.get("slowdown"):
                print(f"slowdown {_estimate(own, 'slowdown', 3)} in mode {own['mode']}:{own['design']}")
    elif record.experiment == "fuse":
        _print_fusion(record)
    else:
        print_table(["variant", "time (us)", "speedup"], [_variant_cells(r) for r in record.tables[record.experiment]])
        print(f"speedup {_estimate(row, 'speedup', 3)} of '{row['variant']}' over the best baseline")
        _print_specialization(record, row)


def _print_fusion(record: Record) -> None:
    rows = record.tables["fuse"]
    cells = [
        [
            *_variant_cells(row),
            row["role"].replace("rewritten", "fused"),
            str(row.get("registers") or ""),
            f"{row['occupancy']:.0%}" if "occupancy" in row else "",
            row.get("setting") or "",
        ]
        for row in rows
    ]
    print_table(["variant", "time (us)", "speedup", "role", "registers", "occupancy", "setting"], cells)
    for best in (row for row in rows if row.get("fastest") and row["role"] == "rewritten"):
        unfused = [row for row in rows if row.get("fastest") and row["form"] == best["form"] and row is not best]
        baseline = next(row["variant"] for row in unfused if row["role"] == "baseline")
        speedup = _estimate(best, "speedup", 3)
        print(f"speedup {speedup} of '{best['variant']}' over '{baseline}', the best baseline in the search")
        print(f"  {best['with_fallback']:.3f} with fallback to that baseline where the search finds it faster")
        if any(row["role"] == "control" for row in unfused):
            print(f"  {_estimate(best, 'over_controls', 3)} over the best of baselines and controls")
        if best["form"] != GENERIC:
            print(f"  {_estimate(best, 'combined_speedup', 3)} combined with specialization, over the generic baseline")
    for row in record.tables.get("fuse_export", ()):
        print(f"wrote {', '.join(row['files'].values())}")


def _print_specialization(record: Record, best: Row) -> None:
    original = record.tables["specialize"][0]
    if "over_restrict" in best:
        print(f"speedup {_estimate(best, 'over_restrict', 3)} over the kernel with restrict alone")
    for size in ("registers", "instructions"):
        if size in original and size in best:
            print(f"{size} {original[size]} before, {best[size]} after")
    for cache in ("cold", "warm"):
        launches = best[f"break_even_{cache}"]
        payoff = f"breaks even after {launches:,} launches" if launches else "no gain to pay for it"
        print(f"compile time with a {cache} cache {best[f'compile_{cache}_ms']:.1f} ms: {payoff}")
    if notes := record.tables["specialize_notes"]:
        cells = [[n["kernel"], n["transformation"], "yes" if n["applied"] else "no", n["detail"]] for n in notes]
        print_table(["kernel", "transformation", "applied", "to what, or why not"], cells)


def _variant_cells(row: Row) -> list[str]:
    if row["status"] != "ok":
        return [row["variant"], row["status"], ""]
    return [row["variant"], _estimate(row, "time_us", 1), _estimate(row, "speedup", 3)]


def _estimate(row: Row, name: str, digits: int) -> str:
    value, low, high = (f"{row[name + end]:.{digits}f}" for end in ("", "_low", "_high"))
    return f"{value} [{low}, {high}]"


def print_warnings(record: Record) -> None:
    for warning in warnings_of(main_row(record)):
        print(f"warning: {warning}", file=sys.stderr)
    variants: dict[tuple[str, str], list[str]] = defaultdict(list)
    for other in record.unmeasured:
        variants[other["status"], other["reason"]].append(other.get("variant") or other.get("mode", record.label))
    for (status, reason), names in variants.items():
        print(f"{status}: {'; '.join(dict.fromkeys(names))}: {reason}", file=sys.stderr)
