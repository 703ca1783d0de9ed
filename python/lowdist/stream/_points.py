"""Sketches of point sets."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lowdist._arrays import as_points
from lowdist._run import as_integer
from lowdist.stream._sketch import Estimate, Sketch, query_options


class Points(Sketch):
    """Wide intervals for Euclidean costs of a set of points under insertions and deletions.

    `update` takes one point in each row, and a deletion must repeat the inserted coordinates.

    Args:
        columns: From 1 to 8.
        low, high: The box that holds every point: one number, or one for each column.
        eps: Sizes the sketches of the grids. The grids themselves cause most of the width.
        levels: The finest grid has 2^`levels` cells along the box's longest side.
    """

    def __init__(
        self,
        columns: int = 2,
        low: ArrayLike = 0.0,
        high: ArrayLike = 1.0,
        eps: float = 0.2,
        *,
        levels: int = 16,
        confidence: float = 0.95,
        seed: int = 0,
    ) -> None:
        box = []
        for name, corner in (("low", low), ("high", high)):
            values = as_points(np.ravel(corner), "euclidean", name).ravel().tolist()
            if len(values) not in (1, as_integer(columns, "columns", 1, 1024)):
                raise ValueError(f"{name} has {len(values)} numbers, but columns is {columns}")
            box.append(values * (columns // len(values)))
        super().__init__(eps, confidence, seed, None, *box, as_integer(levels, "levels"))

    def _converted(self, keys: Any) -> tuple[Any, int]:
        points = as_points(keys, "euclidean", "points")
        return points, len(points)

    def spanning_tree(self, *, threads: int | None = None) -> Estimate:
        """The length of a minimum spanning tree."""
        return Estimate(*self._call("spanning_tree", query_options(threads)))

    def matching(self) -> Estimate:
        """The length of a minimum perfect matching, of an even number of points."""
        return Estimate(*self._call("matching"))

    def emd(self, other: Points, *, threads: int | None = None) -> Estimate:
        """The earth mover's distance to `other`, with a mass of 1 in each, as in `lowdist.emd`."""
        if not isinstance(other, Points):
            raise ValueError(f"other must be a Points sketch, but it is {type(other).__name__}")
        return Estimate(*self._call_with(other, "emd", query_options(threads)))

    def estimate(self, cost: str | Points = "spanning_tree") -> float:
        """Of "spanning_tree", "matching", or the earth mover's distance to another sketch."""
        return self._cost(cost).value

    def interval(self, cost: str | Points = "spanning_tree") -> tuple[float, float]:
        """Bounds that hold the same cost with the sketch's confidence."""
        return self._cost(cost)[1:]

    def _cost(self, cost: str | Points) -> Estimate:
        if not isinstance(cost, str):
            return self.emd(cost)
        if cost not in ("spanning_tree", "matching"):
            raise ValueError(
                f'cost must be "spanning_tree", "matching" or another sketch, but it is {cost!r}'
            )
        return self.matching() if cost == "matching" else self.spanning_tree()
