"""`method="graph"` against the exact tree."""

import dataclasses

import lowdist as ld
import numpy as np
import pytest

RNG = np.random.default_rng(0)
TOWNS = [RNG.standard_normal((2000, 14)) @ RNG.standard_normal((14, 80)) for _ in range(12)]
X = np.vstack([town + 6 * RNG.standard_normal(80) for town in TOWNS]).astype(np.float32)
X[:300] = X[300:600]


@pytest.fixture(scope="module", params=[1, 6])
def trees(request):
    options = {"min_samples": request.param}
    return ld.spanning_tree(X, method="graph", **options), ld.spanning_tree(X, **options)


def test_the_top_is_exact_and_the_rest_is_not_too_low(trees):
    graph, exact = trees
    proved = graph.weights > graph.exact_above
    assert 11 < proved.sum() < 3000
    assert np.array_equal(graph.weights[proved], exact.weights[proved])
    assert np.array_equal(
        graph.cut(distance=graph.exact_above), exact.cut(distance=graph.exact_above)
    )
    assert (graph.lower_weights <= exact.weights).all()
    assert (exact.weights <= graph.weights).all()
    assert exact.cost < graph.cost < 1.01 * exact.cost
    assert not graph.exact
    assert "exact above the height" in str(graph)
    assert ld.verify(graph, X)


def test_verify_refuses_a_lower_height_than_was_proved(trees):
    graph, exact = trees
    above = graph.weights[400]
    lower = np.where(graph.weights > above, graph.weights, 0)
    boast = dataclasses.replace(
        graph, exact_above=above, lower_weights=lower, lower_bound=lower.sum()
    )
    with pytest.raises(ValueError, match=r"does not join them|core distance"):
        ld.verify(boast, X)
    with pytest.raises(ValueError, match="has eps"):
        ld.verify(dataclasses.replace(boast, eps=1000), X)
    with pytest.raises(ValueError, match="nothing is proved"):
        ld.verify(dataclasses.replace(exact, exact_above=above), X)


def test_the_height_can_be_chosen_and_threads_change_nothing(trees):
    graph, exact = trees
    height = exact.weights[12000]
    chosen = ld.spanning_tree(X, min_samples=graph.min_samples, method="graph", exact_above=height)
    assert 0 < chosen.exact_above <= height
    assert np.array_equal(chosen.cut(distance=height), exact.cut(distance=height))
    alone = ld.spanning_tree(X, min_samples=graph.min_samples, method="graph", threads=1)
    assert np.array_equal(alone.edges, graph.edges)


def test_many_far_rows_are_bridged_and_not_called_exact():
    random = np.random.default_rng(1)
    towns = [
        random.random((10000, 6), np.float32) @ random.random((6, 72), np.float32)
        for _ in range(16)
    ]
    points = np.vstack([town + 3 * random.standard_normal(72, np.float32) for town in towns])
    tree = ld.spanning_tree(points, method="graph")
    assert np.array_equal(tree.cut(16), np.arange(160000) // 10000)
    assert (tree.exact_above, tree.lower_bound) == (tree.weights[-1], 0)
    assert ld.verify(tree, points)


def test_hdbscan_finds_the_same_clusters():
    graph, exact = (ld.hdbscan(X, 500, 6, method=method) for method in ("graph", "exact"))
    assert graph.tree.exact_above > 0
    assert graph.n_clusters == 12
    assert np.array_equal(graph.labels, exact.labels)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
def test_where_a_graph_gains_nothing_the_tree_is_exact(metric):
    tree = ld.spanning_tree(X[:500], metric, method="graph")
    assert (tree.exact, tree.exact_above) == (True, 0)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "fast"}, "method must be"),
        ({"method": "graph", "eps": 0.1}, "Choose one"),
        ({"exact_above": 1}, "is for method"),
        ({"method": "graph", "exact_above": -1}, "0 or more"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        ld.spanning_tree([0, 1, 3], **options)
