"""Turns users' strings into the arrays that the core reads."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lowdist._arrays import Integers


class Strings(NamedTuple):
    """String i is `code_points[offsets[i]:offsets[i + 1]]`."""

    offsets: Integers
    code_points: NDArray[np.uint32]


def is_edit_metric(metric: str) -> bool:
    return metric in ("levenshtein", "indel")


def as_strings(data: Any, name: str = "strings") -> Strings:
    if isinstance(data, str | bytes | dict) or not isinstance(data, Iterable):
        raise ValueError(f"{name} must be a list of strings, but it is {type(data).__name__}")
    if getattr(data, "ndim", 1) != 1 or hasattr(data, "columns"):
        raise ValueError(f"{name} must be one column of strings, but it is a table")
    strings = data.to_pylist() if hasattr(data, "to_pylist") else list(data)
    try:
        joined = "".join(strings)
    except TypeError:
        row = next(row for row, each in enumerate(strings) if not isinstance(each, str))
        raise ValueError(
            f"{name}, row {row}: it is {type(strings[row]).__name__}, not a string. "
            "Convert it, fill it in or remove the row"
        ) from None
    offsets = np.zeros(len(strings) + 1, np.int64)
    np.cumsum(np.fromiter(map(len, strings), np.int64, len(strings)), out=offsets[1:])
    code_points = np.frombuffer(joined.encode("utf-32-le", "surrogatepass"), "<u4")
    return Strings(offsets, code_points.astype(np.uint32, copy=False))
