"""Least squares, with the accuracy of QR at any conditioning."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from lowdist import _core
from lowdist._arrays import Floats, Integers
from lowdist._matrix import as_matrix
from lowdist._result import PairResult, counted
from lowdist._run import DEFAULT_MEMORY, Progress, RunOptions, as_name, as_real, run_options


@dataclass(eq=False, repr=False)
class LeastSquares(PairResult):
    """A fit with its certificate. `lowdist.verify(result, A, b)` re-checks it."""

    x: Floats
    """A coefficient for each column of A, or a row of them if b is a matrix."""
    intercept: float | Floats | None
    """The constant term, if one was asked for."""
    cost: float
    """The norm of the residual, over all columns of b."""
    costs: Floats
    """The same for each column of b."""
    lower_bound: float
    """No fit costs less. It is proved, and falls to 0 at extreme conditioning, with `eps`, or
    if the dependent columns are not proved to be exactly so."""
    independent_bound: float
    """No change to the coefficients of the `independent` columns alone costs less."""
    ratio: float
    """The cost over the bound, or 1 if the fit is exact."""
    exact: bool
    """Whether the bound meets the cost, to nine digits or the rounding of a residual."""
    probable_bound: float
    """No fit costs less, with 99% confidence."""
    backward_error: float
    """Changing A's columns by about this share of their norms would make `x` the exact solution."""
    independent: Integers
    """Columns of which the others are combinations, to within rounding. The intercept is last."""
    method: str
    """What ran: "cholesky", "sketch" or "qr"."""
    passes: int
    """How often A was read after it was factored."""

    @property
    def rank(self) -> int:
        return len(self.independent)

    def __repr__(self) -> str:
        columns = len(self.x) + (self.intercept is not None)
        if self.exact:
            quality = "the least possible"
        elif self.lower_bound < self.independent_bound:
            quality = (
                "and unless it uses the near dependence of columns no fit costs less than "
                f"{self.independent_bound:.6g}"
            )
        elif self.ratio < 1.001 or not self.probable_bound:
            quality = f"and no fit costs less than {self.lower_bound:.6g}"
        else:
            quality = f"and with 99% confidence no fit costs less than {self.probable_bound:.6g}"
        return (
            f"A least-squares fit of {counted(columns, 'column')} of rank {self.rank:,}, by "
            f"{self.method}, with residual norm {self.cost:.6g}, {quality}."
        )

    def _verify(self, X: Any, Y: Any, brute: bool, run: RunOptions) -> None:
        x = np.append(self.x, () if self.intercept is None else self.intercept).astype(np.float64)
        matrix = as_matrix(X, intercept=self.intercept is not None)
        _core.verify_least_squares(self, x, matrix, as_matrix(Y, "b"), run)


def to_result(fields: dict[str, Any], flat: bool, intercept: bool) -> LeastSquares:
    x = fields.pop("x")[:, 0] if flat else fields.pop("x")
    return LeastSquares(x[:-1], x[-1], **fields) if intercept else LeastSquares(x, None, **fields)


def least_squares(
    A: Any,
    b: Any,
    eps: float = 0,
    *,
    intercept: bool = False,
    method: str = "auto",
    seed: int = 0,
    threads: int | None = None,
    memory: int = DEFAULT_MEMORY,
    progress: Progress | None = None,
) -> LeastSquares:
    """Minimise the norm of `A @ x - b`, and take the shortest `x` if several tie.

    `A` is dense, in either layout and either precision, or SciPy sparse, and is read in place. `b`
    is a vector, or a matrix with one right-hand side in each column. `intercept` fits a constant
    term too, as if `A` ended in a column of ones.

    The answer is backward stable at any conditioning. A positive `eps` solves a sketch instead, for
    a cost within 1 + `eps` of the least with 99% confidence, but rough coefficients. `method` is
    "auto", "cholesky", "sketch" or "qr"; one that proves unsafe gives way to the next.

    >>> fit = least_squares([[1, 0], [1, 1], [1, 2]], [1, 2, 6])
    >>> fit.x
    array([0.5, 2.5])
    >>> fit.rank, fit.exact
    (2, True)
    """
    run = run_options("auto", seed, threads, memory, progress)
    matrix, targets = as_matrix(A, intercept=intercept), as_matrix(b, "b")
    fields = _core.least_squares(
        matrix, targets, as_real(eps, "eps"), as_name(method, "method"), run
    )
    return to_result(fields, np.ndim(b) == 1, matrix.intercept)
