"""A profile in words, as the terminal and the page both show it."""

import hashlib
from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

from warplab.errors import BadInput
from warplab.results.records import Record, Row
from warplab.workload.textfile import read_text

Facts = list[tuple[str, str]]

BOUNDS = {
    "bandwidth": "memory bandwidth",
    "compute": "computing",
    "uncoalesced": "uncoalesced accesses",
    "bank_conflicts": "bank conflicts",
    "divergence": "divergence",
    "cache": "cache bandwidth",
    "shared_memory": "shared memory",
    "too_few_blocks": "too few blocks",
    "launch": "launching",
    "latency": "latency",
    "unknown": "unknown",
}
LINE_HEADERS = ("line", "count", "operations", "global bytes", "shared bytes", "lanes", "sectors", "ways")
# The header of the cell that shows each kind of finding.
FINDING_HEADERS = {"divergence": "lanes", "uncoalesced": "sectors", "bank_conflicts": "ways"}
_KINDS = ("fp16", "fp32", "fp64", "tensor", "integer", "special")
_SHARES = {name: BOUNDS[name] for name in ("bandwidth", "compute")} | {"on_chip": "L1 and shared memory"}
_SHARES |= {name: BOUNDS[name] for name in ("uncoalesced", "bank_conflicts")}
_MODEL = (
    "Lanes, sectors and ways are a model of a GPU, not of this device: warps of 32 consecutive work-items, sectors of "
    "32 bytes and 32 banks of 4 bytes, from a sample of the warps."
)


class Line(NamedTuple):
    # As LINE_HEADERS names them.
    cells: tuple[str, ...]
    text: str
    # Its count, over the largest in the kernel.
    heat: float
    # The headers of the cells that a finding is about.
    marked: frozenset[str]


def short(value: float, unit: str = "") -> str:
    """Three digits and a decimal prefix."""
    power = next((power for power in range(5) if abs(value) < 999.5 * 1000**power), 5)
    return f"{value / 1000**power:.3g} {' kMGTP'[power].strip()}{unit}".rstrip()


def heading(row: Row) -> str:
    if row.get("is_modelled"):
        return f"{BOUNDS[row['bound']]} (on a model of a GPU)"
    return BOUNDS[row["bound"]] + " (its roof, which it is far below)" * (row.get("is_reached") is False)


def times(record: Record) -> Facts:
    row = record.tables["profile"][0]
    launches = f", in {row['launches']:,} launches" * (row["launches"] > 1)
    return [
        ("build", f"{row['build_ms']:,.1f} ms, and {row['first_launch_ms']:,.1f} ms more at the first launch"),
        ("to the device", f"{row['upload_ms']:,.3f} ms for {short(row['upload_bytes'], 'B')}"),
        ("back to the host", f"{row['download_ms']:,.3f} ms for {short(row['download_bytes'], 'B')}"),
        (
            "queueing",
            f"{row['enqueue_us']:,.1f} us on the host for a launch; {row['round_trip_us']:,.1f} us from queueing an "
            "empty kernel to seeing it end",
        ),
        ("kernels", f"{_interval(row)}{launches}"),
    ]


def _interval(row: Row) -> str:
    return f"{row['time_us']:,.1f} [{row['time_us_low']:,.1f}, {row['time_us_high']:,.1f}] us"


def kernel_facts(row: Row) -> Facts:
    grid = f"{row['blocks']:,.0f} blocks of {row['block_threads']} threads"
    facts = [
        ("time", _interval(row)),
        ("launches", f"{row['launches']:,} of {grid}" + " on average" * (row["launches"] > 1)),
    ]
    if "registers" in row:
        occupancy = f"{row['occupancy']:.0%}: {row['resident_blocks']} blocks on an SM, in {row['waves']:,.2f} waves"
        facts += [
            ("registers", f"{row['registers']}; {row['spill_bytes']} B spilled, in a stack of {row['stack_bytes']} B"),
            ("occupancy", occupancy + f"; limited by {row['occupancy_limit']}" * (row["occupancy"] < 1)),
        ]
    else:
        facts.append(("registers, occupancy", "not known: this device's machine code cannot be read"))
    if "shared_bytes" in row:
        facts.append(("shared memory", f"{row['shared_bytes']:,} B in a block"))
    if "requested_bytes" in row:
        operations = "; ".join(f"{row[f'{kind}_ops']:,} {kind}" for kind in _KINDS if row[f"{kind}_ops"])
        facts += [
            ("operations", operations or "none"),
            (
                "requested",
                f"{row['requested_bytes']:,} B of global memory; {row['shared_requested_bytes']:,} B of shared",
            ),
            (
                "footprint",
                f"{row['footprint_bytes']:,} B in distinct sectors, at {short(row['footprint_gb_s'] * 1e9, 'B/s')}",
            ),
        ]
    if "roof_share" in row:
        place = f"{short(row['gop_s'] * 1e9, 'op/s')} {row['roof_kind']} at {row['intensity']:.3g} op/B of footprint"
        facts.append(
            ("roofline", f"{place}: {row['roof_share']:.1%} of its roof, {short(row['roof_gop_s'] * 1e9, 'op/s')}")
        )
    return [*facts, ("note", row["note"])] if "note" in row else facts


def shares(row: Row) -> list[tuple[str, float]]:
    """The share of the kernel's time that each resource is needed for."""
    return [(label, row[f"{name}_share"]) for name, label in _SHARES.items() if row.get(f"{name}_share")]


def findings(record: Record, kernel: str) -> Facts:
    return [
        (f"{Path(row['file']).name}:{row['line']}" if "line" in row else kernel, row["detail"])
        for row in record.tables.get("profile_findings", [])
        if row["kernel"] == kernel
    ]


def legend(record: Record) -> list[str]:
    is_ptx = record.tables["profile"][0]["counted"] == "ptx"
    ceilings = record.tables["profile_ceilings"]
    values = ", ".join(f"{row['ceiling']} {row['value']:,.1f} {row['unit']}" for row in ceilings)
    return [
        f"count: {'instructions of the optimized PTX' if is_ptx else 'statements'} that threads ran. lanes: active, of "
        "32. sectors: for each request, and how many would hold its bytes. ways: passes through the banks for each one "
        "needed.",
        *["Shares of time are estimates. One over 100% shows that the assembler or a cache saved some work."] * is_ptx,
        *[_MODEL] * (not is_ptx),
        "The roofline is of the footprint, the least that memory can have moved. Requested bytes count all accesses.",
        f"Ceilings, from {ceilings[0]['source']}: {values}.",
    ]


def listings(record: Record, kernel: str) -> Iterator[tuple[str, list[Line]]]:
    """Of each file, from the kernel's first counted line there to its last."""
    rows = [row for row in record.tables.get("profile_lines", []) if row["kernel"] == kernel]
    found = [row for row in record.tables.get("profile_findings", []) if row["kernel"] == kernel and "line" in row]
    most = max((row.get("count", 0) for row in rows), default=0) or 1
    for file, own in groupby(rows, itemgetter("file")):
        counted, texts = {row["line"]: row for row in own}, _source(record, file)
        lines = []
        for number in range(min(counted), max(counted) + 1) if texts else counted:
            row = counted.get(number, {"line": number})
            marked = frozenset(FINDING_HEADERS[f["kind"]] for f in found if (f["file"], f["line"]) == (file, number))
            text = "".join(texts[number - 1 : number]).expandtabs(4)
            lines.append(Line(_cells(row), text, row.get("count", 0) / most, marked))
        yield file, lines


def _cells(row: Row) -> tuple[str, ...]:
    operations = sum(row.get(f"{kind}_ops", 0) for kind in _KINDS)
    counts = (row.get("count"), operations, row.get("requested_bytes"), row.get("shared_requested_bytes"))
    sectors = "sectors_per_request" in row and "{sectors_per_request:.1f}/{needed_sectors_per_request:.1f}".format(
        **row
    )
    lanes, ways = (f"{row[name]:.1f}" if name in row else "" for name in ("active_lanes", "bank_ways"))
    return str(row["line"]), *(short(count) if count else "" for count in counts), lanes, sectors or "", ways


def _source(record: Record, file: str) -> list[str]:
    """Empty unless the file is still what was profiled."""
    hashes = {Path(name).resolve(): digest for name, digest in record.provenance.get("sources", {}).items()}
    with suppress(OSError, BadInput):
        if (path := Path(file).resolve()) in hashes and hashlib.sha256(path.read_bytes()).hexdigest() == hashes[path]:
            return read_text(path).split("\n")
    return []
