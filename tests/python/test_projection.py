"""`project`, `Projection` and the estimator, against the laws that the maps must follow."""

import pickle
import struct
import zlib

import lowdist as ld
import numpy as np
import pandas as pd
import pytest
from lowdist.estimators import RandomProjection
from scipy import linalg, sparse, stats
from scipy.spatial.distance import pdist
from sklearn.utils.estimator_checks import parametrize_with_checks

METHODS = ["hadamard", "gaussian", "sparse"]
RNG = np.random.default_rng(0)
X = RNG.normal(size=(60, 100))
# Each statistical test passes for all but about one set of seeds in a thousand.
LEVEL = 1e-3


def tail(dim, eps):
    return stats.chi2.cdf(dim * (1 - eps) ** 2, dim) + stats.chi2.sf(dim * (1 + eps) ** 2, dim)


@pytest.mark.parametrize("dim", [1, 7, 40])
@pytest.mark.parametrize("vector", [X[0], np.eye(100)[17]], ids=["dense", "one-hot"])
def test_gaussian_lengths_follow_the_chi_squared_law(vector, dim):
    images = np.array([ld.project(vector, dim, method="gaussian", seed=s) for s in range(1500)])
    squares = dim * (images**2).sum(axis=1) / (vector @ vector)
    assert stats.kstest(squares, "chi2", (dim,)).pvalue > LEVEL
    assert stats.kstest(1.2 * squares + 0.02, "chi2", (dim,)).pvalue < LEVEL


def test_gaussian_entries_are_independent_normals():
    entries = ld.project(sparse.identity(2000), 100, method="gaussian") * 10
    assert stats.kstest(entries.ravel(), "norm").pvalue > LEVEL
    for first, second in [(entries[1:], entries[:-1]), (entries[:, 1:], entries[:, :-1])]:
        assert stats.pearsonr(first.ravel() ** 2, second.ravel() ** 2).pvalue > LEVEL
        assert stats.pearsonr(first.ravel(), second.ravel()).pvalue > LEVEL


@pytest.mark.parametrize("method", ["hadamard", "sparse"])
def test_the_fast_maps_are_unbiased_and_spread_no_more_than_a_gaussian(method):
    vectors = np.zeros((5, 256))
    vectors[0, :2], vectors[1, ::16], vectors[2] = 1, 1, 1
    vectors[3], vectors[4] = linalg.hadamard(256)[37], RNG.normal(size=256)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    squares = np.array(
        [(ld.project(vectors, 20, method=method, seed=s) ** 2).sum(axis=1) for s in range(3000)]
    )
    deviation = np.sqrt(2 / 20)
    np.testing.assert_allclose(squares.mean(axis=0), 1, atol=4 * deviation / np.sqrt(3000))
    assert squares.std(axis=0).max() < 1.06 * deviation


@pytest.mark.parametrize("rows", [1, 2, 50, 10**4, 10**9])
@pytest.mark.parametrize("eps", [0.01, 0.1, 0.5, 0.99])
@pytest.mark.parametrize("confidence", [0.5, 0.99, 1 - 1e-9])
def test_the_dimension_is_the_least_that_the_tails_allow(rows, eps, confidence):
    dim = ld.projection_dimension(rows, eps, confidence)
    budget = (1 - confidence) / max(rows * (rows - 1) / 2, 1)
    assert tail(dim, eps) <= budget * (1 + 1e-7)
    assert dim == 1 or tail(dim - 1, eps) > budget * (1 - 1e-7)


def block_law(ones, outputs):
    """The chances of each squared length, if `ones` signed units fall into `outputs` sums."""
    states = {(): 1.0}  # The magnitudes of the sums that are not zero.
    for _ in range(ones):
        following = {}
        for sums, chance in states.items():
            moves = [((*sums, 1), 1 - len(sums) / outputs)]
            for i, step in ((i, step) for i in range(len(sums)) for step in (1, -1)):
                moves.append(((*sums[:i], sums[i] + step, *sums[i + 1 :]), 0.5 / outputs))
            for moved, share in moves:
                key = tuple(sorted(filter(None, moved)))
                following[key] = following.get(key, 0) + chance * share
        states = following
    return np.bincount([sum(s * s for s in sums) for sums in states], list(states.values()))


@pytest.mark.parametrize("rows", [2, 30, 10**4, 10**8])
@pytest.mark.parametrize("eps", [0.1, 0.3, 0.5, 0.9])
def test_the_sparse_map_has_exactly_small_enough_tails_on_sparse_differences(rows, eps):
    projection = ld.Projection(10**6, eps=eps, rows=rows, method="sparse")
    blocks = np.diff(np.arange(projection.sparsity + 1) * projection.dim // projection.sparsity)
    for ones in (2, 3, 4, 6, 10):
        laws, law = {size: block_law(ones, size) for size in set(blocks)}, [1.0]
        for size in blocks:
            law = np.convolve(law, laws[size])
        ratios = np.sqrt(np.arange(len(law)) / (ones * len(blocks)))
        assert law[np.abs(ratios - 1) > eps].sum() * rows * (rows - 1) / 2 <= 0.01, ones


@pytest.mark.parametrize("columns", [16, 32, 64, 512])
def test_the_hadamard_map_fails_rarely_on_vectors_that_suit_the_transform(columns):
    lengths = np.array([1, 2, 3, 4, 8, 16, columns])
    vectors = (np.arange(columns) < lengths[:, None]) / np.sqrt(lengths[:, None])
    maps = (ld.Projection(columns, eps=0.5, rows=2, seed=seed) for seed in range(5000))
    ratios = np.linalg.norm([projection(vectors) for projection in maps], axis=2)
    failures = (np.abs(ratios - 1) > 0.5).sum(axis=0)
    assert stats.binom.sf(failures.max() - 1, 5000, 0.01) > LEVEL


@pytest.mark.parametrize("method", METHODS)
def test_the_promise_holds_on_sparse_rows(method):
    one_hot = sparse.identity(1024, format="csr")[:200]
    rows = sparse.vstack([one_hot, one_hot[:100] + one_hot[100:]]).tocsr()
    before = pdist(rows[:, :200].toarray())
    broken = 0
    for seed in range(30):
        images = ld.project(rows, eps=0.4, method=method, seed=seed)
        broken += np.abs(pdist(images) / before - 1).max() > 0.4
    assert images.shape == (300, ld.projection_dimension(300, 0.4))
    assert broken <= 3


@pytest.mark.parametrize("method", METHODS)
def test_the_promise_holds_for_close_float32_rows_far_from_the_origin(method):
    rows = np.float32(2**23) + np.eye(40, 500, dtype=np.float32)
    images = ld.project(rows, eps=0.3, method=method)
    assert images.shape[1] < 500
    assert np.abs(pdist(images) / np.sqrt(2) - 1).max() < 0.3


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.hard_input(case="I3")
def test_few_columns_come_back_unchanged(method):
    rows = RNG.normal(size=(1000, 50))
    for given in (rows, sparse.csr_array(rows)):
        images = ld.project(given, eps=0.1, method=method)
        np.testing.assert_array_equal(images, rows)
        assert not np.shares_memory(images, rows)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.hard_input(case="I3")
def test_layout_storage_and_batch_change_no_bit(method, dtype):
    rows = np.where(X > 1, X, 0).astype(dtype)
    projection = ld.Projection(100, 12, method=method, seed=5)
    images = projection.transform(rows)
    assert images.dtype == dtype
    entries = sparse.coo_array(rows / 2)
    repeated = [np.tile(part, 2) for part in (entries.data, entries.row, entries.col)]
    ordered = sparse.csr_array(rows[:, ::-1])
    unsorted = sparse.csr_array((ordered.data, 99 - ordered.indices, ordered.indptr), rows.shape)
    for given in (
        np.asfortranarray(rows),
        np.hstack([rows, rows])[:, :100],
        rows.astype(rows.dtype.newbyteorder()),
        pd.DataFrame(rows),
        sparse.csc_matrix(rows),
        sparse.coo_array((repeated[0], repeated[1:]), rows.shape),
        unsorted,
    ):
        np.testing.assert_array_equal(ld.project(given, 12, method=method, seed=5), images)
    np.testing.assert_array_equal(unsorted.indices, 99 - ordered.indices)
    np.testing.assert_array_equal(projection(rows[7]), images[7])
    np.testing.assert_array_equal(projection(rows[7:8]), images[7:8])
    assert projection(rows[:0]).shape == (0, 12)
    assert not np.array_equal(ld.project(rows, 12, method=method, seed=6), images)


@pytest.mark.parametrize("method", ["auto", "gaussian"])
def test_sparse_rows_may_have_any_number_of_columns(method):
    rows = sparse.csr_array(([3.0, 4.0], [5, 2**50], [0, 1, 2, 2]), (3, 2**60))
    images = ld.project(rows, 400, method=method)
    np.testing.assert_allclose(np.linalg.norm(images, axis=1), [3, 4, 0], rtol=0.15)
    assert not ld.project(rows[2:], 4, method=method).any()


def test_a_projection_is_saved_as_six_integers(tmp_path):
    projection = ld.Projection(100, 30, method="sparse", sparsity=5, seed=2**64 - 1)
    head = b"\x89lowdist" + struct.pack(
        "<20sIQ6Q", b"projection", 1, 92, 3, 100, 30, 2**64 - 1, 5, 0
    )
    projection.save(tmp_path / "map")
    assert (tmp_path / "map").read_bytes() == head + struct.pack("<I", zlib.crc32(head))
    for copy in (
        ld.Projection.load(tmp_path / "map"),
        ld.Projection.from_bytes(projection.to_bytes()),
        pickle.loads(pickle.dumps(projection)),
        eval(repr(projection), {"Projection": ld.Projection}),
    ):
        assert copy == projection != ld.Projection(100, 30)
        np.testing.assert_array_equal(copy(X), projection(X))
    with pytest.raises(ValueError, match=r"cut short|length|checksum"):
        ld.Projection.from_bytes(projection.to_bytes()[:-1])
    with pytest.raises(AttributeError, match="cannot change"):
        projection.seed = 1


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ld.project(X), "either dim or eps"),
        (lambda: ld.project(X, 5, eps=0.1), "either dim or eps"),
        (lambda: ld.project(X, 101), "from 1 to 100.* 101"),
        (lambda: ld.project(X, 0), "from 1 to 100.* 0"),
        (lambda: ld.project(X, 0.1), "dim must be a whole number"),
        (lambda: ld.project(X, eps=1), "eps must be above 0 and below 1"),
        (lambda: ld.project(X, eps=np.nan), "eps must be above 0 and below 1"),
        (lambda: ld.project(X, eps=0.1, confidence=99), "confidence"),
        (lambda: ld.project(X, 5, method="pca"), 'method must be .* "pca"'),
        (lambda: ld.project(X, 5, sparsity=6), "sparsity must be from 1 to dim"),
        (lambda: ld.project(X, 5, method="gaussian", sparsity=2), "for the sparse method"),
        (lambda: ld.project(X[:0], 5), "no rows"),
        (lambda: ld.project(X + 1j, 5), "complex"),
        (lambda: ld.project(np.where(X[3, 1] == X, -np.inf, X), 5), "row 3, column 1: -inf"),
        (lambda: ld.project(sparse.csr_array([[0, 1], [0, np.nan]]), 1), "row 1, column 1: NaN"),
        (lambda: ld.project(np.full((1, 99), 3e38, np.float32), 5), "row 0: .* too large"),
        (lambda: ld.project(sparse.csr_array((1, 2**21)), 5, method="hadamard"), "Use sparse"),
        (lambda: ld.Projection(99, 5)(X), "100 columns, but the projection takes 99"),
        (lambda: ld.Projection(99, eps=0.1), "eps goes with rows"),
        (lambda: RandomProjection(101).fit(X), "n_components must be from 1 to 100"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@parametrize_with_checks([RandomProjection(), RandomProjection(1, method="sparse")])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_the_estimator_is_its_projection():
    model = RandomProjection(eps=0.6, method="gaussian", random_state=3).fit(X)
    images = model.transform(X)
    np.testing.assert_array_equal(images, ld.project(X, eps=0.6, method="gaussian", seed=3))
    np.testing.assert_allclose(X @ model.components_.T, images, atol=1e-12)
    np.testing.assert_allclose(model.transform(model.inverse_transform(images)), images, atol=1e-9)
    assert len(model.get_feature_names_out()) == model.n_components_ < 100
