import dataclasses
import itertools
import pickle
from pathlib import Path

import lowdist as ld
import numpy as np
import pandas as pd
import pytest
from hdbscan_oracle import Oracle, numbered_by_first_row
from scipy.spatial.distance import cdist
from sklearn.cluster import HDBSCAN
from sklearn.metrics import adjusted_rand_score
from sklearn.metrics.pairwise import haversine_distances

LABELLED = Path(__file__).resolve().parents[3] / "shared/data/points/labelled"
SETS = [
    *["aggregation", "atom", "chainlink", "compound", "hepta", "jain"],
    *["lsun", "spiral", "target", "twodiamonds", "unbalance", "wingnut"],
]
# Where ties matter enough that scikit-learn also disagrees with itself on shuffled rows.
LOWER_AGREEMENT = {("twodiamonds", 5): 0.91, ("jain", 15): 0.96}
SELECTIONS = [
    {"cluster_selection_method": method, "allow_single_cluster": single, **extra}
    for method in ("eom", "leaf")
    for single in (False, True)
    for extra in (
        {},
        {"cluster_selection_epsilon": 2.0},
        {"cluster_selection_epsilon": 3.3},
        {"max_cluster_size": 12},
    )
]


def blobs(seed, rows=600, columns=2, centres=6):
    rng = np.random.default_rng(seed)
    which = rng.integers(centres, size=rows)
    spread = rng.uniform(0.4, 1.5, (centres, 1))[which]
    X = rng.uniform(-15, 15, (centres, columns))[which] + spread * rng.normal(size=(rows, columns))
    X[: rows // 10] = rng.uniform(-18, 18, (rows // 10, columns))
    return X


@pytest.mark.parametrize("seed", range(60))
def test_follows_the_definition_with_ties_and_duplicates(seed):
    rng = np.random.default_rng(seed)
    # Coarse grids make most heights tie, and Manhattan distances on them are exact.
    grid = [0.5, 1, 8, 1024][seed % 4]
    X = np.round(blobs(seed, rows=int(rng.integers(5, 70))) * grid) / grid
    size, samples = int(rng.integers(2, 8)), int(rng.integers(1, 6))
    oracle = Oracle(cdist(X, X, "cityblock"), size, samples)
    result = ld.hdbscan(X, size, samples, "manhattan")

    tree, family = result.condensed_tree, oracle.root.family()
    found = sorted(zip(tree.births, tree.deaths, tree.sizes, tree.stabilities, strict=True))
    expected = sorted((c.birth, c.death, len(c.rows), float(c.stability)) for c in family)
    np.testing.assert_allclose(found, expected, rtol=1e-11)
    np.testing.assert_array_equal(tree.row_heights, oracle.heights)
    np.testing.assert_array_equal(result.outlier_scores, oracle.outlier_scores())

    for options in SELECTIONS:
        labels, probabilities = oracle.select(**options)
        cut = result.recut(**options)
        assert ld.verify(cut, X)
        if not oracle.close_call:
            np.testing.assert_array_equal(cut.labels, labels, err_msg=str(options))
            np.testing.assert_array_equal(cut.probabilities, probabilities, err_msg=str(options))
            assert cut.n_clusters == labels.max() + 1


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"cluster_selection_method": "leaf"},
        {"allow_single_cluster": True},
        {"max_cluster_size": 60},
    ],
)
def test_equals_scikit_learn_when_no_heights_tie(seed, options):
    X = blobs(seed)
    theirs = HDBSCAN(10, 1, copy=True, **options).fit(X)
    ours = ld.hdbscan(X, 10, 1, **options)
    np.testing.assert_array_equal(ours.labels, numbered_by_first_row(theirs.labels_))
    np.testing.assert_allclose(ours.probabilities, theirs.probabilities_, rtol=1e-12)


def with_scikit_learns_tree(result, model):
    """`result` with the merges of a fitted scikit-learn model, in that model's order."""
    merges = model._single_linkage_tree_
    rows = list(range(len(merges) + 1))  # A row from each node.
    for left in merges["left_node"]:
        rows.append(rows[left])
    edges = np.array(rows)[np.c_[merges["left_node"], merges["right_node"]]]
    tree = dataclasses.replace(result.tree, edges=edges, weights=merges["value"].copy())
    return dataclasses.replace(result, tree=tree)


@pytest.mark.parametrize("name", SETS)
@pytest.mark.parametrize("size", [5, 15])
def test_differs_from_scikit_learn_on_public_sets_only_by_ties(name, size):
    if not LABELLED.exists():
        pytest.skip("the shared data are absent")
    X = np.loadtxt(LABELLED / f"{name}.data.gz")
    ours, theirs = ld.hdbscan(X, size), HDBSCAN(size, copy=True).fit(X)
    assert adjusted_rand_score(ours.labels, theirs.labels_) >= LOWER_AGREEMENT.get(
        (name, size), 0.99
    )

    borrowed = with_scikit_learns_tree(ours, theirs)
    np.testing.assert_allclose(borrowed.tree.weights, ours.tree.weights, rtol=1e-14)
    np.testing.assert_array_equal(borrowed.recut().labels, ours.labels)
    borrowed.tree.weights *= 1 + 1e-15 * np.arange(len(X) - 1)  # Ties now break as they did there.
    np.testing.assert_array_equal(borrowed.recut().labels, numbered_by_first_row(theirs.labels_))


def test_no_result_depends_on_the_order_of_the_rows():
    X = np.round(blobs(0, rows=3000), 1)
    first = ld.hdbscan(X)
    order = np.random.default_rng(1).permutation(len(X))
    second = ld.hdbscan(X[order])
    np.testing.assert_array_equal(second.labels, numbered_by_first_row(first.labels[order]))
    np.testing.assert_array_equal(second.probabilities, first.probabilities[order])
    np.testing.assert_array_equal(second.outlier_scores, first.outlier_scores[order])


@pytest.mark.hard_input(case="C2")
def test_a_row_midway_between_clusters_is_noise():
    X = np.array([[0], [1], [2], [5], [8], [9], [10]])
    for rows in (X, X[::-1]):
        assert ld.hdbscan(rows, 3, 2).labels.tolist() == [0, 0, 0, -1, 1, 1, 1]


@pytest.mark.hard_input(case="C3")
def test_duplicates_form_clusters_and_no_score_is_nan():
    result = ld.hdbscan([[0]] * 6 + [[1]] * 6 + [[5]], 3)
    assert result.tree.weights.tolist() == [0] * 10 + [1, 4]
    assert result.labels.tolist() == [0] * 6 + [1] * 6 + [-1]
    assert result.probabilities.tolist() == [1] * 12 + [0]
    assert result.outlier_scores.tolist() == [0] * 12 + [1]


@pytest.mark.parametrize("columns", [3, 200])
@pytest.mark.hard_input(case="C4")
def test_identical_rows_share_one_label(columns):
    X = np.full((1000, columns), 7.0)
    result = ld.hdbscan(X)
    assert set(result.labels) == {-1}
    assert (result.cost, result.ratio, result.exact) == (0, 1, True)
    single = result.recut(allow_single_cluster=True)
    assert (set(single.labels), set(single.probabilities)) == ({0}, {1})
    assert set(single.outlier_scores) == {0}
    assert ld.verify(single, X)


@pytest.mark.hard_input(case="C6")
def test_min_samples_counts_the_row_itself():
    tree = ld.hdbscan([[0], [1], [3], [7], [15]], 2, 3).tree
    assert tree.core_distances.tolist() == [3, 2, 3, 6, 12]
    assert tree.weights.tolist() == [3, 3, 6, 12]


@pytest.mark.hard_input(case="D2")
def test_tiny_inputs():
    X = np.array([[0.0, 0], [3, 4]])
    with pytest.raises(ValueError, match="no rows"):
        ld.hdbscan(X[:0])
    with pytest.raises(ValueError, match=r"min_samples.*5.* 2 rows"):
        ld.hdbscan(X)
    with pytest.raises(ValueError, match=r"min_samples.*(3.*2|2.*3)"):
        ld.hdbscan(X, 2, 3)
    for rows, size, labels in [(1, 2, [-1]), (2, 2, [0, 0]), (2, 3, [-1, -1])]:
        result = ld.hdbscan(X[:rows], size, 1, allow_single_cluster=True)
        assert result.labels.tolist() == labels
        assert result.predict(X[:rows]).tolist() == labels
        assert ld.verify(result, X[:rows])


@pytest.mark.parametrize("exponent", [-1000, -500, 500, 1000])
def test_scale_changes_nothing(exponent):
    X = blobs(2)
    plain, scaled = ld.hdbscan(X), ld.hdbscan(np.ldexp(X, exponent))
    np.testing.assert_array_equal(scaled.labels, plain.labels)
    np.testing.assert_allclose(scaled.outlier_scores, plain.outlier_scores, atol=1e-12)
    assert ld.verify(scaled, np.ldexp(X, exponent))


@pytest.mark.parametrize("metric", ["cosine", "haversine"])
def test_stabilities_use_the_metrics_own_distances(metric):
    X = blobs(3, rows=60, columns=2 if metric == "haversine" else 5) * 4
    if metric == "haversine":
        distances = haversine_distances(np.radians(X)) * 6371.0088
    else:
        distances = cdist(X, X, metric)
    oracle = Oracle(distances, 4, 3)
    result = ld.hdbscan(X, 4, 3, metric)
    np.testing.assert_array_equal(result.labels, oracle.select()[0])
    np.testing.assert_allclose(result.outlier_scores, oracle.outlier_scores(), atol=1e-9)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"min_cluster_size": 1}, "min_cluster_size must be at least 2, but it is 1"),
        ({"min_cluster_size": 2.5}, r"min_cluster_size.*2\.5"),
        ({"min_samples": 0}, "min_samples.*0"),
        ({"cluster_selection_method": "best"}, '"eom" or "leaf", but it is "best"'),
        ({"cluster_selection_epsilon": -1}, "cluster_selection_epsilon.*-1"),
        ({"cluster_selection_epsilon": np.nan}, "cluster_selection_epsilon.*nan"),
        ({"max_cluster_size": 4}, "max_cluster_size.*min_cluster_size, 5, but it is 4"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        ld.hdbscan(blobs(0), **options)


def test_recut_equals_a_new_run_and_keeps_the_tree_and_other_options():
    X = blobs(4)
    first = ld.hdbscan(X, 5, 4, cluster_selection_method="leaf")
    again = first.recut(30)
    assert again.tree is first.tree
    assert again.n_clusters < first.n_clusters
    fresh = ld.hdbscan(X, 30, 4, cluster_selection_method="leaf")
    np.testing.assert_array_equal(again.labels, fresh.labels)
    assert not np.array_equal(again.labels, again.recut(cluster_selection_method="eom").labels)


def test_prints_one_sentence_and_pickles():
    X = [[0], [1], [2], [5], [8], [9], [10]]
    result = pickle.loads(pickle.dumps(ld.hdbscan(X, 3, 2)))
    assert str(result).startswith("HDBSCAN found 2 clusters and 1 noise row on the exact")
    assert (result.cost, result.lower_bound, result.ratio, result.exact) == (10, 10, 1, True)
    assert result.predict([[0.5], [9.5], [50]]).tolist() == [0, 1, -1]


@pytest.mark.parametrize("field", ["labels", "probabilities", "outlier_scores"])
def test_verify_names_a_tampered_row(field):
    X = blobs(5)
    result = ld.hdbscan(X)
    values = getattr(result, field).copy()
    values[17] = 0 if values[17] else 1
    with pytest.raises(ValueError, match=f"{field}, row 17"):
        ld.verify(dataclasses.replace(result, **{field: values}), X)


def test_verify_rejects_any_one_change_to_the_condensed_tree():
    X = np.round(blobs(5, rows=80))
    result = ld.hdbscan(X, 4, 2, "manhattan")
    arrays = {name: value for name, value in vars(result.condensed_tree).items() if name != "unit"}
    for values in arrays.values():
        for index, honest in enumerate(values.tolist()):
            for other in np.unique(values[values != honest])[[0, -1]]:
                values[index] = other
                with pytest.raises(ValueError, match="condensed tree"):
                    ld.verify(result, X)
            values[index] = honest
    assert ld.verify(result, X)


def test_verify_checks_the_tree_against_the_points():
    with pytest.raises(ValueError, match=r"edge|core|weight"):
        ld.verify(ld.hdbscan(blobs(5)), blobs(6), brute=True)


class TestPredict:
    @pytest.mark.parametrize(
        ("samples", "method"), [*itertools.product([1, 2, 7], ["eom", "leaf"])]
    )
    def test_follows_its_rule(self, samples, method):
        X, Q = np.split(blobs(7, rows=900)[::-1], [600])
        result = ld.hdbscan(X, 10, samples, cluster_selection_method=method)
        tree = result.condensed_tree
        labels, probabilities = [], []
        for distances in cdist(Q, X):
            core = np.sort(np.append(distances, 0))[samples - 1]
            offers = [(np.inf, 0, -1, 0.0)]
            for row in np.argsort(distances)[: 2 * samples]:
                height = max(core, distances[row], tree.row_heights[row])
                label = result.labels[row]
                if label >= 0 and height < tree.births[result.selected[label]]:
                    strength = min(1, tree.deaths[result.selected[label]] / height)
                    offers.append((height, distances[row], label, strength))
            labels.append(min(offers)[2])
            probabilities.append(min(offers)[3])
        assert -1 in labels
        found = result.membership(Q)
        np.testing.assert_array_equal(found[0], labels)
        np.testing.assert_allclose(found[1], probabilities, rtol=1e-12)

    def test_mostly_agrees_with_clustering_all_rows(self):
        X = blobs(8, rows=4000)
        held_out = np.arange(len(X)) % 20 == 0
        predicted = ld.hdbscan(X[~held_out], 60, 10).predict(X[held_out])
        assert adjusted_rand_score(predicted, ld.hdbscan(X, 60, 10).labels[held_out]) > 0.95

    @pytest.mark.parametrize("metric", ["euclidean", "cosine", "haversine", "chebyshev"])
    def test_gives_the_clustered_rows_their_own_labels(self, metric):
        X = blobs(9).astype(np.float32)
        result = ld.hdbscan(X, metric=metric)
        np.testing.assert_array_equal(result.predict(X), result.labels)

    def test_a_small_workspace_changes_no_label_and_no_row_number(self):
        X, Q = blobs(10), blobs(10, rows=5000)
        result = ld.hdbscan(X, 20)
        np.testing.assert_array_equal(result.predict(Q, memory=2**20), result.predict(Q))
        Q[4321, 1] = np.nan
        with pytest.raises(ValueError, match="queries, row 4321, column 1"):
            result.predict(Q, memory=2**20)

    def test_refuses_other_columns(self):
        frame = pd.DataFrame(blobs(0), columns=["east", "north"])
        result = ld.hdbscan(frame)
        np.testing.assert_array_equal(result.predict(frame.to_numpy()), result.predict(frame))
        with pytest.raises(ValueError, match=r"'north' at position 0.*'east'"):
            result.predict(frame[["north", "east"]])
        with pytest.raises(ValueError, match=r"3.*2|2.*3"):
            result.predict(np.ones((4, 3)))

    def test_is_not_misled_by_later_changes_to_the_input(self):
        X = blobs(0)
        result, original = ld.hdbscan(X), X.copy()
        X /= 10
        np.testing.assert_array_equal(result.predict(original), result.labels)
