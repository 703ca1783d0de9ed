"""The families of points, and the arguments that calls make from them."""

from collections.abc import Callable
from typing import Any

import lowdist as ld
import numpy as np
from numpy.random import Generator
from scipy import sparse

from benchmarks import datasets
from benchmarks.datasets import Array

WIDTHS = (1, 7, 17, 50, 300, 3000)

Family = Callable[[Generator, int, int], Array]
Arguments = tuple[Any, ...]


def sorted_rows(rng: Generator, rows: int, columns: int) -> Array:
    points = datasets.gaussian(rng, rows, columns)
    points[:, 0].sort()  # The other columns are independent of it.
    return points


def constant(rng: Generator, rows: int, columns: int) -> Array:
    return np.column_stack([datasets.gaussian(rng, rows, columns - 1), np.ones(rows)])


def integers(rng: Generator, rows: int, columns: int) -> Array:
    return (datasets.grid if columns <= 50 else datasets.bits)(rng, rows, columns)


def float32(rng: Generator, rows: int, columns: int) -> Array:
    return rng.standard_normal((rows, columns), np.float32)


AWKWARD: dict[str, Family] = {
    "cauchy": datasets.cauchy,
    "outlier": datasets.outlier,
    "duplicates": datasets.duplicates,
    "sorted": sorted_rows,
    "constant": constant,
    "grid": integers,
    "float32": float32,
}


def points(X: Array) -> Arguments:
    return (X,)


def halves(X: Array) -> Arguments:
    return X[::2].copy(), X[1::2].copy()


def projected(X: Array) -> Arguments:
    return X, X[:, ::2].copy()


def sides(X: Array) -> Arguments:
    return X, np.arange(len(X)) % 2


def radius(X: Array) -> Arguments:
    """One within which a twentieth of the distinct rows have a neighbour."""
    return X, np.quantile(ld.knn(np.unique(X, axis=0), 1, threads=1)[0], 0.05)


def price(X: Array) -> Arguments:
    """An opening cost that pays for a centre to every hundred rows or so."""
    return X, 30 * float(np.median(ld.knn(X, 50, threads=1)[0][:, -1])) + 1e-3


def target(X: Array) -> Arguments:
    return X, X.sum(axis=1) + np.random.default_rng(1).standard_normal(len(X))


def measured(X: Array) -> Arguments:
    """Measurements of a vector with a nonzero for every ten of them."""
    return X.T.copy(), X[: X.shape[1] // 10 + 1].sum(axis=0, dtype=float)


def sets(X: Array) -> Arguments:
    return (np.array_split(X, len(X) // 10),)


def strings(X: Array) -> Arguments:
    letters = (97 + np.floor(2 * X) % 26).astype(np.uint8)
    return (letters.view(f"S{X.shape[1]}").ravel().astype(str).tolist(),)


def keys(X: Array) -> Arguments:
    return (np.floor(X[:, 0] * len(X) / 10).astype(np.int64),)


def unit_box(X: Array) -> Arguments:
    return (0.99 * (X - X.min()) / np.ptp(X),)


def edges(X: Array) -> Arguments:
    """A cycle with chords, four edges to a vertex. Values that crowd together make hubs."""
    vertices = len(X) // 4
    first, steps = np.arange(len(X)) % vertices, keys(X)[0] % vertices
    second = np.where(np.arange(len(X)) < vertices, first + 1, steps) % vertices
    return (np.column_stack([first, np.where(first == second, (first + 1) % vertices, second)]),)


def network(X: Array) -> Arguments:
    one_way = sparse.csr_array((0.01 + np.abs(X[:, -1]), edges(X)[0].T))
    return (one_way + one_way.T,)
