"""The top of a text file, split at one candidate delimiter."""

from __future__ import annotations

from collections import Counter
from itertools import pairwise

from lowdist.tables._notation import is_number, is_word, tidy
from lowdist.tables._records import Record, has_padded_quotes, split_records
from lowdist.tables._words import quoted


class Sample:
    def __init__(self, file: str, lines: list[str], delimiter: str, start: int) -> None:
        """The table is known not to begin before line `start`."""
        self.file, self.lines, self.delimiter = file, lines, delimiter
        self.padded = has_padded_quotes(lines, delimiter)
        records = list(split_records(lines, delimiter, padded=self.padded))
        self._next_line = {a.line: b.line for a, b in pairwise(records)}
        self.rows = [row for row in records if any(map(tidy, row.cells))]
        self.body = [row for row in self.rows if row.line >= start]

        with_numbers = [row for row in self.body if any(map(is_number, row.cells))]
        widths = Counter(len(row.cells) for row in with_numbers or self.body)
        self.width = max(widths, key=lambda width: (widths[width], width), default=0)
        typical = [row for row in with_numbers if len(row.cells) == self.width]
        #: The width without the blank columns that a trailing delimiter makes.
        self.extent = max((row.filled[-1] + 1 for row in typical), default=self.width)
        #: The lower rows, which are data whatever is above them.
        self.data = typical[len(typical) // 2 :]
        self.numeric = [
            i
            for i, cells in enumerate(zip(*(row.cells for row in self.data), strict=True))
            if sum(map(is_number, cells)) >= max(sum(map(is_word, cells)), 1)
        ]

    def fit(self) -> tuple[float, int]:
        """The number of rows that line up, and then the amount of a row that is numbers."""
        if self.width < 2 or not self.numeric:
            return 0, 0
        agreeing: float = sum(len(row.cells) == self.width for row in self.body)
        numbers = "".join(self.measures(self.data[-1]))
        if self.delimiter == " " and len(self.numeric) < self.width:  # Words are full of blanks.
            if not self.has_commas_in_numbers():
                agreeing /= 2
            elif len(self.numeric) == 1:
                agreeing -= 0.5  # Only a header can show that "Sample 1,5" ends in one number.
        return agreeing, len(numbers)

    def has_commas_in_numbers(self) -> bool:
        return any("," in cell for row in self.data for cell in self.measures(row))

    def line_after(self, row: Record) -> int:
        return self._next_line.get(row.line, len(self.lines) + 1)

    def aligned(self, row: Record) -> list[str] | None:
        """A row's cells, one for each column, or None if they do not fit."""
        cells, lack = row.cells, self.width - len(row.cells)
        if len(cells) >= self.extent and max(row.filled, default=0) < self.width:
            return (cells + [""] * lack)[: self.width]
        if lack == 1 and self.data and self.lines[self.data[0].line - 1].startswith('"'):
            return ["", *cells] if self.lines[row.line - 1].startswith('"') else None  # From R.
        return None

    def measures(self, row: Record | None) -> list[str]:
        """A row's cells in the numeric columns."""
        cells = self.aligned(row) if row else None
        return [tidy(cells[i]) for i in self.numeric] if cells else []

    def error(self, row: Record, problem: str) -> ValueError:
        text = quoted(self.lines[row.line - 1].strip())
        return ValueError(f"{self.file}, line {row.line}: {text} {problem}")
