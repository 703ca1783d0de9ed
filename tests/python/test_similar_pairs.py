"""Joins against SciPy's distances."""

import doctest

import lowdist as ld
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import pdist

SETS = [{"a", "b", "c", "d", "e"}, {"a", "b", "c", "d"}, set(), {"x"}, set(), {"x", ("y", 1)}]


def assert_join(found, distances, rows, radius):
    pairs = np.column_stack(np.triu_indices(rows, 1))
    np.testing.assert_array_equal(found[0], pairs[distances <= radius])
    np.testing.assert_allclose(found[1], distances[distances <= radius], rtol=1e-9, atol=1e-14)


@pytest.mark.parametrize("metric", ["euclidean", "cityblock", "chebyshev", "cosine", "hamming"])
@pytest.mark.parametrize("columns", [4, 100])
def test_a_join_equals_pdist(metric, columns):
    X = np.random.default_rng(0).integers(1, 6, (400, columns)).astype(np.float32)
    X[::7] = X[1::7][:1]
    distances = pdist(X.astype(float), metric)
    radius = np.quantile(distances, 0.05) + 1e-9
    assert_join(ld.similar_pairs(X, radius, metric), distances, len(X), radius)
    assert ld.count_similar_pairs(X, radius, metric) == (distances <= radius).sum()
    closest = ld.similar_pairs(X, closest=3000, metric=metric)[1]
    np.testing.assert_allclose(closest, np.sort(distances)[:3000], atol=1e-12)


def test_principal_directions_lose_no_pair():
    rng = np.random.default_rng(1)
    X = rng.normal(size=(20_000, 6)) @ rng.normal(size=(6, 200))
    X = (X + 0.01 * rng.normal(size=X.shape)).astype(np.float32)
    distances, rows = ld.knn(X, 1)
    radius = np.quantile(distances, 0.3)
    pairs, _ = ld.similar_pairs(X, radius)
    np.testing.assert_array_equal(np.unique(pairs), np.flatnonzero(distances <= radius))
    near = np.flatnonzero(distances <= radius)
    assert set(map(tuple, np.sort([near, rows[near, 0]], axis=0).T)) <= set(map(tuple, pairs))


def test_kilometres_across_the_date_line():
    places = [[0, 179.5], [0, -179.5], [0, 177.5], [0, -0.5]]
    pairs, distances = ld.similar_pairs(places, 250, "haversine")
    assert pairs.tolist() == [[0, 1], [0, 2]]
    np.testing.assert_allclose(distances, [111.195080, 222.390160], atol=1e-6)
    assert ld.count_similar_pairs(places, 39_000, "haversine") == 6


@pytest.mark.parametrize("search", ["tree", "screen"])
@pytest.mark.parametrize(
    ("X", "radius", "pairs", "distances"),
    [
        (1.7e12 + np.array([0, 1, 3, 7, 15]), 2, [[0, 1], [1, 2]], [1, 2]),
        (20000 + np.float32([[3, 4], [1, 2], [0, 1]]), 2, [[1, 2]], [2**0.5]),
        (2.0**24 + np.array([0, 1, 3]), 1, [[0, 1]], [1]),
        ([0, 1 + 2**-30, -1], 1, [[0, 2]], [1]),
        ([0, 0, 0, 5, 5], 0, [[0, 1], [0, 2], [1, 2], [3, 4]], [0, 0, 0, 0]),
        ([1, 2, 4, 8, 16, 32], 2, [[0, 1], [1, 2]], [1, 2]),
        ([7], 1, [], []),
    ],
)
def test_hard_inputs(X, radius, pairs, distances, search):
    found = ld.similar_pairs(X, radius, search=search)
    assert (found[0].tolist(), found[1].tolist()) == (pairs, distances)
    assert found[0].shape == (len(pairs), 2)


def test_small_gaps_in_far_clusters():
    X = np.repeat([2.0**26, -(2.0**26)], 3)[:, None] * np.ones(200)
    X[:, 0] += [0, 1, 3, 0, 1, 3]
    pairs, distances = ld.similar_pairs(X, closest=4)
    assert (pairs.tolist(), distances.tolist()) == ([[0, 1], [3, 4], [1, 2], [4, 5]], [1, 1, 2, 2])


def test_batches_have_the_size_asked_for_and_hold_every_pair():
    X = np.random.default_rng(2).normal(size=(1000, 2))
    pairs, distances = ld.similar_pairs(X, 0.2)
    batches = list(ld.iter_similar_pairs(X.tolist(), 0.2, batch_size=1000))
    assert [len(batch[0]) for batch in batches[:-1]] == [1000] * ((len(pairs) - 1) // 1000)
    streamed = np.vstack([np.column_stack(batch) for batch in batches])
    assert sorted(streamed.tolist()) == np.column_stack([pairs, distances]).tolist()


def test_a_quadratic_output_is_streamed_or_refused_without_being_found():
    X = np.random.default_rng(3).normal(size=(50_000, 2))
    assert len(next(ld.iter_similar_pairs(X, 100, batch_size=10))[0]) == 10
    with pytest.raises(ValueError, match="more than 1000 pairs are within 100"):
        ld.similar_pairs(X, 100, max_pairs=1000)


def test_an_exception_from_progress_stops_the_join():
    def stop(stage, fraction):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        ld.count_similar_pairs(np.random.default_rng(4).random((300_000, 2)), 9, progress=stop)


def test_near_duplicates():
    found = ld.near_duplicates([0, 2, 1, 10, 0, 20], 1)
    assert found.duplicate_of.tolist() == [-1, -1, 0, -1, 0, -1]
    assert found.groups.tolist() == [0, 0, 0, 3, 0, 5]
    assert found.matches.tolist() == [2, 1, 3, 0, 2, 0]


@pytest.mark.parametrize(
    "form",
    [
        lambda M: M,
        lambda M: pd.DataFrame(M.astype(int)),
        lambda M: sparse.coo_array(3.5 * M),
        lambda M: [np.flatnonzero(row) for row in M],
        lambda M: pd.Series([[f"w{i}" for i in np.flatnonzero(row)] * 2 for row in M]),
        lambda M: (frozenset(np.flatnonzero(row).tolist()) for row in M),
    ],
)
def test_a_jaccard_join_equals_pdist(form):
    M = np.random.default_rng(5).random((300, 14)) < 0.25
    assert_join(ld.similar_pairs(form(M), 0.55, "jaccard"), pdist(M, "jaccard"), len(M), 0.55)


def test_the_jaccard_radius_is_inclusive_and_empty_sets_are_equal():
    pairs, distances = ld.similar_pairs(SETS, 0.2, "jaccard")
    assert (pairs.tolist(), distances.tolist()) == ([[0, 1], [2, 4]], [0.2, 0])
    assert ld.similar_pairs(SETS, metric="jaccard", closest=3)[1].tolist() == [0, 0.2, 0.5]
    assert ld.count_similar_pairs([set(), set()], 0.5, "jaccard") == 1


@pytest.mark.parametrize(
    ("X", "options", "message"),
    [
        ([0, 1, 3], {}, "needs a radius"),
        ([0, 1, 3], {"radius": -1}, "radius must be 0 or more, but it is -1"),
        ([0, 1, 3], {"radius": np.nan}, "radius must be 0 or more"),
        ([0, 1, 3], {"radius": "1"}, "radius must be a number"),
        ([0, 1, 3], {"closest": 4}, "from 1 to 3, since X has 3 rows, but it is 4"),
        ([0, 1, 3], {"closest": 0}, "at least 1"),
        ([0, 1, 3], {"closest": 2.5}, "whole number"),
        ([0, 1, 3], {"closest": 3, "max_pairs": 2}, "max_pairs is 2"),
        ([[0, 1], [2, np.inf]], {"radius": 1}, "row 1, column 1"),
        (np.empty((0, 2)), {"radius": 1}, "no rows"),
    ],
)
def test_bad_arguments(X, options, message):
    with pytest.raises(ValueError, match=message):
        ld.similar_pairs(X, **options)


@pytest.mark.parametrize(
    ("X", "radius", "message"),
    [
        (SETS, 80, "from 0 to 1 for Jaccard"),
        ([], 0.5, "no rows"),
        ([{"a"}, "some text"], 0.5, "row 1: it is str.*Split"),
        ([{"a"}, None], 0.5, "row 1: it is NoneType"),
        ([[["a"]], ["b"]], 0.5, "token that cannot be used"),
        ([[0, 1, 1], [1, 0, 1]], 0.5, "a matrix or lists of tokens"),
        (np.array([[0, 1], [5, 0]]), 0.5, "row 1, column 0: 5 is not 0 or 1"),
        (sparse.csr_array([[0, 1], [np.nan, 0]]), 0.5, "row 1, column 0: NaN"),
    ],
)
def test_bad_sets(X, radius, message):
    with pytest.raises(ValueError, match=message):
        ld.similar_pairs(X, radius, "jaccard")


def test_the_docstring_example():
    (example,) = doctest.DocTestFinder(recurse=False).find(ld.similar_pairs)
    assert doctest.DocTestRunner().run(example) == (0, 1)


def test_few_wide_rows_have_the_pairs_of_scipy():
    X = np.random.default_rng(0).standard_normal((40, 300))
    distances = pdist(X)
    radius = np.sort(distances)[99:101].mean()
    assert_join(ld.similar_pairs(X, radius), distances, len(X), radius)
