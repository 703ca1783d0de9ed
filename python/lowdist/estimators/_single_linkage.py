"""Single linkage with the interface of scikit-learn's AgglomerativeClustering."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from lowdist._tree import spanning_tree
from lowdist.estimators._base import Clusterer, labels_below


class SingleLinkage(Clusterer):
    """A faster `sklearn.cluster.AgglomerativeClustering(linkage="single")`.

    Parameters
    ----------
    n_clusters : The number of clusters, or None if `distance_threshold` is given.
    metric : Any of lowdist's metrics. Haversine takes degrees and gives kilometres.
    distance_threshold : Clusters merge below this distance, and not at it.
    eps : As in `lowdist.spanning_tree`. Zero is exact.
    n_jobs : The number of threads. None uses every core.
    linkage, connectivity : Only "single" and None are supported.
    memory, compute_full_tree, compute_distances : Accepted, with no effect. The whole tree and
        its distances are always kept.

    Attributes
    ----------
    labels_, n_clusters_, n_leaves_, n_connected_components_, children_, distances_ :
        As in scikit-learn.
    tree_ : The `lowdist.SpanningTree`, to cut again, plot or verify.
    """

    def __init__(
        self,
        n_clusters: int | None = 2,
        *,
        metric: str = "euclidean",
        memory: object = None,
        connectivity: None = None,
        compute_full_tree: str | bool = "auto",
        linkage: str = "single",
        distance_threshold: float | None = None,
        compute_distances: bool = False,
        eps: float = 0.0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.metric = metric
        self.memory = memory
        self.connectivity = connectivity
        self.compute_full_tree = compute_full_tree
        self.linkage = linkage
        self.distance_threshold = distance_threshold
        self.compute_distances = compute_distances
        self.eps = eps
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: object = None) -> SingleLinkage:
        """Build the tree of the rows of `X` and cut it. `y` is ignored."""
        self._require(linkage="single", connectivity=None)
        if (self.n_clusters is None) == (self.distance_threshold is None):
            raise ValueError(
                "exactly one of n_clusters and distance_threshold must be None, but they are "
                f"{self.n_clusters} and {self.distance_threshold}"
            )
        points = self._validated(X, reset=True, ensure_min_samples=2)
        tree = spanning_tree(points, self.metric, self.eps, threads=self._threads())
        if self.distance_threshold is None:
            self.labels_ = tree.cut(self.n_clusters)
        else:
            self.labels_ = labels_below(tree, self.distance_threshold, "distance_threshold")
        self.tree_ = tree
        self.n_clusters_ = int(self.labels_.max()) + 1
        self.n_leaves_ = tree.n_rows
        self.n_connected_components_ = 1
        self.children_ = tree.linkage()[:, :2].astype(np.intp)
        self.distances_ = tree.weights
        return self
