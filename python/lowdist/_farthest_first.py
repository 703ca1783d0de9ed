"""The farthest-first traversal."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lowdist import _core
from lowdist._arrays import Floats, Integers, Points, as_points, as_row_numbers, is_on_gpu
from lowdist._result import Result, counted
from lowdist._run import DEFAULT_MEMORY, Progress, RunOptions, as_count, as_name, run_options


@dataclass(eq=False, repr=False)
class FarthestFirst(Result):
    """Rows in farthest-first order, with the radius that each prefix leaves."""

    rows: Integers
    """The picks in order."""
    radii: Floats
    """No row is farther than `radii[i]` from the first i + 1 picks, and the next pick is that far.
    A starting set is one step: each of its rows has the radius of the whole set."""
    start_count: int
    cost: float
    """The last radius."""
    lower_bound: float
    """No k rows have a smaller radius; with a starting set, no k rows that include it."""
    ratio: float
    exact: bool
    """Whether the radius is proved least. The sequence itself is always exact."""
    metric: str
    _points: Points = field(kw_only=True)
    _fingerprint: int = field(kw_only=True)
    _run: RunOptions = field(kw_only=True)

    @property
    def labels(self) -> Integers:
        """Each row's nearest pick, as a position in `rows`. It is computed on first use."""
        return self._nearest[0]

    @property
    def distances(self) -> Floats:
        """Each row's distance to that pick."""
        return self._nearest[1]

    @cached_property
    def _nearest(self) -> tuple[Integers, Floats]:
        if _fingerprint(self._points, self._run) != self._fingerprint:
            raise ValueError(
                "X has changed since farthest_first ran. Read labels before changing it, "
                "or pass a copy"
            )
        return _core.nearest_picks(self._points, self.rows, self.metric, self._run)

    def _verify(self, X: ArrayLike, brute: bool, run: RunOptions) -> None:
        points = as_points(X, self.metric)
        _core.verify_farthest_first(self, points, brute, run)
        if "_nearest" in vars(self):
            nearest = _core.nearest_picks(points, self.rows, self.metric, run)
            if not all(map(np.array_equal, self._nearest, nearest)):
                raise ValueError("the labels and distances are not those of the nearest picks")

    def __repr__(self) -> str:
        return (
            f"Farthest-first order of {counted(len(self.rows), 'row')} ({self.metric}) with radius "
            f"{self.cost:.7g}; the least possible is at least {self.lower_bound:.7g}."
        )


def farthest_first(
    X: ArrayLike,
    k: int,
    start: int | ArrayLike = 0,
    metric: str = "euclidean",
    *,
    device: str = "cpu",
    seed: int = 0,
    threads: int | None = None,
    memory: int = DEFAULT_MEMORY,
    progress: Progress | None = None,
) -> FarthestFirst:
    """Pick `k` rows, each the farthest from those before it. Ties go to the lowest row.

    `start` is the first row, or several rows, which count toward `k`. The other arguments are
    those of `spanning_tree`.

    >>> farthest_first([0, 1, 4, 10], 3).rows.tolist()
    [0, 3, 2]
    """
    stays_on_gpu = device == "cuda" and is_on_gpu(X) and _core.is_plain_gpu_matrix(X)
    points: Any = X if stays_on_gpu else as_points(X, metric)
    run = run_options("auto", seed, threads, memory, progress, device)
    fields = _core.farthest_first(
        points,
        as_count(k, "k", len(points)),
        as_row_numbers(start, "start", len(points)),
        as_name(metric, "metric"),
        run,
    )
    kept = run._replace(progress=None)
    if stays_on_gpu:  # Labelling now is cheap there, and lets the result hold no GPU memory.
        result = FarthestFirst(**fields, _points=np.empty((0, 0)), _fingerprint=0, _run=kept)
        result._nearest = _core.nearest_picks(points, result.rows, metric, run)
        return result
    return FarthestFirst(
        **fields, _points=points, _fingerprint=_fingerprint(points, kept), _run=kept
    )


def _fingerprint(points: Points, run: RunOptions) -> int:
    return _core.fingerprint(points, run._replace(device="cpu"))
