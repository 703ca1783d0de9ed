"""An index of rows, for queries that come later."""

from __future__ import annotations

import math
import os
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from lowdist import _core
from lowdist._arrays import Floats, Integers, Points, as_points
from lowdist._knn import check_same_columns
from lowdist._run import (
    DEFAULT_MEMORY,
    Progress,
    RunOptions,
    as_count,
    as_integer,
    as_name,
    as_real,
    run_options,
)

INNER_PRODUCT = "inner_product"


class Matches(NamedTuple):
    """The rows found for query i are `rows[offsets[i]:offsets[i + 1]]`, nearest first."""

    distances: Floats
    rows: Integers
    offsets: Integers


@dataclass(frozen=True)
class Audit:
    """Recalls on a sample of `queries`. A row counts if it is no farther than the true k-th.

    `estimate` is their mean. With `confidence`, queries drawn like these have a mean recall of at
    least `lower_bound`. `fifth_percentile` and `least` describe single queries.
    """

    k: int
    queries: int
    estimate: float
    lower_bound: float
    confidence: float
    fifth_percentile: float
    least: float

    def __str__(self) -> str:
        return self._sentence("queries")

    def _sentence(self, sample: str) -> str:
        return (
            f"Recall at k = {self.k} is {self.estimate:.4f} on {self.queries:,} {sample}, and at "
            f"least {math.floor(round(self.lower_bound * 1e4, 6)) / 1e4:.4f} for others like them, "
            f"with {self.confidence:.0%} confidence."
        )


@dataclass(frozen=True)
class Calibration(Audit):
    """What searches at one `k` and `recall` promise: `lower_bound` is at least `recall`.

    `exact` means that no quicker search could be shown to reach it, so the exact one is used.
    `on_queries` means that the sample was the user's queries, and not rows of the index.
    """

    recall: float
    exact: bool
    on_queries: bool

    def __str__(self) -> str:
        if self.exact:
            return f"Searches at k = {self.k} and recall {self.recall} are exact."
        return self._sentence("sample queries" if self.on_queries else "rows of the index")


class Index:
    """A copy of the rows of `X`, arranged so that queries are fast. Searches are exact by default.

    `metric` is any of `spanning_tree`'s, or "inner_product", which ranks the largest products first
    and returns them in place of distances. The other arguments are those of `spanning_tree`.
    Any number of threads may use an index at once, also while one adds rows. It can be pickled.

    >>> index = Index([[0.0, 0.0], [1.0, 0.0], [0.0, 3.0]])
    >>> index.search([[0.0, 2.0]], 2)[1].tolist()
    [[2, 0]]
    """

    _names: list[object] | None = None

    def __init__(
        self,
        X: ArrayLike,
        metric: str = "euclidean",
        *,
        search: str = "auto",
        seed: int = 0,
        threads: int | None = None,
        memory: int = DEFAULT_MEMORY,
        progress: Progress | None = None,
    ) -> None:
        run = run_options(search, seed, threads, memory, progress)
        self._index = _core.Index.build(_points(X, as_name(metric, "metric"), "X"), metric, run)
        if hasattr(X, "columns"):
            self._names = list(X.columns)

    @classmethod
    def load(
        cls,
        path: str | os.PathLike[str],
        *,
        threads: int | None = None,
        progress: Progress | None = None,
    ) -> Index:
        """Check and map a file that `save` wrote. Processes that load it share its memory."""
        index = cls.__new__(cls)
        index._index = _core.Index.load(os.fspath(path), _run(threads, progress))
        return index

    def save(self, path: str | os.PathLike[str], *, progress: Progress | None = None) -> None:
        """Write the rows, their arrangement and the calibrations so far, whole or not at all."""
        self._index.save(os.fspath(path), _run(None, progress))

    def __getstate__(self) -> tuple[bytes, list[object] | None]:
        return self._index.to_bytes(), self._names

    def __setstate__(self, state: tuple[bytes, list[object] | None]) -> None:
        self._index, self._names = _core.Index.from_bytes(state[0], _run(None, None)), state[1]

    def __len__(self) -> int:
        return self._index.rows

    @property
    def columns(self) -> int:
        return self._index.columns

    @property
    def metric(self) -> str:
        return self._index.metric

    def __repr__(self) -> str:
        return f"<lowdist.Index of {len(self):,} x {self.columns:,}, {self.metric}>"

    def add(
        self, X: ArrayLike, *, threads: int | None = None, progress: Progress | None = None
    ) -> range:
        """Append rows, and return their numbers. After an error, the index is unchanged."""
        points, _ = self._rows(X, "X")
        first = self._index.add(points, _run(threads, progress))
        return range(first, first + len(points))

    def search(
        self,
        Q: ArrayLike,
        k: int,
        recall: float = 1,
        *,
        eps: float = 0,
        threads: int | None = None,
        progress: Progress | None = None,
    ) -> tuple[Floats, Integers]:
        """Find the `k` nearest rows of each query, as `(distances, rows)`, nearest first.

        Ties go to the lower row. A flat `Q` is one query, and gives flat results, unless the index
        has one column.

        With `recall` below 1, at least that share of the true neighbours is found on average, with
        95% confidence, for queries like the index's rows or the sample given to `calibrate`. The
        first such search calibrates. With `eps`, each distance is at most `1 + eps` times the true
        one of its rank, for every query. Either way, the distances are those of the rows returned.
        """
        queries, single = self._rows(Q, "queries")
        distances, rows = self._index.search(
            queries, *self._accuracy(k, recall, eps), _run(threads, progress)
        )
        return (distances[0], rows[0]) if single else (distances, rows)

    def within(
        self,
        Q: ArrayLike,
        radius: float,
        *,
        limit: int = _core.default_match_limit,
        threads: int | None = None,
        progress: Progress | None = None,
    ) -> Matches:
        """Find every row at most `radius` from each query, or with at least that inner product.

        Raises ValueError once there are more than `limit` in all.
        """
        queries, _ = self._rows(Q, "queries")
        radius, limit = as_real(radius, "radius"), as_integer(limit, "limit", 0)
        return Matches(*self._index.within(queries, radius, limit, _run(threads, progress)))

    def calibrate(
        self,
        k: int,
        recall: float,
        queries: ArrayLike | None = None,
        *,
        threads: int | None = None,
        progress: Progress | None = None,
    ) -> Calibration:
        """Calibrate searches at this `k` and `recall` now, and return what they promise.

        Give a few thousand `queries` if they are unlike the rows. The index keeps them as the
        sample for every later calibration.
        """
        sample = None if queries is None else self._rows(queries, "queries")[0]
        k, recall, _ = self._accuracy(k, recall, 0)
        fields = self._index.calibrate(sample, k, recall, _run(threads, progress))
        return Calibration(k=k, recall=recall, **fields)

    def audit(
        self,
        Q: ArrayLike,
        k: int,
        recall: float = 1,
        *,
        eps: float = 0,
        threads: int | None = None,
        progress: Progress | None = None,
    ) -> Audit:
        """Measure the recall of `search` with these arguments, by also answering `Q` exactly."""
        queries, _ = self._rows(Q, "queries")
        accuracy = self._accuracy(k, recall, eps)
        return Audit(accuracy[0], **self._index.audit(queries, *accuracy, _run(threads, progress)))

    def _accuracy(self, k: int, recall: float, eps: float) -> tuple[int, float, float]:
        return as_count(k, "k", len(self)), as_real(recall, "recall"), as_real(eps, "eps")

    def _rows(self, data: Any, name: str) -> tuple[Points, bool]:
        """The rows, and whether they were given as a single flat one."""
        flat = np.ndim(data[:1] if isinstance(data, list | tuple) else data) == 1
        single = flat and self.columns > 1
        if single:
            # A DataFrame's row keeps its labels.
            is_series = hasattr(data, "to_frame")
            data = data.to_frame().T if is_series else np.asanyarray(data)[np.newaxis]
        if self._names is not None and hasattr(data, "columns"):
            check_same_columns(self._names, list(data.columns), name)
        return _points(data, self.metric, name), single


def _points(data: ArrayLike, metric: str, name: str) -> Points:
    return as_points(data, "euclidean" if metric == INNER_PRODUCT else metric, name)


def _run(threads: int | None, progress: Progress | None) -> RunOptions:
    return run_options("auto", 0, threads, DEFAULT_MEMORY, progress)
