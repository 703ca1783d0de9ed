# mypy: disable-error-code="import-not-found, import-untyped"
"""Quantile and Huber regression."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from benchmarks import checks
from benchmarks.case import Case, faster
from benchmarks.datasets import Array
from benchmarks.job import Answer, Job
from benchmarks.measure import Contender, Measurement

HUBER_THRESHOLD = 1.345


def model(X: Array) -> tuple[Array, Array]:
    """Puts ones in the first column. Integer rows get an integer response, full of ties."""
    rng = np.random.default_rng(1)
    X[:, 0], x = 1, rng.standard_normal(X.shape[1])
    if (X[:100] % 1 == 0).all():
        return X, X @ np.round(2 * x) + rng.integers(-2, 3, len(X))
    return X, X @ x + rng.standard_t(3, len(X)) * (1 + 0.5 * np.abs(X[:, 1]))


def loss_of(residuals: Array, q: float | None) -> Answer:
    if q is not None:
        return {"cost": np.maximum(q * residuals, (q - 1) * residuals).sum()}
    inside = np.minimum(np.abs(residuals), HUBER_THRESHOLD)
    return {"cost": inside @ (np.abs(residuals) - inside / 2)}


def lowdist_fit(X: Array, q: float | None) -> Job:
    import lowdist as ld

    A, b = model(X)
    return Job(
        lambda: (
            ld.robust_regression(A, b, threshold=HUBER_THRESHOLD)
            if q is None
            else ld.quantile_regression(A, b, q)
        ),
        lambda fit: {**loss_of(b - A @ fit.x, q), "bound": fit.lower_bound, "exact": fit.exact},
    )


def statsmodels_fit(X: Array, q: float) -> Job:
    from statsmodels.regression.quantile_regression import QuantReg

    A, b = model(X)
    return Job(lambda: QuantReg(b, A).fit(q), lambda fit: loss_of(b - A @ fit.params, q))


def sklearn_fit(X: Array, q: float, solver: str) -> Job:
    from sklearn.linear_model import QuantileRegressor

    A, b = model(X)
    regressor = QuantileRegressor(quantile=q, alpha=0, fit_intercept=False, solver=solver)
    return Job(lambda: regressor.fit(A, b), lambda fit: loss_of(b - A @ fit.coef_, q))


def minimize_huber(A: Array, b: Array) -> Any:
    """scikit-learn and statsmodels fit a scale too, which is another problem."""
    from scipy.optimize import minimize

    def loss_and_gradient(x: Array) -> tuple[float, Array]:
        residuals = b - A @ x
        slopes = np.clip(residuals, -HUBER_THRESHOLD, HUBER_THRESHOLD)
        return slopes @ residuals - slopes @ slopes / 2, -(slopes @ A)

    return minimize(loss_and_gradient, np.zeros(A.shape[1]), jac=True, method="L-BFGS-B")


def scipy_huber(X: Array) -> Job:
    A, b = model(X)
    return Job(lambda: minimize_huber(A, b), lambda fit: loss_of(b - A @ fit.x, None))


def proved_least(ours: Measurement, peers: list[Measurement]) -> str:
    cost, bound = float(ours.answer["cost"]), float(ours.answer["bound"])
    least = min((float(peer.answer["cost"]) for peer in peers), default=cost)
    if not ours.answer["exact"] or max(cost, bound) > least * (1 + 1e-12):
        raise checks.Disagreement(f"loss {cost} and bound {bound}, but a peer has {least}")
    return f"gap {cost / bound - 1:.0e}; peer's excess {max(least / cost - 1, 0):.0e}"


def cases() -> Iterator[Case]:
    def against_statsmodels(q: float) -> tuple[Contender, tuple[Contender, ...]]:
        peer = Contender("statsmodels", statsmodels_fit, {"q": q}, "QuantReg")
        return Contender("lowdist", lowdist_fit, {"q": q}), (peer,)

    ours, peers = against_statsmodels(0.5)
    yield Case("quantile", "gaussian-1000000x20", "q=0.5", ours, peers, faster(30), proved_least)
    peers = tuple(
        Contender("scikit-learn", sklearn_fit, {"q": 0.5, "solver": solver}, solver)
        for solver in ("highs-ipm", "highs-ds")
    )
    yield Case("quantile", "gaussian-20000x10", "q=0.5", ours, peers, faster(100), proved_least)
    for dataset, q in [
        ("gaussian-500x5", 0.5),
        ("gaussian-200000x20", 0.9),
        ("gaussian-200000x20", 0.01),
        ("gaussian-20000x200", 0.5),
        ("cauchy-200000x20", 0.5),
        ("categories-200000x20", 0.5),
        ("duplicates-200000x20", 0.5),
    ]:
        yield Case("quantile", dataset, f"q={q}", *against_statsmodels(q), None, proved_least)
    ours = Contender("lowdist", lowdist_fit, {"q": None})
    peers = (Contender("scipy", scipy_huber, {}, "L-BFGS-B"),)
    for dataset in ("gaussian-1000000x20", "categories-1000000x20"):
        yield Case("huber", dataset, "", ours, peers, None, proved_least)
