"""Turns what users pass into arrays that the core can read, without changing any value."""

import numbers
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lowdist import _core
from lowdist._names import longitude_comes_first
from lowdist._run import as_name

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Points = NDArray[np.floating[Any]]

_EXACT_INTEGERS = 2**53
_DLPACK_CUDA = (2, 13)  # Plain and managed memory.


def as_array(data: ArrayLike, name: str) -> Points:
    """Return a matrix of float32 or float64 in whatever layout. A flat array is one column."""
    array = _from_frame(data, name) if hasattr(data, "iloc") else _from_array(data, name)
    if len(array) > _core.max_rows:  # The core would say so too, but only after a copy.
        raise ValueError(f"{name} has {len(array)} rows, but the limit is {_core.max_rows}")
    return _as_floats(array, name)


def as_points(data: ArrayLike, metric: str, name: str = "X") -> Points:
    """Return rows of float32 or float64 with adjacent columns. A flat array is one column.

    For haversine, columns that are named as longitude and latitude are put the other way round.
    """
    array = as_array(data, name)
    names = getattr(data, "columns", ())
    if (
        len(names) == array.shape[1] == 2
        and _core.metric_name(as_name(metric, "metric")) == "haversine"
        and longitude_comes_first([str(label) for label in names], in_order=True)
    ):
        array = array[:, ::-1]
    rows, columns = array.strides
    if columns == array.itemsize and rows >= array.shape[1] * columns and array.flags.aligned:
        return array
    return np.require(array, requirements=["C", "A"])


def as_row_numbers(given: ArrayLike, name: str, count: int) -> Integers:
    """Return row numbers from one, several, or a mask of all `count` rows."""
    rows = np.atleast_1d(np.asarray(sorted(given) if isinstance(given, set) else given))
    if rows.dtype.kind == "b" and rows.shape == (count,):
        return np.flatnonzero(rows)
    if rows.ndim != 1 or (rows.size and rows.dtype.kind not in "iu"):
        raise ValueError(
            f"{name} must be row numbers, or a mask of the {count} rows, but it has type "
            f"{rows.dtype.name} and shape {rows.shape}"
        )
    return rows.astype(np.int64)


def is_on_gpu(data: Any) -> bool:
    return hasattr(data, "__dlpack_device__") and data.__dlpack_device__()[0] in _DLPACK_CUDA


def _from_gpu(data: Any, name: str) -> NDArray[Any]:
    try:
        return np.from_dlpack(data, device="cpu")
    except (BufferError, RuntimeError, TypeError) as error:
        raise ValueError(
            f"{name} cannot be read from the GPU ({error}). That takes NumPy 2.1 or later, and an "
            "array with no gradient and a type that NumPy has, such as float32"
        ) from None


def _from_array(data: Any, name: str) -> NDArray[Any]:
    if is_on_gpu(data):
        data = _from_gpu(data, name)
    if hasattr(data, "toarray"):
        raise ValueError(f"{name} is a sparse matrix. Pass {name}.toarray()")
    try:
        array = np.asarray(data)
    except ValueError as error:
        raise ValueError(f"{name} must have rows of equal length: {error}") from None
    if array.ndim not in (1, 2):
        raise ValueError(
            f"{name} has shape {array.shape}, but it needs one row for each point. "
            f"Pass {name}.reshape(len({name}), -1)"
        )
    if array.ndim == 1:
        array = array[:, np.newaxis]
    mask = getattr(data, "_mask", None)  # Importing numpy.ma would cost more than a small call.
    if isinstance(mask, np.ndarray) and mask.any():
        row, column = np.argwhere(mask.reshape(array.shape))[0]
        raise ValueError(
            f"{name}, row {row}, column {column}: the value is masked. Fill it in or remove the row"
        )
    return array


def _from_frame(frame: Any, name: str) -> NDArray[Any]:
    """Convert a pandas object by column, so that an error can give the column's name."""
    if frame.ndim == 1:
        frame = frame.to_frame()
    types = set(frame.dtypes)
    if len(types) == 1 and types <= {np.dtype(np.float32), np.dtype(np.float64)}:
        array: NDArray[Any] = frame.to_numpy()
        if np.isfinite(array).all():
            return array
    columns = []
    for label, series in frame.items():
        missing = np.flatnonzero(series.isna())
        if missing.size:
            _reject(name, missing[0], repr(label), series.iloc[missing[0]], "a finite number")
        values = _as_floats(series.to_numpy()[:, np.newaxis], name, repr(label))
        for row in np.flatnonzero(np.isinf(values))[:1]:
            _reject(name, row, repr(label), values[row, 0], "a finite number")
        columns.append(values)
    return np.hstack(columns) if columns else np.empty((len(frame), 0))


def _as_floats(array: NDArray[Any], name: str, label: str | None = None) -> Points:
    kind, size = array.dtype.kind, array.dtype.itemsize
    if kind == "f":
        return array.astype(np.float32 if size <= 4 else np.float64, copy=False)
    if kind in "biu" and size <= 4:
        return array.astype(np.float32 if size <= 2 else np.float64, order="C")
    if kind == "O":
        for (row, column), value in np.ndenumerate(array):
            if isinstance(value, str | bytes | complex) or not hasattr(value, "__float__"):
                _reject(name, row, label or column, repr(value), "a real number")
            if isinstance(value, numbers.Integral) and abs(int(value)) > _EXACT_INTEGERS:
                _reject_large(name, row, label or column, value)
    elif kind not in "iu":
        place = name if label is None else f"{name}, column {label},"
        described = "text" if kind in "SUT" else f"{array.dtype.name} values"
        raise ValueError(f"{place} holds {described}, but lowdist needs real numbers")
    elif array.size and max(int(array.max()), -int(array.min())) > _EXACT_INTEGERS:
        too_large = (array > _EXACT_INTEGERS) | (array < -_EXACT_INTEGERS)
        row, column = np.argwhere(too_large)[0]
        _reject_large(name, row, label or column, array[row, column])
    return array.astype(np.float64, order="C")


def _reject(name: str, row: Any, column: Any, value: Any, needed: str) -> None:
    raise ValueError(
        f"{name}, row {row}, column {column}: {value} is not {needed}. "
        "Fill it in, or remove the row or the column"
    )


def _reject_large(name: str, row: Any, column: Any, value: Any) -> None:
    raise ValueError(
        f"{name}, row {row}, column {column}: the integer {value} is beyond 2^53, where float64 "
        "drops digits. Subtract the column's least value, or convert it to float yourself"
    )
