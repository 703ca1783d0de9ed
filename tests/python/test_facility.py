"""Facility location and k-median against HiGHS, published optima and hard inputs."""

import dataclasses
import doctest
import gzip
import pickle
from pathlib import Path

import lowdist as ld
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, milp
from scipy.spatial.distance import cdist

DATA = Path(__file__).parents[3] / "shared/data"
needs_data = pytest.mark.skipif(not DATA.exists(), reason="the shared data are absent")
LINE = [0, 1, 2, 1000]


def tsplib(name):
    text = gzip.decompress((DATA / f"tsplib/{name}.tsp.gz").read_bytes()).decode()
    numbers = text.split("NODE_COORD_SECTION")[1].replace("EOF", "").split()
    return np.array(numbers, float).reshape(-1, 3)[:, 1:]


def milp_optimum(costs, opening_costs, k):
    clients, sites = costs.shape
    each_served = sparse.hstack(
        [sparse.kron(sparse.eye(clients), np.ones(sites)), np.zeros((clients, sites))]
    )
    only_if_open = sparse.hstack(
        [sparse.eye(clients * sites), -sparse.kron(np.ones((clients, 1)), sparse.eye(sites))]
    )
    is_site = np.r_[np.zeros(clients * sites), np.ones(sites)]
    return milp(
        np.r_[costs.ravel(), opening_costs],
        integrality=is_site,
        bounds=Bounds(0, 1),
        constraints=[
            LinearConstraint(each_served, 1, 1),
            LinearConstraint(only_if_open, ub=0),
            LinearConstraint(is_site, ub=k),
        ],
        options={"mip_rel_gap": 1e-9},
    ).fun


@pytest.mark.parametrize("metric", ["euclidean", "cityblock", "chebyshev", "cosine", "hamming"])
def test_bounds_bracket_the_optimum_of_highs(metric):
    rng = np.random.default_rng(len(metric))
    X, sites = rng.integers(1, 6, (70, 5)), rng.integers(1, 6, (30, 5))
    weights = rng.lognormal(size=len(X))
    costs = weights[:, None] * cdist(X, sites, metric)
    opening = rng.lognormal(size=len(sites)) * costs.mean() * 2
    for result, optimum in [
        (ld.k_median(X, 5, weights, sites, metric, 0), milp_optimum(costs, 0 * opening, 5)),
        (
            ld.facility_location(X, opening, weights, sites, metric, 0),
            milp_optimum(costs, opening, len(sites)),
        ),
    ]:
        assert result.lower_bound <= optimum * (1 + 1e-9)
        assert result.cost == pytest.approx(optimum, rel=1e-5)
        assert np.array_equal(result.centers, sites[result.rows])
        assert ld.verify(result, X)


@needs_data
@pytest.mark.parametrize(
    ("name", "k", "sites", "value"),
    [
        ("fl1400", 50, "rows", 29090.2250),
        ("pcb3038", 10, "rows", 1213082.0305),
        ("u1060", None, "rows", 699493.8303),
        ("p654", 5, "anywhere", 209068.7935),
        ("p654", 10, "anywhere", 115339.0328),
        ("u1060", None, "anywhere", 697110.28),
    ],
)
def test_known_optima(name, k, sites, value):
    X = tsplib(name)
    solve = ld.k_median if k else ld.facility_location
    result = solve(X, k or 5000, sites=sites, eps=5e-5)
    assert result.lower_bound <= value + 5e-5
    assert result.cost <= value * (1 + 5e-5)
    assert ld.verify(result, X)


@needs_data
def test_known_k_means_optimum():
    X = tsplib("u1060")
    result = ld.k_means(X, 10)
    assert result.lower_bound <= 1.754841e9
    assert 1.754064e9 <= result.cost <= 1.754841e9 * (1 + 5e-5)
    assert result.ratio <= 1.005
    assert ld.verify(result, X)


@needs_data
@pytest.mark.parametrize(
    ("name", "k", "value"),
    [("fl1400", 100, 15962), ("pcb3038", 100, 351500), ("rl5934", 200, 1805530)],
)
def test_known_optima_with_distances_rounded_down(name, k, value):
    # Rounding down saves each row less than 1, so the true optimum lies in a known range.
    X = tsplib(name)
    result = ld.k_median(X, k, sites="rows", eps=5e-4)
    assert value <= result.cost
    assert result.lower_bound <= value + len(X)
    assert np.floor(result.distances).sum() <= value * (1.02 if name == "fl1400" else 1.001)


@needs_data
def test_depots_for_the_largest_us_cities():
    cities = pd.read_csv(DATA / "points/us-cities-top-1k.csv")
    places, people = cities[["lon", "lat"]], cities["Population"]
    depots = ld.k_median(places, 10, people, "rows", "haversine", 5e-5)
    assert depots.cost / people.sum() == pytest.approx(234.438, abs=5e-4)
    assert {"New York", "Chicago", "Whittier", "Tempe"} < set(cities["City"][depots.rows])
    anywhere = ld.k_median(places, 10, people, metric="haversine")
    assert anywhere.cost < depots.cost
    assert anywhere.ratio <= 1.005
    assert ld.verify(anywhere, places)
    assert np.array_equal(anywhere.predict(places), anywhere.labels)


@pytest.mark.parametrize("sites", ["rows", "anywhere"])
@pytest.mark.parametrize(
    ("opening_cost", "weights", "cost", "centers"),
    [(5, [1, 1, 1, 0], 7, 1), (5, None, 12, 2), (0, None, 0, 4), (1e6, None, 1001001, 1)],
)
@pytest.mark.hard_input(case="G4")
def test_weights_and_extreme_opening_costs(sites, opening_cost, weights, cost, centers):
    result = ld.facility_location(LINE, opening_cost, weights, sites)
    assert result.cost == pytest.approx(cost, rel=1e-12)
    assert result.lower_bound <= cost
    assert len(result.centers) == centers
    assert result.ratio <= (1.005 if cost else 1)
    assert ld.verify(result, LINE, brute=True)


@pytest.mark.parametrize("X", [[7.0], [0, 0, 0, 5, 5], np.ones((1000, 200))])
def test_a_centre_for_each_distinct_row_costs_nothing(X):
    result = ld.k_median(X, min(len(X), 3), sites="rows")
    assert (result.cost, result.ratio, result.exact) == (0, 1, True)
    assert len(result.rows) == len(np.unique(X))
    assert str(result).endswith("at a cost of 0, which is the least possible.")


@pytest.mark.parametrize("offset", [0, 1.7e12])
@pytest.mark.parametrize("columns", [1, 2, 200])
def test_an_offset_changes_nothing(offset, columns):
    X = np.full((6, columns), float(offset))
    X[:, 0] += [0, 1, 3, 100, 101, 103]
    result = ld.k_median(X, 2)
    assert result.cost == pytest.approx(6, rel=1e-3)
    assert result.lower_bound <= 6
    assert ld.verify(result, X)


@pytest.mark.parametrize("sites", ["rows", "anywhere"])
@pytest.mark.parametrize(("exponent", "ratio"), [(8, 1.005), (20, 1.2)])
def test_weights_may_span_many_orders_of_magnitude(sites, exponent, ratio):
    rng = np.random.default_rng(0)
    X, weights = rng.random((1000, 2)), 10.0 ** rng.uniform(-exponent, exponent, 1000)
    result = ld.facility_location(X, 0.1, weights, sites)
    assert result.ratio <= ratio
    assert ld.verify(result, X)


@pytest.mark.parametrize("spare", [-8, -1, 0, 10])
def test_k_near_the_number_of_useful_sites(spare):
    rng = np.random.default_rng(0)
    X, sites = rng.random((50, 2)), rng.random((100, 2))
    costs = cdist(X, sites)
    k = len(set(costs.argmin(axis=1))) + spare
    result = ld.k_median(X, k, sites=sites)
    assert result.cost == pytest.approx(milp_optimum(costs, np.zeros(100), k), rel=0.005)
    assert result.ratio <= (1.005 if spare < 0 else 1)
    assert ld.verify(result, X)


@pytest.mark.parametrize("radius", [1e12, 1e308])
def test_huge_radii_do_not_hide_a_false_bound(radius):
    X = [0, 1, 2, 3, 100]
    worst = ld.k_median(X, 1, weights=[0, 0, 0, 0, 1], sites="rows")
    claim = {"cost": 394.0, "lower_bound": 394.0, "proof": "sites", "radii": np.full(5, radius)}
    problem = worst.problem._replace(weights=None)
    with pytest.raises(ValueError, match="proves only"):
        ld.verify(dataclasses.replace(worst, problem=problem, loads=np.array([5.0]), **claim), X)


def test_centres_anywhere_beat_the_rows_beside_an_existing_centre():
    for seed in range(20):
        X = np.random.default_rng(seed).standard_normal((7, 8))
        among_rows = ld.k_median(X, 5, sites="rows", existing_rows=[0])
        assert ld.k_median(X, 5, existing_rows=[0]).cost <= among_rows.cost * 1.02


def test_rows_nearer_to_an_existing_centre_than_to_each_other_get_a_bound():
    result = ld.k_median([-1, 2], 2, sites="rows", existing=[[0.0]])
    assert result.cost == 1
    assert result.ratio <= 1.005


def test_a_centre_may_cross_the_date_line():
    X = [[1, 179], [-1, 179], [1, -179], [-1, -179]]
    latitude, longitude = ld.k_median(X, 1, metric="haversine", eps=1e-5).centers[0]
    assert (latitude, abs(longitude)) == pytest.approx((0, 180), abs=0.01)


def test_existing_centres_are_free_come_first_and_count_towards_k():
    by_row = ld.k_median(LINE, 2, sites="rows", existing_rows=[0])
    assert (by_row.rows.tolist(), by_row.cost) == ([0, 3], 3)
    by_place = ld.facility_location(LINE, 5, sites="rows", existing=[[998.0]])
    assert (by_place.rows.tolist(), by_place.cost, by_place.opening_cost) == ([-1, 1], 9, 5)
    no_choice = ld.k_median(LINE, 1, existing=[[0.0]])
    assert (no_choice.cost, no_choice.exact) == (1003, True)
    assert all(ld.verify(result, LINE) for result in (by_row, by_place, no_choice))


def test_centres_anywhere_do_not_depend_on_the_order_of_the_rows():
    X = np.random.default_rng(0).random((500, 2))
    assert np.array_equal(ld.k_median(X, 20).centers, ld.k_median(X[::-1], 20).centers)


def test_a_weight_acts_as_repeated_rows():
    rng = np.random.default_rng(0)
    X, counts = rng.random((200, 2)), rng.integers(1, 5, 200)
    weighted = ld.k_median(X, 7, counts, "rows", eps=0)
    repeated = ld.k_median(np.repeat(X, counts, axis=0), 7, sites="rows", eps=0)
    assert repeated.cost == pytest.approx(weighted.cost, rel=1e-9)
    assert sorted(repeated.loads) == sorted(weighted.loads)


@pytest.mark.parametrize(
    ("rows", "columns", "options", "proof", "ratio"),
    [
        (40_000, 2, {}, "boxes", 1.005),
        (40_000, 2, {"sites": "rows", "existing_rows": [0, 1]}, "boxes", 1.005),
        (3000, 8, {"sites": "rows"}, "sites", 1.02),
        (5000, 30, {}, "members", 1.45),
    ],
)
def test_few_centres_for_many_rows(rows, columns, options, proof, ratio):
    X = np.random.default_rng(0).standard_normal((rows, columns))
    result = ld.k_median(X, 4, **options)
    assert (result.proof, len(result.centers)) == (proof, 4)
    assert result.ratio <= ratio
    assert ld.verify(result, X)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"k": 5}, "k must be from 1 to 4, since X has 4 rows, but it is 5"),
        ({"k": 0}, "k must be from 1 to 4"),
        ({"k": 2.5}, "k must be a whole number, at most the 4 rows"),
        ({"k": 3, "sites": [0, 1]}, "since sites has 2 rows"),
        ({"k": 1, "existing_rows": [0, 1]}, "counts the existing centres, and there are 2"),
        ({"weights": [1.5, -0.5, 1, 1]}, "weights, row 1: -0.5 is negative"),
        ({"weights": [0, 0, 0, 0]}, "total is 0"),
        ({"weights": [1, 1, 1, np.nan]}, "weights, row 3: NaN is not a finite number"),
        ({"weights": [1, 1]}, "weights has 2 values, but X has 4 rows"),
        ({"weights": []}, "weights needs one number for each row"),
        ({"sites": [0, 1, np.inf]}, "sites, row 2, column 0: inf"),
        ({"sites": [[0, 1]]}, r"sites has shape \(1, 2\) and X has shape \(4, 1\)"),
        ({"sites": np.empty((0, 1))}, "sites has no rows"),
        ({"sites": "nowhere"}, 'sites must be "anywhere", "rows" or an array'),
        ({"sites": "anywhere", "metric": "manhattan"}, "only under euclidean or haversine"),
        ({"existing": [np.nan]}, "existing, row 0, column 0: NaN"),
        ({"existing_rows": [4]}, "existing_rows has row 4, but X has 4 rows"),
        ({"existing_rows": [-1]}, "existing_rows has row -1"),
        ({"existing_rows": [1, 1]}, "has row 1 twice"),
        ({"existing_rows": [True, False]}, "row numbers, but it holds bool"),
        ({"eps": -1}, "eps must be a finite number, 0 or more"),
        ({"opening_cost": -1}, "opening_cost must be a finite number, 0 or more, but it is -1"),
        ({"opening_cost": "5"}, "opening_cost must be a number"),
        ({"opening_cost": [1, 2]}, "one for each of the 4 rows of X"),
        ({"opening_cost": [1, 2, np.inf, 4]}, "opening_cost, row 2: inf"),
        ({"opening_cost": [1, 2, 3, 4], "sites": "anywhere"}, "Give one cost"),
    ],
)
@pytest.mark.hard_input(case="G5")
def test_bad_arguments_are_named(arguments, message):
    solve = ld.facility_location if "opening_cost" in arguments else ld.k_median
    defaults = {} if "opening_cost" in arguments else {"k": 2}
    with pytest.raises(ValueError, match=message):
        solve(LINE, **defaults | arguments)


def test_sites_with_swapped_columns_are_refused():
    X = pd.DataFrame({"a": [0.0, 1.0], "b": [5.0, 9.0]})
    with pytest.raises(ValueError, match="sites has column 'b' at position 0"):
        ld.k_median(X, 1, sites=X[["b", "a"]])


def test_a_result_survives_pickling_but_not_tampering():
    X = np.random.default_rng(0).random((300, 2))
    weights = np.ones(300)
    result = pickle.loads(pickle.dumps(ld.facility_location(X, 1, weights)))
    weights[:] = 2
    assert ld.verify(result, X)
    with pytest.raises(ValueError, match="witness is false"):
        ld.verify(dataclasses.replace(result, radii=result.radii * 1.02), X)
    with pytest.raises(ValueError, match="row"):
        ld.verify(result, X[::-1])


def test_a_callback_can_cancel():
    X = np.random.default_rng(0).random((60_000, 2))

    def cancel(stage, fraction):
        if stage == "bounding the cost":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        ld.facility_location(X, 0.1, progress=cancel)


@pytest.mark.parametrize("call", [ld.facility_location, ld.k_median])
def test_a_docstring_example(call):
    (example,) = doctest.DocTestFinder(recurse=False).find(call)
    assert doctest.DocTestRunner().run(example) == (0, 1)
