"""SciPy's sparse matrices, for the calls that take them."""

from typing import Any, NamedTuple

import numpy as np

from lowdist._arrays import Integers, Points, as_points


class SparseRows(NamedTuple):
    """Compressed rows with ascending columns. `values` is one column."""

    offsets: Integers
    indices: Integers
    values: Points
    shape: tuple[int, int]


def as_rows(data: Any, name: str = "X") -> Points | SparseRows:
    """Like `as_points` for Euclidean distance, and keeps a sparse matrix sparse."""
    if not hasattr(data, "tocsr"):
        return as_points(data, "euclidean", name)
    matrix = data.tocsr()
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    return SparseRows(
        np.ascontiguousarray(matrix.indptr, np.int64),
        np.ascontiguousarray(matrix.indices, np.int64),
        as_points(np.ascontiguousarray(matrix.data), "euclidean", f"{name}.data"),
        (len(matrix.indptr) - 1, matrix.shape[-1]),
    )
