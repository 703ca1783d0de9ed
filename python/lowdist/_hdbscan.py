"""HDBSCAN on the exact tree."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lowdist import _core
from lowdist._arrays import Floats, Integers, Points, as_points
from lowdist._knn import check_same_columns
from lowdist._result import Result
from lowdist._run import (
    DEFAULT_MEMORY,
    Progress,
    RunOptions,
    as_integer,
    as_name,
    as_real,
    run_options,
)
from lowdist._tree import SpanningTree, as_method

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Selection(NamedTuple):
    """The options of `hdbscan` that `Hdbscan.recut` can change."""

    min_cluster_size: int
    cluster_selection_method: str
    allow_single_cluster: bool
    cluster_selection_epsilon: float
    max_cluster_size: int | None


@dataclass(eq=False)
class CondensedTree:
    """The life of every cluster as the height falls. The root is 0; parents precede children."""

    parents: NDArray[np.int32]
    """Each cluster's parent, or -1."""
    sizes: Integers
    """Its number of rows at birth."""
    births: Floats
    """The height at which its parent split. The root's is infinite."""
    deaths: Floats
    """The height at which it splits, or its last rows leave."""
    stabilities: Floats
    """The sum over its rows of `unit / height` at leaving, less that at birth."""
    unit: float
    """1, unless the heights are so extreme that their inverses would be out of range."""
    row_clusters: NDArray[np.int32]
    """The last cluster that each row belongs to."""
    row_heights: Floats
    """The height at which the row leaves it."""


@dataclass(eq=False, repr=False)
class Hdbscan(Result):
    """Density-based clusters, with the tree that they come from and its certificate."""

    labels: Integers
    """Each row's cluster, numbered from 0 in order of first appearance, or -1 for noise."""
    probabilities: Floats
    """How firmly each row belongs to its cluster, from 0 to 1. Zero for noise."""
    outlier_scores: Floats
    """GLOSH: 0 for the densest rows of a cluster, and near 1 for rows far sparser than those."""
    selected: NDArray[np.int32]
    """For each label, its cluster in `condensed_tree`."""
    condensed_tree: CondensedTree
    tree: SpanningTree
    """The minimum spanning tree under mutual reachability."""
    selection: Selection
    points: Points
    """The rows that were clustered, for `predict` and `plot`."""
    columns: list[object] | None
    """Their names, if they came from a DataFrame."""

    @property
    def n_clusters(self) -> int:
        return len(self.selected)

    @property
    def cost(self) -> float:
        return self.tree.cost

    @property
    def lower_bound(self) -> float:
        return self.tree.lower_bound

    @property
    def ratio(self) -> float:
        return self.tree.ratio

    @property
    def exact(self) -> bool:
        return self.tree.exact

    def recut(self, min_cluster_size: int | None = None, **options: Any) -> Hdbscan:
        """Return other clusters from the same tree, without searching again.

        `options` are `cluster_selection_method`, `allow_single_cluster`,
        `cluster_selection_epsilon` and `max_cluster_size`. Whatever is not given stays as it is,
        and so does `min_samples`, which is part of the tree.
        """
        for name in options.keys() - Selection._fields:
            raise ValueError(f"recut can change {', '.join(Selection._fields)}, but not {name}")
        if min_cluster_size is not None:
            options["min_cluster_size"] = min_cluster_size
        selection = _checked(self.selection._replace(**options))
        fields = _core.density_clusters(self.tree.edges, self.tree.weights, selection)
        return _result(fields, self.tree, selection, self.points, self.columns)

    def predict(self, queries: ArrayLike, **run: Any) -> Integers:
        """Label new rows, with -1 for noise. The arguments are those of `membership`."""
        return self.membership(queries, **run)[0]

    def membership(
        self,
        queries: ArrayLike,
        *,
        search: str = "auto",
        seed: int = 0,
        threads: int | None = None,
        memory: int = DEFAULT_MEMORY,
        progress: Progress | None = None,
    ) -> tuple[Integers, Floats]:
        """Return the labels and probabilities of new rows, and leave the clusters as they are.

        A query joins the cluster that it reaches at the lowest height through one of its
        2 * `min_samples` nearest rows, if that is below the cluster's birth. A query equal to a
        clustered row gets that row's label. The options are those of `spanning_tree`.
        """
        if self.columns is not None and hasattr(queries, "columns"):
            check_same_columns(self.columns, list(queries.columns))
        run = run_options(search, seed, threads, memory, progress)
        return _core.predict_hdbscan(
            self, self.points, as_points(queries, self.tree.metric, "queries"), run
        )

    def plot(self, ax: Axes | None = None, *, kind: str = "condensed_tree") -> Axes:
        """Draw the "condensed_tree", or a "scatter" of the rows. Needs matplotlib."""
        from lowdist import plots

        if kind == "condensed_tree":
            return plots.condensed_tree(self, ax)
        if kind == "scatter":
            metric = self.tree.metric
            return plots.scatter(self.points, self.labels, ax, metric=metric, columns=self.columns)
        raise ValueError(f'kind must be "condensed_tree" or "scatter", but it is {kind!r}')

    def _verify(self, X: ArrayLike, brute: bool, run: RunOptions) -> None:
        _core.verify_hdbscan(self, as_points(X, self.tree.metric), brute, run)

    def __repr__(self) -> str:
        noise = int(np.count_nonzero(self.labels < 0))
        tree = repr(self.tree).removeprefix("A ")
        return (
            f"HDBSCAN found {self.n_clusters:,} cluster{'s' * (self.n_clusters != 1)} and "
            f"{noise:,} noise row{'s' * (noise != 1)} on the {tree[0].lower()}{tree[1:]}"
        )


def hdbscan(
    X: ArrayLike,
    min_cluster_size: int = 5,
    min_samples: int | None = None,
    metric: str = "euclidean",
    *,
    cluster_selection_method: str = "eom",
    allow_single_cluster: bool = False,
    cluster_selection_epsilon: float = 0.0,
    max_cluster_size: int | None = None,
    copy: bool = True,
    method: str = "exact",
    exact_above: float | None = None,
    search: str = "auto",
    device: str = "cpu",
    seed: int = 0,
    threads: int | None = None,
    memory: int = DEFAULT_MEMORY,
    progress: Progress | None = None,
) -> Hdbscan:
    """Find clusters of any shape and density in the rows of `X`, and mark the rest as noise.

    The tree is exact by default, and edges of equal height are cut together, so the clusters and
    scores do not depend on the order of the rows.

    Parameters
    ----------
    min_cluster_size
        The fewest rows that count as a cluster.
    min_samples
        Density is measured by this many nearest rows, counting the row itself as scikit-learn
        does. More gives smoother clusters and more noise. The default is `min_cluster_size`.
    cluster_selection_method
        "eom" chooses the most stable clusters, and "leaf" the finest.
    allow_single_cluster
        Lets the answer be one cluster.
    cluster_selection_epsilon
        Clusters are not split at distances below this.
    max_cluster_size
        "eom" passes over larger clusters.
    copy
        The result keeps the rows for `predict` and `plot`. With False it shares the memory of `X`,
        which must then stay unchanged.
    X, metric, method, exact_above, search, device, seed, threads, memory, progress
        As in `spanning_tree`.

    Examples
    --------
    >>> hdbscan([0, 1, 2, 5, 8, 9, 10], min_cluster_size=3, min_samples=2).labels.tolist()
    [0, 0, 0, -1, 1, 1, 1]
    """
    points = as_points(X, metric)
    selection = _checked(
        Selection(
            min_cluster_size,
            cluster_selection_method,
            allow_single_cluster,
            cluster_selection_epsilon,
            max_cluster_size,
        )
    )
    tree, fields = _core.hdbscan(
        points,
        selection,
        None if min_samples is None else as_integer(min_samples, "min_samples"),
        as_name(metric, "metric"),
        as_method(method, exact_above),
        run_options(search, seed, threads, memory, progress, device),
    )
    if copy:
        points = points.copy()
    columns = list(X.columns) if hasattr(X, "columns") else None
    return _result(fields, SpanningTree(**tree), selection, points, columns)


def _checked(selection: Selection) -> Selection:
    """Check the types. The core checks the values."""
    min_size, method, single, epsilon, max_size = selection
    return Selection(
        as_integer(min_size, "min_cluster_size"),
        as_name(method, "cluster_selection_method"),
        bool(single),
        as_real(epsilon, "cluster_selection_epsilon"),
        None if max_size is None else as_integer(max_size, "max_cluster_size"),
    )


def _result(
    fields: dict[str, Any],
    tree: SpanningTree,
    selection: Selection,
    points: Points,
    columns: list[object] | None,
) -> Hdbscan:
    fields["condensed_tree"] = CondensedTree(**fields["condensed_tree"])
    return Hdbscan(**fields, tree=tree, selection=selection, points=points, columns=columns)
