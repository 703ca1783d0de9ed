"""k-center with scikit-learn's interface."""

from __future__ import annotations

from typing import Any

from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from lowdist._arrays import Integers
from lowdist._groups import Quotas
from lowdist._k_center import DEFAULT_EFFORT, k_center
from lowdist._knn import knn
from lowdist.estimators._base import Clusterer, seed_from


class KCenter(Clusterer):
    """Clusters around rows, with the least radius that `lowdist.k_center` can find.

    Parameters
    ----------
    n_clusters : The most centres.
    quotas, min_size, outliers, metric, effort : As in `lowdist.k_center`. `fit` takes the groups.
    random_state : Seeds the polishing.
    n_jobs : The number of threads. None uses every core.

    Attributes
    ----------
    cluster_centers_, center_indices_ : The centres, and their rows in the fitted data.
    labels_ : Each row's centre, which under `min_size` may not be its nearest, or -1.
    radius_ : The largest distance from a row to its centre.
    result_ : The `lowdist.KCenter`, with the bound, to plot or verify.
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        quotas: Quotas | None = None,
        min_size: int = 0,
        outliers: int = 0,
        metric: str = "euclidean",
        effort: int = DEFAULT_EFFORT,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.quotas = quotas
        self.min_size = min_size
        self.outliers = outliers
        self.metric = metric
        self.effort = effort
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(
        self, X: ArrayLike, y: object = None, groups: Any = None, required: ArrayLike | None = None
    ) -> KCenter:
        """Pick the centres among the rows of `X`. `y` is ignored."""
        points = self._validated(X, reset=True)
        self.result_ = k_center(
            points,
            self.n_clusters,
            groups,
            self.quotas,
            self.min_size,
            required,
            self.outliers,
            self.metric,
            effort=self.effort,
            seed=seed_from(self.random_state),
            threads=self._threads(),
        )
        self.center_indices_ = self.result_.rows
        self.cluster_centers_ = points[self.center_indices_]
        self.labels_ = self.result_.labels
        self.radius_ = self.result_.cost
        return self

    def predict(self, X: ArrayLike) -> Integers:
        """Return each row's nearest centre."""
        check_is_fitted(self)
        queries = self._validated(X, reset=False)
        return knn(self.cluster_centers_, 1, queries, self.metric, threads=self._threads())[1][:, 0]
