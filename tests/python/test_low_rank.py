"""low_rank against LAPACK's full decomposition, and sketch_product against the exact product."""

import dataclasses

import lowdist as ld
import numpy as np
import pytest
from scipy import sparse


def with_spectrum(rows, values, seed=0):
    rng = np.random.default_rng(seed)
    left = np.linalg.qr(rng.standard_normal((rows, len(values))))[0]
    return left * values @ np.linalg.qr(rng.standard_normal((len(values), len(values))))[0]


def awkward_matrices():
    rng = np.random.default_rng(1)
    noise = rng.standard_normal((300, 130))
    places = np.arange(1.0, 131)
    few_rows = np.zeros((300, 130))
    few_rows[:3] = noise[:3]
    return {
        "power law": with_spectrum(300, 1 / places),
        "flat": noise,
        "steep": with_spectrum(300, 10 ** -(1.3 * places)),
        "rank 4": noise[:, :4] @ noise[:4],
        "three rows": few_rows,
        "zeros": 0 * noise,
        "ones": 0 * noise + 1,
        "tied": np.eye(300, 130),
        "offset": 1e6 + noise / places,
        "heavy tails": rng.standard_cauchy((300, 130)),
        "huge": 1e250 * noise / places,
        "tiny": 1e-250 * noise / places,
        "float32": (noise / places).astype(np.float32),
        "wide": np.ascontiguousarray((noise / places).T),
        "by columns": np.asfortranarray(noise / places),
        "strided": (noise / places)[::2, :-3],
    }


MATRICES = awkward_matrices()


def check(result, A, k, slack, center=False):
    dense = np.asarray(A.toarray() if sparse.issparse(A) else A, float)
    unit = np.abs(dense).max() or 1.0
    rounding = 1e-13 * np.linalg.norm(dense / unit)
    if center:
        np.testing.assert_allclose(result.mean, dense.mean(axis=0), rtol=0, atol=1e-13 * unit)
        dense = dense - result.mean
    least = np.linalg.norm(np.linalg.svd(dense / unit, compute_uv=False)[k:])
    error = np.linalg.norm((dense - result.U * result.s @ result.Vt) / unit)
    assert result.cost / unit == pytest.approx(error, rel=1e-9, abs=rounding)
    assert result.lower_bound / unit <= least <= error + rounding
    assert error <= (1 + slack) * least + rounding
    np.testing.assert_allclose(result.U.T @ result.U, np.eye(k), atol=1e-10)
    np.testing.assert_allclose(result.Vt @ result.Vt.T, np.eye(k), atol=1e-10)
    assert ld.verify(result, A)


@pytest.mark.parametrize("method", ["gram", "krylov", "subspace"])
@pytest.mark.parametrize("name", MATRICES)
def test_the_error_is_true_and_near_the_least(name, method):
    check(ld.low_rank(MATRICES[name], 8, method=method), MATRICES[name], 8, 2e-4)


@pytest.mark.parametrize("name", ["offset", "wide", "by columns", "ones", "float32"])
def test_centring_gives_principal_components(name):
    A = MATRICES[name]
    check(ld.low_rank(A, 5, center=True, method="krylov"), A, 5, 2e-4, center=True)


@pytest.mark.parametrize("center", [False, True])
@pytest.mark.parametrize("method", ["gram", "krylov", "subspace"])
@pytest.mark.parametrize("shape", [(300, 130), (130, 300)])
def test_sparse_input(shape, method, center):
    A = sparse.random(*shape, 0.05, "csc", random_state=0)
    check(ld.low_rank(A, 6, center=center, method=method), A, 6, 2e-4, center)


@pytest.mark.parametrize("method", ["gram", "krylov"])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("far", [(slice(None), 0), (0, slice(None))], ids=["column", "row"])
def test_centring_loses_no_digit_to_far_values(far, form, method):
    A = sparse.random(900, 130, 0.05, random_state=0).toarray()
    A[far] += 1e14 if far[1] == 0 else 1e3
    result = ld.low_rank(form(A), 5, center=True, method=method)
    error = np.linalg.norm(A - result.mean - result.U * result.s @ result.Vt)
    assert result.cost == pytest.approx(error, rel=1e-10)
    assert result.norm == pytest.approx(np.linalg.norm(A - result.mean), rel=1e-12)


def test_long_rows_give_a_true_error_at_any_thread_count():
    A = np.random.default_rng(0).standard_normal((2500, 1100), np.float32)
    A /= np.arange(1100, 0, -1)
    one, three = (ld.low_rank(A, 3, threads=threads) for threads in (1, 3))
    assert one.cost == pytest.approx(np.linalg.norm(A - one.U * one.s @ one.Vt), rel=1e-10)
    np.testing.assert_array_equal(one.U, three.U)


def test_a_large_sparse_matrix_is_never_filled():
    values = 1 / np.arange(1.0, 20_001)
    A = sparse.diags(values)
    result = ld.low_rank(A, 3)
    assert result.cost == pytest.approx(np.linalg.norm(values[3:]), rel=1e-4)
    assert ld.verify(result, A)
    with pytest.raises(ValueError, match="cost is"):
        ld.verify(dataclasses.replace(result, cost=0.999 * result.cost), A)
    with pytest.raises(ValueError, match="Gram matrix of 20000 rows"):
        ld.low_rank(A, 3, eps=0)


@pytest.mark.parametrize("shape", [(1, 1), (1, 7), (7, 1), (9, 9), (40, 25)])
def test_every_rank_of_a_small_matrix_is_exact(shape):
    A = np.random.default_rng(0).integers(-9, 10, shape)
    for k in range(1, min(shape) + 1):
        result = ld.low_rank(A, k)
        check(result, A, k, 1e-12)
        assert result.exact


@pytest.mark.parametrize("method", ["auto", "krylov"])
def test_eps_zero_is_proved(method):
    result = ld.low_rank(MATRICES["flat"], 8, eps=0, method=method)
    check(result, MATRICES["flat"], 8, 1e-8)
    assert result.exact


@pytest.mark.parametrize(("spikes", "noise"), [(10, 1.0), (20, 0.3), (20, 0.001)])
def test_a_strong_signal_does_not_stop_the_search_early(spikes, noise):
    rng = np.random.default_rng(0)
    signal = rng.standard_normal((6200, spikes)) @ rng.standard_normal((spikes, 200))
    A = signal / 5 + noise * rng.standard_normal(signal.shape)
    least = np.sqrt(np.linalg.eigvalsh(A.T @ A)[:-20].sum())
    assert ld.low_rank(A, 20, method="krylov").cost == pytest.approx(least, rel=1e-4)


def test_rows_alone_in_their_columns_are_found_from_a_sampled_start():
    A = np.zeros((8000, 128))
    A[:, :100] = np.random.default_rng(0).standard_normal((8000, 100)) / np.arange(1, 101)
    A[:10] = 40 * np.eye(128)[-10:]
    for seed in range(3):
        check(ld.low_rank(A, 14, method="krylov", seed=seed), A, 14, 2e-4)
    one, three = (ld.low_rank(A, 14, method="krylov", threads=count) for count in (1, 3))
    np.testing.assert_array_equal(one.U, three.U)


@pytest.mark.parametrize(
    ("field", "change", "message"),
    [
        ("cost", lambda cost: cost * 1.000001, "cost is"),
        ("norm", lambda norm: norm * 2, "norm is"),
        ("s", lambda s: s * 1.01, "cost is"),
        ("s", lambda s: s[::-1].copy(), "out of order"),
        ("U", lambda U: U * 1.001, "columns of U"),
        ("Vt", lambda Vt: Vt[:, 1:].copy(), "shapes"),
        ("mean", lambda mean: np.ones(130), "mean is 1 in column 0"),
        ("ratio", lambda ratio: 1.0, "ratio is"),
        ("exact", lambda exact: True, "exact is claimed"),
    ],
)
def test_verify_finds_a_false_claim(field, change, message):
    result = ld.low_rank(MATRICES["flat"], 8, method="krylov")
    with pytest.raises(ValueError, match=message):
        ld.verify(
            dataclasses.replace(result, **{field: change(getattr(result, field))}), MATRICES["flat"]
        )


@pytest.mark.parametrize("A", [MATRICES["flat"], MATRICES["flat"].T])
def test_verify_finds_a_false_bound(A):
    rough = ld.low_rank(A, 8, eps=1, method="subspace")
    with pytest.raises(ValueError, match="the least error is"):
        ld.verify(dataclasses.replace(rough, lower_bound=rough.cost, ratio=1.0), A)


def test_bad_input_is_named():
    A = np.ones((4, 6))
    for k in (0, -1, 5):
        with pytest.raises(
            ValueError, match=f"k must be from 1 to 4, since A is 4 x 6, but it is {k}"
        ):
            ld.low_rank(A, k)
    with pytest.raises(ValueError, match="eps must be"):
        ld.low_rank(A, 1, eps=np.nan)
    with pytest.raises(ValueError, match='but it is "svd"'):
        ld.low_rank(A, 1, method="svd")
    with pytest.raises(ValueError, match=r"For A @ B, pass A\.T"):
        ld.sketch_product(A, A.T, 0.1)
    A[3, 1] = np.nan
    for given in (A, np.asfortranarray(A), sparse.csr_array(A)):
        with pytest.raises(ValueError, match="A, row 3, column 1: NaN"):
            ld.low_rank(given, 1, center=True)
        with pytest.raises(ValueError, match="B, row 3, column 1: NaN"):
            ld.sketch_product(np.ones(4), given, 0.1)


def factors():
    rng = np.random.default_rng(0)
    A = rng.standard_normal((1500, 50)) * rng.lognormal(size=(1500, 1))
    return A, (A[:, :45] + rng.standard_normal((1500, 45))) * (rng.random((1500, 45)) < 0.5)


def test_the_product_is_unbiased_within_eps_and_knows_its_error():
    A, B = factors()
    runs = [ld.sketch_product(A, B, 0.2, return_error=True, seed=seed) for seed in range(200)]
    products, estimates = map(np.array, zip(*runs, strict=True))
    errors = np.linalg.norm(products - A.T @ B, axis=(1, 2))
    assert errors.min() > 0
    assert errors.max() < 0.2 * np.linalg.norm(A) * np.linalg.norm(B)
    assert np.linalg.norm(products.mean(axis=0) - A.T @ B) < 1.5 * errors.mean() / np.sqrt(200)
    np.testing.assert_allclose(estimates, errors, rtol=0.4)


@pytest.mark.parametrize("form", [np.asfortranarray, sparse.csr_array])
def test_the_product_does_not_depend_on_the_layout(form):
    A, B = factors()
    product, error = ld.sketch_product(A, B, 0.2, return_error=True)
    for pair in ((form(A), B), (A, form(B)), (form(1e150 * A), form(1e-150 * B))):
        same, same_error = ld.sketch_product(*pair, 0.2, return_error=True)
        np.testing.assert_allclose(same, product, rtol=1e-9)
        assert same_error == pytest.approx(error)


def test_the_product_is_exact_when_sampling_saves_nothing():
    A, B = factors()
    for eps in (0, 0.01):
        product, error = ld.sketch_product(A, B, eps, return_error=True)
        np.testing.assert_allclose(product, A.T @ B, rtol=1e-9)
        assert error == 0
    assert not ld.sketch_product(0 * A, B, 0.5).any()


@pytest.mark.parametrize("form", [np.asarray, np.float32, np.asfortranarray, sparse.csr_array])
def test_a_small_product_is_exact(form):
    A, B = (np.round(8 * each[:, :7]) for each in factors())
    first = form(A)
    assert (ld.sketch_product(first, form(B), 0.9) == A.T @ B).all()
    assert (ld.sketch_product(first, first, 0.9) == A.T @ A).all()
