"""Shows what `check` found."""

from pathlib import Path

from warplab.errors import BadInput
from warplab.results.records import Record, Row
from warplab.workload.textfile import read_text


def check_lists(record: Record) -> dict[str, list[Row]]:
    findings = record.tables.get("check_findings", [])
    return {
        "findings": [row for row in findings if "suppressed_because" not in row],
        "suppressed": [row for row in findings if "suppressed_because" in row],
        "unchecked": record.tables.get("check_unchecked", []),
        "watched": record.tables.get("check_watched", []),
    }


def print_check(record: Record) -> None:
    lists, main = check_lists(record), record.tables["check"][0]
    for row in lists["watched"]:
        target = f"{row['argument']}[{row['index']}]" if "argument" in row else "memory"
        print(f"{row['file']}:{row['line']}: {row['access']} {target} = {row['value']}")
    for row in lists["findings"]:
        print(f"{row['file']}:{row['line']}: {row['severity']}: {row['kind']}: {row['message']}")
        print(f"    {_source_line(row['file'], row['line'])}")
        repeats = f"; {row['count']:,} times in all" * (row["count"] > 1)
        party = f", block ({row['block']}), thread ({row['thread']})" if "block" in row else ""
        print(f"  in {row['kernel']}{party}{repeats}")
        if "other_line" in row:
            party = f"block ({row['other_block']}), thread ({row['other_thread']})"
            print(f"  the other {row['other_access']}: {row['other_file']}:{row['other_line']}, {party}")
            print(f"    {_source_line(row['other_file'], row['other_line'])}")
    for row in lists["suppressed"]:
        print(f"{row['file']}:{row['line']}: suppressed: {row['kind']}: {row['suppressed_because']}")
    for row in lists["unchecked"]:
        place = f"{row['file']}:{row['line']}" if "line" in row else row["kernel"]
        print(f"{place}: not checked: {row['what']}")
    if "errors" in main:
        counts = (f"{main[name]} {name.removesuffix('s' * (main[name] == 1))}" for name in ("errors", "warnings"))
        print(f"{', '.join(counts)} (mode {main['mode']}, build {main.get('build', 'unknown')})")


def _source_line(file: str, line: int) -> str:
    try:
        return "".join(read_text(Path(file)).split("\n")[line - 1 : line]).strip()
    except BadInput:
        return ""
