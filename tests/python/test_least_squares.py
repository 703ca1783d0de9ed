"""`least_squares` against NIST's certified values, NumPy and constructed optima."""

import dataclasses
import re
import tracemalloc
from pathlib import Path

import lowdist as ld
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

NIST = Path(__file__).parents[3] / "shared/data/regression"
METHODS = ("auto", "sketch", "qr")
# The correct digits that Householder's QR reaches in the worst coefficient.
QR_DIGITS = {
    "Norris": 12.6, "Pontius": 12.1, "NoInt1": 14.5, "NoInt2": 14.5, "Longley": 10.9, "Filip": 8.5,
    "Wampler1": 9.8, "Wampler2": 13.2, "Wampler3": 9.5, "Wampler4": 7.6, "Wampler5": 5.6,
}  # fmt: skip


def problem(rows, columns, condition, cost, seed=0):
    """A, and a b whose least cost is known."""
    rng = np.random.default_rng(seed)
    U = np.linalg.qr(rng.normal(size=(rows, columns + 1)))[0]
    V = np.linalg.qr(rng.normal(size=(columns, columns)))[0]
    A = U[:, 1:] * np.geomspace(1, 1 / condition, columns) @ V
    return A, A @ V[0] + A @ V[-1] + cost * U[:, 0]


def backward_error(A, b, x):
    residual = b - A.astype(np.longdouble) @ x
    _, values, right = np.linalg.svd(A, full_matrices=False)
    damping = float(np.linalg.norm(residual)) / np.linalg.norm(x)
    white = right @ (residual @ A) / np.hypot(values, damping)
    return np.linalg.norm(white) / np.linalg.norm(x) / np.linalg.norm(A)


@pytest.mark.skipif(not NIST.is_dir(), reason="the shared data is absent")
@pytest.mark.parametrize("name", QR_DIGITS)
@pytest.mark.parametrize(("copies", "method"), [(1, "auto"), (1, "qr"), (1000, "sketch")])
def test_certified_coefficients(name, copies, method):
    lines = (NIST / f"{name}.dat").read_text().splitlines()
    certified = [float(line.split()[1]) for line in lines[:60] if re.match(r"\s*B\d+\s", line)]
    data = np.tile(np.loadtxt(lines[60:]), (copies, 1))
    b, A = data[:, 0], data[:, 1:]
    if name == "Longley":
        A = np.c_[np.ones(len(A)), A]
    elif not name.startswith("NoInt"):
        A = A ** np.arange(len(certified))
    fit = ld.least_squares(A, b, method=method)
    assert method in ("auto", fit.method)
    np.testing.assert_allclose(fit.x, certified, rtol=10 ** (1.5 - QR_DIGITS[name]))
    assert (fit.rank, fit.exact, ld.verify(fit, A, b)) == (len(certified), True, True)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.hard_input(case="A6")
@pytest.mark.hard_input(case="B4")
@pytest.mark.hard_input(case="H3")
@pytest.mark.hard_input(case="H4")
def test_hard_inputs(method):
    i = np.arange(10)
    fit = ld.least_squares(np.c_[1.7e9 + i, np.ones(10)], 2 * i + 1, method=method)
    assert (fit.x, fit.rank) == (pytest.approx([2, -3399999999], rel=1e-11), 2)

    i = np.arange(2**20)
    A = np.c_[1000 + i % 1000, 1000 + i % 997].astype(np.float32)
    fit = ld.least_squares(A, 3 * A[:, 0] - 5 * A[:, 1] + 2, intercept=True, method=method)
    assert [*fit.x, fit.intercept] == pytest.approx([3, -5, 2], abs=1e-9)

    g = np.repeat([1, 0], 3)
    fit = ld.least_squares(np.c_[np.ones(6), g, 1 - g], [1, 2, 3, 5, 7, 9], method=method)
    assert (fit.x, fit.cost**2) == (pytest.approx([3, -1, 4]), pytest.approx(10))
    assert (fit.rank, fit.exact) == (2, True)

    A = np.arange(21)[:, np.newaxis] ** np.arange(6)
    fit = ld.least_squares(A, A.sum(axis=1), method=method)
    assert (fit.x, fit.rank) == (pytest.approx(np.ones(6), abs=1e-12), 6)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("cost", [1e-6, 1])
@pytest.mark.parametrize("condition", [1e2, 1e7, 1e12])
def test_it_is_backward_stable_and_brackets_the_optimum(condition, cost, method):
    A, b = problem(3000, 20, condition, cost)
    fit = ld.least_squares(A, b, method=method)
    assert backward_error(A, b, fit.x) < 2**-53
    assert fit.cost == pytest.approx(cost, rel=1e-8)
    assert fit.lower_bound <= cost * (1 + 1e-9)
    assert (fit.rank, ld.verify(fit, A, b)) == (20, True)
    assert fit.exact or condition > 1e11


def test_the_default_takes_cholesky_only_where_it_is_safe():
    methods = [ld.least_squares(*problem(12000, 100, c, 1)).method for c in (1e2, 1e9)]
    assert methods == ["cholesky", "sketch"]
    assert ld.least_squares(*problem(60, 20, 1e9, 1), method="cholesky").method == "qr"


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "form",
    [
        np.asarray, np.asfortranarray, np.float32, pd.DataFrame, sparse.csr_array,
        sparse.coo_matrix, lambda A: np.asfortranarray(np.r_[A, A], np.float32)[: len(A)],
        lambda A: np.c_[A, A][:, : A.shape[1]], lambda A: A.astype(int),
    ],
)  # fmt: skip
def test_every_form_of_input_with_many_targets(form, method):
    rng = np.random.default_rng(0)
    A = rng.integers(-3, 4, (700, 19)).astype(float)
    B = rng.normal(size=(700, 9))
    expected, squares, *_ = np.linalg.lstsq(np.c_[A, np.ones(700)], B)
    fit = ld.least_squares(form(A), B, intercept=True, method=method)
    np.testing.assert_allclose(np.r_[fit.x, [fit.intercept]], expected, atol=1e-14)
    np.testing.assert_allclose(fit.costs**2, squares)
    assert (fit.exact, ld.verify(fit, form(A), B)) == (True, True)


def test_a_is_not_copied():
    A = np.ones((4, 100_000), np.float32).T
    tracemalloc.start()
    ld.least_squares(A, A[:, 0], intercept=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < A.nbytes / 20


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("shape", [(2000, 12, 7), (10, 40, 10), (10, 40, 4), (5, 3, 0)])
def test_a_short_rank_gives_the_shortest_solution(shape, method):
    rows, columns, rank = shape
    rng = np.random.default_rng(0)
    A = rng.normal(size=(rows, rank)) @ rng.normal(size=(rank, columns))
    A *= 10 ** rng.uniform(-2, 2, columns) * (np.arange(columns) != 1)
    b = rng.normal(size=rows)
    fit = ld.least_squares(A, b, method=method)
    np.testing.assert_allclose(fit.x, np.linalg.lstsq(A, b)[0], atol=1e-9)
    assert (fit.rank, ld.verify(fit, A, b)) == (rank, True)
    assert fit.independent_bound == pytest.approx(fit.cost)


@pytest.mark.parametrize("method", METHODS)
def test_dependent_columns_of_very_different_sizes(method):
    rng = np.random.default_rng(0)
    start, span = 1.7e9 + rng.integers(10**7, size=50_000), rng.integers(60, size=50_000)
    dummies = np.eye(3)[rng.integers(3, size=50_000)]
    A, b = np.c_[start, start + span, span, dummies], 2 * span + dummies[:, 0]
    fit = ld.least_squares(A, b, intercept=True, method=method)
    assert (fit.rank, ld.verify(fit, A, b)) == (5, True)
    np.testing.assert_allclose(A @ fit.x + fit.intercept, b, atol=1e-5)


@pytest.mark.parametrize("method", METHODS)
def test_rescaling_a_column_rescales_its_coefficient(method):
    A, b = problem(2000, 5, 1e3, 0.1)
    scales = np.array([1e-200, 3e-9, 1, 7e12, 1e200])
    plain, scaled = (ld.least_squares(M, 1e50 * b, method=method) for M in (A, A * scales))
    np.testing.assert_allclose(scaled.x * scales, plain.x, rtol=1e-10)
    assert (scaled.cost, scaled.rank, scaled.exact) == (pytest.approx(plain.cost), 5, True)
    assert ld.verify(scaled, A * scales, 1e50 * b)


@pytest.mark.parametrize("tail", [0, 1e-9])
def test_rows_that_collide_in_the_sketch_do_no_harm(tail):
    rng = np.random.default_rng(0)
    A, b = np.eye(400, 30) + tail * rng.normal(size=(400, 30)), rng.normal(size=400)
    expected = np.linalg.lstsq(A, b)[0]
    for seed in range(150):
        fit = ld.least_squares(A, b, method="sketch", seed=seed, memory=0)
        np.testing.assert_allclose(fit.x, expected, atol=1e-13)
        assert (fit.rank, fit.exact) == (30, True)


@pytest.mark.parametrize("coherent", [False, True])
def test_sketch_and_solve_keeps_its_promise(coherent):
    A, b = problem(4000, 10, 1e4, 1)
    if coherent:
        A[10:] *= 1e-9
    least = ld.least_squares(A, b).cost
    fits = [ld.least_squares(A, b, 0.05, seed=seed) for seed in range(200)]
    assert {fit.method for fit in fits} == {"sketch"}
    assert sum(fit.cost > 1.05 * least or fit.probable_bound > least for fit in fits) <= 2
    assert np.median([fit.cost for fit in fits]) > 1.001 * least
    assert all(fit.cost <= 1.0501 * fit.probable_bound and not fit.exact for fit in fits)
    assert ld.verify(fits[0], A, b)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("shape", [(40_000, 9), (1500, 270)])
def test_threads_change_no_bit(shape, method):
    A = np.random.default_rng(0).normal(size=shape)
    one, three = (ld.least_squares(A[:, 1:], A[:, 0], method=method, threads=n) for n in (1, 3))
    assert (one.x.tobytes(), one.lower_bound) == (three.x.tobytes(), three.lower_bound)
    assert one.exact


def test_verify_rejects_false_claims():
    A, b = problem(300, 4, 10, 1)
    A = np.c_[A, A[:, 0]]
    fit = ld.least_squares(A, b)
    moved = fit.x + np.array([0, 1e-9, 0, 0, 0])
    for change, message in [
        ({"x": 2 * fit.x}, "has norm"),
        ({"x": moved}, "backward error"),
        ({"x": fit.x + np.array([1, 0, 0, 0, -1])}, "a shorter x"),
        ({"x": fit.x[1:]}, "x has 4 values"),
        ({"cost": 0.9}, "the cost is"),
        ({"lower_bound": 1.0001}, "the optimum is"),
        ({"lower_bound": 0.9}, "not exact"),
        ({"ratio": 1.1}, "the ratio"),
        ({"independent": np.arange(5)}, "the rank is below"),
        ({"independent": np.arange(3)}, "the rank is above"),
    ]:
        with pytest.raises(ValueError, match=message):
            ld.verify(dataclasses.replace(fit, **change), A, b)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("form", [np.asarray, np.asfortranarray, sparse.csr_array])
def test_a_bad_value_is_named(form, method):
    A = np.ones((500, 3))
    A[317, 2] = np.nan
    with pytest.raises(ValueError, match="A, row 317, column 2: NaN"):
        ld.least_squares(form(A), np.ones(500), method=method)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"b": [1, np.inf]}, "b, row 1, column 0: inf"),
        ({"b": [1, 2, 3]}, "b has 3 rows, but A has 2"),
        ({"A": np.empty((0, 2)), "b": []}, "A has 0 rows"),
        ({"A": sparse.eye_array(10**5), "b": np.ones(10**5)}, "would pass the limit"),
        ({"A": [1e-300, 0]}, "A, column 0: its norm"),
        ({"A": [1e-200, 0], "b": [1e200, 0]}, "overflows"),
        ({"eps": -1}, "eps must be"),
        ({"method": "svd"}, "method must be"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(ValueError, match=message):
        ld.least_squares(**{"A": np.eye(2), "b": [1, 2]} | arguments)


def test_on_spark(spark):
    A, b = problem(3000, 3, 1e3, 0.5)
    table = pd.DataFrame({"u": A[:, 0], "v": A[:, 1], "w": A[:, 2], "y": b})
    df = spark.createDataFrame(table).repartition(9)
    fit = ld.spark.least_squares(df, ["u", "v", "w"], "y", intercept=True)
    local = ld.least_squares(A, b, intercept=True)
    np.testing.assert_allclose(fit.x, local.x, rtol=1e-9)
    assert local.cost * (1 - 1e-9) < fit.lower_bound <= local.cost
    assert ld.verify(fit, A, b)
    broken = df.limit(5).selectExpr("array(u, double('nan')) as features", "y as label")
    with pytest.raises(ValueError, match="features, element 1: NaN"):
        ld.spark.least_squares(broken)
