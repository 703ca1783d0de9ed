# mypy: disable-error-code="import-not-found, import-untyped"
"""Basis pursuit against spgl1. A dataset's one column supplies the nonzero values of the signal."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from benchmarks.case import Case, Target, faster
from benchmarks.checks import Disagreement
from benchmarks.datasets import Array
from benchmarks.job import Answer, Job
from benchmarks.measure import Contender, Measurement


class Instance(NamedTuple):
    """`A` is a matrix, or the measured frequencies, each of which gives two values of `y`."""

    A: Array
    x: Array
    y: Array
    noise: float

    def error(self, found: Array) -> Answer:
        return {"error": np.array(np.linalg.norm(found - self.x) / np.linalg.norm(self.x))}


def instance(points: Array, fourier: bool, nonzeros: int, noise: float) -> Instance:
    """There is a real measurement for every four unknowns, and `nonzeros` is in thousandths."""
    rng = np.random.default_rng(1)
    size = len(points)
    x = np.where(rng.permutation(size) < size * nonzeros // 1000, points[:, 0], 0.0)
    if fourier:
        A = np.sort(1 + rng.choice(size // 2 - 1, size // 8, replace=False))
        y = np.fft.rfft(x, norm="ortho")[A].view(np.float64)
    else:
        A = rng.standard_normal((size // 4, size)) / np.sqrt(size)
        y = A @ x
    errors = rng.standard_normal(len(y))
    length = noise * float(np.linalg.norm(y))
    return Instance(A, x, y + errors * length / np.linalg.norm(errors), length)


def lowdist_pursuit(points: Array, eps: float, **options: Any) -> Job:
    import lowdist

    given = instance(points, **options)
    A, y = given.A, given.y
    sensing = (lowdist.PartialFourier(len(points), A), y.view(complex)) if A.ndim == 1 else (A, y)
    return Job(
        lambda: lowdist.basis_pursuit(*sensing, noise=given.noise, eps=eps),
        lambda result: given.error(result.x),
    )


def orthonormal_fourier(size: int, frequencies: Array) -> Any:
    """Real rows of unit length, which suit spgl1 best, through SciPy's real FFT."""
    from scipy import fft
    from scipy.sparse.linalg import LinearOperator

    def forward(x: Array) -> Any:
        return np.sqrt(2) * fft.rfft(x, norm="ortho")[frequencies].view(np.float64)

    def backward(y: Array) -> Any:
        spectrum = np.zeros(size // 2 + 1, complex)
        spectrum[frequencies] = y.view(complex) / np.sqrt(2)
        return fft.irfft(spectrum, size, norm="ortho")

    return LinearOperator((2 * len(frequencies), size), forward, backward, dtype=np.float64)


def spgl1_pursuit(points: Array, tolerance: float, **options: Any) -> Job:
    from spgl1 import spgl1

    given = instance(points, **options)
    A, scale = given.A, 1.0
    if A.ndim == 1:
        A, scale = orthonormal_fourier(len(points), A), np.sqrt(2)
    settings = {"sigma": scale * given.noise, "opt_tol": tolerance, "bp_tol": tolerance / 100}
    return Job(lambda: spgl1(A, scale * given.y, **settings), lambda found: given.error(found[0]))


def as_near(ours: Measurement, peers: list[Measurement]) -> str:
    errors = [float(run.answer["error"]) for run in (ours, *peers[:1])]
    remark = "the signal errs by " + " against ".join(f"{error:.3g}" for error in errors)
    if not errors[0] <= 1.001 * errors[-1]:
        raise Disagreement(remark)
    return remark


def recovery(
    size: int,
    variant: str,
    target: Target | None = None,
    *,
    fourier: bool = True,
    nonzeros: int = 30,
    noise: float = 0.0,
    eps: float = 1e-4,
    tolerance: float = 1e-4,
) -> Case:
    options = {"fourier": fourier, "nonzeros": nonzeros, "noise": noise}
    ours = Contender("lowdist", lowdist_pursuit, options | {"eps": eps})
    peer = Contender(
        "spgl1", spgl1_pursuit, options | {"tolerance": tolerance}, f"opt_tol={tolerance:g}"
    )
    return Case(
        "pursuit", f"gaussian-{size}x1", f"{variant} eps={eps:g}", ours, (peer,), target, as_near
    )


def cases() -> Iterator[Case]:
    yield recovery(65536, "fourier", faster(3), eps=0, tolerance=1e-8)
    yield recovery(65536, "fourier", faster(3))
    yield recovery(65536, "fourier denser", faster(3), nonzeros=55, eps=0, tolerance=1e-8)
    yield recovery(65536, "fourier noisy", faster(3), noise=0.02, eps=1e-3)
    yield recovery(65537, "fourier")
    yield recovery(8000, "matrix", fourier=False)
