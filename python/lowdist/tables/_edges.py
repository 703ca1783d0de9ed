"""Reads a file as the edges of a graph."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from lowdist._names import fold, words_of
from lowdist.tables._cells import cell_error, complete_rows
from lowdist.tables._choose import find_columns
from lowdist.tables._labels import label_key
from lowdist.tables._notation import is_number
from lowdist.tables._numbers import ColumnReader, is_code, missing_codes
from lowdist.tables._read import one_column, read_sheet, refuse_faults
from lowdist.tables._sheet import Sheet, TextOptions
from lowdist.tables._strings import as_seen
from lowdist.tables._table import Table
from lowdist.tables._words import listed, quoted
from lowdist.tables._write import as_text

_END_WORDS = (
    {"source", "src", "from", "start", "origin", "u"},
    {"target", "dst", "dest", "destination", "to", "end", "v"},
)
_WEIGHT_WORDS = {"weight", "length", "distance", "cost", "w"}


class EdgeList(NamedTuple):
    #: Its values are the ends of the edges, as positions in `names`.
    table: Table
    #: The vertices: ascending whole numbers if all of them are such, and otherwise sorted texts.
    names: NDArray[Any]
    weights: NDArray[np.float64] | None
    counts: NDArray[np.float64] | None


def read_edges(
    path: str | os.PathLike[str],
    options: TextOptions,
    *,
    columns: str | None = None,
    exclude: str = "",
    as_names: bool = False,
    weights: str | None = None,
    counts: str | None = None,
    decimal: str | None = None,
    missing: Sequence[str] = (),
    drop_missing: bool = False,
) -> EdgeList:
    """`columns` names the two ends. `weights` is found if it is None, and may be "none"."""
    sheet = read_sheet(path, options)
    if isinstance(sheet.cells, np.ndarray):
        sheet = replace(sheet, cells=pa.table(sheet.arrow(), names=sheet.names))
    chosen = {"counts": counts, "weights": None if weights == "none" else weights}
    amounts = {role: one_column(sheet, name) for role, name in chosen.items() if name is not None}
    taken = {*amounts.values(), *(find_columns(sheet, exclude) if exclude else ())}
    others = [i for i in range(len(sheet.names)) if i not in taken and not _is_blank(sheet, i)]
    ends = _find_ends(sheet, columns, others)
    if weights is None and (found := _find_weights(sheet, [i for i in others if i not in ends])):
        amounts["weights"] = found[0]

    reader = ColumnReader(sheet, decimal, missing)
    numbers = {i: reader.read(i, asked_for=True) for i in amounts.values()}
    refuse_faults(sheet, numbers)
    keys, gaps = _vertex_keys(sheet, ends, reader, as_names)
    if options.header is None and not (columns and set(columns.split(",")) <= set(sheet.headings)):
        _refuse_doubtful_header(sheet, ends, keys.dtype.kind != "i" and not amounts)
    values = np.column_stack([np.where(gaps, np.nan, 0), *(n.values for n in numbers.values())])
    values[:, 2:][is_code(values[:, 2:], missing_codes(missing))] = np.nan
    positions = [*ends, *numbers]
    rows = complete_rows(sheet, values, positions, drop_missing=drop_missing)

    coded = pa.array(keys[rows].ravel()).dictionary_encode()
    names, ranks = np.unique(coded.dictionary.to_numpy(zero_copy_only=False), return_inverse=True)
    edges = ranks[coded.indices.to_numpy()].reshape(-1, 2)
    _note_alike(sheet, names)
    used = [sheet.names[i] for i in positions]
    left_out = {name: "not chosen" for name in sheet.names if name not in used}
    table = Table(edges, used, left_out, rows, sheet.notices, sheet, [], values[:, :0])
    read = {role: numbers[i].values[rows].astype(float) for role, i in amounts.items()}
    return EdgeList(table, names, read.get("weights"), read.get("counts"))


def _is_blank(sheet: Sheet, position: int) -> bool:
    if sheet.lines is None or sheet.headings[position].strip():
        return False
    return bool(pc.all(pc.equal(sheet.arrow()[position], "")).as_py())


def _named(sheet: Sheet, positions: list[int], words: set[str]) -> list[int]:
    exact = [i for i in positions if fold(sheet.headings[i]) in words]
    return exact or [i for i in positions if words_of(sheet.headings[i]) & words]


def _find_ends(sheet: Sheet, columns: str | None, candidates: list[int]) -> list[int]:
    if columns is not None:
        if len(ends := find_columns(sheet, columns)) != 2:
            raise ValueError(f"--columns needs the two ends of an edge, not {quoted(columns)}.")
        return ends
    first, second = (_named(sheet, candidates, words) for words in _END_WORDS)
    if len(first) == len(second) == 1 and first != second:
        return first + second
    weights = _named(sheet, candidates, _WEIGHT_WORDS)
    rest = [i for i in candidates if i not in weights]
    if len(rest) == 2 or (len(rest) == 3 and not any(sheet.headings)):
        return rest[:2]
    advice = "Pass --delimiter." if len(rest) < 2 else "Pass --columns, such as 1,2, or --header."
    raise ValueError(
        f"{sheet.file}: an edge needs two ends, but the columns are {listed(sheet.names)}. {advice}"
    )


def _find_weights(sheet: Sheet, candidates: list[int]) -> list[int]:
    """One column, or none. A number that might be a weight is never passed over in silence."""
    named = _named(sheet, candidates, _WEIGHT_WORDS)
    if len(named) == 1:
        return named
    if len(candidates) == 1 and candidates[0] >= 2 and not any(sheet.headings):
        name = sheet.names[candidates[0]]
        sheet.notices.append(f"Taking {name} as the weights. If it is not, pass --weights none.")
        return candidates
    if numeric := [sheet.names[i] for i in candidates if is_number(sheet.typed(0, i).strip())]:
        sheet.notices.append(
            f"Every edge weighs 1. If {listed(numeric)} holds weights, name it with --weights."
        )
    return []


def _vertex_keys(
    sheet: Sheet, ends: list[int], reader: ColumnReader, as_names: bool
) -> tuple[NDArray[Any], NDArray[np.bool_]]:
    """Both ends of each edge, as whole numbers or as texts, and where they are missing."""
    cells = [pc.utf8_trim_whitespace(as_text(reader.columns[i])) for i in ends]
    gaps = np.column_stack([pc.is_in(c, pa.array(["", *reader.missing])).to_numpy() for c in cells])
    with suppress(pa.ArrowInvalid):
        if not as_names:  # Identifiers may be too long for float64.
            return np.column_stack([pc.cast(c, pa.int64()).to_numpy() for c in cells]), gaps
    numbers = [] if as_names else [reader.read(i, asked_for=False) for i in ends]
    if as_names or any(column.unsuitable or column.unit for column in numbers):
        return np.array([[as_seen(cell) for cell in c.to_pylist()] for c in cells], object).T, gaps
    values = np.column_stack([column.values for column in numbers])
    gaps |= np.isnan(values)
    values[gaps] = 0
    odd = np.argwhere((values != np.round(values)) | (np.abs(values) >= 2**53))[:1].tolist()
    odd += [[column.fault[0], end] for end, column in enumerate(numbers) if column.fault]
    for row, end in sorted(odd):
        advice = "Mend it, choose the ends with --columns, or pass --names to read them as text."
        raise cell_error(sheet, row, ends[end], "is not a vertex number", advice)
    return values.astype(np.int64), gaps


def _note_alike(sheet: Sheet, names: NDArray[Any]) -> None:
    """Identifiers often differ only in case, so such names are not merged."""
    seen: dict[str, str] = {}
    for name in names if names.dtype.kind == "O" else ():
        if (first := seen.setdefault(label_key(name), name)) != name:
            sheet.notices.append(f"{quoted(first)} and {quoted(name)} are different vertices.")
            return


def _refuse_doubtful_header(sheet: Sheet, ends: list[int], only_text: bool) -> None:
    """A first edge can look like column names, and would be lost."""
    if sheet.lines is None or not any(headings := [sheet.headings[i].strip() for i in ends]):
        return
    is_known = all(words_of(name) & words for name, words in zip(headings, _END_WORDS, strict=True))
    if all(map(is_number, headings)) or (only_text and not is_known):
        raise ValueError(
            f"{sheet.file}: {listed([quoted(name) for name in headings])} could be column names "
            f"or an edge. Pass --header {sheet.lines[0] - 1} or --header none."
        )
