"""Exact nearest neighbours."""

from numpy.typing import ArrayLike

from lowdist import _core
from lowdist._arrays import Floats, Integers, as_points
from lowdist._run import DEFAULT_MEMORY, Progress, as_count, as_name, run_options


def knn(
    X: ArrayLike,
    k: int,
    queries: ArrayLike | None = None,
    metric: str = "euclidean",
    *,
    search: str = "auto",
    device: str = "cpu",
    seed: int = 0,
    threads: int | None = None,
    memory: int = DEFAULT_MEMORY,
    progress: Progress | None = None,
) -> tuple[Floats, Integers]:
    """Find the exact `k` nearest rows of `X` for each query.

    Returns `(distances, rows)`, each with one row for each query and `k` columns, nearest first.
    Ties go to the lower row. Without `queries`, each row of `X` is a query and is not its own
    neighbour. The other arguments are those of `spanning_tree`.

    >>> knn([[0.0], [1.0], [3.0]], 1)[1].ravel().tolist()
    [1, 0, 1]
    """
    points = as_points(X, metric)
    if hasattr(X, "columns") and hasattr(queries, "columns"):
        check_same_columns(list(X.columns), list(queries.columns))  # type: ignore[union-attr]
    return _core.knn(
        points,
        None if queries is None else as_points(queries, metric, "queries"),
        as_count(k, "k", len(points)),
        as_name(metric, "metric"),
        run_options(search, seed, threads, memory, progress, device),
    )


def check_same_columns(
    known: list[object], given: list[object], name: str = "queries", known_name: str = "X"
) -> None:
    """Refuse rows whose named columns are those of `X` in another order."""
    for position, (expected, found) in enumerate(zip(known, given, strict=False)):
        if found != expected and found in known:
            raise ValueError(
                f"{name} has column {found!r} at position {position}, where {known_name} has "
                f"{expected!r}. Put the columns in the same order"
            )
