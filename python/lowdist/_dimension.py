"""How many dimensions the data have, and how many a problem needs."""

import warnings
from collections.abc import Iterable
from typing import NamedTuple

from numpy.typing import ArrayLike

from lowdist import _core
from lowdist._arrays import Floats, as_points
from lowdist._run import DEFAULT_MEMORY, Progress, as_integer, as_name, as_real, run_options

_DEFAULT_CENTERS = 10


class SaturatedWarning(UserWarning):
    """The doubling dimension is higher than its sample can show."""


class Experiment(NamedTuple):
    k: int
    opening_cost: float | None
    method: str
    sample: int
    trials: int


def intrinsic_dimension(
    X: ArrayLike,
    k: int = 20,
    metric: str = "euclidean",
    *,
    search: str = "auto",
    seed: int = 0,
    threads: int | None = None,
    memory: int = DEFAULT_MEMORY,
    progress: Progress | None = None,
) -> float:
    """Estimate how many coordinates the rows need locally, from their `k` nearest neighbours.

    This is Levina and Bickel's likelihood estimate, and with `k=2` the two-neighbour estimate.
    Equal rows count once.
    """
    return _core.intrinsic_dimension(
        as_points(X, metric),
        as_integer(k, "k"),
        as_name(metric, "metric"),
        run_options(search, seed, threads, memory, progress),
    )


def doubling_dimension(
    X: ArrayLike,
    metric: str = "euclidean",
    *,
    seed: int = 0,
    threads: int | None = None,
    memory: int = DEFAULT_MEMORY,
    progress: Progress | None = None,
) -> float:
    """Estimate log2 of the most balls of half its radius that are needed to cover a ball of rows.

    It cannot pass 10, and gives a `SaturatedWarning` if that limit holds it down.
    """
    value, saturated = _core.doubling_dimension(
        as_points(X, metric),
        as_name(metric, "metric"),
        run_options("auto", seed, threads, memory, progress),
    )
    if saturated:
        message = f"the doubling dimension is at least {value:.1f}, and its sample cannot show more"
        warnings.warn(message, SaturatedWarning, stacklevel=2)
    return value


def target_dimension(
    X: ArrayLike,
    problem: str,
    eps: float = 0.05,
    k: int | None = None,
    *,
    opening_cost: float | None = None,
    method: str = "auto",
    sample: int = 2000,
    trials: int = 3,
    search: str = "auto",
    seed: int = 0,
    threads: int | None = None,
    memory: int = DEFAULT_MEMORY,
    progress: Progress | None = None,
) -> int:
    """Estimate a dimension at which solving in a projection costs at most 1 + `eps` times as much.

    `problem` is "nearest_neighbor", "k_center", "k_median", "k_means", "max_cut", "spanning_tree"
    or "facility_location". `k` is the number of centres, 10 by default; facility location opens
    about so many unless it has an `opening_cost`. The loss is measured on `sample` rows, as the
    mean of `trials` maps. The answer is the number of columns if projecting would not do.
    """
    points = as_points(X, "euclidean")
    return _core.target_dimension(
        points,
        as_name(problem, "problem"),
        as_real(eps, "eps"),
        _experiment(len(points), k, opening_cost, method, sample, trials),
        run_options(search, seed, threads, memory, progress),
    )


def projection_loss(
    X: ArrayLike,
    problem: str,
    dims: Iterable[int],
    k: int | None = None,
    *,
    opening_cost: float | None = None,
    method: str = "auto",
    sample: int = 2000,
    trials: int = 3,
    search: str = "auto",
    seed: int = 0,
    threads: int | None = None,
    memory: int = DEFAULT_MEMORY,
    progress: Progress | None = None,
) -> Floats:
    """Measure, for each of `dims`, the share by which solving in a projection costs more.

    Each answer is priced in the original space, and compared with the same solver's answer there.
    The other arguments are those of `target_dimension`.
    """
    if not isinstance(dims, Iterable):
        raise ValueError(f"dims must be a list of whole numbers, but it is {dims!r}")
    points = as_points(X, "euclidean")
    return _core.projection_loss(
        points,
        as_name(problem, "problem"),
        [as_integer(dim, "each of dims", 1, points.shape[1]) for dim in dims],
        _experiment(len(points), k, opening_cost, method, sample, trials),
        run_options(search, seed, threads, memory, progress),
    )


def _experiment(
    rows: int, k: int | None, opening_cost: float | None, method: str, sample: int, trials: int
) -> Experiment:
    return Experiment(
        min(_DEFAULT_CENTERS, rows) if k is None else as_integer(k, "k"),
        None if opening_cost is None else as_real(opening_cost, "opening_cost"),
        as_name(method, "method"),
        as_integer(sample, "sample"),
        as_integer(trials, "trials"),
    )
