"""Shows a profile in the terminal."""

import shutil
import sys
import textwrap

from warplab.figures import profile_text
from warplab.figures.profile_text import LINE_HEADERS, Facts, Line
from warplab.results.records import Record, Row

_MOST_LINES = 40
_PIPED_COLUMNS = 160


def profile_lists(record: Record) -> Row:
    """What the JSON has beside the main row. The verdict and the counts of the longest kernel are at its top too."""
    lists = {name: record.tables.get(f"profile_{name}", []) for name in ("kernels", "lines", "findings", "ceilings")}
    main = record.tables["profile"][0]
    longest = max(lists["kernels"], key=lambda row: row["time_us"], default={})
    whole = longest if len(lists["kernels"]) == 1 else {"verdict": longest.get("verdict")}
    return {name: cell for name, cell in whole.items() if name not in main} | lists


def print_profile(record: Record) -> None:
    main = record.tables["profile"][0]
    if main["status"] != "ok":
        print(main["status"])
        return
    _print_facts("Times", profile_text.times(record))
    for kernel in record.tables["profile_kernels"]:
        name, facts = kernel["kernel"], profile_text.kernel_facts(kernel)
        if shares := profile_text.shares(kernel):
            facts.append(("time needed", ", ".join(f"{label} {share:.0%}" for label, share in shares)))
        _print_facts(f"Kernel {name}", facts)
        for file, lines in profile_text.listings(record, name):
            print(file)
            _print_listing(lines)
        modelled = ", on a model of a GPU" * (main["counted"] == "source")
        _print_facts(f"Findings{modelled}", profile_text.findings(record, name))
    for paragraph in profile_text.legend(record):
        print(textwrap.fill(paragraph, _columns()))
    print()
    for kernel in record.tables["profile_kernels"]:
        _print_facts(f"Verdict on {kernel['kernel']}: {profile_text.heading(kernel)}", [("", kernel["verdict"])])


def _columns() -> int:
    return max(shutil.get_terminal_size().columns, 80) if sys.stdout.isatty() else _PIPED_COLUMNS


def _print_facts(title: str, facts: Facts) -> None:
    if facts:
        print(title)
        width = max(len(label) for label, _ in facts)
        for label, value in facts:
            start = f"  {label:{width}}" + "  " * bool(width)
            print(textwrap.fill(value, _columns(), initial_indent=start, subsequent_indent=" " * len(start)))
        print()


def _print_listing(lines: list[Line]) -> None:
    """The lines that have counts, and of many only the hottest. A `!` follows each cell that a finding is about."""
    counted = [line for line in lines if any(line.cells[1:])]
    chosen = set(sorted(counted, key=lambda line: (not line.marked, -line.heat))[:_MOST_LINES])
    shown = [line for line in counted if line in chosen]
    columns = [
        [f"{header} ", *(line.cells[place] + "! "[header not in line.marked] for line in shown)]
        for place, header in enumerate(LINE_HEADERS)
        if any(line.cells[place] for line in shown)
    ]
    widths = [max(map(len, column)) for column in columns]
    texts = textwrap.dedent("\n".join(line.text for line in shown)).split("\n")
    for cells, text in zip(zip(*columns, strict=True), ["", *texts], strict=False):
        # A source file may hold anything, and the terminal would act on control characters.
        text = "".join(character if character.isprintable() else " " for character in text)
        print(f"  {' '.join(map(str.rjust, cells, widths))} {text}"[: _columns()].rstrip())
    print(f"  and {len(counted) - len(shown)} more lines: --html and --json give all\n" * (len(counted) > len(shown)))
