"""Splits text into records one at a time, keeping track of line numbers."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from lowdist.tables._notation import tidy

#: A line, or a first cell, that is a comment or a code fence. "#1" and "#N/A" are data.
COMMENT = r"^\s*(?:#+(?:\s|[,;]*\s*$)|```)"

csv.field_size_limit(max(csv.field_size_limit(), 2**31 - 1))


class Record(NamedTuple):
    line: int
    cells: list[str]

    @property
    def filled(self) -> list[int]:
        return [i for i, cell in enumerate(self.cells) if tidy(cell)]


def text_lines(utf8: bytes) -> Iterator[str]:
    """Lines with their ends, whichever kind those are."""
    return io.TextIOWrapper(io.BytesIO(utf8), "utf-8", errors="replace", newline="")


def split_records(
    lines: Iterable[str], delimiter: str, *, first_line: int = 1, padded: bool = False
) -> Iterator[Record]:
    """The delimiter " " means any run of blanks. `padded` allows blanks before quotes."""
    if delimiter == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=padded or delimiter == " ")
    line = first_line
    for cells in reader:
        yield Record(line, cells)
        line = first_line + reader.line_num


def has_padded_quotes(lines: Iterable[str], delimiter: str) -> bool:
    """Whether quoted cells are written as in `1, "Smith, J", 2`."""
    pattern = re.compile(f'{re.escape(delimiter)} +"[^"{re.escape(delimiter)}\r\n]')
    return any(map(pattern.search, lines))
