"""Truncated singular value decompositions, and products from a sample of rows."""

from dataclasses import dataclass
from typing import Any

from lowdist import _core
from lowdist._arrays import Floats
from lowdist._matrix import as_matrix
from lowdist._result import Result
from lowdist._run import (
    DEFAULT_MEMORY,
    Progress,
    RunOptions,
    as_integer,
    as_name,
    as_real,
    run_options,
)


@dataclass(eq=False, repr=False)
class LowRank(Result):
    """The approximation `U * s @ Vt`, plus any `mean`. `lowdist.verify` re-checks it."""

    U: Floats
    """Orthonormal columns, one for each of the k terms."""
    s: Floats
    """The singular values, in descending order."""
    Vt: Floats
    """Orthonormal rows. The largest entry of each is positive."""
    mean: Floats | None
    """The column means, with `center=True`."""
    norm: float
    """The Frobenius norm of the matrix, less `mean`."""
    cost: float
    """The Frobenius norm of what the approximation leaves."""
    lower_bound: float
    """No k terms leave less. It is 0 if no Gram matrix was formed."""
    ratio: float
    """The cost over the bound, or 1 if the cost is at most 1e-12 of `norm`."""
    exact: bool
    """Whether the ratio is at most 1 + 1e-6."""
    method: str
    """The method that finished: "gram", "krylov" or "subspace"."""

    def __repr__(self) -> str:
        share = f" ({100 * self.cost / self.norm:.3g}% of its norm)" if self.norm else ""
        quality = ""
        if self.exact:
            quality = ", the least possible"
        elif self.lower_bound:
            quality = f", and none is below {self.lower_bound:.6g} (ratio {self.ratio:.6g})"
        return (
            f"Rank {len(self.s)} of a {len(self.U):,} x {self.Vt.shape[1]:,} matrix "
            f"with error {self.cost:.6g}{share}{quality}."
        )

    def _verify(self, X: Any, brute: bool, run: RunOptions) -> None:
        _core.verify_low_rank(self, as_matrix(X), brute, run)


def low_rank(
    A: Any,
    k: int,
    *,
    eps: float = 1e-4,
    center: bool = False,
    method: str = "auto",
    seed: int = 0,
    threads: int | None = None,
    memory: int = DEFAULT_MEMORY,
    progress: Progress | None = None,
) -> LowRank:
    """Return the `k` leading singular values and vectors of `A`, and the error that they leave.

    `A` is dense in either layout, or sparse. `center=True` takes off the column means without
    copying or filling it, which gives principal components.

    The iteration stops when the error is estimated to be within `1 + eps` of the least. `eps=0`
    finds the least, and proves it by a lower bound. `method` is "auto", "gram", "krylov" or
    "subspace". The other arguments are those of `spanning_tree`.

    >>> low_rank([[4, 0], [0, 3], [0, 0]], 1)
    Rank 1 of a 3 x 2 matrix with error 3 (60% of its norm), the least possible.
    """
    run = run_options("auto", seed, threads, memory, progress)
    options = as_real(eps, "eps"), bool(center), as_name(method, "method")
    return LowRank(**_core.low_rank(as_matrix(A), as_integer(k, "k"), *options, run))


def sketch_product(
    A: Any,
    B: Any,
    eps: float,
    *,
    confidence: float = 0.99,
    return_error: bool = False,
    seed: int = 0,
    threads: int | None = None,
    memory: int = DEFAULT_MEMORY,
    progress: Progress | None = None,
) -> Floats | tuple[Floats, float]:
    """Estimate `A.T @ B` from a sample of their rows, without bias.

    With probability `confidence`, the error is at most `eps * norm(A) * norm(B)`, all in the
    Frobenius norm. If that takes as many draws as there are rows, the product is exact.
    `return_error=True` also returns an estimate of the actual error, at the price of another pass.

    >>> sketch_product([[1], [2]], [[3], [4]], 0.1)
    array([[11.]])
    """
    run = run_options("auto", seed, threads, memory, progress)
    options = as_real(eps, "eps"), as_real(confidence, "confidence"), bool(return_error)
    product, error = _core.sketch_product(as_matrix(A), as_matrix(B, "B"), *options, run)
    return (product, error) if return_error else product
