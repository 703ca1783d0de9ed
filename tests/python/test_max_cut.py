import dataclasses
import itertools

import lowdist as ld
import numpy as np
import pytest
from scipy.spatial.distance import cdist


@pytest.mark.parametrize("seed", range(5))
def test_few_rows_get_the_best_of_all_cuts(seed):
    X = np.random.default_rng(seed).integers(4, size=(9, 2))
    sides = np.array(list(itertools.product([0, 1], repeat=9)))
    optimum = ((sides @ cdist(X, X)) * (1 - sides)).sum(axis=1).max()
    cut = ld.max_cut(X)
    assert cut.exact
    assert cut.value == cut.upper_bound == pytest.approx(optimum, rel=1e-12)


def test_the_witness_proves_the_bound_as_documented():
    X = np.random.default_rng(0).standard_normal((1500, 6)).astype(np.float32)
    cut = ld.max_cut(X)
    D = cdist(X, X)
    assert cut.value == pytest.approx(D[cut.labels == 0][:, cut.labels == 1].sum(), rel=1e-12)
    signs = 1 - 2 * cut.labels
    assert (signs * (D @ signs)).max() <= 0  # No single move gains.

    slack = np.diag(cut.diagonal) - np.outer(D.sum(0), D.sum(0)) / D.sum() + D
    batches = [np.flatnonzero(cut.batches == batch) for batch in np.unique(cut.batches)]
    assert len(batches) == 2
    assert all(np.linalg.eigvalsh(slack[np.ix_(rows, rows)])[0] > 0 for rows in batches)
    root = sum(np.sqrt(cut.diagonal[rows].sum()) for rows in batches)
    assert cut.upper_bound == pytest.approx((D.sum() + root**2) / 4, rel=1e-9)
    assert cut.ratio < 1.03


def test_two_far_groups_of_unequal_size_are_parted():
    X = np.random.default_rng(0).standard_normal((1300, 3))
    X[1000:] += 1000
    cut = ld.max_cut(X)
    assert cut.labels.tolist() == [0] * 1000 + [1] * 300
    assert cut.ratio < 1.001


def test_equal_rows_and_a_single_row_have_an_exact_cut_of_nothing():
    for X in (np.ones((1500, 3)), [[1.0, 2.0]]):
        cut = ld.max_cut(X)
        assert (cut.value, cut.upper_bound, cut.ratio, cut.exact) == (0, 0, 1, True)
        assert ld.verify(cut, X)


def test_verify_refuses_other_points_and_a_lowered_bound():
    X = np.random.default_rng(0).random((50, 2))
    cut = ld.max_cut(X)
    assert ld.verify(cut, X, brute=True)
    with pytest.raises(ValueError, match="the labels cut"):
        ld.verify(cut, X[::-1])
    with pytest.raises(ValueError, match="is proved"):
        ld.verify(dataclasses.replace(cut, upper_bound=cut.value, ratio=1.0), X)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ld.max_cut(np.empty((0, 2))), "no rows"),
        (lambda: ld.max_cut([[0, 1], [2, np.nan]]), "row 1, column 1"),
        (lambda: ld.max_cut([1e308, -1e308]), "too large"),
        (lambda: ld.cut_value([0, 1, 2], [0, 1]), "2 labels, but X has 3 rows"),
        (lambda: ld.cut_value([0, 1, 2], [0, 1, -1]), "row 2: -1"),
        (lambda: ld.cut_value([0, 1, 2], [0, 0.5, 1]), "whole numbers"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
