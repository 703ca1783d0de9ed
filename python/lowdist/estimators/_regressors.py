"""Linear models with scikit-learn's interface."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.base import MultiOutputMixin, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import (
    assert_all_finite,
    check_array,
    check_is_fitted,
    check_non_negative,
    column_or_1d,
)

import lowdist
from lowdist._arrays import Floats
from lowdist._matrix import as_target
from lowdist._robust import RobustFit
from lowdist._run import as_real
from lowdist.estimators._base import Estimator, seed_from


class _Regressor(RegressorMixin, Estimator):  # type: ignore[misc]
    metric = "euclidean"
    fit_intercept: bool
    random_state: Any

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _problem(self, X: ArrayLike, y: ArrayLike | None) -> tuple[Any, NDArray[Any]]:
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None"
            )
        points = self._validated(X, reset=True, accept_sparse="csr")
        if np.ma.is_masked(y):
            as_target(y, "y")  # It names the masked row, which scikit-learn would read.
        target = check_array(y, ensure_2d=False, dtype=np.float64, input_name="y")
        if not isinstance(self, MultiOutputMixin):
            target = column_or_1d(target, warn=True)
        if len(target) != points.shape[0]:
            raise ValueError(f"y has {len(target)} values, but X has {points.shape[0]} rows")
        if not np.isfinite(points.sum()):
            assert_all_finite(points, input_name="X")
        return points, target

    def _run(self) -> dict[str, Any]:
        return {"seed": seed_from(self.random_state), "threads": self._threads()}

    def _scaled_rows(self, points: Any, factors: Floats) -> Any:
        """A copy of the rows times their factors, with the intercept as a first column."""
        columns = [np.ones((len(factors), int(self.fit_intercept))), points]
        if sparse.issparse(points):
            return sparse.diags(factors) @ sparse.hstack(columns, format="csr")
        return np.hstack(columns) * factors[:, np.newaxis]

    def _keep(self, result: Any, *, scaled: bool = False) -> _Regressor:
        self.result_, self.rank_ = result, result.rank
        self.coef_ = result.x.T
        self.intercept_ = 0.0 if result.intercept is None else result.intercept
        if scaled and self.fit_intercept:
            self.coef_, self.intercept_ = result.x[1:].T, result.x[0]
        if isinstance(result, RobustFit):
            self.n_iter_ = result.iterations
            # A nearly collinear column leaves a finished fit unproved, which is no failure.
            if not (result.exact or result.cost <= (1 + 1e-6) * result.independent_bound):
                warnings.warn(str(result), ConvergenceWarning, stacklevel=3)
        return self

    def predict(self, X: ArrayLike) -> Floats:
        """Return the model's value for each row."""
        check_is_fitted(self)
        points = self._validated(X, reset=False, accept_sparse="csr")
        assert_all_finite(points, input_name="X")
        values: Floats = points @ self.coef_.T + self.intercept_
        return values


def _weights(sample_weight: ArrayLike | None, rows: int) -> Floats:
    given = np.ones(rows) if sample_weight is None else sample_weight
    given = np.full(rows, given) if np.isscalar(given) else given
    weights: Floats = check_array(given, ensure_2d=False, dtype=float, input_name="sample_weight")
    if weights.shape != (rows,):
        raise ValueError(f"sample_weight has shape {weights.shape}, but X has {rows} rows")
    check_non_negative(weights, "sample_weight")
    if not weights.any():
        raise ValueError("sample_weight is all zero, so there is nothing to fit")
    return weights


class LinearRegression(MultiOutputMixin, _Regressor):  # type: ignore[misc]
    """Least squares that is backward stable at any conditioning.

    Parameters
    ----------
    fit_intercept : Whether to fit a constant term.
    eps : Above 0, solve on a sketch, as in `lowdist.least_squares`.
    random_state : Seeds the sketch.
    n_jobs : The number of threads. None uses every core.

    Attributes
    ----------
    coef_, intercept_, rank_ : The model, and the rank with the intercept counted.
    result_ : The result of `lowdist.least_squares`.
    """

    def __init__(
        self,
        *,
        fit_intercept: bool = True,
        eps: float = 0.0,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.fit_intercept = fit_intercept
        self.eps = eps
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> _Regressor:
        """Fit one target, or each column of `y`. With `sample_weight`, `X` is copied."""
        points, target = self._problem(X, y)
        scaled = sample_weight is not None
        if scaled:
            roots = np.sqrt(_weights(sample_weight, len(target)))
            points, target = self._scaled_rows(points, roots), (target.T * roots).T
        intercept = self.fit_intercept and not scaled
        result = lowdist.least_squares(points, target, self.eps, intercept=intercept, **self._run())
        return self._keep(result, scaled=scaled)


class QuantileRegressor(_Regressor):
    """Exact quantile regression.

    Parameters
    ----------
    quantile : The share of the rows to leave below the fit.
    alpha : Adds alpha times the l1 norm of `coef_` to the mean loss. scikit-learn's default is 1.
    fit_intercept, random_state, n_jobs : As in `LinearRegression`.

    Attributes
    ----------
    coef_, intercept_, rank_, n_iter_ : The model, the rank, and the solver's steps.
    result_ : The `lowdist.RobustFit`. With weights or `alpha` it is of the scaled and added rows.
    """

    def __init__(
        self,
        *,
        quantile: float = 0.5,
        alpha: float = 0.0,
        fit_intercept: bool = True,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.quantile = quantile
        self.alpha = alpha
        self.fit_intercept = fit_intercept
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> _Regressor:
        """Fit the model. With `sample_weight` or `alpha`, `X` is copied."""
        if not 0 <= as_real(self.alpha, "alpha") < np.inf:
            raise ValueError(f"alpha must be at least 0 and finite, but it is {self.alpha}")
        points, target = self._problem(X, y)
        scaled = sample_weight is not None or self.alpha > 0
        if scaled:
            weights = _weights(sample_weight, len(target))
            points, target = self._scaled_rows(points, weights), target * weights
        if self.alpha > 0:
            # The losses of r and -r add up to |r| at any quantile.
            units = sparse.eye(self.n_features_in_, points.shape[1], int(self.fit_intercept))
            penalty = self.alpha * weights.sum() * sparse.vstack([units, -units])
            if sparse.issparse(points):
                points = sparse.vstack([points, penalty], format="csr")
            else:
                points = np.vstack([points, penalty.toarray()])
            target = np.append(target, np.zeros(penalty.shape[0]))
        intercept = self.fit_intercept and not scaled
        result = lowdist.quantile_regression(
            points, target, self.quantile, intercept=intercept, **self._run()
        )
        return self._keep(result, scaled=scaled)


class RobustRegressor(_Regressor):
    """Regression under Huber or lp loss, with a proof of optimality.

    Parameters
    ----------
    loss, p, threshold, orlicz : As in `lowdist.robust_regression`.
    fit_intercept, random_state, n_jobs : As in `LinearRegression`.

    Attributes
    ----------
    coef_, intercept_, rank_, n_iter_, result_ : As in `QuantileRegressor`.
    """

    def __init__(
        self,
        loss: str = "huber",
        *,
        p: float | None = None,
        threshold: float | None = None,
        orlicz: bool = False,
        fit_intercept: bool = True,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.loss = loss
        self.p = p
        self.threshold = threshold
        self.orlicz = orlicz
        self.fit_intercept = fit_intercept
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: ArrayLike) -> _Regressor:
        """Fit the model."""
        result = lowdist.robust_regression(
            *self._problem(X, y),
            self.loss,
            p=self.p,
            threshold=self.threshold,
            orlicz=self.orlicz,
            intercept=self.fit_intercept,
            **self._run(),
        )
        return self._keep(result)
