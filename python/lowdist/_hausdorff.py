"""Exact Hausdorff distance."""

from dataclasses import dataclass
from typing import Any

from numpy.typing import ArrayLike

from lowdist import _core
from lowdist._arrays import as_points
from lowdist._knn import check_same_columns
from lowdist._result import PairResult
from lowdist._run import DEFAULT_MEMORY, Progress, RunOptions, as_name, as_real, run_options


@dataclass(frozen=True)
class HausdorffPair(PairResult):
    """A Hausdorff distance, and the two rows that attain it."""

    distance: float
    #: A row of A and a row of B.
    rows: tuple[int, int]
    #: "A" or "B": the set whose row is far from the other set. The other row is its nearest.
    source: str
    #: Between the two rows. It is above `distance` only if a percentile falls between two ranks.
    pair_distance: float
    metric: str
    directed: bool
    percentile: float

    def __str__(self) -> str:
        far, near = (f"row {row} of {name}" for row, name in zip(self.rows, "AB", strict=True))
        if self.source == "B":
            far, near = near, far
        kind = "Directed Hausdorff" if self.directed else "Hausdorff"
        rank = "" if self.percentile == 100 else f" at percentile {self.percentile:g}"
        return (
            f"{kind} distance {self.distance:.6g}{rank}, exact: "
            f"{far} is {self.pair_distance:.6g} from its nearest, {near}."
        )

    def _verify(self, X: Any, Y: Any, brute: bool, run: RunOptions) -> None:
        a, b = as_points(X, self.metric, "A"), as_points(Y, self.metric, "B")
        _core.verify_hausdorff(self, a, b, brute, run)


def hausdorff_pair(
    A: ArrayLike,
    B: ArrayLike,
    metric: str = "euclidean",
    *,
    directed: bool = False,
    percentile: float = 100,
    search: str = "auto",
    seed: int = 0,
    threads: int | None = None,
    memory: int = DEFAULT_MEMORY,
    progress: Progress | None = None,
) -> HausdorffPair:
    """Like `hausdorff`, with the rows that attain the distance. `verify` can check the result.

    >>> hausdorff_pair([0, 1], [0, 3]).rows
    (1, 1)
    """
    metric = _core.metric_name(as_name(metric, "metric"))
    if hasattr(A, "columns") and hasattr(B, "columns") and metric != "haversine":
        check_same_columns(list(A.columns), list(B.columns), "B", "A")
    request = metric, bool(directed), as_real(percentile, "percentile")
    run = run_options(search, seed, threads, memory, progress)
    found = _core.hausdorff(as_points(A, metric, "A"), as_points(B, metric, "B"), *request, run)
    return HausdorffPair(*found, *request)


def hausdorff(
    A: ArrayLike,
    B: ArrayLike,
    metric: str = "euclidean",
    *,
    directed: bool = False,
    percentile: float = 100,
    search: str = "auto",
    seed: int = 0,
    threads: int | None = None,
    memory: int = DEFAULT_MEMORY,
    progress: Progress | None = None,
) -> float:
    """Return the largest distance from a row of either set to its nearest row in the other.

    With `directed=True` only the rows of `A` count. `percentile=95` takes `numpy.percentile` of
    each direction's distances in place of their maximum, and then the larger of the two. The answer
    is exact. The other arguments are those of `spanning_tree`.

    >>> hausdorff([0, 1], [0, 3]), hausdorff([0, 1], [0, 3], directed=True)
    (2.0, 1.0)
    """
    return hausdorff_pair(
        A, B, metric, directed=directed, percentile=percentile,
        search=search, seed=seed, threads=threads, memory=memory, progress=progress,
    ).distance  # fmt: skip
