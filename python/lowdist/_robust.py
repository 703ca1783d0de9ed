"""Linear models under quantile, lp and Huber loss."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lowdist import _core
from lowdist._arrays import Floats, Integers
from lowdist._matrix import as_matrix, as_target
from lowdist._result import PairResult, counted
from lowdist._run import (
    DEFAULT_MEMORY,
    Progress,
    RunOptions,
    as_integer,
    as_name,
    as_real,
    run_options,
)

_POWERS = {"l1": 1.0, "absolute": 1.0, "l2": 2.0}


@dataclass(eq=False, repr=False)
class RobustFit(PairResult):
    """Coefficients with their certificate. `lowdist.verify(fit, A, b)` re-checks it."""

    x: Floats
    """A coefficient for each column of A."""
    intercept: float | None
    """The constant term, if one was asked for."""
    residuals: Floats
    """b less the fitted values."""
    cost: float
    """The summed loss, or with `orlicz` its norm."""
    lower_bound: float
    """No coefficients cost less. It is 0 unless the `collinear` columns are proved exactly so."""
    independent_bound: float
    """No coefficients that are 0 in the `collinear` columns cost less."""
    ratio: float
    """The cost over the bound, or 1 if the fit is exact."""
    exact: bool
    """Whether the bound meets the cost, to 1e-10 and the rounding of the coefficients."""
    loss: str
    """One of "quantile", "lp" and "huber"."""
    parameter: float
    """The loss's q, p or threshold."""
    orlicz: bool
    iterations: int
    dual: Floats
    """The witness of the bound: a value for each row, with `A.T @ dual` zero."""
    basis: Integers
    """As many independent rows as the rank. An exact quantile or l1 fit passes through them."""
    collinear: Integers
    """The columns that the intercept and earlier columns explain. Their coefficients are 0."""
    null_vectors: Floats
    """For each of those, a row v with 1 in that column and `A @ v` zero. An intercept is last."""

    @property
    def rank(self) -> int:
        """The number of independent columns, with the intercept."""
        return len(self.basis)

    def __repr__(self) -> str:
        name, symbol = {
            "quantile": ("quantile", "q"),
            "lp": ("lp", "p"),
            "huber": ("Huber", "threshold"),
        }[self.loss]
        fit = (
            f"{name} fit ({symbol} = {self.parameter:.6g}) of "
            f"{counted(len(self.residuals), 'row')} at rank {self.rank}, "
            f"with {'norm' if self.orlicz else 'loss'} {self.cost:.6g}"
        )
        if self.exact:
            return f"Exact {fit}."
        if self.lower_bound < self.independent_bound:
            return (
                f"{fit[0].upper()}{fit[1:]}; no fit without the nearly collinear columns is below "
                f"{self.independent_bound:.6g}."
            )
        return f"Unfinished {fit}; no fit is below {self.lower_bound:.6g} (ratio {self.ratio:.6g})."

    def _verify(self, X: Any, Y: Any, brute: bool, run: RunOptions) -> None:
        x = np.append(self.x, () if self.intercept is None else self.intercept)
        matrix = as_matrix(X, "A", self.intercept is not None)
        flat = replace(self, x=x, null_vectors=np.ravel(self.null_vectors))
        _core.verify_robust_fit(flat, matrix, as_target(Y), run)


def _fit(
    A: Any,
    b: ArrayLike,
    loss: str,
    parameter: float | None,
    orlicz: bool,
    intercept: bool,
    max_iterations: int | None,
    run: RunOptions,
) -> RobustFit:
    limit = 2**63 if max_iterations is None else as_integer(max_iterations, "max_iterations", 1)
    matrix = as_matrix(A, "A", intercept)
    fields = _core.robust_regression(matrix, as_target(b), loss, parameter, orlicz, limit, run)
    x = fields["x"]
    fields["null_vectors"] = fields["null_vectors"].reshape(-1, len(x))
    fields["x"], fields["intercept"] = (x[:-1], float(x[-1])) if intercept else (x, None)
    return RobustFit(**fields, loss=loss, orlicz=orlicz)


def quantile_regression(
    A: Any,
    b: ArrayLike,
    q: float = 0.5,
    *,
    intercept: bool = False,
    max_iterations: int | None = None,
    seed: int = 0,
    threads: int | None = None,
    memory: int = DEFAULT_MEMORY,
    progress: Progress | None = None,
) -> RobustFit:
    """Fit the linear model that leaves a share `q` of `b` below it, exactly.

    A residual r costs q r if it is positive, and else (q - 1) r. `A` is an array, a DataFrame or a
    sparse matrix. A run that `max_iterations` stops still has true bounds. The other arguments are
    those of `spanning_tree`.

    >>> fit = quantile_regression([0, 1, 2, 3, 4], [1, 3, 5, 7, 100], intercept=True)
    >>> fit.x, fit.intercept
    (array([2.]), 1.0)
    """
    run = run_options("auto", seed, threads, memory, progress)
    return _fit(A, b, "quantile", as_real(q, "q"), False, intercept, max_iterations, run)


def robust_regression(
    A: Any,
    b: ArrayLike,
    loss: str = "huber",
    *,
    p: float | None = None,
    threshold: float | None = None,
    orlicz: bool = False,
    intercept: bool = False,
    max_iterations: int | None = None,
    seed: int = 0,
    threads: int | None = None,
    memory: int = DEFAULT_MEMORY,
    progress: Progress | None = None,
) -> RobustFit:
    """Minimise the summed loss of `b - A x`, or with `orlicz` the loss's Orlicz norm.

    Args:
        loss: "huber", or "lp" for |r| ** p. "l1" or "absolute" is p = 1, and "l2" is p = 2.
        p: For "lp", from 1 to 64.
        threshold: Where Huber's loss turns from r ** 2 / 2 to a line, in the units of `b`. By
            default, 1.345 robust standard deviations of a median regression's residuals. With
            `orlicz` it has no unit, and is 1.345 * sqrt(2 / rows) by default.
        orlicz: Minimise the least s for which the losses of r / s sum to 1, scaled so that a lone
            residual has its own size. For "lp" that is the lp norm.

    The other arguments are those of `quantile_regression`.

    >>> robust_regression([0, 1, 2, 3, 4], [1, 3, 5, 7, 100], "l1", intercept=True)
    Exact lp fit (p = 1) of 5 rows at rank 2, with loss 91.
    """
    name = as_name(loss, "loss").lower()
    if name not in ("huber", "lp", *_POWERS):
        raise ValueError(f"loss must be huber, lp, l1, absolute or l2, but it is {loss!r}")
    if (p is None) == (name == "lp"):
        raise ValueError("the loss lp needs p, and no other loss takes it")
    if threshold is not None and name != "huber":
        raise ValueError("only the loss huber takes threshold")
    given, label = (threshold, "threshold") if name == "huber" else (_POWERS.get(name, p), "p")
    parameter = None if given is None else as_real(given, label)
    run = run_options("auto", seed, threads, memory, progress)
    kind = "huber" if name == "huber" else "lp"
    return _fit(A, b, kind, parameter, bool(orlicz), intercept, max_iterations, run)


def collinear_columns(
    A: Any,
    *,
    intercept: bool = False,
    proved: bool = False,
    threads: int | None = None,
    progress: Progress | None = None,
) -> dict[int, Floats]:
    """Find the columns that the intercept and earlier columns explain to within rounding.

    Each comes with a vector v that is 1 in that column and has `A @ v` zero. An intercept is last.
    `proved` keeps only those that are proved to be exact combinations, with no rounding at all.

    >>> list(collinear_columns([[1, 0], [1, 0], [0, 1]], intercept=True))
    [1]
    """
    run = run_options("auto", 0, threads, DEFAULT_MEMORY, progress)
    columns, null_vectors, unproved = _core.collinear_columns(as_matrix(A, "A", intercept), run)
    found = zip(columns.tolist(), null_vectors, strict=True)
    return {column: null for column, null in found if not (proved and column in unproved)}
