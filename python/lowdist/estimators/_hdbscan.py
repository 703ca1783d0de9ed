"""HDBSCAN with the interface of scikit-learn's."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.metrics import pairwise_distances_chunked
from sklearn.utils.validation import check_is_fitted

from lowdist._hdbscan import hdbscan
from lowdist._knn import check_same_columns
from lowdist.estimators._base import Clusterer, labels_below

_CENTERS = (None, "centroid", "medoid", "both")


class HDBSCAN(Clusterer):
    """A faster `sklearn.cluster.HDBSCAN` that also labels new rows.

    Parameters
    ----------
    min_cluster_size, min_samples, cluster_selection_epsilon, max_cluster_size,
    cluster_selection_method, allow_single_cluster : As in scikit-learn and `lowdist.hdbscan`.
    metric : Any of lowdist's metrics. Haversine takes degrees and gives kilometres.
    n_jobs : The number of threads. None uses every core.
    store_centers : None, "centroid", "medoid" or "both". Medoids take time quadratic in the
        size of a cluster.
    copy : Keep a copy of `X` for `predict`, and not a reference. `X` is never written to.
    alpha, metric_params : Only 1 and None are supported.
    algorithm, leaf_size : Accepted, with no effect. The search is chosen automatically.

    Attributes
    ----------
    labels_, probabilities_, centroids_, medoids_ : As in scikit-learn.
    outlier_scores_ : GLOSH scores, from 0 to 1.
    result_ : The `lowdist.Hdbscan`, to cut again, plot or verify.
    """

    def __init__(
        self,
        min_cluster_size: int = 5,
        min_samples: int | None = None,
        cluster_selection_epsilon: float = 0.0,
        max_cluster_size: int | None = None,
        metric: str = "euclidean",
        metric_params: None = None,
        alpha: float = 1.0,
        algorithm: str = "auto",
        leaf_size: int = 40,
        n_jobs: int | None = None,
        cluster_selection_method: str = "eom",
        allow_single_cluster: bool = False,
        store_centers: str | None = None,
        copy: bool = True,
    ) -> None:
        self.min_cluster_size = min_cluster_size
        self.min_samples = min_samples
        self.cluster_selection_epsilon = cluster_selection_epsilon
        self.max_cluster_size = max_cluster_size
        self.metric = metric
        self.metric_params = metric_params
        self.alpha = alpha
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.n_jobs = n_jobs
        self.cluster_selection_method = cluster_selection_method
        self.allow_single_cluster = allow_single_cluster
        self.store_centers = store_centers
        self.copy = copy

    def fit(self, X: ArrayLike, y: object = None) -> HDBSCAN:
        """Cluster the rows of `X`. `y` is ignored."""
        self._require(alpha=1.0, metric_params=None)
        if self.store_centers not in _CENTERS:
            raise ValueError(
                f"store_centers must be one of {_CENTERS}, but it is {self.store_centers!r}"
            )
        points = self._validated(X, reset=True, ensure_min_samples=2)
        self.result_ = hdbscan(
            points,
            self.min_cluster_size,
            self.min_samples,
            self.metric,
            cluster_selection_method=self.cluster_selection_method,
            allow_single_cluster=self.allow_single_cluster,
            cluster_selection_epsilon=self.cluster_selection_epsilon,
            max_cluster_size=self.max_cluster_size,
            copy=self.copy,
            threads=self._threads(),
        )
        self.labels_ = self.result_.labels
        self.probabilities_ = self.result_.probabilities
        self.outlier_scores_ = self.result_.outlier_scores
        if self.store_centers is not None:
            self._store_centers(points)
        return self

    def predict(self, X: ArrayLike) -> NDArray[np.int64]:
        """Label new rows, with -1 for noise. See `lowdist.Hdbscan.predict`."""
        check_is_fitted(self)
        if hasattr(self, "feature_names_in_") and hasattr(X, "columns"):
            check_same_columns(list(self.feature_names_in_), list(X.columns))
        return self.result_.predict(self._validated(X, reset=False), threads=self._threads())

    def dbscan_clustering(
        self, cut_distance: float, min_cluster_size: int = 5
    ) -> NDArray[np.int64]:
        """DBSCAN's labels without border points: the large enough groups below `cut_distance`."""
        check_is_fitted(self)
        groups = labels_below(self.result_.tree, cut_distance, "cut_distance")
        large = np.bincount(groups) >= min_cluster_size
        return np.where(large, np.cumsum(large) - 1, -1)[groups]

    def _store_centers(self, points: NDArray[Any]) -> None:
        order = np.argsort(self.labels_, kind="stable")
        starts = np.searchsorted(self.labels_[order], range(self.result_.n_clusters))
        clusters = [
            (points[rows], self.probabilities_[rows]) for rows in np.split(order, starts)[1:]
        ]
        shape = (len(clusters), points.shape[1])
        if self.store_centers in ("centroid", "both"):
            means = [np.average(rows, axis=0, weights=weights) for rows, weights in clusters]
            self.centroids_ = np.reshape(means, shape)
        if self.store_centers in ("medoid", "both"):
            medoids = [
                _medoid(rows, weights, self.result_.tree.metric) for rows, weights in clusters
            ]
            self.medoids_ = np.reshape(medoids, shape)


def _medoid(rows: NDArray[Any], weights: NDArray[np.float64], metric: str) -> Any:
    """The row with the least weighted distance to the others."""
    coordinates = rows.astype(np.float64)
    if metric == "haversine":
        coordinates = np.radians(coordinates)
    elif metric == "euclidean":
        coordinates -= coordinates[0]  # scikit-learn's distances cancel far from the origin.
    costs = pairwise_distances_chunked(
        coordinates, metric=metric, reduce_func=lambda block, _: block @ weights, working_memory=64
    )
    return rows[np.concatenate(list(costs)).argmin()]
