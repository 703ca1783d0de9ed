"""Inputs on which other tools go wrong, with answers from exact arithmetic.

Each of the 42 cases has a label, here or beside its topic's tests. `pytest -m hard_input` runs them
all, and `pytest -m 'hard_input(case="A1")'` runs one. The letters stand for:

A1-A6 large offsets   B1-B4 number types   C1-C6 ties and duplicates   D1-D4 gaps and tiny inputs
E1-E3 array layouts   F1-F5 cosine and geography   G1-G5 quotas and weights
H1-H4 iteration limits and regression   I1-I3 sketches and projections   J1-J2 the process
"""

import itertools
import json

import lowdist as ld
import numpy as np
import pandas as pd
import pytest
from lowdist.cli import main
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


@pytest.mark.hard_input(case="A1")
def test_map_coordinates_keep_their_centimetres(search):
    X = np.column_stack([np.full(4, 500000.0), 5400000 + np.array([0, 1, 3, 7]) / 64])
    assert_array_equal(heights(X, search=search), [1 / 64, 2 / 64, 4 / 64])


@pytest.mark.hard_input(case="A2")
def test_neighbours_among_timestamps(search):
    distances, rows = ld.knn(1.7e12 + np.array([0, 1, 3, 7, 15]), 2, [1.7e12 + 6], search=search)
    assert (rows.tolist(), distances.tolist()) == ([[3, 2]], [[1, 3]])


@pytest.mark.parametrize("repeats", [1, 32])
@pytest.mark.hard_input(case="A3")
def test_float32_queries_agree_alone_and_in_a_batch(search, repeats):
    X = np.float32(20000) + np.array([[3, 4], [1, 2], [0, 1]], dtype=np.float32)
    distances, rows = ld.knn(X, 3, np.full((repeats, 2), 20000, np.float32), search=search)
    assert rows.tolist() == [[2, 1, 0]] * repeats
    assert_allclose(distances**2, [[1, 5, 25]] * repeats, rtol=1e-12)


@pytest.mark.hard_input(case="A4")
def test_two_far_groups_which_centring_cannot_repair():
    X = np.repeat([2.0**26, -(2.0**26)], 3)[:, None] * np.ones(200)
    X[:, 0] += [0, 1, 3, 0, 1, 3]
    assert_allclose(heights(X), [1, 1, 2, 2, 1898125312.272899], rtol=1e-12)


@pytest.mark.hard_input(case="B1")
def test_nothing_is_decided_in_float32(search):
    assert_array_equal(heights(2**24 + np.array([0, 1, 3]), search=search), [1, 2])
    assert ld.knn([1 + 2.0**-30, -1], 1, [0], search=search)[1].item() == 1


@pytest.mark.parametrize("kind", [np.int64, np.uint64, object])
@pytest.mark.hard_input(case="B2")
def test_integers_that_float64_would_round_are_refused(kind):
    nanoseconds = np.array([1700000000000000000 + step for step in (0, 1, 3, 7)], dtype=kind)
    with pytest.raises(ValueError, match=r"row 0, column 0.*2\^53"):
        ld.spanning_tree(nanoseconds)


@pytest.mark.hard_input(case="C1")
def test_a_tied_cut_gives_the_clusters_asked_for_and_says_so(search):
    tree = ld.spanning_tree(list(itertools.product(range(10), repeat=2)), search=search)
    assert_array_equal(tree.weights, np.ones(99))
    with pytest.warns(ld.TiedCutWarning, match="height 1"):
        labels = tree.cut(2)
    assert labels.tolist() == [0] * 99 + [1]
    assert set(tree.cut(distance=1)) == {0}
    assert len(set(tree.cut(distance=0.999))) == 100


@pytest.mark.hard_input(case="C3")
def test_zero_edges_are_kept(search):
    assert_array_equal(heights([0] * 6 + [1] * 6 + [5], search=search), [0] * 10 + [1, 4])


@pytest.mark.parametrize("columns", [3, 200])
@pytest.mark.parametrize("eps", [0, 0.5])
@pytest.mark.hard_input(case="C4")
def test_identical_rows(columns, eps):
    tree = ld.spanning_tree(np.full((1000, columns), 2.5), eps=eps, min_samples=5)
    assert (tree.cost, tree.ratio, tree.exact) == (0, 1, True)
    assert set(tree.cut(distance=0)) == {0}


@pytest.mark.hard_input(case="C5")
def test_no_row_is_its_own_neighbour(search):
    distances, rows = ld.knn([0, 0, 0, 5, 5], 1, search=search)
    assert rows.ravel().tolist() == [1, 0, 0, 4, 3]
    assert not distances.any()


@pytest.mark.hard_input(case="C6")
def test_min_samples_counts_the_row_itself(search):
    tree = ld.spanning_tree([0, 1, 3, 7, 15], min_samples=3, search=search)
    assert_array_equal(tree.core_distances, [3, 2, 3, 6, 12])
    assert_array_equal(tree.weights, [3, 3, 6, 12])


@pytest.mark.parametrize(("value", "text"), [(np.nan, "NaN"), (np.inf, "inf"), (-np.inf, "-inf")])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.hard_input(case="D1")
def test_values_that_are_not_finite_are_located(value, text, dtype):
    clean = np.arange(12, dtype=dtype).reshape(6, 2)
    spoiled = clean.copy()
    spoiled[3, 1] = value
    with pytest.raises(ValueError, match=f"X, row 3, column 1: {text} "):
        ld.spanning_tree(spoiled, metric="hamming")
    with pytest.raises(ValueError, match=f"queries, row 3, column 1: {text} "):
        ld.knn(clean, 1, spoiled)


@pytest.mark.hard_input(case="D2")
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
@pytest.mark.hard_input(case="D3")
def test_bad_counts_are_named_with_the_number_of_rows(k):
    with pytest.raises(ValueError, match=rf"^k must.* 3 rows.* {k}$"):
        ld.knn([0, 1, 3], k)
    with pytest.raises(ValueError, match=rf"^n_clusters must.* 3.* {k}$"):
        ld.spanning_tree([0, 1, 3]).cut(k)


@pytest.mark.hard_input(case="D4")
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


@pytest.mark.hard_input(case="E1")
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


@pytest.mark.hard_input(case="E2")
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


@pytest.mark.hard_input(case="E3")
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
@pytest.mark.hard_input(case="F1")
def test_cosine_names_a_zero_row(columns):
    X = np.zeros((3, columns), np.float32)
    X[0, 0] = X[2, 1] = 1
    with pytest.raises(ValueError, match=r"row 1.*zero vector"):
        ld.spanning_tree(X, metric="cosine")


@pytest.mark.hard_input(case="F2")
def test_cosine_resolves_tiny_angles(search):
    X = [[1, 0], [1, 2.0**-30], [5, 0], [-1, 0]]
    assert_allclose(heights(X, metric="cosine", search=search), [0, 2.0**-61, 2], rtol=1e-12)
    assert ld.knn(X, 1, metric="cosine", search=search)[1][0, 0] == 2


@pytest.mark.hard_input(case="F3")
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


@pytest.mark.hard_input(case="F3")
@pytest.mark.hard_input(case="F4")
@pytest.mark.hard_input(case="F5")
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


@pytest.mark.hard_input(case="C4")
@pytest.mark.parametrize("columns", [3, 200])
def test_zero_variance_breaks_neither_components_nor_codes(columns):
    X = np.full((1000, columns), 2.5)
    components = ld.low_rank(X, 2, center=True)
    assert [components.cost, *components.s] == pytest.approx(
        [0, 0, 0], abs=1e-14 * np.linalg.norm(X)
    )
    distances, rows = ld.Index(X).search(X[:1], 3)
    assert (distances.tolist(), rows.tolist()) == ([[0, 0, 0]], [[0, 1, 2]])


@pytest.mark.hard_input(case="D1")
@pytest.mark.parametrize(("value", "text"), [(np.nan, "NaN"), (np.inf, "inf"), (-np.inf, "-inf")])
def test_weights_and_targets_that_are_not_finite_are_located(value, text):
    X, amounts = np.arange(12).reshape(6, 2), [1, 1, 1, value, 1, 1]
    with pytest.raises(ValueError, match=f"weights, row 3: {text} "):
        ld.k_median(X, 2, amounts)
    for fit in (ld.least_squares, ld.quantile_regression):
        with pytest.raises(ValueError, match=f"b, row 3.*: {text} "):
            fit(X, amounts)


@pytest.mark.hard_input(case="I2")
def test_keys_of_each_number_type():
    sketch = ld.stream.Distinct()
    sketch.update(np.array([1], np.int32))
    sketch.update(np.array([1], np.int64))
    assert sketch.estimate() == 1
    with pytest.raises(ValueError, match="float32"):
        sketch.update(np.array([1.25, 1.5], np.float32))


def case(label, *values):
    return pytest.param(*values, id=label, marks=pytest.mark.hard_input(case=label))


@pytest.fixture
def command(tmp_path, capsys):
    """Runs on a file with these lines. Returns the JSON object, or else the error."""

    def command(lines, arguments):
        name, *options = arguments.split()
        (tmp_path / "in.csv").write_text(lines.replace(" ", "\n"))
        status = main([name, str(tmp_path / "in.csv"), *options, "--json", "--verify"])
        printed = capsys.readouterr()
        return printed.err if status else json.loads(printed.out)

    return command


HAVERSINE = "cluster --metric haversine"
MIDWAY = "cluster --min-cluster-size 3 --min-samples 2"
OUTLIER = "x,y " + "".join(f"{i},{i} " for i in range(8)) + "8,1000"
TIMES = "x,y " + "".join(f"{1700000000 + i},{2 * i + 1} " for i in range(10))
COLLINEAR = "g,h,y 1,0,1 1,0,2 1,0,3 0,1,5 0,1,7 0,1,9"


@pytest.mark.parametrize(
    ("lines", "arguments", "key", "value"),
    [
        case(
            "A1",
            "y 5400000 5400000.015625 5400000.046875 5400000.109375",
            "cluster",
            "cost",
            7 / 64,
        ),
        case("A6", TIMES, "regress --target y", "intercept", -3399999999),
        case("B1", "x 16777216 16777217 16777219", "cluster", "largest_merges", [2, 1]),
        case("C2", "x 10 9 8 5 2 1 0", MIDWAY, "sizes", [3, 3]),
        case("C3", "x 0 0 0 0 0 0 1 1 1 1 1 1 5", "cluster --min-cluster-size 3", "sizes", [6, 6]),
        case("C5", "x 0 0 0 5 5", "summarize -k 3", "picks", [0, 3]),
        case("C6", "x 0 1 3 7 15", "cluster --min-samples 3", "largest_merges", [12, 6, 3, 3]),
        case("D2", "x,y 0,0", "cluster -k 1", "cost", 0),
        case("F3", "lon,lat 2.3522,48.8566 -0.1278,51.5074", HAVERSINE, "cost", 343.556535),
        case("F5", "lat,lon 0,179.5 0,-179.5 0,177.5", HAVERSINE, "cost", 333.58524),
        case("G2", "x,g 0,a 1,b 100,a", "summarize -k 2 --groups g --quotas equal", "cost", 1),
        case("G4", "x,w 0,1 1,1 2,1 1000,0", "facilities --opening-cost 5 --weight w", "cost", 7),
        case("H2", OUTLIER, "regress --target y --loss absolute", "cost", 992),
        case("H3", COLLINEAR, "regress --target y", "rank", 2),
    ],
)
def test_a_command_gives_the_same_answer(command, lines, arguments, key, value):
    assert command(lines, arguments)[key] == pytest.approx(value, rel=1e-8)


@pytest.mark.parametrize(
    ("lines", "arguments", "message"),
    [
        case("B2", "t 1700000000000000000 1700000000000000001", "cluster", "beyond 2^53"),
        case("D1", "x,y 0,1 2,3 4,5 6,inf 8,9", "cluster", 'line 5, column "y": "inf"'),
        case("D2", "x,y", "cluster", "no rows"),
        case("D3", "x 0 1 3", "cluster -k 5", "-k is 5, but the number of rows is only 3"),
        case("F1", "x,y 1,0 0,0 0,1", "cluster --metric cosine", "line 3"),
        case("F4", "a,b -122.4194,37.7749 -118.2437,34.0522", HAVERSINE, "swapped"),
        case("G1", "x,g 0,a 1,a 2,b", "summarize -k 3 --groups g --quotas a=3", '"a" has 2 rows'),
        case("G5", "x,w 0,1.5 1,-0.5", "facilities -k 1 --weight w", 'line 3, column "w"'),
    ],
)
def test_a_command_names_the_same_cause(command, lines, arguments, message):
    assert message in command(lines, arguments)
