"""Subspace embeddings against their definitions, and their distortion against the SVD."""

import lowdist as ld
import numpy as np
import pytest
from scipy import sparse, stats

EUCLIDEAN = ("sparse", "countsketch", "gaussian", "hadamard")
ALL = (*EUCLIDEAN, "cauchy", "exponential")


def skewed(rows=2000, columns=5):
    """Heavy-tailed rows, and one that alone decides the last column."""
    rng = np.random.default_rng(0)
    A = rng.normal(size=(rows, columns)) * rng.standard_t(2, (rows, 1))
    A[1:, -1] = 0
    return A


def distortion(S, Q):
    return np.abs(np.linalg.svd(S @ Q, compute_uv=False) - 1).max()


@pytest.mark.parametrize("method", ["sparse", "gaussian", "hadamard"])
def test_the_maps_are_those_of_project(method):
    A = skewed(300, 70)
    expected = ld.project(A.T, 40, method=method, seed=3).T
    np.testing.assert_allclose(ld.SubspaceEmbedding(40, method, seed=3) @ A, expected, atol=1e-9)


@pytest.mark.parametrize("method", ALL)
@pytest.mark.parametrize("form", [np.asarray, np.asfortranarray, np.float32, sparse.csr_array])
def test_a_map_is_one_matrix_for_every_form_of_input(method, form):
    A = np.random.default_rng(0).integers(-2, 3, (400, 35)).astype(float)
    S = ld.SubspaceEmbedding(10, method)
    expected = (S @ np.eye(400)) @ A
    np.testing.assert_allclose(S @ form(A), expected, atol=1e-9)
    np.testing.assert_allclose(S @ A[:, 0], expected[:, 0], atol=1e-9)
    if method != "hadamard":
        parts = S.apply(form(A[:150])) + S.apply(form(A[150:]), first_row=150)
        np.testing.assert_allclose(parts, expected, atol=1e-9)


@pytest.mark.parametrize("method", ["sparse", "gaussian", "hadamard"])
def test_the_promised_rows_keep_even_a_coherent_space(method):
    rows = ld.embedding_rows(8, 0.5)
    for Q in (np.eye(500, 8), np.linalg.qr(skewed(500, 8))[0]):
        errors = [distortion(ld.SubspaceEmbedding(rows, method, seed=s), Q) for s in range(100)]
        assert sum(error > 0.5 for error in errors) <= 1


def test_countsketch_needs_more_rows_for_a_coherent_space():
    def lost(rows):
        maps = [ld.SubspaceEmbedding(rows, "countsketch", seed=seed) for seed in range(50)]
        return sum(distortion(S, np.eye(100, 20)) > 0.9 for S in maps)

    assert (lost(80) > 35, lost(8000) < 5) == (True, True)


def test_the_l1_maps_have_their_distributions():
    entries = 20 * (ld.SubspaceEmbedding(20, "cauchy") @ np.eye(300))
    assert stats.kstest(entries.ravel(), "cauchy").pvalue > 0.001
    entries = ld.SubspaceEmbedding(20, "exponential") @ sparse.eye_array(5000)
    assert (np.count_nonzero(entries, axis=0) == 1).all()
    assert stats.kstest(1 / np.abs(entries).sum(axis=0), "expon").pvalue > 0.001


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_leverage_is_the_diagonal_of_the_hat_matrix(form):
    A = skewed(3000, 80)
    expected = (np.linalg.qr(A)[0] ** 2).sum(axis=1)
    dependent = np.c_[A * np.geomspace(1e-9, 1e9, 80), A[:, 0] + A[:, 1]]
    np.testing.assert_allclose(ld.leverage_scores(form(dependent)), expected, rtol=1e-9)
    ratios = ld.leverage_scores(form(dependent), exact=False) / expected
    assert 0.3 < ratios.min() < 0.9 < 1.1 < ratios.max() < 2.5


@pytest.mark.parametrize("p", [1, 1.5, 3.5])
def test_lewis_weights_are_a_fixed_point(p):
    A = skewed()
    weights = ld.lewis_weights(np.r_[A, np.zeros((1, 5))], p)
    Q = np.linalg.qr(A * weights[:-1, np.newaxis] ** (0.5 - 1 / p))[0]
    np.testing.assert_allclose(weights, [*(Q**2).sum(axis=1), 0], rtol=1e-3)


@pytest.mark.parametrize("p", [1, 2])
def test_a_sample_keeps_norms_and_the_row_that_matters(p):
    A = skewed()
    images = A @ np.c_[np.eye(5), np.random.default_rng(1).normal(size=(5, 50))]
    samples = [ld.sample_rows(A, 400, p, seed=seed) for seed in range(30)]
    ratios = [np.linalg.norm(S @ images, p, 0) / np.linalg.norm(images, p, 0) for S in samples]
    assert np.abs(np.array(ratios) - 1).max() < 0.2
    assert np.mean(ratios) == pytest.approx(1, abs=0.01)
    assert np.mean([len(S.rows) for S in samples]) == pytest.approx(400, abs=10)
    np.testing.assert_array_equal((samples[0] @ sparse.csr_array(A)).toarray(), samples[0] @ A)


def test_a_large_count_keeps_every_row_that_is_not_zero():
    sample = ld.sample_rows([[1, 0], [0, 0], [1, 1], [5, 2]], 100)
    assert (sample.rows.tolist(), sample.weights) == ([0, 2, 3], pytest.approx(1))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ld.SubspaceEmbedding(0), "rows must be"),
        (lambda: ld.SubspaceEmbedding(5, "fourier"), "method must be"),
        (lambda: ld.SubspaceEmbedding(5, sparsity=6), "sparsity must be from 1 to 5"),
        (lambda: ld.SubspaceEmbedding(5, "cauchy", sparsity=1), "for the sparse method"),
        (lambda: ld.SubspaceEmbedding(5, "hadamard") @ np.ones(4), "cannot make 5 rows"),
        (lambda: ld.SubspaceEmbedding(1) @ [[1, 2], [3, np.nan]], "A, row 1, column 1: NaN"),
        (lambda: ld.embedding_rows(5, 1), "eps must be above 0"),
        (lambda: ld.lewis_weights(np.eye(2), 4), "p must be"),
        (lambda: ld.sample_rows(np.eye(2), 0), "count must be"),
        (lambda: ld.sample_rows(np.eye(2), 1) @ np.ones(3), "needs 2 rows"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("repeated", [False, True])
def test_the_rows_of_a_wide_matrix_have_full_leverage_unless_they_repeat(repeated):
    A = np.random.default_rng(0).standard_normal((20, 30))
    A[0] = A[1] if repeated else A[0]
    for given in (A, np.asfortranarray(A)):
        assert ld.leverage_scores(given) == pytest.approx(np.diag(A @ np.linalg.pinv(A)))
