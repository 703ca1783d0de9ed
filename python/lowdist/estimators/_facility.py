"""k-median and facility location with scikit-learn's interface."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from lowdist._arrays import Floats, Integers
from lowdist._facility import Facilities, as_amounts, facility_location, k_median
from lowdist._knn import knn
from lowdist.estimators._base import Clusterer, seed_from


class _Siting(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Clusterer):  # type: ignore[misc]
    sites: str | ArrayLike | None
    existing: ArrayLike | None
    eps: float
    random_state: Any

    def _solve(self, points: ArrayLike, **options: Any) -> Facilities:
        raise NotImplementedError

    def fit(
        self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None
    ) -> _Siting:
        """Place the centres for the rows of `X`. `y` is ignored."""
        points = self._validated(X, reset=True)
        self.result_ = self._solve(
            X if hasattr(X, "iloc") else points,  # Names match the columns of the sites.
            weights=sample_weight,
            sites=self.sites,
            existing=self.existing,
            metric=self.metric,
            eps=self.eps,
            seed=seed_from(self.random_state),
            threads=self._threads(),
        )
        self.cluster_centers_ = self.result_.centers
        self.center_indices_ = self.result_.rows
        self.labels_ = self.result_.labels
        self.n_clusters_ = self._n_features_out = len(self.cluster_centers_)
        self.cost_ = self.result_.cost
        self.lower_bound_ = self.result_.lower_bound
        return self

    def _nearest(self, X: ArrayLike, *, all_centers: bool = False) -> tuple[Floats, Integers]:
        check_is_fitted(self)
        count, queries = self.n_clusters_ if all_centers else 1, self._validated(X, reset=False)
        return knn(self.cluster_centers_, count, queries, self.metric, threads=self._threads())

    def predict(self, X: ArrayLike) -> Integers:
        """Return each row's nearest centre."""
        return self._nearest(X)[1][:, 0]

    def transform(self, X: ArrayLike) -> Floats:
        """Return each row's distance to every centre."""
        distances, centers = self._nearest(X, all_centers=True)
        return np.take_along_axis(distances, np.argsort(centers, axis=1), axis=1)

    def score(
        self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None
    ) -> float:
        """Return minus the cost of serving `X` from these centres, with their opening costs."""
        distances = self._nearest(X)[0][:, 0]
        weights = np.ones(len(distances)) if sample_weight is None else sample_weight
        return -float(distances @ as_amounts(weights, "sample_weight") + self.result_.opening_cost)


class KMedian(_Siting):
    """Clusters with nearly the least sum of distances to their centres, and a proof of how nearly.

    Parameters
    ----------
    n_clusters : The most centres, counting the existing ones.
    sites, existing, metric, eps : As in `lowdist.k_median`. `sites="rows"` is k-medoids.
    random_state : Seeds the search.
    n_jobs : The number of threads. None uses every core.

    Attributes
    ----------
    cluster_centers_, labels_, n_clusters_ : The centres, each row's nearest, and their number.
    center_indices_ : The centres' rows among the candidates, or None for centres anywhere.
    cost_, lower_bound_ : The cost, and a bound below which no solution lies.
    result_ : The `lowdist.Facilities`, to plot or verify.
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        sites: str | ArrayLike | None = None,
        existing: ArrayLike | None = None,
        metric: str = "euclidean",
        eps: float = 0.005,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.sites = sites
        self.existing = existing
        self.metric = metric
        self.eps = eps
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _solve(self, points: ArrayLike, **options: Any) -> Facilities:
        return k_median(points, self.n_clusters, **options)


class FacilityLocation(_Siting):
    """Like `KMedian`, but the number of clusters follows from what each one costs.

    `opening_cost` is as in `lowdist.facility_location`. The rest is as in `KMedian`.
    """

    def __init__(
        self,
        opening_cost: ArrayLike = 5.0,
        *,
        sites: str | ArrayLike | None = None,
        existing: ArrayLike | None = None,
        metric: str = "euclidean",
        eps: float = 0.005,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.opening_cost = opening_cost
        self.sites = sites
        self.existing = existing
        self.metric = metric
        self.eps = eps
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _solve(self, points: ArrayLike, **options: Any) -> Facilities:
        return facility_location(points, self.opening_cost, **options)
