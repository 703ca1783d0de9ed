"""Random linear maps to fewer dimensions."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lowdist import _core
from lowdist._arrays import Points
from lowdist._run import (
    DEFAULT_MEMORY,
    Progress,
    RunOptions,
    as_integer,
    as_name,
    as_real,
    run_options,
)
from lowdist._sparse import SparseRows, as_rows


class Projection:
    """A random linear map from `columns` to `dim` coordinates, defined by a few integers.

    Pass `dim`, or else `eps` and `rows`: then all distances among any `rows` points stay within
    1 +- `eps`, with the given `confidence`. If that needs every column, the map is the identity.

    `method` is "hadamard", "gaussian" or "sparse". "auto" is Hadamard up to 16,384 columns and
    sparse above. `sparsity` is how many outputs each column of a sparse map reaches. float32 rows
    give a float32 image, unless `float64` is set or `eps` is given.

    >>> Projection(10_000, eps=0.1, rows=10_000)
    Projection(10000, 2037, method='hadamard', seed=0, float64=True)
    """

    columns: int
    dim: int
    method: str
    seed: int
    sparsity: int | None
    float64: bool
    _map: _core.Projection

    def __init__(
        self,
        columns: int,
        dim: int | None = None,
        *,
        eps: float | None = None,
        rows: int | None = None,
        confidence: float = 0.99,
        method: str = "auto",
        sparsity: int | None = None,
        float64: bool = False,
        seed: int = 0,
    ) -> None:
        if (eps is None) != (rows is None):
            raise ValueError("eps goes with rows, the number of points whose distances must hold")
        self._adopt(
            _core.Projection.make(
                as_integer(columns, "columns"),
                None if dim is None else as_integer(dim, "dim"),
                None if eps is None else _promise(rows, eps, confidence),
                as_name(method, "method"),
                as_integer(seed, "seed", 0, 2**64 - 1),
                None if sparsity is None else as_integer(sparsity, "sparsity"),
                bool(float64),
            )
        )

    def _adopt(self, core: _core.Projection) -> Projection:
        names = ("columns", "dim", "method", "seed", "sparsity", "float64")
        vars(self).update(zip(names, core.fields(), strict=True), _map=core)
        return self

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"a Projection cannot change. Make a new one with another {name}")

    def transform(
        self,
        X: ArrayLike,
        *,
        threads: int | None = None,
        memory: int = DEFAULT_MEMORY,
        progress: Progress | None = None,
    ) -> Points:
        """Return the images of the rows of `X`, an array or a SciPy sparse matrix.

        A flat array is one vector, and gives one. A row's image has the same bits alone or in any
        batch, and from dense or sparse storage.
        """
        return self._image(*_read(X), run_options("auto", 0, threads, memory, progress))

    __call__ = transform

    def _image(self, rows: Points | SparseRows, is_flat: bool, run: RunOptions) -> Points:
        image = self._map.transform(rows, run)
        return image.ravel() if is_flat else image

    def to_bytes(self) -> bytes:
        """Return the 92 bytes that `save` writes."""
        return self._map.to_bytes()

    @classmethod
    def from_bytes(cls, data: bytes) -> Projection:
        """Read what `to_bytes` gave."""
        return cls.__new__(cls)._adopt(_core.Projection.from_bytes(bytes(memoryview(data))))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the map's settings and seed to a file, whole or not at all."""
        self._map.save(path)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Projection:
        """Read what `save` wrote."""
        return cls.__new__(cls)._adopt(_core.Projection.load(path))

    def __reduce__(self) -> tuple[Callable[[bytes], Projection], tuple[bytes]]:
        return self.from_bytes, (self.to_bytes(),)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Projection) and self.to_bytes() == other.to_bytes()

    def __hash__(self) -> int:
        return hash(self.to_bytes())

    def __repr__(self) -> str:
        sparsity = "" if self.sparsity is None else f", sparsity={self.sparsity}"
        return (
            f"Projection({self.columns}, {self.dim}, method={self.method!r}{sparsity}, "
            f"seed={self.seed}{', float64=True' * self.float64})"
        )


def project(
    X: ArrayLike,
    dim: int | None = None,
    *,
    eps: float | None = None,
    confidence: float = 0.99,
    method: str = "auto",
    sparsity: int | None = None,
    float64: bool = False,
    seed: int = 0,
    threads: int | None = None,
    memory: int = DEFAULT_MEMORY,
    progress: Progress | None = None,
) -> Points:
    """Map the rows of `X`, an array or a SciPy sparse matrix, to `dim` columns at random.

    With `eps` in place of `dim`, all distances stay within 1 +- `eps` with 99% confidence, and the
    values come back unchanged if that needs every column. The other arguments are those of
    `Projection`, which keeps the map for later rows.

    >>> project([[3.0, 4.0, 0.0, 0.0]], 2).shape
    (1, 2)
    """
    rows, is_flat = _read(X)
    if rows.shape[0] == 0:
        raise ValueError("X has no rows")
    projection = Projection(
        rows.shape[1],
        dim,
        eps=eps,
        rows=None if eps is None else rows.shape[0],
        confidence=confidence,
        method=method,
        sparsity=sparsity,
        float64=float64,
        seed=seed,
    )
    return projection._image(rows, is_flat, run_options("auto", seed, threads, memory, progress))


def projection_dimension(rows: int, eps: float, confidence: float = 0.99) -> int:
    """Return the least dimension at which a Gaussian map keeps all distances within 1 +- `eps`.

    >>> projection_dimension(1_000_000, 0.2)
    756
    """
    return _promise(rows, eps, confidence).dimension()


def _promise(rows: Any, eps: Any, confidence: Any) -> _core.DistancePromise:
    return _core.DistancePromise(
        as_integer(rows, "rows"), as_real(eps, "eps"), as_real(confidence, "confidence")
    )


def _read(X: Any) -> tuple[Points | SparseRows, bool]:
    """Return the rows, and whether `X` is one flat vector."""
    rows = as_rows(X)
    if isinstance(rows, SparseRows):
        return rows, X.ndim == 1
    is_flat = rows.shape[1] == 1 and np.ndim(X) == 1
    return (np.ascontiguousarray(rows.T) if is_flat else rows), is_flat
