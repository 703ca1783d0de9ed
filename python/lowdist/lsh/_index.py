"""Nearest neighbours with a guarantee for each query."""

from typing import Any

from lowdist import _core
from lowdist._arrays import Floats, Integers
from lowdist._run import Progress, as_integer, as_name, as_real
from lowdist.lsh._inputs import Searchable, running


class Index(Searchable):
    """Hash tables of the rows of `X`, or of its sets. Threads may share one.

    `metric` is `"euclidean"`, `"manhattan"`, `"cosine"`, `"hamming"` or `"jaccard"`. The
    `"standard"` method uses that metric's family, and `"cross_polytope"` is for cosine distance.
    `"recentred"`, for Euclidean and cosine distance, hashes each cluster from its own centre.

    Each of the `tables` takes 8 bytes a row. More of them mean fewer exact distances, and the
    recall holds for any number. `width` is that of Gaussian and Cauchy hashes; by default it comes
    from a sample.
    """

    def __init__(
        self,
        X: Any,
        metric: str = "euclidean",
        *,
        method: str = "standard",
        tables: int = 32,
        width: float | None = None,
        seed: int = 0,
        threads: int | None = None,
        progress: Progress | None = None,
    ) -> None:
        super().__init__(X, metric)
        self._index = _core.LshIndex(
            self._items,
            metric,
            as_name(method, "method"),
            as_integer(tables, "tables"),
            0.0 if width is None else as_real(width, "width"),
            running(threads, progress, seed),
        )

    def search(
        self,
        queries: Any,
        k: int,
        recall: float = 0.99,
        *,
        threads: int | None = None,
        progress: Progress | None = None,
    ) -> tuple[Floats, Integers]:
        """Return `(distances, rows)`, with `k` exact distances for each query, nearest first.

        For every query, each of its `k` nearest rows is among them with probability `recall`.
        """
        return self._search(queries, k, recall, threads, progress)[0]

    def work(
        self,
        queries: Any,
        k: int,
        recall: float = 0.99,
        *,
        threads: int | None = None,
        progress: Progress | None = None,
    ) -> Integers:
        """Return the number of exact distances that `search` computes for each query."""
        return self._search(queries, k, recall, threads, progress)[1]

    def _search(
        self, queries: Any, k: int, recall: float, threads: int | None, progress: Progress | None
    ) -> tuple[tuple[Floats, Integers], Integers]:
        return self._index.search(
            self._queries(queries),
            as_integer(k, "k"),
            as_real(recall, "recall"),
            running(threads, progress),
        )
