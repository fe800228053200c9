"""Splits delimited text into rows of cells, whatever the delimiter."""

import csv
import re
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from warplab.errors import BadInput
from warplab.inference.numerals import parse_numeral

_DELIMITERS = "\t;,| "
_PROBED_LINES = 200
_COMMENT = re.compile(r"\s*(#(?![A-Z/0]+[!?]|N/A|##*[,;\t])|//|%|```)+")
_TRAILING_COMMENT = re.compile(r'(?<=[^\s,;|]) +#(?![A-Z])[^"]*$')
# Spaces part cells, but not a number from its unit, nor a name from its bracket.
_SPACED_CELL = re.compile(r'"[^"]*"|\S+(?: (?:(?:[KMGT]i?B|ns)\b|[(\[][^)\]]{1,20}[)\]]))?')
# Text pasted from a web page or a PDF brings other spaces, quotes and minus signs.
_PLAIN = str.maketrans("\u2018\u2019\u201c\u201d\u2212", "''\"\"-", "\ufeff\u200b")
_END = "\0end"


class Row(NamedTuple):
    line: int
    cells: list[str]
    is_comment: bool = False

    def numeric_columns(self) -> list[int]:
        return [index for index, cell in enumerate(self.cells) if parse_numeral(cell)]


def split_rows(path: Path, text: str) -> tuple[list[Row], str]:
    """The rows that are not empty, without their trailing empty cells; and the delimiter."""
    lines = unicodedata.normalize("NFKC", text).translate(_PLAIN).split("\n")
    filled = [line for line in lines if line.strip() and not _COMMENT.match(line)]
    probed = [line[:1000] for line in filled[:: len(filled) // _PROBED_LINES + 1]]

    def fitness(delimiter: str) -> tuple[int, int]:
        rows = [row for line in probed for row in _rows([line], delimiter)]
        return sum(len(row.numeric_columns()) > 1 for row in rows), sum(len(row.cells) > 1 for row in rows)

    delimiter = max(_DELIMITERS, key=fitness)
    try:
        *rows, end = _rows([*lines, _END], delimiter)
    except csv.Error as error:
        raise BadInput(f"{path}: not a CSV file, or a quote is never closed: {error}") from None
    if end.cells != [_END]:
        raise BadInput(f"{path}:{end.line}: a quote is never closed")
    return rows, delimiter


def _rows(lines: list[str], delimiter: str) -> Iterator[Row]:
    comments = [_COMMENT.match(line) for line in lines]
    # A comment is split too, as it may hold the names of the columns.
    texts = [
        line[comment.end() :].replace('"', "") if comment else _TRAILING_COMMENT.sub("", line)
        for line, comment in zip(lines, comments, strict=True)
    ]
    for index, raw in _split(texts, delimiter):
        cells = [cell.strip().strip("'\"").strip() for cell in raw]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield Row(index + 1, cells, bool(comments[index]))


def _split(lines: list[str], delimiter: str) -> Iterable[tuple[int, list[str]]]:
    """Each row with the index of its first line."""
    if delimiter == " ":
        yield from enumerate(map(_SPACED_CELL.findall, lines))
        return
    reader = csv.reader((line + "\n" for line in lines), delimiter=delimiter, skipinitialspace=True)
    start = 0
    for cells in reader:
        yield start, cells
        start = reader.line_num
