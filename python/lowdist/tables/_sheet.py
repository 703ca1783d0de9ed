"""What every format's reader returns: a file's rows, before any column is chosen."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from lowdist.tables._words import quoted


@dataclass(frozen=True)
class TextOptions:
    """What the user has said about a text file. None leaves the matter to the reader."""

    delimiter: str | None = None
    encoding: str | None = None
    header: int | Literal["none"] | None = None
    first_line: int | None = None
    last_line: int | None = None

    def __post_init__(self) -> None:
        delimiter, header, first_line = self.delimiter, self.header, self.first_line
        if delimiter is not None and (len(delimiter.encode()) != 1 or delimiter in '"\r\n\0'):
            raise ValueError(f"--delimiter must be one ASCII character, but it is {delimiter!r}.")
        if isinstance(header, int) and first_line and first_line <= header:
            raise ValueError(f"--first-line {first_line} must be below --header {header}.")


@dataclass
class Sheet:
    file: str
    #: Column names as typed, which may be blank or repeated. All are blank without a header.
    headings: list[str]
    #: A matrix, or Arrow columns. A text file's columns hold its cells as typed.
    cells: NDArray[Any] | pa.Table
    #: For a text file, the line on which each row starts.
    lines: NDArray[np.int64] | None = None
    #: Rows that have too few fields, with the number that they do have.
    short_rows: dict[int, int] = field(default_factory=dict)
    #: The columns that the format itself marks as coordinates.
    coordinates: Sequence[int] = ()
    delimiter: str = ","
    encoding: str = "utf-8"
    notices: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.names = unique_names(self.headings)

    def __len__(self) -> int:
        return len(self.cells)

    def arrow(self) -> list[pa.ChunkedArray]:
        if isinstance(self.cells, np.ndarray):
            return [pa.chunked_array([column]) for column in np.ascontiguousarray(self.cells.T)]
        return list(self.cells.columns)

    def drop(self, rows: NDArray[np.int64]) -> None:
        """Removes rows of a text file that are not data."""
        assert self.lines is not None
        assert not isinstance(self.cells, np.ndarray)
        keep = np.ones(len(self), bool)
        keep[rows] = False
        moved_to = np.cumsum(keep) - 1
        self.cells, self.lines = self.cells.filter(keep), self.lines[keep]
        self.short_rows = {int(moved_to[r]): n for r, n in self.short_rows.items() if keep[r]}

    def typed(self, row: int, column: int) -> str:
        if isinstance(self.cells, np.ndarray):
            return str(self.cells[row, column])
        value = self.cells.column(column)[row].as_py()
        return "" if value is None else str(value)

    def where(self, row: int, column: int | None = None) -> str:
        """The place of a row or a cell, as the user would look for it."""
        place = f"row {row}" if self.lines is None else f"line {self.lines[row]}"
        if column is not None:
            place += f", column {quoted(self.names[column])}"
        return f"{self.file}, {place}"


def unique_names(headings: Iterable[str]) -> list[str]:
    """Tidied headings. A blank one becomes `column3`, and a second `x` becomes `x_2`."""
    names: dict[str, None] = {}
    for position, heading in enumerate(headings, 1):
        name = base = " ".join(heading.split()) or f"column{position}"
        repeat = 1
        while name in names:
            repeat += 1
            name = f"{base}_{repeat}"
        names[name] = None
    return list(names)
