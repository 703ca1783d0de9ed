"""basis_pursuit against HiGHS, NumPy's FFT and the conditions for an optimum."""

import dataclasses

import lowdist as ld
import numpy as np
import pytest
from scipy import fft, sparse
from scipy.optimize import linprog, minimize


def highs(A, y):
    solution = linprog(np.ones(2 * A.shape[1]), A_eq=np.hstack([A, -A]), b_eq=y)
    assert solution.success
    return solution.fun


def spikes(rng, size, count):
    x = np.zeros(size)
    x[rng.choice(size, count, replace=False)] = rng.standard_normal(count)
    return x


def problem(kind, seed, rows=20, columns=50):
    rng = np.random.default_rng(seed)
    A = rng.standard_normal((rows, columns))
    x = spikes(rng, columns, int(rng.integers(1, rows)))
    if kind == "ties":
        A, x = rng.integers(0, 2, A.shape).astype(float), np.sign(x)
    elif kind == "repeated columns":
        A = A[:, rng.integers(0, columns // 2, columns)] * rng.choice([-1, 0, 1], columns)
    elif kind == "dependent rows":
        A = rng.integers(-1, 2, (rows, rows // 2)) @ A[: rows // 2]
    elif kind == "scaled":
        A *= 10 ** rng.uniform(-2, 2, columns) * 10 ** rng.uniform(-2, 2, (rows, 1))
    elif kind == "tall":
        A, x = A[:, : rows // 2], rng.standard_normal(rows // 2)
    elif kind == "coherent":
        A = np.exp(-0.5 * (np.linspace(0, rows, columns) - np.arange(rows)[:, None]) ** 2)
    return A, A @ x


KINDS = ["gaussian", "ties", "repeated columns", "dependent rows", "scaled", "tall", "coherent"]


@pytest.mark.parametrize("kind", KINDS)
def test_the_optimum_is_that_of_highs(kind):
    for seed, shape in enumerate([(20, 50)] * 8 + [(110, 160)]):
        A, y = problem(kind, seed, *shape)
        result = ld.basis_pursuit(A, y)
        assert result.cost == pytest.approx(highs(A, y), rel=1e-6), seed
        assert result.exact, seed
        np.testing.assert_allclose(A @ result.x, y, atol=1e-9 * np.linalg.norm(y))
        assert ld.verify(result, A, y)


@pytest.mark.parametrize("kind", KINDS)
def test_with_noise_the_dual_proves_the_optimum(kind):
    for seed, shape in enumerate([(20, 50)] * 6 + [(110, 160)] * 2):
        A, y = problem(kind, seed, *shape)
        noise = np.linalg.norm(y) * (0.1, 1e-3)[seed % 2]
        result = ld.basis_pursuit(A, y, noise=noise)
        assert np.linalg.norm(A @ result.x - y) <= noise * (1 + 1e-9)
        assert np.abs(A.T @ result.dual).max() <= 1
        bound = y @ result.dual - noise * np.linalg.norm(result.dual)
        assert np.abs(result.x).sum() == pytest.approx(bound, rel=1e-9), seed
        assert ld.verify(result, A, y)


@pytest.mark.parametrize("shape", [(8192,), (37 * 37,), (1155,), (10007,), (41, 64), (37, 43)])
def test_the_fft_errs_by_a_hundredth_of_what_the_bound_allows(shape):
    size = int(np.prod(shape))
    A = ld.PartialFourier(shape, np.arange(size))
    noise = np.random.default_rng(0).standard_normal((size, 2)) @ [1, 1j]
    for y in (noise, np.ones(size, complex), np.exp(1j * np.pi * np.arange(size) ** 2 / size)):
        precise = fft.ifftn(y.reshape(shape).astype(np.clongdouble), norm="ortho").real
        allowed = 256 * np.log2(2 * size) * 2**-53 * np.linalg.norm(y)
        assert np.linalg.norm(A.back_project(y) - precise.ravel()) < allowed / 100


def test_with_noise_the_optimum_is_that_of_slsqp():
    A, y = problem("gaussian", 0, 6, 12)
    both = np.hstack([A, -A])
    fits = {"type": "ineq", "fun": lambda z: 0.25 - np.sum((both @ z - y) ** 2)}
    found = minimize(np.sum, np.ones(24), bounds=[(0, None)] * 24, constraints=fits, tol=1e-10)
    assert ld.basis_pursuit(A, y, noise=0.5).cost == pytest.approx(found.fun, rel=1e-6)


@pytest.mark.parametrize("form", [np.asfortranarray, sparse.csr_array, lambda A: A.astype("f4")])
def test_other_layouts(form):
    A, y = problem("ties", 0)
    assert ld.basis_pursuit(form(A), y).cost == pytest.approx(highs(A, y))


@pytest.mark.parametrize(("a", "b"), [(1e150, 1), (1e-200, 1e-200), (1, 1e250)])
def test_any_scale(a, b):
    A, y = problem("gaussian", 0)
    result = ld.basis_pursuit(a * A, b * y)
    assert result.cost * a / b == pytest.approx(highs(A, y))
    assert result.exact
    assert ld.verify(result, a * A, b * y)


@pytest.mark.parametrize("options", [{"max_iterations": 1}, {"max_iterations": 170}])
def test_an_early_answer_fits_and_brackets_the_optimum(options):
    A, _ = problem("gaussian", 0, 110, 160)
    y = np.arange(110.0)
    result = ld.basis_pursuit(A, y, **options)
    assert result.lower_bound < highs(A, y) < result.cost
    assert not result.exact
    assert ld.verify(result, A, y)


def test_zero_is_the_answer_within_the_noise():
    for y, noise in (([0, 0], 0), ([3, 4], 5)):
        result = ld.basis_pursuit(np.ones((2, 3)), y, noise=noise)
        assert (result.cost, result.ratio, result.exact) == (0, 1, True)
        assert ld.verify(result, np.ones((2, 3)), y)


SHAPES = [1, 2, 7, 30, 64, 101, 8192, 8198, (1, 6), (6, 1), (5, 9), (12, 8), (43, 47), (96, 128)]


@pytest.mark.parametrize("basis", ["identity", "haar"])
@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_the_operator_is_numpys_transform(shape, basis):
    rng = np.random.default_rng(0)
    signal = rng.standard_normal(shape)
    rows = np.r_[np.arange(signal.size), rng.integers(0, signal.size, 5)]
    A = ld.PartialFourier(shape, rows, basis=basis)
    x = A.unknowns(signal)
    assert np.linalg.norm(x) == pytest.approx(np.linalg.norm(signal))
    np.testing.assert_allclose(A.signal(x), signal, atol=1e-13)
    np.testing.assert_allclose(A @ x, np.fft.fftn(signal, norm="ortho").ravel()[rows], atol=1e-13)
    y = rng.standard_normal(len(rows)) + 1j * rng.standard_normal(len(rows))
    assert A.back_project(y) @ x == pytest.approx(np.vdot(y, A @ x).real)


def test_haar_coefficients():
    A = ld.PartialFourier(4, [0], basis="haar")
    np.testing.assert_allclose(A.unknowns([3, 1, 1, 1]), [3, 1, np.sqrt(2), 0], atol=1e-15)


@pytest.mark.parametrize("shape", [61, (8, 10)])
def test_fourier_optimum_is_that_of_highs(shape):
    rng = np.random.default_rng(0)
    size = np.prod(shape)
    A = ld.PartialFourier(shape, rng.integers(0, size, 16), basis="haar")
    matrix = np.column_stack([(A @ unit).view(float) for unit in np.eye(size)])
    for count in (3, 30):
        y = A @ spikes(rng, size, count)
        result = ld.basis_pursuit(A, y)
        assert result.cost == pytest.approx(highs(matrix, y.view(float)))
        assert result.exact
        assert ld.verify(result, A, y, brute=True)


def test_a_long_sparse_signal_is_recovered_in_few_iterations():
    rng = np.random.default_rng(0)
    A = ld.PartialFourier(16384, rng.random(16384) < 0.13)
    x = spikes(rng, 16384, 400)
    result = ld.basis_pursuit(A, A @ x, threads=1)
    np.testing.assert_allclose(result.x, x, atol=1e-8)
    assert result.exact
    assert result.iterations < 150
    assert np.count_nonzero(result.x) == 400
    np.testing.assert_array_equal(ld.basis_pursuit(A, A @ x, threads=3).x, result.x)

    error = 1e-3 * rng.standard_normal(2 * A.shape[0]).view(complex)
    noisy = ld.basis_pursuit(A, A @ x + error, noise=np.linalg.norm(error))
    assert noisy.exact
    assert np.linalg.norm(noisy.x - x) < 0.02 * np.linalg.norm(x)
    assert ld.verify(noisy, A, A @ x + error)
    with pytest.raises(ValueError, match="no x brings A @ x within noise = 0 of y"):
        ld.basis_pursuit(A, A @ x + error)


@pytest.mark.parametrize(
    ("field", "change", "message"),
    [
        ("x", lambda x: x * 1.000001, "from y"),
        ("x", lambda x: x[1:], "x has 49 values"),
        ("dual", lambda dual: dual * 1.000001, "beyond 1"),
        ("dual", lambda dual: dual * 0.999999, "proves only"),
        ("cost", lambda cost: cost * 0.999999, "cost is"),
        ("residual", lambda residual: 1.0, "residual is"),
        ("noise", lambda noise: 1.0, "proves only"),
        ("ratio", lambda ratio: 0.5, "ratio is"),
    ],
)
def test_verify_finds_a_false_claim(field, change, message):
    A, y = problem("gaussian", 0)
    result = ld.basis_pursuit(A, y)
    with pytest.raises(ValueError, match=message):
        ld.verify(dataclasses.replace(result, **{field: change(getattr(result, field))}), A, y)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ld.basis_pursuit([[1, 1], [1, 1]], [0, 2]), "leaves 1.41421"),
        (lambda: ld.basis_pursuit([[1, 1], [1, 1]], [0, 2], noise=1), "leaves 1.41421"),
        (lambda: ld.basis_pursuit([[0, 0]], [3]), "leaves 3"),
        (lambda: ld.basis_pursuit([[1, np.inf]], [1]), "A, row 0, column 1: inf"),
        (lambda: ld.basis_pursuit([[1, 1]], [np.nan]), "y, row 0"),
        (lambda: ld.basis_pursuit([[1, 1]], [1, 2]), "y has 2 values, but A has 1 rows"),
        (lambda: ld.basis_pursuit([[1, 1]], [1], noise=-1), "noise must be"),
        (lambda: ld.basis_pursuit([[1, 1]], [1], max_iterations=0), "max_iterations must"),
        (lambda: ld.basis_pursuit(ld.PartialFourier(8, [1]), [1, 2]), "y has 2 complex values"),
        (lambda: ld.PartialFourier(8, [1, 8]), "frequencies, row 1: 8 is not from 0 to 7"),
        (lambda: ld.PartialFourier(8, []), "there are 0 frequencies"),
        (lambda: ld.PartialFourier((2**20, 2**20), [0]), "needs from 1 to 16777216"),
        (lambda: ld.PartialFourier(8, [1]) @ np.ones(7), "x has 7 values, but it needs 8"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
