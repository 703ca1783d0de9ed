"""Tells titles, column names, units and data apart by what stands in the numeric columns."""

from __future__ import annotations

import re
from itertools import pairwise, zip_longest

from lowdist.tables._notation import is_number, is_word
from lowdist.tables._records import Record, split_records
from lowdist.tables._sample import Sample


def find_header(sample: Sample, first_line: int | None) -> Record | None:
    """Of the rows above the data, the one that names the most numeric columns."""
    if not sample.numeric:
        return next((row for row in sample.body if len(row.cells) == sample.width), None)
    best: Record | None = None
    most_names, next_line = 0.0, 1
    for row, below in zip_longest(sample.rows, sample.rows[1:]):
        if first_line and row.line >= first_line:
            break
        if row.line > next_line and best:
            most_names -= 0.5  # After a blank line, an equally good row takes over.
        next_line, measures = sample.line_after(row), sample.measures(row)
        if len(row.filled) == 1 and _is_title(sample, row):
            continue
        if not any(map(is_number, measures)):
            is_names = any(map(is_word, measures))
        else:
            is_names = 2 * most_names <= len(measures) and _numbers_are_names(sample, row, below)
        if is_names and (names := len(set(measures) - {""})) > most_names:
            best, most_names = row, names
        elif not is_names and not first_line and 2 * sum(map(is_number, measures)) > len(measures):
            break
    return best


def first_data_line(sample: Sample, header: Record | None) -> int:
    if header is None:
        return next((row for row in sample.rows if not _is_title(sample, row)), sample.rows[0]).line
    line = sample.line_after(header)
    for row in sample.rows:
        if row.line == line and (_is_units(sample, row) or _is_rule(row)):
            line = sample.line_after(row)
    return line


def commented_header(sample: Sample, lines: list[str], first_line: int) -> Record | None:
    """The names in a comment just above the data, where np.savetxt puts them."""
    comment = lines[first_line - 2].lstrip() if 1 < first_line <= len(lines) else ""
    if not comment.startswith("#"):
        return None
    names = comment if comment.startswith("# of ") else comment.lstrip("# ")
    row = next(split_records([names], sample.delimiter, first_line=first_line - 1))
    return row if len(row.cells) == sample.width and all(map(is_word, row.cells)) else None


def _is_title(sample: Sample, row: Record) -> bool:
    first = row.cells[0]
    if len(row.cells) == sample.width:
        return sample.extent > 1 and row.filled == [0] and is_word(first)
    is_prose = first.startswith("#") or (sample.delimiter == " " and is_word(first))
    return is_prose or not any(map(is_number, row.cells))


def _is_units(sample: Sample, row: Record) -> bool:
    """Whether a row has words in the numeric columns, and nothing else."""
    return (
        sample.extent > 1  # A lone word under a lone name is more likely a bad value.
        and any(map(is_word, sample.measures(row)))
        and set(row.filled) <= set(sample.numeric)
        and not any(re.search(r"(?<![a-zA-Z^])[0-9]", cell) for cell in row.cells)
    )


def _is_rule(row: Record) -> bool:
    """Whether a row underlines the header, as in Markdown and in a database's printouts."""
    return len(row.filled) > 1 and all(
        re.fullmatch(" *:?---+:? *", row.cells[i]) for i in row.filled
    )


def _numbers_are_names(sample: Sample, row: Record, below: Record | None) -> bool:
    """Whether a row's numbers are years, a count or a series, unlike those below them."""
    measures, lower = sample.measures(row), sample.measures(below)
    if not lower:
        return False
    places = [i for i, cell in enumerate(measures) if is_number(cell)]
    numbers, under = [measures[i] for i in places], [lower[i] for i in places]
    has_words = any(map(is_word, measures))

    if _are_years(numbers) and len(set(numbers)) == len(numbers):
        if _are_years(under[:2]):
            return False
        if has_words or len(numbers) > 2 or _step(numbers) in (1, -1):
            return True
    elif _step(numbers) is None or (len(under) > 2 and _step(under) is not None):
        return False
    elif has_words or len(numbers) >= 6:
        return True
    elif numbers[:2] != ["0", "1"]:
        return False
    else:  # pandas names columns 0, 1, 2, but a point may have those coordinates.
        data = [sample.measures(other) for other in sample.data]
        if not any(cells[i].lstrip("-").isdigit() for cells in data for i in places):
            return True
        if len(numbers) == 2 and len(measures) == 2:
            return False
    raise sample.error(
        row, f"could be column names or data. Pass --header {row.line} or --header none."
    )


def _are_years(cells: list[str]) -> bool:
    return all(re.fullmatch("(?:1[89]|20)[0-9]{2}", cell) for cell in cells)


def _step(cells: list[str]) -> int | None:
    """The constant, nonzero difference of a run of whole numbers, if they have one."""
    if not all(re.fullmatch("[0-9]{1,9}", cell) for cell in cells):
        return None
    steps = {int(b) - int(a) for a, b in pairwise(cells)}
    return (steps.pop() or None) if len(steps) == 1 else None
