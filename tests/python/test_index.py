import pickle
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import lowdist as ld
import numpy as np
import pandas as pd
import pytest
from lowdist.estimators import KNeighborsTransformer
from scipy.spatial.distance import cdist
from sklearn import neighbors
from sklearn.cluster import DBSCAN
from sklearn.metrics.pairwise import haversine_distances
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

METRICS = ["euclidean", "manhattan", "chebyshev", "cosine", "hamming", "haversine", "inner_product"]
STORED = Path(__file__).with_name("stored")


def scores(Q, X, metric):
    """Distances by SciPy and scikit-learn, or negated inner products."""
    Q, X = np.asarray(Q, float), np.asarray(X, float)
    if metric == "inner_product":
        return -(Q @ X.T)
    if metric == "haversine":
        return 6371.0088 * haversine_distances(np.radians(Q), np.radians(X))
    return cdist(Q, X, {"manhattan": "cityblock"}.get(metric, metric))


def sign(metric):
    return -1 if metric == "inner_product" else 1


def assert_exact(index, X, Q, k):
    table = scores(Q, X, index.metric)
    values, rows = index.search(Q, k)
    best = np.sort(table)[:, :k]
    close = {"rtol": 1e-9, "atol": 1e-12 * np.abs(best).max() + 1e-14 * (index.metric == "cosine")}
    np.testing.assert_allclose(sign(index.metric) * values, best, **close)
    np.testing.assert_allclose(np.take_along_axis(table, rows, 1), best, **close)
    assert all(len(set(row)) == k for row in rows)


def true_recall(found, Q, X, metric):
    table = scores(Q, X, metric)
    last = np.partition(table, found.shape[1] - 1)[:, found.shape[1] - 1, None]
    return (np.take_along_axis(table, found, 1) <= last).mean()


def embeddings(rows, columns=96, seed=0):
    rng = np.random.default_rng(seed)
    plane = np.random.default_rng(99).normal(size=(14, columns))
    return (rng.normal(size=(rows, 14)) @ plane + rng.normal(size=(rows, columns))).astype("f4")


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("columns", [2, 70])
def test_searches_equal_a_scan_through_adds_and_a_file(metric, columns, tmp_path):
    rng = np.random.default_rng(columns)
    data = rng.uniform(-80, 80, (1560, 2 if metric == "haversine" else columns))
    if metric == "hamming":
        data = data // 60
    X, Q = data[:1500], data[1490:]
    X[700:720] = X[:20]
    index = ld.Index(X[:1400], metric)
    assert index.add(X[1400:1440]) == range(1400, 1440)
    assert index.add(X[1440]) == range(1440, 1441)
    index.save(tmp_path / "index")
    index = ld.Index.load(tmp_path / "index")
    assert_exact(index, X[:1441], Q, 50)
    index.add(X[1441:])
    assert (len(index), index.columns, index.metric) == (*X.shape, metric)
    assert_exact(index, X, Q, 7)

    table = scores(Q, X, metric)
    levels = np.unique(table.round(9))
    cut = levels[len(levels) // 20 :][:2].mean()
    values, rows, offsets = index.within(Q, sign(metric) * cut)
    for line, first, end in zip(table, offsets, offsets[1:], strict=False):
        assert sorted(rows[first:end]) == np.flatnonzero(line <= cut).tolist()
        expected = np.sort(line[line <= cut])
        np.testing.assert_allclose(sign(metric) * values[first:end], expected, 1e-9, 1e-9)


@pytest.mark.parametrize("search", ["tree", "screen"])
def test_inner_products_are_exact_on_awkward_rows(search):
    rng = np.random.default_rng(0)
    X, Q = rng.normal(size=(900, 20)), rng.normal(size=(30, 20))
    outlier = X * np.where(np.arange(900) == 5, 1e9, 1)[:, None]
    for rows in (outlier, outlier.astype("f4"), X * 1e-170, X + 1e6, X * 0):
        assert_exact(ld.Index(rows, "inner_product", search=search), rows, Q, 5)
    index = ld.Index(X.round(), "inner_product", search=search)
    Q = np.vstack([Q.round(), np.zeros(20)])
    expected = np.argsort(-Q @ X.round().T, kind="stable")[:, :6]
    assert np.array_equal(index.search(Q, 6)[1], expected)


@pytest.mark.parametrize("search", ["tree", "screen"])
def test_queries_far_outside_the_rows_range(search):
    X = np.random.default_rng(0).integers(4, size=(300, 6)).astype(float)
    for metric in ("euclidean", "manhattan", "chebyshev"):
        index = ld.Index(X, metric, search=search)
        for Q in (X[:5] + 0.37, X[:5] * 1e30, X[:5] + 1e200, X[:5] * 1e-300):
            for ours, fresh in zip(index.search(Q, 4), ld.knn(X, 4, Q, metric), strict=True):
                assert np.array_equal(ours, fresh)


@pytest.mark.parametrize("levels", [2, 3, 4])
def test_hamming_queries_may_bring_new_values(levels):
    rng = np.random.default_rng(0)
    X, Q = rng.integers(levels, size=(300, 40)), rng.integers(levels + 2, size=(20, 40))
    assert_exact(ld.Index(X, "hamming"), X, Q, 5)


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "inner_product"])
@pytest.mark.parametrize(("k", "recall"), [(10, 0.9), (1, 0.8), (30, 0.98)])
def test_the_promised_recall_is_met_on_unseen_queries(metric, k, recall):
    X, Q = embeddings(9000), embeddings(600, seed=1)
    index = ld.Index(X, metric)
    promise = index.calibrate(k, recall)
    assert not promise.exact
    assert recall <= promise.lower_bound < promise.estimate < 1
    values, rows = index.search(Q, k, recall)
    found = true_recall(rows, Q, X, metric)
    assert recall <= found < 1
    audit = index.audit(Q, k, recall)
    assert audit.estimate == pytest.approx(found)
    assert audit.least <= audit.fifth_percentile
    assert audit.lower_bound < audit.estimate
    true_values = np.take_along_axis(scores(Q[:20], X, metric), rows[:20], 1)
    np.testing.assert_allclose(sign(metric) * values[:20], true_values, 1e-9)


def test_unlike_queries_are_served_by_calibrating_on_them():
    X = embeddings(9000)
    rng = np.random.default_rng(5)
    sample, Q = np.split(embeddings(3000, seed=1) * 0.3 + 6 * rng.normal(size=(3000, 96)), [2400])
    index = ld.Index(X)
    assert index.calibrate(10, 0.9, sample).on_queries
    assert true_recall(index.search(Q, 10, 0.9)[1], Q, X, "euclidean") >= 0.9
    index = pickle.loads(pickle.dumps(index))
    index.add(embeddings(1000, seed=2))
    assert "sample queries" in str(index.calibrate(5, 0.8))


def test_copies_do_not_flatter_the_recall():
    X, Q = np.repeat(embeddings(6000), 3, axis=0), embeddings(500, seed=1)
    index = ld.Index(X)
    assert not index.calibrate(10, 0.9).exact
    assert true_recall(index.search(Q, 10, 0.9)[1], Q, X, "euclidean") >= 0.9


@pytest.mark.parametrize(
    ("rows", "metric", "recall"),
    [(200, "euclidean", 0.5), (5000, "manhattan", 0.5), (5000, "euclidean", 0.9999)],
)
def test_a_recall_that_cannot_be_shown_gets_the_exact_search(rows, metric, recall):
    index, Q = ld.Index(embeddings(rows), metric), embeddings(50, seed=1)
    assert index.calibrate(5, recall).exact
    assert np.array_equal(index.search(Q, 5, recall)[1], index.search(Q, 5)[1])


@pytest.mark.parametrize(("columns", "search"), [(8, "tree"), (300, "screen")])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_eps_bounds_every_rank_of_every_query(columns, search, metric):
    X, Q = np.split(embeddings(4100, columns), [4000])
    index = ld.Index(X, metric, search=search)
    truth = np.sort(scores(Q, X, metric))[:, :5]
    for eps in (0.05, 0.5, 3):
        ratios = index.search(Q, 5, eps=eps)[0] / truth
        assert 1 - 1e-9 <= ratios.min() <= ratios.max() <= 1 + eps
    assert ratios.max() > 1.001


def test_answers_and_files_do_not_depend_on_the_threads():
    X, Q = embeddings(6000), embeddings(700, seed=1)
    X[10:500] = X[0]
    one, three = ld.Index(X, threads=1), ld.Index(X, threads=3)
    assert np.array_equal(one.search(Q, 8, 0.9, threads=1), three.search(Q, 8, 0.9, threads=3))
    assert pickle.dumps(one) == pickle.dumps(three)


def test_threads_may_search_while_others_add():
    X = embeddings(3400, 24)
    index = ld.Index(X[:3000])

    def add_and_find(row):
        (number,) = index.add(X[row])
        distances, rows = index.search(X[row], 1)
        return number, rows[0], distances[0]

    with ThreadPoolExecutor(4) as pool:
        numbers, found, distances = np.transpose(list(pool.map(add_and_find, range(3000, 3400))))
    assert sorted(numbers) == list(range(3000, 3400))
    assert np.array_equal(numbers, found)
    assert not distances.any()


def test_the_index_keeps_its_own_copy_and_survives_failed_adds():
    X = embeddings(6000)
    index, first = ld.Index(X, "cosine"), X[0].copy()
    X[0] = 0

    def cancel(stage, fraction):
        raise KeyboardInterrupt

    with pytest.raises(ValueError, match="X, row 0: it is a zero vector"):
        index.add(X[:3])
    with pytest.raises(KeyboardInterrupt):
        index.add(embeddings(100_000), progress=cancel)
    assert len(index) == 6000
    assert index.search(first, 1)[1].tolist() == [0]


@pytest.mark.parametrize("search", ["tree", "screen"])
def test_hard_inputs(search):
    def found(X, Q, k):
        return tuple(part.tolist() for part in ld.Index(X, search=search).search(Q, k))

    assert found(1.7e12 + np.array([0, 1, 3, 7, 15]), [1.7e12 + 6], 2) == ([[1, 3]], [[3, 2]])
    near = np.float32(20000) + np.array([[3, 4], [1, 2], [0, 1]], "f4")
    for count in (1, 32):
        Q = np.full((count, 2), 20000, "f4")
        assert found(near, Q, 3) == ([[1, 5**0.5, 5]] * count, [[2, 1, 0]] * count)
    apart = np.repeat([2.0**26, -(2.0**26)], 3)[:, None] * np.ones(200)
    apart[:, 0] += [0, 1, 3, 0, 1, 3]
    assert ld.Index(apart).search(apart, 2)[0].tolist() == [[0, 1], [0, 1], [0, 2]] * 2
    assert found([1 + 2.0**-30, -1], np.zeros(1, "f4"), 1) == ([[1]], [[1]])
    assert found(2**24 + np.array([0, 1, 3]), [2**24], 3)[0] == [[0, 1, 3]]
    assert found([0, 0, 0, 5, 5], [0, 5], 3)[1] == [[0, 1, 2], [3, 4, 0]]
    assert found([1, 2, 4, 8, 16, 32], [3, 30], 1)[1] == [[1], [5]]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda index: index.search([[0, 0]], 5), "k must be from 1 to 3.*3 rows.*5"),
        (lambda index: index.search([[0, 0]], 0), "k must be from 1 to 3"),
        (lambda index: index.search([[0, 0]], -1), "k must be from 1 to 3"),
        (lambda index: index.search([[0, 0]], 2.5), "k must be a whole number.*3 rows"),
        (lambda index: index.search([[0, 0, 0]], 1), r"\(1, 3\).*\(3, 2\)"),
        (lambda index: index.add([[0, 0, 0]]), r"X has shape \(1, 3\).*\(3, 2\)"),
        (lambda index: index.search([[0, 0], [1, np.nan]], 1), "queries, row 1, column 1: NaN"),
        (lambda index: index.calibrate(1, 0.5, [[np.inf, 0]]), "queries, row 0, column 0: inf"),
        (lambda index: index.search([[0, 0]], 1, 95), "recall must be above 0 and at most 1"),
        (lambda index: index.search([[0, 0]], 1, 0.9, eps=0.1), "not both"),
        (lambda index: index.search([[0, 0]], 1, eps=-1), "eps must be"),
        (lambda index: index.within([[0, 0]], -1), "radius must be 0 or more"),
        (lambda index: index.within([[0, 0]], 9, limit=2), "over 2 rows are within"),
        (lambda index: index.audit(np.empty((0, 2)), 1), "no rows"),
        (lambda index: index.search(pd.DataFrame({"y": [0], "x": [0]}), 1), "column 'y'"),
        (lambda _: ld.Index(np.empty((0, 2))), "no rows"),
        (lambda _: ld.Index([[1e200]], "inner_product"), "row 0, column 0.*limit"),
        (lambda _: ld.Index([[1]], "inner_product").search([1], 1, eps=1), "not one"),
        (lambda _: ld.Index([[1]], "dot"), "inner_product"),
    ],
)
def test_errors_say_what_is_wrong(call, message):
    with pytest.raises(ValueError, match=message):
        call(ld.Index(pd.DataFrame({"x": [0, 1, 3], "y": [0, 0, 0]})))


def test_no_queries_give_empty_results():
    index = ld.Index([[0, 0], [1, 1]])
    assert index.search(np.empty((0, 2)), 2)[1].shape == (0, 2)
    assert index.within(np.empty((0, 2)), 1).offsets.tolist() == [0]
    assert index.add(np.empty((0, 2))) == range(2, 2)


def test_damaged_files_are_refused(tmp_path):
    path = tmp_path / "index"
    ld.Index(embeddings(300, 20), search="screen").save(path)
    whole = path.read_bytes()
    assert zlib.crc32(whole[:-4]).to_bytes(4, "little") == whole[-4:]
    rng = np.random.default_rng(0)
    for place in [*range(48), *rng.integers(len(whole), size=100)]:
        flipped = whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :]
        for damaged in (whole[:place], flipped, whole + whole[: place + 1]):
            path.write_bytes(damaged)
            with pytest.raises(ValueError, match=r"index: .*(not a saved|cut short|checksum)"):
                ld.Index.load(path)
    with pytest.raises(FileNotFoundError):
        ld.Index.load(tmp_path / "missing")


def test_a_loaded_index_is_mapped_and_outlives_its_file(tmp_path):
    X, path = embeddings(6000), tmp_path / "index"
    built = ld.Index(X)
    promise = built.calibrate(5, 0.9)
    built.save(path)
    loaded = ld.Index.load(path)
    assert str(path) in Path("/proc/self/maps").read_text()
    ld.Index([[1.0]]).save(path)
    assert loaded.calibrate(5, 0.9) == promise
    assert np.array_equal(loaded.search(X[:200], 5, 0.9), built.search(X[:200], 5, 0.9))


@pytest.mark.parametrize("search", ["tree", "screen"])
def test_files_of_version_one_still_open(search):
    """Each was written by `Index(X[:60], search=search)`, `add(X[60:])` and `save`."""
    X = (np.arange(62 * 5).reshape(62, 5) ** 2 % 101).astype("f4")
    index = ld.Index.load(STORED / f"index-1-{search}.lowdist")
    assert len(index) == 62
    assert_exact(index, X, X + 0.25, 9)


@parametrize_with_checks([KNeighborsTransformer(n_neighbors=2)])
def test_the_transformer_passes_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("mode", ["distance", "connectivity"])
def test_the_transformer_gives_scikit_learns_graph(mode):
    X, Q = np.split(embeddings(450, 8).astype(float), [400])
    ours = KNeighborsTransformer(mode=mode).fit(X)
    theirs = neighbors.KNeighborsTransformer(mode=mode).fit(X)
    for rows in (X, Q):
        graph, expected = ours.transform(rows), theirs.transform(rows)
        assert type(graph) is type(expected)
        assert np.array_equal(graph.indptr, expected.indptr)
        assert np.array_equal(graph.indices, expected.indices)
        np.testing.assert_allclose(graph.data, expected.data, atol=1e-9)


def test_the_graph_feeds_a_precomputed_estimator():
    X = embeddings(400, 3)
    piped = make_pipeline(KNeighborsTransformer(n_neighbors=60), DBSCAN(1.2, metric="precomputed"))
    assert np.array_equal(piped.fit_predict(X), DBSCAN(1.2).fit_predict(X))


def test_a_data_frames_row_keeps_its_labels():
    places = pd.DataFrame({"lon": [2.35, -0.13, 48.9], "lat": [48.86, 51.5, 2.4]})
    distances, rows = ld.Index(places, "haversine").search(places.iloc[0], 1)
    assert (distances.tolist(), rows.tolist()) == ([0], [0])
    with pytest.raises(ValueError, match="same order"):
        ld.Index(places).search(places.iloc[0, ::-1], 1)
