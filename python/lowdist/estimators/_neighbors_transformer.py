"""The sparse neighbour graph, with the interface of scikit-learn's KNeighborsTransformer."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn import get_config
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from lowdist import _core
from lowdist._index import Index
from lowdist._run import as_integer, as_name
from lowdist.estimators._base import Estimator


class KNeighborsTransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator):  # type: ignore[misc]
    """A faster `sklearn.neighbors.KNeighborsTransformer`, for `metric="precomputed"` estimators.

    Each row of the CSR matrix that it gives lists the nearest fitted rows, nearest first. Zero
    distances are stored.

    Parameters
    ----------
    mode : "distance" lists `n_neighbors + 1` rows, since a fitted row finds itself.
        "connectivity" lists `n_neighbors`, with ones in place of distances.
    n_neighbors : The number of neighbours.
    metric : Any of lowdist's metrics. Haversine takes degrees and gives kilometres.
    recall : As in `lowdist.Index.search`. One is exact.
    n_jobs : The number of threads. None uses every core.
    p, metric_params : Only 2 and None are supported.
    algorithm, leaf_size : Accepted, with no effect.

    Attributes
    ----------
    n_samples_fit_, effective_metric_ : As in scikit-learn.
    index_ : The `lowdist.Index` of the fitted rows.
    """

    def __init__(
        self,
        *,
        mode: str = "distance",
        n_neighbors: int = 5,
        algorithm: str = "auto",
        leaf_size: int = 30,
        metric: str = "euclidean",
        p: int = 2,
        metric_params: None = None,
        recall: float = 1.0,
        n_jobs: int | None = None,
    ) -> None:
        self.mode = mode
        self.n_neighbors = n_neighbors
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.metric = metric
        self.p = p
        self.metric_params = metric_params
        self.recall = recall
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: object = None) -> KNeighborsTransformer:
        """Index the rows of `X`. `y` is ignored."""
        self._require(p=2, metric_params=None)
        self._listed()
        metric = _core.metric_name(as_name(self.metric, "metric"))
        self.index_ = Index(self._validated(X, reset=True), metric, threads=self._threads())
        self.effective_metric_ = metric
        self.n_samples_fit_ = self._n_features_out = len(self.index_)
        return self

    def transform(self, X: ArrayLike) -> Any:
        """Return the graph from each row of `X` to the fitted rows."""
        check_is_fitted(self)
        queries, k = self._validated(X, reset=False), self._listed()
        if k > self.n_samples_fit_:
            raise ValueError(
                f"n_neighbors={self.n_neighbors} in {self.mode} mode needs {k} fitted rows, but "
                f"n_samples_fit = {self.n_samples_fit_}"
            )
        distances, rows = self.index_.search(queries, k, self.recall, threads=self._threads())
        values = distances.ravel() if self.mode == "distance" else np.ones(rows.size)
        arrays = get_config().get("sparse_interface") == "sparray"
        return (sparse.csr_array if arrays else sparse.csr_matrix)(
            (values, rows.ravel(), np.arange(0, rows.size + 1, k)),
            shape=(len(rows), self.n_samples_fit_),
        )

    def _listed(self) -> int:
        if self.mode not in ("distance", "connectivity"):
            raise ValueError(f'mode must be "distance" or "connectivity", but it is {self.mode!r}')
        return as_integer(self.n_neighbors, "n_neighbors", 1, 2**31) + (self.mode == "distance")
