"""Facility location and k-median, with a lower bound on the optimum."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from lowdist import _core
from lowdist._arrays import Floats, Integers, Points, as_points
from lowdist._knn import check_same_columns, knn
from lowdist._partition import Partition, as_partition
from lowdist._result import Result, counted
from lowdist._run import (
    DEFAULT_MEMORY,
    Progress,
    RunOptions,
    as_count,
    as_name,
    as_real,
    run_options,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Options(NamedTuple):
    metric: str
    weights: Floats | None
    placement: str
    sites: Points | None
    existing: Points | None
    existing_rows: Integers | None
    eps: float


class Problem(NamedTuple):
    """The question that a result answers, apart from the rows. `k` is 0 with opening costs."""

    metric: str
    power: int
    k: int
    opening_costs: Floats | None
    weights: Floats | None
    placement: str
    sites: Floats | None
    existing: Floats | None
    existing_rows: Integers | None


@dataclass(eq=False, repr=False)
class Facilities(Result):
    """Centres, the rows that they serve, and a certificate that `lowdist.verify` re-checks."""

    centers: Floats
    """One row for each centre, the existing ones first. For haversine: latitude, longitude."""
    rows: Integers | None
    """Each centre's row in `X` or `sites`, or -1 if it has none. None for centres anywhere."""
    labels: Integers
    """Each row's nearest centre, as a position in `centers`."""
    distances: Floats
    """From each row to that centre."""
    loads: Floats
    """The weight that each centre serves."""
    opening_cost: float
    """The part of the cost that is paid for centres."""
    cost: float
    lower_bound: float
    """No solution costs less."""
    ratio: float
    exact: bool
    proof: str
    """How the next three prove the bound: "sites", "boxes", "members", "spectrum" or "none"."""
    radii: Floats | None
    price: float
    batches: Integers | None
    problem: Problem
    columns: list[object] | None
    """The names of the columns of `X`, if it was a DataFrame."""

    def predict(self, queries: ArrayLike, **run: Any) -> Integers:
        """Return the nearest centre of each new row. The options are those of `knn`."""
        if self.columns is not None and hasattr(queries, "columns"):
            check_same_columns(self.columns, list(queries.columns))
        return knn(self.centers, 1, queries, self.problem.metric, **run)[1][:, 0]

    def plot(self, X: ArrayLike, ax: Axes | None = None) -> Axes:
        """Draw who is served from where. Needs matplotlib."""
        from lowdist import plots

        return plots.service_map(self, X, ax)

    def _verify(self, X: ArrayLike, brute: bool, run: RunOptions) -> None:
        _core.verify_facilities(self, as_points(X, self.problem.metric), brute, run)

    def __repr__(self) -> str:
        what = (
            f"{counted(len(self.centers), 'centre')} for {counted(len(self.labels), 'row')} "
            f"({self.problem.metric}) at a cost of {self.cost:.10g}"
        )
        if self.exact:
            return f"{what}, which is the least possible."
        if self.lower_bound == 0:
            return f"{what}, with no bound on the least possible."
        above = np.ceil(1e5 * (self.ratio - 1)) / 1e3
        least = f"the least possible ({self.lower_bound:.10g} or more)"
        return f"{what}, at most {above:g}% above {least}."


def facility_location(
    X: ArrayLike,
    opening_cost: ArrayLike,
    weights: ArrayLike | None = None,
    sites: str | ArrayLike | None = None,
    metric: str = "euclidean",
    eps: float = 0.005,
    *,
    method: str | Partition = "auto",
    existing: ArrayLike | None = None,
    existing_rows: ArrayLike | None = None,
    search: str = "auto",
    seed: int = 0,
    threads: int | None = None,
    memory: int = DEFAULT_MEMORY,
    progress: Progress | None = None,
) -> Facilities:
    """Open centres so that their cost, plus each row's weighted distance to one, is nearly least.

    `opening_cost` is one number, or one for each candidate. `sites` is "anywhere", "rows" or an
    array of candidates. By default it is "anywhere" for Euclidean and haversine distance with one
    opening cost, and otherwise "rows".

    Centres that are open already cost nothing. Give their coordinates as `existing`, or their row
    numbers among the candidates as `existing_rows`.

    `method="partition"`, or a `Partition` with other constants, solves the rows in separate parts.
    It needs one opening cost, and centres anywhere or among the rows.

    The solver runs until `cost <= (1 + eps) * lower_bound` or progress stalls, and `.ratio` is true
    either way. For centres anywhere in more than five columns, the bound is loose. The other
    arguments are those of `spanning_tree`.

    >>> facility_location([0, 1, 2, 1000], 5, sites="rows").rows.tolist()
    [1, 3]
    """
    points = as_points(X, metric)
    costs = (
        np.array([as_real(np.asarray(opening_cost).item(), "opening_cost")])
        if np.ndim(opening_cost) == 0
        else as_amounts(opening_cost, "opening_cost")
    )
    options = as_options(X, weights, sites, metric, eps, existing, existing_rows)
    run = run_options(search, seed, threads, memory, progress)
    partition = as_partition(method)
    if partition is None:
        return as_result(_core.facility_location(points, costs, options, run), X)
    if len(costs) > 1:
        raise ValueError(f"the partition method needs one opening cost, but there are {len(costs)}")
    fields = _core.facility_location_by_partition(points, costs[0], partition, options, run)
    return as_result(fields, X)


def k_median(
    X: ArrayLike,
    k: int,
    weights: ArrayLike | None = None,
    sites: str | ArrayLike | None = None,
    metric: str = "euclidean",
    eps: float = 0.005,
    *,
    existing: ArrayLike | None = None,
    existing_rows: ArrayLike | None = None,
    search: str = "auto",
    seed: int = 0,
    threads: int | None = None,
    memory: int = DEFAULT_MEMORY,
    progress: Progress | None = None,
) -> Facilities:
    """Choose `k` centres so that the sum of each row's weighted distance to one is nearly least.

    `k` counts the existing centres. Fewer come back only if more would serve nobody. With
    `sites="rows"` this is k-medoids. The other arguments are those of `facility_location`.

    >>> k_median([0, 1, 2, 10, 11, 12], 2, sites="rows").rows.tolist()
    [1, 4]
    """
    points = as_points(X, metric)
    options = as_options(X, weights, sites, metric, eps, existing, existing_rows)
    run = run_options(search, seed, threads, memory, progress)
    return as_result(_core.k_median(points, as_count(k, "k", len(points)), options, run), X)


def as_options(
    X: ArrayLike,
    weights: ArrayLike | None,
    sites: str | ArrayLike | None,
    metric: str,
    eps: float,
    existing: ArrayLike | None,
    existing_rows: ArrayLike | None,
) -> Options:
    def places(given: Any, name: str) -> Points | None:
        if given is None or isinstance(given, str):
            return None
        if hasattr(X, "columns") and hasattr(given, "columns"):
            check_same_columns(list(X.columns), list(given.columns), name)
        return as_points(given, metric, name)

    if isinstance(existing, str):
        raise ValueError(f"existing must be the coordinates of centres, but it is {existing!r}")
    open_places = places(existing, "existing")
    return Options(
        as_name(metric, "metric"),
        None if weights is None else as_amounts(weights, "weights"),
        sites if isinstance(sites, str) else "auto",
        places(sites, "sites"),
        None if open_places is None or len(open_places) == 0 else open_places,
        None if existing_rows is None else _as_row_numbers(existing_rows),
        as_real(eps, "eps"),
    )


def as_result(fields: dict[str, Any], X: ArrayLike) -> Facilities:
    fields["problem"] = Problem(**fields["problem"])
    return Facilities(**fields, columns=list(X.columns) if hasattr(X, "columns") else None)


def as_amounts(values: ArrayLike, name: str) -> Floats:
    shape = np.asarray(values).shape
    if shape[1:] not in ((), (1,)) or shape[:1] in ((), (0,)):
        raise ValueError(f"{name} needs one number for each row, but has shape {shape}")
    array = as_points(values, "euclidean", name)
    return np.ascontiguousarray(array[:, 0], dtype=np.float64)


def _as_row_numbers(rows: ArrayLike) -> Integers:
    array = np.atleast_1d(rows)
    if array.ndim != 1 or (array.size and array.dtype.kind not in "iu"):
        raise ValueError(
            f"existing_rows must be a list of row numbers, but it holds {array.dtype.name} values "
            f"in shape {array.shape}"
        )
    return np.ascontiguousarray(array, dtype=np.int64)
