"""Earth mover's distance and min-cost matching."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from lowdist import _core
from lowdist._arrays import Floats, Integers, Points, as_points
from lowdist._knn import check_same_columns
from lowdist._result import PairResult, counted
from lowdist._run import (
    DEFAULT_MEMORY,
    Progress,
    RunOptions,
    as_integer,
    as_name,
    as_real,
    run_options,
)

if TYPE_CHECKING:
    from scipy.sparse import csr_array


class Settings(NamedTuple):
    metric: str
    eps: float
    method: str
    max_iterations: int | None
    run: RunOptions


class Witness(NamedTuple):
    """A plan and its potentials, as the core reads them."""

    sources: Integers
    targets: Integers
    amounts: Floats
    u: Floats
    v: Floats


@dataclass(eq=False, repr=False)
class Transport(PairResult):
    """A transport plan with its certificate. `lowdist.verify(result, A, B)` re-checks it."""

    plan: "csr_array"
    """`plan[i, j]` is the mass that moves from row i of A to row j of B."""
    move_costs: Floats
    """The distance, or its square, of each move, in the order of `plan.data`."""
    potentials: tuple[Floats, Floats]
    """`(u, v)`, with `u[i] + v[j]` at most the cost from row i to row j, for every pair."""
    a: Floats
    """The masses of A, after any scaling."""
    b: Floats
    """The masses of B, after any scaling."""
    cost: float
    """The sum over the plan of mass times distance, or times its square for "sqeuclidean"."""
    lower_bound: float
    """`a @ u + b @ v`, less rounding. No plan costs less."""
    ratio: float
    """The cost over the bound."""
    exact: bool
    """Whether the ratio is at most 1 + 1e-9."""
    metric: str

    def _verify(self, X: ArrayLike, Y: ArrayLike, brute: bool, run: RunOptions) -> None:
        first, second = as_pair(X, Y, self.metric)
        if self.plan.shape != (len(first), len(second)):
            raise ValueError(
                f"the plan has shape {self.plan.shape}, but A has {len(first)} rows and B has "
                f"{len(second)}"
            )
        moves = self.plan.tocoo()
        u, v = self.potentials
        witness = Witness(moves.row.astype(np.int64), moves.col.astype(np.int64), moves.data, u, v)
        _core.verify_transport(self, witness, first, second, brute, run)

    def _subject(self) -> str:
        return f"transport plan from {counted(len(self.a), 'row')} to {len(self.b):,}"

    def __repr__(self) -> str:
        what = f"{self._subject()} ({self.metric}) with cost {self.cost:.10g}"
        if self.exact:
            return f"Exact cheapest {what}."
        return f"A {what}; none costs less than {self.lower_bound:.10g} (ratio {self.ratio:.7g})."


class Matching(Transport):
    """A plan that pairs each row of A with one row of B. Every mass is 1."""

    @property
    def permutation(self) -> Integers:
        """Row i of A is matched to row `permutation[i]` of B."""
        return np.asarray(self.plan.indices, dtype=np.int64)

    def _verify(self, X: ArrayLike, Y: ArrayLike, brute: bool, run: RunOptions) -> None:
        super()._verify(X, Y, brute, run)
        if any(np.any(masses != 1) for masses in (self.plan.data, self.a, self.b)):
            raise ValueError("a matching must move whole rows of mass 1")

    def _subject(self) -> str:
        return f"matching of {counted(len(self.a), 'pair')}"


def emd(
    A: ArrayLike,
    B: ArrayLike,
    a: ArrayLike | None = None,
    b: ArrayLike | None = None,
    eps: float = 0.0,
    metric: str = "euclidean",
    *,
    normalize: bool = False,
    method: str = "simplex",
    max_iterations: int | None = None,
    search: str = "auto",
    seed: int = 0,
    threads: int | None = None,
    memory: int = DEFAULT_MEMORY,
    progress: Progress | None = None,
) -> Transport:
    """Find the cheapest way to move the masses `a` at the rows of `A` to the masses `b` at `B`.

    The cost is the earth mover's distance, and is not divided by the total mass. Memory is linear
    in the number of rows.

    Args:
        a, b: A mass for each row. By default the rows of a set share a mass of 1 equally. The
            totals must agree, unless `normalize` scales each to 1.
        eps: Stop once the cost is proved to be within `1 + eps` of the least.
        metric: Any of lowdist's metrics, or "sqeuclidean", for which the cost is the square of the
            2-Wasserstein distance.
        method: "simplex", or "solve-and-sketch" for the scheme of Andoni, Nikolov, Onak and
            Yaroslavtsev, in up to three columns.
        max_iterations: Stop after this many pivots. The plan still moves all the mass, and the
            bound is still true.

    The other arguments are those of `spanning_tree`.

    >>> emd([0, 2], [1, 5]).cost
    2.0
    """
    run = run_options(search, seed, threads, memory, progress)
    settings = _settings(metric, eps, method, max_iterations, run)
    masses = _as_masses(a, "a"), _as_masses(b, "b")
    fields = _core.emd(*as_pair(A, B, metric), *masses, bool(normalize), settings)
    return Transport(**_with_plan(fields))


def min_cost_matching(
    A: ArrayLike,
    B: ArrayLike,
    eps: float = 0.0,
    metric: str = "euclidean",
    *,
    method: str = "simplex",
    max_iterations: int | None = None,
    search: str = "auto",
    seed: int = 0,
    threads: int | None = None,
    memory: int = DEFAULT_MEMORY,
    progress: Progress | None = None,
) -> Matching:
    """Pair the rows of two sets of one size, so that the sum of the pairs' distances is least.

    The arguments are those of `emd`.

    >>> min_cost_matching([0, 2], [5, 1], metric="sqeuclidean").permutation.tolist()
    [1, 0]
    """
    run = run_options(search, seed, threads, memory, progress)
    settings = _settings(metric, eps, method, max_iterations, run)
    return Matching(**_with_plan(_core.min_cost_matching(*as_pair(A, B, metric), settings)))


def as_pair(A: Any, B: Any, metric: str) -> tuple[Points, Points]:
    ground = _core.ground_metric(metric)
    if hasattr(A, "columns") and hasattr(B, "columns") and ground != "haversine":
        check_same_columns(list(A.columns), list(B.columns), "B", "A")
    return as_points(A, ground, "A"), as_points(B, ground, "B")


def _settings(metric: str, eps: float, method: str, limit: int | None, run: RunOptions) -> Settings:
    return Settings(
        as_name(metric, "metric"),
        as_real(eps, "eps"),
        as_name(method, "method"),
        None if limit is None else as_integer(limit, "max_iterations", 0),
        run,
    )


def _as_masses(masses: ArrayLike | None, name: str) -> Floats | None:
    if masses is None:
        return None
    column = as_points(masses, "euclidean", name)
    if column.shape[1] != 1:
        raise ValueError(f"{name} has shape {column.shape}, but it needs one mass for each row")
    return np.ascontiguousarray(column[:, 0], dtype=np.float64)


def _with_plan(fields: dict[str, Any]) -> dict[str, Any]:
    from scipy.sparse import csr_array

    shape = len(fields["a"]), len(fields["b"])
    starts = fields.pop("sources").searchsorted(np.arange(shape[0] + 1))
    plan = csr_array((fields.pop("amounts"), fields.pop("targets"), starts), shape=shape)
    return {"plan": plan, **fields}
