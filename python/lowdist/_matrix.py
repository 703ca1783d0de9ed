"""Matrices for linear algebra, which the core reads in place in either layout."""

from typing import Any, NamedTuple

import numpy as np

from lowdist._arrays import Floats, Points, as_array, as_points
from lowdist._sparse import SparseRows, as_rows


class Matrix(NamedTuple):
    """With `by_columns`, `stored` is the transpose. `intercept` adds a last column of ones."""

    stored: Points | SparseRows
    by_columns: bool
    intercept: bool

    @property
    def shape(self) -> tuple[int, int]:
        rows, columns = self.stored.shape[::-1] if self.by_columns else self.stored.shape
        return rows, columns + self.intercept


def as_matrix(data: Any, name: str = "A", intercept: bool = False) -> Matrix:
    """Take an array, a DataFrame or a sparse matrix. A flat array is one column."""
    if hasattr(data, "tocsr"):
        return Matrix(as_rows(data, name), False, bool(intercept))
    array = as_array(data, name)
    by_columns = array.shape[1] > 1 and array.strides[0] == array.itemsize != array.strides[1]
    stored = as_points(array.T if by_columns else array, "euclidean", name)
    return Matrix(stored, by_columns, bool(intercept))


def as_target(data: Any, name: str = "b") -> Floats:
    """Return one float64 for each row, from a flat array or a single column."""
    array = as_array(data, name)
    if array.shape[1] != 1:
        raise ValueError(f"{name} has shape {array.shape}, but it must be one column")
    return np.ascontiguousarray(array[:, 0], np.float64)
