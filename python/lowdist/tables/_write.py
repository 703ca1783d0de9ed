"""Writes tables as CSV, TSV, Parquet or .npy."""

from __future__ import annotations

import codecs
import gzip
import os
import sys
import warnings
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from lowdist.tables._files import check_destinations, check_suffix, whole_file
from lowdist.tables._notation import SPREADSHEET_NUMBER
from lowdist.tables._numbers import matches, plain_numbers
from lowdist.tables._sheet import unique_names
from lowdist.tables._table import Table
from lowdist.tables._threads import in_order

TABLE_SUFFIXES = (".csv", ".tsv", ".csv.gz", ".tsv.gz", ".parquet", ".npy")

_BATCH_CELLS, _BATCH_ROWS = 1 << 20, 1 << 15
_FORMULA = r"^(?:[\t\r]|\s*(?:[=@]|[+-]+[^+-]))"
#: Cells whose number would not show all that was typed: 007, +49, 5 kg, n/a.
_MORE_THAN_A_NUMBER = r"^\s*(?:\+|-?0[0-9]|[^0-9]+$)|[^-+0-9.,eE\s]"


def write_rows(
    path: str | os.PathLike[str], table: Table, answers: Mapping[str, NDArray[Any]]
) -> list[str]:
    """Writes the input's rows with a column for each answer, and returns those columns' names.

    An answer has one value for each row of `table.values`, and is blank in rows that were dropped.
    The extension gives the format, and "-" is CSV on standard output.
    """
    path, sheet = os.fspath(path), table.sheet
    check_destinations([path], [sheet.file])
    names = unique_names([*sheet.names, *answers])
    columns, added = sheet.arrow(), names[len(sheet.names) :]
    if path.lower().endswith((".parquet", ".npy")):
        if sheet.lines is not None:
            measured = dict(zip(table.positions, table.all_values.T, strict=True))
            columns = [_typed(column, measured.get(i)) for i, column in enumerate(columns)]
    elif any(sheet.headings):
        names = sheet.headings + added
    columns += [table.spread(answer) for answer in answers.values()]
    # The spreadsheet that wrote semicolons, or its own encoding, expects to get them back.
    _write(path, columns, names, ";" if sheet.delimiter == ";" else ",", sheet.encoding)
    return added


def write_columns(path: str | os.PathLike[str], columns: Mapping[str, Any]) -> None:
    """Writes named arrays of one length. A .npy file gets a matrix, or one column as a vector."""
    table = pa.table(dict(columns))
    _write(os.fspath(path), table.columns, table.column_names, ",", "utf-8")


def _write(
    path: str, columns: list[pa.ChunkedArray], names: list[str], delimiter: str, encoding: str
) -> None:
    name = path.lower()
    if path == "-":
        sys.stdout.buffer.writelines(_csv_chunks(columns, names, delimiter, encoding))
        sys.stdout.buffer.flush()
        return
    check_suffix(path, TABLE_SUFFIXES)
    with whole_file(path) as file:
        if name.endswith(".parquet"):
            import pyarrow.parquet as pq

            pq.write_table(pa.table(columns, names=names), file)
        elif name.endswith(".npy"):
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Stored array in format")
                np.save(file, _array(columns, names), allow_pickle=False)
        else:
            delimiter = "\t" if name.endswith((".tsv", ".tsv.gz")) else delimiter
            chunks = _csv_chunks(columns, names, delimiter, encoding)
            if name.endswith(".gz"):
                with gzip.GzipFile("", "wb", 6, file, mtime=0) as packed:
                    packed.writelines(chunks)
            else:
                file.writelines(chunks)


def _typed(cells: pa.ChunkedArray, values: NDArray[Any] | None) -> pa.ChunkedArray:
    """A text column as numbers, where that loses nothing. `values` are those that were used."""
    try:
        integers = pc.cast(cells, pa.int64())
        if pc.cast(integers, pa.string()).equals(cells):
            return integers
    except pa.ArrowInvalid:
        pass
    if values is None:
        values = plain_numbers(cells)
        if values is None or not pc.cast(pa.chunked_array([values]), pa.string()).equals(cells):
            return cells
    if matches(cells, _MORE_THAN_A_NUMBER).any():
        return cells
    return pa.chunked_array([pa.array(values, mask=np.isnan(values))])


def _array(columns: list[pa.ChunkedArray], names: list[str]) -> NDArray[Any]:
    """A matrix if one number type holds every column, and otherwise an array of named records."""
    arrays = [
        column.to_numpy() if _is_numeric(column) else np.array(as_text(column).to_pylist(), str)
        for column in columns
    ]
    if len(arrays) == 1:
        return np.asarray(arrays[0])
    if all(
        array.dtype.kind == "f"
        or (array.dtype.kind in "iu" and np.abs(array, dtype=float).max(initial=0) < 2**53)
        for array in arrays
    ):
        return np.column_stack(arrays)
    fields = [(name, array.dtype) for name, array in zip(names, arrays, strict=True)]
    return np.asarray(np.rec.fromarrays(arrays, np.dtype(fields)))


def _is_numeric(column: pa.ChunkedArray) -> bool:
    return bool(pa.types.is_integer(column.type) or pa.types.is_floating(column.type))


def as_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    try:
        column = pc.cast(column, pa.string())
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid):  # Lists, structures and raw bytes.
        cells = [None if cell is None else str(cell) for cell in column.to_pylist()]
        column = pa.chunked_array([cells], pa.string())
    return column.fill_null("") if column.null_count else column


def _csv_cells(column: pa.ChunkedArray, delimiter: str) -> pa.ChunkedArray:
    """Cells as typed, quoted where they must be, and with formulas made harmless."""
    cells = as_text(column)
    if _is_numeric(column):
        return cells
    if (values := plain_numbers(cells)) is not None and np.isfinite(values).all():
        return cells
    if (formula := matches(cells, _FORMULA)).any():
        formula = formula & ~matches(cells, SPREADSHEET_NUMBER)
        cells = pc.if_else(formula, pc.binary_join_element_wise("'", cells, ""), cells)
    # A spreadsheet may split at another delimiter, and so start a cell with a formula.
    if (special := matches(cells, f'[{delimiter}"\r\n]|[,;\t]\\s*[=@+-]')).any():
        inner = pc.replace_substring(cells, '"', '""')
        cells = pc.if_else(special, pc.binary_join_element_wise('"', inner, '"', ""), cells)
    return cells


def _csv_chunks(
    columns: list[pa.ChunkedArray], names: list[str], delimiter: str, encoding: str
) -> Iterator[bytes]:
    # Arrow's own CSV writer quotes either every text cell or none, so 1.5 would become "1.5".
    encoder = codecs.getincrementalencoder(encoding)()
    headings = _csv_cells(pa.chunked_array([names], pa.string()), delimiter).to_pylist()
    yield encoder.encode(delimiter.join(headings) + "\n")
    batch = min(_BATCH_CELLS // len(columns) + 1, _BATCH_ROWS)

    def text_from(start: int) -> str:
        cells = [_csv_cells(column[start : start + batch], delimiter) for column in columns]
        if len(cells) == 1:  # A blank line would not be read as a row.
            cells = [pc.replace_substring_regex(cells[0], "^$", '""')]
        lines = pc.binary_join_element_wise(*cells, delimiter).combine_chunks()
        text = pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "\n")[0]
        return str(text.as_py())

    for text in in_order(text_from, range(0, len(columns[0]), batch)):
        yield encoder.encode(text)
        yield encoder.encode("\n")
