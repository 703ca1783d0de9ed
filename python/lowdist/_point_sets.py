"""Many point sets, in the one matrix that the core reads."""

from typing import Any, NamedTuple

import numpy as np

from lowdist._arrays import Floats, Integers, Points, as_points


class PointSets(NamedTuple):
    points: Points
    #: Set i is `points[offsets[i]:offsets[i + 1]]`.
    offsets: Integers
    #: One for each point, or none at all.
    masses: Floats


def as_point_sets(sets: Any, metric: str, name: str = "sets", masses: Any = None) -> PointSets:
    """Join a sequence of point sets, or take a 3-D array as it is. `masses` has a row for each."""
    if hasattr(sets, "columns") or getattr(sets, "ndim", 3) == 2 or not hasattr(sets, "__iter__"):
        raise ValueError(
            f"{name} must be a list of point sets or a 3-D array. For one set, pass [{name}]"
        )
    if type(sets) is np.ndarray and sets.ndim == 3:
        count, size, columns = sets.shape
        points, sizes = as_points(sets.reshape(count * size, columns), metric, name), [size] * count
    else:
        parts = [as_points(part, metric, f"{name}[{index}]") for index, part in enumerate(sets)]
        for index, part in enumerate(parts):
            if len(part) == 0:
                raise ValueError(f"{name}[{index}] has no rows")
            if part.shape[1] != parts[0].shape[1]:
                raise ValueError(
                    f"{name}[{index}] has shape {part.shape} and {name}[0] has shape "
                    f"{parts[0].shape}, but their columns must match"
                )
        points = np.concatenate(parts) if parts else np.empty((0, 1))
        sizes = [len(part) for part in parts]
    offsets = np.cumsum([0, *sizes], dtype=np.int64)
    return PointSets(points, offsets, _joined_masses(masses, sizes, name))


def _joined_masses(masses: Any, sizes: list[int], name: str) -> Floats:
    if masses is None:
        return np.empty(0)
    parts = [
        as_points(part, "euclidean", f"the masses of {name}[{index}]")
        for index, part in enumerate(masses)
    ]
    if len(parts) != len(sizes):
        raise ValueError(f"{name} has {len(sizes)} sets, but there are masses for {len(parts)}")
    for index, (part, size) in enumerate(zip(parts, sizes, strict=True)):
        if part.shape != (size, 1):
            raise ValueError(f"{name}[{index}] has {size} rows, but {part.size} masses")
    return np.concatenate([np.empty((0, 1)), *parts], dtype=np.float64).ravel()
