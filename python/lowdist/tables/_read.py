"""The one reader behind every command."""

from __future__ import annotations

import os
import shlex
from collections.abc import Collection, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lowdist.tables import _binary
from lowdist.tables._cells import (
    cell_error,
    complete_rows,
    note_likely_codes,
    refuse_rounded_integers,
)
from lowdist.tables._choose import (
    find_columns,
    latitude_and_longitude,
    named_pair,
    reasons_to_leave_out,
)
from lowdist.tables._delimited import read_delimited
from lowdist.tables._numbers import ColumnReader, Numbers, is_code, missing_codes
from lowdist.tables._ply import read_ply
from lowdist.tables._sheet import Sheet, TextOptions
from lowdist.tables._source import Source, open_source
from lowdist.tables._table import Table
from lowdist.tables._threads import in_order
from lowdist.tables._totals import subtotal_rows, summary_rows
from lowdist.tables._words import listed, quoted

_FOREIGN_FORMATS = {
    b"PK\x03\x04": "a workbook or a zip archive",
    b"\xd0\xcf\x11\xe0": "an old Excel workbook",
    b"\x89HDF": "an HDF5 file",
    b"ARROW1": "an Arrow file",
    b"%PDF": "a PDF document",
    b"\x89PNG": "a picture",
    b"\xfd7zXZ": "an xz archive",
    b"\x28\xb5\x2f\xfd": "a Zstandard archive",
    b'{"': "JSON",
    b"[{": "JSON",
    b"[[": "JSON",
}


def read_table(
    path: str | os.PathLike[str],
    *,
    columns: str | Sequence[str] | None = None,
    exclude: str | Sequence[str] = (),
    geographic: bool = False,
    amounts: str | Sequence[str] = (),
    answers: Collection[str] = (),
    missing: str | float | Sequence[str | float] = (),
    drop_missing: bool = False,
    decimal: Literal[".", ","] | None = None,
    delimiter: str | None = None,
    encoding: str | None = None,
    header: int | Literal["none"] | None = None,
    first_line: int | None = None,
    last_line: int | None = None,
) -> Table:
    """Reads the numbers in a text table, or a Parquet, .npy, PLY, .fvecs or IDX file.

    The file may be gzipped, and "-" is standard input. Whatever is skipped or assumed is listed in
    the result's `notices` and `left_out`. A bad or ambiguous file raises ValueError, with the line,
    the column and the command-line option that settles the matter; each has a keyword here.

    Args:
        columns: Names, numbers from 1, or ranges such as "x:z". By default, the numeric columns.
        exclude: Columns to leave out, in the same notation.
        geographic: Return latitude and longitude, found by their names where they have such.
        amounts: Numeric columns that are no coordinates, such as weights, to read beside those.
        answers: Names of columns that hold an earlier answer, and are not used by default.
        missing: Texts or numbers that stand for a gap, besides blanks, "NA" and the like.
        drop_missing: Leave out the rows that have a gap, instead of refusing the file.
        decimal: The decimal mark. The other mark may then group thousands.
        delimiter: One character. A space stands for any run of blanks.
        encoding: A Python codec. By default UTF-8, UTF-16 or Windows-1252.
        header: The line that holds the column names, counting from 1, or "none".
        first_line: The first line of data.
        last_line: The last line of data.
    """
    if decimal not in (None, ".", ","):
        raise ValueError(f'decimal must be "." or ",", but it is {decimal!r}.')
    options = TextOptions(delimiter, encoding, header, first_line, last_line)
    sheet = read_sheet(path, options)
    beside = {name: one_column(sheet, name) for name in _as_texts(amounts)}
    codes = _as_texts(missing)
    choice = _Choice(columns, exclude, [*beside.values()], geographic, answers, codes, decimal)
    told = len(sheet.notices)
    values, names, sources, numbers, left_out = _read_columns(sheet, choice)
    untold, count = len(sheet.notices), len(sheet)
    values = _without(sheet, values, subtotal_rows(sheet, values, numbers))
    values = _without(sheet, values, summary_rows(sheet, values, options))
    if len(sheet) < count:
        # The totals' labels and gaps may have changed how a column looks, so it is read again.
        del sheet.notices[told:untold]
        values, names, sources, numbers, left_out = _read_columns(sheet, choice)
    refuse_faults(sheet, numbers)
    if sheet.lines is not None:
        note_likely_codes(sheet, values, names)
    rows = complete_rows(sheet, values, sources, drop_missing=drop_missing)
    refuse_rounded_integers(sheet, values, sources)
    kept = values if len(rows) == len(values) else values[rows]

    def part(span: slice) -> Table:
        arrays = (sources[span], values[:, span])
        return Table(kept[:, span], names[span], left_out, rows, sheet.notices, sheet, *arrays)

    width = len(names) - len(beside)
    table = part(slice(width))
    table.amounts.update({name: part(slice(i, i + 1)) for i, name in enumerate(beside, width)})
    return table


class _Choice(NamedTuple):
    """The arguments of `read_table` that say which columns to read, and how."""

    columns: str | Sequence[str] | None
    exclude: str | Sequence[str]
    beside: list[int]
    geographic: bool
    answers: Collection[str]
    missing: Sequence[str]
    decimal: str | None


def _read_columns(
    sheet: Sheet, choice: _Choice
) -> tuple[NDArray[Any], list[str], list[int], dict[int, Numbers], dict[str, str]]:
    """What `_gather` returns, then those columns as read, and the reason for each other one."""
    columns, exclude, beside, geographic, answers, missing, decimal = choice
    excluded = {*beside, *(find_columns(sheet, exclude) if exclude else ())}
    asked_for = columns is not None
    candidates = find_columns(sheet, columns) if columns is not None else sheet.coordinates
    positions = [i for i in candidates or range(len(sheet.names)) if i not in excluded]
    if geographic and (pair := named_pair(sheet, positions)):
        positions, asked_for = pair, True
    codes = missing_codes(missing)
    reasons: dict[int, str] = {}
    numbers: dict[int, Numbers] = {}
    if not isinstance(sheet.cells, np.ndarray):
        reader = ColumnReader(sheet, decimal, missing)
        read = in_order(lambda i: reader.read(i, asked_for=asked_for), positions)
        numbers = dict(zip(positions, read, strict=True))
        if not asked_for:
            reasons = reasons_to_leave_out(sheet, numbers, answers, codes)
            positions = [i for i in positions if i not in reasons]
        numbers |= {i: reader.read(i, asked_for=True) for i in beside}
    if not positions:
        found = listed([f"{sheet.names[i]} ({reason})" for i, reason in reasons.items()])
        advice = f"among {found}. See --columns, --header and --delimiter" if found else "is left"
        raise ValueError(f"{sheet.file}: no numeric column {advice}.")
    if geographic:
        positions = latitude_and_longitude(sheet, positions, in_order=asked_for)
    positions = [*positions, *beside]
    left_out = {
        sheet.names[i]: reasons.get(i, "not chosen")
        for i in sorted(set(range(len(sheet.names))) - set(positions))
    }
    values, names, sources = _gather(sheet, numbers, positions)
    if codes:
        values = np.where(is_code(values, codes), np.nan, values)
    return values, names, sources, {i: numbers[i] for i in positions if i in numbers}, left_out


def _as_texts(given: str | float | Sequence[str | float]) -> list[str]:
    """A lone text must not be taken letter by letter."""
    return [str(item) for item in np.atleast_1d(np.array(given, object))]


def _without(sheet: Sheet, values: NDArray[Any], rows: list[int]) -> NDArray[Any]:
    if not rows:
        return values
    sheet.drop(np.array(rows))
    return np.delete(values, rows, axis=0)


def one_column(sheet: Sheet, name: str) -> int:
    first, *others = find_columns(sheet, [name])
    if others or (not isinstance(sheet.cells, np.ndarray) and sheet.cells[first].type.num_fields):
        raise ValueError(f"{sheet.file}: {quoted(name)} must be one column of numbers.")
    return first


def read_sheet(
    path: str | os.PathLike[str], options: TextOptions, text_column: str | None = None
) -> Sheet:
    """A file's rows. With `text_column`, a text file's layout is found without its numbers."""
    with open_source(os.fspath(path)) as source:
        sheet = _read_source(source, options, text_column)
    if not len(sheet):
        raise ValueError(f"{sheet.file}: the file has no rows of data.")
    return sheet


def _read_source(source: Source, options: TextOptions, text_column: str | None) -> Sheet:
    start = source.peek(8)
    if not start:
        raise source.error("the file is empty: it has no rows.")
    if source.suffix in _binary.VECS_TYPES:
        read = _binary.read_vecs
    elif source.suffix == ".npy" or start.startswith(b"\x93NUMPY"):
        read = _binary.read_npy
    elif source.suffix == ".parquet" or start.startswith(b"PAR1\x15"):
        read = _binary.read_parquet
    elif source.suffix == ".ply" or start.startswith((b"ply\nform", b"ply\r\nfor", b"ply\ncomm")):
        read = read_ply
    elif source.suffix == ".idx" or (start[:2] == b"\0\0" and start[2:4] != b"\xfe\xff"):
        read = _binary.read_idx
    else:
        refuse_foreign_format(source, start)
        return read_delimited(source, options, text_column)
    if options != TextOptions():
        raise source.error(
            "--delimiter, --encoding, --header, --first-line and --last-line apply only to CSV "
            "and other delimited text."
        )
    return read(source)


def refuse_foreign_format(source: Source, start: bytes) -> None:
    for magic, kind in _FOREIGN_FORMATS.items():
        if start.startswith(magic):
            raise source.error(f"this is {kind}. Save the table as CSV or Parquet.")


def _gather(
    sheet: Sheet, numbers: dict[int, Numbers], positions: list[int]
) -> tuple[NDArray[Any], list[str], list[int]]:
    """The chosen columns as one matrix, with each matrix column's name and place in the file."""
    if isinstance(sheet.cells, np.ndarray):
        whole = positions == list(range(len(sheet.names)))
        values = sheet.cells if whole else sheet.cells[:, positions]
        return values, [sheet.names[i] for i in positions], positions
    names: list[str] = []
    sources: list[int] = []
    for i in positions:
        name, shape = sheet.names[i], numbers[i].values.shape
        names += [f"{name}[{j}]" for j in range(shape[1])] if len(shape) > 1 else [name]
        sources += [i] * (len(names) - len(sources))
    units = [f"{sheet.names[i]} ({numbers[i].unit})" for i in positions if numbers[i].unit]
    if units:
        sheet.notices.append(f"Numbers are read without their units in {listed(units)}.")
    return np.column_stack([numbers[i].values for i in positions]), names, sources


def refuse_faults(sheet: Sheet, numbers: dict[int, Numbers]) -> None:
    faults = [(column.fault, i) for i, column in numbers.items() if column.fault]
    if faults:
        (row, problem), position = min(faults)
        text, name = sheet.typed(row, position).strip(), sheet.names[position]
        if numbers[position].unsuitable:
            advice = "The column is not numeric. Convert it, or choose others with --columns."
        else:
            advice = f"Mend it, or pass --exclude {shlex.quote(name)}"
            if sheet.lines is not None and len(text) <= 30:
                advice += f" or --missing={shlex.quote(text)} --drop-missing"
            advice += "."
        raise cell_error(sheet, row, position, problem, advice)
