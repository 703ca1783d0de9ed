"""Least squares against NumPy's `lstsq`, Cholesky of the normal equations, and SciPy's LSMR."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from benchmarks.case import Case, Target, faster, growth
from benchmarks.checks import Disagreement
from benchmarks.datasets import Array
from benchmarks.job import Answer, Job
from benchmarks.measure import Contender, Measurement

NOISE = 1e-6
ENTRIES_PER_ROW = 10
ROWS_AT_ONCE = 2000


def dense_problem(columns: int, rows: int, condition: float, rng: np.random.Generator) -> Any:
    """The singular values fall geometrically, in directions that no scaling of columns undoes."""
    mix = np.linalg.qr(rng.normal(size=(columns, columns)))[0]
    mix *= np.geomspace(1, 1 / condition, columns)[:, np.newaxis] * np.sqrt(12 / rows)
    A = np.empty((rows, columns))
    for block in np.array_split(A, max(rows // ROWS_AT_ONCE, 1)):
        np.matmul(rng.random(block.shape) - 0.5, mix, out=block)
    return A


def sparse_problem(columns: int, rows: int, condition: float, rng: np.random.Generator) -> Any:
    """Each pair of columns is turned by 45 degrees after scaling, so scaling back is no cure."""
    from scipy import sparse

    each = ENTRIES_PER_ROW // 2
    places = rng.integers(columns, size=rows * each)
    scales = rng.permutation(np.geomspace(1, 1 / condition, columns))
    values = rng.normal(size=rows * each) * scales[places] * np.sqrt(columns / (2 * rows * each))
    plain = sparse.csr_array((values, places, np.arange(rows + 1) * each), (rows, columns))
    A = plain @ sparse.kron(sparse.eye_array(columns // 2), [[1, 1], [1, -1]], "csr")
    A.sum_duplicates()
    return A


def judged(A: Any, b: Array, x: Array) -> Answer:
    """The cost, and an upper estimate of the backward error, from extended precision."""
    if hasattr(A, "tocsr"):
        return {"cost": np.array(np.linalg.norm(b - A @ x))}
    gradient, square = np.zeros(len(x), np.longdouble), np.longdouble(0)
    for first in range(0, len(b), ROWS_AT_ONCE // 20):
        block = A[first : first + ROWS_AT_ONCE // 20].astype(np.longdouble)
        residual = b[first : first + len(block)] - block.dot(x)
        gradient += residual.dot(block)
        square += residual.dot(residual)
    # Karlson and Walden's estimate, with the singular values of a sample of the rows.
    sample = A[: 4 * len(x)]
    _, values, right = np.linalg.svd(np.linalg.qr(sample, "r") * np.sqrt(len(A) / len(sample)))
    cost, length = np.sqrt(float(square)), np.linalg.norm(x)
    white = right @ gradient.astype(float) / np.hypot(values, cost / length)
    return {"cost": cost, "error": np.linalg.norm(white) / length / np.linalg.norm(values)}


def solving(
    solve: Callable[[Any, Array], Array], points: Array, columns: int, condition: float, form: str
) -> Job:
    """`points` gives the number of rows, and the noise."""
    rng = np.random.default_rng(0)
    columns = min(columns, len(points) // 20)  # For the warm-up.
    make = sparse_problem if form == "sparse" else dense_problem
    A = make(columns, len(points), condition, rng)
    b = A @ rng.normal(size=columns) / np.sqrt(columns) + NOISE * points[:, 0] / np.sqrt(
        len(points)
    )
    given = np.asfortranarray(A) if form == "by columns" else A
    return Job(lambda: solve(given, b), lambda x: judged(A, b, x))


def lowdist_fit(points: Array, **options: Any) -> Job:
    import lowdist

    return solving(lambda A, b: lowdist.least_squares(A, b).x, points, **options)


def numpy_lstsq(points: Array, **options: Any) -> Job:
    return solving(lambda A, b: np.linalg.lstsq(A, b, rcond=1e-15)[0], points, **options)


def normal_equations(points: Array, **options: Any) -> Job:
    from scipy.linalg import cho_factor, cho_solve

    def solve(A: Array, b: Array) -> Any:
        return cho_solve(cho_factor(A.T @ A, check_finite=False), b @ A, check_finite=False)

    return solving(solve, points, **options)


def scipy_lsmr(points: Array, steps: int, **options: Any) -> Job:
    from scipy.sparse.linalg import lsmr

    def solve(A: Any, b: Array) -> Any:
        return lsmr(A, b, atol=0, btol=0, conlim=0, maxiter=steps)[0]

    return solving(solve, points, **options)


def as_accurate(ours: Measurement, peers: list[Measurement]) -> str:
    key, name = ("error", "backward error") if "error" in ours.answer else ("cost", "residual")
    figures = [float(run.answer[key]) for run in (ours, *peers[:1])]
    remark = f"{name} " + " against ".join(f"{figure:.1e}" for figure in figures)
    if not figures[0] <= figures[-1]:
        raise Disagreement(remark)
    return remark


def fit(
    rows: int, columns: int, condition: float, peer: str, target: Target | None, form: str = ""
) -> Case:
    options = {"columns": columns, "condition": condition, "form": form}
    rival = {
        "lstsq": Contender("numpy", numpy_lstsq, options, "lstsq"),
        "cholesky": Contender("scipy", normal_equations, options, "Cholesky"),
        "lsmr": Contender("scipy", scipy_lsmr, options | {"steps": 1000}, "1,000 steps of lsmr"),
    }[peer]
    words = (f"columns={columns}", f"condition=1e{np.log10(condition):.0f}", form, peer)
    ours = Contender("lowdist", lowdist_fit, options)
    return Case(
        "lstsq",
        f"gaussian-{rows}x1",
        " ".join(filter(None, words)),
        ours,
        (rival,),
        target,
        as_accurate,
    )


def cases() -> Iterator[Case]:
    for shape in ((200_000, 200), (100_000, 1000)):
        yield fit(*shape, 1e2, "lstsq", faster(6))
        yield fit(*shape, 1e10, "lstsq", faster(6))
        yield fit(*shape, 1e2, "cholesky", growth(1.2))
    yield fit(1_000_000, 1000, 1e6, "lsmr", faster(10), "sparse")
    yield fit(200_000, 200, 1e10, "lstsq", None, "by columns")
    yield fit(1_000_000, 20, 1e2, "cholesky", None)
    yield fit(1_000_000, 20, 1e10, "lstsq", None)
    yield fit(1000, 10, 1e2, "lstsq", None)
