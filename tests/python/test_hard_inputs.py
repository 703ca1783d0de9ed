"""Inputs on which other tools go wrong, with answers from exact arithmetic."""

import itertools

import lowdist as ld
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

TRIANGLES = np.array([[0, 0], [3, 4], [3, 16], [11, 31]], dtype=np.float64)


@pytest.fixture(params=["auto", "tree", "screen"])
def search(request):
    return request.param


def heights(X, **options):
    tree = ld.spanning_tree(X, **options)
    assert ld.verify(tree, X)
    assert ld.verify(tree, X, brute=True)
    return tree.weights


def test_map_coordinates_keep_their_centimetres(search):
    X = np.column_stack([np.full(4, 500000.0), 5400000 + np.array([0, 1, 3, 7]) / 64])
    assert_array_equal(heights(X, search=search), [1 / 64, 2 / 64, 4 / 64])


def test_neighbours_among_timestamps(search):
    distances, rows = ld.knn(1.7e12 + np.array([0, 1, 3, 7, 15]), 2, [1.7e12 + 6], search=search)
    assert (rows.tolist(), distances.tolist()) == ([[3, 2]], [[1, 3]])


@pytest.mark.parametrize("repeats", [1, 32])
def test_float32_queries_agree_alone_and_in_a_batch(search, repeats):
    X = np.float32(20000) + np.array([[3, 4], [1, 2], [0, 1]], dtype=np.float32)
    distances, rows = ld.knn(X, 3, np.full((repeats, 2), 20000, np.float32), search=search)
    assert rows.tolist() == [[2, 1, 0]] * repeats
    assert_allclose(distances**2, [[1, 5, 25]] * repeats, rtol=1e-12)


def test_two_far_groups_which_centring_cannot_repair():
    X = np.repeat([2.0**26, -(2.0**26)], 3)[:, None] * np.ones(200)
    X[:, 0] += [0, 1, 3, 0, 1, 3]
    assert_allclose(heights(X), [1, 1, 2, 2, 1898125312.272899], rtol=1e-12)


def test_nothing_is_decided_in_float32(search):
    assert_array_equal(heights(2**24 + np.array([0, 1, 3]), search=search), [1, 2])
    assert ld.knn([1 + 2.0**-30, -1], 1, [0], search=search)[1].item() == 1


@pytest.mark.parametrize("kind", [np.int64, np.uint64, object])
def test_integers_that_float64_would_round_are_refused(kind):
    nanoseconds = np.array([1700000000000000000 + step for step in (0, 1, 3, 7)], dtype=kind)
    with pytest.raises(ValueError, match=r"row 0, column 0.*2\^53"):
        ld.spanning_tree(nanoseconds)


def test_a_tied_cut_gives_the_clusters_asked_for_and_says_so(search):
    tree = ld.spanning_tree(list(itertools.product(range(10), repeat=2)), search=search)
    assert_array_equal(tree.weights, np.ones(99))
    with pytest.warns(ld.TiedCutWarning, match="height 1"):
        labels = tree.cut(2)
    assert labels.tolist() == [0] * 99 + [1]
    assert set(tree.cut(distance=1)) == {0}
    assert len(set(tree.cut(distance=0.999))) == 100


def test_zero_edges_are_kept(search):
    assert_array_equal(heights([0] * 6 + [1] * 6 + [5], search=search), [0] * 10 + [1, 4])


@pytest.mark.parametrize("columns", [3, 200])
@pytest.mark.parametrize("eps", [0, 0.5])
def test_identical_rows(columns, eps):
    tree = ld.spanning_tree(np.full((1000, columns), 2.5), eps=eps, min_samples=5)
    assert (tree.cost, tree.ratio, tree.exact) == (0, 1, True)
    assert set(tree.cut(distance=0)) == {0}


def test_no_row_is_its_own_neighbour(search):
    distances, rows = ld.knn([0, 0, 0, 5, 5], 1, search=search)
    assert rows.ravel().tolist() == [1, 0, 0, 4, 3]
    assert not distances.any()


def test_min_samples_counts_the_row_itself(search):
    tree = ld.spanning_tree([0, 1, 3, 7, 15], min_samples=3, search=search)
    assert_array_equal(tree.core_distances, [3, 2, 3, 6, 12])
    assert_array_equal(tree.weights, [3, 3, 6, 12])


@pytest.mark.parametrize(("value", "text"), [(np.nan, "NaN"), (np.inf, "inf"), (-np.inf, "-inf")])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_values_that_are_not_finite_are_located(value, text, dtype):
    clean = np.arange(12, dtype=dtype).reshape(6, 2)
    spoiled = clean.copy()
    spoiled[3, 1] = value
    with pytest.raises(ValueError, match=f"X, row 3, column 1: {text} "):
        ld.spanning_tree(spoiled, metric="hamming")
    with pytest.raises(ValueError, match=f"queries, row 3, column 1: {text} "):
        ld.knn(clean, 1, spoiled)


def test_zero_one_and_two_rows():
    for empty in (TRIANGLES[:0], []):
        with pytest.raises(ValueError, match="no rows"):
            ld.spanning_tree(empty)
    lone = ld.spanning_tree(TRIANGLES[:1])
    assert (lone.edges.shape, lone.linkage().shape) == ((0, 2), (0, 4))
    assert (lone.cost, lone.cut(1).tolist(), ld.verify(lone, TRIANGLES[:1])) == (0, [0], True)
    assert ld.linkage(TRIANGLES[:2]).tolist() == [[0, 1, 5, 2]]
    assert ld.knn(TRIANGLES, 2, TRIANGLES[:0])[0].shape == (0, 2)
    with pytest.raises(ValueError, match=r"min_samples.* 2, but it is 5"):
        ld.spanning_tree(TRIANGLES[:2], min_samples=5)


@pytest.mark.parametrize("k", [5, 0, -1, 2.5])
def test_bad_counts_are_named_with_the_number_of_rows(k):
    with pytest.raises(ValueError, match=rf"^k must.* 3 rows.* {k}$"):
        ld.knn([0, 1, 3], k)
    with pytest.raises(ValueError, match=rf"^n_clusters must.* 3.* {k}$"):
        ld.spanning_tree([0, 1, 3]).cut(k)


def test_shapes():
    assert ld.spanning_tree([0, 1, 3]).cut(3).tolist() == [0, 1, 2]
    assert_array_equal(ld.linkage([1, 2, 4, 8, 16, 32])[:, 2], [1, 2, 4, 8, 16])
    with pytest.raises(ValueError, match=r"\(5, 3\).*\(4, 2\)"):
        ld.knn(TRIANGLES, 1, np.zeros((5, 3)))
    with pytest.raises(ValueError, match=r"\(4, 2, 2\).*reshape"):
        ld.spanning_tree(np.zeros((4, 2, 2)))
    with pytest.raises(ValueError, match="equal length"):
        ld.spanning_tree([[1, 2], [3]])
    with pytest.raises(ValueError, match="0 columns"):
        ld.spanning_tree(np.zeros((4, 0)))


def test_every_layout_gives_the_same_tree(search, tmp_path):
    np.save(tmp_path / "points.npy", TRIANGLES)
    packed = np.zeros(4, dtype=[("flag", "u1"), ("point", "f8", 2)])
    packed["point"] = TRIANGLES
    layouts = [
        np.asfortranarray(TRIANGLES),
        np.repeat(TRIANGLES, 2, axis=1)[:, ::2],
        np.repeat(TRIANGLES, 2, axis=0)[::2],
        np.tile(TRIANGLES, 2)[:, :2],
        TRIANGLES[::-1],
        TRIANGLES[:, ::-1],
        packed["point"],
        np.load(tmp_path / "points.npy", mmap_mode="r"),
        np.ma.masked_array(TRIANGLES),
        TRIANGLES.tolist(),
        *(TRIANGLES.astype(kind) for kind in (">f8", ">i4", "i8", "u1", "f2", "g", object)),
    ]
    for X in layouts:
        before = np.array(X)
        assert_array_equal(heights(X, search=search), [5, 12, 17])
        assert_array_equal(X, before)
    assert not heights(np.broadcast_to(TRIANGLES[1], (4, 2))).any()


def test_data_frames():
    frame = pd.DataFrame(TRIANGLES, index=[10, 7, 7, 3], columns=["x", "y"]).astype({"y": "Int64"})
    assert_array_equal(heights(frame), [5, 12, 17])
    assert ld.spanning_tree(frame).edges.tolist() == [[0, 1], [1, 2], [2, 3]]
    assert_array_equal(heights(frame["y"]), [4, 12, 15])
    with pytest.raises(ValueError, match="column 'name'"):
        ld.spanning_tree(frame.assign(name=list("abcd")))
    with pytest.raises(ValueError, match="column 'y' at position 0"):
        ld.knn(frame, 1, frame[["y", "x"]])
    frame.iloc[2, 1] = pd.NA
    with pytest.raises(ValueError, match="row 2, column 'y'"):
        ld.spanning_tree(frame)


def test_masks_complex_numbers_and_text_are_refused():
    with pytest.raises(ValueError, match=r"row 4.*masked"):
        ld.spanning_tree(np.ma.masked_equal(np.vstack([TRIANGLES, [-9999, -9999]]), -9999))
    with pytest.raises(ValueError, match="complex128"):
        ld.spanning_tree(TRIANGLES + 1j)
    with pytest.raises(ValueError, match="text"):
        ld.spanning_tree([["1", "2"], ["3", "4"]])
    with pytest.raises(ValueError, match="row 1, column 0: None"):
        ld.spanning_tree([[1, 2], [None, 4]])


@pytest.mark.parametrize("columns", [2, 100])
def test_cosine_names_a_zero_row(columns):
    X = np.zeros((3, columns), np.float32)
    X[0, 0] = X[2, 1] = 1
    with pytest.raises(ValueError, match=r"row 1.*zero vector"):
        ld.spanning_tree(X, metric="cosine")


def test_cosine_resolves_tiny_angles(search):
    X = [[1, 0], [1, 2.0**-30], [5, 0], [-1, 0]]
    assert_allclose(heights(X, metric="cosine", search=search), [0, 2.0**-61, 2], rtol=1e-12)
    assert ld.knn(X, 1, metric="cosine", search=search)[1][0, 0] == 2


def test_named_coordinates_are_taken_in_either_order():
    places = pd.DataFrame({"Longitude": [2.3522, -0.1278], "lat": [48.8566, 51.5074]})
    for frame in (places, places[["lat", "Longitude"]]):
        assert_allclose(heights(frame, metric="haversine"), 343.556535, 0, 1e-6)
        assert_allclose(ld.knn(frame, 2, frame, "haversine")[0][:, 1], 343.556535, 0, 1e-6)
        model = ld.estimators.SingleLinkage(metric="haversine").fit(frame)
        assert_allclose(model.distances_, 343.556535, 0, 1e-6)


def test_a_code_for_missing_data_at_the_end_of_the_range_is_named():
    X = np.nan_to_num([[0.25, 0.5], [0.5, np.inf], [0.75, 0.5]])
    with pytest.raises(ValueError, match=r"X, row 1, column 1:.*missing data"):
        ld.spanning_tree(X)
    with pytest.raises(ValueError, match="queries, row 1, column 1:"):
        ld.knn(X[::2], 1, X)


def test_equal_distances_are_in_row_order():
    distances, rows = ld.knn(np.random.default_rng(0).uniform(0, 5, (2000, 2)).round(1), 10)
    tied = np.diff(distances) == 0
    assert tied.any()
    assert (np.diff(rows)[tied] > 0).all()


def test_great_circles(search):
    def kilometres(*places):
        return heights(places, metric="haversine", search=search)

    assert_allclose(kilometres((48.8566, 2.3522), (51.5074, -0.1278)), 343.556535, 0, 1e-6)
    assert_allclose(kilometres((37.7749, -122.4194), (34.0522, -118.2437)), 559.121349, 0, 1e-6)
    for east in (-179.5, 180.5):
        found = kilometres((0, 179.5), (0, east), (0, 177.5))
        assert_allclose(found, [111.195080, 222.390160], 0, 1e-6)
    assert_allclose(kilometres((90, 0), (90, 77), (-90, 5)), [0, np.pi * 6371.0088], 0, 1e-6)
    with pytest.raises(ValueError, match=r"row 0.*latitude -122\.4194.*swapped"):
        kilometres((-122.4194, 37.7749), (-118.2437, 34.0522))
    with pytest.raises(ValueError, match="two columns"):
        kilometres((1, 2, 3))
