"""Exact searches among strings, by edit distance."""

from typing import Any

import numpy as np

from lowdist import _core
from lowdist._arrays import Integers
from lowdist._pairs import Join
from lowdist._run import DEFAULT_MEMORY, Progress, as_integer, as_name, run_options
from lowdist._strings import as_strings


def edit_distance(first: str, second: str, metric: str = "levenshtein") -> int:
    """Count the fewest edits of one code point that turn `first` into `second`.

    Edits are insertions, deletions and substitutions. `metric="indel"` allows no substitutions.

    >>> edit_distance("kitten", "sitting"), edit_distance("kitten", "sitting", "indel")
    (3, 5)
    """
    run = run_options("auto", 0, 1, DEFAULT_MEMORY, None)
    return _core.edit_distance(
        as_strings([first, second], "the pair"), as_name(metric, "metric"), run
    )


def similar_strings(
    strings: Any,
    max_distance: int,
    metric: str = "levenshtein",
    *,
    max_pairs: int = 100_000_000,
    seed: int = 0,
    threads: int | None = None,
    memory: int = DEFAULT_MEMORY,
    progress: Progress | None = None,
) -> tuple[Integers, Integers]:
    """Find every pair of strings at most `max_distance` edits apart, equal strings included.

    Returns `(pairs, distances)`. `pairs` is m x 2 with the lower row first, in the order of the
    rows. Edits are those of `edit_distance`: case matters, and nothing is normalised. If there are
    more than `max_pairs`, it raises `ValueError`.

    >>> similar_strings(["colour", "collar", "color"], 1)[0].tolist()
    [[0, 2]]
    """
    radius = as_integer(max_distance, "max_distance", 0)
    run = run_options("auto", seed, threads, memory, progress)
    join = Join(as_strings(strings), radius, as_name(metric, "metric"), run)
    pairs, distances = _core.similar_pairs(join, as_integer(max_pairs, "max_pairs"))
    return pairs, distances.astype(np.int64)


def nearest_strings(
    strings: Any,
    k: int,
    queries: Any = None,
    metric: str = "levenshtein",
    *,
    seed: int = 0,
    threads: int | None = None,
    memory: int = DEFAULT_MEMORY,
    progress: Progress | None = None,
) -> tuple[Integers, Integers]:
    """Find the exact `k` nearest of `strings` for each query, by `edit_distance`.

    Returns `(distances, rows)` as `knn` does: nearest first, with ties going to the lower row.
    Without `queries`, each string is a query and is not its own neighbour.

    >>> nearest_strings(["colour", "collar", "color"], 2, ["colr"])[1].tolist()
    [[2, 0]]
    """
    distances, rows = _core.nearest_strings(
        as_strings(strings),
        None if queries is None else as_strings(queries, "queries"),
        as_integer(k, "k"),
        as_name(metric, "metric"),
        run_options("auto", seed, threads, memory, progress),
    )
    return distances.astype(np.int64), rows
