"""Hashes against their formulas, and every stated probability against many seeds."""

import os
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from lowdist import lsh
from scipy import integrate, stats
from scipy.spatial.distance import cdist

COLUMNS = 40
SCIPY_NAMES = {"manhattan": "cityblock"}


def assert_rate(hits, trials, chance, slack=0.0):
    """Fails a right formula once in a million tries."""
    low, high = stats.binom.interval(1 - 1e-6, trials, np.clip(chance, 0, 1))
    assert low - slack * trials <= hits <= high + slack * trials, (hits / trials, chance)


def pair_at(metric, distance, spiky=False):
    """Two items at a distance. Spiky ones lie along the axes."""
    rng = np.random.default_rng(0)
    if metric == "jaccard":
        shared = round(COLUMNS * (1 - distance))
        rest = range(shared, COLUMNS)
        return [{*range(shared), *rest[::2]}, {*range(shared), *rest[1::2]}]
    if metric == "hamming":
        first = rng.integers(2, size=COLUMNS) if spiky else rng.normal(size=COLUMNS)
        return np.array(
            [first, np.where(np.arange(COLUMNS) < distance * COLUMNS, 1 - first, first)]
        )
    u, v = np.eye(COLUMNS)[:2] if spiky else np.linalg.qr(rng.normal(size=(COLUMNS, 2)))[0].T
    if metric == "cosine":
        angle = np.arccos(1 - distance)
        return np.array([3 * u, np.cos(angle) * u + np.sin(angle) * v])
    return np.array([u, u + distance * v / np.linalg.norm(v, 1 if metric == "manhattan" else 2)])


HASHES = 20_000
FAMILIES = {
    "bit sampling": (lambda: lsh.BitSampling(COLUMNS, HASHES), [0, 0.1, 0.5, 1]),
    "gaussian": (lambda: lsh.Gaussian(COLUMNS, HASHES, 2), [0, 0.1, 1, 3, 40]),
    "cauchy": (lambda: lsh.Cauchy(COLUMNS, HASHES, 2), [0, 0.1, 1, 3, 40]),
    "hyperplane": (lambda: lsh.Hyperplane(COLUMNS, HASHES), [0, 0.01, 0.3, 1, 1.7, 2]),
    "square": (lambda: lsh.CrossPolytope(COLUMNS, HASHES, 2, "gaussian"), [0.01, 0.3, 1, 1.5]),
    "polytope": (lambda: lsh.CrossPolytope(COLUMNS, HASHES, 16, "gaussian"), [0, 0.01, 0.3, 1, 2]),
    "hadamard": (lambda: lsh.CrossPolytope(COLUMNS, HASHES), [0, 0.01, 0.1, 0.3, 1]),
    "minhash": (lambda: lsh.MinHash(HASHES), [0, 0.05, 0.5, 0.9, 1]),
}


@pytest.mark.parametrize("name", FAMILIES)
def test_the_collision_rate_fits_the_formula(name):
    make, distances = FAMILIES[name]
    family = make()
    for distance in distances:
        for spiky in (False, True):
            first, second = family.hash(pair_at(family.metric, distance, spiky))
            chance = family.collision_probability(distance)
            assert_rate((first == second).sum(), HASHES, chance, 0.01 * (name == "hadamard"))


@pytest.mark.parametrize(("kind", "law"), [(lsh.Gaussian, stats.norm), (lsh.Cauchy, stats.cauchy)])
def test_the_interval_formulas_equal_their_integrals(kind, law):
    for distance in (0.1, 1, 7, 1e9):
        right, _ = integrate.quad(lambda t, s=distance: 2 * law.pdf(t, 0, s) * (1 - t / 3), 0, 3)
        assert kind(1, 1, 3).collision_probability(distance) == pytest.approx(right, rel=1e-7)


def test_known_values_of_the_angular_formulas():
    for dim in (2, 16, 1024):
        chance = lsh.CrossPolytope(1, 1, dim).collision_probability(1)
        assert chance == pytest.approx(1 / (2 * dim), rel=2e-3)
    assert lsh.Hyperplane(1, 1).rho(0.5, 1) == pytest.approx(np.log(2 / 3) / np.log(1 / 2))
    assert lsh.CrossPolytope(1, 1).rho(0.5, 1) < 0.5


def test_minhashes_are_independent_and_the_same_in_every_process():
    first, second = lsh.MinHash(3 * HASHES).hash(pair_at("jaccard", 0.5))
    assert_rate((first == second).reshape(-1, 3).all(axis=1).sum(), HASHES, 1 / 8)
    code = "print(lowdist.lsh.MinHash(8).hash([{'a', b'a', ('a', 1), 2**70, 7}]).tolist())"
    printed = subprocess.check_output(
        [sys.executable, "-c", f"import lowdist; {code}"], env=os.environ | {"PYTHONHASHSEED": "5"}
    )
    here = lsh.MinHash(8).hash([[np.int8(7), 2**70, ("a", 1), b"a", "a"]])
    assert printed.decode().strip() == str(here.tolist())


def test_every_letter_of_a_token_counts():
    words = {"a" * size for size in range(20)}
    words |= {word[:i] + "b" + word[i + 1 :] for word in words for i in range(len(word))}
    assert len(np.unique(lsh.MinHash(2).hash([[word] for word in words]), axis=0)) == len(words)


def test_a_row_hashes_alike_in_any_batch_and_after_pickling():
    X = np.random.default_rng(5).normal(size=(300, 200))
    for call in (
        lsh.Gaussian(200, 37, 1e-13, seed=3).hash,  # So narrow that the last bits count.
        lsh.CrossPolytope(200, 3, seed=3).hash,
        lsh.BitSketch(200, 70, "manhattan", scale=9, seed=3).sketch,
    ):
        np.testing.assert_array_equal(
            pickle.loads(pickle.dumps(call))(X[133:134]), call(X)[133:134]
        )


SCALES = {"euclidean": 1, "manhattan": 1, "hamming": 0.2, "cosine": None, "jaccard": None}


@pytest.mark.parametrize("metric", SCALES)
def test_sketch_bits_differ_as_the_formula_says(metric):
    sketcher = lsh.BitSketch(COLUMNS, HASHES, metric, scale=SCALES[metric])
    for distance in [0, 0.05, 0.2, 0.5, 1] + [1.5, 2] * (metric not in ("hamming", "jaccard")):
        first, second = sketcher.sketch(pair_at(metric, distance, metric == "hamming"))
        flips = np.unpackbits((first ^ second).view(np.uint8)).sum()
        assert_rate(flips, HASHES, sketcher.flip_probability(distance))
        if distance <= 0.5:
            assert sketcher.estimate(first, second).distances == pytest.approx(distance, rel=0.15)


@pytest.mark.parametrize("metric", SCALES)
def test_an_interval_holds_the_distance_as_often_as_stated(metric):
    pair, held, widths = pair_at(metric, 0.3), 0, []
    for seed in range(200):
        sketcher = lsh.BitSketch(COLUMNS, 300, metric, scale=SCALES[metric], seed=seed)
        _, low, high = sketcher.estimate(*sketcher.sketch(pair), confidence=0.8)
        held += low[0] <= 0.3 <= high[0]
        widths.append(high[0] - low[0])
    assert held >= 160
    assert np.median(widths) < 0.5


def clustered(metric, rows):
    """The last five rows are queries, from near a cluster's centre to far outside."""
    rng = np.random.default_rng(1)
    spread = np.append(np.ones(rows - 5), [0.1, 1, 1, 3, 10])[:, None]
    X = 4 * rng.normal(size=(8, 12))[rng.integers(8, size=rows)]
    X += spread * rng.normal(size=X.shape)
    if metric in ("hamming", "jaccard"):
        return X @ rng.normal(size=(12, 100)) > 0
    return X


KINDS = [(metric, "standard") for metric in SCALES] + [
    ("cosine", "cross_polytope"), ("cosine", "recentred"), ("euclidean", "recentred"),
]  # fmt: skip


@pytest.mark.parametrize(("metric", "method"), KINDS)
def test_each_neighbour_of_each_query_is_found_as_often_as_stated(metric, method):
    X, queries = np.split(clustered(metric, 1105), [1100])
    distances = cdist(queries, X, SCIPY_NAMES.get(metric, metric))
    truth = np.argsort(distances, axis=1, kind="stable")[:, :3]
    found, work, seeds = np.zeros(truth.shape), [], 100
    for seed in range(seeds):
        index = lsh.Index(X, metric, method=method, tables=4, seed=seed)
        lengths, rows = index.search(queries, 3, 0.7)
        np.testing.assert_allclose(lengths, np.take_along_axis(distances, rows, 1), atol=1e-12)
        found += (truth[:, :, None] == rows[:, None, :]).any(axis=2)
        work.append(index.work(queries[:3], 3, 0.7))
    assert found.min() >= stats.binom.ppf(1e-4, seeds, 0.7)
    assert found.min() < seeds
    assert np.mean(work) < len(X) / 5


def test_recentring_checks_fewer_rows_in_a_dense_cluster():
    rng = np.random.default_rng(2)
    X = 50 + rng.normal(size=(4000, 24))
    queries = X[:50] + 0.5 * rng.normal(size=(50, 24))
    plain, recentred = (
        lsh.Index(X, "cosine", method=method).work(queries, 1).mean()
        for method in ("standard", "recentred")
    )
    assert recentred < plain / 5


@pytest.mark.parametrize("method", ["standard", "recentred"])
def test_hard_inputs(method):
    def search(X, queries, k):
        distances, rows = lsh.Index(X, method=method).search(queries, k, 1 - 1e-9)
        return distances[0].tolist(), rows[0].tolist()

    assert search(1.7e12 + np.array([0, 1, 3, 7, 15]), [1.7e12 + 6], 2) == ([1, 3], [3, 2])
    X = 20000 + np.float32([[3, 4], [1, 2], [0, 1]])
    assert search(X, [[20000, 20000]] * 32, 3) == ([1, 5**0.5, 5], [2, 1, 0])
    X = np.repeat([2.0**26, -(2.0**26)], 3)[:, None] * np.ones(200)
    X[:, 0] += [0, 1, 3, 0, 1, 3]
    assert search(X, X[5:], 3) == ([0, 2, 3], [5, 4, 3])
    assert search([1 + 2**-30, -1], [0], 1) == ([1], [1])
    assert search([0, 0, 0, 5, 5], [0], 4) == ([0, 0, 0, 5], [0, 1, 2, 3])
    assert search(np.ones((2000, 3)), [[1, 1, 2]], 2) == ([1, 1], [0, 1])


def test_an_index_keeps_its_own_rows_and_takes_no_queries():
    X = np.eye(3)
    index = lsh.Index(X)
    X[:] = 0
    assert index.search([[0, 1, 0]], 1)[1].tolist() == [[1]]
    assert index.search(np.empty((0, 3)), 2)[0].shape == (0, 2)
    sets = lsh.Index([{"a", "b"}, set(), {"c"}], "jaccard")
    assert sets.search([set(), {"c", "d"}], 1)[1].tolist() == [[1], [2]]


def test_a_projected_grid_keeps_its_guarantee():
    rng = np.random.default_rng(3)
    X, step = 1e5 * rng.normal(size=(1, 30)), rng.normal(size=(1, 30))
    found = 0
    for seed in range(50):
        table = lsh.GridTable(X, 1, 100, confidence=0.8, seed=seed)
        assert table.guaranteed
        found += table.query(X + step / np.linalg.norm(step))[1][0] == 0
    assert found >= 40


def test_a_decision_table_keeps_its_guarantee():
    X = pair_at("cosine", 1.99)
    query = pair_at("cosine", 0.01)[1:]
    tables = [lsh.DecisionTable(X, 0.01, 190, "cosine", seed=seed) for seed in range(50)]
    assert all(table.guaranteed for table in tables)
    assert sum(table.query(query)[1][0] == 0 for table in tables) >= 45


@pytest.mark.parametrize(
    ("kind", "small", "needed"),
    [(lsh.GridTable, {"dim": 3}, "40 dimensions"), (lsh.DecisionTable, {"bits": 20}, r"\d+ bits")],
)
def test_a_table_states_the_size_that_it_would_need(kind, small, needed):
    rng = np.random.default_rng(4)
    X = 20 * rng.normal(size=(300, COLUMNS))
    with pytest.raises(ValueError, match=rf"table of {needed} needs about 10\^\d+ bytes"):
        kind(X, 1)
    table = kind(X, 1, **small)
    assert not table.guaranteed
    with pytest.raises(ValueError, match=r"needs about \d+ bytes, but memory is"):
        kind(X, 1, memory=table.nbytes - 100, **small)
    distances, rows = table.query(np.vstack([X + 0.05 * rng.normal(size=X.shape), X + 1]))
    assert (rows[:300] == np.arange(300)).mean() > 0.7
    assert (rows[300:] == -1).all()
    assert ((distances <= 2) == (rows >= 0)).all()


WORDS = np.zeros((3, 1), np.uint64)
FRAME = pd.DataFrame({"x": [0, 1], "y": [2, 5]})


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: lsh.Hyperplane(0, 4), "columns must be from 1"),
        (lambda: lsh.MinHash(0), "hashes must be from 1"),
        (lambda: lsh.Gaussian(3, 4, 0), "width must be"),
        (lambda: lsh.Gaussian(10**6, 10**6, 1), "but the limit is"),
        (lambda: lsh.CrossPolytope(3, 4, 1), "dim must be from 2"),
        (lambda: lsh.Hyperplane(2, 4).hash([[1, 0], [0, 0]]), "row 1: it is a zero vector"),
        (lambda: lsh.Cauchy(3, 4, 1).hash([[1, 0]]), r"\(1, 2\).*3 columns"),
        (lambda: lsh.MinHash(4).hash([{1.5}]), "whole numbers, strings"),
        (lambda: lsh.MinHash(4).collision_probability(-1), "0 or more"),
        (lambda: lsh.Index([0, 1, 3], "chebyshev"), "chebyshev has no hashes"),
        (lambda: lsh.Index([0, 1, 3], method="cross_polytope"), "for cosine distance"),
        (lambda: lsh.Index([0, 1, 3], tables=0), "tables must be"),
        (lambda: lsh.Index([0, 1, 3]).search([0], 5), "X has 3 rows, but it is 5"),
        (lambda: lsh.Index([0, 1, 3]).search([0], 1, 90), "recall must be"),
        (lambda: lsh.Index([0, 1, 3]).search([0, np.nan], 1), "queries, row 1, column 0"),
        (lambda: lsh.Index(FRAME).search(FRAME[["y", "x"]], 1), "same order"),
        (lambda: lsh.BitSketch(3, 64, "euclidean"), "needs a scale"),
        (lambda: lsh.BitSketch(3, 128).nearest(WORDS, WORDS, 1), "rows of 2 uint64"),
        (lambda: lsh.BitSketch(3, 8).nearest(~WORDS, WORDS, 1), "sketches of 8 bits"),
        (lambda: lsh.BitSketch(3, 8).estimate(WORDS, WORDS[:2]), "must be equal or 1"),
        (lambda: lsh.GridTable([0, 1e20], 1), "remove outliers"),
        (lambda: lsh.GridTable([0, 1], 0), "radius must be"),
        (lambda: lsh.DecisionTable([0, 1], 1, 1, "hamming"), "no two rows can exceed"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(ValueError, match=message):
        call()
