"""Subspace embeddings: maps S with few rows such that |S A x| stays near |A x| for every x."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from lowdist import _core
from lowdist._arrays import Floats, Integers
from lowdist._matrix import as_matrix
from lowdist._result import counted
from lowdist._run import DEFAULT_MEMORY, Progress, as_integer, as_name, as_real, run_options


@dataclass(frozen=True)
class SubspaceEmbedding:
    """A random map to `rows` rows that does not depend on the data. `S @ A` applies it.

    "sparse", "countsketch", "gaussian" and "hadamard" keep Euclidean norms; `embedding_rows` says
    how many rows they need. "cauchy" and "exponential" keep l1 norms, roughly. `sparsity` is the
    number of rows to which the sparse map adds each row of `A`, by default 8.

    >>> (SubspaceEmbedding(50) @ np.ones((1000, 3))).shape
    (50, 3)
    """

    rows: int
    method: str = "sparse"
    _: KW_ONLY
    sparsity: int | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        self._map()

    def _map(self) -> _core.SubspaceEmbedding:
        return _core.SubspaceEmbedding(
            as_integer(self.rows, "rows"),
            as_name(self.method, "method"),
            as_integer(self.seed, "seed", 0, 2**64 - 1),
            None if self.sparsity is None else as_integer(self.sparsity, "sparsity"),
        )

    def apply(
        self,
        A: Any,
        *,
        first_row: int = 0,
        threads: int | None = None,
        progress: Progress | None = None,
    ) -> Floats:
        """Return the sketch of a vector, or of a dense or sparse matrix.

        If `A` is the part of a taller matrix from `first_row` on, the parts' sketches add up to
        that of the whole, with any method but "hadamard".
        """
        run = run_options("auto", 0, threads, DEFAULT_MEMORY, progress)
        values = self._map().apply(as_matrix(A), as_integer(first_row, "first_row", 0), run)
        return values if np.ndim(A) == 1 else values.reshape(-1, self.rows).T

    def __matmul__(self, A: Any) -> Floats:
        return self.apply(A)


def embedding_rows(columns: int, eps: float, confidence: float = 0.99) -> int:
    """Return the rows with which a Gaussian map keeps every `|A @ x|` within 1 +- `eps`.

    >>> embedding_rows(20, 0.25)
    956
    """
    return _core.embedding_rows(
        as_integer(columns, "columns"), as_real(eps, "eps"), as_real(confidence, "confidence")
    )


def leverage_scores(
    A: Any,
    *,
    exact: bool = True,
    seed: int = 0,
    threads: int | None = None,
    memory: int = DEFAULT_MEMORY,
    progress: Progress | None = None,
) -> Floats:
    """Return each row's largest share of `|A @ x|**2` over all `x`: the hat matrix's diagonal.

    They sum to the rank. With `exact=False` and a rank above 64, a random projection estimates them
    to about 20% each.

    >>> leverage_scores([[1, 0], [1, 0], [0, 5]])
    array([0.5, 0.5, 1. ])
    """
    run = run_options("auto", seed, threads, memory, progress)
    return _core.leverage_scores(as_matrix(A), bool(exact), run)


def lewis_weights(
    A: Any,
    p: float = 1,
    *,
    seed: int = 0,
    threads: int | None = None,
    memory: int = DEFAULT_MEMORY,
    progress: Progress | None = None,
) -> Floats:
    """Return the counterpart of leverage for the lp norm, for `p` from 1 to 3.5, to about 0.1%.

    >>> lewis_weights([1, 1, 2]).round(3)
    array([0.25, 0.25, 0.5 ])
    """
    run = run_options("auto", seed, threads, memory, progress)
    return _core.lewis_weights(as_matrix(A), as_real(p, "p"), run)


@dataclass(eq=False, repr=False)
class RowSample:
    """Real rows and their weights. `sample @ A` returns those rows times their weights."""

    rows: Integers
    """In ascending order."""
    weights: Floats
    n_rows: int
    """How many rows there were to choose from."""

    def __repr__(self) -> str:
        return f"A weighted sample of {len(self.rows):,} of {counted(self.n_rows, 'row')}."

    def __matmul__(self, A: Any) -> Any:
        """A sparse matrix stays sparse."""
        sparse = hasattr(A, "tocsr")
        A = A.tocsr() if sparse else np.asarray(A)
        if A.shape[:1] != (self.n_rows,):
            raise ValueError(f"A has shape {A.shape}, but it needs {self.n_rows} rows")
        if sparse:
            return A[self.rows].multiply(self.weights[:, np.newaxis]).tocsr()
        return (A[self.rows].T * self.weights).T


def sample_rows(
    A: Any,
    count: int,
    p: float = 2,
    *,
    seed: int = 0,
    threads: int | None = None,
    memory: int = DEFAULT_MEMORY,
    progress: Progress | None = None,
) -> RowSample:
    """Choose about `count` rows that, weighted, keep the lp norm of every `A @ x`.

    Each is kept with a probability in proportion to its Lewis weight, which for `p=2` is its
    leverage, so a row that alone decides some direction is not lost.
    """
    run = run_options("auto", seed, threads, memory, progress)
    matrix = as_matrix(A)
    rows, weights = _core.sample_rows(matrix, as_integer(count, "count"), as_real(p, "p"), run)
    return RowSample(rows, weights, matrix.shape[0])
