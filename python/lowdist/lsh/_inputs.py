"""Arguments as the hashes take them."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lowdist import _core
from lowdist._arrays import Floats, Points
from lowdist._knn import check_same_columns
from lowdist._run import DEFAULT_MEMORY, Progress, RunOptions, as_integer, run_options
from lowdist._sets import Sets, as_items


def hashable(data: Any, metric: str, name: str = "X") -> Points | Sets:
    return as_items(data, metric, name, _core.hash_sets)


def as_seed(seed: int) -> int:
    return as_integer(seed, "seed", 0, 2**64 - 1)


def running(threads: int | None, progress: Progress | None, seed: int = 0) -> RunOptions:
    return run_options("auto", seed, threads, DEFAULT_MEMORY, progress)


def for_each(function: Callable[[float], float], values: ArrayLike) -> Floats | float:
    """Apply `function` to a number, or to each number of an array."""
    numbers = np.asarray(values, float)
    results = np.array([function(number) for number in numbers.flat])
    return results.reshape(numbers.shape) if numbers.ndim else float(results[0])


class Searchable:
    """Holds its own copy of the rows, since the core borrows them."""

    def __init__(self, X: Any, metric: str) -> None:
        items = hashable(X, metric)
        self.metric = metric
        self._items = items if isinstance(items, Sets) else items.copy()
        self._names = list(getattr(X, "columns", ()))

    def _queries(self, queries: Any) -> Points | Sets:
        check_same_columns(self._names, list(getattr(queries, "columns", ())))
        return hashable(queries, self.metric, "queries")
