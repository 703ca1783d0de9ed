"""Summaries of least radius, with quotas and minimum sizes."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from lowdist import _core
from lowdist._arrays import Floats, Integers, as_points, as_row_numbers
from lowdist._groups import Groups, Quotas, as_groups, as_quotas
from lowdist._result import Result, counted
from lowdist._run import (
    DEFAULT_MEMORY,
    Progress,
    RunOptions,
    as_count,
    as_integer,
    as_name,
    as_real,
    run_options,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

DEFAULT_EFFORT = 20_000


class Constraints(NamedTuple):
    groups: Groups
    quotas: list[tuple[int, int]]
    """The least and the most picks of each group, or empty."""
    min_size: int
    required: Integers
    outliers: int


class RadiusWitness(NamedTuple):
    """Weighted rows that no permitted picks could all serve from below the bound."""

    rows: Integers
    weights: Integers
    districts: Integers
    """Empty, or for each row -1 or a district: rows too few for the clusters that need them."""


@dataclass(eq=False, repr=False)
class KCenter(Result):
    """Rows that stand for all the others, with a certificate that `lowdist.verify` re-checks."""

    rows: Integers
    """The picks, ascending."""
    labels: Integers
    """Each row's pick as a position in `rows`, or -1 for an outlier."""
    distances: Floats
    """Each row's distance to its pick, or an outlier's to the nearest."""
    cost: float
    """The radius: the largest of those distances but the outliers'."""
    lower_bound: float
    """No picks that meet the constraints have a smaller radius."""
    ratio: float
    exact: bool
    metric: str
    witness: RadiusWitness
    k: int
    constraints: Constraints
    group_columns: list[Hashable]
    """The columns of a DataFrame that held the groups, and are not coordinates."""

    @property
    def sizes(self) -> Integers:
        """How many rows each pick stands for."""
        return np.bincount(self.labels[self.labels >= 0], minlength=len(self.rows))

    @property
    def group_counts(self) -> dict[Hashable, int]:
        """How many picks each group supplies."""
        names, of_row = self.constraints.groups
        counts = np.bincount(of_row[self.rows], minlength=len(names)).tolist() if names else []
        return dict(zip(names, counts, strict=True))

    def plot(self, X: ArrayLike, ax: "Axes | None" = None) -> "Axes":
        """Draw the picks among the rows, as `lowdist.plots.picks` does. Needs matplotlib."""
        from lowdist import plots

        return plots.picks(self, X, ax)

    def _verify(self, X: ArrayLike, brute: bool, run: RunOptions) -> None:
        points = as_points(without_columns(X, self.group_columns), self.metric)
        _core.verify_k_center(self, points, brute, run)

    def __repr__(self) -> str:
        picks, outliers = len(self.rows), int(np.count_nonzero(self.labels < 0))
        terms = [self.metric]
        terms += ["quotas"] * bool(self.constraints.quotas)
        terms += [f"min_size {self.constraints.min_size}"] * (self.constraints.min_size > 1)
        return (
            f"{counted(picks, 'pick')}{f' of the {self.k:,} allowed' * (picks < self.k)} for "
            f"{counted(len(self.labels) - outliers, 'row')}"
            f"{(', leaving ' + counted(outliers, 'outlier')) * bool(outliers)} "
            f"({', '.join(terms)}) with radius {self.cost:.7g}"
        ) + (
            ", the least possible."
            if self.exact
            else f"; the least possible is at least {self.lower_bound:.7g} "
            f"(ratio {self.ratio:.4g})."
        )


def without_columns(X: Any, names: Sequence[Hashable]) -> Any:
    return X.drop(columns=names, errors="ignore") if names and hasattr(X, "iloc") else X


def _named_columns(X: Any, groups: Any) -> list[Hashable]:
    """The columns of a DataFrame that `groups` names, if it is not a label for each row."""
    names = [groups] if isinstance(groups, str) else groups
    if not hasattr(X, "iloc") or not isinstance(names, list | tuple):
        return []
    if len(names) >= len(X) or not all(isinstance(name, str) for name in names):
        return []
    for name in names:
        if name not in getattr(X, "columns", ()):
            raise ValueError(f"groups names the column {name!r}, which X does not have")
    return list(names)


def k_center(
    X: ArrayLike,
    k: int,
    groups: Any = None,
    quotas: Quotas | None = None,
    min_size: int = 0,
    required: ArrayLike | None = None,
    outliers: int = 0,
    metric: str = "euclidean",
    *,
    effort: int = DEFAULT_EFFORT,
    method: str = "bisection",
    eps: float = 0.05,
    device: str = "cpu",
    seed: int = 0,
    threads: int | None = None,
    memory: int = DEFAULT_MEMORY,
    progress: Progress | None = None,
) -> KCenter:
    """Pick at most `k` rows so that the farthest row is as near as possible to its pick.

    Parameters
    ----------
    groups
        A label for each row, several columns of labels, or names of columns of the DataFrame `X`.
        Without `quotas`, groups are only counted.
    quotas
        "proportional" (at least one pick each), "equal", or a dict from a group to its exact number
        of picks or to `(least, most)`, where either may be None. Groups left out are unlimited.
    min_size
        Each pick is assigned at least this many rows. This is no privacy guarantee: the picks are
        real rows.
    required
        Rows that must be picked, as numbers or a mask. They count toward `k` and the quotas.
    outliers
        Up to this many rows may be left out, with the label -1.
    effort
        Steps of polishing, which lowers the radius and raises the bound. Zero skips it.
    method, eps
        For quotas with a minimum size: "bisection" guarantees the factor 15 (1 + eps), and
        "backbones", which is far slower, 15.

    The other arguments are those of `spanning_tree`. A request that cannot be met raises
    `ValueError` with the remedy.

    Examples
    --------
    >>> k_center([0, 1, 100], 2, groups=["a", "b", "a"], quotas="equal").rows.tolist()
    [1, 2]
    """
    group_columns = _named_columns(X, groups)
    frame: Any = X
    points = as_points(without_columns(X, group_columns), metric)
    k = as_count(k, "k", len(points))
    numbered = as_groups(frame[group_columns] if group_columns else groups, len(points))
    constraints = Constraints(
        numbered,
        [] if quotas is None else as_quotas(quotas, numbered.names, numbered.sizes, k),
        as_count(min_size, "min_size", len(points)),
        as_row_numbers([] if required is None else required, "required", len(points)),
        as_count(outliers, "outliers", len(points)),
    )
    fields, witness = _core.k_center(
        points,
        k,
        constraints,
        as_name(metric, "metric"),
        as_name(method, "method"),
        as_real(eps, "eps"),
        as_integer(effort, "effort"),
        run_options("auto", seed, threads, memory, progress, device),
    )
    return KCenter(
        **fields,
        witness=RadiusWitness(*witness),
        k=k,
        constraints=constraints,
        group_columns=group_columns,
    )
