"""Reads delimited text into columns of cells, exactly as they were typed."""

from __future__ import annotations

import codecs
import csv
import re
from dataclasses import replace
from itertools import islice

import charset_normalizer
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from numpy.typing import NDArray

from lowdist._result import counted
from lowdist.tables._layout import Layout, find_layout
from lowdist.tables._notation import BLANKS, is_number, is_word, tidy
from lowdist.tables._records import COMMENT, split_records, text_lines
from lowdist.tables._sheet import Sheet, TextOptions
from lowdist.tables._source import Source
from lowdist.tables._text_layout import find_text_layout
from lowdist.tables._words import listed, quoted

# Judging by how the text reads, the library mistakes tables in Windows-1252, and even in UTF-8,
# for other encodings. So it gets no text to judge, and takes the first of these that fits.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "latin_1"]
_MOST_FOOTER_ROWS = 50


def read_delimited(source: Source, options: TextOptions, text_column: str | None) -> Sheet:
    utf8, encoding = decode(source, options.encoding)
    if options.last_line:
        utf8 = utf8[: offset_after(utf8, options.last_line)]
    try:
        if text_column is None:
            layout = find_layout(source.name, utf8, options)
        else:
            layout = find_text_layout(source.name, utf8, options, text_column)
        sheet = split_rows(source.name, utf8[offset_after(utf8, layout.first_line - 1) :], layout)
    except csv.Error as error:
        raise source.error(f"the file is not a table of text ({error}).") from None
    sheet.encoding = encoding
    sheet.notices[:0] = layout.notices
    if not options.encoding and not encoding.startswith("utf"):
        sheet.notices.append(
            f"The file is not UTF-8, and is read as {encoding}. For another, pass --encoding."
        )
    if not options.last_line:
        drop_footer(sheet)
    return sheet


def decode(source: Source, encoding: str | None) -> tuple[bytes, str]:
    """The text as UTF-8 without a byte-order mark, and the codec that would write it back."""
    data = source.stream.read()
    try:
        if encoding:
            return data.decode(encoding).removeprefix("\ufeff").encode(), encoding
    except LookupError:
        raise ValueError(f"--encoding: {quoted(str(encoding))} is not a known encoding.") from None
    except UnicodeError as error:
        raise source.error(f"{error}. Pass another --encoding.") from None
    match = charset_normalizer.from_bytes(
        data, steps=1, chunk_size=0, cp_isolation=_ENCODINGS, preemptive_behaviour=False
    ).best()
    if match is None or "\0" in str(match)[:2]:
        raise source.error("this is not text, or a format that lowdist reads. Try --encoding.")
    if match.encoding == "utf_8":
        return data.removeprefix(codecs.BOM_UTF8), "utf-8-sig" if match.bom else "utf-8"
    return str(match).encode(), match.encoding


def offset_after(utf8: bytes, lines: int) -> int:
    return sum(len(line.encode()) for line in islice(text_lines(utf8), min(lines, len(utf8))))


def split_rows(file: str, body: bytes, layout: Layout) -> Sheet:
    """Splits the lines below the header, leaving out empty rows and comments."""
    sheet = _split_regular(file, body, layout)
    if sheet is None:
        sheet = _split_above_footer(file, body, layout) or _split_irregular(file, body, layout)
    sheet.delimiter = layout.delimiter
    blank = np.ones(len(sheet), bool)
    for column in sheet.arrow():
        if blank.any():
            blank &= pc.binary_length(pc.utf8_trim(column, BLANKS + "\u00a0")).to_numpy() == 0
    _drop(sheet, np.flatnonzero(blank), "empty row")
    if b"#" in body or b"`" in body:
        marked = np.flatnonzero(pc.match_substring_regex(sheet.arrow()[0], COMMENT).to_numpy())
        comments = [row for row in marked.tolist() if not any(map(is_number, _cells(sheet, row)))]
        _drop(sheet, np.array(comments, np.int64), "comment")
    return sheet


def _split_regular(file: str, body: bytes, layout: Layout) -> Sheet | None:
    """The fast way, for files in which every line is one row of the full width."""
    has_quotes = b'"' in body
    if has_quotes and (layout.padded or layout.delimiter == " "):
        return None
    if layout.delimiter == " ":
        body = body.replace(b"\t", b" ").strip(b" ")
        while b"  " in body:
            body = body.replace(b"  ", b" ")
        for end in (b"\n", b"\r"):
            body = body.replace(b" " + end, end).replace(end + b" ", end)
    names = [str(i) for i in range(len(layout.headings))]
    block_size = max(1 << 20, min(len(names) << 14, 1 << 25))  # Room for a thousand rows.
    try:
        cells = pyarrow.csv.read_csv(
            pa.BufferReader(body),
            pyarrow.csv.ReadOptions(column_names=names, block_size=block_size),
            pyarrow.csv.ParseOptions(
                delimiter=layout.delimiter, newlines_in_values=has_quotes, ignore_empty_lines=False
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid:
        return None
    if has_quotes:
        line_ends = body.count(b"\n") + body.count(b"\r") - body.count(b"\r\n")
        if len(cells) != line_ends + (not body.endswith((b"\n", b"\r"))):
            return None
    return Sheet(file, layout.headings, cells, layout.first_line + np.arange(len(cells)))


def _split_above_footer(file: str, body: bytes, layout: Layout) -> Sheet | None:
    """The fast way for all but the last lines, where notes often break the pattern."""
    head = body.rsplit(b"\n", _MOST_FOOTER_ROWS)[0] + b"\n"
    if len(head) * 2 < len(body) or head.count(b'"') % 2:
        return None
    if (top := _split_regular(file, head, layout)) is None:
        return None
    tail = replace(layout, first_line=layout.first_line + len(top))
    sheet = _split_irregular(file, body[len(head) :], tail)
    assert top.lines is not None
    assert sheet.lines is not None
    sheet.cells = pa.concat_tables([top.cells, sheet.cells])
    sheet.lines = np.concatenate([top.lines, sheet.lines])
    sheet.short_rows = {len(top) + row: fields for row, fields in sheet.short_rows.items()}
    return sheet


def _split_irregular(file: str, body: bytes, layout: Layout) -> Sheet:
    """The general way, for rows that are short, long or spread over several lines."""
    width, text = len(layout.headings), list(text_lines(body))
    rows: list[list[str]] = []
    lines: list[int] = []
    short_rows: dict[int, int] = {}
    spread: list[int] = []
    for line, cells in split_records(
        text, layout.delimiter, first_line=layout.first_line, padded=layout.padded
    ):
        if len(cells) != width and cells and re.match(r"\s*#", cells[0]):
            cells = ["#"]  # A comment, which the caller drops and reports.
        if any(map(tidy, cells[width:])):
            raise ValueError(
                f"{file}, line {line}: {quoted(text[line - layout.first_line].strip())} has "
                f"{len(cells)} fields, but the table has {width}. Quote the cell that holds the "
                f"delimiter, or pass --first-line or --last-line to leave the line out."
            )
        if "\n" in (joined := "".join(cells)) or "\r" in joined:
            _check_quotes(file, line, text, layout)
            spread.append(line)
        if len(cells) < layout.least_fields:
            short_rows[len(rows)] = len(cells)
        rows.append(cells if len(cells) == width else (cells + [""] * width)[:width])
        lines.append(line)
    columns = [pa.array([row[i] for row in rows], pa.string()) for i in range(width)]
    table = pa.table(columns, names=[str(i) for i in range(width)])
    sheet = Sheet(file, layout.headings, table, np.array(lines, np.int64), short_rows)
    if spread:
        sheet.notices.append(f"A quoted cell spans several lines at line {listed(spread, 6)}.")
    return sheet


def _check_quotes(file: str, line: int, text: list[str], layout: Layout) -> None:
    """A quote that is never closed would swallow the rows below it."""
    onward = (text[i] for i in range(line - layout.first_line, len(text)))
    try:
        next(csv.reader(onward, delimiter=layout.delimiter, skipinitialspace=True, strict=True))
    except csv.Error:
        raise ValueError(
            f"{file}, line {line}: a quote in {quoted(text[line - layout.first_line].strip())} "
            "is not closed. Close it or remove it."
        ) from None


def drop_footer(sheet: Sheet) -> None:
    """Drops the notes that end a file: lone texts on short lines, or set off by a blank line."""
    assert sheet.lines is not None
    start = len(sheet)
    for row in range(len(sheet) - 1, max(len(sheet) - _MOST_FOOTER_ROWS, 0), -1):
        first, *others = _cells(sheet, row)
        if any(map(tidy, others)) or not others or not (is_word(first) or "__" in first):
            break
        breaks = sum(cell.count("\n") for cell in _cells(sheet, row - 1))
        if row in sheet.short_rows or sheet.lines[row] > sheet.lines[row - 1] + breaks + 1:
            start = row
    _drop(sheet, np.arange(start, len(sheet)), "footer line")


def _cells(sheet: Sheet, row: int) -> list[str]:
    return [sheet.typed(row, column) for column in range(len(sheet.names))]


def _drop(sheet: Sheet, rows: NDArray[np.int64], kind: str) -> None:
    assert sheet.lines is not None
    if rows.size:
        first = tidy(sheet.typed(rows[0], 0))
        sheet.notices.append(
            f"Skipped {counted(rows.size, kind)} (line {listed(sheet.lines[rows].tolist(), 6)})"
            + (f", starting with {quoted(first)}." if first else ".")
        )
        sheet.drop(rows)
