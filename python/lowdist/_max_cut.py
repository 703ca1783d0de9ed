"""The split of the rows in two that puts most distance between the sides."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from lowdist import _core
from lowdist._arrays import Floats, Integers, as_points
from lowdist._result import Result, counted
from lowdist._run import DEFAULT_MEMORY, Progress, RunOptions, run_options


@dataclass(eq=False, repr=False)
class MaxCut(Result):
    """A cut with its certificate. `lowdist.verify` re-checks every field."""

    labels: Integers
    """0 or 1 for each row. The first row has 0."""
    value: float
    """The sum of the distances between the two sides."""
    upper_bound: float
    """No cut has a larger value."""
    ratio: float
    """The bound over the value, or 1 if both are 0."""
    exact: bool
    """Whether the cut is proved largest."""
    batches: Integers
    """With `diagonal`, the witness of the bound. Both are empty if it needs none."""
    diagonal: Floats

    def __repr__(self) -> str:
        ones = int(self.labels.sum())
        quality = (
            "the largest possible"
            if self.exact
            else f"and no cut passes {self.upper_bound:.6g} (ratio {self.ratio:.6g})"
        )
        return (
            f"A cut of {counted(len(self.labels), 'row')} into {len(self.labels) - ones:,} and "
            f"{ones:,} with value {self.value:.6g}, {quality}."
        )

    def _verify(self, X: ArrayLike, brute: bool, run: RunOptions) -> None:
        _core.verify_cut(self, as_points(X, "euclidean"), brute, run)


def max_cut(
    X: ArrayLike,
    *,
    bound: bool = True,
    seed: int = 0,
    threads: int | None = None,
    memory: int = DEFAULT_MEMORY,
    progress: Progress | None = None,
) -> MaxCut:
    """Split the rows in two so that the Euclidean distances across the split have a large sum.

    The result has a proved upper bound on every cut, and is exact up to 20 rows. Time is quadratic
    and memory is linear. `bound=False` is far quicker: the cut is a little smaller, and the bound
    is the sum over all pairs. The other arguments are those of `spanning_tree`.

    >>> max_cut([0, 0, 0, 10])
    A cut of 4 rows into 3 and 1 with value 30, the largest possible.
    """
    run = run_options("auto", seed, threads, memory, progress)
    return MaxCut(**_core.max_cut(as_points(X, "euclidean"), bool(bound), run))


def cut_value(
    X: ArrayLike, labels: ArrayLike, *, threads: int | None = None, progress: Progress | None = None
) -> float:
    """Return the sum of the distances between rows labelled 0 and rows labelled 1.

    >>> cut_value([0, 0, 0, 10], [0, 0, 1, 1])
    20.0
    """
    sides = np.asarray(labels)
    if sides.ndim != 1 or sides.dtype.kind not in "biu":
        raise ValueError(
            f"labels must be a flat array of whole numbers, but it has shape {sides.shape} "
            f"and holds {sides.dtype.name} values"
        )
    run = run_options("auto", 0, threads, DEFAULT_MEMORY, progress)
    return _core.cut_value(as_points(X, "euclidean"), np.ascontiguousarray(sides, np.int64), run)
