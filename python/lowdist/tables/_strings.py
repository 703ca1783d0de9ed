"""Reads one column of a file as strings."""

from __future__ import annotations

import os
import unicodedata
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from lowdist.tables._cells import complete_rows
from lowdist.tables._choose import find_columns
from lowdist.tables._read import read_sheet
from lowdist.tables._sheet import TextOptions
from lowdist.tables._table import Table
from lowdist.tables._words import quoted


def as_seen(cell: str) -> str:
    """Without the differences that do not show."""
    return unicodedata.normalize("NFC", cell.replace("\u00a0", " ").strip())


def read_strings(
    path: str | os.PathLike[str],
    column: str,
    options: TextOptions,
    *,
    missing: Sequence[str] = (),
    drop_missing: bool = False,
) -> Table:
    """Like `read_table`, with a flat array of `str` as the values.

    Only an empty cell, or one of `missing`, is a gap: "NA" may be a name.
    """
    sheet = read_sheet(path, options, column)
    position, *others = find_columns(sheet, [column])
    cells, name = sheet.arrow()[position], sheet.names[position]
    if others:
        raise ValueError(f"--strings takes one column, but {quoted(column)} is several.")
    if pa.types.is_dictionary(cells.type):
        cells = cells.cast(cells.type.value_type)
    if cells.type not in (pa.string(), pa.large_string(), pa.string_view()):
        raise ValueError(f"{sheet.file}: the column {quoted(name)} holds {cells.type}, not text.")
    strings = [as_seen(cell or "") for cell in cells.to_pylist()]
    gaps = {"", *missing}
    marks = np.array([[np.nan if string in gaps else 0.0] for string in strings])
    rows = complete_rows(sheet, marks, [position], drop_missing=drop_missing)
    left_out = {other: "not chosen" for other in sheet.names if other != name}
    values = np.array(strings, object)[rows]
    return Table(values, [name], left_out, rows, sheet.notices, sheet, [], marks[:, :0])
