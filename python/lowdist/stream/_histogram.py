"""Piecewise constant approximations of counts whose keys are positions."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lowdist._arrays import Floats, Integers
from lowdist._run import Progress, as_integer
from lowdist.stream._sketch import Estimate, Sketch, query_options


@dataclass(frozen=True, eq=False)
class _Steps:
    edges: Integers
    heights: Floats
    error: Estimate

    def __call__(self, keys: ArrayLike) -> Floats:
        """The heights at `keys`, which are 0 beyond the edges."""
        return np.pad(self.heights, 1)[np.searchsorted(self.edges, keys, side="right")]


@dataclass(frozen=True, eq=False)
class Buckets(_Steps):
    """Each key from `edges[i]` to `edges[i + 1] - 1` has about the count `heights[i]`.

    `error` is the l2 distance from the true counts. With the sketch's confidence, no histogram with
    as many buckets has an error below `least_error`.
    """

    least_error: float


@dataclass(frozen=True, eq=False)
class Wavelets(_Steps):
    """Orthonormal Haar terms, and their sum as steps, on the domain padded to a power of two.

    Index 0 is the constant. Index 2^j + i is positive on the left half of the i-th of 2^j blocks.
    """

    indices: Integers
    coefficients: Floats


class Histogram(Sketch):
    """Up to `buckets` buckets or wavelets for the keys from 0 to `domain` - 1.

    Their l2 error is within about 1 + `eps` of the least. See `Sketch` for the other settings.
    """

    def __init__(
        self,
        domain: int = 2**32,
        buckets: int = 16,
        eps: float = 0.1,
        *,
        confidence: float = 0.95,
        seed: int = 0,
        resolution: float | None = None,
    ) -> None:
        shape = as_integer(domain, "domain"), as_integer(buckets, "buckets")
        super().__init__(eps, confidence, seed, resolution, *shape)

    def buckets(self, count: int | None = None, *, progress: Progress | None = None) -> Buckets:
        """The histogram, with fewer buckets than the sketch allows if `count` says so."""
        run = query_options(progress=progress)
        (edges, heights, error), least = self._call("buckets", self._count(count), run)
        return Buckets(edges, heights, Estimate(*error), least)

    def wavelets(self, count: int | None = None) -> Wavelets:
        """The best approximation by `count` terms of the Haar basis."""
        (edges, heights, error), *terms = self._call(
            "wavelets", self._count(count), query_options()
        )
        return Wavelets(edges, heights, Estimate(*error), *terms)

    def estimate(self, keys: ArrayLike | None = None) -> Any:
        """The histogram's heights at `keys`, or without them `buckets()`."""
        return self.buckets() if keys is None else self.buckets()(keys)

    def interval(self) -> tuple[float, float]:
        """Bounds on the histogram's l2 error."""
        return self.buckets().error[1:]

    def _count(self, count: int | None) -> int:
        return as_integer(self.settings["buckets"] if count is None else count, "count")
