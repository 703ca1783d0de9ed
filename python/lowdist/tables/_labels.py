"""Columns that name each row's group."""

from __future__ import annotations

import unicodedata

import numpy as np
import pyarrow as pa

from lowdist._result import counted
from lowdist.tables._choose import find_columns
from lowdist.tables._table import Table
from lowdist.tables._words import listed, quoted
from lowdist.tables._write import as_text

_BLANK = "(blank)"


def label_key(text: str) -> str:
    """What labels that differ only in spaces, case, Unicode form or a final full stop share."""
    return " ".join(unicodedata.normalize("NFKC", text).split()).casefold().removesuffix(".")


def read_labels(table: Table, wanted: str) -> tuple[dict[str, pa.Array], list[str]]:
    """The named columns' texts for the rows of `values`, and notices.

    Spellings with the same `label_key` all become the commonest one.
    """
    columns, notices = {}, []
    cells = table.sheet.arrow()
    for position in find_columns(table.sheet, wanted):
        name = table.sheet.names[position]
        coded = as_text(cells[position]).take(table.rows).combine_chunks().dictionary_encode()
        counts = np.bincount(coded.indices.to_numpy())
        typed = [" ".join(text.split()) or _BLANK for text in coded.dictionary.to_pylist()]
        usual = {label_key(typed[i]): typed[i] for i in np.argsort(-counts, kind="stable")[::-1]}
        labels = [usual[label_key(text)] for text in typed]
        merged = {quoted(text) for text, label in zip(typed, labels, strict=True) if text != label}
        if merged:
            notices.append(f"In {name}, {listed(sorted(merged), 3)} joined a commoner spelling.")
        if blanks := int(counts[np.array(labels) == _BLANK].sum()):
            notices.append(f"{name} is empty in {counted(blanks, 'row')}, taken as {_BLANK}.")
        columns[name] = pa.array(labels).take(coded.indices)
    return columns, notices
