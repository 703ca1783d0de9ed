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
    masses: Any = None,
    query_masses: Any = None,
    normalize: bool = False,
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

    `distance` is "hausdorff" or "emd". For "emd", `masses` and `query_masses` have an array for
    each set, and `metric` and `normalize` are as in `emd`.

    >>> nearest_sets([[0, 1], [0, 3], [0, 4]], 1)[1].ravel().tolist()
    [1, 2, 1]
    """
    if as_name(distance, "distance") not in ("hausdorff", "emd"):
        raise ValueError(f'distance must be "hausdorff" or "emd", but it is {distance!r}')
    if distance == "hausdorff" and (masses is not None or query_masses is not None):
        raise ValueError('Hausdorff distance has no masses. Pass distance="emd"')
    if queries is None and query_masses is not None:
        raise ValueError("query_masses needs queries")
    ground = _core.ground_metric(as_name(metric, "metric"))
    request = (
        as_point_sets(sets, ground, "sets", masses),
        None if queries is None else as_point_sets(queries, ground, "queries", query_masses),
        as_integer(k, "k"),
        metric,
    )
    run = run_options(search, seed, threads, memory, progress)
    if distance == "emd":
        return _core.nearest_sets_by_emd(*request, bool(normalize), run)
    return _core.nearest_sets_by_hausdorff(*request, run)
