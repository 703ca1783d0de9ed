"""Minimum spanning trees and single-linkage clustering."""

import warnings
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from numpy.typing import ArrayLike

from lowdist import _core
from lowdist._arrays import Floats, Integers, as_points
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


class TiedCutWarning(UserWarning):
    """A cut fell between merges of equal height, so other clusterings are as good."""


def check_cut(n_clusters: int | None, distance: float | None) -> None:
    if (n_clusters is None) == (distance is None):
        raise ValueError("cut needs either n_clusters or distance, and not both")


def tied_cut(clusters: int, height: float) -> TiedCutWarning:
    return TiedCutWarning(
        f"the cut into {clusters} clusters is tied: several merges have height {height:g}, "
        "and those of the lowest rows were made"
    )


def describe_tree(tree: Any, exact_above: float = 0.0) -> str:
    rows = counted(tree.n_rows, "row")
    samples = "" if tree.min_samples == 1 else f", min_samples {tree.min_samples}"
    what = f"spanning tree of {rows} ({tree.metric}{samples}) with weight {tree.cost:.10g}"
    if tree.exact:
        return f"Exact minimum {what}."
    if exact_above > 0:
        proved = counted(int((tree.weights > exact_above).sum()), "merge")
        return f"A {what}, exact above the height {exact_above:.7g} ({proved})."
    return (
        f"A {what}; the minimum is at least {tree.lower_bound:.10g}, "
        f"and every merge is within {tree.ratio:.4g} times its exact height."
    )


class Method(NamedTuple):
    name: str
    exact_above: float | None


def as_method(name: str, exact_above: float | None) -> Method:
    height = None if exact_above is None else as_real(exact_above, "exact_above")
    return Method(as_name(name, "method"), height)


@dataclass(eq=False, repr=False)
class SpanningTree(Result):
    """A spanning tree with its certificate. `lowdist.verify` re-checks every field."""

    edges: Integers
    """Pairs of rows, the lower first, in the order of `weights`."""
    weights: Floats
    """The edges' lengths, ascending: the merge heights of single linkage."""
    lower_weights: Floats
    """The i-th height of the minimum tree is at least the i-th of these."""
    core_distances: Floats | None
    """Each row's core distance, or None if `min_samples` is 1."""
    cost: float
    """The sum of the weights."""
    lower_bound: float
    """No spanning tree costs less."""
    ratio: float
    """The largest weight over its lower weight."""
    exact: bool
    """Whether the tree is proved minimal."""
    metric: str
    eps: float
    min_samples: int
    exact_above: float = 0.0
    """Above 0 only for `method="graph"`. Every cut at this height or more is exact. Heights and
    core distances up to it are upper bounds, and their lower weights are 0."""

    @property
    def n_rows(self) -> int:
        return len(self.edges) + 1

    def linkage(self) -> Floats:
        """Return SciPy's linkage matrix."""
        return _core.linkage(self.edges, self.weights)

    def cut(self, n_clusters: int | None = None, *, distance: float | None = None) -> Integers:
        """Return a cluster label for each row, numbered from 0 in order of first appearance.

        Give `n_clusters` for exactly that many, or `distance` to make every merge up to and
        including that height. `TiedCutWarning` tells when equal heights left a choice.
        """
        check_cut(n_clusters, distance)
        if distance is not None:
            return _core.cut_at(self.edges, self.weights, as_real(distance, "distance"))[0]
        count = as_count(n_clusters, "n_clusters", self.n_rows)
        labels, tied = _core.cut_into(self.edges, self.weights, count)
        if tied:
            warnings.warn(tied_cut(count, self.weights[self.n_rows - count]), stacklevel=2)
        return labels

    def plot(
        self, ax: "Axes | None" = None, *, labels: ArrayLike | None = None, max_leaves: int = 40
    ) -> "Axes":
        """Draw the dendrogram, as `lowdist.plots.dendrogram` does. Needs matplotlib."""
        from lowdist import plots

        return plots.dendrogram(self, ax, labels=labels, max_leaves=max_leaves)

    def _verify(self, X: ArrayLike, brute: bool, run: RunOptions) -> None:
        _core.verify_tree(self, as_points(X, self.metric), brute, run)

    def __repr__(self) -> str:
        return describe_tree(self, self.exact_above)


def spanning_tree(
    X: ArrayLike,
    metric: str = "euclidean",
    eps: float = 0,
    min_samples: int = 1,
    *,
    method: str = "exact",
    exact_above: float | None = None,
    search: str = "auto",
    device: str = "cpu",
    seed: int = 0,
    threads: int | None = None,
    memory: int = DEFAULT_MEMORY,
    progress: Progress | None = None,
) -> SpanningTree:
    """Connect the rows of `X` by a minimum spanning tree, in linear memory.

    Parameters
    ----------
    X
        One point in each row: any real array-like or DataFrame. A flat array is one column.
    metric
        "euclidean", "manhattan", "chebyshev", "cosine", "hamming" or "haversine" (latitude and
        longitude in degrees, giving kilometres), or an alias from SciPy or scikit-learn.
    eps
        Lets every pair of rows merge at up to 1 + eps times its distance, where that is faster.
    min_samples
        Above 1, distances are HDBSCAN's mutual reachability. The count includes the row itself.
    method, exact_above
        "graph" is for very many embeddings. It joins an approximate neighbour graph, and makes the
        tree exact above the height `exact_above`; by default, as low as is cheap.
    search
        "tree" or "screen" overrides the automatic choice of how neighbours are found.
    device
        "cuda" searches on the current NVIDIA GPU, and gives the same exact answer.
    seed, threads, memory
        They affect the speed of an exact tree, never its edges. `threads` defaults to every core,
        and `memory` caps the workspace in bytes.
    progress
        Called with the stage's name and the fraction done. An exception from it stops the call.

    Examples
    --------
    >>> tree = spanning_tree([[0, 0], [3, 4], [3, 16]])
    >>> tree.weights.tolist(), tree.cut(2).tolist()
    ([5.0, 12.0], [0, 0, 1])
    """
    points = as_points(X, metric)
    fields = _core.spanning_tree(
        points,
        as_name(metric, "metric"),
        as_real(eps, "eps"),
        as_count(min_samples, "min_samples", len(points)),
        as_method(method, exact_above),
        run_options(search, seed, threads, memory, progress, device),
    )
    return SpanningTree(**fields)


def linkage(
    X: ArrayLike,
    metric: str = "euclidean",
    eps: float = 0,
    min_samples: int = 1,
    *,
    search: str = "auto",
    device: str = "cpu",
    seed: int = 0,
    threads: int | None = None,
    memory: int = DEFAULT_MEMORY,
    progress: Progress | None = None,
) -> Floats:
    """Return SciPy's linkage matrix for single linkage. The arguments are `spanning_tree`'s.

    Unlike in SciPy, a flat `X` is one column of points, not a list of distances.
    """
    return spanning_tree(
        X,
        metric,
        eps,
        min_samples,
        search=search,
        device=device,
        seed=seed,
        threads=threads,
        memory=memory,
        progress=progress,
    ).linkage()
