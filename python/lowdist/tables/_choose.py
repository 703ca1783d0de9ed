"""Chooses the columns: those that the user names, or else the ones that hold measurements."""

from __future__ import annotations

import difflib
import re
import shlex
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lowdist._names import fold, longitude_comes_first, named_like_coordinates, words_of
from lowdist.tables._numbers import Numbers, is_code, matches
from lowdist.tables._sheet import Sheet
from lowdist.tables._words import listed, quoted

_CODE_WORDS = {"id", "code", "zip", "zipcode", "postcode", "phone"}
_DATE_WORDS = {"date", "datum", "fecha", "datetime", "timestamp", "created"}
#: A spreadsheet counts days from 1900. These are the years 1950 to 2100, and 2000 to 2040.
_SERIAL_DATES, _RECENT_SERIAL_DATES = (18_264, 73_051), (36_526, 51_136)
_RECENT_UNIX_TIMES = (946_684_800, 2_208_988_800)
_COMPACT_DATES = (1900_01_01, 2100_12_31)
_FEWEST_ROWS_OF_A_PATTERN = 5


def find_columns(sheet: Sheet, wanted: str | Sequence[str]) -> list[int]:
    """Positions for names, numbers from 1 and ranges `first:last`. A text is split at commas."""
    if isinstance(wanted, str):
        wanted = _split(sheet, wanted)
    positions: list[int] = []
    for item in wanted:
        if (position := _find(sheet, item)) is not None:
            positions.append(position)
            continue
        first, colon, last = item.partition(":")
        start = _find(sheet, first) if first else 0
        stop = _find(sheet, last) if last else len(sheet.names) - 1
        if not colon or start is None or stop is None or start > stop:
            close = difflib.get_close_matches(item, sheet.names, 1)
            raise ValueError(
                f"{sheet.file}: there is no column {quoted(item)}. "
                + (f"Did you mean {quoted(close[0])}? " if close else "")
                + _known_columns(sheet)
            )
        positions += range(start, stop + 1)
    return list(dict.fromkeys(positions))


def _known_columns(sheet: Sheet) -> str:
    if any(sheet.headings):
        return f"The columns are {listed(sheet.names)}."
    start = (
        listed([sheet.typed(0, i).strip() for i in range(len(sheet.names))], 15)
        if len(sheet)
        else ""
    )
    return f"No header names the columns, so give a number from 1 to {len(sheet.names)}." + (
        f" The first row is {quoted(start, 160)}." * bool(start)
    )


def _split(sheet: Sheet, text: str) -> list[str]:
    """Splits at the commas that are not part of a column's name."""
    parts, items = text.split(","), []
    longest = 1 + max(name.count(",") for name in sheet.names)
    while parts:
        sizes = range(min(longest, len(parts)), 1, -1)
        size = next((n for n in sizes if _find(sheet, ",".join(parts[:n])) is not None), 1)
        items.append(",".join(parts[:size]))
        del parts[:size]
    return items


def _find(sheet: Sheet, name: str) -> int | None:
    if name in sheet.names:
        return sheet.names.index(name)
    alike = [i for i, other in enumerate(sheet.names) if fold(other) == fold(name)]
    if len(alike) == 1:
        return alike[0]
    if name.strip().isdecimal() and 1 <= int(name) <= len(sheet.names):
        return int(name) - 1
    return None


def named_pair(sheet: Sheet, positions: list[int]) -> list[int] | None:
    """Latitude and longitude, if exactly one of `positions` is named like each."""
    latitudes, longitudes = named_like_coordinates([sheet.names[i] for i in positions])
    if len(latitudes) == len(longitudes) == 1 and latitudes != longitudes:
        return [positions[latitudes[0]], positions[longitudes[0]]]
    return None


def latitude_and_longitude(sheet: Sheet, positions: list[int], *, in_order: bool) -> list[int]:
    """The two of `positions` that hold latitude and longitude. `in_order` is the user's word."""
    if pair := named_pair(sheet, positions):
        return pair
    names = [sheet.names[position] for position in positions]
    if len(positions) != 2:
        raise ValueError(
            f"{sheet.file}: the haversine metric needs one latitude and one longitude, but the "
            f"columns are {listed(names)}. Pass --columns LATITUDE,LONGITUDE."
        )
    return positions[::-1] if longitude_comes_first(names, in_order=in_order) else positions


def reasons_to_leave_out(
    sheet: Sheet, numbers: dict[int, Numbers], answers: Collection[str], codes: list[float]
) -> dict[int, str]:
    """The columns that are not measurements. Doubtful ones are kept, with a notice."""
    reasons = {}
    for i, column in numbers.items():
        if column.unsuitable:
            reasons[i] = column.unsuitable
        elif not column.fault and (np.isnan(column.values) | is_code(column.values, codes)).all():
            reasons[i] = "empty"
        elif re.sub("_[0-9]+$", "", sheet.names[i]) in answers:
            reasons[i] = "an earlier answer"
    numeric = [i for i in numbers if i not in reasons and numbers[i].values.ndim == 1]
    doubts = defaultdict(list)
    for i in numeric if len(numeric) > 1 else []:
        name, values = sheet.names[i], numbers[i].values
        nameless = name.startswith(("Unnamed: ", "__index_level_")) or (
            i == 0 and not sheet.headings[0].strip() and any(sheet.headings)
        )
        if nameless and _are_whole(values):
            reasons[i] = "row numbers"
        elif "id" in words_of(name) and _are_whole(values) and np.diff(np.sort(values)).all():
            reasons[i] = "identifiers"
        elif words_of(name) & _DATE_WORDS and (
            _all_within(values, *_SERIAL_DATES) or _all_within(values, *_COMPACT_DATES)
        ):
            reasons[i] = "dates"
        elif sheet.lines is not None and (doubt := _doubt(sheet, i, values)):
            doubts[doubt].append(name)
    for doubt, names in doubts.items():
        sheet.notices.append(
            f"Used as a measurement, although it {doubt}: {listed(names)}. To leave a column out, "
            f"pass --exclude {shlex.quote(names[0])}."
        )
    return reasons


def _are_whole(values: NDArray[Any]) -> bool:
    return bool((values >= 0).all() and (values == np.floor(values)).all())


def _all_within(values: NDArray[Any], low: float, high: float) -> bool:
    return bool(low <= np.fmin.reduce(values) and np.fmax.reduce(values) <= high)


def _doubt(sheet: Sheet, position: int, values: NDArray[Any]) -> str | None:
    assert not isinstance(sheet.cells, np.ndarray)
    top = sheet.cells.column(position)[:1000]
    if words_of(sheet.names[position]) & _CODE_WORDS or matches(top, r"^\s*0[0-9]{2,}\s*$").any():
        return "may hold codes"
    if len(values) < _FEWEST_ROWS_OF_A_PATTERN:
        return None
    if values[0] in (0, 1) and (values[1:] == values[:-1] + 1).all():
        return "only counts the rows"
    if any(_all_within(values[:1000] / unit, *_RECENT_UNIX_TIMES) for unit in (1, 1e3, 1e6)):
        return "may hold Unix times"
    is_dated = _all_within(values, *_RECENT_SERIAL_DATES) or _all_within(values, *_COMPACT_DATES)
    return "may hold dates" if is_dated else None
