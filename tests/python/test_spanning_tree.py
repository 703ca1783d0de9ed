"""Trees, cuts and neighbours against SciPy."""

import dataclasses
import pickle

import lowdist as ld
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster import hierarchy
from scipy.spatial.distance import cdist, pdist

METRICS = ["euclidean", "cityblock", "chebyshev", "cosine", "hamming"]


def points(rows, columns, metric="euclidean"):
    X = np.random.default_rng(rows + columns).standard_normal((rows, columns))
    return X.round() if metric == "hamming" else X


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("columns", [4, 90])
def test_every_pair_merges_where_scipy_says(metric, columns):
    X = points(1100, columns, metric)
    matrix = ld.linkage(X, metric)
    assert hierarchy.is_valid_linkage(matrix)
    expected = hierarchy.cophenet(hierarchy.linkage(X, "single", metric))
    assert_allclose(hierarchy.cophenet(matrix), expected, rtol=1e-12, atol=1e-15)


def test_without_ties_the_matrix_is_scipys():
    X = points(500, 3)
    assert_allclose(ld.linkage(X), hierarchy.linkage(X, "single"), rtol=1e-14)


def test_a_projected_screen_gives_scipys_heights():
    random = np.random.default_rng(0)
    X = random.standard_normal((7000, 8)) @ random.standard_normal((8, 160))
    X += 0.1 * random.standard_normal(X.shape)
    tree = ld.spanning_tree(X)
    assert_allclose(tree.weights, hierarchy.linkage(X, "single")[:, 2], rtol=1e-12)


def test_cuts_are_scipys_partitions():
    X = points(300, 2)
    tree, matrix = ld.spanning_tree(X), hierarchy.linkage(X, "single")
    cuts = [
        (tree.cut(7), hierarchy.fcluster(matrix, 7, "maxclust")),
        (tree.cut(distance=0.2), hierarchy.fcluster(matrix, 0.2, "distance")),
    ]
    for labels, expected in cuts:
        assert_array_equal(labels[:, None] == labels, expected[:, None] == expected)
        assert list(dict.fromkeys(labels)) == list(range(labels.max() + 1))


@pytest.mark.parametrize("metric", METRICS)
def test_neighbours_are_those_of_a_full_sort(metric):
    X, queries = points(700, 20, metric), points(90, 20, metric)
    distances, rows = ld.knn(X, 6, queries, metric)
    table = cdist(queries, X, metric)
    assert_array_equal(rows, table.argsort(kind="stable")[:, :6])
    assert_allclose(distances, np.sort(table)[:, :6], rtol=1e-12)


def test_eps_bounds_every_pair():
    X = points(3000, 12)
    tree = ld.spanning_tree(X, eps=0.5, search="tree")
    assert (hierarchy.cophenet(tree.linkage()) <= 1.5 * pdist(X)).all()
    assert (tree.lower_weights <= hierarchy.linkage(X, "single")[:, 2]).all()
    assert 1 < tree.ratio <= 1.5
    assert "within 1.5 times" in str(tree)
    assert ld.verify(tree, X)
    with pytest.raises(ValueError, match="exact"):
        ld.verify(dataclasses.replace(tree, exact=True), X)


def test_a_result_prints_pickles_and_verifies():
    X = [[0, 0], [3, 4], [3, 16]]
    tree = pickle.loads(pickle.dumps(ld.spanning_tree(X, "L2")))
    assert str(tree) == "Exact minimum spanning tree of 3 rows (euclidean) with weight 17."
    assert ld.verify(tree, X)
    with pytest.raises(ValueError, match="has weight"):
        ld.verify(tree, [[0, 0], [3, 4], [3, 17]])
    with pytest.raises(ValueError, match="edges"):
        ld.verify(dataclasses.replace(tree, edges=tree.edges.ravel()), X)
    tree.weights[1] = 11
    with pytest.raises(ValueError, match="lower weight"):
        ld.verify(tree, X)


@pytest.mark.parametrize(
    "options",
    [
        {"metric": "mahalanobis"},
        {"metric": len},
        {"eps": float("nan")},
        {"eps": "0.1"},
        {"min_samples": 0},
        {"min_samples": True},
        {"search": "graph"},
        {"seed": -1},
        {"threads": -2},
        {"memory": 0.5},
        {"progress": True},
    ],
)
def test_a_bad_option_is_named(options):
    with pytest.raises(ValueError, match=f"^{next(iter(options))} must"):
        ld.spanning_tree([0, 1], **options)


@pytest.mark.parametrize("options", [{}, {"n_clusters": 1, "distance": 1}, {"distance": -1}])
def test_a_bad_cut_is_refused(options):
    with pytest.raises(ValueError, match="distance"):
        ld.spanning_tree([0, 1]).cut(**options)
