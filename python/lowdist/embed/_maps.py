"""The embeddings. Each fixes its map from the items that it is given, and applies it to them."""

from typing import Any

import numpy as np

from lowdist import _core
from lowdist._arrays import Floats, as_points
from lowdist._point_sets import PointSets, as_point_sets
from lowdist._run import (
    DEFAULT_MEMORY,
    Progress,
    RunOptions,
    as_integer,
    as_name,
    as_real,
    run_options,
)
from lowdist._strings import Strings, as_strings
from lowdist.embed._embedding import Embedding, Map


def _cube(box: Any, sets: PointSets, run: RunOptions) -> tuple[Floats, float]:
    if box is None:
        return _core.bounding_cube(sets, run)
    corners = as_points(box, "euclidean", "box")
    columns = sets.points.shape[1]
    if corners.shape not in ((2, 1), (2, columns)) or not np.isfinite(corners).all():
        raise ValueError(
            f"box must be (low, high), each a finite number or {columns} of them, but it is {box!r}"
        )
    return _core.bounding_cube(
        as_point_sets([np.broadcast_to(corners, (2, columns))], "euclidean"), run
    )


def _longest(items: PointSets | Strings) -> int:
    return int(np.diff(items.offsets).max(initial=1))


def _length(length: int | None, strings: Strings) -> int:
    return _longest(strings) if length is None else as_integer(length, "length", 1)


def emd(
    sets: Any,
    masses: Any = None,
    *,
    box: Any = None,
    levels: int = 20,
    seed: int = 0,
    threads: int | None = None,
    memory: int = DEFAULT_MEMORY,
    progress: Progress | None = None,
) -> Embedding:
    """Embed earth mover's distance into l1, by shifted grids. The upper bound is certain.

    Each set's `masses` are scaled to a total of 1. `box=(low, high)` must hold every set that will
    be embedded; by default it just holds these. Each of the `levels` halves the grid's cells.
    """
    run = run_options("auto", seed, threads, memory, progress)
    items = as_point_sets(sets, "euclidean", masses=masses)
    parameters = *_cube(box, items, run), as_integer(levels, "levels", 1)
    return Map("emd", parameters, "euclidean", run).apply(items)


def hausdorff(
    sets: Any,
    landmarks: Any = 64,
    metric: str = "euclidean",
    *,
    seed: int = 0,
    threads: int | None = None,
    memory: int = DEFAULT_MEMORY,
    progress: Progress | None = None,
) -> Embedding:
    """Embed Hausdorff distance into l-infinity, as each set's distances to some landmarks.

    `landmarks` is an array of points, or how many to spread over the sets. Both bounds are certain:
    the loss is at most twice the distance from the sets' points to their nearest landmarks.

    >>> hausdorff([[0, 1], [0, 3]], landmarks=[0, 1, 3]).vectors.tolist()
    [[0.0, 0.0, 2.0], [0.0, 1.0, 0.0]]
    """
    run = run_options("auto", seed, threads, memory, progress)
    items = as_point_sets(sets, as_name(metric, "metric"))
    if np.isscalar(landmarks):
        count = as_integer(landmarks, "landmarks", 1)
        points = items.points[_core.spread_landmarks(items, count, metric, run)]
    else:
        points = as_points(landmarks, metric, "landmarks").copy()
    return Map("hausdorff", (points, metric), metric, run).apply(items)


def hausdorff_grids(
    sets: Any,
    eps: float = 0.5,
    *,
    resolution: float | None = None,
    hashes: int = 3,
    box: Any = None,
    seed: int = 0,
    threads: int | None = None,
    memory: int = DEFAULT_MEMORY,
    progress: Progress | None = None,
) -> Embedding:
    """Embed Hausdorff distance into l-infinity, by Farach-Colton and Indyk's hashed grids.

    The lower bound is certain. A distance of at least `resolution`, by default 1/256 of the box's
    width, keeps `1 - eps` of its size with probability `1 - 4**-hashes`. The vectors grow
    exponentially with the columns, so this is for three at most. `box` is as for `emd`.
    """
    run = run_options("auto", seed, threads, memory, progress)
    items = as_point_sets(sets, "euclidean")
    low, width = _cube(box, items, run)
    least = width / 256 if resolution is None else as_real(resolution, "resolution")
    grids = as_real(eps, "eps"), least, as_integer(hashes, "hashes", 1), _longest(items)
    return Map("hausdorff_grids", (low, width, *grids), "euclidean", run).apply(items)


def block_edit(
    strings: Any,
    *,
    copies: bool = False,
    reversals: bool = False,
    seed: int = 0,
    threads: int | None = None,
    memory: int = DEFAULT_MEMORY,
    progress: Progress | None = None,
) -> Embedding:
    """Embed block edit distance into l1, by parsing each string. The upper bound is certain.

    A step is an edit of one code point, or a move of a whole substring. With `copies`, so is
    copying a substring or deleting a copy, and with `reversals`, reversing one.
    """
    run = run_options("auto", seed, threads, memory, progress)
    return Map("block_edit", (bool(copies), bool(reversals)), None, run).apply(as_strings(strings))


def edit_l1(
    strings: Any,
    *,
    length: int | None = None,
    repeats: int = 32,
    seed: int = 0,
    threads: int | None = None,
    memory: int = DEFAULT_MEMORY,
    progress: Progress | None = None,
) -> Embedding:
    """Embed Levenshtein distance into l1, after Ostrovsky and Rabani. Neither bound is certain.

    `length` is that of the longest string that will be embedded; by default, of these. More
    `repeats` make the distances vary less with the seed.
    """
    run = run_options("auto", seed, threads, memory, progress)
    items = as_strings(strings)
    parameters = _length(length, items), as_integer(repeats, "repeats", 1)
    return Map("edit_l1", parameters, None, run).apply(items)


def edit_hamming(
    strings: Any,
    *,
    length: int | None = None,
    seed: int = 0,
    threads: int | None = None,
    memory: int = DEFAULT_MEMORY,
    progress: Progress | None = None,
) -> Embedding:
    """Embed Levenshtein distance into Hamming distance, by the CGK random walk.

    The upper bound is certain: two vectors differ in at least as many places as their strings take
    edits. A few seeds give a far better bound than one. `length` is as for `edit_l1`.
    """
    run = run_options("auto", seed, threads, memory, progress)
    items = as_strings(strings)
    return Map("edit_hamming", (_length(length, items),), None, run).apply(items)
