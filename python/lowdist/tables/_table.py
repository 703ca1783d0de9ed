"""The result of reading a file."""

from __future__ import annotations

import re
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from lowdist.tables._sheet import Sheet


@dataclass(frozen=True)
class Table:
    """A file's numbers, with what is needed to point back into the file and to write it again."""

    #: One row a point. Every value is finite. Binary formats keep their number type.
    #: From `read_strings`, one string a row.
    values: NDArray[Any] = field(repr=False)
    #: The names of the columns of `values`.
    columns: list[str]
    #: The file's other columns, each with the reason why it is not used.
    left_out: dict[str, str]
    #: For each row of `values`, its position among the file's data rows.
    rows: NDArray[np.int64] = field(repr=False)
    #: Everything that was skipped or assumed, one sentence each.
    notices: list[str]
    sheet: Sheet = field(repr=False)
    #: For each column of `values`, its position in the file.
    positions: list[int] = field(repr=False)
    #: `values` before incomplete rows were dropped, with NaN in the missing cells.
    all_values: NDArray[Any] = field(repr=False)
    #: The columns that were read as amounts, each as a table of the same rows.
    amounts: dict[str, Table] = field(default_factory=dict, repr=False)

    @property
    def name_position(self) -> int | None:
        """The file's first column of text, which is likely to name its rows."""
        reasons = [self.left_out.get(name) for name in self.sheet.names]
        unused = (i for i, reason in enumerate(reasons) if reason in ("text", "not chosen"))
        return next((i for i in unused if re.search(r"[^\W\d_]{2}", self.sheet.typed(0, i))), None)

    @property
    def dropped(self) -> int:
        """The number of rows that `drop_missing` left out."""
        return len(self.sheet) - len(self.rows)

    def where(self, row: int, column: int | None = None) -> str:
        """The file, line and column name of `values[row, column]`."""
        position = None if column is None else self.positions[column]
        return self.sheet.where(int(self.rows[row]), position)

    def take(self, rows: NDArray[np.int64]) -> Table:
        """The table of some rows of `values` alone, to write."""
        sheet, places = self.sheet, self.rows[rows]
        cells = (
            sheet.cells[places] if isinstance(sheet.cells, np.ndarray) else sheet.cells.take(places)
        )
        lines = None if sheet.lines is None else sheet.lines[places]
        values = self.values[rows]
        part = replace(sheet, cells=cells, lines=lines, short_rows={})
        return replace(
            self, values=values, all_values=values, rows=np.arange(len(rows)), sheet=part
        )

    def without_values(self) -> Table:
        """The same rows with only the columns that are not used."""
        kept = sorted(set(range(len(self.sheet.names))) - set(self.positions))
        cells = self.sheet.cells
        sheet = replace(
            self.sheet,
            headings=[self.sheet.headings[position] for position in kept],
            cells=cells[:, kept] if isinstance(cells, np.ndarray) else cells.select(kept),
        )
        values, all_values = self.values[:, :0], self.all_values[:, :0]
        return replace(
            self, values=values, all_values=all_values, columns=[], positions=[], sheet=sheet
        )

    def spread(self, answer: NDArray[Any]) -> pa.ChunkedArray:
        """An answer for `values` as a column for the whole file, blank in the dropped rows."""
        if len(answer) != len(self.rows):
            raise ValueError(f"An answer has {len(answer)} values for {len(self.rows)} rows.")
        if not self.dropped:
            return pa.chunked_array([pa.array(answer)])
        column, dropped = np.zeros(len(self.sheet), answer.dtype), np.ones(len(self.sheet), bool)
        column[self.rows], dropped[self.rows] = answer, False
        return pa.chunked_array([pa.array(column, mask=dropped)])
