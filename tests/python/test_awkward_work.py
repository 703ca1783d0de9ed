"""Inputs that can take ten times the usual work. Steps are counted, so no test is timed."""

import lowdist as ld
import numpy as np
import pytest


@pytest.mark.parametrize("q", [0.5, 0.9])
def test_one_far_row_does_not_leave_a_quantile_fit_to_the_pivots(q):
    rng = np.random.default_rng(0)
    A = rng.standard_normal((20_000, 17))
    A[10_000] *= 1e9
    b = A.sum(axis=1) + rng.standard_normal(len(A))
    fit = ld.quantile_regression(A, b, q)
    assert fit.iterations < 50
    assert fit.ratio < 1 + 1e-6
    assert ld.verify(fit, A, b)


def test_the_bound_of_planar_k_means_counts_the_spread_within_cells():
    rng = np.random.default_rng(0)
    X = rng.uniform(0, 100, (30, 2))[rng.integers(30, size=30_000)]
    X += 2 * rng.standard_normal(X.shape)
    result = ld.k_means(X, 10, bound=True)
    assert 1 <= result.ratio <= 1.005
    assert ld.verify(result, X)


@pytest.mark.parametrize("seed", range(3))
def test_heavy_tails_leave_a_quantile_fit_few_steps(seed):
    rng = np.random.default_rng(0)
    A = rng.standard_cauchy((50_000, 10))
    b = A.sum(axis=1) + rng.standard_t(3, len(A)) * (1 + np.abs(A[:, 0]))
    fit = ld.quantile_regression(A, b, seed=seed)
    assert fit.iterations < 80
    assert fit.exact
