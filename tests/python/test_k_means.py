import dataclasses
import itertools
import subprocess
import sys

import lowdist as ld
import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.datasets import load_digits, make_blobs


@pytest.fixture(scope="module")
def digits():
    return load_digits().data


@pytest.mark.parametrize(("rows", "columns", "k"), [(20000, 2, 60), (12000, 40, 25), (900, 8, 30)])
def test_the_cost_is_no_worse_than_scikit_learn(rows, columns, k):
    X, _ = make_blobs(rows, columns, centers=k + 9, cluster_std=2, random_state=0)
    weights = np.random.default_rng(0).lognormal(size=rows)
    result = ld.k_means(X, k, weights, bound=False)
    keys = cdist(X, result.centers, "sqeuclidean")
    assert (result.labels == keys.argmin(axis=1)).all()
    assert result.cost == pytest.approx(weights @ keys.min(axis=1), rel=1e-12)
    assert result.cost < 1.003 * KMeans(k, random_state=0).fit(X, sample_weight=weights).inertia_
    assert (result.lower_bound, result.ratio, result.exact) == (0, np.inf, False)
    assert ld.verify(result, X)


@pytest.mark.parametrize("eps", [0.02, 0.05, 0.5])
def test_a_larger_eps_keeps_exact_labels_and_a_cost_near_the_default(eps):
    X, _ = make_blobs(20000, 17, centers=12, cluster_std=3, random_state=0)
    result = ld.k_means(X, 10, eps=eps, bound=False)
    assert (result.labels == cdist(X, result.centers).argmin(axis=1)).all()
    assert result.cost < 1.1 * ld.k_means(X, 10, bound=False).cost


def test_small_inputs_end_with_each_centre_at_its_mean(digits):
    result = ld.k_means(digits[:500], 10, bound=False)
    means = [digits[:500][result.labels == label].mean(axis=0) for label in range(10)]
    np.testing.assert_allclose(result.centers, means, atol=1e-11)


def test_the_witness_proves_the_bound_as_documented_and_beats_the_plain_spectrum(digits):
    result = ld.k_means(digits, 10)
    proved = 0
    for batch in np.unique(result.batches):
        rows = result.batches == batch
        caps = result.radii[rows, None] + result.radii[rows]
        keys = np.minimum(cdist(digits[rows], digits[rows], "sqeuclidean"), caps)
        gram = (keys.mean(0) + keys.mean(1)[:, None] - keys.mean() - keys) / 2
        proved += np.linalg.eigvalsh(gram)[:-9].sum()
    assert result.proof == "spectrum"
    assert result.batches.max() > 0
    assert result.lower_bound == pytest.approx(proved, rel=1e-8)
    assert result.ratio < 1.2
    plain = np.square(np.linalg.svd(digits - digits.mean(0), compute_uv=False)[9:]).sum()
    assert result.cost / plain > 1.8
    assert ld.verify(result, digits)


def test_the_bound_is_on_request_for_many_wide_rows():
    X, _ = make_blobs(2500, 6, centers=4, center_box=(-100, 100), random_state=0)
    assert ld.k_means(X, 4).lower_bound == 0
    result = ld.k_means(X, 4, bound=True)
    assert 1 < result.ratio < 1.01
    assert ld.verify(result, X, brute=True)
    with pytest.raises(ValueError, match="proves only"):
        ld.verify(dataclasses.replace(result, lower_bound=result.cost, ratio=1.0), X)


def test_centres_among_the_rows_are_the_best_of_all_choices():
    X = np.random.default_rng(0).standard_normal((12, 5))
    keys = cdist(X, X, "sqeuclidean")
    optimum = min(keys[list(rows)].min(0).sum() for rows in itertools.combinations(range(12), 3))
    result = ld.k_means(X, 3, sites="rows", eps=0)
    assert result.lower_bound <= optimum * (1 + 1e-12)
    assert result.cost == pytest.approx(optimum)
    assert ld.verify(result, X)


def test_existing_centres_stay():
    result = ld.k_means([0, 2, 10, 12], 2, existing=[[-1]])
    assert result.centers.ravel().tolist() == pytest.approx([-1, 11])
    assert result.cost == pytest.approx(12)


def test_rows_without_weight_are_labelled_and_move_nothing():
    result = ld.k_means([0, 2, 10, 1e9], 2, weights=[1, 3, 1, 0])
    assert sorted(result.centers.ravel()) == [1.5, 10]
    assert result.labels[3] == result.labels[2]


def test_float32_far_from_the_origin_keeps_its_differences():
    X = np.float32(20000) + np.repeat([[0], [1], [4], [5]], 40, axis=1).astype(np.float32)
    assert ld.k_means(X, 2).cost == 40


def test_few_centres_on_a_million_rows_need_little_memory():
    script = """
import lowdist as ld, numpy as np
result = ld.k_means(np.random.default_rng(0).random((1000000, 2)), 10)
print(result.cost, open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""
    cost, kilobytes = subprocess.check_output([sys.executable, "-c", script]).split()
    assert 16037 < float(cost) < 17100  # Hexagons would cost 5 / (18 sqrt 3) n / k.
    assert int(kilobytes) < 300_000


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"k": 0}, "k must be from 1 to 3"),
        ({"k": 4}, "k must be from 1 to 3"),
        ({"k": 2.5}, "whole number"),
        ({"k": 2, "weights": [1, -0.5, 1]}, "row 1: -0.5"),
        ({"k": 2, "weights": [0, 0, 0]}, "total is 0"),
        ({"k": 2, "metric": "manhattan"}, "euclidean"),
        ({"k": 2, "eps": -1, "bound": False}, "eps"),
        ({"k": 2, "bound": "yes"}, "bound must be"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        ld.k_means([0, 1, 3], **arguments)


def test_cosine_is_refused_with_the_remedy():
    with pytest.raises(ValueError, match="scale the rows to length 1"):
        ld.k_means(np.eye(4), 2, metric="cosine")
