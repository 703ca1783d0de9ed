"""`projection_loss` and `target_dimension`, against answers lifted by plain NumPy."""

import lowdist as ld
import numpy as np
import pytest
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import pdist, squareform

PROBLEMS = [
    "nearest_neighbor", "k_center", "k_median", "k_means", "max_cut", "spanning_tree",
    "facility_location",
]  # fmt: skip
RNG = np.random.default_rng(0)
X = RNG.normal(size=(300, 128)) / np.arange(1, 129) ** 0.7
DISTANCES = squareform(pdist(X))


def lifted_cost(problem, images):
    table = squareform(pdist(images))
    if problem == "nearest_neighbor":
        return DISTANCES[np.arange(len(X)), np.argsort(table, axis=1)[:, 1]].sum()
    if problem == "spanning_tree":
        return DISTANCES[minimum_spanning_tree(table).nonzero()].sum()
    if problem == "max_cut":
        side = ld.max_cut(images).labels == 0
        return 1 / DISTANCES[side][:, ~side].sum()
    labels = ld.k_means(images, 5, bound=False).labels
    return sum(((X[labels == c] - X[labels == c].mean(axis=0)) ** 2).sum() for c in set(labels))


def own_loss(problem, dim):
    costs = [lifted_cost(problem, ld.project(X, dim, seed=seed)) for seed in range(12)]
    return np.mean(costs) / lifted_cost(problem, X) - 1


@pytest.mark.parametrize("problem", ["nearest_neighbor", "spanning_tree", "max_cut", "k_means"])
def test_the_loss_is_what_a_user_would_find_and_the_target_keeps_it_below_eps(problem):
    (loss,) = ld.projection_loss(X, problem, [6], 5, trials=12)
    assert loss == pytest.approx(own_loss(problem, 6), rel=0.35)
    dim = ld.target_dimension(X, problem, loss / 3, 5)
    assert 6 < dim < 100
    assert own_loss(problem, dim) < loss / 3


@pytest.mark.parametrize("problem", PROBLEMS)
def test_one_dimension_loses_much_and_a_rotation_nothing(problem):
    one, every = ld.projection_loss(X[:100], problem, [1, 128], 4)
    assert one > 0.04
    assert abs(every) < 0.01


@pytest.mark.parametrize("problem", PROBLEMS)
def test_nothing_is_lost_where_there_is_nothing_to_lose(problem):
    for points in (np.ones((30, 20)), X[:1], X[:2]):
        assert ld.target_dimension(points, problem, 0.01) == 4


def test_the_losses_do_not_depend_on_the_scale_or_the_threads():
    def loss(scale, threads):
        options = {"opening_cost": 8 * scale, "sample": 100, "threads": threads}
        return ld.projection_loss(X * scale, "facility location", [3], **options)[0]

    assert loss(1, 1) == loss(1, 2) == pytest.approx(loss(2.0**-600, 1), rel=0.2)


def test_the_answer_is_every_column_if_projecting_would_not_do():
    assert ld.target_dimension(X[:, :30], "mst", 1e-9) == 30
    assert ld.target_dimension(X[:, :3], "Max-Cut", 0.5) == 3


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ld.target_dimension(X, "tsp", 0.1), 'nearest_neighbor, .* "tsp"'),
        (lambda: ld.target_dimension(X, "k_means", 0), "eps must be above 0"),
        (lambda: ld.target_dimension(X, "k_means", 0.1, 301), "k must be from 1 to 300"),
        (lambda: ld.target_dimension(X, "k_means", opening_cost=1), "only for facility"),
        (lambda: ld.target_dimension(X, "ufl", opening_cost=-1), "opening_cost .* -1"),
        (lambda: ld.target_dimension(np.r_[X, X[:1] * np.nan], "mst", sample=9), "row 300"),
        (lambda: ld.projection_loss(X, "mst", [4, 129]), "from 1 to 128"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
