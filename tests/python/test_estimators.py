import pickle
import subprocess
import sys

import lowdist as ld
import numpy as np
import pandas as pd
import pytest
from hdbscan_oracle import numbered_by_first_row
from lowdist.estimators import HDBSCAN, KCenter, SingleLinkage
from sklearn import cluster
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

X = make_blobs(300, centers=5, center_box=(-20, 20), random_state=0)[0]


@parametrize_with_checks([SingleLinkage(), HDBSCAN(), KCenter(effort=100)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_optional_packages_load_only_when_used():
    script = """
import sys, lowdist as ld
loaded = lambda: sorted({"sklearn", "matplotlib", "pyarrow"} & set(sys.modules))
assert loaded() == [], loaded()
assert ld.plots.dendrogram and loaded() == ["matplotlib"], loaded()
assert ld.estimators.HDBSCAN and not hasattr(ld, "missing")
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [(SingleLinkage, cluster.AgglomerativeClustering), (HDBSCAN, cluster.HDBSCAN)],
)
def test_takes_every_parameter_of_scikit_learns(ours, theirs):
    assert set(theirs().get_params()) <= set(ours().get_params())


@pytest.mark.parametrize(
    "options",
    [
        {"n_clusters": 7},
        {"n_clusters": 3, "metric": "manhattan"},
        {"n_clusters": None, "distance_threshold": 0.7},
    ],
)
def test_single_linkage_equals_scikit_learns(options):
    theirs = cluster.AgglomerativeClustering(linkage="single", compute_distances=True, **options)
    theirs.fit(X)
    ours = SingleLinkage(**options).fit(X)
    np.testing.assert_array_equal(ours.labels_, numbered_by_first_row(theirs.labels_))
    np.testing.assert_array_equal(np.sort(ours.children_), np.sort(theirs.children_))
    np.testing.assert_allclose(ours.distances_, theirs.distances_, rtol=1e-12)
    for name in ("n_clusters_", "n_leaves_", "n_connected_components_", "n_features_in_"):
        assert getattr(ours, name) == getattr(theirs, name)


@pytest.mark.parametrize(("threshold", "clusters"), [(0, 4), (1, 3), (1.5, 2), (np.inf, 1)])
def test_the_threshold_excludes_its_own_height(threshold, clusters):
    model = SingleLinkage(None, distance_threshold=threshold).fit([[0], [0], [1], [3]])
    assert model.n_clusters_ == clusters


def test_hdbscan_equals_scikit_learns_when_no_heights_tie():
    options = {"min_cluster_size": 15, "min_samples": 1, "store_centers": "both", "copy": True}
    ours, theirs = HDBSCAN(**options).fit(X), cluster.HDBSCAN(**options).fit(X)
    np.testing.assert_array_equal(ours.labels_, numbered_by_first_row(theirs.labels_))
    np.testing.assert_allclose(ours.probabilities_, theirs.probabilities_)
    same = [theirs.labels_[ours.labels_ == label][0] for label in range(len(ours.centroids_))]
    np.testing.assert_allclose(ours.centroids_, theirs.centroids_[same])
    np.testing.assert_array_equal(ours.medoids_, theirs.medoids_[same])
    np.testing.assert_array_equal(
        ours.dbscan_clustering(0.5, 4), numbered_by_first_row(theirs.dbscan_clustering(0.5, 4))
    )


def test_hdbscan_passes_on_its_options():
    options = {
        "min_cluster_size": 7,
        "min_samples": 3,
        "metric": "chebyshev",
        "cluster_selection_method": "leaf",
        "cluster_selection_epsilon": 0.4,
        "allow_single_cluster": True,
        "max_cluster_size": 50,
    }
    model = HDBSCAN(n_jobs=-1, **options).fit(X)
    tree = model.result_.tree
    used = {"min_samples": tree.min_samples, "metric": tree.metric}
    assert used | model.result_.selection._asdict() == options
    np.testing.assert_array_equal(model.outlier_scores_, ld.hdbscan(X, **options).outlier_scores)


def test_all_noise_has_no_centers():
    model = HDBSCAN(200, 5, store_centers="both").fit(X)
    assert model.centroids_.shape == model.medoids_.shape == (0, 2)


def test_a_pipeline_survives_cloning_and_pickling():
    pipeline = clone(make_pipeline(StandardScaler(), HDBSCAN(20)))
    labels = pipeline.fit_predict(X)
    restored = pickle.loads(pickle.dumps(pipeline))
    assert labels.max() >= 3
    assert np.mean(restored.predict(X + 1e-3) == labels) > 0.98


@pytest.mark.hard_input(case="E2")
def test_predict_refuses_swapped_columns():
    frame = pd.DataFrame(X, columns=["east", "north"])
    with pytest.raises(ValueError, match=r"'north' at position 0.*'east'"):
        HDBSCAN().fit(frame).predict(frame[["north", "east"]])


@pytest.mark.parametrize("estimator", [SingleLinkage(), HDBSCAN(), KCenter(effort=100)])
def test_input_gets_lowdists_checks(estimator):
    with pytest.raises(ValueError, match="row 4"):
        estimator.fit(np.ma.masked_where(np.isin(X, X[4]), X))
    with pytest.raises(ValueError, match="row 4, column 1"):
        estimator.fit(np.where(np.isin(X, X[4, 1]), np.nan, X))


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (SingleLinkage(linkage="ward"), "only linkage='single', but it is 'ward'"),
        (SingleLinkage(connectivity=np.eye(300)), "only connectivity=None"),
        (SingleLinkage(distance_threshold=1), "exactly one of n_clusters and distance_threshold"),
        (SingleLinkage(None, distance_threshold=-1), "distance_threshold must be at least 0"),
        (SingleLinkage(metric="precomputed"), "precomputed"),
        (HDBSCAN(alpha=1.4), "only alpha=1.0"),
        (HDBSCAN(metric_params={"p": 3}), "only metric_params=None"),
        (HDBSCAN(store_centers="mean"), "store_centers must be one of"),
    ],
)
def test_unsupported_settings_are_refused(estimator, message):
    with pytest.raises(ValueError, match=message):
        estimator.fit(X)


@pytest.mark.parametrize("estimator", [SingleLinkage(), HDBSCAN(2)], ids=repr)
@pytest.mark.parametrize(
    "column",
    [
        1700000000000000000 + np.array([0, 1, 3]),
        ["a", "b", "c"],
        pd.array([0, None, 3], "Int64"),
        pd.date_range("2024", periods=3),
    ],
    ids=["nanoseconds", "text", "missing", "dates"],
)
def test_a_bad_column_of_a_data_frame_is_named(estimator, column):
    with pytest.raises(ValueError, match="column 'bad'"):
        estimator.fit(pd.DataFrame({"x": [0.5, 1.5, 4], "bad": column}))
