"""Finds the rows that add up or average the others."""

from __future__ import annotations

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lowdist._result import counted
from lowdist.tables._notation import tidy
from lowdist.tables._numbers import Numbers, matches
from lowdist.tables._sheet import Sheet, TextOptions
from lowdist.tables._words import listed, quoted

_SUM_WORDS = "totals?|totale|totaal|sum|summe|somme|gesamt|insgesamt|итого|合計|合计"
_SUMMARY_LABEL = re.compile(rf"(?i)(grand |overall )?({_SUM_WORDS}|average|mean):?")
_MENTIONS_A_SUM = re.compile(rf"(?i)\b({_SUM_WORDS})\b")
_SUBTOTAL = rf"(sub|zwischen)?({_SUM_WORDS}|ergebnis)"
# These two are for Arrow, whose \b fails beside other alphabets.
_MENTIONS_A_SUBTOTAL = rf"(?i)(^|[^a-z]){_SUBTOTAL}([^a-z]|$)"
_SUBTOTAL_LABEL = rf"(?i)^[^a-z]*(sub[^a-z]|grand )?{_SUBTOTAL}[^a-z]*$"
_MOST_SUMMARY_ROWS = _MOST_LEVELS = 4
_FEWEST_ROWS_OF_A_TOTAL = 6  # Among fewer, one row may well be the sum of the others by chance.


def subtotal_rows(sheet: Sheet, values: NDArray[Any], numbers: dict[int, Numbers]) -> list[int]:
    """If totals stand between the rows, all that are labelled so and add up a run of rows."""
    if sheet.lines is None:
        return []
    texts = [cells for i, cells in enumerate(sheet.arrow()) if i not in numbers or numbers[i].fault]
    is_labelled, is_plain = np.zeros((2, len(sheet)), bool)
    for cells in texts:
        mentions = matches(cells, _MENTIONS_A_SUBTOTAL)
        if mentions.any() and not mentions.all():
            is_labelled |= mentions
            is_plain[mentions] |= matches(cells.filter(mentions), _SUBTOTAL_LABEL)
    data = np.flatnonzero(~is_labelled)
    if not data.size or data[-1] - data[0] == len(data) - 1:
        return []

    labelled = rest = np.flatnonzero(is_labelled)
    for _ in range(_MOST_LEVELS):
        rest = rest[~_sum_up_a_run(values, is_labelled, rest, is_plain[rest])]
    is_lone_name = len(labelled) - len(rest) == 1 and not is_plain[np.setdiff1d(labelled, rest)][0]
    if 2 * len(rest) > len(labelled) or is_lone_name:
        rest = labelled  # The few that add up do so by chance.
    found = np.setdiff1d(labelled, rest)
    if found.size:
        lines = listed(sheet.lines[found].tolist(), 6)
        sheet.notices.append(f"Skipped {counted(len(found), 'row')} of totals (line {lines}).")
    if (doubtful := rest if found.size else rest[is_plain[rest]]).size:
        sheet.notices.append(
            f"Read as data, although labelled like a total: line "
            f"{listed(sheet.lines[doubtful].tolist(), 6)}. No run of rows adds up to it."
        )
    return [*map(int, found)]


def _sum_up_a_run(
    values: NDArray[Any],
    is_labelled: NDArray[np.bool_],
    rows: NDArray[np.intp],
    is_plain: NDArray[np.bool_],
) -> NDArray[np.bool_]:
    """Which of `rows` add up the data as far as the one before, or the one after."""
    known = ~np.isnan(values) & ~is_labelled[:, np.newaxis]
    starts, claimed = np.append(0, rows), values[rows]
    filled = np.count_nonzero(np.nan_to_num(claimed), axis=1)
    found = np.zeros(len(rows), bool)
    with np.errstate(all="ignore"):
        sums = np.add.reduceat(np.where(known, values, 0), starts)
        sizes = np.add.reduceat(~is_labelled, starts, dtype=np.int64)
        for side in (slice(-1), slice(1, None)):
            # Cells may be rounded, and rates do not add up. But a label may be a name, and
            # neighbouring rows are often alike, so the total of one row must repeat it exactly.
            is_lone = sizes[side] == 1
            is_close = np.isclose(claimed, sums[side], 1e-3 * ~is_lone[:, np.newaxis], 0)
            adding_up = (is_close & (claimed != 0)).sum(axis=1)
            needed = np.where(is_lone, filled, np.where(is_plain, 1, filled / 2))
            found |= (adding_up > 0) & (adding_up >= needed)
    return found


def summary_rows(sheet: Sheet, values: NDArray[Any], options: TextOptions) -> list[int]:
    """The first and last rows that are labelled as totals or averages, and that add up."""
    if len(values) < 3 or sheet.lines is None:
        return []
    labels: dict[int, str] = {}
    start, end = 0, len(values)
    while not options.last_line and end > max(2, len(values) - _MOST_SUMMARY_ROWS):
        if not (label := summary_label(sheet, end - 1, end - 2)):
            break
        end -= 1
        labels[end] = label
    if not options.first_line and end > 2 and (label := summary_label(sheet, 0, 1)):
        start, labels[0] = 1, label
    parts, found = values[start:end], []

    with np.errstate(all="ignore"):
        if not labels:
            if not options.last_line:
                _refuse_unlabelled_total(sheet, values)
            return []
        known = ~np.isnan(parts)
        sums = parts.sum(axis=0, where=known)
        for row, label in sorted(labels.items()):
            line, is_plain = sheet.lines[row], _SUMMARY_LABEL.fullmatch(label)
            # A total may add up rounded cells, and need not add up rates.
            adds_up = np.isclose(values[row], sums, 1e-3, 0) & np.isfinite(sums) & (sums != 0)
            if is_plain:
                means = sums / known.sum(axis=0)
                is_summary = adds_up.any() or np.isclose(values[row], means, 1e-2, 0).all()
            else:  # It may be a name, such as "Total Energies".
                is_summary = adds_up.mean() >= 0.5
            if is_summary:
                found.append(row)
                sheet.notices.append(f"Skipped line {line}, the row {quoted(label)}.")
            elif is_plain:
                option = f"--last-line {line - 1}" if row else f"--first-line {line + 1}"
                sheet.notices.append(
                    f"Line {line}, {quoted(label)}, does not add up the other rows, and is read "
                    f"as data. To leave it out, pass {option}."
                )
    return found


def summary_label(sheet: Sheet, row: int, neighbour: int) -> str | None:
    for column in range(len(sheet.names)):
        text = tidy(sheet.typed(row, column))
        is_label = _SUMMARY_LABEL.fullmatch(text) or _MENTIONS_A_SUM.search(text)
        if is_label and tidy(sheet.typed(neighbour, column)) != text:
            return text
    return None


def _refuse_unlabelled_total(sheet: Sheet, values: NDArray[Any]) -> None:
    assert sheet.lines is not None
    parts, line = values[:-1], sheet.lines[-1]
    sums = parts.sum(axis=0, where=~np.isnan(parts))
    adds_up = (np.isclose(values[-1], sums, 1e-9, 0) & np.isfinite(sums)).all()
    if len(parts) >= _FEWEST_ROWS_OF_A_TOTAL and adds_up and _has_several_terms(parts):
        raise ValueError(
            f"{sheet.where(len(parts))}: the row is the sum of the rows above. Pass --last-line "
            f"{line - 1} if it is a total, or --last-line {line} if not."
        )


def _has_several_terms(values: NDArray[Any]) -> bool:
    return bool((np.count_nonzero(values, axis=0) > 2).any() and values.sum(axis=0).any())
