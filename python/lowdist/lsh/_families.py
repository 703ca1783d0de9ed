"""Hash functions that agree more often on near items than on far ones."""

import math
from typing import Any, ClassVar

from numpy.typing import ArrayLike

from lowdist import _core
from lowdist._arrays import Floats, Integers
from lowdist._run import Progress, as_integer, as_name, as_real
from lowdist.lsh._inputs import as_seed, for_each, hashable, running


class Family:
    """`hashes` independent functions. The same arguments give the same functions."""

    metric: ClassVar[str]
    _name: ClassVar[str]

    def __init__(self, columns: int, hashes: int, *, seed: int = 0) -> None:
        self._draw(columns, hashes, seed)

    def _draw(
        self, columns: int, hashes: int, seed: int,
        width: float = 1.0, dim: int = 2, hadamard: bool = False,
    ) -> None:  # fmt: skip
        self._arguments = columns, hashes, seed, width, dim, hadamard
        self.hashes = as_integer(hashes, "hashes")
        self._functions = _core.HashFamily(
            getattr(_core.Family, self._name), as_integer(columns, "columns"), self.hashes,
            as_real(width, "width"), as_integer(dim, "dim"), hadamard, as_seed(seed),
        )  # fmt: skip

    def __getstate__(self) -> tuple[Any, ...]:
        return self._arguments

    def __setstate__(self, arguments: tuple[Any, ...]) -> None:
        self._draw(*arguments)

    def hash(
        self, X: Any, *, threads: int | None = None, progress: Progress | None = None
    ) -> Integers:
        """Return a row for each item of `X`, with a column for each function."""
        values = self._functions.hash(hashable(X, self.metric), running(threads, progress))
        return values.reshape(-1, self.hashes)

    def collision_probability(self, distance: ArrayLike) -> Floats | float:
        """The chance that a function gives one value to two items at this distance."""
        return for_each(self._functions.collision_probability, distance)

    def rho(self, near: float, far: float) -> float:
        """The exponent of n in the time that it takes to tell `near` from `far` among n items."""
        close, distant = map(self._functions.collision_probability, (near, far))
        if not close > distant:
            raise ValueError(f"items at {near} must collide more often than those at {far}")
        return math.log(close) / math.log(distant) if distant else 0.0


class BitSampling(Family):
    """For Hamming distance s: the value in a random column. It collides with chance 1 - s."""

    metric, _name = "hamming", "bit_sampling"


class _Intervals(Family):
    def __init__(self, columns: int, hashes: int, width: float, *, seed: int = 0) -> None:
        self._draw(columns, hashes, seed, width)


class Gaussian(_Intervals):
    """For Euclidean distance: the interval of length `width` that holds a Gaussian projection.

    A good width is three or four times the distance that counts as near.
    """

    metric, _name = "euclidean", "gaussian"


class Cauchy(_Intervals):
    """For Manhattan distance: the interval of length `width` that holds a Cauchy projection."""

    metric, _name = "manhattan", "cauchy"


class Hyperplane(Family):
    """For cosine distance: the side of a random hyperplane, with chance 1 - angle / pi."""

    metric, _name = "cosine", "hyperplane"


class CrossPolytope(Family):
    """For cosine distance: the axis and sign of the largest of `dim` rotated coordinates.

    The `"hadamard"` rotation costs the same for any `dim`, and follows the formula closely. The
    `"gaussian"` one follows it exactly, and is faster up to a `dim` of about 32.
    """

    metric, _name = "cosine", "cross_polytope"

    def __init__(
        self, columns: int, hashes: int, dim: int = 256, rotation: str = "hadamard", *,
        seed: int = 0,
    ) -> None:  # fmt: skip
        if as_name(rotation, "rotation") not in ("hadamard", "gaussian"):
            raise ValueError(f'rotation must be "hadamard" or "gaussian", but it is {rotation!r}')
        self._draw(columns, hashes, seed, dim=dim, hadamard=rotation == "hadamard")


class MinHash(Family):
    """For sets: the least hash of their tokens. It collides with their Jaccard similarity.

    Tokens are whole numbers, strings, bytes or tuples of them, and hash alike in every process.
    """

    metric, _name = "jaccard", "min_hash"

    def __init__(self, hashes: int, *, seed: int = 0) -> None:
        self._draw(0, hashes, seed)
