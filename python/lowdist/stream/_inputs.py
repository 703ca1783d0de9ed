"""Turns users' keys and counts into the arrays that the core reads, without changing a value."""

import numbers
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lowdist._arrays import Integers

Ids = NDArray[np.uint64]


class Texts(NamedTuple):
    """Text i is `utf8[offsets[i]:offsets[i + 1]]`."""

    offsets: Integers
    utf8: NDArray[np.uint8]
    parse_integers: bool

    def at(self, row: int) -> bytes:
        return self.utf8[self.offsets[row] : self.offsets[row + 1]].tobytes()


def as_keys(keys: Any) -> Ids | Texts:
    if isinstance(keys, Texts):
        return keys
    if isinstance(keys, dict):
        raise ValueError("keys is a dict. Pass list(keys) and list(keys.values()) as the counts")
    if hasattr(keys, "null_count") or hasattr(keys, "iloc"):
        return _from_column(keys)
    if isinstance(keys, str | bytes) or not isinstance(keys, Iterable):
        keys = [keys]
    if not hasattr(keys, "__array__"):
        return _from_list(list(keys))
    array = _flat(keys, "keys")
    if array.dtype.kind in "OSUT":
        return _from_list(array.tolist())
    if array.size and array.dtype.kind not in "biu":
        raise _wrong_type("keys", array.dtype.name)
    wide = np.uint64 if array.dtype.kind == "u" else np.int64
    return np.require(array, wide, ["C", "A"]).view(np.uint64)


def as_counts(counts: Any, rows: int) -> NDArray[Any]:
    """Return int64 or float64: one count for each row, or one for all."""
    array = _flat(counts, "counts")
    if np.ndim(counts) and len(array) != rows:
        raise ValueError(f"there are {rows} updates, but {len(array)} counts")
    if array.dtype.kind == "O":
        for row, count in enumerate(array):
            if isinstance(count, str | bytes | complex) or not hasattr(count, "__float__"):
                raise ValueError(f"counts, row {row}: {count!r} is not a real number")
        array = np.array(array.tolist())  # Integers that fit become int64, with every digit.
    elif array.dtype.kind not in "biuf":
        raise ValueError(f"counts must be real numbers, but they have type {array.dtype.name}")
    # The core refuses what int64 cannot hold, and names the row.
    whole = array.dtype.kind in "bi" or (array.dtype.kind == "u" and array.max(initial=0) < 2**63)
    return np.require(array, np.int64 if whole else np.float64, ["C", "A"])


def count_of(keys: Ids | Texts) -> int:
    return len(keys.offsets) - 1 if isinstance(keys, Texts) else len(keys)


def as_texts(column: Any, *, parse_integers: bool = False) -> Texts:
    """From an Arrow column of strings or bytes that has no nulls."""
    import pyarrow as pa

    column = column.cast(pa.large_binary())
    array = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
    _, offsets, utf8 = array.buffers()
    return Texts(
        np.frombuffer(offsets, np.int64)[array.offset : array.offset + len(array) + 1],
        np.frombuffer(utf8 or b"", np.uint8),
        parse_integers,
    )


def _flat(values: Any, name: str) -> NDArray[Any]:
    array = np.atleast_1d(values)
    if array.ndim != 1:
        raise ValueError(f"{name} must be one column, but it has shape {array.shape}")
    if hasattr(array, "mask") and array.mask.any():
        raise ValueError(f"{name}, row {np.argmax(array.mask)}: the value is masked")
    return np.asarray(array)


def _wrong_type(place: str, kind: object) -> ValueError:
    return ValueError(
        f"{place}: the type is {kind}, but keys must be all integers or all strings. "
        "Convert them, so that it is clear which are equal"
    )


def _from_column(column: Any) -> Ids | Texts:
    """From pandas, Arrow or Polars."""
    import pyarrow as pa

    if getattr(column, "ndim", 1) != 1 or hasattr(column, "columns"):
        raise ValueError("keys must be one column, but it is a table")
    if getattr(column, "dtype", None) == np.dtype(object):
        return _from_list(list(column))
    if not isinstance(column, pa.Array | pa.ChunkedArray):
        column = pa.array(column)
    if column.null_count:
        row = np.argmax(np.asarray(column.is_null()))
        raise ValueError(f"keys, row {row}: the key is missing. Fill it in or remove the row")
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if len(column) and ("string" in str(column.type) or "binary" in str(column.type)):
        return as_texts(column)
    return as_keys(np.asarray(column))


def _as_binary(keys: list[Any]) -> Any:
    import pyarrow as pa

    try:
        return pa.array(keys, pa.large_binary())
    except UnicodeEncodeError:  # Bytes that are not UTF-8 come back from a sketch in this form.
        raw = [key.encode(errors="surrogateescape") if type(key) is str else key for key in keys]
        return pa.array(raw, pa.large_binary())


def _from_list(keys: list[Any]) -> Ids | Texts:
    are_texts = bool(keys) and isinstance(keys[0], str | bytes)
    if are_texts:
        import pyarrow as pa

        # Checking each key's type here would take as long as the conversion.
        with suppress(pa.ArrowTypeError):
            if not (column := _as_binary(keys)).null_count:
                return as_texts(column)
    wanted = (str, bytes) if are_texts else (numbers.Integral, np.bool_)
    if strays := {kind for kind in set(map(type, keys)) if not issubclass(kind, wanted)}:
        row = next(row for row, key in enumerate(keys) if type(key) in strays)
        raise _wrong_type(f"keys, row {row}", type(keys[row]).__name__)
    try:
        return np.array(keys, np.int64).view(np.uint64)
    except OverflowError:
        for row, key in enumerate(keys):
            if not -(2**63) <= int(key) < 2**64:
                raise ValueError(
                    f"keys, row {row}: the integer has over 64 bits. Pass the keys as strings"
                ) from None
        return np.array([int(key) % 2**64 for key in keys], np.uint64)
