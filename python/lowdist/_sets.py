"""Turns users' sets into the arrays that the core reads."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from lowdist import _core
from lowdist._arrays import Integers, Points, as_points
from lowdist._run import as_name

Numbering = Callable[[list[Any]], tuple[Integers, Integers]]


class Sets(NamedTuple):
    """Set i is `tokens[offsets[i]:offsets[i + 1]]`."""

    offsets: Integers
    tokens: Integers


def is_jaccard(metric: str) -> bool:
    return as_name(metric, "metric").lower() in ("jaccard", "tanimoto")


def as_items(
    data: Any, metric: str, name: str = "X", numbering: Numbering = _core.number_sets
) -> Points | Sets:
    return as_sets(data, name, numbering) if is_jaccard(metric) else as_points(data, metric, name)


def as_sets(data: Any, name: str, numbering: Numbering) -> Sets:
    """Read collections of tokens, or a matrix whose rows are the sets of their nonzero columns."""
    if hasattr(data, "tocsr"):
        return _from_sparse(data, name)
    if getattr(data, "ndim", 1) == 2:
        return _from_indicators(as_points(data, "hamming", name), name)
    sets = _collections(data, name)
    try:
        numbered = Sets(*numbering(sets))
    except TypeError as error:
        raise ValueError(f"{name} has a token that cannot be used: {error}") from None
    if sets and _looks_like_indicators(sets):
        raise ValueError(
            f"{name} has rows of zeros and ones, which may be a matrix or lists of tokens. "
            f"Pass numpy.array({name}) for a matrix, or make each row a set"
        )
    return numbered


def _collections(data: Any, name: str) -> list[Any]:
    if not isinstance(data, Iterable) or isinstance(data, dict):
        raise ValueError(f"{name} must be a list of sets, but it is {type(data).__name__}")
    sets = list(data)
    kinds = set(map(type, sets))
    if wrong := {k for k in kinds if issubclass(k, str | bytes) or not hasattr(k, "__len__")}:
        row = next(row for row, each in enumerate(sets) if type(each) in wrong)
        advice = ". Split each text into tokens" * isinstance(sets[row], str | bytes)
        raise ValueError(
            f"{name}, row {row}: it is {type(sets[row]).__name__}, not a set of tokens{advice}"
        )
    return sets


def _looks_like_indicators(sets: list[Any]) -> bool:
    return all(
        isinstance(row, list | tuple | np.ndarray) and len(row) == len(sets[0]) > 1
        and set(row) <= {0, 1}
        for row in sets
    )  # fmt: skip


def _from_sparse(data: Any, name: str) -> Sets:
    matrix = data.tocsr(copy=True)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    for entry in np.flatnonzero(np.isnan(matrix.data))[:1]:
        row = np.searchsorted(matrix.indptr, entry, side="right") - 1
        raise ValueError(f"{name}, row {row}, column {matrix.indices[entry]}: NaN is not a number")
    return Sets(matrix.indptr.astype(np.int64), matrix.indices.astype(np.int64))


def _from_indicators(matrix: Points, name: str) -> Sets:
    rows, columns = np.nonzero(matrix)
    for entry in np.flatnonzero(matrix[rows, columns] != 1)[:1]:
        row, column = rows[entry], columns[entry]
        raise ValueError(
            f"{name}, row {row}, column {column}: {matrix[row, column]:g} is not 0 or 1. Pass "
            f"{name} != 0 for the sets of nonzero columns, or {name}.tolist() for rows of tokens"
        )
    offsets = np.searchsorted(rows, np.arange(len(matrix) + 1))
    return Sets(offsets.astype(np.int64), columns.astype(np.int64))
