"""`farthest_first` and `k_center`. The C++ tests hold them to brute force."""

import dataclasses
import gzip
import pickle
from pathlib import Path

import lowdist as ld
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy.spatial.distance import cdist

DATA = Path(__file__).resolve().parents[3] / "shared" / "data"
FASHION = Path("/usr/share/datasets/fashion-mnist/train-images-idx3-ubyte.gz")
needs_data = pytest.mark.skipif(not DATA.exists(), reason="the published data are absent")

RNG = np.random.default_rng(0)
X = RNG.standard_normal((400, 3))
SEX, RACE = RNG.choice(["F", "M"], 400), RNG.choice(["p", "q", "r"], 400, p=[0.8, 0.15, 0.05])
LINE, AB = [0, 1, 2, 100, 101, 102], list("aaabbb")


def plain_traversal(points, k, start, metric):
    rows, radii = list(start), []
    while True:
        nearest = cdist(points, points[rows], metric).min(axis=1)
        radii.append(nearest.max())
        if len(rows) == k:
            return rows, radii
        rows.append(int(nearest.argmax()))


@pytest.mark.parametrize("metric", ["euclidean", "cityblock", "chebyshev", "cosine", "hamming"])
@pytest.mark.parametrize("start", [[5], [9, 2, 30]])
@pytest.mark.parametrize("columns", [3, 90])
def test_the_traversal_is_the_plain_loops(metric, start, columns):
    points = np.random.default_rng(1).standard_normal((300, columns))
    points = np.round(2 * points) if metric == "hamming" else points
    rows, radii = plain_traversal(points, 40, start, metric)
    order = ld.farthest_first(points, 40, start, metric)
    assert order.rows.tolist() == rows
    assert order.radii[len(start) - 1 :] == pytest.approx(radii)
    table = cdist(points, points[rows], metric)
    assert table[np.arange(300), order.labels] == pytest.approx(table.min(axis=1))
    assert order.distances == pytest.approx(table.min(axis=1))
    assert ld.verify(order, points)


@pytest.mark.skipif(not FASHION.exists(), reason="Fashion-MNIST is not installed")
def test_fashion_mnist_has_its_known_sequence_and_ratio():
    images = np.frombuffer(gzip.decompress(FASHION.read_bytes()), np.uint8, offset=16)
    images = images.reshape(-1, 784).astype(np.float32)
    order = ld.farthest_first(images, 1000)
    assert order.rows[:5].tolist() == [0, 51163, 38991, 55023, 33176]
    assert order.cost == pytest.approx(2189.929, abs=1e-3)
    assert ld.k_center(images, 1000, effort=0).lower_bound == pytest.approx(1519.54, abs=0.01)


def test_labels_are_never_those_of_changed_data():
    points = X.copy()
    order = ld.farthest_first(points, 5)
    assert np.array_equal(pickle.loads(pickle.dumps(order)).labels, ld.farthest_first(X, 5).labels)
    points[77, 1] += 1e-9
    with pytest.raises(ValueError, match="X has changed"):
        _ = order.labels


@pytest.mark.parametrize("columns", [3, 200])
@pytest.mark.hard_input(case="C4")
def test_identical_rows_have_radius_zero(columns):
    points = np.ones((1000, columns))
    for result in (ld.k_center(points, 5), ld.farthest_first(points, 1)):
        assert (result.cost, result.ratio, result.exact, set(result.labels)) == (0, 1, True, {0})


@pytest.mark.hard_input(case="C5")
def test_copies_are_picked_only_when_asked_for():
    result = ld.k_center([0, 0, 0, 5, 5], 3)
    assert (result.rows.tolist(), result.cost) == ([0, 3], 0)
    assert str(result).startswith("2 picks of the 3 allowed")
    order = ld.farthest_first([0, 0, 0, 5, 5], 3)
    assert (order.rows.tolist(), order.labels.tolist()) == ([0, 3, 1], [0, 2, 0, 1, 1])


@pytest.mark.parametrize("call", [ld.k_center, ld.farthest_first])
@pytest.mark.hard_input(case="D3")
def test_a_bad_k_is_named_with_the_rows(call):
    for k in (0, -1, 2.5) + (5,) * (call is ld.farthest_first):
        with pytest.raises(ValueError, match=rf"k must be(?=.*\b3 rows)(?=.*{k})"):
            call([0, 1, 3], k)
    assert call([0, 1, 3], 3).cost == ld.k_center([0, 1, 3], 5).cost == 0


@pytest.mark.parametrize(
    ("k", "options", "message"),
    [
        (3, {"quotas": {"a": (2, None), "b": (2, 3)}}, "need 4 picks, but k is 3. Raise k to 4"),
        (5, {"quotas": {"a": (4, None)}}, 'group "a" has 3 rows but needs at least 4 picks'),
        (3, {"quotas": {"c": (1, None)}}, 'group "c", which has no rows'),
        (3, {"quotas": {"b": (3, 2)}}, 'group "b": its minimum 3 exceeds its maximum 2'),
        (3, {"quotas": {"a": 1}, "required": [0, 2]}, '"a" has 2 required rows, but its max'),
        (3, {"quotas": {"a": 0, "b": 0}}, "allow no pick"),
        (3, {"quotas": {"a": -1}}, "cannot be negative"),
        (3, {"quotas": {"a": 0.5}}, 'the quota of group "a" must be a whole number'),
        (4, {"quotas": "equal", "min_size": 2}, "need 8 rows, .* The largest min_size is 1"),
        (8, {"quotas": "equal"}, 'group "a" has 3 rows. Lower k to 6'),
        (1, {"quotas": "proportional"}, "each of the 2 groups a pick, but k is 1"),
        (2, {"quotas": "fair"}, "quotas must be"),
        (2, {"quotas": "equal", "groups": None}, "quotas need groups"),
        (2, {"groups": AB[1:]}, "groups has 5 labels, but X has 6 rows"),
        (2, {"groups": [*AB[:4], None, "b"]}, "groups, row 4: the label is missing"),
        (2, {"groups": np.array([0, 1, np.nan, 0, 1, 1])}, "groups, row 2"),
        (2, {"required": [0, 1, 2]}, "required rows need 3 picks"),
        (2, {"required": [6]}, "required has row 6, but the rows of X are 0 to 5"),
        (2, {"required": [1, 1]}, "required has row 1 twice"),
        (2, {"outliers": 6}, "outliers must be from 0 to 5"),
        (2, {"min_size": -1}, "min_size must be 0 or more"),
        (2, {"effort": -1}, "effort must be 0 or more"),
        (2, {"method": "all"}, "method must be"),
    ],
)
@pytest.mark.hard_input(case="G1")
def test_a_request_that_cannot_be_met_says_why(k, options, message):
    with pytest.raises(ValueError, match=message):
        ld.k_center(LINE, k, **{"groups": AB} | options)


@pytest.mark.hard_input(case="G2")
def test_quotas_change_the_picks():
    assert ld.k_center(LINE, 2).cost == 1
    assert ld.k_center(LINE, 2, AB, {"a": (2, None)}).cost == 100
    for effort in (0, 100):
        result = ld.k_center([0, 1, 100], 2, list("aba"), "equal", effort=effort)
        assert (result.rows.tolist(), result.cost) == ([1, 2], 1)


@pytest.mark.hard_input(case="G3")
def test_a_groups_only_row_is_kept_although_it_is_a_copy():
    result = ld.k_center([*range(1000), 0], 2, ["a"] * 1000 + ["b"], {"a": 1, "b": 1})
    assert (result.rows.tolist(), result.cost, result.exact) == ([666, 1000], 333, True)


def test_every_form_of_groups_gives_the_same_picks():
    frame = pd.DataFrame(X).assign(sex=SEX, race=pd.Categorical(RACE))
    expected = ld.k_center(X, 12, np.char.add(SEX, RACE), "proportional", effort=50)
    for points, groups in [
        (X, np.column_stack([SEX, RACE])),
        (X, [SEX, RACE]),
        (X, list(zip(SEX.tolist(), RACE.tolist(), strict=True))),
        (X, frame[["sex", "race"]]),
        (X, pa.table({"sex": SEX, "race": RACE})),
        (frame, ["sex", "race"]),
    ]:
        result = ld.k_center(points, 12, groups, "proportional", effort=50)
        assert np.array_equal(result.rows, expected.rows)
        assert result.group_counts[("F", "r")] == 1
        assert ld.verify(result, points)
    counts = ld.k_center(frame, 9, ["sex", "race"], {("F", "r"): 4, "M/p": 0}).group_counts
    assert (counts[("F", "r")], counts[("M", "p")], sum(counts.values())) == (4, 0, 9)


def test_one_pick_from_each_of_many_groups():
    result = ld.k_center(X, 40, np.arange(400) // 4, dict.fromkeys(range(100), (0, 1)), effort=0)
    assert sorted(result.group_counts.values()) == [0] * 60 + [1] * 40
    assert result.ratio <= 3
    assert ld.verify(result, X, brute=True)


def test_a_heavy_tail_needs_little_memory():
    points = np.exp(2 * np.random.default_rng(0).standard_normal((20000, 2)))
    result = ld.k_center(points, 500, min_size=20, effort=0, memory=2**22)
    assert result.ratio <= 2 + 1e-9
    assert ld.verify(result, points)


def test_outliers_are_left_out():
    points = np.vstack([X, 1000 * RNG.standard_normal((7, 3))])
    result = ld.k_center(points, 3, outliers=7)
    assert np.flatnonzero(result.labels < 0).tolist() == list(range(400, 407))
    assert result.ratio < 1.2
    assert ld.verify(result, points, brute=True)


def test_picks_that_the_radius_does_not_need_are_still_used():
    result = ld.k_center(np.vstack([X, [[50, 0, 0]]]), 10, min_size=10)
    assert (len(result.rows), result.exact) == (10, True)
    assert result.sizes.min() >= 10
    assert np.array_equal(result.labels[result.rows], np.arange(10))


def test_verify_finds_each_false_claim():
    result = ld.k_center(X, 8, SEX, "equal", 20, effort=300)
    rules, witness = result.constraints, result.witness
    stranger = np.setdiff1d(np.arange(400), result.rows)[:1]
    for changes, message in [
        ({"k": 7}, "8 picks, but k is 7"),
        ({"rows": result.rows[[0, 0, 2, 3, 4, 5, 6, 7]]}, "twice"),
        ({"labels": np.roll(result.labels, 1)}, "from its pick"),
        ({"labels": np.where(result.distances == result.cost, -1, result.labels)}, "left out"),
        ({"cost": result.cost / 2}, "the radius is"),
        ({"constraints": rules._replace(min_size=51)}, "min_size is 51"),
        ({"constraints": rules._replace(quotas=[(5, 5), (3, 3)])}, 'group "F" has 4 picks'),
        ({"constraints": rules._replace(required=stranger)}, "is required"),
        ({"ratio": 0.5}, "the ratio"),
        ({"witness": witness._replace(weights=0 * witness.weights)}, "does not prove"),
        ({"witness": witness._replace(weights=-witness.weights)}, "needs a weight"),
    ]:
        for brute in (False, True):
            with pytest.raises(ValueError, match=message):
                ld.verify(dataclasses.replace(result, **changes), X, brute=brute)
    order = ld.farthest_first(X, 8)
    for changes in (
        {"rows": order.rows[[0, 2, 1, 3, 4, 5, 6, 7]]},
        {"radii": order.radii * np.array([1.01, *[1] * 7])},
        {"lower_bound": order.cost, "ratio": 1.0},
    ):
        with pytest.raises(ValueError, match="radius"):
            ld.verify(dataclasses.replace(order, **changes), X)


@needs_data
def test_the_published_optima_are_reached():
    lines = (DATA / "k-center" / "tsplib-optima.txt").read_text().splitlines()
    optima = [line.split() for line in lines if line.startswith("pr")]
    assert len(optima) == 16
    for name, k, _, optimum in optima:
        text = (DATA / "k-center" / f"{name}.tsp").read_text().partition("NODE_COORD_SECTION")[2]
        points = np.array(text.replace("EOF", "").split(), float).reshape(-1, 3)[:, 1:]
        result = ld.k_center(points, int(k))
        assert result.cost == pytest.approx(float(optimum), abs=1e-4), (name, k)
        assert ld.verify(result, points, brute=True)


@needs_data
@pytest.mark.parametrize(
    ("min_size", "radius", "ratio"),
    [(0, 2.65, 1.1), (20, 3.91, 1.01), (100, 4.5, 1.01), (500, 10.3, 1.2)],
)
def test_adult_has_a_small_radius_and_a_tight_bound(min_size, radius, ratio):
    adult = pd.read_csv(DATA / "k-center" / "adult.data.gz", header=None, skipinitialspace=True)
    points = adult[[0, 2, 4, 10, 11, 12]]
    points = (points - points.mean()) / points.std(ddof=0)
    result = ld.k_center(points, 50, adult[[9, 8]], "proportional", min_size)
    assert list(result.group_counts.values()) == [1, 1, 2, 1, 12, 1, 1, 2, 1, 28]
    assert result.cost <= radius
    assert result.ratio <= ratio
    assert ld.verify(result, points)
