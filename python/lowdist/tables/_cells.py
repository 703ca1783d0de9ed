"""Checks on the chosen numbers: bad cells, gaps and integers too large to hold."""

from __future__ import annotations

import re
from collections import defaultdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lowdist._result import counted
from lowdist.tables._notation import tidy
from lowdist.tables._sheet import Sheet
from lowdist.tables._words import listed, quoted

_EXACT_INTEGERS = 2**53
_GREATEST_CODE, _SAMPLE_ROWS = -9, 10_000


def cell_error(sheet: Sheet, row: int, position: int, problem: str, advice: str) -> ValueError:
    """An error about one cell. At the table's edges, the whole line may not be data."""
    if sheet.lines is not None and row == 0:
        line = sheet.lines[row]
        advice += f" If the line is not data, pass --header {line} or --first-line {line + 1}."
    elif sheet.lines is not None and row == len(sheet) - 1:
        advice += f" If the line is not data, pass --last-line {sheet.lines[row] - 1}."
    text = sheet.typed(row, position)
    subject = quoted(text) if tidy(text) else "the cell"
    return ValueError(f"{sheet.where(row, position)}: {subject} {problem}. {advice}")


def complete_rows(
    sheet: Sheet, values: NDArray[Any], positions: list[int], *, drop_missing: bool
) -> NDArray[np.int64]:
    """The rows without a gap. Other rows are an error, unless they may be dropped."""
    complete = np.ones(len(values), bool)
    if values.dtype.kind == "f" and not (finite := np.isfinite(values)).all():
        if (infinite := np.isinf(values)).any():
            row, column = np.argwhere(infinite)[0]
            advice = f"Mend it, or pass --missing={values[row, column]} --drop-missing."
            raise cell_error(sheet, row, positions[column], "is not a finite number", advice)
        complete = finite.all(axis=1)
    complete[list(sheet.short_rows)] = False
    rows, first = np.flatnonzero(complete), int(np.argmin(complete))
    if len(rows) == len(values):
        return rows

    incomplete = counted(len(values) - len(rows), "incomplete row")
    if not len(rows):
        gaps = np.isnan(values).sum(axis=0)
        advice = (
            f"Every row has a gap, most often in {quoted(sheet.names[positions[gaps.argmax()]])}"
        )
        advice += ". Leave such columns out with --exclude."
    elif drop_missing:
        place = sheet.where(first).removeprefix(f"{sheet.file}, ")
        sheet.notices.append(f"Dropped {incomplete} of {len(values):,}, starting at {place}.")
        return rows
    else:
        advice = f"Fill it in, or pass --drop-missing to leave out {incomplete}."
    if first in sheet.short_rows:
        raise ValueError(
            f"{sheet.where(first)}: the row has {counted(sheet.short_rows[first], 'field')}, but "
            f"the table has {len(sheet.names)}. {advice}"
        )
    position = positions[np.argmax(np.isnan(values[first]))]
    problem = "marks a missing value" if tidy(sheet.typed(first, position)) else "is empty"
    raise cell_error(sheet, first, position, problem, advice)


def note_likely_codes(sheet: Sheet, values: NDArray[Any], names: list[str]) -> None:
    """Points out a number such as -999 that is repeated in a column with no other negative one."""
    found = defaultdict(list)
    lows = np.fmin.reduce(values[:: 1 + len(values) // _SAMPLE_ROWS])
    for name, column, least in zip(names, values.T, lows, strict=True):
        if -np.inf < least <= _GREATEST_CODE and least % 1 == 0:
            repeats = np.count_nonzero(column == least)
            if 1 < repeats == np.count_nonzero(column < 0) < len(column):
                found[int(least)].append(name)
    for code, columns in found.items():
        sheet.notices.append(
            f"{code} is the only negative number in {listed(columns, 4)}, and is read as a value. "
            f"If it marks missing cells, pass --missing={code} --drop-missing."
        )


def refuse_rounded_integers(sheet: Sheet, values: NDArray[Any], positions: list[int]) -> None:
    """Refuses integers that float64 would round, such as times in nanoseconds."""
    if values.dtype.itemsize < 8:
        return
    large = (values >= _EXACT_INTEGERS) | (values <= -_EXACT_INTEGERS)
    for column in np.flatnonzero(large.any(axis=0)):
        for row in np.flatnonzero(large[:, column]).tolist():
            text = tidy(sheet.typed(row, positions[column]))
            if not re.fullmatch("[+-]?[0-9]{1,300}", text):
                break  # The column holds floats, which are rounded by nature.
            if int(text) != int(float(text)):
                problem = "is an integer beyond 2^53, and would be rounded"
                advice = "Subtract an offset from the column, or leave it out with --exclude."
                raise cell_error(sheet, row, positions[column], problem, advice)
