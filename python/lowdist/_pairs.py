"""Exact joins: the pairs of rows that are close to each other."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from lowdist import _core
from lowdist._arrays import Floats, Integers, Points
from lowdist._run import DEFAULT_MEMORY, Progress, RunOptions, as_integer, as_real, run_options
from lowdist._sets import Sets, as_items
from lowdist._strings import Strings, as_strings, is_edit_metric


class Join(NamedTuple):
    items: Points | Sets | Strings
    radius: float
    metric: str
    run: RunOptions


class NearDuplicates(NamedTuple):
    """What the pairs within a radius say about each row."""

    #: The lowest earlier row within the radius, or -1. No two rows with -1 are within it.
    duplicate_of: Integers
    #: The lowest row that a chain of pairs leads to, which may be the row itself.
    groups: Integers
    #: The number of other rows within the radius.
    matches: Integers


class SearchClaim(NamedTuple):
    queries: Points | Sets | Strings | None
    offsets: Integers
    rows: Integers
    distances: Floats
    reaches: Floats


def _items(data: Any, metric: str) -> Points | Sets | Strings:
    return as_strings(data) if is_edit_metric(metric) else as_items(data, metric)


def _join(X: Any, radius: float, metric: str, run: RunOptions) -> Join:
    return Join(_items(X, metric), as_real(radius, "radius"), metric, run)


def similar_pairs(
    X: Any,
    radius: float | None = None,
    metric: str = "euclidean",
    *,
    closest: int | None = None,
    max_pairs: int = 100_000_000,
    search: str = "auto",
    device: str = "cpu",
    seed: int = 0,
    threads: int | None = None,
    memory: int = DEFAULT_MEMORY,
    progress: Progress | None = None,
) -> tuple[Integers, Floats]:
    """Find every pair of rows at a distance of at most `radius`, equal rows included.

    Returns `(pairs, distances)`. `pairs` is m x 2 with the lower row first, in the order of the
    rows. With `closest=m` it holds the m closest pairs instead, by distance and then by rows, and
    `radius` is optional. If there are more than `max_pairs`, it raises `ValueError`.

    With `metric="jaccard"`, `X` is a list of sets, or a sparse or 0/1 matrix, and the distance is
    one minus the similarity. With `"levenshtein"` or `"indel"`, it is a list of strings. The other
    arguments are those of `spanning_tree`.

    >>> similar_pairs([[0.0], [1.0], [3.0], [0.0]], 1.0)[0].tolist()
    [[0, 1], [0, 3], [1, 3]]
    """
    if radius is None and closest is None:
        raise ValueError("similar_pairs needs a radius, or closest=m for the m closest pairs")
    run = run_options(search, seed, threads, memory, progress, device)
    join = _join(X, math.inf if radius is None else radius, metric, run)
    most = as_integer(max_pairs, "max_pairs")
    if closest is None:
        return _core.similar_pairs(join, most)
    return _core.closest_pairs(join, as_integer(closest, "closest"), most)


def count_similar_pairs(
    X: Any,
    radius: float,
    metric: str = "euclidean",
    *,
    search: str = "auto",
    device: str = "cpu",
    seed: int = 0,
    threads: int | None = None,
    memory: int = DEFAULT_MEMORY,
    progress: Progress | None = None,
) -> int:
    """Count the pairs that `similar_pairs` would find, without storing any."""
    run = run_options(search, seed, threads, memory, progress, device)
    return _core.count_similar_pairs(_join(X, radius, metric, run))


def iter_similar_pairs(
    X: Any,
    radius: float,
    metric: str = "euclidean",
    *,
    batch_size: int = 2**20,
    search: str = "auto",
    seed: int = 0,
    threads: int | None = None,
    memory: int = DEFAULT_MEMORY,
    progress: Progress | None = None,
) -> Iterator[tuple[Integers, Floats]]:
    """Yield the pairs of `similar_pairs` as `(pairs, distances)`, `batch_size` at a time.

    It searches only as far as each batch needs, so the pairs need not fit in memory. Their order
    depends on `X` and `seed` alone. Do not change `X` before the last batch.
    """
    size = as_integer(batch_size, "batch_size", 1)
    run = run_options(search, seed, threads, memory, progress)
    stream = _core.PairStream(_join(X, radius, metric, run))

    def batches() -> Iterator[tuple[Integers, Floats]]:
        while len((batch := stream.next(size, run))[1]):
            yield batch

    return batches()


def near_duplicates(
    X: Any,
    radius: float,
    metric: str = "euclidean",
    *,
    search: str = "auto",
    device: str = "cpu",
    seed: int = 0,
    threads: int | None = None,
    memory: int = DEFAULT_MEMORY,
    progress: Progress | None = None,
) -> NearDuplicates:
    """Say for each row which others are within `radius`, in memory linear in the rows.

    `X[result.duplicate_of < 0]` keeps the rows that have no earlier row within the radius.
    """
    run = run_options(search, seed, threads, memory, progress, device)
    return NearDuplicates(*_core.near_duplicates(_join(X, radius, metric, run)))


def verify_search(
    X: Any,
    queries: Any,
    matches: tuple[Integers, Integers, Floats],
    reach: ArrayLike,
    metric: str,
    *,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress | None = None,
) -> int:
    """Check that `matches`, the query, row and distance of each, lack no row nearer than `reach`.

    Returns how many queries were compared with every row. See `lowdist/verify_search.h`.
    """
    asked, rows, distances = matches
    count, order = len(X if queries is None else queries), np.argsort(asked, kind="stable")
    claim = SearchClaim(
        None if queries is None else _items(queries, metric),
        np.searchsorted(asked[order], np.arange(count + 1)),
        rows[order],
        distances[order].astype(np.float64),
        np.full(count, reach, np.float64),
    )
    run = run_options("auto", seed, threads, DEFAULT_MEMORY, progress)
    return _core.verify_search(_join(X, 0, metric, run), claim)
