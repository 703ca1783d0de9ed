"""Compressed sensing: the vector of least l1 norm that fits some linear measurements."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lowdist import _core
from lowdist._arrays import Floats, Integers, as_row_numbers
from lowdist._matrix import Matrix, as_matrix, as_target
from lowdist._result import PairResult
from lowdist._run import DEFAULT_MEMORY, Progress, RunOptions, as_integer, as_real, run_options


class Fourier(NamedTuple):
    """A `PartialFourier` as the core reads it."""

    height: int
    width: int
    frequencies: Integers
    haar: bool


class PartialFourier:
    """Some entries of `numpy.fft.fftn(signal, norm="ortho")` for a real signal, as a matrix.

    `shape` is the signal's length, or an image's height and width. `frequencies` are positions in
    the flattened transform, or a mask of that shape. With `basis="haar"` the unknowns are the
    signal's Haar wavelet coefficients, and otherwise its values.

    >>> PartialFourier(4, [0, 2]) @ [1, 0, 1, 0]
    array([1.+0.j, 1.+0.j])
    """

    def __init__(
        self, shape: int | tuple[int, ...], frequencies: ArrayLike, *, basis: str = "identity"
    ) -> None:
        sides = tuple(shape) if isinstance(shape, tuple | list) else (shape,)
        if len(sides) not in (1, 2):
            raise ValueError(f"shape must be a length, or a height and a width, but it is {shape}")
        if basis not in ("identity", "haar"):
            raise ValueError(f'basis must be "identity" or "haar", but it is {basis!r}')
        self.signal_shape = tuple(as_integer(side, "shape", 1) for side in sides)
        height, width = (1, *self.signal_shape)[-2:]
        given = np.asarray(frequencies)
        if given.dtype.kind == "b" and given.shape == self.signal_shape:
            given = given.ravel()
        self.frequencies = as_row_numbers(given, "frequencies", height * width)
        self.shape = len(self.frequencies), height * width
        self._fourier = Fourier(height, width, self.frequencies, basis == "haar")
        _core.check_fourier(self._fourier)

    def __matmul__(self, x: ArrayLike) -> NDArray[np.complex128]:
        return _core.fourier_measure(self._fourier, as_target(x, "x")).view(np.complex128)

    def back_project(self, y: ArrayLike) -> Floats:
        """Return the real part of the conjugate transpose times `y`."""
        return _core.fourier_back_project(self._fourier, _as_pairs(y, "y"))

    def signal(self, x: ArrayLike) -> Floats:
        """Return the signal or image that the unknowns `x` stand for."""
        return _core.fourier_signal(self._fourier, as_target(x, "x")).reshape(self.signal_shape)

    def unknowns(self, signal: ArrayLike) -> Floats:
        """Return the unknowns that stand for a signal or an image."""
        if np.shape(signal) != self.signal_shape:
            raise ValueError(f"signal has shape {np.shape(signal)}, but A's is {self.signal_shape}")
        return _core.fourier_unknowns(self._fourier, as_target(np.ravel(signal), "signal"))


def _as_pairs(values: Any, name: str) -> Floats:
    """Each complex value as its real part and then its imaginary part."""
    parts = as_target(np.real(values), name), as_target(np.imag(values), name)
    return np.column_stack(parts).ravel()


def _as_problem(A: Any, y: Any) -> tuple[Matrix | Fourier, Floats]:
    if isinstance(A, PartialFourier):
        return A._fourier, _as_pairs(y, "y")
    return as_matrix(A), as_target(y, "y")


@dataclass(eq=False, repr=False)
class BasisPursuit(PairResult):
    """A vector that fits, with its certificate. `lowdist.verify(result, A, y)` re-checks it."""

    x: Floats
    dual: NDArray[Any]
    """The witness, with a value for each of `y`'s. No entry of `A.T @ dual` passes 1 in size."""
    cost: float
    """The l1 norm of `x`."""
    lower_bound: float
    """`y @ dual - noise * norm(dual)`, less rounding. No vector that fits has a smaller l1 norm."""
    ratio: float
    """The cost over the bound, or 1 if both are 0."""
    exact: bool
    """Whether the ratio is at most 1 + 1e-9."""
    noise: float
    residual: float
    """The Euclidean norm of `A @ x - y`."""
    iterations: int

    def __repr__(self) -> str:
        quality = (
            "the least that fits"
            if self.exact
            else f"and none that fits is below {self.lower_bound:.6g} (ratio {self.ratio:.6g})"
        )
        return (
            f"A vector with {np.count_nonzero(self.x):,} of {len(self.x):,} entries nonzero and "
            f"l1 norm {self.cost:.6g}, {quality}."
        )

    def _verify(self, X: Any, Y: Any, brute: bool, run: RunOptions) -> None:
        as_values = _as_pairs if isinstance(X, PartialFourier) else as_target
        _core.verify_pursuit(self, as_values(self.dual, "dual"), *_as_problem(X, Y), brute, run)


def basis_pursuit(
    A: Any,
    y: ArrayLike,
    *,
    noise: float = 0.0,
    eps: float = 0.0,
    max_iterations: int | None = None,
    seed: int = 0,
    threads: int | None = None,
    memory: int = DEFAULT_MEMORY,
    progress: Progress | None = None,
) -> BasisPursuit:
    """Return the real `x` of least l1 norm with `norm(A @ x - y) <= noise`, and a dual bound.

    `A` is a real matrix, dense or sparse, or a `PartialFourier`, whose `y` is complex. The search
    stops once the cost is within `1 + eps` of the bound, after `max_iterations`, or when a large
    problem stalls. The answer fits in every case. The other arguments are those of `spanning_tree`.

    >>> basis_pursuit([[1, 0, 1], [0, 1, 1]], [2, 2])
    A vector with 1 of 3 entries nonzero and l1 norm 2, the least that fits.
    """
    run = run_options("auto", seed, threads, memory, progress)
    limit = 2**62 if max_iterations is None else as_integer(max_iterations, "max_iterations")
    options = as_real(noise, "noise"), as_real(eps, "eps"), limit
    sensing, values = _as_problem(A, y)
    result = BasisPursuit(**_core.basis_pursuit(sensing, values, *options, run))
    if isinstance(A, PartialFourier):
        result.dual = result.dual.view(np.complex128)
    return result
