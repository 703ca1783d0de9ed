"""Bounds of regressions whose columns are dependent, exactly or only to within rounding."""

from dataclasses import replace

import lowdist as ld
import numpy as np
import pytest
from scipy import sparse

FITS = {
    "qr": lambda A, b: ld.least_squares(A, b, intercept=True),
    "sketch": lambda A, b: ld.least_squares(A, b, intercept=True, method="sketch"),
    "quantile": lambda A, b: ld.quantile_regression(A, b, intercept=True),
    "huber": lambda A, b: ld.robust_regression(A, b, threshold=1, intercept=True),
}
each_fit = pytest.mark.parametrize("solve", FITS.values(), ids=FITS)

rng = np.random.default_rng(0)
u, v, noise = rng.standard_normal((3, 3000))
i, j = rng.integers(-50, 50, (2, 3000)).astype(float)
start = 1.7e9 + rng.integers(10**7, size=3000)
labels = rng.integers(6, size=3000)

# Each has one dependent column, or two.
EXACT = {
    "zeros": np.c_[u, 0 * u],
    "a copy": np.c_[u, v, u],
    "constants": np.c_[u, 0 * u + 37.7749, 0 * u + 0.1],
    "a far multiple": np.c_[i, u, 1e9 * i],
    "dummies": np.c_[u, np.eye(6)[labels], np.eye(2)[labels % 2][:, 0]],
    "fractions": np.c_[21 * i, 10 * j, 2 * i - 3 * j + 5],
    "times": np.c_[start, start + i, i, u],
    "a time zone": np.c_[1.7e9 + i, u, 1.7e9 + i + 3600],
    "close times": np.c_[1.7e9 + i, j, 1.7e9 + i - j],
    "float32": np.c_[u, -2 * u].astype(np.float32),
    "sparse": sparse.csr_array(np.eye(6)[labels]),
}
NEAR = {
    "a rounded sum": np.c_[u, v, u + v],
    "other units": np.c_[u, 1.8 * u + 32],
    "one last bit": np.c_[u, np.r_[u[:-1], np.nextafter(u[-1], 9)]],
    "a tiny part": np.c_[i, j, i + j + 1e-200 * (i == -j)],
}


@each_fit
@pytest.mark.parametrize("name", EXACT)
def test_exact_dependence_keeps_the_proof(name, solve):
    A = EXACT[name]
    fit = solve(A, noise)
    assert fit.rank <= A.shape[1]
    assert fit.exact
    assert fit.lower_bound == fit.independent_bound == pytest.approx(fit.cost)
    assert ld.verify(fit, A, noise)


@each_fit
@pytest.mark.parametrize("name", NEAR)
def test_near_dependence_bounds_only_the_independent_columns(name, solve):
    A = NEAR[name]
    fit = solve(A, noise)
    assert (fit.rank, fit.exact, fit.lower_bound, fit.ratio) == (A.shape[1], False, 0, np.inf)
    assert fit.independent_bound == pytest.approx(fit.cost)
    assert "near" in str(fit)
    assert ld.verify(fit, A, noise)
    forged = replace(fit, lower_bound=fit.independent_bound, exact=True, ratio=1.0)
    with pytest.raises(ValueError, match="nearly, but not exactly"):
        ld.verify(forged, A, noise)
    with pytest.raises(ValueError, match="the lower bound is"):
        ld.verify(replace(fit, independent_bound=1.01 * fit.cost), A, noise)


@each_fit
def test_no_bound_is_above_a_perfect_fit_that_the_rank_hides(solve):
    steps = np.arange(10)  # Microseconds, which the slope 2 fits with no residual.
    fit = solve(1.7e15 + steps, 2 * steps + 1)
    assert (fit.rank, fit.lower_bound, fit.exact) == (1, 0, False)


def test_a_perfect_fit_needs_no_proof_of_the_rank():
    assert all(solve(NEAR["a rounded sum"], u).exact for solve in FITS.values())


def test_collinear_columns_tells_which_are_proved():
    A = np.c_[u, v, u + v, v]
    assert list(ld.collinear_columns(A)) == [2, 3]
    assert list(ld.collinear_columns(A, proved=True)) == [3]
