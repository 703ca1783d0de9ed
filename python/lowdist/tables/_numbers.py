"""Turns one column's cells into numbers."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from lowdist.tables import _notation as notation
from lowdist.tables._binary import is_vector
from lowdist.tables._sheet import Sheet
from lowdist.tables._words import quoted

_SAMPLE_CELLS = 50_000
_OTHER_MARK = {".": ",", ",": "."}


@dataclass(frozen=True)
class Numbers:
    #: One column, or several for a column of vectors. NaN marks a cell without a number.
    values: NDArray[Any]
    #: The first row that is neither a number nor a gap, and what is wrong with it.
    fault: tuple[int, str] | None = None
    #: Why the column is left out unless it is asked for.
    unsuitable: str | None = None
    unit: str = ""


def plain_numbers(cells: pa.ChunkedArray) -> NDArray[np.float64] | None:
    """The column's values if every cell is written as a program would write it."""
    try:
        pc.cast(cells[:64], pa.float64())  # A cast that fails on every cell is slow.
        return np.asarray(pc.cast(cells, pa.float64()).to_numpy())
    except pa.ArrowInvalid:
        return None


def matches(cells: pa.ChunkedArray, pattern: str) -> NDArray[np.bool_]:
    return np.asarray(pc.match_substring_regex(cells, pattern).fill_null(False).to_numpy(), bool)


class ColumnReader:
    def __init__(self, sheet: Sheet, decimal: str | None, missing: Sequence[str]) -> None:
        self.sheet, self.decimal = sheet, decimal
        self.missing = [notation.tidy(text) for text in missing]
        self.columns = sheet.arrow()

    def read(self, position: int, *, asked_for: bool) -> Numbers:
        column = self.columns[position]
        kind = column.type
        if pa.types.is_integer(kind) or pa.types.is_floating(kind):
            return Numbers(column.to_numpy())
        if pa.types.is_decimal(kind) or (pa.types.is_boolean(kind) and asked_for):
            return Numbers(pc.cast(column, pa.float64()).to_numpy())
        if is_vector(kind, integers=asked_for):
            return self._read_vectors(column)
        is_text = pa.types.is_string(kind) or pa.types.is_large_string(kind)
        if is_text and (asked_for or self.sheet.lines is not None):
            return self._read_text(position, column.fill_null("") if column.null_count else column)
        reason = "text" if is_text or pa.types.is_dictionary(kind) else str(kind)
        return Numbers(np.full(len(column), np.nan), (0, "is not a number"), reason)

    def _read_vectors(self, column: pa.ChunkedArray) -> Numbers:
        lengths = pc.list_value_length(column).fill_null(0).to_numpy()
        width = int(lengths[np.argmax(lengths > 0)])
        if (odd := np.flatnonzero((lengths != width) & (lengths > 0))).size:
            fault = (int(odd[0]), f"has {lengths[odd[0]]} values, but the rows above have {width}")
            return Numbers(np.zeros(len(column)), fault)
        items = pc.list_flatten(column)
        flat = (items if pa.types.is_floating(items.type) else items.cast(pa.float64())).to_numpy()
        values = np.full((len(column), max(width, 1)), np.nan, flat.dtype)
        values[lengths > 0] = flat.reshape(-1, values.shape[1])
        return Numbers(values)

    def _read_text(self, position: int, cells: pa.ChunkedArray) -> Numbers:
        if (plain := self._read_plain(cells)) is not None:
            return Numbers(plain)
        cells = _tidy(cells)
        gap = matches(cells, notation.MISSING)
        if self.missing:
            gap = gap | pc.is_in(cells, pa.array(self.missing, cells.type)).to_numpy()
        values = np.full(len(cells), np.nan)
        if gap.all():
            return Numbers(values)
        if (plain := self._read_plain(cells.filter(~gap))) is not None:
            values[~gap] = plain
            return Numbers(values)

        number = matches(cells, notation.NUMBER) & ~gap
        rows, words = np.flatnonzero(number), np.flatnonzero(~number & ~gap)
        faults = [(int(words[0]), "is not a number")] if words.size else []
        if words.size > rows.size:
            return Numbers(values, faults[0], "mostly text" if rows.size else "text")

        cells = cells.filter(number)
        digits = _digits(cells)
        valid = _validity(digits)
        mark = self.decimal or self._find_mark(position, rows, digits, valid)
        if not valid[mark].all():
            problem = f"is not a number when the decimal mark is {quoted(mark)} (see --decimal)"
            faults.append((int(rows[np.argmin(valid[mark])]), problem))
        units = pc.replace_substring_regex(cells, f"{notation.DIGITS}|[-+() ]", "")
        unit = max(pc.value_counts(units).to_pylist(), key=lambda item: item["counts"])["values"]
        if (odd := np.flatnonzero(pc.not_equal(units, unit).to_numpy())).size:
            usual = f"are in {quoted(unit)}" if unit else "have no unit"
            faults.append((int(rows[odd[0]]), f"does not match the other cells, which {usual}"))

        bare = pc.replace_substring_regex(
            digits.filter(valid[mark]), f"[{_OTHER_MARK[mark]}' ]", ""
        )
        values[rows[valid[mark]]] = plain_numbers(pc.replace_substring(bare, ",", "."))
        values[rows[matches(cells, notation.NEGATIVE)]] *= -1
        return Numbers(values, min(faults, default=None), unit=unit)

    def _read_plain(self, cells: pa.ChunkedArray) -> NDArray[np.float64] | None:
        """The fast way, for a column of bare numbers whose decimal mark is beyond doubt."""
        if self.decimal is None and not self._points_may_group:
            return plain_numbers(cells)
        marks = {self.decimal} if self.decimal else _proven_marks(cells[:1000])
        if marks == {"."}:
            return plain_numbers(cells)
        if pc.any(pc.match_substring(cells, ".")).as_py():
            return None
        return plain_numbers(pc.replace_substring(cells, ",", ".") if marks == {","} else cells)

    @cached_property
    def _file_marks(self) -> set[str]:
        """The decimal marks that the file's first rows prove."""
        rows = max(_SAMPLE_CELLS // len(self.columns), 10)
        texts = [column[:rows] for column in self.columns if column.type == pa.string()]
        chunks = [chunk for column in texts for chunk in column.chunks]
        return _proven_marks(pa.chunked_array(chunks, pa.string()).combine_chunks())

    @cached_property
    def _points_may_group(self) -> bool:
        """Whether "1.234" could be 1234, as it is where semicolons or decimal commas are used."""
        return self.sheet.delimiter == ";" or "," in self._file_marks

    def _find_mark(
        self,
        position: int,
        rows: NDArray[np.int64],
        digits: pa.ChunkedArray,
        valid: dict[str, NDArray[np.bool_]],
    ) -> str:
        """The decimal mark that the column proves, or else the one that the whole file proves."""
        if (valid["."] != valid[","]).any():
            return max(valid, key=lambda mark: int(valid[mark].sum()))
        doubtful = matches(digits, "[.,]" if self._points_may_group else ",")
        if not doubtful.any():
            return "."
        if len(self._file_marks) == 1:
            return min(self._file_marks)
        row = int(rows[np.argmax(doubtful)])
        raise ValueError(
            f"{self.sheet.where(row, position)}: {quoted(self.sheet.typed(row, position))} could "
            "have a decimal mark or a thousands mark. Pass --decimal point or --decimal comma to "
            "say which mark the file uses for decimals."
        )


def _tidy(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """`notation.tidy` for a whole column."""
    if matches(cells, f"[{''.join(notation.PLAIN_FORMS)}]").any():
        for typed, plain in notation.PLAIN_FORMS.items():
            cells = pc.replace_substring(cells, typed, plain)
    return pc.utf8_trim(cells, notation.BLANKS)


def _digits(numbers: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.struct_field(pc.extract_regex(numbers, notation.DIGITS), "digits")


def _validity(digits: pa.ChunkedArray) -> dict[str, NDArray[np.bool_]]:
    return {mark: matches(digits, f"^{form}$") for mark, form in notation.UNSIGNED.items()}


def _proven_marks(cells: pa.Array | pa.ChunkedArray) -> set[str]:
    """The marks under which some cell is a number, when it is none under the other mark."""
    cells = _tidy(pa.chunked_array([cells]) if isinstance(cells, pa.Array) else cells)
    valid = _validity(_digits(cells.filter(matches(cells, notation.NUMBER))))
    return {mark for mark in valid if (valid[mark] & ~valid[_OTHER_MARK[mark]]).any()}


def missing_codes(missing: Sequence[str]) -> list[float]:
    """The numbers among the texts that stand for a gap, so that -200 also matches -200.0."""
    pattern = r"[+-]?(?:[0-9]*[.,]?[0-9]+(?:e[+-]?[0-9]+)?|inf(?:inity)?)"
    texts = [notation.tidy(text) for text in missing]
    return [float(text.replace(",", ".")) for text in texts if re.fullmatch(pattern, text, re.I)]


def is_code(values: NDArray[Any], codes: list[float]) -> NDArray[np.bool_]:
    with np.errstate(over="ignore"):  # Codes are rounded as the file's own numbers were.
        return np.isin(values, np.array(codes, values.dtype if values.dtype.kind == "f" else float))
