"""Embedded items, and the map that can embed more."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lowdist import _core
from lowdist._arrays import Floats, Integers
from lowdist._point_sets import PointSets, as_point_sets
from lowdist._result import counted
from lowdist._run import RunOptions
from lowdist._strings import Strings, as_strings


class Map(NamedTuple):
    #: The function of `lowdist.embed` that made it.
    name: str
    #: What the core takes between the items and the run's options.
    parameters: tuple[Any, ...]
    #: None for a map of strings.
    point_metric: str | None
    run: RunOptions

    def apply(self, items: PointSets | Strings) -> "Embedding":
        fields = getattr(_core, f"embed_{self.name}")(items, *self.parameters, self.run)
        return Embedding(self._replace(run=self.run._replace(progress=None)), **fields)

    def equals(self, other: "Map") -> bool:
        return (self.name, self.run.seed) == (other.name, other.run.seed) and all(
            map(np.array_equal, self.parameters, other.parameters)
        )


@dataclass(frozen=True, eq=False, repr=False)
class Embedding:
    """One vector for each set or string."""

    map: Map
    #: "manhattan", "chebyshev" or "hamming", which here counts the values that differ.
    metric: str
    #: Vector i has `values[offsets[i]:offsets[i + 1]]`.
    offsets: Integers
    values: Floats
    #: For sparse vectors, the 64-bit name of each value's coordinate.
    names: NDArray[np.uint64]
    #: The length of dense vectors, or 0.
    columns: int
    #: The terms of `bounds`. A slack is infinite if its side is not certain.
    upper_factor: float
    lower_slack: Floats
    upper_slack: Floats

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __repr__(self) -> str:
        certain = {
            "both": "Both bounds are",
            "lower": "The lower bound is",
            "upper": "The upper bound is",
            "neither": "Neither bound is",
        }[self.certain]
        return (
            f"{counted(len(self), 'vector')} from embed.{self.map.name}, "
            f"with {self.metric} distance. {certain} certain."
        )

    @property
    def certain(self) -> str:
        """The bounds on the true distance that always hold: lower, upper, both or neither."""
        lower, upper = (np.isfinite(slack).all() for slack in (self.lower_slack, self.upper_slack))
        return ("both" if upper else "lower") if lower else ("upper" if upper else "neither")

    @cached_property
    def features(self) -> NDArray[np.uint64]:
        """The names of the columns of `vectors`."""
        return np.arange(self.columns, dtype=np.uint64) if self.columns else np.unique(self.names)

    @cached_property
    def vectors(self) -> Any:
        """A row for each item: an array, or a SciPy CSR array of the columns that any item uses."""
        if self.columns:
            return self.values.reshape(len(self), self.columns)
        from scipy.sparse import csr_array

        columns = np.searchsorted(self.features, self.names)
        return csr_array((self.values, columns, self.offsets), (len(self), len(self.features)))

    def transform(self, items: Any, masses: Any = None) -> "Embedding":
        """Embed more items by the same map, so that `distances` and `bounds` can compare them."""
        if masses is not None and self.map.name != "emd":
            raise ValueError(f"embed.{self.map.name} takes no masses")
        metric = self.map.point_metric
        return self.map.apply(
            as_strings(items) if metric is None else as_point_sets(items, metric, masses=masses)
        )

    def distances(self, other: "Embedding | None" = None) -> Floats:
        """Return the distances from each of these vectors to each of `other`, or of these."""
        other = self if other is None else other
        if not isinstance(other, Embedding) or not self.map.equals(other.map):
            raise ValueError("other must come from the same map. Make it with .transform(items)")
        return _core.embedded_distances(self, other, self.map.run)

    def bounds(self, other: "Embedding | None" = None) -> tuple[Floats, Floats]:
        """Return tables of what the true distances are sure to be at least, and at most."""
        other = self if other is None else other
        found = self.distances(other)
        lower = found - np.maximum.outer(self.lower_slack, other.lower_slack)
        upper = self.upper_factor * found + np.maximum.outer(self.upper_slack, other.upper_slack)
        return np.maximum(lower, 0), upper
