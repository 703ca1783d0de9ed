"""k-means, with a lower bound on the best possible cost."""

from numpy.typing import ArrayLike

from lowdist import _core
from lowdist._arrays import as_points
from lowdist._facility import Facilities, as_options, as_result
from lowdist._run import DEFAULT_MEMORY, Progress, as_count, run_options


def k_means(
    X: ArrayLike,
    k: int,
    weights: ArrayLike | None = None,
    sites: str | ArrayLike | None = None,
    metric: str = "euclidean",
    eps: float = 0.005,
    *,
    bound: bool | None = None,
    existing: ArrayLike | None = None,
    existing_rows: ArrayLike | None = None,
    search: str = "auto",
    seed: int = 0,
    threads: int | None = None,
    memory: int = DEFAULT_MEMORY,
    progress: Progress | None = None,
) -> Facilities:
    """Choose `k` centres so that the weighted sum of squared distances to them is nearly least.

    For centres anywhere, proving a bound takes far longer than finding them. By default it is done
    for up to 20,000 rows of one or two columns, and 2,048 wider rows. `bound=True` always proves
    one and `bound=False` never does, which leaves `.lower_bound` at 0.

    The metric must be Euclidean. The other arguments are those of `k_median`.

    >>> k_means([0, 1, 2, 10, 11, 12], 2).cost
    4.0
    """
    if bound is not None and bound not in (True, False):
        raise ValueError(f"bound must be True, False or None, but it is {bound!r}")
    points = as_points(X, metric)
    options = as_options(X, weights, sites, metric, eps, existing, existing_rows)
    run = run_options(search, seed, threads, memory, progress)
    wanted = None if bound is None else bool(bound)
    return as_result(_core.k_means(points, as_count(k, "k", len(points)), wanted, options, run), X)
