"""Reads a file's keys and counts, piece by piece."""

from __future__ import annotations

import io
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from lowdist._result import counted
from lowdist.tables._choose import find_columns
from lowdist.tables._numbers import ColumnReader
from lowdist.tables._pieces import read_pieces
from lowdist.tables._sheet import Sheet, TextOptions
from lowdist.tables._strings import as_seen
from lowdist.tables._totals import summary_label, summary_rows
from lowdist.tables._words import listed, quoted
from lowdist.tables._write import as_text

#: Joins the cells of a key that has several columns.
KEY_SEPARATOR = "\x1f"
_MOST_NOTICES = 8


@dataclass(frozen=True)
class Updates:
    #: Integers or strings, none of them blank.
    keys: pa.ChunkedArray
    counts: NDArray[Any] | int
    #: The place in the file of one of these updates.
    where: Callable[[int], str]


@dataclass
class UpdateReader:
    """Without `key`, each line of a text file is a key. Without `count`, each row counts 1."""

    key: str | None
    count: str | None
    options: TextOptions
    decimal: str | None
    notice: Callable[[str], None]

    def read(self, name: str, file: io.BufferedReader) -> Iterator[Updates]:
        column = None if self.key is None else self.key.split(",")[0]
        before = blanks = told = 0
        total = 0.0
        for sheet, is_last in read_pieces(name, file, self.options, column):
            keys = self._keys(sheet)
            kept = np.asarray(keys.is_valid())
            blanks += len(kept) - int(kept.sum())
            counts = self._counts(sheet, kept, before)
            if is_last and len(sheet) > 2:
                kept[self._totals(sheet, counts, total, is_first=not before)] = False
            for text in sheet.notices[: max(_MOST_NOTICES - told, 0)]:
                self.notice(f"{name}: {text}")
            told += len(sheet.notices)
            if kept.any():
                yield _kept_updates(sheet, keys, counts, np.flatnonzero(kept), before)
            before += len(sheet)
            total += len(sheet) if isinstance(counts, int) else float(counts.sum(dtype=float))
        if blanks:
            self.notice(f"{name}: Skipped {counted(blanks, 'row')} without a key.")

    def _keys(self, sheet: Sheet) -> pa.ChunkedArray:
        """Null where the key is blank."""
        if self.key is None and len(sheet.names) > 1:
            raise ValueError(f"{sheet.file}: pass --key with one of {listed(sheet.names)}.")
        columns = [sheet.arrow()[i] for i in find_columns(sheet, self.key or "1")]
        if len(columns) == 1 and pa.types.is_integer(columns[0].type):
            return columns[0]
        texts = [_as_seen(as_text(column)) for column in columns]
        keys = pc.binary_join_element_wise(*texts, KEY_SEPARATOR) if texts[1:] else texts[0]
        is_blank = pc.less(pc.binary_length(keys), len(texts))
        return pc.if_else(is_blank, None, keys) if pc.any(is_blank).as_py() else keys

    def _counts(self, sheet: Sheet, kept: NDArray[np.bool_], before: int) -> NDArray[Any] | int:
        if self.count is None or not len(sheet):
            return 1
        position, *others = find_columns(sheet, [self.count])
        cells = sheet.arrow()[position]
        if others or cells.type.num_fields:
            raise ValueError(f"--count takes one column, but {quoted(self.count)} is several.")
        if pa.types.is_integer(cells.type) and not cells.null_count:
            return np.asarray(cells)
        if cells.type == pa.string() and not cells.null_count:
            try:  # Floats would drop digits beyond 2^53.
                return np.asarray(pc.cast(cells, pa.int64()))
            except pa.ArrowInvalid:
                pass
        numbers = ColumnReader(sheet, self.decimal, ()).read(position, asked_for=True)
        gaps = np.flatnonzero(kept & ~np.isfinite(numbers.values))
        if numbers.fault or gaps.size:
            row, problem = numbers.fault or (int(gaps[0]), "is not a finite number")
            raise ValueError(
                f"{_place(sheet, row, before)}: the count {quoted(sheet.typed(row, position))} "
                f"{problem}. Mend it, or leave the line out with --first-line or --last-line."
            )
        return np.where(kept, numbers.values, 0)

    def _totals(
        self, sheet: Sheet, counts: NDArray[Any] | int, earlier: float, *, is_first: bool
    ) -> list[int]:
        """The rows at the ends that are labelled as totals, and add up the others."""
        last = len(sheet) - 1
        if not (summary_label(sheet, last, last - 1) or (is_first and summary_label(sheet, 0, 1))):
            return []
        values = np.zeros((len(sheet), 1)) + np.reshape(counts, (-1, 1))
        values[0] += earlier
        return summary_rows(
            sheet,
            values,
            self.options if is_first else replace(self.options, header=None, first_line=1),
        )


def _as_seen(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    if pc.all(pc.string_is_ascii(cells)).as_py():
        return pc.ascii_trim_whitespace(cells)
    coded = cells.combine_chunks().dictionary_encode()
    tidied = pa.array(map(as_seen, coded.dictionary.to_pylist()), pa.string())
    return pa.chunked_array([tidied.take(coded.indices)])


def _place(sheet: Sheet, row: int, before: int) -> str:
    return f"{sheet.file}, row {before + row}" if sheet.lines is None else sheet.where(row)


def _kept_updates(
    sheet: Sheet,
    keys: pa.ChunkedArray,
    counts: NDArray[Any] | int,
    rows: NDArray[np.int64],
    before: int,
) -> Updates:
    if len(rows) < len(keys):
        keys, counts = keys.take(rows), counts if isinstance(counts, int) else counts[rows]
    return Updates(keys, counts, lambda row: _place(sheet, int(rows[row]), before))
