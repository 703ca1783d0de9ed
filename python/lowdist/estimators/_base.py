"""What the estimators share."""

import math
import numbers
from typing import Any

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import validate_data

from lowdist._arrays import as_points
from lowdist._tree import SpanningTree


class Estimator(BaseEstimator):  # type: ignore[misc]
    metric: str
    n_jobs: int | None

    def _validated(self, X: ArrayLike, *, reset: bool, **checks: Any) -> NDArray[Any]:
        # lowdist's checks name the row and the column. scikit-learn's would ignore a mask, and
        # round a data frame's large integers.
        own_checks = hasattr(X, "iloc") or isinstance(X, np.ma.MaskedArray)
        points = as_points(X, self.metric) if own_checks else None
        checked: NDArray[Any] = validate_data(
            self, X, reset=reset, ensure_all_finite=False, **checks
        )
        return checked if points is None else points

    def _threads(self) -> int | None:
        return None if self.n_jobs is None else effective_n_jobs(self.n_jobs)

    def _require(self, **only_values: object) -> None:
        """Refuse the settings of scikit-learn's parameters that lowdist has no counterpart for."""
        for name, only in only_values.items():
            value = getattr(self, name)
            if not isinstance(value, str | int | float | None) or value != only:
                raise ValueError(
                    f"lowdist's {type(self).__name__} supports only {name}={only!r}, "
                    f"but it is {value!r}"
                )


class Clusterer(ClusterMixin, Estimator):  # type: ignore[misc]
    pass


def seed_from(random_state: Any) -> int:
    """A seed from scikit-learn's `random_state`. A whole number is the seed itself."""
    if isinstance(random_state, numbers.Integral):
        return int(random_state)
    return int(check_random_state(random_state).randint(2**31))


def labels_below(tree: SpanningTree, height: float, name: str) -> NDArray[np.int64]:
    """Cut as scikit-learn does, leaving out the merges at `height` itself."""
    if not height >= 0:
        raise ValueError(f"{name} must be at least 0, but it is {height}")
    if height == 0:
        return np.arange(tree.n_rows, dtype=np.int64)
    return tree.cut(distance=math.nextafter(height, 0))
