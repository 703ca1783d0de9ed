"""A few bits for each item, from which distances can be estimated."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lowdist import _core
from lowdist._arrays import Floats, Integers
from lowdist._run import Progress, as_integer, as_name, as_real
from lowdist.lsh._inputs import as_seed, for_each, hashable, running

Words = NDArray[np.uint64]


class Estimates(NamedTuple):
    """Estimated distances, with intervals that hold the true ones at the stated confidence."""

    distances: Floats
    low: Floats
    high: Floats


class BitSketch:
    """Maps an item to `bits` bits, of which more differ the farther apart two items are.

    `metric` is `"cosine"`, `"jaccard"` (which needs no `columns`), `"euclidean"`, `"manhattan"` or
    `"hamming"`. The last three need a `scale`: the distance near which estimates should be best.
    Only sketches made with the same arguments can be compared.
    """

    def __init__(
        self,
        columns: int | None = None,
        bits: int = 256,
        metric: str = "cosine",
        *,
        scale: float | None = None,
        seed: int = 0,
    ) -> None:
        self.bits, self.metric = as_integer(bits, "bits"), as_name(metric, "metric")
        self._remake = partial(type(self), columns, bits, metric, scale=scale, seed=seed)
        self._sketcher = _core.BitSketch(
            metric,
            0 if columns is None else as_integer(columns, "columns"),
            self.bits,
            0.0 if scale is None else as_real(scale, "scale"),
            as_seed(seed),
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return self._remake, ()

    def sketch(
        self, X: Any, *, threads: int | None = None, progress: Progress | None = None
    ) -> Words:
        """Return a row of 64-bit words for each item of `X`."""
        return self._sketcher.sketch(hashable(X, self.metric), running(threads, progress))

    def flip_probability(self, distance: ArrayLike) -> Floats | float:
        """The chance that a bit differs between two items at this distance."""
        return for_each(self._sketcher.flip_probability, distance)

    def estimate(self, first: Words, second: Words, confidence: float = 0.95) -> Estimates:
        """Estimate the distance of each pair of sketches in turn. Either side may be one sketch.

        Far beyond the scale, half the bits differ at any distance, and estimates are infinite.
        """
        sides = self._words(first, "first"), self._words(second, "second")
        return Estimates(*self._sketcher.estimate(*sides, as_real(confidence, "confidence")))

    def nearest(
        self,
        base: Words,
        queries: Words,
        k: int,
        *,
        threads: int | None = None,
        progress: Progress | None = None,
    ) -> tuple[Floats, Integers]:
        """Return `(estimates, rows)` of the `k` sketches that differ least from each query's."""
        sides = self._words(base, "base"), self._words(queries, "queries")
        return self._sketcher.nearest(*sides, as_integer(k, "k"), running(threads, progress))

    def _words(self, sketches: Words, name: str) -> Words:
        array, words = np.atleast_2d(sketches), self._sketcher.words
        if array.dtype != np.uint64 or array.shape[1:] != (words,):
            raise ValueError(
                f"{name} must be sketches, which are rows of {words} uint64, but it is "
                f"{array.dtype} with shape {array.shape}"
            )
        return np.require(array, requirements=["C", "A"])
