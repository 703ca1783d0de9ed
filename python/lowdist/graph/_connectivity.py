"""Components of a graph whose edges come and go."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lowdist import _core
from lowdist._arrays import Floats, Integers
from lowdist._result import counted
from lowdist._run import DEFAULT_MEMORY, Progress, as_integer, as_real, run_options
from lowdist.graph import _inputs
from lowdist.graph._stored import Stored, plain_run


class Connectivity(Stored):
    """A multigraph on the vertices 0 to n - 1, in memory that stops growing with its edges.

    Any order or split of the updates gives the same bytes. A query raises `ValueError` if it meets
    an edge that was deleted more often than inserted.

    Args:
        eps: Weights are rounded up by a factor of at most 1 + eps.
        capacity: Edges are listed exactly until one class of weights has more than this many, and
            sketched from then on. By default, where the sketch becomes the smaller.

    >>> graph = Connectivity(4)
    >>> graph.insert([(0, 1), (1, 2), (2, 3)])
    >>> graph.delete([(1, 2)])
    >>> graph.components()
    array([0, 0, 1, 1])
    """

    _core_class = _core.Connectivity
    _own: _core.Connectivity

    def __init__(
        self, n: int, *, eps: float = 0.1, capacity: int | None = None, seed: int = 0
    ) -> None:
        self._own = _core.Connectivity.empty(
            as_integer(n, "n"),
            as_integer(seed, "seed", 0, 2**64 - 1),
            as_real(eps, "eps"),
            None if capacity is None else as_integer(capacity, "capacity"),
        )

    def update(
        self,
        edges: Any,
        counts: ArrayLike = 1,
        weights: ArrayLike | None = None,
        *,
        threads: int | None = None,
        memory: int = DEFAULT_MEMORY,
        progress: Progress | None = None,
    ) -> None:
        """Insert `counts` copies of each edge, or delete them where that is negative.

        `edges` is a graph in any form, or one edge. Bad input changes nothing.
        """
        run = run_options("auto", 0, threads, memory, progress)
        ends, own_weights = _edges_once(edges)
        if weights is not None:
            own_weights = _inputs.as_weights(_one_or_each(weights, "weights", ends), "weights")
        signed = _inputs.as_whole(_one_or_each(counts, "counts", ends), "counts", "a count")
        self._own.update(ends, signed, own_weights, run)

    def insert(self, edges: Any, weights: ArrayLike | None = None, **options: Any) -> None:
        """Add a copy of each edge. The options are those of `update`."""
        self.update(edges, 1, weights, **options)

    def delete(self, edges: Any, weights: ArrayLike | None = None, **options: Any) -> None:
        """Remove a copy of each edge, which must have the weight that it was inserted with."""
        self.update(edges, -1, weights, **options)

    def merge(self, other: "Connectivity") -> None:
        """Add the updates of a sketch with the same arguments, in place."""
        self._own.merge(_own_of(other))

    def subtract(self, other: "Connectivity") -> None:
        """Take away the updates of a sketch with the same arguments, in place."""
        self._own.subtract(_own_of(other))

    def copy(self) -> "Connectivity":
        """Return a sketch of the same graph, which can be updated apart."""
        result = Connectivity(self.n, eps=self.eps, capacity=self.capacity, seed=self.seed)
        result.merge(self)
        return result

    def __add__(self, other: "Connectivity") -> "Connectivity":
        result = self.copy()
        result.merge(other)
        return result

    def __sub__(self, other: "Connectivity") -> "Connectivity":
        result = self.copy()
        result.subtract(other)
        return result

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Connectivity) and self.to_bytes() == other.to_bytes()

    def components(
        self, *, threads: int | None = None, progress: Progress | None = None
    ) -> Integers:
        """Return a label for each vertex, numbered in the order of the first vertices."""
        return self._own.components(plain_run(threads, progress))

    def forest(self, *, threads: int | None = None, progress: Progress | None = None) -> Integers:
        """Return the edges of a spanning forest that weighs at most 1 + eps times the least."""
        return self._own.forest(plain_run(threads, progress))[1]

    def connected(self, u: ArrayLike, v: ArrayLike, *, progress: Progress | None = None) -> Any:
        """Return whether a path joins the vertices. Arrays are broadcast.

        The first call finds a forest, and later updates repair it, so calls between them are quick.
        """
        pairs, shape = _inputs.as_pairs(u, v, None)
        answers = self._own.connected(pairs, plain_run(None, progress)).view(bool)
        return answers.reshape(shape) if shape else bool(answers[0])

    def is_bipartite(self, *, threads: int | None = None, progress: Progress | None = None) -> bool:
        """Return whether the graph has no odd cycle. Loops are ignored."""
        return self._own.is_bipartite(plain_run(threads, progress))

    def tree_weight(
        self, *, threads: int | None = None, progress: Progress | None = None
    ) -> tuple[float, float]:
        """Return bounds, within a factor of 1 + eps, on the weight of a minimum spanning forest."""
        return self._own.tree_weight(plain_run(threads, progress))

    @property
    def exact(self) -> bool:
        """Whether every edge is listed, so that no answer rests on a checksum."""
        return self._own.exact()

    @property
    def eps(self) -> float:
        return self._own.eps

    @property
    def capacity(self) -> int:
        return self._own.capacity

    @property
    def seed(self) -> int:
        return self._own.seed

    def __repr__(self) -> str:
        kind = "An exact list" if self.exact else "A sketch"
        return f"{kind} of the edges among {counted(self.n, 'node')}, in {self.nbytes:,} bytes."


def _own_of(other: Any) -> _core.Connectivity:
    if not isinstance(other, Connectivity):
        raise ValueError(f"other must be a Connectivity, but it is {type(other).__name__}")
    return other._own


def _one_or_each(given: ArrayLike, name: str, edges: Integers) -> Any:
    values = np.atleast_1d(given)
    if values.shape not in ((1,), (len(edges),)):
        raise ValueError(f"there are {len(edges)} edges, but {name} has shape {values.shape}")
    return values


def _edges_once(given: Any) -> tuple[Integers, Floats]:
    if not (_inputs.is_matrix(given) or _inputs.is_networkx(given)):
        return _inputs.as_edges(given, "edges")
    graph = _inputs.as_graph(given, None, "weight", "edges")
    if _inputs.is_matrix(given):  # A symmetric matrix has each edge twice.
        return _core.simplified_graph(graph, plain_run())[1:]
    return _inputs.as_edges([edge[:2] for edge in given.edges], "edges")[0], graph.weights
