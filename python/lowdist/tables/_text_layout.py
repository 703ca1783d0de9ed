"""Finds the layout of a table that need not hold numbers, from the name of one of its columns."""

from __future__ import annotations

from lowdist._names import fold
from lowdist._result import counted
from lowdist.tables._layout import NO_DELIMITER, Layout, top_lines
from lowdist.tables._records import Record, has_padded_quotes, split_records
from lowdist.tables._sheet import TextOptions
from lowdist.tables._words import quoted

# Blanks are part of a text. The last of these is for a file of one column.
_DELIMITERS = "\t;|," + NO_DELIMITER


def find_text_layout(file: str, utf8: bytes, options: TextOptions, column: str) -> Layout:
    """The header is the first row that has `column` as a cell, or else the first row."""
    start = options.header if isinstance(options.header, int) else 1
    if options.header == "none":
        start = options.first_line or 1
    lines = top_lines(utf8, start)
    splits = {
        mark: [
            row
            for row in split_records(lines, mark, padded=has_padded_quotes(lines, mark))
            if row.line >= start and row.filled
        ]
        for mark in options.delimiter or _DELIMITERS
    }
    if not all(splits.values()):
        raise ValueError(f"{file}: the file has no rows{f' from line {start}' * (start > 1)}.")

    def names_column(row: Record) -> bool:
        return not column.isdecimal() and fold(column) in map(fold, row.cells)

    named = [
        (row, mark)
        for mark, rows in splits.items()
        for row in (rows if options.header is None else rows[: options.header != "none"])
        if names_column(row)
    ]
    # A list without a header has a column only if a delimiter splits all of its rows alike.
    plain = [
        (rows[0], mark)
        for mark, rows in splits.items()
        if options.header != "none" or len({len(row.cells) for row in rows}) == 1
    ] or [(rows[0], mark) for mark, rows in splits.items()]
    top, mark = min(named or plain[::-1], key=lambda found: (found[0].line, -len(found[0].cells)))
    if len(top.cells) == 1 and not options.delimiter:
        mark = NO_DELIMITER

    padded, notices = has_padded_quotes(lines, mark), []
    if options.header == "none":
        return Layout(mark, [""] * len(top.cells), start, len(top.cells), padded)
    if options.header is None and not named:
        notices.append(
            f"Line {top.line} is read as column names. If it is data, pass --header none."
        )
    if above := sum(row.line < top.line for row in splits[mark]):
        first = quoted(lines[splits[mark][0].line - 1].strip())
        notices.append(f"Skipped {counted(above, 'line')} above the header, starting with {first}.")
    below = top.line + 1 + sum(cell.count("\n") for cell in top.cells)
    return Layout(mark, top.cells, options.first_line or below, top.filled[-1] + 1, padded, notices)
