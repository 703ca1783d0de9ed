"""Quantile, lp and Huber regression, against HiGHS and SciPy's minimisers."""

import pickle
from dataclasses import replace
from fractions import Fraction

import lowdist as ld
import numpy as np
import pandas as pd
import pytest
from scipy import optimize, sparse, special


def problems(rows, columns):
    rng = np.random.default_rng(rows)
    A, x = rng.standard_normal((rows, columns)), rng.standard_normal(columns)
    noise = rng.standard_t(2, rows)
    yield "gaussian", A, A @ x + noise
    yield "mostly exact", A, A @ x + noise * (np.arange(rows) % 10 == 0)
    yield "mostly zero", A, np.maximum(noise - 0.5, 0)
    yield "duplicates", A[np.arange(rows) // 4], noise[np.arange(rows) // 4]
    yield "cauchy", rng.standard_cauchy((rows, columns)), noise
    A = rng.integers(3, size=(rows, columns))
    yield "integers", A, A @ np.round(2 * x) + rng.integers(-1, 2, rows)
    A = np.eye(columns)[np.minimum(rng.geometric(0.85, rows), columns) - 1]
    yield "rare labels", A, np.round(A @ x + noise)


def highs_cost(A, b, q):
    """The optimum of the dual linear program, with an intercept."""
    rows = np.c_[A, np.ones(len(b))].T
    return -optimize.linprog(-b, A_eq=rows, b_eq=np.zeros(len(rows)), bounds=(q - 1, q)).fun


@pytest.mark.parametrize(("rows", "columns"), [(3, 5), (12, 2), (90, 7), (2500, 3)])
@pytest.mark.parametrize("q", [0.03, 0.5, 0.75])
def test_quantile_fits_reach_the_optimum_of_highs(rows, columns, q):
    for name, A, b in problems(rows, columns):
        fit = ld.quantile_regression(A, b, q, intercept=True)
        residuals = b - A @ fit.x - fit.intercept
        loss = np.maximum(q * residuals, (q - 1) * residuals).sum()
        expected = pytest.approx([highs_cost(A, b, q)] * 4, rel=1e-9, abs=1e-9)
        assert [loss, fit.cost, fit.lower_bound, b @ fit.dual] == expected, name
        assert fit.exact, name
        assert np.abs(residuals[fit.basis]).max() < 1e-11, name
        assert np.abs(A.T @ fit.dual).max() < 1e-9, name
        assert ld.verify(fit, A, b)


def orlicz_norm(residuals, t):
    def scale(values):
        return optimize.brentq(lambda s: special.huber(t, values / s).sum() - 1, 1e-9, 1e9)

    return scale(residuals) / scale(np.ones(1))


LOSSES = [
    ({"threshold": 0.7}, lambda r: special.huber(0.7, r).sum()),
    ({"threshold": 1e-3}, lambda r: special.huber(1e-3, r).sum()),
    ({"threshold": 0.1, "orlicz": True}, lambda r: orlicz_norm(r, 0.1)),
    ({"threshold": 3, "orlicz": True}, lambda r: orlicz_norm(r, 3)),
    ({"loss": "lp", "p": 1.1}, lambda r: (np.abs(r) ** 1.1).sum()),
    ({"loss": "lp", "p": 3}, lambda r: (np.abs(r) ** 3).sum()),
    ({"loss": "lp", "p": 20, "orlicz": True}, lambda r: np.linalg.norm(r, 20)),
    ({"loss": "l2"}, lambda r: r @ r),
]


@pytest.mark.parametrize(("options", "loss"), LOSSES, ids=[str(each) for each, _ in LOSSES])
def test_smooth_losses_are_bracketed_and_match_a_general_minimiser(options, loss):
    for name, A, b in problems(300, 3):
        fit = ld.robust_regression(A, b, **options)
        assert fit.exact, name
        assert [fit.cost, fit.lower_bound] == pytest.approx([loss(b - A @ fit.x)] * 2, rel=1e-9)
        assert ld.verify(fit, A, b)
        early = ld.robust_regression(A, b, **options, max_iterations=2)
        assert early.lower_bound <= fit.cost <= early.cost * (1 + 1e-12), name
        assert ld.verify(early, A, b)
    _, A, b = next(problems(300, 3))
    peer = optimize.minimize(lambda x: loss(b - A @ x), np.zeros(3)).fun
    assert peer * (1 - 1e-4) <= ld.robust_regression(A, b, **options).lower_bound <= peer


def test_the_bound_is_below_the_rational_optimum_at_a_large_offset():
    rng = np.random.default_rng(0)
    x, y = 1.7e12 + rng.permutation(15), rng.standard_normal(15)
    points = [(Fraction(u), Fraction(v)) for u, v in zip(x, y, strict=True)]
    best = min(
        sum(abs(v - v0 - (v1 - v0) / (u1 - u0) * (u - u0)) for u, v in points)
        for u0, v0 in points
        for u1, v1 in points
        if u0 < u1
    )
    fit = ld.robust_regression(x, y, "l1", intercept=True)
    assert float(best) * (1 - 1e-12) < Fraction(fit.lower_bound) <= best


@pytest.mark.hard_input(case="A6")
def test_an_offset_of_unix_times_loses_no_digit():
    i = np.arange(10)
    fit = ld.robust_regression(np.c_[1.7e9 + i, np.ones(10)], 2 * i + 1, "absolute")
    assert (fit.x.tolist(), fit.rank, fit.cost, fit.ratio) == ([2, -3399999999], 2, 0, 1)


@pytest.mark.hard_input(case="H2")
def test_one_outlier_leaves_the_other_residuals_zero_and_a_limit_keeps_true_bounds():
    x, y = np.arange(9), [*range(8), 1000]
    fit = ld.robust_regression(x, y, "l1", intercept=True)
    assert (fit.x[0], fit.intercept, fit.cost, np.count_nonzero(fit.residuals)) == (1, 0, 992, 1)
    early = ld.robust_regression(x, y, "l1", intercept=True, max_iterations=1)
    assert (early.exact, early.iterations) == (False, 1)
    assert 0 < early.lower_bound < 992 < early.cost
    assert str(early).startswith("Unfinished")
    assert ld.robust_regression(x, y, intercept=True).x == pytest.approx([1])


@pytest.mark.hard_input(case="H3")
def test_a_collinear_column_is_named_and_dropped():
    g = np.array([1, 1, 1, 0, 0, 0])
    A, b = np.c_[np.ones(6), g, 1 - g], [1, 2, 3, 5, 7, 9]
    fit = ld.robust_regression(A, b, "l1")
    assert (fit.rank, fit.collinear.tolist(), fit.cost) == (2, [2], 6)
    assert (A @ fit.x).tolist() == [2, 2, 2, 7, 7, 7]
    assert ld.collinear_columns(A)[2] == pytest.approx([-1, 1, 1])
    assert ld.verify(fit, A, b)


@pytest.mark.parametrize("loss", ["l1", "huber"])
def test_degenerate_shapes(loss):
    nothing = ld.robust_regression(np.zeros((3, 2)), [1, -2, 4], loss)
    assert (nothing.rank, nothing.x.tolist(), nothing.exact) == (0, [0, 0], True)
    assert ld.verify(nothing, np.zeros((3, 2)), [1, -2, 4])
    assert ld.robust_regression([2], [6], loss).x == pytest.approx([3])
    assert ld.robust_regression([1, 2, 3], [0, 0, 0], loss).cost == 0


@pytest.mark.parametrize("loss", ["l1", "huber"])
def test_layouts_units_and_outliers_do_not_change_the_fit(loss):
    _, A, b = next(problems(5001, 4))
    A = A.astype(np.float32).astype(float)

    def solve(A, b=b):
        return ld.robust_regression(A, b, loss, intercept=True).x

    x = solve(A)
    for same in (A.astype(np.float32), np.asfortranarray(A), sparse.csr_array(A), pd.DataFrame(A)):
        assert solve(same) == pytest.approx(x, rel=1e-9)
    units = np.array([1e-100, 3, 1e9, 1e200])
    assert solve(A * units) * units == pytest.approx(x, rel=1e-9)
    assert solve(A, b * 1e-60) * 1e60 == pytest.approx(x, rel=1e-9)
    assert solve(A, np.where(b == b.max(), 1e30, b)) == pytest.approx(x, rel=1e-9)


@pytest.mark.parametrize("rare", [False, True])
def test_a_start_from_a_sample_ends_at_the_optimum(rare):
    _, A, b = next(problems(60_000, 3))
    A[:, 0] *= (np.arange(len(A)) == 7) if rare else 1  # The sample then misses a column.
    fit = ld.robust_regression(A, b, threshold=1, intercept=True)
    cold = ld.robust_regression(sparse.csr_array(A), b, threshold=1, intercept=True)
    assert (fit.exact, ld.verify(fit, A, b)) == (True, True)
    assert fit.x == pytest.approx(cold.x, abs=1e-8)


@pytest.mark.parametrize("tails", ["normal", "cauchy"])
@pytest.mark.parametrize("threshold", [1e-3, 1.0, 1e3])
def test_huber_slopes_cancel_whether_or_not_gradients_suffice(tails, threshold):
    rng = np.random.default_rng(0)
    A = getattr(rng, f"standard_{tails}")((3000, 12))
    b = A.sum(axis=1) + rng.standard_t(2, len(A))
    fit = ld.robust_regression(A, b, threshold=threshold)
    slopes = np.clip(b - A @ fit.x, -threshold, threshold)
    assert (np.abs(slopes @ A) < 1e-7 * np.abs(slopes) @ np.abs(A)).all()
    assert (fit.exact, ld.verify(fit, A, b)) == (True, True)


def test_memory_caps_the_dense_copy_of_sparse_rows():
    A, b = sparse.csr_array(np.eye(50)[np.arange(2000) % 50]), np.arange(2000)
    with pytest.raises(ValueError, match="takes 800000 bytes, but memory is 100000"):
        ld.quantile_regression(A, b, memory=100_000)
    assert ld.quantile_regression(A, b, memory=800_000).exact
    assert ld.quantile_regression(A.toarray(), b, memory=0).exact


def test_a_perfect_fit_may_underflow_a_high_power():
    _, A, _ = next(problems(50, 3))
    fit = ld.robust_regression(A, A @ [0.1, 0.2, 0.3], "lp", p=30)
    assert (fit.cost, fit.exact, fit.x) == (0, True, pytest.approx([0.1, 0.2, 0.3]))
    assert ld.verify(fit, A, A @ [0.1, 0.2, 0.3])


def test_the_default_threshold_follows_the_noise():
    rng = np.random.default_rng(0)
    A = rng.standard_normal((20000, 2))
    b = A @ [5, 1] + 300 * rng.standard_normal(20000)
    assert ld.robust_regression(A, b).parameter == pytest.approx(1.345 * 300, rel=0.03)


def test_a_fit_is_pickled_and_checked_against_its_own_data():
    _, A, b = next(problems(50, 2))
    fit = pickle.loads(pickle.dumps(ld.quantile_regression(A, b, intercept=True)))
    assert ld.verify(fit, A, b)
    for forged, data in [(replace(fit, intercept=1.0), b), (fit, b[::-1])]:
        with pytest.raises(ValueError, match="residual"):
            ld.verify(forged, A, data)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ld.quantile_regression([1, 2], [1, 2], 1), "q must be between 0 and 1"),
        (lambda: ld.quantile_regression([[1, 2], [3, np.nan]], [1, 2]), "A, row 1, column 1: NaN"),
        (lambda: ld.quantile_regression([1, 2], [1, np.inf]), "b, row 1"),
        (lambda: ld.quantile_regression([1, 2], [1, 2, 3]), "b has 3 values, but A has 2 rows"),
        (lambda: ld.quantile_regression([], []), "0 rows"),
        (lambda: ld.quantile_regression(np.ones((1, 4097)), [1]), "limit is 4096"),
        (lambda: ld.robust_regression([1], [1], "tukey"), "loss must be"),
        (lambda: ld.robust_regression([1], [1], "lp"), "needs p"),
        (lambda: ld.robust_regression([1], [1], "lp", p=0.5), "p must be from 1 to 64"),
        (lambda: ld.robust_regression([1], [1], threshold=0), "threshold must be above 0"),
        (lambda: ld.robust_regression([1, 1], [0, 1e9], "lp", p=60), "beyond the range"),
        (lambda: ld.robust_regression([1, 1], [0, 1e-170], threshold=1), "beyond the range"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
