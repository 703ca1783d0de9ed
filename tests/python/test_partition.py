import lowdist as ld
import numpy as np
import pytest


def surface(rows, columns):
    """A square, bent and turned into many columns."""
    random = np.random.default_rng(0)
    flat = random.random((rows, 2))
    return np.sin(flat @ random.standard_normal((2, columns))) / np.sqrt(columns)


def test_the_loss_falls_as_the_threshold_grows():
    X = np.random.default_rng(0).random((4000, 2))
    optimum = ld.facility_location(X, 0.1, sites="rows").lower_bound

    def loss(threshold, seed):
        method = ld.Partition(threshold, bound=False)
        return (
            ld.facility_location(X, 0.1, sites="rows", method=method, seed=seed).cost / optimum - 1
        )

    small, large = ([loss(threshold, seed) for seed in range(3)] for threshold in (5, 200))
    assert 0 < min(large) <= max(large) < min(small) <= max(small) < 0.06
    assert max(large) < 0.02


@pytest.mark.parametrize("columns", [100, 1000])
def test_the_dimension_that_is_needed_does_not_grow_with_the_columns(columns):
    X = surface(1200, columns)
    optimum = ld.facility_location(X, 0.3, sites="rows").lower_bound
    for seed in range(3):
        method = ld.Partition(dim=20, bound=False)
        result = ld.facility_location(X, 0.3, sites="rows", method=method, seed=seed)
        assert optimum <= result.cost < 1.03 * optimum
        assert ld.verify(result, X)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"sites": "rows"},
        {"metric": "manhattan"},
        {"metric": "haversine"},
        {"existing": [[0.5, 0.5], [9, 9]]},
        {"weights": np.arange(1500) % 4},
    ],
)
def test_the_joined_bound_is_true_and_threads_change_nothing(options):
    X = np.random.default_rng(1).random((1500, 2))
    cost = 20 if options.get("metric") == "haversine" else 0.2
    result = ld.facility_location(X, cost, method=ld.Partition(40), threads=1, **options)
    assert ld.verify(result, X)
    assert result.lower_bound <= ld.facility_location(X, cost, eps=0.02, **options).cost
    assert result.ratio < 1.25
    again = ld.facility_location(X, cost, method=ld.Partition(40), threads=3, **options)
    assert (again.cost, again.lower_bound) == (result.cost, result.lower_bound)


def test_projected_parts_get_a_bound_from_the_original_space():
    X = surface(600, 200)
    result = ld.facility_location(X, 0.3, method="partition")
    assert ld.verify(result, X, brute=True)
    assert 1 < result.ratio < 1.5


@pytest.mark.parametrize(
    ("X", "cost", "expected"),
    [([0, 1, 2, 1000], 5, 12), ([0, 1, 2, 1000], 0, 0), ([7], 3, 3), ([4, 4, 4], 3, 3)],
)
def test_tiny_inputs(X, cost, expected):
    assert ld.facility_location(X, cost, method="partition").cost == pytest.approx(expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "parts"}, "method must be"),
        ({"method": ld.Partition(threshold=0)}, "threshold"),
        ({"method": ld.Partition(repair=-1)}, "repair"),
        ({"method": ld.Partition(dim=0)}, "dim"),
        ({"method": ld.Partition(dim=2.5)}, "dim"),
        ({"method": "partition", "sites": [[0.5]]}, "given sites"),
        ({"method": "partition", "opening_cost": [1, 2, 3]}, "one opening cost"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        ld.facility_location([0, 1, 3], **{"opening_cost": 1} | options)
