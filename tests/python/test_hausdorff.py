"""Hausdorff distance and the nearest sets under it, against SciPy."""

from dataclasses import replace

import lowdist as ld
import numpy as np
import pandas as pd
import pytest
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist, directed_hausdorff


def plain(a, b):
    table = cdist(a, b)
    return max(table.min(0).max(), table.min(1).max())


@pytest.mark.parametrize(("rows", "columns"), [(6000, 3), (700, 80)])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_distance_and_its_pair_are_scipys(rows, columns, dtype):
    rng = np.random.default_rng(0)
    A, B = (rng.normal(shift, 1, (rows, columns)).astype(dtype) for shift in (0, 0.2))
    (there, i, j), (back, k, m) = directed_hausdorff(A, B), directed_hausdorff(B, A)
    assert ld.hausdorff(A, B) == pytest.approx(max(there, back), rel=1e-12)
    assert ld.hausdorff_pair(A, B, directed=True).rows == (i, j)
    for first, second in ((A, B), (B, A)):
        found = ld.hausdorff_pair(first, second)
        assert ld.verify(found, first, second)
    assert found.rows == ((j, i) if there > back else (k, m))


@pytest.mark.parametrize("percentile", [0, 50, 95, 99.9, 99.99])
def test_a_percentile_is_numpys_of_each_direction(percentile):
    A, B = np.random.default_rng(1).standard_cauchy((2, 5000, 2))
    there, back = (np.percentile(KDTree(y).query(x)[0], percentile) for x, y in ((A, B), (B, A)))
    assert ld.hausdorff(A, B, directed=True, percentile=percentile) == pytest.approx(there, 1e-9)
    found = ld.hausdorff_pair(A, B, percentile=percentile)
    assert found.distance == pytest.approx(max(there, back), 1e-9)
    assert ld.verify(found, A, B)


def test_known_values():
    assert type(ld.hausdorff([0, 1], [0, 3])) is float
    assert ld.hausdorff(1.7e9 + np.array([0, 2]), 1.7e9 + np.array([1, 5])) == 3
    A = np.mgrid[:10, :10].reshape(2, -1).T
    assert (ld.hausdorff(A, A + np.array([3, 4])), ld.hausdorff(A, A)) == (5, 0)
    assert ld.hausdorff([1e-200], [4e-200]) == pytest.approx(3e-200, abs=0)
    paris, london = [[48.8566, 2.3522]], [[51.5074, -0.1278]]
    assert ld.hausdorff(paris, london, "haversine") == pytest.approx(343.556535)
    assert str(ld.hausdorff_pair([0, 1], [0, 3])) == (
        "Hausdorff distance 2, exact: row 1 of B is 2 from its nearest, row 1 of A."
    )


@pytest.mark.parametrize("brute", [False, True])
@pytest.mark.parametrize(
    "change",
    [
        {"distance": 1.0},
        {"distance": 1.0, "pair_distance": 1.0, "source": "A", "rows": (1, 0)},
        {"distance": 3.0, "pair_distance": 3.0, "rows": (0, 1)},
        {"rows": (0, 1)},
        {"rows": (1, -1)},
        {"source": "A"},
        {"directed": True},
        {"percentile": 50.0},
    ],
)
def test_verify_refuses_a_changed_result(change, brute):
    A, B = [0, 1], [0, 3]
    found = ld.hausdorff_pair(A, B)
    assert ld.verify(found, A, B, brute=brute)
    with pytest.raises(ValueError, match=r"the result says|rows 1 and -1|cannot start"):
        ld.verify(replace(found, **change), A, B, brute=brute)


FRAME = pd.DataFrame({"x": [0.0], "y": [1.0]})


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ld.hausdorff([], [1]), "A has no rows"),
        (lambda: ld.hausdorff([1], []), "B has no rows"),
        (lambda: ld.hausdorff([1, np.nan], [1]), "A, row 1, column 0: NaN"),
        (lambda: ld.hausdorff([1], [1, np.inf]), "B, row 1, column 0: inf"),
        (lambda: ld.hausdorff([[1, 2]], [1]), r"A has shape \(1, 2\) and B has shape \(1, 1\)"),
        (lambda: ld.hausdorff([1], [1], percentile=101), "from 0 to 100, but it is 101"),
        (lambda: ld.hausdorff(FRAME, FRAME[["y", "x"]]), "B has column 'y' at position 0"),
        (lambda: ld.nearest_sets([[0], [1, np.nan]], 1), r"sets\[1\], row 1, column 0: NaN"),
        (lambda: ld.nearest_sets([[0], []], 1), r"sets\[1\] has no rows"),
        (lambda: ld.nearest_sets([[0], [[1, 2]]], 1), "columns must match"),
        (lambda: ld.nearest_sets([[0], [1]], 2), "k must be from 1 to 1, since there are 2 sets"),
        (lambda: ld.nearest_sets([[0], [1]], 1, np.ones((3, 1))), r"pass \[queries\]"),
        (lambda: ld.nearest_sets([], 1), "there are no sets"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("offset", [0, 1e12])
def test_the_nearest_sets_are_those_of_every_comparison(offset):
    rng = np.random.default_rng(2)
    sets = [offset + rng.normal(rng.normal(size=2), 1, (n, 2)) for n in rng.integers(1, 50, 400)]
    table = np.array([[plain(query, other) for other in sets[5:]] for query in sets[:5]])
    distances, found = ld.nearest_sets(sets[5:], 7, sets[:5])
    np.testing.assert_array_equal(found, table.argsort(kind="stable")[:, :7])
    np.testing.assert_allclose(distances, np.sort(table)[:, :7], rtol=1e-12)
    assert ld.nearest_sets(sets, 7, [])[1].shape == (0, 7)


def test_large_sets_are_compared_through_an_index():
    sets = np.random.default_rng(3).random((3, 4000, 2)) + np.reshape([0, 0.3, 0.1], (3, 1, 1))
    distances, found = ld.nearest_sets(sets, 1)
    assert found.ravel().tolist() == [2, 2, 0]
    assert distances[1, 0] == ld.hausdorff(sets[1], sets[2])


def test_a_percentile_below_antipodes_is_verified():
    A, B = [[0, 0], [0, 180]], [[0, 1e-4]]
    assert ld.verify(ld.hausdorff_pair(A, B, "haversine", percentile=95), A, B, brute=True)
