"""Finds a text table's delimiter, header and first row from the top of the file.

General sniffers look at punctuation. Here the table is known to hold numbers, so the delimiter is
the one that lines the numbers up, and the header is the row that has words above them.
"""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from lowdist._result import counted
from lowdist.tables._header import commented_header, find_header, first_data_line
from lowdist.tables._notation import is_number, is_word, tidy
from lowdist.tables._records import COMMENT, Record, text_lines
from lowdist.tables._sample import Sample
from lowdist.tables._sheet import TextOptions
from lowdist.tables._words import listed, quoted

_DELIMITERS = "\t;|, "  # In order of preference.
NO_DELIMITER = "\x1f"  # For a file of one column.
_SAMPLE_LINES, _FEWEST_SAMPLE_LINES, _SAMPLE_CHARACTERS = 200, 12, 1 << 17


@dataclass
class Layout:
    delimiter: str
    headings: list[str]
    first_line: int
    #: The columns past this many are blank and nameless, so a row may lack them.
    least_fields: int
    padded: bool = False
    notices: list[str] = field(default_factory=list)


def find_layout(file: str, utf8: bytes, options: TextOptions) -> Layout:
    start = options.first_line or (options.header if isinstance(options.header, int) else 1)
    lines = top_lines(utf8, start)
    sample = _best_sample(file, lines, start, options)

    if isinstance(options.header, int):
        header = next((row for row in sample.rows if row.line == options.header), None)
        if header is None:
            raise ValueError(f"{file}, line {options.header}: no header starts here.")
    else:
        header = None if options.header == "none" else find_header(sample, options.first_line)
    first_line = options.first_line or first_data_line(sample, header)
    if header is None and options.header is None:
        _refuse_wrong_split(sample, first_line, options)
        header = commented_header(sample, lines, first_line)
    headings = [""] * sample.width if header is None else _headings(sample, header, first_line)

    notices = _skipped(sample, lines, header, first_line)
    if options.header is None and header is None:
        notices.append(f"There is no header: line {first_line} is read as data.")
    elif options.header is None and header and not any(map(is_word, sample.measures(header))):
        notices.append(f"The numbers on line {header.line} are read as column names.")
    named = [i + 1 for i, heading in enumerate(headings) if tidy(heading)]
    least_fields = max([sample.extent, *named])
    return Layout(sample.delimiter, headings, first_line, least_fields, sample.padded, notices)


def top_lines(utf8: bytes, start: int) -> list[str]:
    lines: list[str] = []
    count = characters = 0
    for line in text_lines(utf8):
        lines.append(line)
        if len(lines) >= start and line.strip() and not re.match(COMMENT, line):
            count, characters = count + 1, characters + len(line)
        if count >= (_SAMPLE_LINES if characters < _SAMPLE_CHARACTERS else _FEWEST_SAMPLE_LINES):
            break
    return lines


def _best_sample(file: str, lines: list[str], start: int, options: TextOptions) -> Sample:
    # Comments are blanked, since they may hold delimiters and stray quotes.
    bare = [
        "\n" if re.match(COMMENT, line) and number != options.header else line
        for number, line in enumerate(lines, 1)
    ]
    candidates = [Sample(file, bare, mark, start) for mark in options.delimiter or _DELIMITERS]
    sample = max(candidates, key=Sample.fit)
    if not options.delimiter and not sample.fit()[0]:
        sample = Sample(file, bare, NO_DELIMITER, start)
        if not sample.numeric:
            sample = max(candidates[:-1], key=lambda other: other.width)
    if not sample.body:
        raise ValueError(f"{file}: the file has no rows{f' from line {start}' * (start > 1)}.")
    return sample


def _headings(sample: Sample, header: Record, first_line: int) -> list[str]:
    if (headings := sample.aligned(header)) is None:
        raise sample.error(
            header,
            f"has {counted(len(header.cells), 'field')}, but the rows from line {first_line} have "
            f"{sample.width}. Mend the header, pass --header none to skip it, or pass --delimiter.",
        )
    return headings


def _refuse_wrong_split(sample: Sample, first_line: int, options: TextOptions) -> None:
    """Without a header to agree with, the rows may have been split at decimal commas."""
    if sample.delimiter == " ":
        return
    titles = (row for row in sample.rows if not row.cells[0].startswith("#"))
    above = next((row for row in titles if sample.line_after(row) == first_line), None)
    if above and len(above.filled) > 1:
        _headings(sample, above, first_line)  # It may be the header, and not a title.
    rows = [row for row in sample.rows if row.line >= first_line]
    if sample.delimiter != "," or options.delimiter or not rows:
        return
    spaced = Sample(sample.file, sample.lines, " ", first_line)
    if spaced.has_commas_in_numbers() and spaced.fit()[0] > len(rows) - 1:
        raise sample.error(
            rows[0], "could be split at blanks or commas. Pass --delimiter space or comma."
        )
    has_fraction = any(re.match("0[0-9]", row.cells[-1]) for row in rows)
    if (above or has_fraction) and all(_is_one_number(row) for row in rows):
        raise sample.error(
            rows[0],
            "could be one number or two. Pass --delimiter ';' for one, or --delimiter ',' for two.",
        )


def _is_one_number(row: Record) -> bool:
    return len(row.cells) <= 2 and is_number(",".join(row.cells))


def _skipped(sample: Sample, lines: list[str], header: Record | None, first_line: int) -> list[str]:
    header_lines = range(header.line, sample.line_after(header)) if header else ()
    texts = {
        number: text
        for number, line in enumerate(lines[: first_line - 1], 1)
        if (text := line.strip(f" \t\r\n{sample.delimiter}")) and number not in header_lines
    }
    if not texts:
        return []
    return [
        f"Skipped {counted(len(texts), 'line')} above the data (line {listed(list(texts), 6)}), "
        f"starting with {quoted(texts[min(texts)])}."
    ]
