"""Shortest-path distances without a table of all pairs."""

import json
import os
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np

from lowdist import _core
from lowdist._result import counted
from lowdist._run import DEFAULT_MEMORY, Progress, as_real, run_options
from lowdist.graph._inputs import Numbering, as_choice, as_graph, as_pairs
from lowdist.graph._stored import Stored, plain_run

METHODS = ("auto", "exact", "thorup-zwick", "mendel-naor")


class DistanceOracle(Stored):
    """Answers each distance with a value from the truth to `stretch` times it, whatever the seed.

    Args:
        stretch: The most that an answer may be too long by. By default 3, and 128 for Mendel and
            Naor. The attribute `stretch` is what the method in use guarantees.
        method: "exact", "thorup-zwick" or "mendel-naor". "auto" takes exact labels if they are
            short and fit in `memory`, and otherwise Thorup and Zwick's.
        names: A name for each vertex, for queries to use. A NetworkX graph brings its own.

    The other arguments are those of `spanner`.

    >>> DistanceOracle([(0, 1, 2.5), (1, 2, 4)]).query(0, [1, 2])
    array([2.5, 6.5])
    """

    _core_class = _core.DistanceOracle
    _own: _core.DistanceOracle
    _numbering: Numbering | None

    def __init__(
        self,
        G: Any,
        stretch: float | None = None,
        *,
        method: str = "auto",
        names: Iterable[Hashable] | None = None,
        n: int | None = None,
        weight: str = "weight",
        seed: int = 0,
        threads: int | None = None,
        memory: int = DEFAULT_MEMORY,
        progress: Progress | None = None,
    ) -> None:
        run, graph = run_options("auto", seed, threads, memory, progress), as_graph(G, n, weight)
        self._numbering = graph.numbering if names is None else _number(names, graph.vertices)
        self._own = _core.DistanceOracle.build(
            graph,
            None if stretch is None else as_real(stretch, "stretch"),
            as_choice(method, "method", METHODS),
            _encode(self._numbering),
            run,
        )

    def query(
        self, u: Any, v: Any, *, threads: int | None = None, progress: Progress | None = None
    ) -> Any:
        """Return the distance, which is infinite between components. Arrays are broadcast."""
        if type(u) is type(v) is int and self._numbering is None and abs(u) + abs(v) < 2**63:
            return self._own.query_one(u, v)
        pairs, shape = as_pairs(u, v, self._numbering)
        return self._own.query(pairs, plain_run(threads, progress)).reshape(shape)[()]

    def bounds(
        self, u: Any, v: Any, *, threads: int | None = None, progress: Progress | None = None
    ) -> tuple[Any, Any]:
        """Return a lower and an upper bound on the true distance, rounding included."""
        pairs, shape = as_pairs(u, v, self._numbering)
        lower, upper = self._own.bounds(pairs, plain_run(threads, progress))
        return lower.reshape(shape)[()], upper.reshape(shape)[()]

    @property
    def names(self) -> Sequence[Any]:
        """What queries call each vertex."""
        return range(self.n) if self._numbering is None else list(self._numbering)

    @property
    def by_number(self) -> "DistanceOracle":
        """The same oracle, queried by positions in `names`. That is faster for many pairs."""
        view = object.__new__(DistanceOracle)
        view._own, view._numbering = self._own, None
        return view

    @property
    def method(self) -> str:
        return METHODS[self._own.method]

    @property
    def stretch(self) -> float:
        return self._own.stretch

    @property
    def exact(self) -> bool:
        return self.stretch == 1

    def __repr__(self) -> str:
        quality = "exact distances" if self.exact else f"stretch {self.stretch:g} ({self.method})"
        return f"An oracle for {counted(self.n, 'node')} with {quality}, in {self.nbytes:,} bytes."

    def to_bytes(self) -> bytes:
        """Return the bytes that `save` writes."""
        self._check_names_are_kept()
        return super().to_bytes()

    def save(self, path: str | os.PathLike[str], *, progress: Progress | None = None) -> None:
        """Write the labels and the vertices' names to a file, whole or not at all."""
        self._check_names_are_kept()
        super().save(path, progress=progress)

    def _check_names_are_kept(self) -> None:
        if self._numbering is not None and not self._own.names:
            raise ValueError("a saved oracle's nodes must be numbers, strings or tuples of them")

    def _adopt(self, own: _core.DistanceOracle) -> "DistanceOracle":
        self._own, self._numbering = own, None
        try:
            if own.names:
                self._numbering = _number(_frozen(json.loads(own.names)), own.vertices)
        except (ValueError, TypeError, RecursionError):
            raise ValueError("the oracle is damaged, with impossible names") from None
        return self

    def __getstate__(self) -> Any:
        return super().__getstate__(), self._numbering

    def __setstate__(self, state: Any) -> None:
        self._own, self._numbering = _core.DistanceOracle.from_bytes(state[0]), state[1]


def _number(names: Iterable[Hashable], vertices: int) -> Numbering:
    listed = list(names)
    numbering = {name: number for number, name in enumerate(listed)}
    if not len(listed) == len(numbering) == vertices:
        raise ValueError(
            f"names must have {vertices} distinct names, but it has {len(numbering)} among "
            f"{len(listed)}"
        )
    return numbering


def _encode(numbering: Numbering | None) -> bytes:
    """The names as JSON, or nothing if it cannot hold them."""
    try:
        return json.dumps(list(numbering), default=np.generic.item).encode() if numbering else b""
    except TypeError:
        return b""


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value
