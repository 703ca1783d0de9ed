"""The nearest among many point sets."""

from typing import Any

from lowdist import _core
from lowdist._arrays import Floats, Integers
from lowdist._point_sets import as_point_sets
from lowdist._run import DEFAULT_MEMORY, Progress, as_integer, as_name, run_options


def nearest_sets(
    sets: Any,
    k: int,
    queries: Any = None,
    distance: str = "hausdorff",
    metric: str = "euclidean",
    *,
    search: str = "auto",
    seed: int = 0,
    threads: int | None = None,
    memory: int = DEFAULT_MEMORY,
    progress: Progress | None = None,
) -> tuple[Floats, Integers]:
    """Find the exact `k` nearest of many point sets for each query set.

    `sets` and `queries` are lists of arrays, or 3-D arrays. `distance` compares sets, and `metric`
    compares their points. Returns `(distances, positions)` as `knn` does: nearest first, with ties
    going to the earlier set. Without `queries`, each set is a query and is not its own neighbour.

    >>> nearest_sets([[0, 1], [0, 3], [0, 4]], 1)[1].ravel().tolist()
    [1, 2, 1]
    """
    if as_name(distance, "distance") != "hausdorff":
        raise ValueError(f'distance must be "hausdorff", but it is {distance!r}')
    return _core.nearest_sets_by_hausdorff(
        as_point_sets(sets, metric),
        None if queries is None else as_point_sets(queries, metric, "queries"),
        as_integer(k, "k"),
        as_name(metric, "metric"),
        run_options(search, seed, threads, memory, progress),
    )
