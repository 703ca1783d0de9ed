"""What a map did to the distances."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

from numpy.typing import ArrayLike

from lowdist import _core
from lowdist._arrays import Floats
from lowdist._result import counted
from lowdist._run import DEFAULT_MEMORY, Progress, as_real, run_options
from lowdist._sparse import as_rows

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(eq=False, repr=False)
class Distortion:
    """A pair's ratio is its distance after the map over its distance before."""

    exact: bool
    """Every pair was checked. Otherwise the true extremes may lie farther out."""
    min_ratio: float
    max_ratio: float
    min_pair: tuple[int, int]
    """The rows with the least ratio, or (-1, -1) if all rows are equal."""
    max_pair: tuple[int, int]
    pairs: int
    """How many pairs of distinct rows were counted: all if `exact`, and else random ones."""
    equal_pairs: int
    """How many were skipped because their rows are equal."""
    eps: float
    outside: int
    """How many of `pairs` have a ratio outside 1 +- `eps`."""
    ratios: Floats
    """Those of 100,000 random pairs, or of all if there are no more, in ascending order."""
    recall: float
    """For 256 random rows, the share of the ten nearest images that are of the ten nearest rows."""
    neighbor_ratios: tuple[float, float]
    """The least and the largest ratio between those rows and their nearest, before or after."""

    @property
    def distortion(self) -> float:
        """The largest ratio over the least, which does not depend on the map's scale."""
        return self.max_ratio / self.min_ratio if self.min_ratio > 0 else math.inf

    @property
    def max_error(self) -> float:
        """The least eps for which every ratio that was seen is within 1 +- eps."""
        return max(1 - self.min_ratio, self.max_ratio - 1)

    @property
    def outside_share(self) -> float:
        return self.outside / max(self.pairs, 1)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw a histogram of the ratios. This needs matplotlib."""
        from lowdist import plots

        return plots.distortion(self, ax)

    def __repr__(self) -> str:
        if self.min_pair[0] < 0:
            return "No two rows that were compared differ."
        scope = "All distances" if self.exact else "The sampled distances"
        pairs = counted(self.pairs, "pair" if self.exact else "random pair")
        return (
            f"{scope} are {self.min_ratio:.4g} to {self.max_ratio:.4g} times what they were, "
            f"{self.outside:,} of {pairs} changed by more than {100 * self.eps:g}%, "
            f"and {self.recall:.0%} of the ten nearest neighbours are kept."
        )


def distortion(
    X: ArrayLike,
    Y: ArrayLike,
    eps: float = 0.1,
    *,
    all_pairs: bool | None = None,
    seed: int = 0,
    threads: int | None = None,
    memory: int = DEFAULT_MEMORY,
    progress: Progress | None = None,
) -> Distortion:
    """Compare the Euclidean distances among the rows of `X` with those among their images `Y`.

    `Y` may come from any method, and either may be a SciPy sparse matrix. By default all pairs are
    checked up to 20,000 rows, and a sample above that.

    >>> distortion([[0, 0], [3, 4], [3, 0]], [0, 3, 3]).min_pair
    (1, 2)
    """
    eps = as_real(eps, "eps")
    fields = _core.distortion(
        as_rows(X),
        as_rows(Y, "Y"),
        eps,
        None if all_pairs is None else bool(all_pairs),
        run_options("auto", seed, threads, memory, progress),
    )
    return Distortion(eps=eps, **fields)
