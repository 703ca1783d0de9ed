"""The scikit-learn regressors."""

import numpy as np
import pytest
from lowdist.estimators import LinearRegression, QuantileRegressor, RobustRegressor
from scipy import sparse
from sklearn import linear_model
from sklearn.utils.estimator_checks import parametrize_with_checks

rng = np.random.default_rng(0)
X = rng.standard_normal((101, 4))
Y = X @ [3, -2, 0.1, 0] + 5 + rng.standard_t(2, 101)
WEIGHTS = rng.random(101) * (rng.random(101) < 0.9)


@parametrize_with_checks([LinearRegression(), QuantileRegressor(), RobustRegressor()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
@pytest.mark.parametrize(
    ("ours", "options", "y"),
    [
        (LinearRegression, {}, np.c_[Y, -Y]),
        (LinearRegression, {"fit_intercept": False}, Y),
        (QuantileRegressor, {"quantile": 0.2, "alpha": 0}, Y),
        (QuantileRegressor, {"quantile": 0.7, "alpha": 0.05}, Y),
        (QuantileRegressor, {"alpha": 0.05, "fit_intercept": False}, Y),
    ],
)
def test_the_model_is_scikit_learns(ours, options, y, weights):
    theirs = getattr(linear_model, ours.__name__)(**options).fit(X, y, weights)
    for rows in (X, sparse.csr_array(X)):
        model = ours(**options).fit(rows, y, weights)
        assert model.coef_ == pytest.approx(theirs.coef_, abs=1e-9)
        assert model.predict(rows) == pytest.approx(theirs.predict(X))


def test_huber_at_scikit_learns_scale_is_its_model():
    theirs = linear_model.HuberRegressor(alpha=0, tol=1e-9).fit(X, Y)
    ours = RobustRegressor(threshold=theirs.epsilon * theirs.scale_).fit(X, Y)
    assert ours.predict(X) == pytest.approx(theirs.predict(X), abs=1e-3)
