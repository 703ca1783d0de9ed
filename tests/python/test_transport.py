"""Earth mover's distance, against SciPy's solvers, enumeration and known optima."""

import itertools
import pickle
from dataclasses import replace

import lowdist as ld
import numpy as np
import pandas as pd
import pytest
from scipy import optimize, sparse, stats
from scipy.spatial.distance import cdist

from benchmarks import datasets

METRICS = ["euclidean", "sqeuclidean", "cityblock", "chebyshev", "cosine", "hamming"]


def linear_program(costs, a, b):
    n, m = costs.shape
    sums = [sparse.kron(sparse.eye(n), np.ones(m)), sparse.kron(np.ones(n), sparse.eye(m))]
    return optimize.linprog(costs.ravel(), A_eq=sparse.vstack(sums), b_eq=np.r_[a, b]).fun


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("columns", [1, 2, 5, 40])
def test_any_masses_agree_with_a_linear_program(metric, columns):
    rng = np.random.default_rng(columns)
    A, B = rng.normal(1, 1, (140, columns)).round(1), rng.normal(2, 2, (25, columns)).round(1)
    A[A == 0] = B[B == 0] = 0.05
    a, b = rng.random(140) * (rng.random(140) > 0.1), rng.random(25) ** 4
    b[3] = 0
    b *= a.sum() / b.sum()
    costs = cdist(A, B, metric)
    result = ld.emd(A, B, a, b, metric=metric)
    assert result.exact
    assert result.cost == pytest.approx(linear_program(costs, a, b), rel=1e-7, abs=1e-12)
    plan, (u, v) = result.plan.toarray(), result.potentials
    assert np.sum(plan * costs) == pytest.approx(result.cost, abs=1e-12)
    assert np.r_[plan.sum(1), plan.sum(0)] == pytest.approx(np.r_[a, b], rel=1e-12, abs=1e-15)
    assert np.all(u[:, np.newaxis] + v <= costs + 1e-11)
    assert result.lower_bound <= a @ u + b @ v
    assert ld.verify(result, A, B)
    assert ld.verify(result, A, B, brute=True)


@pytest.mark.parametrize("size", [1, 2, 3, 6])
def test_a_matching_is_the_best_permutation(size):
    for A, B in np.random.default_rng(size).integers(4, size=(20, 2, size, 2)):
        costs, rows = cdist(A, B), np.arange(size)
        result = ld.min_cost_matching(A, B)
        assert sorted(result.permutation) == list(rows)
        assert result.move_costs == pytest.approx(costs[rows, result.permutation])
        least = min(costs[rows, order].sum() for order in itertools.permutations(rows))
        assert result.cost == pytest.approx(least)
        assert ld.verify(result, A, B)


@pytest.mark.parametrize("family", ["cauchy", "outlier", "duplicates", "lattice", "spiral"])
@pytest.mark.parametrize("method", ["simplex", "solve-and-sketch"])
def test_awkward_matchings_agree_with_scipy(family, method):
    A, B = np.split(datasets.load(f"{family}-1200x2"), 2)
    costs = cdist(A, B)
    result = ld.min_cost_matching(A, B, method=method)
    assert result.exact
    assert result.cost == pytest.approx(costs[optimize.linear_sum_assignment(costs)].sum(), 1e-9)


@pytest.mark.parametrize(
    ("family", "size", "metric", "optimum"),
    [
        ("uniform", 2000, "euclidean", 49.659020621),
        ("uniform", 5000, "euclidean", 90.946053239),
        ("uniform", 10_000, "euclidean", 129.307236995),
        ("uniform", 2000, "sqeuclidean", 1.675693289),
        ("uniform", 10_000, "sqeuclidean", 2.303175331),
        ("mixture", 2000, "sqeuclidean", 13041.471578023),
        ("mixture", 10_000, "sqeuclidean", 56523.187525),
        ("mixture", 10_000, "euclidean", 23168.796477),
    ],
)
def test_known_optima(family, size, metric, optimum):
    A, B = np.split(datasets.load(f"{family}-{2 * size}x2"), 2)
    result = ld.min_cost_matching(A, B, metric=metric)
    assert (result.exact, result.cost) == (True, pytest.approx(optimum, rel=1e-9))
    assert ld.verify(result, A, B)


@pytest.mark.skipif(not datasets.FASHION.exists(), reason="needs Fashion-MNIST")
def test_the_known_optimum_of_fashion_mnist():
    result = ld.min_cost_matching(*np.split(datasets.load("fashion-8000x784"), 2))
    assert (result.exact, result.cost) == (True, pytest.approx(4787502.0388, abs=1e-4))


def test_one_column_agrees_with_sorting():
    rng = np.random.default_rng(0)
    A, B, a, b = rng.normal(size=50_000), rng.random(30_000), rng.random(50_000), rng.random(30_000)
    result = ld.emd(A, B, a, b, normalize=True)
    assert result.exact
    assert result.cost == pytest.approx(stats.wasserstein_distance(A, B, a, b), rel=1e-10)
    assert ld.verify(result, A, B)


def test_far_moves_are_proved_from_a_coarse_level():
    A, B = np.split(datasets.load("mixture-40000x2"), 2)
    result = ld.emd(A, B, eps=0.01, max_iterations=len(A) * 2)
    assert result.ratio <= 1.01
    assert "none costs less than" in str(result)
    assert ld.verify(result, A, B)


@pytest.mark.hard_input(case="A5")
def test_a_large_offset_costs_no_accuracy():
    assert ld.emd(1.7e9 + np.array([0, 2]), 1.7e9 + np.array([1, 5])).cost == 2


@pytest.mark.hard_input(case="B3")
def test_masses_of_any_number_type():
    third = np.full(3, 1 / 3)
    assert ld.emd([0, 1, 2], [1, 2, 3], third.astype(np.float32), third).cost == pytest.approx(1)
    assert ld.emd([0, 1], [0, 1], [1, 1], [0.5, 1.5]).plan.toarray().tolist() == [
        [0.5, 0.5],
        [0, 1],
    ]


@pytest.mark.parametrize("scale", [1e-300, 1e-12, 1.0, 1e300])
def test_unequal_totals_are_an_error_at_any_scale(scale):
    a, b = scale * np.array([1, 1]), scale * np.array([1, 2])
    with pytest.raises(ValueError, match="equal totals"):
        ld.emd([0, 1], [0, 3], a, b)
    assert ld.emd([0, 1], [0, 3], a, b, normalize=True).cost == pytest.approx(1.5)
    assert ld.emd([0, 1], [0, 3], a, a).cost == pytest.approx(2 * scale, abs=0)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"a": [1.5, -0.5]}, "a, row 1: the mass is -0.5"),
        ({"b": [1, np.nan]}, "b, row 1: the mass is nan"),
        ({"a": [0, 0], "b": [0, 0]}, "total mass of 0"),
        ({"a": [1, 1], "b": [1, 2]}, "total 2 and those of B total 3"),
        ({"a": [10**9, 1], "b": [10**9, 2]}, "equal totals"),
        ({"a": [1]}, "a has 1 masses, but A has 2 rows"),
        ({"a": np.ones((2, 2))}, "one mass for each row"),
        ({"A": [0, np.inf]}, "A, row 1, column 0"),
        ({"B": [np.nan, 0]}, "B, row 0, column 0"),
        ({"A": []}, "A has no rows"),
        ({"B": []}, "B has no rows"),
        ({"B": np.ones((2, 2))}, "columns must match"),
        ({"A": [0, 1e200], "metric": "sqeuclidean"}, "too large for float64"),
        ({"eps": -1}, "eps must be"),
        ({"metric": "nope"}, "also takes sqeuclidean"),
        ({"method": "sinkhorn"}, "method must be"),
        ({"method": "solve-and-sketch", "metric": "sqeuclidean"}, "but not sqeuclidean"),
        ({"method": "solve-and-sketch", "A": np.eye(4), "B": np.eye(4)}, "at most 3 columns"),
        (
            {"A": pd.DataFrame({"x": [1], "y": [2]}), "B": pd.DataFrame({"y": [2], "x": [1]})},
            "order",
        ),
    ],
)
@pytest.mark.hard_input(case="G5")
def test_bad_input_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        ld.emd(**{"A": [0, 1], "B": [0, 3]} | arguments)


@pytest.mark.hard_input(case="H1")
def test_a_translation_costs_its_length_however_early_the_run_stops():
    grid, i = np.indices((10, 10)).reshape(2, -1).T, np.arange(5000)
    stopped = ld.emd(grid, grid + np.array([3, 4]), max_iterations=5)
    assert not stopped.exact
    assert stopped.plan.sum() == pytest.approx(1)
    assert stopped.lower_bound <= 5 <= stopped.cost + 1e-12
    assert ld.verify(stopped, grid, grid + np.array([3, 4]))
    A = np.column_stack([i**2 % 5003, i**3 % 5003]) / 64
    result = ld.emd(A, A + np.array([3, 4]))
    assert (result.exact, result.cost) == (True, pytest.approx(5, rel=1e-12))


def test_verify_reads_the_fields_that_users_see():
    A, B = np.random.default_rng(0).random((2, 30, 2))
    result = pickle.loads(pickle.dumps(ld.min_cost_matching(A, B)))
    assert str(result).startswith("Exact cheapest matching of 30 pairs (euclidean) with cost")
    u, v = result.potentials
    for fields in ({"plan": result.plan.T}, {"potentials": (u + 0.01, v)}, {"cost": 1.0}):
        with pytest.raises(ValueError, match="cost"):
            ld.verify(replace(result, **fields), A, B)
    with pytest.raises(ValueError, match="A has 29 rows"):
        ld.verify(result, A[1:], B)
    with pytest.raises(ValueError, match="needs both"):
        ld.verify(result, A)


@pytest.mark.parametrize(("metric", "columns"), [("euclidean", 2), ("sqeuclidean", 2), ("l1", 40)])
def test_the_nearest_sets_agree_with_scipy(metric, columns):
    rng = np.random.default_rng(0)
    sets = rng.normal(size=(203, 12, columns)) * rng.random((203, 1, columns))
    tables = [[cdist(q, x, metric.replace("l1", "cityblock")) for x in sets[3:]] for q in sets[:3]]
    every = np.array([[c[optimize.linear_sum_assignment(c)].mean() for c in row] for row in tables])
    distances, found = ld.nearest_sets(sets[3:], 5, sets[:3], "emd", metric)
    assert found.tolist() == np.argsort(every)[:, :5].tolist()
    assert distances == pytest.approx(np.sort(every)[:, :5])


def test_nearest_sets_with_masses_and_large_sets():
    sets, masses = [[0, 1], [0, 3], [0, 4]], [[1, 3], [3, 1], [2, 2]]
    distances, found = ld.nearest_sets(sets, 2, [[0]], "emd", masses=masses, query_masses=[[4]])
    assert (distances.tolist(), found.tolist()) == ([[3, 3]], [[0, 1]])
    with pytest.raises(ValueError, match=r"queries\[0\] total 1 and those of sets\[0\] total 4"):
        ld.nearest_sets(sets, 1, [[0]], "emd", masses=masses)
    A, B = np.split(datasets.load("uniform-4000x2"), 2)
    assert ld.nearest_sets([A + 1, B], 1, [A], "emd")[0] == pytest.approx(49.659020621 / 2000)


def test_progress_can_cancel_the_simplex():
    def stop(stage, fraction):
        if stage == "moving mass":
            raise TimeoutError

    with pytest.raises(TimeoutError):
        ld.emd(*np.split(datasets.load("mixture-100000x2"), 2), progress=stop)


def test_rows_and_their_own_counts_are_no_distance_apart():
    result = ld.emd([0, 1, 1, 1, 2], [0, 1, 2], None, [1, 3, 1], normalize=True)
    assert (result.cost, result.exact) == (0, True)


def test_a_mass_below_the_resolution_is_not_called_exact():
    result = ld.emd([0, 1], [0], [1, 2e-18], [1])
    assert not result.exact
    with pytest.raises(ValueError, match="prove more than its cost"):
        ld.verify(replace(result, exact=True), [0, 1], [0])
